#include "perf_group.h"

#include <math.h>

#include "samptop/base/clock.h"

/* By so much the kernel's clock and ours may differ between two readings. */
#define CLOCK_SLACK_NS (20 * NS_PER_MS)

static void ioctl_all(const struct evlist *evlist, const struct evlist_cpu *cpu, unsigned lane,
		      unsigned long request, uintptr_t argument)
{
	vec_each (attachment, &cpu->attachments)
		perf_ioctl(evlist->perf, attachment->lanes[lane].fd, request, argument);
}

uint64_t group_clock_total_ns(const struct group_clock *clock, uint64_t until_ns)
{
	return clock->total_ns +
	       (clock->on && until_ns > clock->on_ns ? until_ns - clock->on_ns : 0);
}

/* The times are taken so that ours never exceeds the kernel's. */
void perf_group_switch(struct evlist *evlist, struct evlist_cpu *cpu, unsigned group, bool on)
{
	struct group_clock *clock = &cpu->clocks[group];

	if (clock->on == on || !evlist_has_group(evlist, cpu, group))
		return;
	if (!on) {
		clock->off_ns = perf_now(evlist->perf);
		clock->total_ns = group_clock_total_ns(clock, clock->off_ns);
	}
	ioctl_all(evlist, cpu, evlist->groups.items[group].first_lane,
		  on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	if (on)
		clock->on_ns = perf_now(evlist->perf);
	clock->on = on;
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
	uint64_t step = now > *last ? now - *last : 0;

	*last = now;
	return step;
}

static void note_counts(struct evlist_cpu *cpu, struct attachment *attachment,
			const struct perf_group *group, const struct group_reading *reading)
{
	for (unsigned i = 0; i < reading->count && i < group->lane_count; i++) {
		struct attached_event *lane = &attachment->lanes[group->first_lane + i];
		struct lane_state *state = &cpu->lanes[group->first_lane + i];
		uint64_t lost = advance(&lane->lost, reading->members[i].lost) * state->period;

		state->lost_events += (double)lost;
		state->explained += lost;
		state->counted += advance(&lane->counted, reading->members[i].value);
	}
}

static bool read_group(const struct perf_api *perf, const struct attachment *attachment,
		       const struct perf_group *group, struct group_reading *reading)
{
	const struct attached_event *lanes = &attachment->lanes[group->first_lane];
	struct group_reading member;

	if (lanes->fd < 0 || !perf_read(perf, lanes->fd, reading))
		return false;
	while (!perf_reads_groups(perf) && reading->count < group->lane_count &&
	       perf_read(perf, lanes[reading->count].fd, &member))
		reading->members[reading->count++] = member.members[0];
	return true;
}

void perf_group_read(struct evlist *evlist, struct evlist_cpu *cpu, unsigned index)
{
	const struct perf_group *group = &evlist->groups.items[index];
	struct group_clock *clock = &cpu->clocks[index];
	uint64_t own_ns =
		advance(&clock->read_total_ns, group_clock_total_ns(clock, perf_now(evlist->perf)));
	uint64_t enabled_ns = 0, running_ns = 0;
	struct group_reading reading;

	vec_each (attachment, &cpu->attachments) {
		if (!read_group(evlist->perf, attachment, group, &reading))
			continue;
		note_counts(cpu, attachment, group, &reading);
		enabled_ns += reading.enabled_ns;
		running_ns += reading.running_ns;
	}
	enabled_ns = advance(&clock->enabled_ns, enabled_ns);
	running_ns = advance(&clock->running_ns, running_ns);
	clock->ran_ns += running_ns;
	/* A thread's events wait while it runs elsewhere, and their times stop while it sleeps. */
	if (!evlist->perf->rights.whole_cpus)
		return;
	clock->starved_ns = running_ns ? 0 : clock->starved_ns + enabled_ns;
	if (!own_ns)
		return;
	if (enabled_ns + CLOCK_SLACK_NS + own_ns / 16 < own_ns) {
		evlist->broken = true;
		enabled_ns = own_ns;
	}
	clock->share = enabled_ns ? fmin((double)running_ns / (double)enabled_ns, 1) : 0;
}

void perf_group_read_counts(struct evlist *evlist)
{
	struct group_reading reading;

	vec_each (cpu, &evlist->cpus)
		vec_each (attachment, &cpu->attachments)
			vec_each (group, &evlist->groups)
				if (read_group(evlist->perf, attachment, group, &reading))
					note_counts(cpu, attachment, group, &reading);
}

/* A new period discards what was counted towards the next sample, so none is set twice. It is set
 * while the group is off, or a software event would take a sample at once. */
static void set_group_periods(struct evlist *evlist, struct evlist_cpu *cpu, unsigned index,
			      const uint64_t *savs)
{
	const struct perf_group *group = &evlist->groups.items[index];
	bool was_on = cpu->clocks[index].on;

	for (unsigned i = 0; i < group->lane_count; i++) {
		unsigned lane = group->first_lane + i;
		struct lane_state *state = &cpu->lanes[lane];
		uint64_t sav = savs[evlist->plan->lanes.items[lane].event];

		if (sav == state->period)
			continue;
		perf_group_switch(evlist, cpu, index, false);
		/* What was lost so far, was lost at the old period. */
		perf_group_read(evlist, cpu, index);
		ioctl_all(evlist, cpu, lane, PERF_EVENT_IOC_PERIOD, (uintptr_t)&sav);
		state->explained += state->period;
		state->old_period = state->period;
		state->period = sav;
		state->credit = sav / 2;
		state->changed_ns = perf_now(evlist->perf);
	}
	perf_group_switch(evlist, cpu, index, was_on);
}

void perf_group_set_periods(struct evlist *evlist, const uint64_t *savs)
{
	vec_each (cpu, &evlist->cpus)
		for (unsigned i = 0; i < evlist->groups.count; i++)
			if (evlist_has_group(evlist, cpu, i))
				set_group_periods(evlist, cpu, i, savs);
}
