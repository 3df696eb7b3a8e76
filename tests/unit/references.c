/* Runs whose plans change what their numbers rest on: another reference, an event that is found
 * dead, samples that skid. Each is read from history, and again from a saved result. */
#include <fcntl.h>

#include "../support/reports.h"
#include "../support/unit.h"
#include "samptop/export/export.h"
#include "samptop/present/explain.h"
#include "samptop/present/grid.h"
#include "samptop/present/meaning.h"
#include "samptop/query/calls.h"
#include "samptop/store/result.h"

#define ADD(...) synthetic_add(run, &(struct spot){ __VA_ARGS__ })
#define SECONDS(from, to) ((struct span){ (from)*NS_PER_S, (to)*NS_PER_S })
#define NEVER_COUNTS "opens, but never counts"

static bool save_interval(void *writer, struct interval *interval)
{
	return result_writer_add(writer, interval, NULL);
}

/* Frees the run. */
static void check_live_and_saved(struct synthetic_run *run, void (*check)(struct timeline *))
{
	struct timeline *live = synthetic_timeline(run);
	char *folder = scratch_new();
	AUTO_FREE char *path = str_format("%s/r.samptop", folder);
	struct result_writer *writer =
		result_writer_new(open(path, O_WRONLY | O_CREAT, 0600), path, &live->run, 0, NULL);

	check(live);
	live->ops->each(live, SPAN_ALL, save_interval, writer);
	assert_true(result_writer_finish(writer, NULL));
	struct result *result = result_open(path, NULL);

	assert_non_null(result);
	check(result_timeline(result));
	result_free(result);
	scratch_remove(&folder);
	synthetic_free(run);
}

static struct report *report_of(struct timeline *timeline, unsigned keys, struct span span)
{
	struct report *report = report_new(timeline, &(struct query){ keys, span }, NULL);

	assert_non_null(report);
	return report;
}

static const char *reference_of(const struct report *report)
{
	return report_summary(report)->events[report_summary(report)->reference].name;
}

static struct event *planned(struct synthetic_run *run, const char *name)
{
	return &run->plan->events.items[plan_find_event(run->plan, name)];
}

/* Adds it to the plan if it is not there, without a lane. */
static void declare_dead(struct synthetic_run *run, const char *name, const char *problem)
{
	if (plan_find_event(run->plan, name) < 0)
		plan_add_event(run->plan, &(struct event){ (char *)name, EVENT_HARDWARE });
	planned(run, name)->flags |= EVENT_DEAD;
	planned(run, name)->problem = str_dup(problem);
}

static char *explained(const struct report *report, const char *function)
{
	AUTO(strlist_deinit) struct strlist paragraphs = { 0 };

	meaning_of_row(report, row_named(report, function), &(struct meaning_hints){ 0 },
		       &paragraphs);
	explain_method(report, row_named(report, function), &paragraphs);
	return strlist_join(&paragraphs, "\n");
}

static void assert_detail(const struct report *report, const char *function, const char *spelling,
			  const char *expected)
{
	struct column column;

	assert_true(report_column(report, spelling, &column, NULL));
	AUTO_FREE char *text = explain_cell(report, row_named(report, function), &column);

	assert_string_equal(text, expected);
}

/* A second in which `a` and `b` run for so many ms, and `a` takes 1000 faults in each. Beside
 * cycles, at 2 GHz, the timer is slow and sees only `b`: the thread's clock is all it can tell. */
static void add_second(struct synthetic_run *run, const char *events, uint32_t a_ms, uint32_t b_ms)
{
	synthetic_plan(run, events);
	synthetic_ratio(run, "PerMs", "1e6*[faults]/[cpu-clock]", NAN);
	if (run->plan->timer != PLAN_REFERENCE) {
		run->plan->events.items[PLAN_REFERENCE].flags = EVENT_HARDWARE;
		synthetic_lane(run, NULL, 0)->sav = 2000000;
		synthetic_lane(run, "cpu-clock", 0)->sav = 100 * NS_PER_MS;
		ADD(.function = "b", .stack = "", .event = "cpu-clock",
		    .samples = (a_ms + b_ms) / 100);
	}
	ADD(.function = "a", .stack = "", .samples = a_ms);
	ADD(.function = "b", .stack = "", .samples = b_ms);
	ADD(.function = "a", .stack = "", .event = "faults", .samples = a_ms);
	synthetic_tick(run);
}

static void check_window(struct timeline *timeline, struct span span, double a, double b)
{
	struct report *report = report_of(timeline, BY_FUNCTION, span);

	assert_cell(report, "a", "%CPU", a);
	assert_cell(report, "b", "%CPU", b);
	assert_cell(report, "a", "PerMs", 1000);
	assert_int_equal(row_named(report, "a"), a < b);
	assert_near(cell(report, "a", "Estimate").number / cell(report, "b", "Estimate").number,
		    a / b, 1e-6);
	report_free(report);

	struct report *tree = calls_tree(timeline, &(struct query){ .span = span },
					 &(struct call_tree_options){ .highlight = "a" }, NULL);

	assert_near(calls_highlighted_share(tree), a / (a + b), 1e-6);
	report_free(tree);
}

static void check_windows(struct timeline *timeline)
{
	check_window(timeline, SECONDS(0, 1), 10, 40);
	check_window(timeline, SECONDS(1, 2), 80, 20);
	check_window(timeline, SPAN_ALL, 45, 30);
}

static void check_comparisons(struct timeline *timeline)
{
	const struct compared_run runs[] = { { timeline, "old", SECONDS(0, 1) },
					     { timeline, "new", SECONDS(1, 2) } };
	AUTO_FREE char *text = table_text(layout_diff(
		runs, 2, &(struct query){ BY_FUNCTION },
		&(struct table_layout){ "Function,Event,Estimate:delta", .limit = 1 }, NULL));
	struct grid_sorting sorting = { 0 };
	struct grid *grid =
		grid_new(report_of(timeline, BY_FUNCTION, SECONDS(1, 2)),
			 report_of(timeline, BY_FUNCTION, SECONDS(0, 1)), false,
			 &(struct grid_spec){ .view = &source_view, .sorting = &sorting });

	assert_string_equal(text, "Function,Event,Estimate:delta\na,cpu-clock,700000000");
	assert_string_equal(grid_row(grid, 0).function, "a");
	assert_near(grid_compare(grid, 0, &grid->compared, DIFF_DELTA).number, 7e8, 1);
	assert_near(grid_compare(grid, 1, &grid->compared, DIFF_DELTA).number, -2e8, 1);
	grid_free(grid);
}

static void check_change_of_unit(struct timeline *timeline)
{
	struct report *both = report_of(timeline, BY_FUNCTION, SPAN_ALL);
	AUTO_FREE char *folded = NULL;
	size_t size;
	FILE *out = open_memstream(&folded, &size);

	check_windows(timeline);
	check_comparisons(timeline);
	assert_string_equal(reference_of(both), "cpu-clock");
	report_free(both);
	assert_true(
		export_profile_format("folded", NULL)
			->write(out, timeline, &(struct query){ .span = SPAN_ALL }, NULL, NULL));
	fclose(out);
	assert_string_equal(folded, "app;a 900000000\napp;b 600000000\n");
}

static void check_change(const char *before, const char *after, void (*check)(struct timeline *))
{
	struct synthetic_run *run = synthetic_new(before);

	add_second(run, before, 100, 400);
	add_second(run, after, 800, 200);
	check_live_and_saved(run, check);
}

static void time_stays_right_when_cycles_give_way_to_the_timer_or_back(void **state)
{
	(void)state;
	check_change("cycles,cpu-clock,faults", "cpu-clock,faults", check_change_of_unit);
	check_change("cpu-clock,faults", "cycles,cpu-clock,faults", check_change_of_unit);
}

static void check_change_of_precision(struct timeline *timeline)
{
	struct report *both = report_of(timeline, BY_FUNCTION, SPAN_ALL);

	check_windows(timeline);
	assert_string_equal(reference_of(both), "cycles");
	assert_cell(both, "a", "Estimate[cycles]", 1.8e9);
	assert_cell(both, "a", "Estimate[cycles:p]", 1.8e9);
	report_free(both);
}

static void cycles_stay_one_event_when_their_precision_changes(void **state)
{
	(void)state;
	check_change("cycles,cpu-clock,faults", "cycles:p,cpu-clock,faults",
		     check_change_of_precision);
	check_change("cycles:p,cpu-clock,faults", "cycles,cpu-clock,faults",
		     check_change_of_precision);
}

static void check_dead_reference(struct timeline *timeline)
{
	for (unsigned end = 1; end <= 2; end++) {
		struct report *report = report_of(timeline, BY_FUNCTION, SECONDS(0, end));

		assert_string_equal(reference_of(report), "cpu-clock");
		assert_cell(report, "main", "%CPU", 60);
		assert_unknown(report, "main", "Estimate[cycles]");
		report_free(report);
	}
}

static void the_timer_tells_time_before_a_dead_reference_is_found_out(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cycles,cpu-clock");

	synthetic_lane(run, "cycles", 0)->counted = 1200000000;
	ADD(.event = "cpu-clock", .samples = 600);
	synthetic_tick(run);
	synthetic_plan(run, "cpu-clock");
	declare_dead(run, "cycles", "is not collected");
	ADD(.samples = 600);
	synthetic_tick(run);
	check_live_and_saved(run, check_dead_reference);
}

static void check_dead_precision(struct timeline *timeline)
{
	check_window(timeline, SECONDS(1, 2), 80, 20);
	struct report *report = report_of(timeline, BY_FUNCTION, SPAN_ALL);

	assert_cell(report, "a", "%CPU", 70);
	assert_int_equal(row_named(report, "a"), 0);
	report_free(report);
}

static void the_timer_tells_time_while_precise_samples_fail(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cycles,cpu-clock");

	planned(run, "cycles")->flags |= EVENT_PRECISE;
	synthetic_lane(run, "cycles", 0)->has_count = true;
	synthetic_lane(run, "cycles", 0)->counted = 1200000000;
	ADD(.function = "a", .event = "cpu-clock", .samples = 600);
	synthetic_tick(run);
	add_second(run, "cycles,cpu-clock,faults", 800, 200);
	check_live_and_saved(run, check_dead_precision);
}

static void check_dead_event(struct timeline *timeline)
{
	static const char *const columns[] = { "Samples[a]",  "SAV[a]",        "Events[a]",
					       "Coverage[a]", "Estimate[a]",   "Estimate[a]:high",
					       "%Total[a]",   "%Selection[a]", "R" };
	const struct span spans[] = { SECONDS(1, 2), SECONDS(2, 3), SECONDS(1, 3) };

	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		struct report *report = report_of(timeline, BY_FUNCTION, spans[i]);
		AUTO_FREE char *text = explained(report, "main");

		for (size_t column = 0; column < ARRAY_SIZE(columns); column++)
			assert_unknown(report, "main", columns[column]);
		assert_cell(report, "main", "Estimate[rare]", 0);
		assert_detail(report, "main", "Estimate[a]", "a: unknown, as it " NEVER_COUNTS);
		assert_detail(report, "main", "R", "R is unknown, as a " NEVER_COUNTS);
		assert_contains(text, "a: unknown, as it " NEVER_COUNTS);
		assert_contains(text, "R is unknown, as a " NEVER_COUNTS);
		report_free(report);
	}
	struct report *report = report_of(timeline, BY_FUNCTION, SPAN_ALL);
	AUTO_FREE char *text = explained(report, "main");

	assert_cell(report, "main", "R", 0.5);
	assert_contains(text, "It was collected for only 1");
	report_free(report);
}

static void a_dead_event_is_unknown_from_when_it_died(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock|a,b,rare");

	synthetic_ratio(run, "R", "[a]/[b]", NAN);
	ADD(.event = "a", .samples = 50);
	for (int second = 0; second < 3; second++) {
		if (second == 2) {
			synthetic_plan(run, "cpu-clock|b,rare");
			declare_dead(run, "a", NEVER_COUNTS);
		}
		ADD(.samples = 1000);
		ADD(.event = "b", .samples = 100);
		synthetic_tick(run);
	}
	check_live_and_saved(run, check_dead_event);
}

static void check_dead_on_one_kind(struct timeline *timeline)
{
	for (unsigned end = 1; end <= 2; end++) {
		struct report *report = report_of(timeline, BY_FUNCTION, SECONDS(0, end));
		AUTO_FREE char *text = explained(report, "both");

		assert_cell(report, "big", "Samples[a]", 0);
		assert_unknown(report, "little", "Samples[a]");
		assert_unknown(report, "little", "R");
		assert_cell(report, "both", "R", 0.5);
		assert_detail(report, "little", "R", "R is unknown, as a " NEVER_COUNTS " on atom");
		assert_contains(text, "leaves out where and when it " NEVER_COUNTS " on atom.");
		report_free(report);
	}
}

static void an_event_can_be_dead_on_one_kind_of_core(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock|a,b|a,b");

	synthetic_ratio(run, "R", "[a]/[b]", NAN);
	for (int second = 0; second < 2; second++) {
		if (second) {
			synthetic_plan(run, "cpu-clock|a,b|b");
			declare_dead(run, "a", NEVER_COUNTS " on atom");
		}
		ADD(.function = "both", .event = "a", .samples = 50);
		for (unsigned cpu = 0; cpu < 2; cpu++) {
			*interval_running(run->interval, cpu, cpu) = NS_PER_S;
			*interval_running(run->interval, cpu, !cpu) = 0;
			ADD(.function = cpu ? "little" : "big", .event = "b", .cpu = cpu,
			    .set = cpu);
			ADD(.function = "both", .event = "b", .cpu = cpu, .set = cpu,
			    .samples = 100);
		}
		synthetic_tick(run);
	}
	check_live_and_saved(run, check_dead_on_one_kind);
}

/* `expected` is how the note begins, or NULL for none. */
static void assert_note(struct timeline *timeline, unsigned keys, const char *columns,
			const char *expected)
{
	struct table *table = layout_view(timeline, &(struct query){ keys, SPAN_ALL },
					  &(struct table_layout){ columns }, NULL);

	if (expected)
		assert_contains(table->note, expected);
	else
		assert_null(table->note);
	table_free(table);
}

static void check_skid(struct timeline *timeline)
{
	struct report *report = report_of(timeline, BY_LINE, SPAN_ALL);
	AUTO_FREE char *text = explained(report, "main");
	struct grid_sorting sorting = { 0 };
	struct grid_spec spec = { .view = &source_view, .sorting = &sorting };
	struct grid *grid = grid_new(report, NULL, false, &spec);

	assert_note(timeline, BY_LINE, "Line,Samples", "Skid: samples of late may");
	assert_note(timeline, BY_LINE, "Uneven", "Unequal skid makes a line's Uneven doubtful");
	assert_note(timeline, BY_LINE,
		    "Line,%CPU,Even,Samples[exact],Samples[faults],Samples[untold]", NULL);
	assert_note(timeline, BY_FUNCTION, "Samples,Uneven", NULL);
	assert_contains(text, "a line's Uneven doubtful: samples of late may");
	assert_null(grid_skid_note(grid));
	sorting_set(&sorting, "late", "late", NULL);
	grid_arrange(grid, &spec);
	AUTO_FREE char *note = grid_skid_note(grid);

	assert_contains(note, "Skid: samples of late may");
	sorting_deinit(&sorting);
	grid_free(grid);
}

static void lines_are_doubtful_only_for_events_that_are_known_to_skid(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock,faults|late,exact,untold");

	planned(run, "late")->flags |= EVENT_SKIDS;
	planned(run, "exact")->flags |= EVENT_PRECISE;
	synthetic_ratio(run, "Uneven", "[late]/[exact]", NAN);
	synthetic_ratio(run, "Even", "[faults]/[exact]", NAN);
	vec_each (event, &run->plan->events)
		ADD(.event = event->name, .file = "a.c", .line = 3, .samples = 100);
	synthetic_tick(run);
	check_live_and_saved(run, check_skid);
}

static void a_users_ratio_hides_a_column_but_a_results_cannot(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock");
	AUTO(ratio_list_deinit) struct ratio_list ratios = { 0 };

	/* No column is later than the first release yet, so one of that stands in. */
	ratio_list_add(&ratios, &(struct ratio){ (char *)"Coverage", (char *)"[cpu-clock]/1e6" });
	synthetic_ratio(run, "Samples", "[cpu-clock]", NAN);
	ADD(.samples = 7);
	synthetic_tick(run);
	struct report *report =
		synthetic_report(run, (struct query){ BY_FUNCTION, .ratios = &ratios }, NULL);

	assert_cell(report, "main", "Coverage", 7);
	assert_cell(report, "main", "Samples", 7);
	report_free(report);
	synthetic_free(run);
}

static void a_column_that_one_run_lacks_is_no_error(void **state)
{
	(void)state;
	struct synthetic_run *plain = synthetic_new("cpu-clock"),
			     *run = synthetic_new("cpu-clock,a");
	const struct compared_run runs[] = { { synthetic_timeline(plain), "old", SPAN_ALL },
					     { synthetic_timeline(run), "new", SPAN_ALL } };
	struct error err = { 0 };

	synthetic_ratio(run, "R", "[a]/[cpu-clock]", NAN);
	ADD(.samples = 7);
	synthetic_tick(run);
	synthetic_tick(plain);
	AUTO_FREE char *text =
		table_text(layout_diff(runs, 2, &(struct query){ BY_FUNCTION },
				       &(struct table_layout){ .plain_numbers = true }, &err));

	assert_contains(text, "R:old");
	assert_int_equal(err.kind, 0);
	synthetic_free(plain);
	synthetic_free(run);
}

static void no_samples_of_a_rare_event_get_one_bound(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock,a");

	ADD(.samples = 7);
	ADD(.function = "other", .event = "a", .samples = 100);
	synthetic_lane(run, "a", 0)->sav = 1;
	synthetic_lane(run, "a", 0)->lost = 10;
	synthetic_tick(run);
	struct report *report = report_of(synthetic_timeline(run), BY_FUNCTION, SPAN_ALL);

	assert_detail(report, "main", "Estimate[a]", "a: 0 samples, which means at most 1");
	report_free(report);
	synthetic_free(run);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_stays_right_when_cycles_give_way_to_the_timer_or_back),
		cmocka_unit_test(cycles_stay_one_event_when_their_precision_changes),
		cmocka_unit_test(the_timer_tells_time_before_a_dead_reference_is_found_out),
		cmocka_unit_test(the_timer_tells_time_while_precise_samples_fail),
		cmocka_unit_test(a_dead_event_is_unknown_from_when_it_died),
		cmocka_unit_test(an_event_can_be_dead_on_one_kind_of_core),
		cmocka_unit_test(lines_are_doubtful_only_for_events_that_are_known_to_skid),
		cmocka_unit_test(a_users_ratio_hides_a_column_but_a_results_cannot),
		cmocka_unit_test(a_column_that_one_run_lacks_is_no_error),
		cmocka_unit_test(no_samples_of_a_rare_event_get_one_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
