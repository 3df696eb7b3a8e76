#include "measure.h"

#include <math.h>

#define Z_95 1.96
/* If so many samples were due, there would be none one time in twenty. */
#define UNSEEN_SAMPLES 3.0
/* An estimate is thin if it is less sure than so many random samples: about +-50%. */
#define THIN_SAMPLES 16.0
/* Samples go missing in stretches, in which a row may have had none or twice its usual share. */
#define GUESS_DEVIATION 0.5

unsigned measure_parts(const struct report *report, bool total, enum event_mode mode)
{
	static const unsigned by_mode[] = {
		[MODE_ANY] = PARTS_USER | PARTS_KERNEL,
		[MODE_USER] = PARTS_USER,
		[MODE_KERNEL] = PARTS_KERNEL,
	};

	if (!total && !report->inclusive)
		return PARTS_OWN & by_mode[mode];
	return report->has_totals ? PARTS_TOTAL & by_mode[mode] : 0;
}

static bool is_collected(const struct report *report, const struct channel *channel, unsigned parts)
{
	if (!parts || (report->user_only && !(parts & PARTS_USER)))
		return false;
	return channel->seconds > 0 && (channel->taken || !channel->missed);
}

/* A short-lived row may fall wholly into other sets' slices. Then no sample says nothing. */
static bool was_missed(const struct report *report, uint32_t row, const struct amount *amount)
{
	double samples = rows_read(&report->rows, row, REFERENCE, PARTS_OWN | PARTS_TOTAL).samples;

	return samples * amount->coverage >= UNSEEN_SAMPLES;
}

struct amount measure_amount(const struct report *report, uint32_t row, size_t index,
			     unsigned parts)
{
	if (index >= report->schema.channels.count)
		return (struct amount){ 0 };
	const struct channel *channel = &report->schema.channels.items[index];
	bool needs_stacks = !(parts & ~PARTS_TOTAL);
	struct amount amount = {
		.known = true,
		.watched = true,
		.seconds = needs_stacks ? channel->stack_seconds : channel->seconds,
	};

	if (!is_collected(report, channel, parts) || amount.seconds == 0)
		return (struct amount){ 0 };
	amount.coverage = channel->watched_seconds / channel->seconds;
	amount.weight = channel->sav_seconds / channel->watched_seconds;
	if (channel->missed)
		amount.weight *= 1 + (double)channel->missed / (double)channel->taken;
	if (row == ROW_NONE)
		return amount;
	unsigned presence = presence_bits(rows_presence(&report->rows, row), index);

	amount.watched = presence & PRESENCE_WATCHED;
	if (!presence || (needs_stacks && !rows_get(&report->rows, row)->stacked) ||
	    (!amount.watched && was_missed(report, row, &amount)))
		return (struct amount){ 0 };
	amount.tally = rows_read(&report->rows, row, index, parts);
	return amount;
}

/* The part of an estimate's variance that it shares with no other event. */
static double own_variance(const struct tally *tally)
{
	double guess = GUESS_DEVIATION * tally->guessed;

	return tally->counting + guess * guess;
}

static bool is_thin(const struct amount *amount, double variance)
{
	double estimate = amount->tally.estimate;

	return !amount->watched || estimate * estimate < THIN_SAMPLES * variance;
}

/* A quantile of the gamma distribution, after Wilson and Hilferty. */
static double gamma_quantile(double shape, double z)
{
	double root = 1 - 1 / (9 * shape) + z / (3 * sqrt(shape));

	return root > 0 ? shape * root * root * root : 0;
}

/* The interval of a Poisson count with the same relative variance. */
static void set_bounds(struct value *value, const struct amount *amount, double variance)
{
	double estimate = amount->tally.estimate;

	if (estimate <= 0) {
		value->low = 0;
		value->high = UNSEEN_SAMPLES * fmax(amount->weight - 1, 0);
	} else if (variance <= 0) {
		value->low = value->high = estimate;
	} else {
		double step = variance / estimate, count = estimate / step;

		value->low = step * gamma_quantile(count, -Z_95);
		value->high = step * gamma_quantile(count + 1, Z_95);
	}
}

struct value measure_estimate(const struct amount *amount, bool bounded)
{
	if (!amount->known)
		return value_of(NAN);
	struct value value = value_of(amount->tally.estimate);
	double variance = own_variance(&amount->tally) + amount->tally.scaling;

	if (is_thin(amount, variance))
		value.marks |= VALUE_THIN;
	if (bounded)
		set_bounds(&value, amount, variance);
	return value;
}

static unsigned source_parts(const struct report *report, const struct bound_ratio *bound,
			     const struct source *source, bool total)
{
	if (source->kind == OPERAND_SELF)
		return PARTS_SELF;
	unsigned parts =
		measure_parts(report, total || source->kind == OPERAND_TOTAL, source->mode);

	/* Beside a total, only the time with stacks counts. */
	return bound->needs_stacks ? parts & PARTS_TOTAL : parts;
}

void measure_operands(const struct report *report, uint32_t row, int ratio, bool total,
		      struct amount amounts[FORMULA_MAX_OPERANDS])
{
	const struct bound_ratio *bound = &report->schema.bound.items[ratio];
	double seconds = report->schema.channels.items[REFERENCE].seconds;

	for (size_t i = 0; i < bound->sources.count; i++) {
		const struct source *source = &bound->sources.items[i];

		if (source->kind == OPERAND_SECONDS)
			continue;
		amounts[i] = measure_amount(report, row, source->channel,
					    source_parts(report, bound, source, total));
		seconds = amounts[i].seconds;
	}
	for (size_t i = 0; i < bound->sources.count; i++)
		if (bound->sources.items[i].kind == OPERAND_SECONDS)
			amounts[i] = (struct amount){ .known = seconds > 0,
						      .watched = true,
						      .tally.estimate = seconds };
}

bool measure_has_ratio(const struct report *report, int ratio)
{
	struct amount amounts[FORMULA_MAX_OPERANDS];

	measure_operands(report, ROW_NONE, ratio, false, amounts);
	for (size_t i = 0; i < report->schema.bound.items[ratio].sources.count; i++)
		if (!amounts[i].known)
			return false;
	return true;
}

/* A ratio of one row, being worked out. */
struct evaluation {
	const struct report *report;
	const struct bound_ratio *bound;
	/* By operand. */
	const struct amount *amounts;
	const double *values;
	bool total, apart;
	double result;
	/* The squares of how far each source of error can move the result, added up. */
	double down, up;
	/* Some error takes it below 0. */
	bool can_be_negative;
};

/* How the result changes when the operands are moved by `steps`. */
static double effect(const struct evaluation *at, const double *steps)
{
	double moved[FORMULA_MAX_OPERANDS];

	for (size_t i = 0; i < at->bound->sources.count; i++)
		moved[i] = at->values[i] + steps[i];
	return formula_evaluate(at->bound->formula, moved) - at->result;
}

static void add_error(struct evaluation *at, double one_way, double other_way)
{
	double down = fmin(0, fmin(one_way, other_way)), up = fmax(0, fmax(one_way, other_way));

	at->down += down * down;
	at->can_be_negative |= at->result + down < 0;
	/* The formula has no value where a divisor reaches 0, so there is no upper bound. */
	at->up += isnan(one_way + other_way) ? NAN : up * up;
}

/* Whether one operand's samples are among another's, as those of EVENT:k are among EVENT's. */
static bool is_part_of(const struct evaluation *at, size_t part, size_t whole)
{
	const struct source *a = &at->bound->sources.items[part];
	const struct source *b = &at->bound->sources.items[whole];

	if (part == whole || a->event < 0 || b->event < 0 || a->channel != b->channel)
		return false;
	unsigned a_parts = source_parts(at->report, at->bound, a, at->total);
	unsigned b_parts = source_parts(at->report, at->bound, b, at->total);

	return !(a_parts & ~b_parts) && (a_parts != b_parts || part < whole);
}

/* Moves the samples that an operand has to itself, and with them each operand that holds it. */
static void add_operand_error(struct evaluation *at, size_t operand)
{
	struct amount own = at->amounts[operand];
	double down[FORMULA_MAX_OPERANDS] = { 0 }, up[FORMULA_MAX_OPERANDS] = { 0 };
	struct value bounds;

	for (size_t i = 0; i < at->bound->sources.count; i++)
		if (is_part_of(at, i, operand))
			tally_add(&own.tally, &at->amounts[i].tally, -1);
	if (own.tally.samples <= 0 && at->bound->sources.items[operand].event >= 0)
		own.tally = (struct tally){ 0 };
	set_bounds(&bounds, &own, own_variance(&own.tally) + (at->apart ? own.tally.scaling : 0));
	for (size_t i = 0; i < at->bound->sources.count; i++) {
		if (i != operand && !is_part_of(at, operand, i))
			continue;
		down[i] = bounds.low - own.tally.estimate;
		up[i] = bounds.high - own.tally.estimate;
	}
	add_error(at, effect(at, down), effect(at, up));
}

/* Events of the same slices are scaled up too far, or not far enough, all together. In a quotient
 * of two that cancels. */
static void add_scaling_error(struct evaluation *at)
{
	double down[FORMULA_MAX_OPERANDS] = { 0 }, up[FORMULA_MAX_OPERANDS] = { 0 };

	for (size_t i = 0; i < at->bound->sources.count; i++) {
		double value = at->values[i];
		double factor =
			value > 0 ? 1 + Z_95 * sqrt(at->amounts[i].tally.scaling) / value : 1;

		down[i] = value / factor - value;
		up[i] = value * factor - value;
	}
	add_error(at, effect(at, down), effect(at, up));
}

static void set_ratio_bounds(struct evaluation *at, struct value *value)
{
	for (size_t i = 0; i < at->bound->sources.count; i++)
		add_operand_error(at, i);
	if (!at->apart)
		add_scaling_error(at);
	value->low = fmax(at->result - sqrt(at->down), at->can_be_negative ? -INFINITY : 0);
	value->high = at->result + sqrt(at->up);
}

/* No samples of one event, beside many of another, is a sound 0. */
static bool is_thin_ratio(const struct evaluation *at)
{
	bool counts = false, sampled = false;

	for (size_t i = 0; i < at->bound->sources.count; i++) {
		const struct amount *amount = &at->amounts[i];

		if (is_thin(amount,
			    own_variance(&amount->tally) + (at->apart ? amount->tally.scaling : 0)))
			return true;
		counts |= at->bound->sources.items[i].event >= 0;
		sampled |= amount->tally.samples > 0;
	}
	return counts && !sampled;
}

struct value measure_ratio(const struct report *report, uint32_t row, int ratio, bool total,
			   bool bounded)
{
	struct amount amounts[FORMULA_MAX_OPERANDS];
	double values[FORMULA_MAX_OPERANDS];
	struct evaluation at = { report, &report->schema.bound.items[ratio], amounts, values,
				 total };

	measure_operands(report, row, ratio, total, amounts);
	for (size_t i = 0; i < at.bound->sources.count; i++) {
		values[i] = amounts[i].known ? amounts[i].tally.estimate : NAN;
		at.apart |= report->schema.channels.items[at.bound->sources.items[i].channel].apart;
	}
	at.result = formula_evaluate(at.bound->formula, at.values);
	struct value value = value_of(at.result);

	if (isnan(at.result))
		return value;
	if (at.apart)
		value.marks |= VALUE_APART;
	if (is_thin_ratio(&at))
		value.marks |= VALUE_THIN;
	else if (at.result > report->schema.ratios.items[ratio].warn_above)
		value.marks |= VALUE_OVER;
	if (bounded)
		set_ratio_bounds(&at, &value);
	return value;
}
