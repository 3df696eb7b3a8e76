#include "audit.h"

#include <math.h>
#include <sys/param.h>

/* What is left of an interval's sums after the next. */
#define MEMORY 0.8
/* The shares of the count from which samples are off, and below which they are right again. */
#define WRONG_SHARE 0.1
#define RIGHT_SHARE 0.03
/* Fewer samples than this, missing or surplus, prove nothing. */
enum { LEAST_SAMPLES = 10 };

/*
 * Counters are read after an interval's end, by however long this thread had to wait. So the
 * samples so far must stand for no more than the newest reading, and those up to the reading before
 * for no less than that. Each difference is returned once.
 */
static double find_unexplained(struct lane_state *state)
{
	uint64_t most = state->counted + state->period + state->surplus;
	uint64_t explained = state->sampled_at_audit + state->explained + state->period;
	uint64_t surplus = state->sampled - MIN(state->sampled, most);
	uint64_t missing = state->counted_at_audit - MIN(state->counted_at_audit, explained);

	state->surplus += surplus;
	state->explained += missing;
	return (double)missing - (double)surplus;
}

static void audit_cpu(struct audit *audit, const struct evlist *evlist, struct evlist_cpu *cpu)
{
	for (unsigned lane = 0; lane < evlist->plan->lanes.count; lane++) {
		struct event_audit *found = &audit->events[evlist->plan->lanes.items[lane].event];
		struct lane_state *state = &cpu->lanes[lane];

		/* A timer counts idle time, in which it takes no samples. */
		if (evlist_event(evlist, lane)->flags & EVENT_TIMER)
			continue;
		double unexplained = find_unexplained(state);

		if (!cpu->rough_audits) {
			found->counted += (double)(state->counted - state->counted_at_audit);
			found->unexplained += unexplained;
		}
		state->counted_at_audit = state->counted;
		state->sampled_at_audit = state->sampled;
	}
	cpu->rough_audits -= cpu->rough_audits > 0;
}

void audit_interval(struct audit *audit, struct evlist *evlist, uint64_t end_ns)
{
	/* Samples from before the last reading are still to come. */
	if (end_ns < evlist->audit_ns)
		return;
	for (size_t i = 0; i < evlist->plan->events.count; i++) {
		audit->events[i].counted *= MEMORY;
		audit->events[i].unexplained *= MEMORY;
	}
	vec_each (cpu, &evlist->cpus)
		audit_cpu(audit, evlist, cpu);
	evlist->audit_ns = perf_now(evlist->perf);
}

static bool is_off_by(const struct audit *audit, const struct evlist *evlist, size_t event,
		      double share, double samples)
{
	const struct event_audit *found = &audit->events[event];
	uint64_t period = 0;

	for (size_t lane = 0; lane < evlist->plan->lanes.count; lane++)
		if (evlist->plan->lanes.items[lane].event == event)
			vec_each (cpu, &evlist->cpus)
				if (cpu->lanes[lane].counted || cpu->lanes[lane].sampled)
					period = MAX(period, cpu->lanes[lane].period);
	return fabs(found->unexplained) > fmax(share * found->counted, samples * (double)period);
}

bool audit_doubts(const struct audit *audit, const struct evlist *evlist, size_t event)
{
	return audit->events[event].unexplained &&
	       is_off_by(audit, evlist, event, WRONG_SHARE, LEAST_SAMPLES);
}

void audit_update_notes(const struct audit *audit, struct evlist *evlist)
{
	for (size_t i = 0; i < evlist->plan->events.count; i++) {
		const struct event_audit *found = &audit->events[i];
		struct event *event = &evlist->plan->events.items[i];

		if (!found->unexplained)
			continue;
		bool doubted = audit_doubts(audit, evlist, i);

		if (!doubted && is_off_by(audit, evlist, i, RIGHT_SHARE, 1))
			continue;
		AUTO_FREE char *topic = str_format("The samples of %s stand for", event->name);
		AUTO_FREE char *note = str_format(
			"%s %s events than were counted: its numbers are too %s; see `samptop selftest`",
			topic, found->unexplained > 0 ? "fewer" : "more",
			found->unexplained > 0 ? "low" : "high");

		/* That makes a new plan, which is ours alone until the next interval begins. */
		if (!evlist_set_note(evlist, topic, doubted ? note : NULL))
			continue;
		event = &evlist->plan->events.items[i];
		event->flags = (event->flags & ~(unsigned)EVENT_MISSAMPLED) |
			       (doubted ? EVENT_MISSAMPLED : 0);
	}
}
