/* History keeps recent intervals whole, within its time and memory, while others read it. */
#include "../support/scene.h"
#include "../support/spell.h"
#include "../support/unit.h"
#include "samptop/base/thread.h"

static struct scene *limited_scene(uint64_t keep_s, size_t limit_bytes)
{
	struct scene *scene = scene_new("cycles,cpu-clock|instructions|branch-misses");
	struct history *history =
		history_new(&scene_timeline(scene)->run, keep_s * NS_PER_S, limit_bytes);

	history_free(scene->history);
	scene->history = history;
	scene->plan->stacks = STACKS_FP;
	return scene;
}

/* `texts` may be NULL. */
static void run(struct scene *scene, unsigned seconds, unsigned cells, struct strlist *texts)
{
	for (unsigned i = 0; i < seconds; i++) {
		if (scene->interval->start_ns % (20 * NS_PER_S) == 0)
			scene_fresh_names(scene);
		scene_scatter(scene, cells, 100);
		if (texts)
			spell_interval(scene->interval, texts);
		scene_tick(scene);
	}
}

static struct span extent_of(struct scene *scene)
{
	return scene_timeline(scene)->ops->extent(scene_timeline(scene));
}

static void the_time_asked_for_is_kept_whole_and_no_more(void **state)
{
	struct scene *scene = limited_scene(60, SIZE_MAX);
	AUTO(strlist_deinit) struct strlist written = { 0 }, kept = { 0 };

	(void)state;
	assert_int_equal(extent_of(scene).to_ns, 0);
	run(scene, 100, 20, &written);
	spell_timeline(scene_timeline(scene), SPAN_ALL, &kept);
	assert_same_texts(&kept, &(struct strlist){ written.items + 40, 60 });
	assert_int_equal(extent_of(scene).from_ns, 40 * NS_PER_S);
	scene_free(scene);
}

static void the_memory_cap_holds_and_is_used(void **state)
{
	enum { CAP = 400 * 1024 };
	struct scene *scene = limited_scene(600, CAP);

	(void)state;
	for (int second = 0; second < 300; second++) {
		run(scene, 1, 100, NULL);
		assert_in_range(history_bytes(scene->history), second < 250 ? 0 : CAP / 2, CAP);
	}
	assert_in_range(extent_of(scene).from_ns, NS_PER_S, 280 * NS_PER_S);
	scene_free(scene);
}

static void the_newest_interval_stays_under_any_cap(void **state)
{
	struct scene *scene = limited_scene(600, 1);

	(void)state;
	run(scene, 30, 10, NULL);
	assert_int_equal(extent_of(scene).from_ns, 29 * NS_PER_S);
	assert_int_equal(extent_of(scene).to_ns, 30 * NS_PER_S);
	scene_free(scene);
}

static void a_line_that_comes_late_reaches_packed_intervals(void **state)
{
	struct scene *scene = limited_scene(600, SIZE_MAX);
	AUTO(strlist_deinit) struct strlist kept = { 0 };

	(void)state;
	scene_add(scene, &(struct spot){ 0 });
	for (int second = 0; second < 30; second++)
		scene_tick(scene);
	names_set_line(scene->names, 1, "late.c", 7);
	spell_timeline(scene_timeline(scene), (struct span){ 0, NS_PER_S }, &kept);
	assert_int_equal(kept.count, 1);
	assert_contains(kept.items[0], "late.c:7");
	scene_free(scene);
}

static void plans_leave_with_their_intervals(void **state)
{
	struct scene *scene = limited_scene(20, SIZE_MAX);
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };

	(void)state;
	run(scene, 15, 1, NULL);
	scene_plan(scene, "cpu-clock,second");
	run(scene, 15, 1, NULL);
	scene_plan(scene, "cpu-clock,third");
	run(scene, 15, 1, NULL);
	scene_timeline(scene)->ops->plans(scene_timeline(scene), &plans);
	assert_int_equal(plans.count, 2);
	assert_string_equal(plans.items[0]->events.items[1].name, "second");
	scene_free(scene);
}

struct slow_reader {
	struct scene *scene;
	struct strlist texts;
};

static bool append_while_visiting(void *context, struct interval *interval)
{
	struct slow_reader *reader = context;

	run(reader->scene, 5, 1, NULL);
	spell_interval(interval, &reader->texts);
	return true;
}

static void a_slow_walk_holds_nothing_up_and_misses_nothing(void **state)
{
	struct slow_reader reader = { limited_scene(30, SIZE_MAX) };
	struct timeline *timeline = scene_timeline(reader.scene);
	AUTO(strlist_deinit) struct strlist written = { 0 };

	(void)state;
	run(reader.scene, 30, 5, &written);
	timeline->ops->each(timeline, SPAN_ALL, append_while_visiting, &reader);
	assert_same_texts(&reader.texts, &written);
	strlist_deinit(&reader.texts);
	scene_free(reader.scene);
}

enum { RACE_SECONDS = 1000 };

static void *append_for_long(void *scene)
{
	run(scene, RACE_SECONDS, 10, NULL);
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
	struct scene *scene = limited_scene(30, SIZE_MAX);
	struct timeline *timeline = scene_timeline(scene);
	pthread_t appender = thread_start("appender", append_for_long, scene);

	(void)state;
	for (uint64_t now_ns = 0; now_ns < RACE_SECONDS * NS_PER_S;) {
		now_ns = 0;
		timeline->ops->each(timeline, SPAN_ALL, check_order, &now_ns);
	}
	pthread_join(appender, NULL);
	scene_free(scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_time_asked_for_is_kept_whole_and_no_more),
		cmocka_unit_test(the_memory_cap_holds_and_is_used),
		cmocka_unit_test(the_newest_interval_stays_under_any_cap),
		cmocka_unit_test(a_line_that_comes_late_reaches_packed_intervals),
		cmocka_unit_test(plans_leave_with_their_intervals),
		cmocka_unit_test(a_slow_walk_holds_nothing_up_and_misses_nothing),
		cmocka_unit_test(another_thread_always_sees_an_unbroken_series),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
