/* Many results as one timeline, and what queries make of them. */
#include "samptop/store/result_set.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "../../src/ui/window.h"
#include "../support/reports.h"
#include "../support/unit.h"
#include "samptop/query/calls.h"
#include "samptop/query/time_range.h"
#include "samptop/query/traces.h"
#include "samptop/store/result.h"

#define SECONDS(count) ((uint64_t)(count)*NS_PER_S)
/* 2026-12-29 00:00 UTC. */
#define MIDNIGHT 1798502400

struct set_fixture {
	char *folder;
	struct strlist paths;
	struct result_set *set;
	struct report *report;
};

/* A result in which `work` runs in pid 100. What is left out has the default on its right. */
struct planned_result {
	const char *host;   /* "a" */
	const char *model;  /* "Zen" */
	const char *scope;  /* the whole system */
	const char *events; /* "cpu-clock" */
	const char *event;  /* one more with 10 samples a second; none */
	/* Its run began so many seconds after midnight, and it holds the seconds from `first` on.
	 */
	int start;
	unsigned first, seconds;
	unsigned percent; /* of a CPU; 100 */
	unsigned sav_ms;  /* 1 */
	bool stacks, no_clock;
};

static int setup(void **state)
{
	struct set_fixture *fixture = *state = mem_new(1, sizeof *fixture);

	setenv("TZ", "UTC", 1);
	tzset();
	fixture->folder = scratch_new();
	return 0;
}

static int teardown(void **state)
{
	struct set_fixture *fixture = *state;

	report_free(fixture->report);
	result_set_free(fixture->set);
	strlist_deinit(&fixture->paths);
	scratch_remove(&fixture->folder);
	free(fixture);
	return 0;
}

static void write_seconds(struct result_writer *writer, struct planned_result recording)
{
	struct synthetic_run *run = synthetic_new(recording.events ?: "cpu-clock");
	unsigned sav_ms = recording.sav_ms ?: 1;

	run->plan->stacks = recording.stacks ? STACKS_FP : STACKS_NONE;
	synthetic_lane(run, "cpu-clock", 0)->sav = sav_ms * NS_PER_MS;
	for (unsigned second = 0; second < recording.first + recording.seconds; second++) {
		synthetic_add(
			run, &(struct spot){ .function = "work",
					     .stack = recording.stacks ? "main" : NULL,
					     .samples = (recording.percent ?: 100) * 10 / sav_ms });
		if (recording.event)
			synthetic_add(run, &(struct spot){ .function = "work",
							   .event = recording.event,
							   .samples = 10 });
		struct interval *interval = synthetic_take(run);

		assert_true(second < recording.first || result_writer_add(writer, interval, NULL));
		interval_unref(interval);
	}
	synthetic_free(run);
}

static struct result_writer *begin(struct set_fixture *fixture, struct planned_result recording)
{
	struct run_info run = { recording.no_clock ? 0 : SECONDS(MIDNIGHT + recording.start),
				(char *)(recording.host ?: "a"),
				(char *)"6.1",
				(char *)"x86_64",
				(char *)(recording.model ?: "Zen"),
				2,
				(char *)(recording.scope ?: ""),
				(char *)"1" };

	strlist_format(&fixture->paths, "%s/r%zu", fixture->folder, fixture->paths.count);
	const char *path = fixture->paths.items[fixture->paths.count - 1];
	struct result_writer *writer =
		result_writer_new(open(path, O_WRONLY | O_CREAT, 0600), path, &run, 0, NULL);

	write_seconds(writer, recording);
	return writer;
}

#define RECORD(fixture, ...)                                                                       \
	assert_true(result_writer_finish(begin(fixture, (struct planned_result){ __VA_ARGS__ }),   \
					 NULL))

static struct timeline *timeline_of(struct set_fixture *fixture)
{
	if (!fixture->set) {
		fixture->set = result_set_new();
		vec_each (path, &fixture->paths)
			result_set_add(fixture->set, basename(*path), *path, -1);
		assert_true(result_set_finish(fixture->set, NULL));
	}
	return result_set_timeline(fixture->set);
}

static struct report *ask(struct set_fixture *fixture, unsigned keys, const char *condition)
{
	AUTO(strlist_deinit) struct strlist where = { 0 };

	if (condition)
		strlist_add(&where, condition);
	report_free(fixture->report);
	fixture->report = report_new(timeline_of(fixture),
				     &(struct query){ keys, SPAN_ALL, .where = &where }, NULL);
	assert_non_null(fixture->report);
	return fixture->report;
}

static double number_at(const struct report *report, size_t row, const char *spelling)
{
	struct column column;

	assert_true(row < report_row_count(report) &&
		    report_column(report, spelling, &column, NULL));
	return report_value(report, row, &column).number;
}

static void assert_work(struct set_fixture *fixture, double seconds, double percent)
{
	struct report *report = ask(fixture, BY_FUNCTION, NULL);

	assert_cell(report, "work", "Estimate", seconds * 1e9);
	assert_cell(report, "work", "%CPU", percent);
}

/* With NULL, that there are none. */
static void assert_warns(struct set_fixture *fixture, const char *part)
{
	AUTO(strlist_deinit) struct strlist warnings = { 0 };

	result_set_warnings(fixture->set, &warnings);
	AUTO_FREE char *text = strlist_join(&warnings, "\n");

	if (part)
		assert_contains(text, part);
	else
		assert_string_equal(text, "");
}

static void a_gap_does_not_lower_rates(void **state)
{
	RECORD(*state, .start = 600, .seconds = 10, .percent = 20);
	RECORD(*state, .seconds = 5, .percent = 50);
	RECORD(*state, .first = 5, .seconds = 5, .percent = 50);
	assert_work(*state, 7, 35);
	assert_warns(*state, NULL);
	struct timeline *timeline = timeline_of(*state);

	assert_int_equal(timeline->run.start_unix_ns, SECONDS(MIDNIGHT));
	assert_int_equal(timeline->ops->extent(timeline).to_ns, SECONDS(610));
}

static void the_result_being_written_counts_as_far_as_it_was_when_opened(void **state)
{
	RECORD(*state, .seconds = 5);
	struct result_writer *growing =
		begin(*state, (struct planned_result){ .first = 5, .seconds = 2 });
	struct result_writer *empty = begin(*state, (struct planned_result){ .start = 50 });

	timeline_of(*state);
	write_seconds(growing,
		      (struct planned_result){ .first = 7, .seconds = 3, .events = "cpu-clock,x" });
	assert_work(*state, 7, 100);
	assert_warns(*state, NULL);
	result_writer_finish(growing, NULL);
	result_writer_finish(empty, NULL);
}

static void a_result_that_is_damaged_or_gone_costs_only_its_own_stretch(void **state)
{
	struct set_fixture *fixture = *state;

	for (unsigned i = 0; i < 5; i++)
		RECORD(fixture, .first = 10 * i, .seconds = 10, .percent = 40);
	scratch_write(fixture->folder, "r1", "not a result any more");
	timeline_of(fixture);
	unlink(fixture->paths.items[3]);
	assert_work(fixture, 12, 40);
	assert_warns(fixture, "r1 is not a samptop result");
	assert_warns(fixture, "r3: No such file or directory. It is left out");
}

static void hosts_add_up_whenever_and_however_long_each_was_watched(void **state)
{
	RECORD(*state, .host = "a", .seconds = 20, .percent = 50);
	RECORD(*state, .host = "b", .start = 10, .seconds = 2, .percent = 100, .sav_ms = 10);
	RECORD(*state, .host = "c", .start = 900, .seconds = 10, .percent = 10);
	assert_work(*state, 13, 160);
	struct report *report = ask(*state, BY_HOST, NULL);

	for (size_t row = 0; row < 3; row++) {
		assert_int_equal(*report_row(report, row).host, "abc"[row]);
		assert_near(number_at(report, row, "%CPU"), ((double[]){ 50, 100, 10 })[row], 1e-6);
	}
	assert_cell(ask(*state, BY_FUNCTION, "Host=c"), "work", "%CPU", 10);
}

static void bounds_weigh_each_host_by_its_own_sav_and_time(void **state)
{
	RECORD(*state, .host = "a", .seconds = 100, .percent = 50);
	RECORD(*state, .host = "b", .seconds = 2, .percent = 100, .sav_ms = 10);
	struct report *report = ask(*state, BY_FUNCTION, NULL);
	struct value time = cell(report, "work", "Estimate"), cpu = cell(report, "work", "%CPU");

	/* 50,000 samples of 1 ms in 100 s, and 200 of 10 ms in 2 s. */
	assert_near((time.high - time.low) / (2 * 1.96 * sqrt(50000 * 1e12 + 200 * 1e14)), 1, 0.02);
	assert_near((cpu.high - cpu.low) / (2 * 1.96 * hypot(50 / sqrt(50000), 100 / sqrt(200))), 1,
		    0.03);
}

static void a_pid_on_two_hosts_is_two_processes(void **state)
{
	RECORD(*state, .host = "a", .seconds = 2);
	RECORD(*state, .host = "b", .seconds = 1);
	struct report *report = ask(*state, BY_PROCESS, NULL);

	assert_int_equal(report_row_count(report), 2);
	assert_string_equal(report_row(report, 1).host, "b");
	assert_int_equal(report_row_count(ask(*state, BY_CPU, NULL)), 2);
	assert_int_equal(report_row(ask(*state, BY_THREAD_NAME, NULL), 0).thread_count, 2);
}

static void a_call_tree_has_the_rates_of_the_hosts_with_stacks(void **state)
{
	struct set_fixture *fixture = *state;

	RECORD(fixture, .host = "a", .seconds = 10, .percent = 50, .stacks = true);
	RECORD(fixture, .host = "a", .start = 20, .seconds = 10);
	RECORD(fixture, .host = "b", .seconds = 2, .percent = 30, .stacks = true);
	fixture->report =
		calls_tree(timeline_of(fixture), &(struct query){ .span = SPAN_ALL }, NULL, NULL);
	assert_cell(fixture->report, "main", "%CPU", 80);
	assert_work(fixture, 15.6, 105);
}

static void time_that_two_results_hold_counts_once(void **state)
{
	RECORD(*state, .scope = "make", .seconds = 6);
	RECORD(*state, .scope = "make", .seconds = 6);
	RECORD(*state, .scope = "make", .first = 4, .seconds = 6);
	assert_work(*state, 10, 100);
	assert_warns(*state, "r1 repeats 6.0 s that r0 has");
	assert_warns(*state, "r2 repeats 2.0 s that r0 has");
}

static void the_whole_system_covers_a_command_that_ran_meanwhile(void **state)
{
	RECORD(*state, .scope = "make", .seconds = 10);
	RECORD(*state, .start = 3, .seconds = 4);
	assert_work(*state, 10, 100);
	assert_warns(*state, "r0 repeats 4.0 s that r1 has");
}

static void commands_that_ran_at_once_share_their_hosts_time(void **state)
{
	RECORD(*state, .scope = "make", .seconds = 10);
	RECORD(*state, .scope = "make", .start = 5, .seconds = 15);
	assert_work(*state, 25, 125);
	assert_warns(*state, NULL);
}

static void results_without_a_clock_follow_each_other(void **state)
{
	RECORD(*state, .no_clock = true, .seconds = 4);
	RECORD(*state, .no_clock = true, .seconds = 4, .percent = 50);
	assert_work(*state, 6, 75);
}

static void events_that_cpus_count_differently_are_not_added(void **state)
{
	static const char events[] = "cpu-clock|cache-misses,instructions";

	RECORD(*state, "a", "Zen", .events = events, .event = "cache-misses", .seconds = 1);
	RECORD(*state, "b", "Zen", .events = events, .event = "cache-misses", .seconds = 2);
	RECORD(*state, "c", "Xeon", .events = events, .event = "instructions", .seconds = 4);
	struct report *report = ask(*state, BY_FUNCTION, NULL);

	assert_unknown(report, "work", "Samples[cache-misses]");
	assert_cell(report, "work", "Samples[instructions]", 40);
	assert_cell(report, "work", "%CPU", 300);
	assert_warns(*state,
		     "the CPUs of a (Zen) and c (Xeon) count them differently: cache-misses.");
	assert_cell(ask(*state, BY_FUNCTION, "Host=b"), "work", "Samples[cache-misses]", 20);
	report = ask(*state, BY_HOST, NULL);
	assert_near(number_at(report, 1, "Samples[cache-misses]"), 20, 0);
	assert_true(isnan(number_at(report, 1, "%Total[cache-misses]")));
	struct traces *traces =
		traces_new(timeline_of(*state), &(struct query){ BY_THREAD, SPAN_ALL }, NULL);

	assert_false(traces_summary(traces)->events[1].collected);
	traces_free(traces);
}

static size_t count_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	size_t count = 0;

	assert_non_null(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void many_results_share_a_plan_and_few_are_open(void **state)
{
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };
	size_t before = count_descriptors();

	for (int i = 0; i < 50; i++)
		RECORD(*state, .start = 2 * i, .seconds = 1);
	assert_work(*state, 50, 100);
	assert_in_range(count_descriptors(), before, before + 2);
	timeline_of(*state)->ops->plans(timeline_of(*state), &plans);
	assert_int_equal(plans.count, 1);
}

/* In seconds after midnight, or the error. */
static void assert_asked(struct timeline *timeline, const char *from, const char *to,
			 const char *expected)
{
	int64_t origin = (int64_t)(timeline->run.start_unix_ns / NS_PER_S) - MIDNIGHT;
	struct time_range range = { 0 };
	struct error err = { 0 };
	struct span span;

	if ((from && !moment_parse(from, &range.from, &err)) ||
	    (to && !moment_parse(to, &range.to, &err)) ||
	    !time_range_span(&range, timeline, "it", &span, &err)) {
		assert_contains(err.text, expected);
		return;
	}
	AUTO_FREE char *text = str_format("%d..%d", (int)(origin + span.from_ns / NS_PER_S),
					  (int)(origin + span.to_ns / NS_PER_S));

	assert_string_equal(text, expected);
}

static void from_and_to_are_read_on_the_clock(void **state)
{
	static const char *const cases[][3] = {
		{ "00:00", NULL, "0..3630" },
		{ "23:59", "0:00:10", "-60..10" },
		{ "23:00", "23:59", "-90..-60" },
		{ NULL, "23:59:30", "-90..-30" },
		{ NULL, "01:05", "-90..3630" },
		{ "00:30", "02:00", "1800..3630" },
		{ "2026-12-28 23:59", "2026-12-29", "-60..0" },
		{ "2026-12-29T01:00:10", NULL, "3610..3630" },
		{ "30", "1m", "-60..-30" },
		{ "30", "00:00", "-60..0" },
		{ "01:05", NULL,
		  "past the end: it lasts from 2026-12-28 23:58:30 to 2026-12-29 01:00:30" },
		{ "2h", NULL, "past the end: it is 1 h 02 min long" },
		{ "20:00", "21:00", "--to is before the start" },
		{ "00:10", "00:20", "gap from 2026-12-29 00:10:00 to 2026-12-29 00:20:00" },
		{ "2026-12-29", "2026-12-28 23:59", "--from must be less" },
		{ "24:00", NULL, "is not a time" },
		{ "2026-02-30", NULL, "is not a time" },
		{ "03:10pm", NULL, "is not a time" },
	};

	RECORD(*state, .start = -90, .seconds = 120);
	RECORD(*state, .start = 3600, .seconds = 30);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_asked(timeline_of(*state), cases[i][0], cases[i][1], cases[i][2]);
}

static void a_time_of_day_is_the_latest_also_when_the_clocks_change(void **state)
{
	/* 2026-10-25 12:00 UTC: that night had 25 hours. */
	const uint64_t noon_ns = SECONDS(1792929600);
	struct moment moment;

	(void)state;
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	assert_true(moment_parse("14:00", &moment, NULL));
	assert_int_equal(moment_before(&moment, noon_ns), noon_ns - SECONDS(24 * 3600));
	assert_int_equal(moment_after(&moment, noon_ns), noon_ns + SECONDS(3600));
}

static void a_long_window_has_few_headers_and_keeps_spikes_and_gaps(void **state)
{
	AUTO(window_deinit) struct window window = { .length_ns = SECONDS(5) };

	RECORD(*state, .seconds = 17000, .percent = 10);
	RECORD(*state, .start = 17000, .seconds = 5);
	RECORD(*state, .start = 90000, .seconds = 100, .percent = 10);
	window_update(&window, timeline_of(*state));
	assert_in_range(window.headers.count, 500, 1000);
	assert_int_equal(window_recorded_ns(&window, window_extent(&window)), SECONDS(17105));
	window_centre(&window, window_peak(&window));
	assert_int_equal(window_span(&window).from_ns, SECONDS(17000));
	window_shift(&window, SECONDS(5));
	assert_int_equal(window_span(&window).from_ns, SECONDS(90000));
	assert_non_null(window_plan(&window));
	window_shift(&window, -(int64_t)SECONDS(5));
	assert_int_equal(window_span(&window).to_ns, SECONDS(17005));
}

int main(void)
{
#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)
	const struct CMUnitTest tests[] = {
		TEST(a_gap_does_not_lower_rates),
		TEST(the_result_being_written_counts_as_far_as_it_was_when_opened),
		TEST(a_result_that_is_damaged_or_gone_costs_only_its_own_stretch),
		TEST(hosts_add_up_whenever_and_however_long_each_was_watched),
		TEST(bounds_weigh_each_host_by_its_own_sav_and_time),
		TEST(a_pid_on_two_hosts_is_two_processes),
		TEST(a_call_tree_has_the_rates_of_the_hosts_with_stacks),
		TEST(time_that_two_results_hold_counts_once),
		TEST(the_whole_system_covers_a_command_that_ran_meanwhile),
		TEST(commands_that_ran_at_once_share_their_hosts_time),
		TEST(results_without_a_clock_follow_each_other),
		TEST(events_that_cpus_count_differently_are_not_added),
		TEST(many_results_share_a_plan_and_few_are_open),
		TEST(from_and_to_are_read_on_the_clock),
		TEST(a_time_of_day_is_the_latest_also_when_the_clocks_change),
		TEST(a_long_window_has_few_headers_and_keeps_spikes_and_gaps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
