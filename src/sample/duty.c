/* Running a rig: switching its groups, reading them, and changing their periods. */
#include <math.h>

#include "rig.h"
#include "samptop/base/clock.h"

/* By so much the kernel's clock and ours may differ between two readings. */
#define CLOCK_SLACK_NS (20 * NS_PER_MS)

static void tell_sites(const struct rig *rig, const struct cpu *cpu, unsigned lane,
		       unsigned long request, uintptr_t argument)
{
	vec_each (site, &cpu->sites)
		host_ioctl(rig->host, site->lanes[lane].fd, request, argument);
}

uint64_t duty_total_ns(const struct duty *duty, uint64_t until_ns)
{
	return duty->total_ns + (duty->on && until_ns > duty->on_ns ? until_ns - duty->on_ns : 0);
}

/* The times are taken so that ours never exceeds the kernel's. */
void rig_switch(struct rig *rig, struct cpu *cpu, unsigned group, bool on)
{
	struct duty *duty = &cpu->duties[group];

	if (duty->on == on || !rig_runs_on(rig, cpu, group))
		return;
	if (!on) {
		duty->off_ns = host_now(rig->host);
		duty->total_ns = duty_total_ns(duty, duty->off_ns);
	}
	tell_sites(rig, cpu, rig->groups.items[group].first_lane,
		   on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	if (on)
		duty->on_ns = host_now(rig->host);
	duty->on = on;
}

static void note_losses(struct cpu *cpu, struct site *site, const struct group *group,
			const struct reading *reading)
{
	for (unsigned i = 0; i < reading->count && i < group->lane_count; i++) {
		struct site_lane *lane = &site->lanes[group->first_lane + i];
		struct tally *tally = &cpu->tallies[group->first_lane + i];

		tally->lost_events +=
			(double)(reading->members[i].lost - lane->lost) * (double)tally->period;
		lane->lost = reading->members[i].lost;
	}
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
	uint64_t step = now > *last ? now - *last : 0;

	*last = now;
	return step;
}

void rig_read(struct rig *rig, struct cpu *cpu, unsigned index)
{
	const struct group *group = &rig->groups.items[index];
	struct duty *duty = &cpu->duties[index];
	uint64_t own_ns = advance(&duty->read_total_ns, duty_total_ns(duty, host_now(rig->host)));
	uint64_t enabled_ns = 0, running_ns = 0;
	struct reading reading;

	vec_each (site, &cpu->sites) {
		if (!host_read(rig->host, site->lanes[group->first_lane].fd, &reading))
			continue;
		note_losses(cpu, site, group, &reading);
		enabled_ns += reading.enabled_ns;
		running_ns += reading.running_ns;
	}
	enabled_ns = advance(&duty->enabled_ns, enabled_ns);
	running_ns = advance(&duty->running_ns, running_ns);
	duty->starved_ns = running_ns ? 0 : duty->starved_ns + enabled_ns;
	/* A thread's times stand still while it sleeps or runs elsewhere. */
	if (!rig->host->rights.whole_cpus || !own_ns)
		return;
	if (enabled_ns + CLOCK_SLACK_NS + own_ns / 16 < own_ns) {
		rig->broken = true;
		enabled_ns = own_ns;
	}
	duty->share = enabled_ns ? fmin((double)running_ns / (double)enabled_ns, 1) : 0;
}

/* A new period discards what was counted towards the next sample, so none is set twice. It is set
 * while the group is off, or a software event would take a sample at once. */
static void retune_group(struct rig *rig, struct cpu *cpu, unsigned index, const uint64_t *savs)
{
	const struct group *group = &rig->groups.items[index];
	bool was_on = cpu->duties[index].on;

	for (unsigned i = 0; i < group->lane_count; i++) {
		unsigned lane = group->first_lane + i;
		struct tally *tally = &cpu->tallies[lane];
		uint64_t sav = savs[rig->plan->lanes.items[lane].event];

		if (sav == tally->period)
			continue;
		rig_switch(rig, cpu, index, false);
		/* What was lost so far, was lost at the old period. */
		rig_read(rig, cpu, index);
		tell_sites(rig, cpu, lane, PERF_EVENT_IOC_PERIOD, (uintptr_t)&sav);
		tally->old_period = tally->period;
		tally->period = sav;
		tally->credit = sav / 2;
		tally->retuned_ns = host_now(rig->host);
	}
	rig_switch(rig, cpu, index, was_on);
}

void rig_retune(struct rig *rig, const uint64_t *savs)
{
	vec_each (cpu, &rig->cpus)
		for (unsigned i = 0; i < rig->groups.count; i++)
			if (rig_runs_on(rig, cpu, i))
				retune_group(rig, cpu, i, savs);
}
