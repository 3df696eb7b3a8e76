/* How the sampler packs events into sets and rotates them, on PMUs of many kinds. */
#include "../support/sampler_fixture.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"

#define EIGHT_RAW "r1,r2,r3,r4,r5,r6,r7,r8"

/* Raw event N comes N million times a second. */
static void set_raw_rates(struct sampler_fixture *fixture)
{
	for (unsigned i = 1; i <= 14; i++)
		fake_set_rate(fixture->fake, PERF_TYPE_RAW, i, i * 1e6);
}

static double rate_since(const struct sampler_fixture *fixture, const char *event,
			 double from_seconds)
{
	const struct interval *last = sampler_fixture_last(fixture);
	uint64_t from_ns = last->end_ns;

	vec_each (interval, &fixture->intervals)
		if ((double)(*interval)->start_ns >= from_seconds * NS_PER_S &&
		    (*interval)->start_ns < from_ns)
			from_ns = (*interval)->start_ns;
	return sampler_fixture_totals(fixture, event, from_seconds).estimate * NS_PER_S /
	       (double)(last->end_ns - from_ns) / last->cpu_count;
}

static uint64_t events_of_set(const struct plan *plan, unsigned set)
{
	uint64_t events = 0;

	vec_each (lane, &plan->lanes)
		events |= (uint64_t)(lane->set == set) << lane->event;
	return events;
}

static bool share_a_set(const struct plan *plan, uint64_t events)
{
	for (unsigned set = 0; set < plan->set_count; set++)
		if ((events_of_set(plan, set) & events) == events)
			return true;
	return false;
}

static void assert_noted(const struct sampler_fixture *fixture, const char *part)
{
	AUTO_FREE char *notes = sampler_fixture_notes(fixture);

	assert_contains(notes, part);
}

static void events_that_fit_never_rotate(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4);

	(void)state;
	set_raw_rates(fixture);
	sampler_fixture_start(fixture, "cycles,instructions,r1,r2,r3,page-faults");
	sampler_fixture_run(fixture, 2);
	struct fake_stats before = fake_stats(fixture->fake);

	sampler_fixture_run(fixture, 10);
	assert_int_equal(sampler_fixture_last(fixture)->plan->set_count, 1);
	assert_int_equal(sampler_fixture_last(fixture)->plan->notes.count, 0);
	assert_int_equal(fake_stats(fixture->fake).switches, before.switches);
	assert_in_range(fake_stats(fixture->fake).wake_ups - before.wake_ups, 100, 125);
	assert_near(sampler_fixture_totals(fixture, "r3", 2).coverage, 1, 1e-6);
}

static void events_take_turns_and_their_estimates_hold(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 2);

	(void)state;
	set_raw_rates(fixture);
	sampler_fixture_start(fixture, "cycles," EIGHT_RAW);
	sampler_fixture_run(fixture, 10);
	const struct plan *plan = sampler_fixture_last(fixture)->plan;

	assert_int_equal(plan->set_count, 4);
	for (unsigned set = 0; set < plan->set_count; set++)
		assert_true(events_of_set(plan, set) & 1 << PLAN_REFERENCE);
	assert_near(sampler_fixture_totals(fixture, "cycles", 0).coverage, 1, 0.01);
	assert_near(sampler_fixture_totals(fixture, "r1", 0).coverage, 0.25, 0.02);
	assert_near(rate_since(fixture, "r1", 0), 1e6, 0.02e6);
	assert_near(rate_since(fixture, "r8", 0), 8e6, 0.16e6);
}

static void a_ratios_events_share_a_set(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 3);
	struct plan *request = sampler_fixture_request(fixture, "cycles,instructions," EIGHT_RAW);

	(void)state;
	sampler_fixture_add_ratio(request, "CPI", "cycles,instructions");
	sampler_fixture_add_ratio(request, "A", "r1,instructions");
	sampler_fixture_add_ratio(request, "B", "r5,instructions");
	sampler_fixture_add_ratio(request, "C", "r8,instructions");
	sampler_fixture_add_ratio(request, "D", "r2,r4,r7");
	assert_true(sampler_fixture_try(fixture, request));
	sampler_fixture_run(fixture, 0.2);
	const struct plan *plan = sampler_fixture_last(fixture)->plan;

	vec_each (group, &plan->ratio_groups)
		assert_true(share_a_set(plan, group->events));
	for (size_t event = 0; event < plan->timer; event++)
		assert_true(share_a_set(plan, UINT64_C(1) << event));
	assert_int_equal(plan->set_count, 4);
	assert_int_equal(plan->notes.count, 0);
}

static void a_ratio_that_fits_no_set_says_so(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 2);
	struct plan *request = sampler_fixture_request(fixture, "cycles,r1,r2,r3");

	(void)state;
	set_raw_rates(fixture);
	sampler_fixture_add_ratio(request, "Wide", "r1,r2,r3");
	assert_true(sampler_fixture_try(fixture, request));
	sampler_fixture_run(fixture, 3);
	assert_noted(fixture, "not measured together: Wide");
	assert_near(rate_since(fixture, "r3", 0), 3e6, 0.1e6);
}

static void a_limit_on_counters_makes_software_events_rotate(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2);

	(void)state;
	fixture->options.counters = 1;
	fake_set_rate(fixture->fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 5e4);
	sampler_fixture_start(fixture, "cpu-clock,page-faults,context-switches,tp:7");
	sampler_fixture_run(fixture, 5);
	assert_int_equal(sampler_fixture_last(fixture)->plan->set_count, 3);
	assert_near(sampler_fixture_totals(fixture, "page-faults", 0).coverage, 1.0 / 3, 0.03);
	assert_near(rate_since(fixture, "page-faults", 0), 5e4, 500);
}

static void the_timer_beside_cycles_never_rotates(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 6);

	(void)state;
	fixture->options.counters = 1;
	sampler_fixture_start(fixture, "cycles,instructions,page-faults");
	sampler_fixture_run(fixture, 2);
	const struct plan *plan = sampler_fixture_last(fixture)->plan;

	assert_int_equal(plan->set_count, 2);
	assert_int_equal(events_of_set(plan, SET_ALWAYS), UINT64_C(1) << plan->timer);
}

static void a_counter_held_from_the_start_makes_sets_smaller(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4);

	(void)state;
	set_raw_rates(fixture);
	fake_hold_counters(fixture->fake, -1, 1);
	assert_int_equal(sampler_count_counters(fixture->options.kernel, &fixture->options.rights),
			 3);
	sampler_fixture_start(fixture, "cycles,r1,r2,r3,r4");
	sampler_fixture_run(fixture, 3);
	assert_int_equal(fixture->intervals.items[0]->plan->set_count, 2);
	assert_near(rate_since(fixture, "r4", 0), 4e6, 0.1e6);
}

static void a_counter_taken_on_one_cpu_brings_a_new_plan(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 4, .counters = 4);

	(void)state;
	set_raw_rates(fixture);
	sampler_fixture_start(fixture, "cycles,r1,r2,r3,r4");
	sampler_fixture_run(fixture, 2.5);
	assert_int_equal(sampler_fixture_last(fixture)->plan->set_count, 1);
	fake_hold_counters(fixture->fake, 2, 1);
	sampler_fixture_run(fixture, 0.6);
	assert_near(*interval_running(fixture->intervals.items[5], 2, 0), 0.5e9, 0.01e9);
	sampler_fixture_run(fixture, 5);
	assert_int_equal(sampler_fixture_last(fixture)->plan->set_count, 2);
	assert_noted(fixture, "Another program took a hardware counter");
	assert_true(*interval_running(sampler_fixture_last(fixture), 2, 0) > 0);
	/* The time in which the set stood still does not count as watched. */
	assert_near(rate_since(fixture, "r4", 0), 4e6, 0.1e6);
}

static void an_event_without_a_counter_is_unknown_rather_than_zero(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 2);

	(void)state;
	fake_hold_counters(fixture->fake, -1, 2);
	sampler_fixture_start(fixture, "cycles,r1");
	sampler_fixture_run(fixture, 1.1);
	assert_noted(fixture, "for want of a free counter: r1");
	assert_false(share_a_set(sampler_fixture_last(fixture)->plan, 1 << 1));
	assert_near(rate_since(fixture, "cycles", 0), 2e9, 0.02e9);
}

static void assert_timer_leads(const struct sampler_fixture *fixture, const char *reason)
{
	const struct plan *plan = sampler_fixture_last(fixture)->plan;

	assert_string_equal(plan->events.items[PLAN_REFERENCE].name, "cpu-clock");
	assert_false(plan->events.items[PLAN_REFERENCE].flags & EVENT_AUXILIARY);
	assert_int_equal(plan->timer, PLAN_REFERENCE);
	vec_each (lane, &plan->lanes)
		assert_false(plan->events.items[lane->event].flags & EVENT_HARDWARE);
	vec_each (event, &plan->events)
		assert_int_equal(!(event->flags & EVENT_DEAD), !(event->flags & EVENT_HARDWARE));
	assert_contains(plan->notes.items[0], reason);
	assert_in_range(sampler_fixture_last(fixture)->lanes[0].sav, NS_PER_MS, 1.01 * NS_PER_MS);
}

static void with_all_counters_held_the_timer_leads(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4);

	(void)state;
	fake_hold_counters(fixture->fake, -1, 5);
	sampler_fixture_start(fixture, "cycles,instructions,page-faults");
	sampler_fixture_run(fixture, 0.2);
	assert_timer_leads(fixture, "holds the hardware counters");
}

static void a_pmu_that_counts_nothing_is_given_up_at_once(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4, .fault = FAKE_COUNTS_NOTHING);

	(void)state;
	sampler_fixture_start(fixture, "cycles,instructions,page-faults");
	sampler_fixture_run(fixture, 0.11);
	assert_timer_leads(fixture, "never fire");
}

static void a_pmu_that_never_interrupts_is_given_up_for_good(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4, .fault = FAKE_NEVER_INTERRUPTS);

	(void)state;
	sampler_fixture_start(fixture, "cycles,instructions");
	sampler_fixture_run(fixture, 0.7);
	assert_timer_leads(fixture, "never fire");
	assert_true(sampler_change(fixture->sampler, sampler_fixture_request(fixture, "cycles,r1"),
				   &fixture->err));
	sampler_fixture_run(fixture, 0.11);
	assert_timer_leads(fixture, "never fire");
}

static void an_idle_machine_keeps_its_pmu_and_a_sav_fit_for_work(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4);

	(void)state;
	fake_set_busy(fixture->fake, -1, false);
	sampler_fixture_start(fixture, "cycles,instructions");
	sampler_fixture_run(fixture, 30);
	fake_set_busy(fixture->fake, 1, true);
	sampler_fixture_run(fixture, 1);
	assert_string_equal(sampler_fixture_last(fixture)->plan->events.items[0].name, "cycles");
	sampler_fixture_run(fixture, 1.1);
	assert_near(sampler_fixture_totals(fixture, "cycles", 31).samples, 1000, 100);
	assert_true(sampler_fixture_totals(fixture, "cycles", 0).samples < 3200);
}

static void hybrid_cores_have_sets_of_their_own(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 4, .counters = 2, .atom_cpus = 2, .atom_counters = 1);

	(void)state;
	set_raw_rates(fixture);
	sampler_fixture_start(fixture, "cycles,instructions,r1,r2,r3");
	sampler_fixture_run(fixture, 4.1);
	const struct interval *last = sampler_fixture_last(fixture);

	assert_int_equal(last->plan->set_count, 3);
	assert_int_equal(events_of_set(last->plan, 2), 0x3);
	assert_int_equal(*interval_running(last, 0, 2), 0);
	assert_int_equal(*interval_running(last, 3, 0) + *interval_running(last, 3, 1), 0);
	assert_near(*interval_running(last, 3, 2), 1e9, 1e6);
	assert_near(sampler_fixture_totals(fixture, "cycles", 0).events, 4 * 4 * 2e9, 0.3e9);
	assert_int_equal(last->plan->notes.count, 0);
}

static void precision_steps_down_until_the_event_opens(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4, .max_precise = 1);

	(void)state;
	set_raw_rates(fixture);
	sampler_fixture_start(fixture, "cycles,r1:ppp");
	sampler_fixture_run(fixture, 2.1);
	assert_int_equal(sampler_fixture_last(fixture)->plan->events.items[1].precise, 1);
	assert_near(rate_since(fixture, "r1:ppp", 0), 1e6, 0.05e6);
}

static void rotating_256_cpus_stays_within_its_budget(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 256, .counters = 2);

	(void)state;
	set_raw_rates(fixture);
	sampler_fixture_start(fixture, "cycles," EIGHT_RAW);
	sampler_fixture_run(fixture, 2);
	struct fake_stats before = fake_stats(fixture->fake);

	sampler_fixture_run(fixture, 5);
	struct fake_stats after = fake_stats(fixture->fake);
	const struct interval *last = sampler_fixture_last(fixture);

	assert_true(after.calls_ns - before.calls_ns < 5 * NS_PER_S / 20);
	assert_in_range(last->own_ns, NS_PER_S / 100, NS_PER_S / 15);
	assert_true(after.samples - before.samples < 5 * 50000);
	/* Slices are long, but the CPUs are out of step, so each interval sees every set. */
	for (unsigned set = 0; set < 4; set++) {
		double running_ns = 0;

		for (unsigned cpu = 0; cpu < 256; cpu++)
			running_ns += (double)*interval_running(last, cpu, set);
		assert_near(running_ns / 256e9, 0.25, 0.05);
	}
	assert_near(rate_since(fixture, "r5", 2), 5e6, 0.25e6);
}

/* Four functions take turns of 10 ms, in step with what a fixed rotation of four sets would be. */
static struct fake_sample take_turns(void *context, int cpu, uint64_t time_ns)
{
	(void)context, (void)cpu;
	return (struct fake_sample){ FAKE_PID, FAKE_PID, time_ns / (10 * NS_PER_MS) % 4 };
}

static void count_first_event(void *context, const struct record *record)
{
	const struct record_sample *sample = (const void *)record;

	if (record->type == RECORD_SAMPLE && sample->lane == 1)
		((double *)context)[sample->ip]++;
}

static void work_in_step_with_the_rotation_is_not_skewed(void **state)
{
	double samples[4] = { 0 };
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 1, .locate = take_turns);

	(void)state;
	set_raw_rates(fixture);
	fixture->observe = count_first_event;
	fixture->context = samples;
	sampler_fixture_start(fixture, "cycles,r1:sa=1009,r2,r3,r4");
	sampler_fixture_run(fixture, 30);
	for (int i = 0; i < 4; i++)
		assert_near(samples[i] / sampler_fixture_totals(fixture, "r1", 0).samples, 0.25,
			    0.05);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_that_fit_never_rotate),
		cmocka_unit_test(events_take_turns_and_their_estimates_hold),
		cmocka_unit_test(a_ratios_events_share_a_set),
		cmocka_unit_test(a_ratio_that_fits_no_set_says_so),
		cmocka_unit_test(a_limit_on_counters_makes_software_events_rotate),
		cmocka_unit_test(the_timer_beside_cycles_never_rotates),
		cmocka_unit_test(a_counter_held_from_the_start_makes_sets_smaller),
		cmocka_unit_test(a_counter_taken_on_one_cpu_brings_a_new_plan),
		cmocka_unit_test(an_event_without_a_counter_is_unknown_rather_than_zero),
		cmocka_unit_test(with_all_counters_held_the_timer_leads),
		cmocka_unit_test(a_pmu_that_counts_nothing_is_given_up_at_once),
		cmocka_unit_test(a_pmu_that_never_interrupts_is_given_up_for_good),
		cmocka_unit_test(an_idle_machine_keeps_its_pmu_and_a_sav_fit_for_work),
		cmocka_unit_test(hybrid_cores_have_sets_of_their_own),
		cmocka_unit_test(precision_steps_down_until_the_event_opens),
		cmocka_unit_test(rotating_256_cpus_stays_within_its_budget),
		cmocka_unit_test(work_in_step_with_the_rotation_is_not_skewed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
