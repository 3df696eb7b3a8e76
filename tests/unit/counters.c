/* What the sampler does about counters that are taken, dead, imprecise or wrong. */
#include <errno.h>

#include "../support/sampler_fixture.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"
#include "samptop/sample/unfinished.h"

#define HYBRID .cpus = 4, .counters = 4, .atom_cpus = 2, .atom_counters = 3
#define USER .unprivileged = true, .paranoid = 2

/* Faults of the hardware that are laid over the fake kernel. */
static struct overlay {
	struct kernel_ops ops;
	const struct kernel_ops *below;
	/* The kernel takes a sample only every so many periods: of any event, and of a precise one.
	 */
	double stretch, precise_stretch;
	bool refuses_guests;
	/* How many precise events a group may have, or 0 for any; and how many the last one has. */
	unsigned most_precise, precise;
	/* What the last hardware event of a plan asked for. */
	bool with_guests;
} overlay;

static int overlay_open(struct kernel *kernel, const struct perf_event_attr *attr, pid_t pid,
			int cpu, int group_fd)
{
	struct perf_event_attr changed = *attr;

	if (attr->type == PERF_TYPE_SOFTWARE || !attr->sample_period)
		return overlay.below->open(kernel, attr, pid, cpu, group_fd);
	if (overlay.refuses_guests && !attr->exclude_guest)
		return -EOPNOTSUPP;
	overlay.precise = (group_fd < 0 ? 0 : overlay.precise) + !!attr->precise_ip;
	if (overlay.most_precise && overlay.precise > overlay.most_precise)
		return -EINVAL;
	overlay.with_guests = !attr->exclude_guest;
	if (attr->type == PERF_TYPE_RAW)
		changed.sample_period =
			(uint64_t)((double)attr->sample_period *
				   (attr->precise_ip ? overlay.precise_stretch : overlay.stretch));
	return overlay.below->open(kernel, &changed, pid, cpu, group_fd);
}

/* Raw event N comes N million times a second. */
static void prepare(struct sampler_fixture *fixture)
{
	struct kernel *kernel = fixture->options.kernel;

	overlay = (struct overlay){ *kernel->ops, kernel->ops, 1, 1 };
	overlay.ops.open = overlay_open;
	kernel->ops = &overlay.ops;
	for (unsigned i = 1; i <= 8; i++)
		fake_set_rate(fixture->fake, PERF_TYPE_RAW, i, i * 1e6);
}

/* Every hardware event is common and can be precise, but for r9. */
static struct plan *request_for(const struct sampler_fixture *fixture, const char *events)
{
	struct plan *request = sampler_fixture_request(fixture, events);

	vec_each (event, &request->events)
		event->common = event->can_be_precise =
			event->flags & EVENT_HARDWARE && strcmp(event->name, "r9") != 0;
	return request;
}

static void start(struct sampler_fixture *fixture, const char *events, double seconds)
{
	assert_true(sampler_fixture_try(fixture, request_for(fixture, events)));
	sampler_fixture_run(fixture, seconds);
}

static const struct plan *last_plan(const struct sampler_fixture *fixture)
{
	return sampler_fixture_last(fixture)->plan;
}

static const struct event *event_of(const struct plan *plan, const char *name)
{
	return &plan->events.items[plan_find_event(plan, name)];
}

static unsigned lanes_of(const struct plan *plan, const char *name)
{
	unsigned count = 0;

	vec_each (lane, &plan->lanes)
		count += lane->event == plan_find_event(plan, name);
	return count;
}

static bool is_noted(const struct plan *plan, const char *part)
{
	AUTO_FREE char *notes = strlist_join(&plan->notes, "\n");

	return strstr(notes, part);
}

static void assert_never_noted(const struct sampler_fixture *fixture, const char *part)
{
	vec_each (interval, &fixture->intervals)
		assert_false(is_noted((*interval)->plan, part));
}

static void a_user_beside_a_watchdog_gets_sets_that_run_on_each_kind_of_core(void **state)
{
	(void)state;
	for (int cpu = 0; cpu < 4; cpu += 3) {
		SAMPLER_FIXTURE(fixture, HYBRID, USER, .watchdog = true, .own_cpu = cpu);

		prepare(fixture);
		assert_int_equal(
			sampler_count_counters(fixture->options.kernel, &fixture->options.rights),
			2);
		start(fixture, "cycles,r1,r2,r3,r4", 0.11);
		/* Two on the big cores, and one with the reference alone on the small ones. */
		assert_int_equal(last_plan(fixture)->set_count, 3);
		assert_int_equal(lanes_of(last_plan(fixture), "cycles"), 3);
	}
}

static void a_user_confined_to_one_kind_of_core_keeps_the_other(void **state)
{
	SAMPLER_FIXTURE(fixture, HYBRID, USER, .own_cpu = 3, .confined = true);

	(void)state;
	prepare(fixture);
	start(fixture, "cycles,instructions,r1", 0.11);
	assert_int_equal(lanes_of(last_plan(fixture), "instructions"), 2);
	assert_int_equal(lanes_of(last_plan(fixture), "r1"), 1);
}

static void a_counter_taken_from_a_user_on_one_cpu_brings_a_new_plan(void **state)
{
	SAMPLER_FIXTURE(fixture, HYBRID, USER);

	(void)state;
	prepare(fixture);
	fake_add_process(fixture->fake, FAKE_PID + 1);
	start(fixture, "cycles,r1,r2,r3,r4", 3.1);
	/* The sets of the other CPUs wait for the thread all along, which is no fault. */
	assert_ptr_equal(last_plan(fixture), fixture->intervals.items[0]->plan);
	fake_hold_counters(fixture->fake, 1, 1);
	sampler_fixture_run(fixture, 3);
	assert_int_equal(last_plan(fixture)->set_count, 3);
	assert_true(sampler_fixture_totals(fixture, "r4", 5.1).samples > 0);
}

static void counters_that_come_free_are_used_and_the_note_goes(void **state)
{
	(void)state;
	for (unsigned held = 1; held <= 5; held += 4) {
		SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4);

		prepare(fixture);
		start(fixture, "cycles,r1,r2,r3,r4", 1.1);
		fake_hold_counters(fixture->fake, -1, held);
		sampler_fixture_run(fixture, 3);
		const struct plan *degraded = last_plan(fixture);

		assert_true(is_noted(degraded, "Another program"));
		sampler_fixture_run(fixture, 8);
		assert_ptr_equal(last_plan(fixture), degraded);
		fake_hold_counters(fixture->fake, -1, 0);
		sampler_fixture_run(fixture, 10);
		assert_int_equal(last_plan(fixture)->notes.count, 0);
		assert_int_equal(last_plan(fixture)->lanes.count, 6);
	}
}

static void a_filtered_event_is_unknown_from_the_start_and_a_rare_one_is_not(void **state)
{
	(void)state;
	for (int user = 0; user < 2; user++) {
		SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4, .unprivileged = user,
				.paranoid = 2);

		prepare(fixture);
		fake_set_gain(fixture->fake, PERF_TYPE_RAW, 2, 0);
		fake_set_gain(fixture->fake, PERF_TYPE_RAW, 9, 0);
		start(fixture, "cycles,r1,r2,r9", 0.11);
		const struct plan *plan = fixture->intervals.items[0]->plan;

		assert_int_equal(lanes_of(plan, "r2"), 0);
		assert_string_equal(event_of(plan, "r2")->problem, "opens, but never counts");
		assert_true(is_noted(plan, "never count: r2"));
		assert_int_equal(lanes_of(plan, "r1") + lanes_of(plan, "r9"), 2);
		assert_null(event_of(plan, "r9")->problem);
		assert_true(event_of(plan, "r2")->flags & EVENT_DEAD);
		assert_false((event_of(plan, "r1")->flags | event_of(plan, "r9")->flags) &
			     EVENT_DEAD);
	}
}

static void an_event_that_is_dead_on_one_kind_of_core_stays_on_the_other(void **state)
{
	SAMPLER_FIXTURE(fixture, HYBRID);
	struct plan *request = request_for(fixture, "cycles,instructions");

	(void)state;
	request->events.items[1].encodings[1] =
		(struct event_encoding){ "cpu_atom", FAKE_ATOM_PMU, 9 };
	fake_set_gain(fixture->fake, PERF_TYPE_RAW, 9, 0);
	assert_true(sampler_fixture_try(fixture, request));
	sampler_fixture_run(fixture, 0.11);
	assert_int_equal(lanes_of(last_plan(fixture), "instructions"), 1);
	assert_string_equal(event_of(last_plan(fixture), "instructions")->problem,
			    "opens, but never counts on cpu_atom");
}

static void an_event_that_dies_in_a_run_is_unknown_until_it_counts_again(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4);

	(void)state;
	prepare(fixture);
	start(fixture, "cycles,r1", 3);
	fake_set_gain(fixture->fake, PERF_TYPE_RAW, 1, 0);
	sampler_fixture_run(fixture, 2.5);
	assert_int_equal(lanes_of(last_plan(fixture), "r1"), 0);
	fake_set_gain(fixture->fake, PERF_TYPE_RAW, 1, 1);
	sampler_fixture_run(fixture, 5);
	assert_int_equal(lanes_of(last_plan(fixture), "r1"), 1);
	assert_null(event_of(last_plan(fixture), "r1")->problem);
	assert_int_equal(last_plan(fixture)->notes.count, 0);
}

static void a_common_event_that_the_programs_do_not_cause_stays_0(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4);

	(void)state;
	prepare(fixture);
	fake_set_rate(fixture->fake, PERF_TYPE_RAW, 1, 0);
	start(fixture, "cycles,r1", 10);
	assert_ptr_equal(last_plan(fixture), fixture->intervals.items[0]->plan);
	assert_int_equal(lanes_of(last_plan(fixture), "r1"), 1);
}

static void events_are_precise_by_default_as_far_as_they_open(void **state)
{
	(void)state;
	for (unsigned most = 0; most <= 3; most++) {
		SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4, .max_precise = most);

		prepare(fixture);
		fake_forbid_precise(fixture->fake, PERF_TYPE_RAW, 2);
		start(fixture, "cycles,r1,r2,r9", 0.11);
		const struct plan *plan = last_plan(fixture);

		assert_int_equal(event_of(plan, "cycles")->precise, most < 2 ? most : 2);
		assert_int_equal(!!(event_of(plan, "cycles")->flags & EVENT_PRECISE), most >= 2);
		assert_int_equal(!!(event_of(plan, "r1")->flags & EVENT_PRECISE), most >= 2);
		assert_false((event_of(plan, "r2")->flags | event_of(plan, "r9")->flags) &
			     EVENT_PRECISE);
		assert_int_equal(!!(event_of(plan, "cycles")->flags & EVENT_SKIDS), most < 2);
		assert_true(event_of(plan, "r2")->flags & event_of(plan, "r9")->flags &
			    EVENT_SKIDS);
		assert_false(event_of(plan, "cpu-clock")->flags & EVENT_SKIDS);
		assert_int_equal(plan->lanes.count, 5);
		assert_int_equal(plan->notes.count, 0);
	}
}

static void with_stacks_only_the_events_that_ask_for_it_are_precise(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4, .max_precise = 2);
	struct plan *request = request_for(fixture, "cycles,r1:pp");

	(void)state;
	request->stacks = STACKS_FP;
	assert_true(sampler_fixture_try(fixture, request));
	sampler_fixture_run(fixture, 0.11);
	assert_int_equal(event_of(last_plan(fixture), "cycles")->precise, 0);
	assert_true(event_of(last_plan(fixture), "cycles")->flags & EVENT_SKIDS);
	assert_true(event_of(last_plan(fixture), "r1:pp")->flags & EVENT_PRECISE);
}

static void precision_gives_way_to_a_ratio_that_would_fit_no_set(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4, .max_precise = 2);
	struct plan *request = request_for(fixture, "cycles,r1,r2");

	(void)state;
	prepare(fixture);
	overlay.most_precise = 2;
	sampler_fixture_add_ratio(request, "Both", "r1,r2");
	assert_true(sampler_fixture_try(fixture, request));
	sampler_fixture_run(fixture, 0.11);
	assert_int_equal(last_plan(fixture)->set_count, 1);
	assert_int_equal(last_plan(fixture)->notes.count, 0);
	assert_false(event_of(last_plan(fixture), "r1")->flags & EVENT_PRECISE);
}

static void precision_is_given_up_where_precise_samples_do_not_arrive(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4, .max_precise = 2);

	(void)state;
	prepare(fixture);
	overlay.precise_stretch = 1e6;
	start(fixture, "cycles,r1:sa=1009", 3);
	assert_false(event_of(last_plan(fixture), "r1")->flags & EVENT_PRECISE);
	assert_true(is_noted(last_plan(fixture), "none is precise"));
	assert_false(is_noted(last_plan(fixture), "than were counted"));
	assert_true(sampler_fixture_totals(fixture, "r1", 1).samples > 900);
}

static void run_guests(const struct sampler_fixture *fixture, unsigned ticks)
{
	AUTO_FREE char *text = str_format("cpu  9 9 9 9 9 9 9 9 %u 0\n", ticks);

	scratch_write(fixture->options.kernel->sys, "module/kvm/uevent", "");
	scratch_write(fixture->options.kernel->proc, "stat", text);
}

static void once_guests_run_the_counters_count_them_as_the_timer_does(void **state)
{
	(void)state;
	for (int apple = 0; apple < 2; apple++) {
		SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4, .max_precise = 2);

		prepare(fixture);
		overlay.refuses_guests = apple;
		run_guests(fixture, 500);
		start(fixture, "cycles,r1", 1.1);
		assert_false(overlay.with_guests);
		assert_true(event_of(last_plan(fixture), "cycles")->flags & EVENT_PRECISE);
		run_guests(fixture, 501);
		sampler_fixture_run(fixture, 1.5);
		assert_int_equal(overlay.with_guests, !apple);
		assert_false(event_of(last_plan(fixture), "cycles")->flags & EVENT_PRECISE);
		assert_int_equal(last_plan(fixture)->lanes.count, 3);
	}
}

/* In place of a load: the events come at their usual rates for a moment. */
static void run_busy(struct kernel *kernel, enum known_load_kind kind, uint64_t steps)
{
	(void)kind, (void)steps;
	kernel->ops->wait(kernel, NULL, 0, kernel->ops->now(kernel) + 30 * NS_PER_US);
}

static void issue_slots_start_at_a_sav_that_brings_no_flood(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4);

	(void)state;
	prepare(fixture);
	overlay.ops.run_load = run_busy;
	fake_set_rate(fixture->fake, PERF_TYPE_RAW, 1, 2e10);
	start(fixture, "cycles,r1,r2,instructions", 2.1);
	struct event_totals slots = sampler_fixture_totals(fixture, "r1", 0);

	assert_true(slots.samples < 800 && slots.throttled == 0);
	/* No ratio divides by instructions, so they get no more than the others. */
	assert_near(sampler_fixture_totals(fixture, "instructions", 1).samples /
			    sampler_fixture_totals(fixture, "r1", 1).samples,
		    1, 0.4);
}

static void samples_that_do_not_add_up_to_the_count_get_a_note_while_it_is_true(void **state)
{
	(void)state;
	for (int low = 0; low < 2; low++) {
		SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 1);

		prepare(fixture);
		overlay.stretch = low ? 1.25 : 0.8;
		start(fixture, "cycles,instructions,r1:sa=1009", 1.1);
		assert_true(is_noted(last_plan(fixture), low ? "r1 stand for fewer events"
							     : "r1 stand for more events"));
		assert_int_equal(last_plan(fixture)->notes.count, 1);
		assert_true(event_of(last_plan(fixture), "r1")->flags & EVENT_MISSAMPLED);
		fake_set_rate(fixture->fake, PERF_TYPE_RAW, 1, 0);
		sampler_fixture_run(fixture, 40);
		assert_int_equal(last_plan(fixture)->notes.count, 0);
		assert_false(event_of(last_plan(fixture), "r1")->flags & EVENT_MISSAMPLED);
	}
}

static void samples_that_go_missing_in_the_last_interval_get_that_note_too(void **state)
{
	(void)state;
	for (int missing = 0; missing < 2; missing++) {
		SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 1);

		prepare(fixture);
		overlay.stretch = missing ? 1.25 : 1;
		fake_set_rate(fixture->fake, PERF_TYPE_RAW, 1, 0);
		start(fixture, "cycles,instructions,r1:sa=1009", 1.1);
		size_t intervals = fixture->intervals.count;

		fake_set_rate(fixture->fake, PERF_TYPE_RAW, 1, 1e6);
		sampler_fixture_run(fixture, 0.8);
		sampler_fixture_stop(fixture);
		assert_int_equal(is_noted(last_plan(fixture), "r1 stand for fewer"), missing);
		assert_int_equal(fixture->intervals.count, intervals + 1 + missing);
	}
}

static void losses_throttles_stalls_and_new_savs_are_no_cause_for_that_note(void **state)
{
	(void)state;
	for (unsigned version = 418; version <= 618; version += 100) {
		SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 1, .version = version);

		prepare(fixture);
		start(fixture, "cycles,r1,r2:sa=1009,page-faults", 0.3);
		for (int round = 0; round < 6; round++) {
			double rate = round % 2 ? 1e3 : 1e6;

			fake_set_rate(fixture->fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS,
				      rate);
			fake_set_rate(fixture->fake, PERF_TYPE_RAW, 1, 1e3 * rate);
			fake_set_rate(fixture->fake, PERF_TYPE_RAW, 2, round == 2 ? 2e8 : 1e6);
			fake_stall(fixture->fake, round % 3 ? 60 * NS_PER_MS : 3 * NS_PER_S);
			sampler_fixture_run(fixture, round == 2 ? 0.5 : 4.3);
		}
		/* The run ends with full rings and a throttled counter. */
		fake_set_rate(fixture->fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 1e6);
		fake_set_rate(fixture->fake, PERF_TYPE_RAW, 2, 2e8);
		fake_stall(fixture->fake, 200 * NS_PER_MS);
		sampler_fixture_stop(fixture);
		assert_true(sampler_fixture_totals(fixture, "page-faults", 0).lost > 0);
		assert_true(sampler_fixture_totals(fixture, "r2", 0).throttled > 0);
		assert_never_noted(fixture, "than were counted");
	}
}

static void each_interval_has_the_counters_totals_but_not_the_timers(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4);

	(void)state;
	fake_set_rate(fixture->fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 5e4);
	start(fixture, "cycles,page-faults:sa=1000003", 2.1);
	const struct lane_stats *lanes = sampler_fixture_last(fixture)->lanes;

	assert_true(lanes[0].has_count && !lanes[1].has_count && lanes[2].has_count);
	assert_near(lanes[0].counted, 4e9, 4e6);
	assert_near(lanes[2].counted, 1e5, 100);
	assert_int_equal(lanes[2].taken, 0);
}

/* Stands in for the resolver, with a cell for each sample. */
struct short_task_totals {
	struct unfinished_carry carry;
	struct names *names;
	VEC(struct cell) cells;
	/* By lane: what the cells stand for, with their unfinished periods. */
	double events[PLAN_MAX_LANES];
};

static void add_up_short_tasks(void *context, const struct record *record)
{
	struct short_task_totals *totals = context;
	const struct record_sample *sample = (const void *)record;

	if (record->type == RECORD_BEGIN)
		totals->names = names_new();
	if (record->type == RECORD_SAMPLE) {
		uint32_t task =
			names_add_task(totals->names, &(struct task){ sample->pid, sample->tid });

		vec_push(&totals->cells, (struct cell){ task, .lane = sample->lane, .samples = 1 });
	}
	if (record->type != RECORD_END)
		return;
	struct interval *interval = ((const struct record_interval *)record)->interval;

	interval->names = totals->names;
	interval->cells = totals->cells.items;
	interval->cell_count = totals->cells.count;
	unfinished_place(&totals->carry, interval);
	vec_each (cell, &totals->cells)
		totals->events[cell->lane] +=
			(double)(cell_events(interval, cell) + cell->unfinished);
	memset(&totals->cells, 0, sizeof totals->cells);
}

static void check_short_tasks(uint32_t task_ns)
{
	struct short_task_totals totals = { 0 };
	SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4, USER);
	uint32_t count = 400 * NS_PER_MS / task_ns;

	fixture->observe = add_up_short_tasks;
	fixture->context = &totals;
	fake_add_process(fixture->fake, FAKE_PID);
	start(fixture, "cycles,instructions", 0);
	for (uint32_t child = 2000; child < 2000 + count; child++) {
		fake_fork(fixture->fake, 0, FAKE_PID, child, child);
		fake_switch(fixture->fake, 0, child, child);
		sampler_fixture_run(fixture, task_ns / 1e9);
		fake_exit(fixture->fake, 0, child, child);
	}
	sampler_fixture_stop(fixture);
	unfinished_carry_deinit(&totals.carry);
	assert_near(totals.events[0] / (2.0 * count * task_ns), 1, 0.03);
	assert_near(totals.events[1] / (1.0 * count * task_ns), 1, 0.03);
	assert_in_range(sampler_fixture_last(fixture)->lanes[0].sav, task_ns / 3, task_ns);
}

/* They are shorter than the first period of both events, of cycles alone, and of neither. */
static void a_users_short_tasks_get_short_periods_and_their_whole_count(void **state)
{
	(void)state;
	check_short_tasks(300000);
	check_short_tasks(450000);
	check_short_tasks(1300000);
}

/* An interval with a SAV of 100, in which thread N has `samples[N - 1]` and all but the first end.
 */
static struct interval *ended_tasks(struct plan *plan, const uint32_t *samples, size_t count,
				    uint64_t unfinished)
{
	struct interval *interval = interval_new(plan, 1);

	interval->names = names_new();
	interval->lanes[0] = (struct lane_stats){ .sav = 100, .unfinished = unfinished };
	interval->cells = mem_new(count, sizeof *interval->cells);
	for (uint32_t tid = 1; tid <= count; tid++) {
		if (tid > 1)
			vec_push(&interval->ended_tids, tid);
		if (samples[tid - 1])
			interval->cells[interval->cell_count++] = (struct cell){
				names_add_task(interval->names, &(struct task){ tid, tid }),
				.samples = samples[tid - 1],
			};
	}
	return interval;
}

static void unfinished_periods_go_to_tasks_that_ended_and_most_to_brief_ones(void **state)
{
	AUTO(unfinished_carry_deinit) struct unfinished_carry carry = { 0 };
	struct plan *plan = plan_new();

	(void)state;
	vec_push(&plan->lanes, (struct lane){ 0 });
	struct interval *first = ended_tasks(plan, (uint32_t[]){ 1, 0, 0 }, 3, 150);
	struct interval *second = ended_tasks(plan, (uint32_t[]){ 1, 50, 1, 0 }, 4, 250);

	unfinished_place(&carry, first);
	unfinished_place(&carry, second);
	assert_int_equal(first->cells[0].unfinished + second->cells[0].unfinished, 0);
	assert_int_equal(second->cells[1].unfinished, 100);
	assert_int_equal(second->cells[2].unfinished, 300);
	interval_unref(first);
	interval_unref(second);
	plan_unref(plan);
}

static void one_chance_sample_takes_a_part_and_the_rest_waits_for_a_second(void **state)
{
	AUTO(unfinished_carry_deinit) struct unfinished_carry carry = { 0 };
	struct plan *plan = plan_new();
	static const struct {
		uint64_t start_ms, sav, unfinished;
		uint32_t samples, placed;
	} steps[] = {
		{ 0, 100, 9000, 1, 100 + 1600 },
		{ 100, 100, 50, 0, 0 },
		/* Brief by the old SAV, and not by the new; and then by neither. */
		{ 101, 20, 0, 4, 20 + 1600 },
		{ 250, 20, 0, 11, 20 },
		{ 1500, 20, 5, 1, 5 },
	};

	(void)state;
	vec_push(&plan->lanes, (struct lane){ 0 });
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct interval *interval = ended_tasks(plan, (uint32_t[]){ 0, steps[i].samples },
							2, steps[i].unfinished);

		interval->lanes[0].sav = steps[i].sav;
		interval->start_ns = steps[i].start_ms * NS_PER_MS;
		interval->end_ns = interval->start_ns + NS_PER_MS;
		unfinished_place(&carry, interval);
		assert_int_equal(interval->cells[0].unfinished, steps[i].placed);
		interval_unref(interval);
	}
	plan_unref(plan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_user_beside_a_watchdog_gets_sets_that_run_on_each_kind_of_core),
		cmocka_unit_test(a_user_confined_to_one_kind_of_core_keeps_the_other),
		cmocka_unit_test(a_counter_taken_from_a_user_on_one_cpu_brings_a_new_plan),
		cmocka_unit_test(counters_that_come_free_are_used_and_the_note_goes),
		cmocka_unit_test(a_filtered_event_is_unknown_from_the_start_and_a_rare_one_is_not),
		cmocka_unit_test(an_event_that_is_dead_on_one_kind_of_core_stays_on_the_other),
		cmocka_unit_test(an_event_that_dies_in_a_run_is_unknown_until_it_counts_again),
		cmocka_unit_test(a_common_event_that_the_programs_do_not_cause_stays_0),
		cmocka_unit_test(events_are_precise_by_default_as_far_as_they_open),
		cmocka_unit_test(with_stacks_only_the_events_that_ask_for_it_are_precise),
		cmocka_unit_test(precision_gives_way_to_a_ratio_that_would_fit_no_set),
		cmocka_unit_test(precision_is_given_up_where_precise_samples_do_not_arrive),
		cmocka_unit_test(once_guests_run_the_counters_count_them_as_the_timer_does),
		cmocka_unit_test(issue_slots_start_at_a_sav_that_brings_no_flood),
		cmocka_unit_test(
			samples_that_do_not_add_up_to_the_count_get_a_note_while_it_is_true),
		cmocka_unit_test(samples_that_go_missing_in_the_last_interval_get_that_note_too),
		cmocka_unit_test(losses_throttles_stalls_and_new_savs_are_no_cause_for_that_note),
		cmocka_unit_test(each_interval_has_the_counters_totals_but_not_the_timers),
		cmocka_unit_test(a_users_short_tasks_get_short_periods_and_their_whole_count),
		cmocka_unit_test(unfinished_periods_go_to_tasks_that_ended_and_most_to_brief_ones),
		cmocka_unit_test(one_chance_sample_takes_a_part_and_the_rest_waits_for_a_second),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
