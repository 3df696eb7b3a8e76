#include "interval_cutter.h"

#include <math.h>
#include <sys/param.h>

#include "record_fields.h"
#include "recorded_plan.h"
#include "samptop/base/clock.h"

/* So that the intervals that a query holds at once take little memory. */
enum { MAX_INTERVAL_SAMPLES = 1 << 16 };
/* A longer pause is one interval. */
#define MAX_PAUSE_IN_SECONDS_NS (16 * NS_PER_S)
/* A shorter rest joins the interval before it, since its rates would be a spike of noise. */
#define SHORTEST_LAST_INTERVAL_NS (250 * NS_PER_MS)
/* Keeps counts within what a result holds, whatever a file claims. */
#define MAX_COUNT 0x1p52

static void send(struct interval_cutter *cutter, enum record_type type)
{
	struct record_interval record = { { type, sizeof record }, cutter->interval };

	resolver_take(cutter->resolver, &record.head);
}

static void begin(struct interval_cutter *cutter, struct plan *plan, uint64_t start_ns)
{
	cutter->interval = interval_new(plan, (unsigned)cutter->cpus.count);
	cutter->interval->start_ns = start_ns;
	memcpy(cutter->interval->cpus, cutter->cpus.items, cutter->cpus.count * sizeof(uint16_t));
	cutter->samples = 0;
	send(cutter, RECORD_BEGIN);
}

/* Nothing says whose the lost records were, so each lane gets its share of the samples. */
static void share_losses(struct interval_cutter *cutter)
{
	struct interval *interval = cutter->interval;
	uint64_t taken = 0, given = 0;

	if (!cutter->samples)
		return;
	for (size_t i = 0; i < interval->plan->lanes.count; i++) {
		taken += interval->lanes[i].taken;
		uint64_t due = (uint64_t)(fmin((double)cutter->lost, MAX_COUNT) *
					  ((double)taken / (double)cutter->samples));

		if (!cutter->sums[i].reads_counters)
			interval->lanes[i].lost += due - given;
		given = due;
	}
	cutter->lost = 0;
}

/* A lane without samples keeps the period that it had. */
static void end(struct interval_cutter *cutter, uint64_t end_ns)
{
	struct interval *interval = cutter->interval;

	share_losses(cutter);
	for (size_t i = 0; i < interval->plan->lanes.count; i++) {
		struct lane_stats *lane = &interval->lanes[i];
		struct lane_sums *sums = &cutter->sums[i];

		if (lane->taken)
			sums->sav = (uint64_t)llrint(sums->events / (double)lane->taken);
		lane->sav = sums->sav;
		lane->throttled =
			(uint64_t)ceil(fmin(sums->throttled_events / (double)lane->sav, MAX_COUNT));
		sums->events = sums->throttled_events = 0;
	}
	interval->end_ns = end_ns;
	send(cutter, RECORD_END);
}

static void cut(struct interval_cutter *cutter, uint64_t at_ns)
{
	struct plan *plan = plan_ref(cutter->interval->plan);

	end(cutter, at_ns);
	begin(cutter, plan, at_ns);
	plan_unref(plan);
}

void interval_cutter_advance(struct interval_cutter *cutter, uint64_t time_ns)
{
	const struct recording *recording = cutter->recording;

	/* Samples without times are spread over a second. */
	if (!recording->first_ns)
		cutter->now_ns = (uint64_t)((double)(NS_PER_S - 1) * (double)++cutter->all_samples /
					    (double)MAX(recording->samples, 1));
	else if (time_ns > cutter->origin_ns + cutter->now_ns)
		cutter->now_ns = MIN(time_ns, recording->last_ns) - cutter->origin_ns;
	uint64_t second_ns = cutter->now_ns - cutter->now_ns % NS_PER_S;

	if (second_ns &&
	    recording->last_ns - cutter->origin_ns - second_ns < SHORTEST_LAST_INTERVAL_NS)
		second_ns -= NS_PER_S;
	while (cutter->interval->start_ns < second_ns) {
		uint64_t start_ns = cutter->interval->start_ns;
		bool long_pause =
			!cutter->samples && second_ns - start_ns > MAX_PAUSE_IN_SECONDS_NS;

		cut(cutter, long_pause ? second_ns : start_ns - start_ns % NS_PER_S + NS_PER_S);
	}
	if (cutter->samples >= MAX_INTERVAL_SAMPLES)
		cut(cutter, MAX(cutter->now_ns, cutter->interval->start_ns + 1));
}

void interval_cutter_take(struct interval_cutter *cutter, const struct record_sample *sample)
{
	struct interval *interval = cutter->interval;

	cutter->samples++;
	interval->lanes[sample->lane].taken++;
	cutter->sums[sample->lane].events += (double)sample->weight;
	if (sample->lane == PLAN_REFERENCE && plan_has_timer(interval->plan) &&
	    !(sample->flags & SAMPLE_IDLE)) {
		uint64_t *ns =
			sample->flags & SAMPLE_KERNEL ? &interval->kernel_ns : &interval->user_ns;

		*ns = MIN(*ns + sample->weight, TIME_MADE_UP_NS);
	}
	resolver_take(cutter->resolver, &sample->head);
}

/* A timer that watches whole CPUs has samples on each, so it shows which they were. */
static void list_cpus(struct interval_cutter *cutter, const struct plan *plan)
{
	const struct recording *recording = cutter->recording;
	unsigned assumed =
		recording->system_wide && plan_has_timer(plan) ? 0 : recording->cpu_count;

	for (unsigned cpu = 0; cpu < CPU_NONE; cpu++)
		if (recording->cpus_sampled[cpu] || cpu < assumed)
			vec_push(&cutter->cpus, (uint16_t)cpu);
}

void interval_cutter_init(struct interval_cutter *cutter, const struct recording *recording,
			  struct plan *plan, struct resolver *resolver)
{
	*cutter = (struct interval_cutter){ recording, resolver,
					    recorded_origin_ns(recording, plan) };
	vec_each (event, &recording->events.list) {
		if (event->lane < 0)
			continue;
		cutter->sums[event->lane].sav =
			event->attr.freq && !file_event_is_timer(event)
				? 1
				: MIN(file_event_period(event), MAX_SAMPLE_WEIGHT);
		cutter->sums[event->lane].reads_counters =
			file_event_reads_counters(&recording->events.list.items[event->leader]);
	}
	list_cpus(cutter, plan);
	begin(cutter, plan, 0);
}

void interval_cutter_finish(struct interval_cutter *cutter)
{
	end(cutter, MAX(cutter->now_ns, cutter->interval->start_ns) + 1);
	vec_deinit(&cutter->cpus);
}
