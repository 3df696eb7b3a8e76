#include "multiplexing.h"

#include <math.h>
#include <string.h>

#include "samptop/estimate/bounds.h"

/* With this many reference samples in the least lucky set, a correction is trusted by half. */
#define HALF_TRUST_SAMPLES 6.0
/* So many reference samples are assumed to be spread evenly over time, beside those seen. */
#define EVEN_SAMPLES 2.0
/* The spread between intervals tells nothing with fewer degrees of freedom. */
#define MIN_FREEDOM 1.5
/* A few intervals can agree by chance, so they rule out no more than this share of the variance. */
#define MOST_STEADINESS 0.6

/* One event, as some sets saw it. */
struct event_series {
	double by_interval[BLOCK_MAX_INTERVALS];
	double total, samples, user_samples;
	/* Of the total, if samples fell at random. */
	double variance;
};

/* The reference in all sets. */
struct reference_series {
	struct event_series series;
	double fewest_samples;
	/* The relative variance between the sets, per set, beyond Poisson's law. */
	double unevenness;
};

void evidence_init(struct evidence *evidence, const struct block *block)
{
	*evidence = (struct evidence){
		.block = block,
		.indexes = mem_new(block->plan->lanes.count, sizeof *evidence->indexes),
	};
}

void evidence_deinit(struct evidence *evidence)
{
	vec_deinit(&evidence->lanes);
	free(evidence->indexes);
}

void evidence_start(struct evidence *evidence, const struct cpu_kind *kind)
{
	evidence->lanes.count = 0;
	evidence->kind = kind;
}

/* Clears only the intervals in use, which is much faster than clearing it all. */
static void add_lane(struct evidence *evidence, unsigned lane)
{
	const struct block *block = evidence->block;
	struct lane planned = block->plan->lanes.items[lane];

	vec_reserve(&evidence->lanes, evidence->lanes.count + 1);
	struct lane_evidence *seen = &evidence->lanes.items[evidence->lanes.count++];

	seen->lane = lane;
	seen->set = planned.set;
	seen->event = block->events[planned.event];
	seen->samples = seen->user_samples = seen->total = seen->variance = 0;
	memset(seen->by_interval, 0, block->count * sizeof *seen->by_interval);
	evidence->indexes[lane] = (uint32_t)evidence->lanes.count - 1;
}

void evidence_add(struct evidence *evidence, unsigned lane, size_t interval, double samples,
		  bool in_user_mode, double sav, double events)
{
	uint32_t index = evidence->indexes[lane];

	if (index >= evidence->lanes.count || evidence->lanes.items[index].lane != lane)
		add_lane(evidence, lane);
	struct lane_evidence *seen = &evidence->lanes.items[evidence->indexes[lane]];

	seen->samples += samples;
	seen->user_samples += in_user_mode ? samples : 0;
	seen->total += events;
	seen->variance += events * sav;
	seen->by_interval[interval] += events;
}

static bool counts_for(const struct lane_evidence *seen, int event, struct set_mask sets)
{
	return seen->event == event && seen->set != SET_ALWAYS && sets_have(sets, seen->set);
}

static bool has_events(const struct evidence *evidence, int event, struct set_mask sets)
{
	vec_each (seen, &evidence->lanes)
		if (counts_for(seen, event, sets) && seen->total > 0)
			return true;
	return false;
}

static double share_of_sets(const struct block *block, const struct cpu_kind *kind,
			    struct set_mask sets)
{
	double share = 0;

	for (unsigned set = 0; set < block->plan->set_count; set++)
		if (sets_have(sets, set))
			share += kind->set_weights[set];
	return share;
}

/* `share` is that of the sets. */
static void read_series(struct event_series *series, const struct evidence *evidence, int event,
			struct set_mask sets, double share)
{
	size_t count = evidence->block->count;

	series->total = series->samples = series->user_samples = series->variance = 0;
	memset(series->by_interval, 0, count * sizeof *series->by_interval);
	vec_each (seen, &evidence->lanes) {
		if (!counts_for(seen, event, sets))
			continue;
		double weight = evidence->kind->set_weights[seen->set] / share;

		series->samples += seen->samples;
		series->user_samples += seen->user_samples;
		series->total += weight * seen->total;
		series->variance += weight * seen->variance / share;
		for (size_t i = 0; i < count; i++)
			series->by_interval[i] += weight * seen->by_interval[i];
	}
}

static void read_reference(struct reference_series *reference, const struct block *block,
			   const struct evidence *evidence)
{
	const struct cpu_kind *kind = evidence->kind;

	read_series(&reference->series, evidence, block->reference, kind->running,
		    share_of_sets(block, kind, kind->running));
	reference->fewest_samples = reference->unevenness = 0;
	double total = reference->series.total, variance = 0;

	if (total == 0 || sets_count(kind->running) < 2)
		return;
	reference->fewest_samples = INFINITY;
	for (unsigned set = 0; set < block->plan->set_count; set++) {
		double events = 0, samples = 0;

		if (!sets_have(kind->running, set))
			continue;
		vec_each (seen, &evidence->lanes) {
			if (seen->event == block->reference && seen->set == set) {
				events += seen->total;
				samples += seen->samples;
			}
		}
		double deviation = events / total - 1;

		reference->fewest_samples = fmin(reference->fewest_samples, samples);
		variance += kind->set_weights[set] * deviation * deviation;
	}
	reference->unevenness =
		fmax(0, variance / (sets_count(kind->running) - 1) - 1 / reference->series.samples);
}

/* The variance of an estimate, relative to its square, as the intervals show it. */
struct interval_spread {
	/* NAN if there are too few intervals to tell. */
	double variance;
	/* The square of how much wider Student's 95% bounds are than the normal ones. */
	double widening;
};

/* Events should be spread over the intervals as the reference is: that of the same sets as far as
 * the correction is trusted, else that of all. */
static struct interval_spread read_spread(const struct block *block,
					  const struct event_series *events,
					  const struct event_series *watched,
					  const struct event_series *all, double trust)
{
	double squares = 0, concentration = 0;
	double evenness = EVEN_SAMPLES / (all->samples + EVEN_SAMPLES);

	for (size_t i = 0; i < block->count; i++) {
		const struct interval *interval = block->intervals[i];
		double due = evenness * (double)(interval->end_ns - interval->start_ns) /
			     (double)block->length_ns;

		if (all->total > 0)
			due += (1 - evenness) * all->by_interval[i] / all->total;
		if (trust > 0)
			due += trust * (watched->by_interval[i] / watched->total - due);
		double residual = events->by_interval[i] / events->total - due;

		squares += residual * residual;
		concentration += due * due;
	}
	double freedom = 1 / concentration - 1;

	if (!(freedom >= MIN_FREEDOM))
		return (struct interval_spread){ NAN, NAN };
	double student = student_widening(freedom);

	return (struct interval_spread){ squares / (1 - concentration), student * student };
}

static struct correction correct_channel(const struct block *block, const struct evidence *evidence,
					 const struct reference_series *reference, size_t channel,
					 struct correction fallback)
{
	struct set_mask sets = evidence->kind->schedules[channel].sets;
	double share = share_of_sets(block, evidence->kind, sets);
	struct event_series events, watched;

	read_series(&events, evidence, block_channel_event(block, channel), sets, share);
	read_series(&watched, evidence, block->reference, sets, share);
	double fewest = watched.total > 0 ? reference->fewest_samples * sets_count(sets) : 0;
	double trust =
		fewest * fewest / (fewest * fewest + HALF_TRUST_SAMPLES * HALF_TRUST_SAMPLES);
	double doubt = 1 - trust, factor = doubt * fallback.factor;

	/* These variances are relative. The first two hold if samples fall at random. */
	double event_noise = events.variance / (events.total * events.total);
	double reference_noise = 0, excess = 0, steadiness = 0;

	if (trust > 0) {
		factor += trust * reference->series.total / watched.total;
		reference_noise = trust * trust * (1 - share) / watched.samples;
	}
	struct interval_spread spread =
		read_spread(block, &events, &watched, &reference->series, trust);

	if (!isnan(spread.variance)) {
		excess = spread.widening * fmax(0, spread.variance - event_noise - reference_noise);
		/* A steady timer measures long stretches of work better than random samples do. */
		reference_noise = fmin(reference_noise, fmax(0, spread.variance - event_noise));
		/* And so does a counter, for the events in them. */
		steadiness =
			trust * fmin(fmax(0, 1 - spread.widening * spread.variance / event_noise),
				     MOST_STEADINESS);
	}
	/* What is left to scaling by time is off as far as the work was uneven between the sets. */
	double luck = reference->unevenness * (1 - share) / share;
	double estimate = factor * events.total;
	double unwatched = fmax(estimate * luck / (1 + luck), fallback.scaling);

	return (struct correction){
		.factor = (float)factor,
		.counting = (float)(estimate * excess),
		.scaling = (float)(estimate * reference_noise + doubt * doubt * unwatched),
		.steadiness = (float)(steadiness * events.user_samples / events.samples),
	};
}

void multiplexing_correct(const struct evidence *evidence, const struct correction *fallback,
			  struct correction *out)
{
	const struct block *block = evidence->block;
	const struct cpu_kind *kind = evidence->kind;
	const struct schema *schema = block->schema;
	struct reference_series reference;
	bool has_reference = false;

	memcpy(out, fallback, schema->channels.count * sizeof *out);
	for (size_t channel = 0; channel < schema->channels.count; channel++) {
		struct set_mask sets = kind->schedules[channel].sets;

		if (!has_events(evidence, block_channel_event(block, channel), sets) ||
		    sets_equal(sets, kind->running))
			continue;
		if (!has_reference)
			read_reference(&reference, block, evidence);
		has_reference = true;
		out[channel] =
			correct_channel(block, evidence, &reference, channel, fallback[channel]);
	}
}
