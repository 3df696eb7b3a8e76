/* What goes into a result file comes out again. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../support/reel.h"

static void record(struct reel *reel, unsigned seconds, unsigned names_every)
{
	for (unsigned i = 0; i < seconds; i++) {
		if (i % names_every == 0)
			scene_fresh_names(reel->scene);
		scene_scatter(reel->scene, 20, 50);
		reel_tick(reel);
	}
}

static void assert_reads_as_written(struct reel *reel)
{
	reel_finish(reel);
	assert_true(reel_read(reel));
	assert_same_texts(&reel->read, &reel->written);
	assert_null(reel->warning);
}

static void intervals_survive_changes_of_names_and_plans(void **state)
{
	struct reel *reel = *state;

	record(reel, 7, 3);
	scene_plan(reel->scene, "cpu-clock,context-switches");
	record(reel, 5, 4);
	reel_tick(reel);
	assert_reads_as_written(reel);
}

static void every_field_is_saved(void **state)
{
	struct reel *reel = *state;
	struct scene *scene = reel->scene;
	struct interval *interval = scene->interval;
	struct names *names = scene->names;
	struct module module = { names_add_string(names, "lib"), names_add_string(names, "/l/lib"),
				 names_add_string(names, "ab12"),
				 names_add_string(names, "install"), MODULE_JIT };
	struct function function = { names_add_module(names, &module),
				     names_add_string(names, "日本語\n"), FUNCTION_UNNAMED };

	scene->plan->group = str_dup("cache,tlb");
	scene_ratio(scene, "CPI", "[cycles]/[instructions]", 0.1);
	ratio_list_add(&scene->plan->ratios,
		       &(struct ratio){ (char *)"b", (char *)"1", (char *)"Help.", NAN });
	strlist_add(&scene->plan->notes, "a note");
	scene_add(scene, &(struct spot){ .pid = UINT32_MAX,
					 .tid = 1,
					 .cgroup = "/a",
					 .cpu = 8191,
					 .samples = UINT32_MAX });
	interval->cells[0].location = names_add_location(
		names, &(struct location){ UINT64_MAX, names_add_function(names, &function) });
	interval->cpus[1] = 8191;
	interval->outside_ns = 3;
	interval->own_ns = 4;
	*interval_running(interval, 1, 1) = 5;
	*scene_lane(scene, "page-faults", 0) = (struct lane_stats){ 6, 7, 8, 9 };
	reel_tick(reel);
	assert_reads_as_written(reel);

	const struct run *run = &result_timeline(reel->result)->run;
	AUTO_FREE char *machine = str_format("%s %s %s %s %u %s", run->host, run->kernel, run->arch,
					     run->cpu_model, run->cpu_count, run->version);

	assert_string_equal(machine, "testhost 6.1.0 x86_64 Test CPU 2 0.1.0");
	assert_int_equal(run->start_unix_ns, 1700000000 * NS_PER_S);
}

static void any_span_gives_its_intervals_and_outlines(void **state)
{
	struct reel *reel = *state;
	struct rng rng = { 1 };

	record(reel, 60, 2);
	assert_reads_as_written(reel);
	struct timeline *timeline = result_timeline(reel->result);

	assert_int_equal(timeline->ops->extent(timeline).to_ns, 60 * NS_PER_S);
	for (int round = 0; round < 100; round++) {
		size_t from = rng_below(&rng, 55), count = rng_below(&rng, 6);
		struct span span = { from * NS_PER_S + NS_PER_S / 3,
				     (from + count) * NS_PER_S + NS_PER_S / 2 };
		AUTO(strlist_deinit) struct strlist found = { 0 };
		struct outline_list outlines = { 0 };

		spell_timeline(timeline, span, &found);
		assert_same_texts(&found, &(struct strlist){ reel->written.items + from, count });
		timeline->ops->outlines(timeline, span, &outlines);
		assert_int_equal(outlines.count, count);
		for (size_t i = 0; i < outlines.count; i++)
			assert_int_equal(outlines.items[i].start_ns, (from + i) * NS_PER_S);
		vec_deinit(&outlines);
	}
}

static void names_that_never_start_afresh_read_too(void **state)
{
	struct reel *reel = *state;

	for (int i = 0; i < 1100; i++) {
		scene_scatter(reel->scene, 2, 50);
		reel_tick(reel);
	}
	assert_reads_as_written(reel);
}

static void a_body_that_compresses_very_well_reads(void **state)
{
	struct reel *reel = *state;

	for (uint32_t tid = 1; tid < 5000; tid++)
		scene_add(reel->scene, &(struct spot){ .tid = tid });
	reel_tick(reel);
	assert_reads_as_written(reel);
}

static void names_that_no_interval_uses_are_not_saved(void **state)
{
	struct reel *reel = *state;

	scene_scatter(reel->scene, 5000, 5000);
	interval_unref(scene_take(reel->scene));
	scene_add(reel->scene, &(struct spot){ .function = "kept" });
	reel_tick(reel);
	assert_reads_as_written(reel);
	assert_in_range(reel->bytes.length, 1, 1200);
}

static void late_lines_are_saved_also_for_the_names_before(void **state)
{
	struct reel *reel = *state;
	struct names *names[3];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		scene_fresh_names(reel->scene);
		names[i] = names_ref(reel->scene->names);
		scene_add(reel->scene, &(struct spot){ 0 });
		if (i == 2)
			names_set_line(names[0], 1, "first.c", 1);
		reel_tick(reel);
	}
	names_set_line(names[1], 1, "second.c", 2);
	names_set_line(names[2], 1, "third.c", 3);
	reel_finish(reel);
	assert_true(reel_read(reel));
	assert_contains(reel->read.items[0], "first.c:1");
	assert_contains(reel->read.items[1], "second.c:2");
	assert_contains(reel->read.items[2], "third.c:3");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		names_unref(names[i]);
}

static void a_plan_that_returns_is_listed_once(void **state)
{
	struct reel *reel = *state;
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };

	for (int i = 0; i < 6; i++) {
		scene_plan(reel->scene, i % 2 ? "cpu-clock,b" : "cpu-clock,a");
		reel_tick(reel);
	}
	assert_reads_as_written(reel);
	result_timeline(reel->result)->ops->plans(result_timeline(reel->result), &plans);
	assert_int_equal(plans.count, 2);
	assert_string_equal(plans.items[0]->events.items[1].name, "a");
}

static void a_file_still_being_written_opens_and_says_so(void **state)
{
	struct reel *reel = *state;

	assert_false(reel_read(reel));
	assert_contains(reel->error.text, "only just begun");
	record(reel, 3, 2);
	assert_true(reel_read(reel));
	assert_same_texts(&reel->read, &reel->written);
	assert_contains(reel->warning, "still being recorded: this is its first 3.0 s");
}

static void assert_described(struct reel *reel, bool finished)
{
	AUTO(result_info_deinit) struct result_info info;

	assert_true(result_describe(reel->path, &info, NULL));
	AUTO_FREE char *events = strlist_join(&info.events, ",");

	assert_string_equal(events, "cycles,page-faults,instructions,branch-misses,cpu-clock,cs");
	assert_string_equal(info.run.host, "testhost");
	assert_int_equal(info.extent.from_ns, NS_PER_S);
	assert_int_equal(info.extent.to_ns, 6 * NS_PER_S);
	assert_int_equal(info.finished, finished);
	assert_int_equal(info.being_written, !finished);
}

static void a_description_is_the_same_before_and_after_the_end(void **state)
{
	struct reel *reel = *state;

	interval_unref(scene_take(reel->scene));
	record(reel, 3, 2);
	scene_plan(reel->scene, "cpu-clock,cs");
	record(reel, 2, 2);
	assert_described(reel, false);
	reel_finish(reel);
	assert_described(reel, true);
}

/* Tries to write an interval and the ending while files can have only `room` bytes. */
static void finish_without_room(struct reel *reel, size_t room)
{
	struct rlimit before;

	scene_scatter(reel->scene, 100, 100);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, before.rlim_max });
	bool added = result_writer_add(reel->writer, reel->scene->interval, NULL);

	setrlimit(RLIMIT_FSIZE, &before);
	assert_false(added);
	assert_false(result_writer_finish(TAKE(reel->writer), &reel->error));
	assert_contains(reel->error.text, "cannot write");
}

static void a_failed_write_leaves_the_intervals_before_it(void **state)
{
	struct reel *reel = *state;

	record(reel, 3, 2);
	finish_without_room(reel, reel->sizes.items[2] + 100);
	assert_true(reel_read(reel));
	assert_same_texts(&reel->read, &reel->written);
	assert_contains(reel->warning, "cut short after 3.0 s");
}

static void a_failed_first_write_leaves_no_file(void **state)
{
	struct reel *reel = *state;

	finish_without_room(reel, 300);
	assert_int_equal(access(reel->path, F_OK), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		reel_test(intervals_survive_changes_of_names_and_plans),
		reel_test(every_field_is_saved),
		reel_test(any_span_gives_its_intervals_and_outlines),
		reel_test(names_that_never_start_afresh_read_too),
		reel_test(a_body_that_compresses_very_well_reads),
		reel_test(names_that_no_interval_uses_are_not_saved),
		reel_test(late_lines_are_saved_also_for_the_names_before),
		reel_test(a_plan_that_returns_is_listed_once),
		reel_test(a_file_still_being_written_opens_and_says_so),
		reel_test(a_description_is_the_same_before_and_after_the_end),
		reel_test(a_failed_write_leaves_the_intervals_before_it),
		reel_test(a_failed_first_write_leaves_no_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
