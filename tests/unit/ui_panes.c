/* What lies behind the screen's panes: the window, trends, baselines, flame layout and source. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../src/ui/baseline.h"
#include "../../src/ui/loader.h"
#include "../../src/ui/time_text.h"
#include "../../src/ui/trend.h"
#include "../support/synthetic_run.h"
#include "../support/unit.h"
#include "samptop/present/flame_layout.h"
#include "samptop/present/source_file.h"

#define SECONDS(count) ((count)*NS_PER_S)
#define assert_span(found, from, to)                                                               \
	assert_true(span_equal((found), (struct span){ SECONDS(from), SECONDS(to) }))

enum { NOBODY = 65534, SOMEBODY = 4242 };

struct ui_fixture {
	struct synthetic_run *run;
	struct window window;
	char *folder;
};

/* A minute in which `steady` always runs, and `spike` only from second 20 to 25. */
static int set_up(void **state)
{
	struct ui_fixture *fixture = *state = mem_new(1, sizeof *fixture);

	fixture->run = synthetic_new("cpu-clock");
	for (int second = 0; second < 60; second++) {
		synthetic_add(fixture->run, &(struct spot){ .function = "steady", .samples = 300 });
		if (second >= 20 && second < 25)
			synthetic_add(fixture->run,
				      &(struct spot){ .function = "spike", .samples = 900 });
		synthetic_tick(fixture->run);
	}
	fixture->window = (struct window){ .length_ns = SECONDS(5), .following = true };
	window_update(&fixture->window, synthetic_timeline(fixture->run));
	window_to_end(&fixture->window);
	fixture->folder = scratch_new();
	return chmod(fixture->folder, 0755);
}

static int tear_down(void **state)
{
	struct ui_fixture *fixture = *state;

	window_deinit(&fixture->window);
	synthetic_free(fixture->run);
	scratch_remove(&fixture->folder);
	free(fixture);
	return 0;
}

static void a_window_stays_while_the_timeline_grows(void **state)
{
	struct ui_fixture *fixture = *state;

	synthetic_tick(fixture->run);
	assert_true(window_update(&fixture->window, synthetic_timeline(fixture->run)));
	assert_span(window_span(&fixture->window), 55, 60);
	window_to_end(&fixture->window);
	assert_span(window_span(&fixture->window), 56, 61);
}

static void a_window_stops_at_the_ends_and_keeps_its_length(void **state)
{
	struct window *window = &((struct ui_fixture *)*state)->window;

	window_shift(window, -(int64_t)SECONDS(500));
	assert_span(window_span(window), 0, 5);
	window_resize(window, 1);
	assert_span(window_span(window), 0, 10);
	window_shift(window, SECONDS(500));
	assert_span(window_span(window), 50, 60);
	for (int i = 0; i < 5; i++)
		window_resize(window, -1);
	assert_span(window_span(window), 59, 60);
}

static void the_peak_is_the_busiest_stretch(void **state)
{
	struct window *window = &((struct ui_fixture *)*state)->window;

	window_centre(window, window_peak(window));
	assert_span(window_span(window), 20, 25);
}

static void times_are_read_from_either_end_or_the_clock(void **state)
{
	static const struct {
		const char *text;
		unsigned second;
	} times[] = { { "-20s", 40 },    { "-20", 40 },      { "+15", 15 },
		      { "0.5M", 30 },    { "0m 45s", 45 },   { "-2000ms", 58 },
		      { "0min30s", 30 }, { "23:59:50", 20 }, { "00:00", 30 } };
	static const char *const wrong[] = { "", "soon", "-2h", "12:00", "5x", "1e999", "25:61" };
	const struct window *window = &((struct ui_fixture *)*state)->window;
	uint64_t start_ns = SECONDS(86400 - 30), time_ns;

	setenv("TZ", "UTC", 1);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		assert_true(window_parse_time(window, start_ns, times[i].text, &time_ns, NULL));
		assert_int_equal(time_ns, SECONDS(times[i].second));
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(window_parse_time(window, start_ns, wrong[i], &time_ns, NULL));
}

static void durations_have_at_most_two_units(void **state)
{
	char text[TIME_TEXT_SIZE];

	(void)state;
	assert_string_equal(duration_text(text, 420 * NS_PER_MS), "0.4s");
	assert_string_equal(duration_text(text, SECONDS(5) + 1), "5s");
	assert_string_equal(duration_text(text, SECONDS(150)), "2m30s");
	assert_string_equal(duration_text(text, SECONDS(3601)), "1h");
}

/* Replaces `*trend` with that of the window, and returns how many steps were queried. */
static int load_trend(struct trend **trend, struct ui_fixture *fixture)
{
	struct query query = { BY_FUNCTION, window_span(&fixture->window) };
	struct trend *next = trend_new(synthetic_timeline(fixture->run), &query, "%CPU",
				       &fixture->window, *trend);
	int queries = 0;

	next->base.job.run(&next->base.job);
	trend_inherit(next, *trend);
	for (size_t i = 0; i < TREND_STEPS; i++)
		queries += next->steps[i].span.to_ns && !next->steps[i].inherited;
	if (*trend)
		(*trend)->base.job.destroy(&(*trend)->base.job);
	*trend = next;
	return queries;
}

static void trend_cleanup(struct trend **trend)
{
	(*trend)->base.job.destroy(&(*trend)->base.job);
}

static uint64_t identity_of(struct ui_fixture *fixture, const char *function)
{
	struct query query = { BY_FUNCTION, SPAN_ALL, .search = function };
	struct report *report = report_new(synthetic_timeline(fixture->run), &query, NULL);
	uint64_t identity = report_row_identity(report, 0);

	report_free(report);
	return identity;
}

static void a_trend_shows_a_spike_and_queries_each_step_once(void **state)
{
	struct ui_fixture *fixture = *state;
	AUTO(trend_cleanup) struct trend *trend = NULL;
	static const double from_second_8[TREND_STEPS] = { 0, 0, 0, 0, 0, 0, 1, 1, 0.5, 0 };
	double shares[TREND_STEPS];

	window_shift(&fixture->window, -(int64_t)SECONDS(34));
	assert_int_equal(load_trend(&trend, fixture), TREND_STEPS);
	window_shift(&fixture->window, SECONDS(2));
	assert_int_equal(load_trend(&trend, fixture), 1);
	trend_shares(trend, identity_of(fixture, "spike"), shares);
	for (int step = 0; step < TREND_STEPS; step++)
		assert_near(shares[step], from_second_8[step], 1e-9);
}

static void a_trend_follows_a_window_second_by_second(void **state)
{
	struct ui_fixture *fixture = *state;
	AUTO(trend_cleanup) struct trend *followed = NULL;
	uint64_t spike = identity_of(fixture, "spike");
	double shares[TREND_STEPS], expected[TREND_STEPS];

	window_shift(&fixture->window, -(int64_t)SECONDS(40));
	load_trend(&followed, fixture);
	for (int step = 0; step < 14; step++) {
		AUTO(trend_cleanup) struct trend *fresh = NULL;

		window_shift(&fixture->window, step < 8 ? (int64_t)NS_PER_S : -(int64_t)NS_PER_S);
		assert_in_range(load_trend(&followed, fixture), 1, 2);
		load_trend(&fresh, fixture);
		trend_shares(followed, spike, shares);
		trend_shares(fresh, spike, expected);
		for (int i = 0; i < TREND_STEPS; i++)
			assert_near(shares[i], expected[i], 1e-9);
	}
}

static void an_early_window_keeps_its_steps_however_long_the_run_has_become(void **state)
{
	struct ui_fixture *fixture = *state;
	AUTO(trend_cleanup) struct trend *trend = NULL;

	fixture->window.end_ns = SECONDS(2);
	assert_int_equal(load_trend(&trend, fixture), 2);
}

static void long_or_costly_windows_refresh_seldom(void **state)
{
	(void)state;
	assert_int_equal(refresh_period_ns(NS_PER_S, SECONDS(5), 20 * NS_PER_MS), NS_PER_S);
	assert_int_equal(refresh_period_ns(NS_PER_S, SECONDS(600), 5 * NS_PER_MS), NS_PER_S);
	assert_int_equal(refresh_period_ns(NS_PER_S, SECONDS(5), 100 * NS_PER_MS),
			 3300 * NS_PER_MS);
	assert_int_equal(refresh_period_ns(NS_PER_S, SECONDS(600), 900 * NS_PER_MS), SECONDS(90));
}

static void a_baseline_outlives_its_timeline(void **state)
{
	struct ui_fixture *fixture = *state;
	struct timeline *timeline = synthetic_timeline(fixture->run);
	struct baseline *baseline =
		baseline_new(timeline, (struct span){ SECONDS(20), SECONDS(22) }, "", false);
	struct baseline *empty =
		baseline_new(timeline, (struct span){ SECONDS(70), SECONDS(80) }, "", false);
	AUTO_CLOSE int wake_fd = eventfd(0, EFD_CLOEXEC);
	struct worker *worker = worker_new("test", wake_fd);
	struct column samples;

	worker_start(worker, &baseline->job);
	worker_start(worker, &empty->job);
	worker_wait(worker);
	synthetic_free(fixture->run);
	fixture->run = synthetic_new("cpu-clock");
	assert_non_null(empty->problem);
	assert_null(baseline->problem);
	struct report *report = report_new(history_timeline(baseline->history),
					   &(struct query){ BY_FUNCTION, SPAN_ALL }, NULL);

	assert_true(report_column(report, "Samples", &samples, NULL));
	assert_string_equal(report_row(report, 0).function, "spike");
	assert_near(report_value(report, 0, &samples).number, 1800, 0);
	report_free(report);
	worker_discard(worker, baseline);
	worker_discard(worker, empty);
	worker_free(worker);
}

static struct grid *grid_of(struct synthetic_run *run, struct span span, struct report *old_report,
			    const struct table_view *view)
{
	struct query query = { view->keys, span, .by_name = old_report };

	return grid_new(report_new(synthetic_timeline(run), &query, NULL), old_report, false,
			&(struct grid_spec){ view, &(struct grid_sorting){ 0 } });
}

static const struct grid_field *field_of(const struct grid *grid, const char *title)
{
	vec_each (field, &grid->fields)
		if (strcmp(field->title, title) == 0)
			return field;
	return NULL;
}

static void a_window_without_intervals_has_no_grid(void **state)
{
	assert_null(grid_of(((struct ui_fixture *)*state)->run,
			    (struct span){ SECONDS(70), SECONDS(80) }, NULL, view_for_key('f')));
}

static void a_key_column_needs_only_its_name_and_width(void **state)
{
	static const struct table_view view = {
		"test", BY_PROCESS | BY_FUNCTION, 0, { { "PID", 7, 7 }, { "Function", 9, 9 } }
	};
	struct grid *grid = grid_of(((struct ui_fixture *)*state)->run, SPAN_ALL, NULL, &view);
	AUTO_FREE char *pid = grid_name(grid, 0, field_of(grid, "PID"), 7);
	AUTO_FREE char *function = grid_name(grid, 0, field_of(grid, "Function"), 9);

	assert_string_equal(pid, "100");
	assert_string_equal(function, "steady");
	grid_free(grid);
}

static void lines_that_a_baseline_never_looked_up_are_no_change(void **state)
{
	struct synthetic_run *run = synthetic_new("cpu-clock");
	struct query old_query = { BY_LINE | BY_FUNCTION, { 0, SECONDS(1) }, .by_name = true };

	(void)state;
	synthetic_add(run, &(struct spot){ .function = "loop", .samples = 900 });
	synthetic_tick(run);
	synthetic_fresh_names(run);
	synthetic_add(run, &(struct spot){
				   .function = "loop", .file = "a.c", .line = 3, .samples = 900 });
	synthetic_tick(run);
	struct grid *grid =
		grid_of(run, (struct span){ SECONDS(1), SECONDS(2) },
			report_new(synthetic_timeline(run), &old_query, NULL), view_for_key('l'));

	assert_int_equal(grid_row_count(grid), 2);
	for (size_t row = 0; row < 2; row++) {
		AUTO_FREE char *words = grid_explain(grid, row);

		assert_true(isnan(grid_value(grid, row, field_of(grid, "Delta")).number));
		assert_true(isnan(grid_value(grid, row, field_of(grid, "Change")).number));
		assert_non_null(strstr(words, "the change is unknown"));
	}
	grid_free(grid);
	synthetic_free(run);
}

static void a_ratio_lacks_only_the_events_that_it_names(void **state)
{
	struct synthetic_run *run = synthetic_new("cpu-clock,cycles");

	(void)state;
	synthetic_tick(run);
	synthetic_plan(run, "cpu-clock,ref-cycles");
	synthetic_ratio(run, "Hz", "[ref-cycles] / [cpu-clock]", NAN);
	synthetic_add(run, &(struct spot){ .event = "ref-cycles" });
	synthetic_tick(run);
	struct grid *grid =
		grid_of(run, (struct span){ SECONDS(1), SECONDS(2) }, NULL, view_for_key('f'));

	assert_int_equal(field_of(grid, "Hz")->rank, RANK_RATIO);
	grid_free(grid);
	synthetic_free(run);
}

static char *describe_boxes(const struct flame_boxes *boxes, const struct report *tree)
{
	struct strbuf text = { 0 };

	vec_each (box, boxes)
		strbuf_format(&text, "%d:%s@%d+%d ", box->depth,
			      report_row(tree, box->row).function, box->x, box->width);
	return strbuf_take(&text);
}

static void flame_boxes_are_as_wide_as_their_samples(void **state)
{
	struct synthetic_run *run = synthetic_new("cpu-clock");
	struct flame_boxes boxes = { 0 };
	struct column weight;

	(void)state;
	run->plan->stacks = STACKS_FP;
	synthetic_add(run, &(struct spot){ .function = "copy", .stack = "main;a", .samples = 250 });
	synthetic_add(run, &(struct spot){ .function = "copy", .stack = "main;b", .samples = 500 });
	synthetic_add(run, &(struct spot){ .function = "tiny", .stack = "main;b", .samples = 5 });
	synthetic_add(run, &(struct spot){ .function = "b", .stack = "main", .samples = 245 });
	synthetic_tick(run);
	struct report *tree = calls_tree(synthetic_timeline(run),
					 &(struct query){ .span = SPAN_ALL }, NULL, NULL);

	assert_true(report_column(tree, "Estimate", &weight, NULL));
	flame_layout(&boxes, tree, &weight, 0, 40, false);
	AUTO_FREE char *whole = describe_boxes(&boxes, tree);

	assert_string_equal(whole,
			    "0:all@0+40 1:main@0+40 2:a@0+10 2:b@10+30 3:copy@0+10 3:copy@10+20 ");
	assert_int_equal(flame_neighbour(&boxes, 1, FLAME_CALLEE), 3);
	assert_int_equal(flame_neighbour(&boxes, 3, FLAME_LEFT), 2);
	assert_int_equal(flame_neighbour(&boxes, 3, FLAME_RIGHT), 3);
	assert_int_equal(flame_neighbour(&boxes, 5, FLAME_CALLER), 3);
	assert_int_equal(flame_neighbour(&boxes, 0, FLAME_LEFT), 0);

	flame_layout(&boxes, tree, &weight, boxes.items[3].row, 150, false);
	AUTO_FREE char *zoomed = describe_boxes(&boxes, tree);

	assert_string_equal(zoomed, "0:all@0+150 1:main@0+150 2:b@0+150 3:copy@0+100 ");
	assert_int_equal(boxes.items[2].narrow_x, 100);
	assert_int_equal(boxes.items[2].narrow_width, 1);
	vec_deinit(&boxes);
	report_free(tree);
	synthetic_free(run);
}

static char *path_of(const struct ui_fixture *fixture, const char *name)
{
	return str_format("%s/%s", fixture->folder, name);
}

/* The file's first line, or why there is none. */
static void check_source(const char *name, const struct source_origin *origin, const char *expected)
{
	AUTO(source_file_deinit) struct source_file file;

	source_file_init(&file, name, origin);
	AUTO_FREE char *line = source_file_line(&file, 1);

	assert_string_equal(file.path ? line : file.problem, expected);
}

static void source_lines_are_safe_text_whatever_the_file_holds(void **state)
{
	struct ui_fixture *fixture = *state;
	AUTO_FREE char *path = path_of(fixture, "a.c");
	AUTO(source_file_deinit) struct source_file file;

	scratch_write(fixture->folder, "a.c", "\xef\xbb\xbf\tx\t= 1;\r\n\r\n\033[7m\xff");
	assert_int_equal(chmod(path, 0644), 0);
	source_file_init(&file, path, &(struct source_origin){ .recorded_unix_ns = UINT64_MAX });
	AUTO_FREE char *first = source_file_line(&file, 1), *last = source_file_line(&file, 3);

	assert_int_equal(file.lines.count, 3);
	assert_string_equal(first, "    x   = 1;");
	assert_string_equal(last, "\\x1b[7m\\xff");
	assert_null(file.newer_than);
}

static void only_regular_files_within_the_limit_are_source(void **state)
{
	struct ui_fixture *fixture = *state;
	AUTO_FREE char *fifo = path_of(fixture, "fifo"), *huge = path_of(fixture, "huge.c");
	AUTO_FREE char *absent = path_of(fixture, "absent.c");
	struct source_origin origin = { 0 };

	assert_int_equal(mkfifo(fifo, 0666), 0);
	scratch_write(fixture->folder, "huge.c", "");
	assert_int_equal(chmod(huge, 0644) + truncate(huge, SOURCE_MAX_BYTES + 1), 0);
	check_source(fifo, &origin, "not a regular file");
	check_source(huge, &origin, "larger than 16 MiB");
	check_source(absent, &origin, "not found");
}

static void source_folders_are_searched_for_the_longest_ending(void **state)
{
	struct ui_fixture *fixture = *state;
	AUTO(strlist_deinit) struct strlist folders = { 0 };
	struct source_origin origin = { .folders = &folders };

	strlist_format(&folders, "%s/tree", fixture->folder);
	scratch_write(fixture->folder, "tree/util.c", "short");
	scratch_write(fixture->folder, "tree/lib/util.c", "long");
	scratch_write(fixture->folder, "outside.c", "outside");
	check_source("/gone/build/lib/util.c", &origin, "long");
	check_source("/gone/build/src/util.c", &origin, "short");
	check_source("/gone/../outside.c", &origin, "not found");
}

static void source_that_changed_after_its_binary_or_recording_is_flagged(void **state)
{
	struct ui_fixture *fixture = *state;
	AUTO_FREE char *path = path_of(fixture, "a.c"), *binary = path_of(fixture, "a.out");
	AUTO(source_file_deinit) struct source_file file, recorded;

	scratch_write(fixture->folder, "a.c", "int x;");
	scratch_write(fixture->folder, "a.out", "");
	assert_int_equal(chmod(path, 0644), 0);
	assert_int_equal(utimensat(AT_FDCWD, binary, (struct timespec[]){ { 1 }, { 1 } }, 0), 0);
	source_file_init(&file, path, &(struct source_origin){ binary, UINT64_MAX });
	source_file_init(&recorded, path, &(struct source_origin){ NULL, 1 });
	assert_string_equal(file.newer_than, "binary");
	assert_string_equal(recorded.newer_than, "recording");
}

static void root_shows_only_what_the_binarys_owner_may_read(void **state)
{
	struct ui_fixture *fixture = *state;
	AUTO_FREE char *path = path_of(fixture, "src/a.c"), *binary = path_of(fixture, "a.out");
	AUTO_FREE char *folder = path_of(fixture, "src");
	static const struct {
		uid_t binary_owner, owner;
		mode_t mode, folder_mode;
		bool shown;
	} cases[] = {
		{ NOBODY, 0, 0644, 0755, true },
		{ NOBODY, NOBODY, 0600, 0755, true },
		{ NOBODY, SOMEBODY, 0640, 0755, false },
		{ NOBODY, 0, 0640, 0755, false },
		{ NOBODY, 0, 0644, 0700, false },
		{ 0, 0, 0644, 0700, true },
		{ 0, 0, 0600, 0755, false },
		{ 0, SOMEBODY, 0600, 0755, false },
	};

	if (geteuid() != 0)
		skip_because("needs root");
	scratch_write(fixture->folder, "src/a.c", "text");
	scratch_write(fixture->folder, "a.out", "");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(chown(binary, cases[i].binary_owner, cases[i].binary_owner) +
					 chown(path, cases[i].owner, cases[i].owner) +
					 chmod(path, cases[i].mode) +
					 chmod(folder, cases[i].folder_mode),
				 0);
		check_source(path, &(struct source_origin){ binary },
			     cases[i].shown ? "text" : "a private file");
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_window_stays_while_the_timeline_grows),
		TEST(a_window_stops_at_the_ends_and_keeps_its_length),
		TEST(the_peak_is_the_busiest_stretch),
		TEST(times_are_read_from_either_end_or_the_clock),
		TEST(durations_have_at_most_two_units),
		TEST(a_trend_shows_a_spike_and_queries_each_step_once),
		TEST(a_trend_follows_a_window_second_by_second),
		TEST(an_early_window_keeps_its_steps_however_long_the_run_has_become),
		TEST(long_or_costly_windows_refresh_seldom),
		TEST(a_baseline_outlives_its_timeline),
		TEST(a_window_without_intervals_has_no_grid),
		TEST(a_key_column_needs_only_its_name_and_width),
		TEST(lines_that_a_baseline_never_looked_up_are_no_change),
		TEST(a_ratio_lacks_only_the_events_that_it_names),
		TEST(flame_boxes_are_as_wide_as_their_samples),
		TEST(source_lines_are_safe_text_whatever_the_file_holds),
		TEST(only_regular_files_within_the_limit_are_source),
		TEST(source_folders_are_searched_for_the_longest_ending),
		TEST(source_that_changed_after_its_binary_or_recording_is_flagged),
		TEST(root_shows_only_what_the_binarys_owner_may_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
