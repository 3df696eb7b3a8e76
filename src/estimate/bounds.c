#include "samptop/estimate/bounds.h"

#include <math.h>

/* If so many samples were due, there would be none one time in twenty. */
#define UNSEEN_SAMPLES 3.0
/* An estimate is thin if it is less sure than so many random samples: about +-50%. */
#define THIN_SAMPLES 16.0
/* Samples go missing in stretches, in which a row may have had none or twice its usual share. */
#define GUESS_DEVIATION 0.5

struct row_total row_total_empty(const struct channel_stats *channel, bool needs_stacks)
{
	double seconds = needs_stacks ? channel->stack_seconds : channel->seconds;

	if (seconds == 0 || (channel->missed && !channel->taken && !channel->accounted))
		return (struct row_total){ 0 };
	struct row_total total = {
		.known = true,
		.watched = true,
		.seconds = seconds,
		.coverage = channel->watched_seconds / channel->seconds,
		.per_sample = channel->sav_seconds / channel->watched_seconds,
	};

	if (channel->missed && channel->taken)
		total.per_sample *= 1 + (double)channel->missed / (double)channel->taken;
	return total;
}

bool row_total_was_missed(const struct row_total *total, double reference_samples)
{
	return reference_samples * total->coverage >= UNSEEN_SAMPLES;
}

void row_total_doubt_split(struct row_total *total)
{
	struct tally *tally = &total->tally;
	double placed = tally->estimate - tally->not_sampled;

	if (tally->samples > 0)
		tally->counting = fmax(tally->counting, placed * (placed / tally->samples - 1));
}

/* The part of an estimate's variance that it shares with no other event. */
static double own_variance(const struct tally *tally)
{
	double guess = GUESS_DEVIATION * tally->guessed;

	return tally->counting + guess * guess;
}

static bool is_thin(const struct row_total *total, double variance)
{
	double estimate = total->tally.estimate;

	return !total->watched || estimate * estimate < THIN_SAMPLES * variance;
}

/* A quantile of the gamma distribution, after Wilson and Hilferty. */
static double gamma_quantile(double shape, double z)
{
	double root = 1 - 1 / (9 * shape) + z / (3 * sqrt(shape));

	return root > 0 ? shape * root * root * root : 0;
}

/* The bounds of a Poisson count with the same relative variance. */
static void set_bounds(struct value *value, const struct row_total *total, double variance)
{
	double estimate = total->tally.estimate;

	if (estimate <= 0) {
		value->low = 0;
		value->high = UNSEEN_SAMPLES * fmax(total->per_sample - 1, 0);
	} else if (variance <= 0) {
		value->low = value->high = estimate;
	} else {
		double step = variance / estimate, count = estimate / step;

		value->low = step * gamma_quantile(count, -Z_95);
		/* A total's doubt can far exceed it, and is then no sign of a rare, large sample.
		 */
		value->high = count >= 1
				      ? step * gamma_quantile(count + 1, Z_95)
				      : estimate + sqrt(variance) * (gamma_quantile(2, Z_95) - 1);
	}
	value->high += fmax(total->tally.may_lack, 0);
}

struct value row_total_estimate(const struct row_total *total, bool bounded)
{
	if (!total->known)
		return value_of(NAN);
	struct value value = value_of(total->tally.estimate);
	double variance = own_variance(&total->tally) + total->tally.scaling;

	if (is_thin(total, variance))
		value.marks |= VALUE_THIN;
	if (bounded)
		set_bounds(&value, total, variance);
	return value;
}

/* A ratio of one row, being worked out. */
struct ratio_evaluation {
	const struct parsed_ratio *parsed;
	/* By operand. */
	const struct row_total *totals;
	const unsigned *buckets;
	const double *values;
	bool apart;
	double result;
	/* The squares of how far each source of error can move the result, added up. */
	double down, up;
	/* Some error takes it below 0. */
	bool can_be_negative;
};

/* How the result changes when the operands are moved by `steps`. */
static double effect(const struct ratio_evaluation *at, const double *steps)
{
	double moved[FORMULA_MAX_OPERANDS];

	for (size_t i = 0; i < at->parsed->sources.count; i++)
		moved[i] = at->values[i] + steps[i];
	return formula_evaluate(at->parsed->formula, moved) - at->result;
}

static void add_error(struct ratio_evaluation *at, double one_way, double other_way)
{
	double down = fmin(0, fmin(one_way, other_way)), up = fmax(0, fmax(one_way, other_way));

	at->down += down * down;
	at->can_be_negative |= at->result + down < 0;
	/* The formula has no value where a divisor reaches 0, so there is no upper bound. */
	at->up += isnan(one_way + other_way) ? NAN : up * up;
}

/* Whether one operand's samples are among another's, as those of EVENT:k are among EVENT's. */
static bool is_part_of(const struct ratio_evaluation *at, size_t part, size_t whole)
{
	const struct operand_source *a = &at->parsed->sources.items[part];
	const struct operand_source *b = &at->parsed->sources.items[whole];

	if (part == whole || a->event < 0 || b->event < 0 || a->channel != b->channel)
		return false;
	unsigned a_buckets = at->buckets[part], b_buckets = at->buckets[whole];

	return !(a_buckets & ~b_buckets) && (a_buckets != b_buckets || part < whole);
}

/* Moves the samples that an operand has to itself, and with them each operand that holds it. */
static void add_operand_error(struct ratio_evaluation *at, size_t operand)
{
	struct row_total own = at->totals[operand];
	double down[FORMULA_MAX_OPERANDS] = { 0 }, up[FORMULA_MAX_OPERANDS] = { 0 };
	struct value bounds;

	for (size_t i = 0; i < at->parsed->sources.count; i++)
		if (is_part_of(at, i, operand))
			tally_add(&own.tally, &at->totals[i].tally, -1);
	if (own.tally.samples <= 0 && own.tally.not_sampled <= 0 &&
	    at->parsed->sources.items[operand].event >= 0)
		own.tally = (struct tally){ 0 };
	set_bounds(&bounds, &own, own_variance(&own.tally) + (at->apart ? own.tally.scaling : 0));
	for (size_t i = 0; i < at->parsed->sources.count; i++) {
		if (i != operand && !is_part_of(at, operand, i))
			continue;
		down[i] = bounds.low - own.tally.estimate;
		up[i] = bounds.high - own.tally.estimate;
	}
	add_error(at, effect(at, down), effect(at, up));
}

/* Events of the same slices are scaled up too far, or not far enough, all together. In a quotient
 * of two that cancels. */
static void add_scaling_error(struct ratio_evaluation *at)
{
	double down[FORMULA_MAX_OPERANDS] = { 0 }, up[FORMULA_MAX_OPERANDS] = { 0 };

	for (size_t i = 0; i < at->parsed->sources.count; i++) {
		double value = at->values[i];
		double factor =
			value > 0 ? 1 + Z_95 * sqrt(at->totals[i].tally.scaling) / value : 1;

		down[i] = value / factor - value;
		up[i] = value * factor - value;
	}
	add_error(at, effect(at, down), effect(at, up));
}

static void set_ratio_bounds(struct ratio_evaluation *at, struct value *value)
{
	for (size_t i = 0; i < at->parsed->sources.count; i++)
		add_operand_error(at, i);
	if (!at->apart)
		add_scaling_error(at);
	value->low = fmax(at->result - sqrt(at->down), at->can_be_negative ? -INFINITY : 0);
	value->high = at->result + sqrt(at->up);
}

/* No samples of one event, beside many of another, is a sound 0. */
static bool is_thin_ratio(const struct ratio_evaluation *at)
{
	bool counts = false, sampled = false;

	for (size_t i = 0; i < at->parsed->sources.count; i++) {
		const struct row_total *total = &at->totals[i];

		if (is_thin(total,
			    own_variance(&total->tally) + (at->apart ? total->tally.scaling : 0)))
			return true;
		counts |= at->parsed->sources.items[i].event >= 0;
		sampled |= total->tally.samples > 0;
	}
	return counts && !sampled;
}

/* A small difference of large counts is unsure, however many samples they have. One that is surely
 * small beside its threshold is sound. Needs the bounds. */
static bool is_thin_difference(const struct ratio_evaluation *at, double threshold)
{
	double reach = sqrt(fmax(at->down, at->up));

	return reach > Z_95 / sqrt(THIN_SAMPLES) * fmax(fabs(at->result), threshold);
}

struct value ratio_estimate(const struct schema *schema, const struct span_stats *stats, int ratio,
			    const struct ratio_operands *operands, bool bounded)
{
	double values[FORMULA_MAX_OPERANDS];
	struct ratio_evaluation at = { &schema->parsed.items[ratio], operands->totals,
				       operands->buckets, values };

	for (size_t i = 0; i < at.parsed->sources.count; i++) {
		values[i] = at.totals[i].known ? at.totals[i].tally.estimate : NAN;
		at.apart |= stats->channels[at.parsed->sources.items[i].channel].apart;
	}
	at.result = formula_evaluate(at.parsed->formula, at.values);
	struct value value = value_of(at.result);

	if (isnan(at.result))
		return value;
	if (at.apart)
		value.marks |= VALUE_APART;
	double threshold = schema->ratios.items[ratio].warn_above;
	bool subtracts = formula_subtracts(at.parsed->formula);

	if (bounded || subtracts)
		set_ratio_bounds(&at, &value);
	if (is_thin_ratio(&at) || (subtracts && is_thin_difference(&at, threshold)))
		value.marks |= VALUE_THIN;
	else if (at.result > threshold)
		value.marks |= VALUE_OVER;
	return value;
}
