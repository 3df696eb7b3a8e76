/* History keeps recent intervals whole, within its time and memory, while others read it. */
#include "../support/dump_interval.h"
#include "../support/synthetic_run.h"
#include "../support/unit.h"
#include "samptop/base/thread.h"

static struct synthetic_run *limited_run(uint64_t keep_s, size_t limit_bytes)
{
	struct synthetic_run *run = synthetic_new("cycles,cpu-clock|instructions|branch-misses");
	struct history *history =
		history_new(&synthetic_timeline(run)->run, keep_s * NS_PER_S, limit_bytes);

	history_free(run->history);
	run->history = history;
	run->plan->stacks = STACKS_FP;
	return run;
}

/* `texts` may be NULL. */
static void append_seconds(struct synthetic_run *run, unsigned seconds, unsigned cells,
			   struct strlist *texts)
{
	for (unsigned i = 0; i < seconds; i++) {
		if (run->interval->start_ns % (20 * NS_PER_S) == 0)
			synthetic_fresh_names(run);
		synthetic_scatter(run, cells, 100);
		if (texts)
			dump_interval(run->interval, texts);
		synthetic_tick(run);
	}
}

static struct span extent_of(struct synthetic_run *run)
{
	return synthetic_timeline(run)->ops->extent(synthetic_timeline(run));
}

static void the_time_asked_for_is_kept_whole_and_no_more(void **state)
{
	struct synthetic_run *run = limited_run(60, SIZE_MAX);
	AUTO(strlist_deinit) struct strlist written = { 0 }, kept = { 0 };

	(void)state;
	assert_int_equal(extent_of(run).to_ns, 0);
	append_seconds(run, 100, 20, &written);
	dump_timeline(synthetic_timeline(run), SPAN_ALL, &kept);
	assert_same_texts(&kept, &(struct strlist){ written.items + 40, 60 });
	assert_int_equal(extent_of(run).from_ns, 40 * NS_PER_S);
	synthetic_free(run);
}

static void scramble(struct rng *rng, void *bytes, size_t size)
{
	for (uint8_t *byte = bytes; size--; byte++)
		*byte = (uint8_t)rng_below(rng, 256);
}

static bool keep_interval(void *kept, struct interval *interval)
{
	*(struct interval **)kept = interval_ref(interval);
	return false;
}

/* Copies the members that cannot be random, because they point to memory or give its size. */
static void copy_structure(struct interval *to, const struct interval *from)
{
	to->refs = from->refs;
	to->plan = from->plan;
	to->names = from->names;
	to->lanes = from->lanes;
	to->cpu_count = from->cpu_count;
	to->cpus = from->cpus;
	to->running_ns = from->running_ns;
	to->ended_tids = from->ended_tids;
	to->late_names = from->late_names;
	to->accounts = from->accounts;
	to->losses = from->losses;
	to->cells = from->cells;
	to->cell_count = from->cell_count;
}

static int compare_cells(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct cell));
}

/* It knows no member that is a plain number, and so covers those to come. A new pointer crashes it
 * until copy_structure() and interval_copy_without_cells() have learnt of it. */
static void packing_keeps_every_byte_of_cells_and_intervals(void **state)
{
	enum { CELLS = 50 };
	struct synthetic_run *run = limited_run(600, SIZE_MAX);
	struct timeline *timeline = synthetic_timeline(run);
	struct interval *kept = NULL, expected;

	(void)state;
	synthetic_scatter(run, CELLS, 10);
	struct interval *written = interval_ref(run->interval);

	scramble(&run->rng, &expected, sizeof expected);
	copy_structure(&expected, written);
	expected.start_ns = written->start_ns;
	expected.end_ns = written->end_ns;
	memcpy(written, &expected, sizeof expected);
	scramble(&run->rng, written->cells, CELLS * sizeof(struct cell));
	vec_push(&written->accounts, (struct account){ .sampled = 1 });
	for (size_t i = 0; i < CELLS; i++) {
		written->cells[i].lane %= (uint16_t)run->plan->lanes.count;
		written->cells[i].account %= (uint32_t)written->accounts.count + 1;
	}
	for (int second = 0; second < 30; second++)
		synthetic_tick(run);

	timeline->ops->each(timeline, SPAN_ALL, keep_interval, &kept);
	assert_non_null(kept);
	assert_ptr_not_equal(kept, written);
	assert_int_equal(kept->cell_count, CELLS);
	qsort(written->cells, CELLS, sizeof(struct cell), compare_cells);
	qsort(kept->cells, CELLS, sizeof(struct cell), compare_cells);
	assert_memory_equal(kept->cells, written->cells, CELLS * sizeof(struct cell));
	copy_structure(&expected, kept);
	assert_memory_equal(kept, &expected, sizeof expected);
	interval_unref(kept);
	interval_unref(written);
	synthetic_free(run);
}

static void the_memory_cap_holds_and_is_used(void **state)
{
	enum { CAP = 400 * 1024 };
	struct synthetic_run *run = limited_run(600, CAP);

	(void)state;
	for (int second = 0; second < 300; second++) {
		append_seconds(run, 1, 100, NULL);
		assert_in_range(history_bytes(run->history), second < 250 ? 0 : CAP / 2, CAP);
	}
	assert_in_range(extent_of(run).from_ns, NS_PER_S, 280 * NS_PER_S);
	synthetic_free(run);
}

static void the_newest_interval_stays_under_any_cap(void **state)
{
	struct synthetic_run *run = limited_run(600, 1);

	(void)state;
	append_seconds(run, 30, 10, NULL);
	assert_int_equal(extent_of(run).from_ns, 29 * NS_PER_S);
	assert_int_equal(extent_of(run).to_ns, 30 * NS_PER_S);
	synthetic_free(run);
}

static void a_line_that_comes_late_reaches_packed_intervals(void **state)
{
	struct synthetic_run *run = limited_run(600, SIZE_MAX);
	AUTO(strlist_deinit) struct strlist kept = { 0 };

	(void)state;
	synthetic_add(run, &(struct spot){ 0 });
	for (int second = 0; second < 30; second++)
		synthetic_tick(run);
	names_set_line(run->names, 1, "late.c", 7);
	dump_timeline(synthetic_timeline(run), (struct span){ 0, NS_PER_S }, &kept);
	assert_int_equal(kept.count, 1);
	assert_contains(kept.items[0], "late.c:7");
	synthetic_free(run);
}

static void plans_leave_with_their_intervals(void **state)
{
	struct synthetic_run *run = limited_run(20, SIZE_MAX);
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };

	(void)state;
	append_seconds(run, 15, 1, NULL);
	synthetic_plan(run, "cpu-clock,second");
	append_seconds(run, 15, 1, NULL);
	synthetic_plan(run, "cpu-clock,third");
	append_seconds(run, 15, 1, NULL);
	synthetic_timeline(run)->ops->plans(synthetic_timeline(run), &plans);
	assert_int_equal(plans.count, 2);
	assert_string_equal(plans.items[0]->events.items[1].name, "second");
	synthetic_free(run);
}

struct slow_reader {
	struct synthetic_run *run;
	struct strlist texts;
};

static bool append_while_visiting(void *context, struct interval *interval)
{
	struct slow_reader *reader = context;

	append_seconds(reader->run, 5, 1, NULL);
	dump_interval(interval, &reader->texts);
	return true;
}

static void a_slow_walk_holds_nothing_up_and_misses_nothing(void **state)
{
	struct slow_reader reader = { limited_run(30, SIZE_MAX) };
	struct timeline *timeline = synthetic_timeline(reader.run);
	AUTO(strlist_deinit) struct strlist written = { 0 };

	(void)state;
	append_seconds(reader.run, 30, 5, &written);
	timeline->ops->each(timeline, SPAN_ALL, append_while_visiting, &reader);
	assert_same_texts(&reader.texts, &written);
	strlist_deinit(&reader.texts);
	synthetic_free(reader.run);
}

enum { RACE_SECONDS = 1000 };

static void *append_for_long(void *run)
{
	append_seconds(run, RACE_SECONDS, 10, NULL);
	return NULL;
}

static bool check_order(void *context, struct interval *interval)
{
	uint64_t *now_ns = context;

	assert_true(!*now_ns || interval->start_ns == *now_ns);
	assert_int_equal(interval->cell_count, 10);
	*now_ns = interval->end_ns;
	return true;
}

static void another_thread_always_sees_an_unbroken_series(void **state)
{
	struct synthetic_run *run = limited_run(30, SIZE_MAX);
	struct timeline *timeline = synthetic_timeline(run);
	pthread_t appender = thread_start("appender", append_for_long, run);

	(void)state;
	for (uint64_t now_ns = 0; now_ns < RACE_SECONDS * NS_PER_S;) {
		now_ns = 0;
		timeline->ops->each(timeline, SPAN_ALL, check_order, &now_ns);
	}
	pthread_join(appender, NULL);
	synthetic_free(run);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_time_asked_for_is_kept_whole_and_no_more),
		cmocka_unit_test(packing_keeps_every_byte_of_cells_and_intervals),
		cmocka_unit_test(the_memory_cap_holds_and_is_used),
		cmocka_unit_test(the_newest_interval_stays_under_any_cap),
		cmocka_unit_test(a_line_that_comes_late_reaches_packed_intervals),
		cmocka_unit_test(plans_leave_with_their_intervals),
		cmocka_unit_test(a_slow_walk_holds_nothing_up_and_misses_nothing),
		cmocka_unit_test(another_thread_always_sees_an_unbroken_series),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
