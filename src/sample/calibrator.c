#include "calibrator.h"

#include <inttypes.h>
#include <math.h>

#include "perf_attr.h"
#include "samptop/base/clock.h"

/* The reference's default rate: on one CPU, on all together, and at the least. */
#define DEFAULT_HZ 1000.0
#define SPARING_HZ 300.0
#define DEFAULT_TOTAL_HZ 16000.0
#define LEAST_DEFAULT_HZ 10.0
/* What the CPUs that are busy may take together. Each sample is a row to add up at each key. */
#define BUSY_TOTAL_HZ 3000.0
/* Unwinding a copied stack costs some ten times as much as following frame pointers. */
#define DWARF_RATE 0.25
/* What the events that are on together may take, as a multiple of the reference's rate. An
 * interrupt costs the workload up to 10 us, and a software event's sample about 1 us. */
#define HARDWARE_RATES 0.8
#define SOFTWARE_RATES 2.0
/* On more CPUs than this, rotating and reading their counters leaves less time for samples. It is
 * software events that give way: a counter with a still longer period would be seconds behind. */
enum { MANY_CPUS = 64 };
#define MANY_CPUS_SOFTWARE_RATES 0.25
#define AUXILIARY_HZ 100.0

/* A timer's period is this much longer than the round number, so that its samples drift through
 * work that repeats at a round period. */
#define TIMER_DETUNING 1.003
/* Below this, the kernel's timer silently takes fewer samples than it should. */
#define LEAST_TIMER_SAV (20 * NS_PER_US)
#define LEAST_HARDWARE_SAV 503
#define MOST_SAV 1e12
/* First guesses of events per second. They are low, because a change of SAV discards up to one
 * old SAV of events. */
#define CYCLES_GUESS 1e9
#define INSTRUCTIONS_GUESS 3e8
#define HARDWARE_GUESS 2e7
/* Or this share of what a trial found, if that is more: issue slots come a thousand times as fast.
 */
#define TRIAL_SHARE 0.25
/* Without whole CPUs, each task begins each period afresh. So many samples of each hardware event
 * are wanted for a task that ends, up to so many a second. Their cost is small beside its start. */
#define SAMPLES_PER_TASK 4.0
#define MOST_SHORT_TASK_HZ 8000.0
enum { ENOUGH_EXITS = 8 };
/* The software events that may come before we wake up, all of whose samples must fit a ring. */
#define BURST_EVENTS 4000

/* By this factor a SAV may be off: as a rule, and in the first second. */
#define TOLERANCE 2.0
#define EARLY_TOLERANCE 1.3
/* A SAV comes down only after so long, because the next burst would push it up again. */
#define LOWERING_DELAY_NS (3 * NS_PER_S)
/* A burst is taken to last this long at least. Thus its SAV rises in steps, and the events that
 * are left over at its end are few beside those that were sampled. */
#define BURST_NS (100 * NS_PER_MS)
#define LEAST_WATCHED_NS (20 * NS_PER_MS)
enum {
	ENOUGH_TIMER_SAMPLES = 8,
	FLOOD_FACTOR = 4,
	FLOOD_ALLOWANCE = 500,
	MAX_OVERLOAD_DIVISOR = 64
};
#define BACK_OFF_PAUSE_NS (250 * NS_PER_MS)
#define RECOVERY_NS (10 * NS_PER_S)

static bool is_prime(uint64_t number)
{
	for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

/* An odd prime, so that it keeps step with no loop; or 1. */
static uint64_t round_sav(const struct sav_state *state, double wanted)
{
	uint64_t sav = (uint64_t)fmin(fmax(wanted, (double)state->least_sav), MOST_SAV);

	while (sav % 2 == 0 || !is_prime(sav))
		sav++;
	return sav;
}

static uint64_t busy_time_ns(const struct interval *interval)
{
	return interval->user_ns + interval->kernel_ns + interval->outside_ns;
}

static double target_hz(const struct calibrator *calibrator, size_t event)
{
	return calibrator->states[event].hz / calibrator->overload_divisor /
	       fmax(calibrator->busy_divisor, 1);
}

static uint64_t timer_sav(const struct calibrator *calibrator, size_t event)
{
	return round_sav(&calibrator->states[event],
			 TIMER_DETUNING * NS_PER_S / target_hz(calibrator, event));
}

static bool interrupts(const struct event *event)
{
	return event->flags & (EVENT_HARDWARE | EVENT_TIMER);
}

/* The most events of one class that are on at once, besides the reference and the timer. */
static unsigned most_at_once(const struct plan *plan, bool interrupting)
{
	unsigned counts[PLAN_MAX_SETS] = { 0 }, steady = 0, most = 0;

	vec_each (lane, &plan->lanes) {
		if (lane->event == PLAN_REFERENCE || lane->event == plan->timer ||
		    interrupts(&plan->events.items[lane->event]) != interrupting)
			continue;
		if (lane->set == SET_ALWAYS)
			steady++;
		else if (++counts[lane->set] > most)
			most = counts[lane->set];
	}
	return steady + most;
}

/* The index of `instructions` if they are the divisor of other events' ratios, or -1. */
static int find_common_divisor(const struct plan *plan)
{
	int index = plan_find_event(plan, "instructions");

	vec_each (group, &plan->ratio_groups)
		if (index > PLAN_REFERENCE && group->events >> index & 1)
			return index;
	return -1;
}

static double choose_hz(const struct evlist *evlist, size_t index, double user_hz, bool sparing)
{
	const struct plan *plan = evlist->plan;
	const struct event *event = &plan->events.items[index];
	double hz = fmin(sparing ? SPARING_HZ : DEFAULT_HZ,
			 DEFAULT_TOTAL_HZ / (double)evlist->sampled_count);

	hz = fmax(evlist_copies_much(evlist) ? hz * DWARF_RATE : hz, LEAST_DEFAULT_HZ);
	if (index == PLAN_REFERENCE)
		return user_hz ? user_hz : hz;
	if (index == plan->timer && (event->flags & EVENT_AUXILIARY || !user_hz))
		return fmin(AUXILIARY_HZ, user_hz ? user_hz : fmax(hz / 4, LEAST_DEFAULT_HZ));
	if (user_hz)
		return user_hz;
	double software =
		evlist->sampled_count > MANY_CPUS ? MANY_CPUS_SOFTWARE_RATES : SOFTWARE_RATES;
	double rates = interrupts(event) ? HARDWARE_RATES : software;
	unsigned sharers = most_at_once(plan, interrupts(event));
	int divisor = interrupts(event) ? find_common_divisor(plan) : -1;

	/* Its error is in every ratio, so it gets as many samples as the rest together. */
	if (divisor > PLAN_REFERENCE && sharers > 1)
		sharers = (int)index == divisor ? 2 : 2 * (sharers - 1);
	return hz * fmin(1, rates / fmax(sharers, 1));
}

static size_t ring_samples(const struct evlist *evlist)
{
	return evlist->cpus.items[0].ring.size / perf_attr_sample_bytes(evlist->stack_bytes);
}

bool calibrator_check_request(const struct plan *request, struct error *err)
{
	vec_each (event, &request->events)
		if (event->flags & EVENT_TIMER && event->fixed_sav &&
		    event->fixed_sav < LEAST_TIMER_SAV)
			return error_usage(err,
					   "%s counts nanoseconds, and the kernel cannot keep up "
					   "with a SAV below %" PRIu64,
					   event->name, LEAST_TIMER_SAV);
	return true;
}

/* Software events start low, so that even a short program gets samples: if it floods, the SAV soon
 * rises. */
void calibrator_init(struct calibrator *calibrator, const struct evlist *evlist, double hz,
		     bool sparing)
{
	const struct plan *plan = evlist->plan;

	*calibrator = (struct calibrator){ .overload_divisor = 1, .busy_divisor = hz ? 0 : 1 };
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct event *event = &plan->events.items[i];
		struct sav_state *state = &calibrator->states[i];
		uint64_t *sav = &calibrator->savs[i];

		state->hz = choose_hz(evlist, i, hz, sparing);
		if (event->fixed_sav) {
			*sav = event->fixed_sav;
		} else if (event->flags & EVENT_TIMER) {
			state->least_sav = LEAST_TIMER_SAV;
			*sav = timer_sav(calibrator, i);
		} else if (event->flags & EVENT_HARDWARE) {
			double guess = i == PLAN_REFERENCE ? CYCLES_GUESS
				       : event_same_name(event->name, "instructions")
					       ? INSTRUCTIONS_GUESS
					       : HARDWARE_GUESS;

			guess = fmax(guess, TRIAL_SHARE * evlist->placement.trial_rates[i]);
			state->least_sav = LEAST_HARDWARE_SAV;
			*sav = round_sav(state, guess / state->hz);
		} else {
			state->least_sav = BURST_EVENTS / ring_samples(evlist);
			*sav = round_sav(state, 0);
		}
	}
}

static bool follows_rate(const struct event *event)
{
	return !event->fixed_sav && !(event->flags & EVENT_TIMER);
}

void calibrator_inherit(struct calibrator *calibrator, const struct plan *plan,
			const struct calibrator *old, const struct plan *old_plan)
{
	for (size_t i = 0; i < plan->events.count; i++) {
		int known = plan_find_event(old_plan, plan->events.items[i].name);
		struct sav_state *state = &calibrator->states[i];

		if (known >= 0 && follows_rate(&plan->events.items[i]) &&
		    follows_rate(&old_plan->events.items[known]) &&
		    old->savs[known] > round_sav(&old->states[known], 0))
			calibrator->savs[i] =
				round_sav(state, (double)old->savs[known] * target_hz(old, known) /
							 state->hz);
	}
}

bool calibrator_flooded(const struct calibrator *calibrator, const struct evlist *evlist,
			uint64_t elapsed_ns)
{
	for (unsigned lane = 0; lane < evlist->plan->lanes.count; lane++) {
		unsigned event = evlist->plan->lanes.items[lane].event;
		double hz =
			fmax(target_hz(calibrator, event), calibrator->states[event].short_task_hz);
		/* Less than wakes us, unless that would be too little to raise the SAV. */
		double allowance = fmax(fmin(FLOOD_ALLOWANCE, (double)ring_samples(evlist) / 5),
					FLOOD_FACTOR * hz * BURST_NS / NS_PER_S);
		double limit = FLOOD_FACTOR * hz * (double)elapsed_ns / NS_PER_S + allowance;

		if (!follows_rate(evlist_event(evlist, lane)))
			continue;
		vec_each (cpu, &evlist->cpus)
			if ((double)cpu->lanes[lane].seen > limit)
				return true;
	}
	return false;
}

bool calibrator_back_off(struct calibrator *calibrator, uint64_t now_ns)
{
	if (now_ns - calibrator->divisor_changed_ns < BACK_OFF_PAUSE_NS)
		return false;
	calibrator->divisor_changed_ns = now_ns;
	if (calibrator->overload_divisor == MAX_OVERLOAD_DIVISOR)
		return false;
	calibrator->overload_divisor *= 2;
	return true;
}

/* What an interval says about one event. */
struct event_rate {
	/* Events per second on the CPUs where they come, each weighed by its events. */
	double rate;
	/* The events of tasks, and the share of the time for which they were watched. */
	double busy_events, share;
};

static struct event_rate measure(const struct evlist *evlist, const struct interval *interval,
				 size_t event)
{
	const struct plan *plan = evlist->plan;
	double length_ns = (double)(interval->end_ns - interval->start_ns);
	double stretch = fmax(1, BURST_NS / length_ns), all_events = 0, all_watched_ns = 0;
	struct event_rate measured = { 0 };

	for (unsigned i = 0; i < evlist->sampled_count; i++) {
		double events = 0, watched_ns = 0;

		for (size_t lane = 0; lane < plan->lanes.count; lane++) {
			const struct lane_state *state = &evlist->cpus.items[i].lanes[lane];
			unsigned set = plan->lanes.items[lane].set;

			if (plan->lanes.items[lane].event != event)
				continue;
			events += (double)(state->seen * state->period) + state->missed_events;
			measured.busy_events -= (double)(state->idle * state->period);
			watched_ns += set == SET_ALWAYS
					      ? length_ns
					      : (double)*interval_running(interval, i, set);
		}
		measured.rate +=
			events * events * NS_PER_S / fmax(watched_ns * stretch, LEAST_WATCHED_NS);
		all_events += events;
		all_watched_ns += watched_ns;
	}
	measured.rate = all_events ? measured.rate / all_events : 0;
	measured.busy_events += all_events;
	measured.share = all_watched_ns / length_ns / (double)evlist->sampled_count;
	return measured;
}

/* A hardware event's rate on a busy CPU, even if no CPU was busy for long: a SAV that suits an
 * idle machine would flood when work comes. NAN until there is enough to go by. */
static double busy_rate(struct sav_state *state, const struct event_rate *measured,
			const struct interval *interval, uint64_t sav, uint64_t timer_period)
{
	state->events += measured->busy_events;
	state->busy_ns += (double)busy_time_ns(interval) * measured->share;
	if (state->busy_ns < ENOUGH_TIMER_SAMPLES * (double)timer_period * measured->share ||
	    !state->busy_ns)
		return NAN;
	/* Without a sample, all we know is that there were fewer events than that. */
	double rate = fmax(state->events, (double)sav) * NS_PER_S / state->busy_ns;

	state->events = state->busy_ns = 0;
	return rate;
}

/* The SAV that the tasks which ended call for, or NAN if the usual one is short enough for them.
 * It goes by counts, since such tasks may have no samples at all. */
static double short_task_sav(struct calibrator *calibrator, const struct evlist *evlist,
			     const struct interval *interval, size_t event)
{
	const struct plan *plan = evlist->plan;
	double counted = 0, ran_ns = 0, all_ran_ns = 0;

	calibrator->states[event].short_task_hz = 0;
	/* With -F, the rate is the user's. */
	if (interval->ended_tids.count < ENOUGH_EXITS || !calibrator->busy_divisor)
		return NAN;
	for (size_t i = 0; i < plan->lanes.count; i++) {
		struct lane lane = plan->lanes.items[i];

		counted += lane.event == event ? (double)interval->lanes[i].counted : 0;
		for (size_t cpu = 0; cpu < evlist->cpus.count && lane.set != SET_ALWAYS; cpu++) {
			double set_ns = (double)evlist->cpus.items[cpu].clocks[lane.set].ran_ns;

			ran_ns += lane.event == event ? set_ns : 0;
			all_ran_ns += lane.event == PLAN_REFERENCE ? set_ns : 0;
		}
	}
	if (!ran_ns)
		return NAN;
	double hz =
		fmin(SAMPLES_PER_TASK * (double)interval->ended_tids.count * NS_PER_S / all_ran_ns,
		     MOST_SHORT_TASK_HZ) /
		calibrator->overload_divisor;

	if (hz <= target_hz(calibrator, event))
		return NAN;
	calibrator->states[event].short_task_hz = hz;
	return counted * NS_PER_S / ran_ns / hz;
}

static uint64_t next_sav(struct calibrator *calibrator, const struct evlist *evlist,
			 const struct interval *interval, size_t event, bool warming_up)
{
	struct sav_state *state = &calibrator->states[event];
	struct event_rate measured = measure(evlist, interval, event);
	uint64_t sav = calibrator->savs[event];
	bool hardware = evlist->plan->events.items[event].flags & EVENT_HARDWARE;
	/* Only hardware events start from a guess, which may be too high. */
	bool guessed = hardware && (warming_up || !state->has_rate);
	double tolerance = warming_up || guessed ? EARLY_TOLERANCE : TOLERANCE;
	double rate = measured.share ? 0 : NAN;

	double for_tasks = hardware ? short_task_sav(calibrator, evlist, interval, event) : NAN;

	if (!isnan(for_tasks))
		return for_tasks * tolerance < (double)sav || for_tasks > (double)sav * tolerance
			       ? round_sav(state, for_tasks)
			       : sav;
	if (hardware)
		rate = busy_rate(state, &measured, interval, sav,
				 calibrator->savs[evlist->plan->timer]);
	state->has_rate |= !isnan(rate);
	double wanted = fmax(rate, measured.rate) / target_hz(calibrator, event);

	if (wanted * tolerance >= (double)sav) {
		state->low = false;
		return wanted > (double)sav * tolerance ? round_sav(state, wanted) : sav;
	}
	if (isnan(rate))
		return sav;
	if (!state->low) {
		state->low = true;
		state->low_since_ns = interval->start_ns;
		state->low_peak = 0;
	}
	state->low_peak = fmax(state->low_peak, wanted);
	if (!guessed && interval->end_ns < state->low_since_ns + LOWERING_DELAY_NS)
		return sav;
	state->low = false;
	return round_sav(state, state->low_peak);
}

/* A short interval holds too few timer samples to show that fewer CPUs are busy. */
static void update_busy_divisor(struct calibrator *calibrator, const struct interval *interval)
{
	uint64_t length_ns = interval->end_ns - interval->start_ns;
	double busy_cpus = (double)busy_time_ns(interval) / fmax((double)length_ns, BURST_NS);
	double wanted = calibrator->states[PLAN_REFERENCE].hz * busy_cpus / BUSY_TOTAL_HZ;

	if (calibrator->busy_divisor &&
	    (wanted > 1.5 * calibrator->busy_divisor ||
	     (wanted < calibrator->busy_divisor / 2 && length_ns >= BURST_NS)))
		calibrator->busy_divisor = fmax(wanted, 1);
}

bool calibrator_update(struct calibrator *calibrator, const struct evlist *evlist,
		       const struct interval *interval, uint64_t now_ns, bool warming_up)
{
	bool changed = false;

	update_busy_divisor(calibrator, interval);
	if (calibrator->overload_divisor > 1 &&
	    now_ns - calibrator->divisor_changed_ns > RECOVERY_NS) {
		calibrator->overload_divisor /= 2;
		calibrator->divisor_changed_ns = now_ns;
	}
	for (size_t i = 0; i < evlist->plan->events.count; i++) {
		const struct event *event = &evlist->plan->events.items[i];

		if (event->fixed_sav)
			continue;
		uint64_t sav = follows_rate(event)
				       ? next_sav(calibrator, evlist, interval, i, warming_up)
				       : timer_sav(calibrator, i);

		changed |= sav != calibrator->savs[i];
		calibrator->savs[i] = sav;
	}
	return changed;
}
