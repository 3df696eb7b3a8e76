/* Estimates, ratios and their bounds, on built and on simulated runs. */
#include "../support/reports.h"
#include "../support/unit.h"
#include "samptop/present/explain.h"
#include "samptop/present/meaning.h"

#define ADD(...) synthetic_add(run, &(struct spot){ __VA_ARGS__ })

static struct report *functions(struct synthetic_run *run)
{
	return synthetic_report(run, (struct query){ .keys = BY_FUNCTION }, NULL);
}

static void finish(struct synthetic_run *run, struct report *report)
{
	report_free(report);
	synthetic_free(run);
}

static void a_function_is_scaled_by_how_much_of_it_was_watched(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock|a|b");

	ADD(.set = 0, .samples = 800);
	ADD(.set = 1, .samples = 200);
	ADD(.event = "a", .samples = 80);
	synthetic_tick(run);
	struct report *report = functions(run);

	assert_cell(report, "main", "Events[a]", 80000);
	assert_near(cell(report, "main", "Estimate[a]").number, 100000, 100);
	assert_near(cell(report, "main", "Coverage[a]").number, 80, 0.1);
	assert_cell(report, "main", "Coverage", 100);
	assert_cell(report, "main", "%CPU", 100);
	assert_cell(report, "main", "Estimate[b]", 0);
	assert_near(cell(report, "main", "Estimate[b]:high").number, 3 * 2000, 5);
	finish(run, report);
}

static void lost_samples_raise_and_widen_an_estimate(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock,a,b");

	ADD(.event = "a", .samples = 1000);
	ADD(.event = "b", .samples = 500);
	synthetic_lane(run, "b", 0)->lost = 300;
	synthetic_lane(run, "b", 0)->throttled = 200;
	synthetic_tick(run);
	struct report *report = functions(run);

	assert_cell(report, "main", "Estimate[a]", 1e6);
	assert_cell(report, "main", "Estimate[b]", 1e6);
	assert_cell(report, "main", "Samples[b]", 500);
	assert_near(cell(report, "main", "Estimate[a]:high").number, 1.064e6, 2e3);
	assert_true(cell(report, "main", "Estimate[b]:high").number > 1.45e6);
	finish(run, report);
}

static void a_loss_stays_on_its_cpu_and_in_its_interval(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock");

	ADD(.function = "spared", .samples = 900);
	ADD(.function = "hit", .cpu = 1, .samples = 400);
	synthetic_lane(run, "cpu-clock", 0)->lost = 400;
	vec_push(&run->interval->losses,
		 (struct cpu_loss){ .cpu = 1, .taken = 400, .missed = 400 });
	synthetic_tick(run);
	ADD(.function = "later", .cpu = 1, .samples = 900);
	synthetic_tick(run);
	struct report *report = functions(run);

	assert_cell(report, "hit", "Estimate", 800e6);
	assert_true(cell(report, "hit", "Estimate:high").number > 1100e6);
	for (int i = 0; i < 2; i++) {
		assert_cell(report, i ? "later" : "spared", "Estimate", 900e6);
		assert_near(cell(report, i ? "later" : "spared", "Estimate:high").number, 960e6,
			    2e6);
	}
	finish(run, report);
}

static void switches_are_divided_by_the_kernel_time_of_their_function_too(void **state)
{
	(void)state;
	static const enum kernel_mode modes[] = { KERNEL_SHOW, KERNEL_CALLER, KERNEL_HIDE };
	struct synthetic_run *run = synthetic_new("cpu-clock,switches");

	run->plan->events.items[1].flags |= EVENT_CHARGES_CALLER;
	synthetic_ratio(run, "R", "1e6*[switches]/[cpu-clock]", NAN);
	ADD(.function = "poll", .samples = 10);
	ADD(.kernel = true, .function = "schedule", .caller = "poll", .samples = 90);
	ADD(.kernel = true, .function = "schedule", .caller = "poll", .event = "switches");
	ADD(.kernel = true, .function = "copy", .caller = "read");
	synthetic_tick(run);
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct report *report = synthetic_report(
			run, (struct query){ .keys = BY_FUNCTION, .kernel = modes[i] }, NULL);

		assert_cell(report, "poll", "R", 10);
		assert_cell(report, "poll", "Samples", modes[i] == KERNEL_CALLER ? 100 : 10);
		assert_int_equal(report_row_count(report), 3 - i);
		report_free(report);
	}
	synthetic_free(run);
}

static void agreeing_intervals_narrow_a_function_but_not_its_lines(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock|a|b");

	for (uint32_t second = 0; second < 10; second++) {
		for (unsigned set = 0; set < 2; set++)
			ADD(.set = set, .file = "a.c", .line = 1, .samples = 400);
		ADD(.function = "other");
		ADD(.event = "a", .file = "a.c", .line = 1, .samples = 40);
		synthetic_tick(run);
	}
	struct report *report = functions(run);

	assert_near(cell(report, "main", "Estimate[a]:high").number / 8e5, 1.065, 0.01);
	report_free(report);
	report = synthetic_report(run, (struct query){ .keys = BY_FUNCTION | BY_LINE }, NULL);
	assert_near(cell(report, "main", "Estimate[a]:high").number / 8e5, 1.103, 0.01);
	finish(run, report);
}

static void a_cells_weight_counts_in_place_of_its_sav(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock|a|b");

	ADD(.function = "plain", .event = "a", .samples = 100);
	ADD(.function = "heavy", .event = "a", .samples = 100);
	run->interval->cells[1].weight = 700000;
	synthetic_tick(run);
	struct report *report = functions(run);

	assert_cell(report, "heavy", "Samples[a]", 100);
	assert_cell(report, "heavy", "Events[a]", 700000);
	assert_cell(report, "heavy", "SAV[a]", 7000);
	assert_cell(report, "heavy", "Estimate[a]", 1400000);
	assert_cell(report, "heavy", "%Total[a]", 87.5);
	assert_cell(report, "heavy", "%Selection[a]", 87.5);
	assert_near(report_summary(report)->events[1].sav, 4000, 0.001);
	/* As many samples are as sure, whatever they weigh. */
	struct value plain = cell(report, "plain", "Estimate[a]");
	struct value heavy = cell(report, "heavy", "Estimate[a]");

	assert_near(heavy.low / plain.low, 7, 0.01);
	assert_near(heavy.high / plain.high, 7, 0.01);
	finish(run, report);
}

static void a_ratio_takes_its_events_from_the_sets_they_share(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cycles,cpu-clock|instructions,a|instructions,b");

	synthetic_ratio(run, "A", "[a]/[instructions]", 0.4);
	synthetic_ratio(run, "AB", "[a]/[b]", NAN);
	for (unsigned set = 0; set < 2; set++) {
		ADD(.set = set, .samples = 500);
		ADD(.set = set, .event = "instructions", .samples = set ? 1000 : 200);
	}
	ADD(.event = "a", .samples = 100);
	ADD(.event = "b", .samples = 100);
	synthetic_tick(run);
	struct report *report = functions(run);
	struct value ratio = cell(report, "main", "A");

	assert_near(ratio.number, 0.5, 1e-6);
	assert_int_equal(ratio.marks, VALUE_OVER);
	assert_near(ratio.low, 0.39, 0.02);
	assert_near(ratio.high, 0.64, 0.02);
	assert_int_equal(cell(report, "main", "AB").marks, VALUE_APART);
	assert_cell(report, "main", "Estimate[instructions]", 1.2e6);
	finish(run, report);
}

static void cycles_become_time_at_each_threads_own_rate(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cycles,cpu-clock,page-faults");

	synthetic_ratio(run, "PerMs", "1e6*[page-faults]/[cpu-clock]", NAN);
	ADD(.function = "fast", .samples = 1500);
	ADD(.function = "also", .samples = 500);
	ADD(.function = "also", .event = "page-faults", .samples = 25);
	ADD(.function = "fast", .event = "cpu-clock", .samples = 1000);
	ADD(.function = "slow", .tid = 101, .samples = 1000);
	ADD(.function = "slow", .tid = 101, .event = "cpu-clock", .samples = 1000);
	synthetic_tick(run);
	struct report *report = functions(run);

	assert_near(cell(report, "fast", "%CPU").number, 75, 1);
	assert_near(cell(report, "also", "%CPU").number, 25, 1);
	assert_near(cell(report, "slow", "%CPU").number, 100, 1);
	assert_near(cell(report, "also", "PerMs").number, 100, 1);
	finish(run, report);
}

static void nothing_reaches_over_a_switch_of_group(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock");

	ADD(.samples = 900);
	ADD(.function = "early", .samples = 100);
	synthetic_tick(run);
	synthetic_plan(run, "cpu-clock,a");
	synthetic_ratio(run, "PerMs", "1e6*[a]/[cpu-clock]", NAN);
	synthetic_ratio(run, "PerS", "[a]/[window:seconds]", NAN);
	ADD(.samples = 100);
	ADD(.event = "a", .samples = 50);
	synthetic_tick(run);
	struct report *report = functions(run);

	assert_cell(report, "main", "Estimate[a]", 50000);
	assert_cell(report, "main", "PerMs", 500);
	assert_cell(report, "main", "PerS", 50000);
	assert_cell(report, "main", "%CPU", 50);
	assert_unknown(report, "early", "Samples[a]");
	assert_unknown(report, "early", "PerMs");
	finish(run, report);
}

static void each_kind_of_core_is_scaled_by_its_own_sets(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock|a|b|a");
	const uint64_t running_ms[2][3] = { { 250, 750, 0 }, { 0, 0, 1000 } };

	for (unsigned i = 0; i < 6; i++)
		*interval_running(run->interval, i / 3, i % 3) =
			running_ms[i / 3][i % 3] * NS_PER_MS;
	ADD(.function = "big", .event = "a", .samples = 10);
	ADD(.function = "little", .event = "a", .set = 2, .cpu = 1, .samples = 10);
	synthetic_tick(run);
	struct report *report = functions(run);

	assert_cell(report, "big", "Estimate[a]", 40000);
	assert_cell(report, "little", "Estimate[a]", 10000);
	assert_cell(report, "big", "Samples[b]", 0);
	assert_unknown(report, "little", "Samples[b]");
	finish(run, report);
}

static void a_thin_ratio_is_marked_explained_and_never_on_top(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock,a,b");
	AUTO(strlist_deinit) struct strlist paragraphs = { 0 };
	struct column column;

	synthetic_ratio(run, "R", "[a]/[cpu-clock]", NAN);
	ADD(.function = "lucky");
	ADD(.function = "lucky", .event = "a", .samples = 3);
	ADD(.function = "no_divisor", .event = "a");
	ADD(.samples = 900);
	ADD(.event = "a", .samples = 100);
	synthetic_tick(run);
	struct report *report = functions(run);

	assert_int_equal(cell(report, "lucky", "R").marks, VALUE_THIN);
	assert_near(cell(report, "lucky", "R:low").number, 0, 0);
	assert_unknown(report, "no_divisor", "R");
	assert_true(report_column(report, "r", &column, NULL));
	for (int reverse = 0; reverse < 2; reverse++) {
		report_sort(report, &column, reverse);
		assert_int_equal(row_named(report, "lucky"), 1);
		assert_int_equal(row_named(report, "no_divisor"), 2);
	}
	meaning_of_row(report, 1, &(struct meaning_hints){ .lengthen_window = "Wait." },
		       &paragraphs);
	explain_method(report, 1, &paragraphs);
	AUTO_FREE char *text = strlist_join(&paragraphs, "\n");

	assert_contains(text, "a: 3 samples x 1.0k = 3.0k");
	assert_contains(text, "b: 0 samples, which means fewer than about 1.0k (at most 3.0k)");
	assert_contains(text, "= 3.0k a/1.0ms cpu-clock. It rests on too few samples");
	assert_contains(text, "or do less. Wait.");
	finish(run, report);
}

static void a_difference_is_thin_by_its_own_bounds(void **state)
{
	(void)state;
	static const struct {
		const char *function;
		uint32_t a, b;
		unsigned marks;
	} rows[] = {
		{ "high_by_chance", 80, 100, VALUE_THIN },
		{ "zero_by_chance", 105, 100, VALUE_THIN },
		{ "surely_high", 8000, 10000, VALUE_OVER },
		{ "surely_low", 9990, 10000, 0 },
	};
	struct synthetic_run *run = synthetic_new("cpu-clock,a,b");

	synthetic_ratio(run, "R", "100*max(0,1-[a]/[b])", 15);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		ADD(.function = rows[i].function, .event = "a", .samples = rows[i].a);
		ADD(.function = rows[i].function, .event = "b", .samples = rows[i].b);
	}
	synthetic_tick(run);
	struct report *report = functions(run);

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_int_equal(cell(report, rows[i].function, "R").marks, rows[i].marks);
	finish(run, report);
}

static void a_mode_of_an_event_comes_from_its_samples(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock");

	synthetic_ratio(run, "K", "100*[cpu-clock:k]/[cpu-clock]", NAN);
	ADD(.samples = 10);
	ADD(.kernel = true, .function = "copy", .caller = "main", .samples = 990);
	synthetic_tick(run);
	struct report *report = synthetic_report(
		run, (struct query){ .keys = BY_FUNCTION, .kernel = KERNEL_CALLER }, NULL);

	assert_cell(report, "main", "Samples[cpu-clock:u]", 10);
	assert_cell(report, "main", "K", 99);
	assert_near(cell(report, "main", "K:high").number, 99.5, 0.2);
	report_free(report);
	ADD(.samples = 10);
	synthetic_tick(run);
	synthetic_timeline(run)->run.partial = true;
	report = synthetic_report(run, (struct query){ BY_FUNCTION, { NS_PER_S, UINT64_MAX } },
				  NULL);
	assert_unknown(report, "main", "K");
	finish(run, report);
}

/* A simulation of one CPU in steps of 100 us, with four sets and three functions. */
enum { SETS = 4, FUNCTIONS = 3, STEP_NS = 100000, FAULT_SAV = 101 };
static const char *const names[FUNCTIONS] = { "f0", "f1", "f2" };

struct simulated_load {
	unsigned turn_steps;
	bool bursts, new_threads, clumps;
};

struct simulated_cpu {
	struct rng rng;
	unsigned order[SETS], slices, slice_left, turn_left, turns, function;
	unsigned ticks[SETS], faults;
	double truth[FUNCTIONS + 1];
};

static unsigned next_set(struct simulated_cpu *at)
{
	if (!at->slice_left) {
		unsigned i = ++at->slices % SETS, j = i + rng_below(&at->rng, SETS - i);
		unsigned set = at->order[j];

		at->order[j] = at->order[i];
		at->order[i] = set;
		at->slice_left = 50 + rng_below(&at->rng, 100);
	}
	at->slice_left--;
	return at->order[at->slices % SETS];
}

static void step(struct synthetic_run *run, struct simulated_cpu *at, struct simulated_load load)
{
	unsigned set = next_set(at);

	if (!at->turn_left) {
		at->turns++;
		at->function =
			load.bursts ? rng_below(&at->rng, 2 * FUNCTIONS) : at->turns % FUNCTIONS;
		at->turn_left = load.bursts ? 1 + rng_below(&at->rng, 2 * load.turn_steps)
					    : load.turn_steps;
	}
	at->turn_left--;
	*interval_running(run->interval, 0, set) += STEP_NS;
	if (at->function >= FUNCTIONS)
		return;
	unsigned faults = rng_below(&at->rng, 8U << at->function);
	struct spot spot = { .function = names[at->function],
			     .set = set,
			     .tid = load.new_threads ? 100 + at->turns : 100 };

	if (load.clumps)
		faults = rng_below(&at->rng, 100) ? 0 : 1000;
	at->truth[at->function] += faults;
	at->truth[FUNCTIONS] += faults;
	if (++at->ticks[set] % (NS_PER_MS / STEP_NS) == 0)
		synthetic_add(run, &spot);
	spot.event = "a";
	for (at->faults += set ? 0 : faults; at->faults >= FAULT_SAV; at->faults -= FAULT_SAV)
		synthetic_add(run, &spot);
}

static struct synthetic_run *simulate(struct simulated_cpu *machine, struct simulated_load load)
{
	static const unsigned lengths_ms[] = { 100, 150, 250, 500, 1000, 1000, 1000, 1000 };
	struct synthetic_run *run = synthetic_new("cpu-clock|a|b|c|d");

	synthetic_lane(run, "a", 0)->sav = FAULT_SAV;
	for (size_t i = 0; i < ARRAY_SIZE(lengths_ms); i++) {
		run->interval->end_ns = run->interval->start_ns + lengths_ms[i] * NS_PER_MS;
		for (unsigned set = 0; set < SETS; set++)
			*interval_running(run->interval, 0, set) = 0;
		for (uint64_t ns = 0; ns < lengths_ms[i] * NS_PER_MS; ns += STEP_NS)
			step(run, machine, load);
		synthetic_tick(run);
		if (i == 4)
			synthetic_fresh_names(run);
	}
	return run;
}

static void check_accuracy(struct simulated_load load, double most_error, double most_half_width)
{
	enum { RUNS = 30, ESTIMATES = RUNS * (FUNCTIONS + 1) };
	double sum = 0, squares = 0, held = 0, half_width = 0;

	for (unsigned seed = 0; seed < RUNS; seed++) {
		struct simulated_cpu machine = { .rng = { seed }, .order = { 0, 1, 2, 3 } };
		struct synthetic_run *run = simulate(&machine, load);
		struct report *threads =
			synthetic_report(run, (struct query){ BY_THREAD_NAME }, NULL);
		struct report *report = functions(run);

		for (unsigned i = 0; i <= FUNCTIONS; i++) {
			struct value value = i < FUNCTIONS ? cell(report, names[i], "Estimate[a]")
							   : cell(threads, "app", "Estimate[a]");
			double truth = machine.truth[i], error = value.number / truth - 1;

			sum += error;
			squares += error * error;
			held += value.low <= truth && truth <= value.high;
			half_width += (value.high - value.low) / 2 / truth;
		}
		report_free(threads);
		finish(run, report);
	}
	print_message("turns of %u: bias %.3f, RMS error %.3f, held %.3f, half-width %.3f\n",
		      load.turn_steps, sum / ESTIMATES, sqrt(squares / ESTIMATES), held / ESTIMATES,
		      half_width / ESTIMATES);
	assert_near(sum / ESTIMATES, 0, most_error / 4);
	assert_near(sqrt(squares / ESTIMATES), 0, most_error);
	assert_near(held / ESTIMATES, 1, 0.1);
	assert_near(half_width / ESTIMATES, 0, most_half_width);
}

static void functions_that_take_turns_are_estimated_at_any_period(void **state)
{
	(void)state;
	check_accuracy((struct simulated_load){ .turn_steps = 33 }, 0.03, 0.09);
	check_accuracy((struct simulated_load){ .turn_steps = 133 }, 0.03, 0.09);
	check_accuracy((struct simulated_load){ .turn_steps = 667 }, 0.03, 0.09);
}

static void bounds_hold_for_bursts(void **state)
{
	(void)state;
	check_accuracy((struct simulated_load){ .turn_steps = 100, .bursts = true }, 0.08, 0.3);
}

static void bounds_hold_for_functions_shorter_than_a_sample(void **state)
{
	(void)state;
	check_accuracy((struct simulated_load){ .turn_steps = 1, .bursts = true }, 0.12, 0.3);
}

static void bounds_widen_for_events_that_come_in_clumps(void **state)
{
	(void)state;
	check_accuracy((struct simulated_load){ .turn_steps = 133, .clumps = true }, 0.2, 0.6);
}

static void threads_that_live_for_less_than_a_slice_add_up_right(void **state)
{
	(void)state;
	check_accuracy(
		(struct simulated_load){ .turn_steps = 50, .bursts = true, .new_threads = true },
		0.2, 0.5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_is_scaled_by_how_much_of_it_was_watched),
		cmocka_unit_test(lost_samples_raise_and_widen_an_estimate),
		cmocka_unit_test(a_loss_stays_on_its_cpu_and_in_its_interval),
		cmocka_unit_test(switches_are_divided_by_the_kernel_time_of_their_function_too),
		cmocka_unit_test(agreeing_intervals_narrow_a_function_but_not_its_lines),
		cmocka_unit_test(a_cells_weight_counts_in_place_of_its_sav),
		cmocka_unit_test(a_ratio_takes_its_events_from_the_sets_they_share),
		cmocka_unit_test(cycles_become_time_at_each_threads_own_rate),
		cmocka_unit_test(nothing_reaches_over_a_switch_of_group),
		cmocka_unit_test(each_kind_of_core_is_scaled_by_its_own_sets),
		cmocka_unit_test(a_thin_ratio_is_marked_explained_and_never_on_top),
		cmocka_unit_test(a_difference_is_thin_by_its_own_bounds),
		cmocka_unit_test(a_mode_of_an_event_comes_from_its_samples),
		cmocka_unit_test(functions_that_take_turns_are_estimated_at_any_period),
		cmocka_unit_test(bounds_hold_for_bursts),
		cmocka_unit_test(bounds_hold_for_functions_shorter_than_a_sample),
		cmocka_unit_test(bounds_widen_for_events_that_come_in_clumps),
		cmocka_unit_test(threads_that_live_for_less_than_a_slice_add_up_right),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
