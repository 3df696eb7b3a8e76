/* What goes into a result file comes out again. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../support/result_fixture.h"
#include "samptop/base/thread.h"

static void record(struct result_fixture *fixture, unsigned seconds, unsigned names_every)
{
	for (unsigned i = 0; i < seconds; i++) {
		if (i % names_every == 0)
			synthetic_fresh_names(fixture->run);
		synthetic_scatter(fixture->run, 20, 50);
		result_fixture_tick(fixture);
	}
}

static void assert_reads_as_written(struct result_fixture *fixture)
{
	result_fixture_finish(fixture);
	assert_true(result_fixture_read(fixture));
	assert_same_texts(&fixture->read, &fixture->written);
	assert_null(fixture->warning);
}

static void intervals_survive_changes_of_names_and_plans(void **state)
{
	struct result_fixture *fixture = *state;

	record(fixture, 7, 3);
	synthetic_plan(fixture->run, "cpu-clock,context-switches");
	record(fixture, 5, 4);
	result_fixture_tick(fixture);
	assert_reads_as_written(fixture);
}

static void random_stacks_read_as_written_with_and_without_call_sites(void **state)
{
	struct result_fixture *fixture = *state;
	struct rng rng = { 3 };

	for (int second = 0; second < 12; second++) {
		for (int cell = 0; cell < 20; cell++) {
			AUTO(strbuf_deinit) struct strbuf stack = { 0 }, sites = { 0 };

			for (uint32_t depth = 1 + rng_below(&rng, 20); depth; depth--) {
				strbuf_format(&stack, "f%u;", rng_below(&rng, 4 + second));
				strbuf_format(&sites, "%u;", rng_below(&rng, 4));
			}
			synthetic_add(fixture->run,
				      &(struct spot){ .stack = stack.data,
						      .call_sites = second % 3 ? sites.data : NULL,
						      .file = "app.c" });
		}
		result_fixture_tick(fixture);
	}
	assert_reads_as_written(fixture);
}

static void every_field_is_saved(void **state)
{
	struct result_fixture *fixture = *state;
	struct synthetic_run *run = fixture->run;
	struct interval *interval = run->interval;
	struct names *names = run->names;
	struct module module = { names_add_string(names, "lib"), names_add_string(names, "/l/lib"),
				 names_add_string(names, "ab12"),
				 names_add_string(names, "install"), MODULE_JIT };
	struct function function = { names_add_module(names, &module),
				     names_add_string(names, "日本語\n"), FUNCTION_UNNAMED };

	run->plan->group = str_dup("cache,tlb");
	synthetic_ratio(run, "CPI", "[cycles]/[instructions]", 0.1);
	ratio_list_add(&run->plan->ratios,
		       &(struct ratio){ (char *)"b", (char *)"1", (char *)"Help.", NAN });
	strlist_add(&run->plan->notes, "a note");
	synthetic_add(run, &(struct spot){ .pid = UINT32_MAX,
					   .tid = 1,
					   .cgroup = "/a",
					   .cpu = 8191,
					   .samples = UINT32_MAX });
	interval->cells[0].location = names_add_location(
		names, &(struct location){ UINT64_MAX, names_add_function(names, &function) });
	result_fixture_add_wait(fixture);
	synthetic_add(run, &(struct spot){
				   .event = "page-faults", .weight = INT64_MAX, .reason = "disk" });
	interval->cpus[1] = 8191;
	interval->outside_ns = 3;
	interval->own_ns = 4;
	*interval_running(interval, 1, 1) = 5;
	*synthetic_lane(run, "page-faults", 0) = (struct lane_stats){ 6, 7, 8, 9, true, 10 };
	interval->cells[0].unfinished = UINT32_MAX;
	run->plan->events.items[1].problem = str_dup("opens, but never counts");
	result_fixture_tick(fixture);
	assert_reads_as_written(fixture);

	const struct run_info *info = &result_timeline(fixture->result)->run;
	AUTO_FREE char *machine =
		str_format("%s %s %s %s %u %s", info->host, info->kernel, info->arch,
			   info->cpu_model, info->cpu_count, info->version);

	assert_string_equal(machine, "testhost 6.1.0 x86_64 Test CPU 2 0.1.0");
	assert_int_equal(info->start_unix_ns, 1700000000 * NS_PER_S);
}

static void any_span_gives_its_intervals_and_headers(void **state)
{
	struct result_fixture *fixture = *state;
	struct rng rng = { 1 };

	record(fixture, 60, 2);
	assert_reads_as_written(fixture);
	struct timeline *timeline = result_timeline(fixture->result);

	assert_int_equal(timeline->ops->extent(timeline).to_ns, 60 * NS_PER_S);
	for (int round = 0; round < 100; round++) {
		size_t from = rng_below(&rng, 55), count = rng_below(&rng, 6);
		struct span span = { from * NS_PER_S + NS_PER_S / 3,
				     (from + count) * NS_PER_S + NS_PER_S / 2 };
		AUTO(strlist_deinit) struct strlist found = { 0 };
		struct interval_header_list headers = { 0 };

		dump_timeline(timeline, span, &found);
		assert_same_texts(&found,
				  &(struct strlist){ fixture->written.items + from, count });
		timeline->ops->headers(timeline, span, &headers);
		assert_int_equal(headers.count, count);
		for (size_t i = 0; i < headers.count; i++)
			assert_int_equal(headers.items[i].start_ns, (from + i) * NS_PER_S);
		vec_deinit(&headers);
	}
}

static void names_that_never_start_afresh_read_too(void **state)
{
	struct result_fixture *fixture = *state;

	for (int i = 0; i < 1100; i++) {
		synthetic_scatter(fixture->run, 2, 50);
		result_fixture_tick(fixture);
	}
	assert_reads_as_written(fixture);
}

static void *walk_whole_result(void *result)
{
	struct strlist *texts = mem_new(1, sizeof *texts);

	dump_timeline(result_timeline(result), SPAN_ALL, texts);
	return texts;
}

static void several_threads_read_one_result_at_once(void **state)
{
	struct result_fixture *fixture = *state;
	struct interval_header_list headers = { 0 };
	pthread_t walkers[2];

	record(fixture, 40, 1);
	assert_reads_as_written(fixture);
	struct timeline *timeline = result_timeline(fixture->result);

	for (size_t i = 0; i < ARRAY_SIZE(walkers); i++)
		walkers[i] = thread_start("walker", walk_whole_result, fixture->result);
	timeline->ops->headers(timeline, SPAN_ALL, &headers);
	assert_int_equal(headers.count, 40);
	assert_null(result_warning(fixture->result));
	for (size_t i = 0; i < ARRAY_SIZE(walkers); i++) {
		AUTO_FREE void *texts = NULL;

		pthread_join(walkers[i], &texts);
		assert_same_texts(texts, &fixture->written);
		strlist_deinit(texts);
	}
	vec_deinit(&headers);
}

enum { DEEPEST = 16384 };

/* A cell's location has the depth that its stack was written with as its offset. So has the call
 * site of each frame. */
static bool check_cut_stacks(void *checked, struct interval *interval)
{
	const struct names *names = interval->names;

	for (size_t i = 0; i < interval->cell_count; i++) {
		uint64_t depth = names_location(names, interval->cells[i].location)->offset,
			 kept = 1;
		const struct stack *stack = names_stack(names, interval->cells[i].stack);

		for (; stack->caller; stack = names_stack(names, stack->caller), kept++)
			assert_true(stack->call_site
					    ? names_location(names, stack->call_site)->offset ==
						      depth - kept + 1
					    : !names_stack(names, stack->caller)->caller);
		bool cut = names_function(names, stack->function)->flags & FUNCTION_CUT_OFF;

		assert_int_equal(cut, depth > NAMES_MAX_STACK_DEPTH);
		assert_in_range(kept, cut ? NAMES_MAX_STACK_DEPTH / 2 + 1 : depth,
				cut ? NAMES_MAX_STACK_DEPTH : depth);
	}
	assert_in_range(names_count(names, NAMES_STACKS), 0, 3 * DEEPEST);
	*(size_t *)checked += interval->cell_count;
	return true;
}

static void stacks_past_the_limit_keep_their_innermost_frames_at_a_linear_cost(void **state)
{
	struct result_fixture *fixture = *state;
	struct interval *interval = fixture->run->interval;
	struct names *names = interval->names;
	struct stack stack = {
		.function = names_add_function(
			names, &(struct function){ .name = names_add_string(names, "recurse") })
	};
	size_t checked = 0;

	interval->cells = mem_new(DEEPEST, sizeof *interval->cells);
	for (uint64_t depth = 1; depth <= DEEPEST; depth++) {
		stack.call_site =
			names_add_location(names, &(struct location){ depth, stack.function });
		stack.caller = names_add_stack(names, &stack);
		if (depth <= 2100 || depth % 64 == 0)
			interval->cells[interval->cell_count++] = (struct cell){
				.location = stack.call_site, .stack = stack.caller, .samples = 1
			};
	}
	assert_true(result_writer_add(fixture->writer, interval, NULL));
	result_fixture_finish(fixture);
	fixture->result = result_open(fixture->path, NULL);
	assert_non_null(fixture->result);
	struct timeline *timeline = result_timeline(fixture->result);

	timeline->ops->each(timeline, SPAN_ALL, check_cut_stacks, &checked);
	assert_int_equal(checked, interval->cell_count);
	assert_null(result_warning(fixture->result));
}

static void a_body_that_compresses_very_well_reads(void **state)
{
	struct result_fixture *fixture = *state;

	for (uint32_t tid = 1; tid < 5000; tid++)
		synthetic_add(fixture->run, &(struct spot){ .tid = tid });
	result_fixture_tick(fixture);
	assert_reads_as_written(fixture);
}

static void names_that_no_interval_uses_are_not_saved(void **state)
{
	struct result_fixture *fixture = *state;

	synthetic_scatter(fixture->run, 5000, 5000);
	interval_unref(synthetic_take(fixture->run));
	synthetic_add(fixture->run, &(struct spot){ .function = "kept" });
	result_fixture_tick(fixture);
	assert_reads_as_written(fixture);
	assert_in_range(fixture->bytes.length, 1, 1200);
}

static void late_lines_are_saved_also_for_the_names_before(void **state)
{
	struct result_fixture *fixture = *state;
	struct names *names[3];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		synthetic_fresh_names(fixture->run);
		names[i] = names_ref(fixture->run->names);
		synthetic_add(fixture->run, &(struct spot){ 0 });
		if (i == 2)
			names_set_line(names[0], 1, "first.c", 1);
		result_fixture_tick(fixture);
	}
	names_set_line(names[1], 1, "second.c", 2);
	names_set_line(names[2], 1, "third.c", 3);
	result_fixture_finish(fixture);
	assert_true(result_fixture_read(fixture));
	assert_contains(fixture->read.items[0], "first.c:1");
	assert_contains(fixture->read.items[1], "second.c:2");
	assert_contains(fixture->read.items[2], "third.c:3");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		names_unref(names[i]);
}

static void a_plan_that_returns_is_listed_once(void **state)
{
	struct result_fixture *fixture = *state;
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };

	for (int i = 0; i < 6; i++) {
		synthetic_plan(fixture->run, i % 2 ? "cpu-clock,b" : "cpu-clock,a");
		result_fixture_tick(fixture);
	}
	assert_reads_as_written(fixture);
	result_timeline(fixture->result)->ops->plans(result_timeline(fixture->result), &plans);
	assert_int_equal(plans.count, 2);
	assert_string_equal(plans.items[0]->events.items[1].name, "a");
}

static void a_file_still_being_written_opens_and_says_so(void **state)
{
	struct result_fixture *fixture = *state;

	assert_false(result_fixture_read(fixture));
	assert_contains(fixture->error.text, "only just begun");
	record(fixture, 3, 2);
	assert_true(result_fixture_read(fixture));
	assert_same_texts(&fixture->read, &fixture->written);
	assert_contains(fixture->warning, "still being recorded: this is its first 3.0 s");
}

static void assert_described(struct result_fixture *fixture, bool finished)
{
	AUTO(result_info_deinit) struct result_info info;

	assert_true(result_describe(fixture->path, &info, NULL));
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
	struct result_fixture *fixture = *state;

	interval_unref(synthetic_take(fixture->run));
	record(fixture, 3, 2);
	synthetic_plan(fixture->run, "cpu-clock,cs");
	record(fixture, 2, 2);
	assert_described(fixture, false);
	result_fixture_finish(fixture);
	assert_described(fixture, true);
}

/* Tries to write an interval and the ending while files can have only `room` bytes. */
static void finish_without_room(struct result_fixture *fixture, size_t room)
{
	struct rlimit before;

	synthetic_scatter(fixture->run, 100, 100);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, before.rlim_max });
	bool added = result_writer_add(fixture->writer, fixture->run->interval, NULL);

	setrlimit(RLIMIT_FSIZE, &before);
	assert_false(added);
	assert_false(result_writer_finish(TAKE(fixture->writer), &fixture->error));
	assert_contains(fixture->error.text, "cannot write");
}

static void a_failed_write_leaves_the_intervals_before_it(void **state)
{
	struct result_fixture *fixture = *state;

	record(fixture, 3, 2);
	finish_without_room(fixture, fixture->sizes.items[2] + 100);
	assert_true(result_fixture_read(fixture));
	assert_same_texts(&fixture->read, &fixture->written);
	assert_contains(fixture->warning, "cut short after 3.0 s");
}

static void a_failed_first_write_leaves_no_file(void **state)
{
	struct result_fixture *fixture = *state;

	finish_without_room(fixture, 300);
	assert_int_equal(access(fixture->path, F_OK), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		result_fixture_test(intervals_survive_changes_of_names_and_plans),
		result_fixture_test(random_stacks_read_as_written_with_and_without_call_sites),
		result_fixture_test(every_field_is_saved),
		result_fixture_test(any_span_gives_its_intervals_and_headers),
		result_fixture_test(names_that_never_start_afresh_read_too),
		result_fixture_test(several_threads_read_one_result_at_once),
		result_fixture_test(
			stacks_past_the_limit_keep_their_innermost_frames_at_a_linear_cost),
		result_fixture_test(a_body_that_compresses_very_well_reads),
		result_fixture_test(names_that_no_interval_uses_are_not_saved),
		result_fixture_test(late_lines_are_saved_also_for_the_names_before),
		result_fixture_test(a_plan_that_returns_is_listed_once),
		result_fixture_test(a_file_still_being_written_opens_and_says_so),
		result_fixture_test(a_description_is_the_same_before_and_after_the_end),
		result_fixture_test(a_failed_write_leaves_the_intervals_before_it),
		result_fixture_test(a_failed_first_write_leaves_no_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
