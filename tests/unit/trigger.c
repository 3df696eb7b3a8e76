/* The trigger and its snapshots, as sinks of a synthetic run. */
#include "samptop/run/trigger.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "../support/synthetic_run.h"
#include "../support/unit.h"

struct trigger_fixture {
	/* The run's own, but the trigger's queries go on only as `permits` allows. */
	struct timeline_proxy proxy;
	sem_t permits, queries;
	pthread_t resolver_thread;
	atomic_bool queried_by_resolver;

	char *folder;
	struct synthetic_run *run;
	struct snapshots *snapshots;
	struct trigger *trigger;
	struct strlist notices;
};

static void each(struct timeline_proxy *proxy, struct span span, interval_visitor *visit,
		 void *context)
{
	struct trigger_fixture *fixture = (struct trigger_fixture *)proxy;

	sem_post(&fixture->queries);
	if (pthread_equal(pthread_self(), fixture->resolver_thread)) {
		fixture->queried_by_resolver = true;
	} else {
		sem_wait(&fixture->permits);
		sem_post(&fixture->permits);
	}
	proxy->inner->ops->each(proxy->inner, span, visit, context);
}

static void keep_notice(void *notices, enum notice_kind kind, const char *text)
{
	if (kind != NOTICE_PROGRESS)
		strlist_add(notices, text);
}

static int setup(void **state)
{
	struct trigger_fixture *fixture = *state = mem_new(1, sizeof *fixture);

	fixture->folder = scratch_new();
	setenv("SAMPTOP_DIR", fixture->folder, true);
	fixture->run = synthetic_new("cpu-clock");
	synthetic_tick(fixture->run);
	timeline_proxy_init(&fixture->proxy, synthetic_timeline(fixture->run), each);
	sem_init(&fixture->permits, false, 0);
	sem_init(&fixture->queries, false, 0);
	fixture->resolver_thread = pthread_self();
	fixture->snapshots =
		snapshots_new(synthetic_timeline(fixture->run), "a0", NULL,
			      (struct notice_listener){ keep_notice, &fixture->notices });
	struct trigger_options options = {
		.condition = "%CPU >= 50.5%",
		.query = { .keys = BY_FUNCTION },
		.window_ns = 4 * NS_PER_S,
		.gap_ns = 20 * NS_PER_S,
		.timeline = &fixture->proxy.timeline,
		.preview = synthetic_timeline(fixture->run),
		.snapshots = fixture->snapshots,
	};

	fixture->trigger = trigger_new(&options, NULL);
	return fixture->trigger ? 0 : -1;
}

static int teardown(void **state)
{
	struct trigger_fixture *fixture = *state;

	sem_post(&fixture->permits);
	trigger_free(fixture->trigger);
	snapshots_free(fixture->snapshots);
	synthetic_free(fixture->run);
	strlist_deinit(&fixture->notices);
	scratch_remove(&fixture->folder);
	free(fixture);
	return 0;
}

/* Delivers seconds in which one function takes so much of a CPU. */
static void deliver(struct trigger_fixture *fixture, int seconds, uint32_t percent)
{
	struct sink sinks[] = { trigger_sink(fixture->trigger),
				snapshots_sink(fixture->snapshots) };

	while (seconds--) {
		synthetic_add(fixture->run,
			      &(struct spot){ .function = "hash", .samples = 10 * percent });
		struct interval *interval = synthetic_take(fixture->run);

		history_append(fixture->run->history, interval);
		for (size_t i = 0; i < ARRAY_SIZE(sinks); i++)
			sinks[i].add(sinks[i].context, interval);
		interval_unref(interval);
	}
}

static void finish(struct trigger_fixture *fixture)
{
	sem_post(&fixture->permits);
	trigger_sink(fixture->trigger).end(fixture->trigger);
	snapshots_sink(fixture->snapshots).end(fixture->snapshots);
	snapshots_free(TAKE(fixture->snapshots));
}

static void a_stuck_query_holds_up_no_interval_and_loses_no_spike(void **state)
{
	struct trigger_fixture *fixture = *state;

	deliver(fixture, 1, 1);
	sem_wait(&fixture->queries);
	deliver(fixture, 100, 1);
	deliver(fixture, 2, 100);
	deliver(fixture, 100, 1);
	finish(fixture);
	assert_false(fixture->queried_by_resolver);
	assert_int_equal(fixture->notices.count, 1);
	assert_contains(fixture->notices.items[0], "Saved a0::r0 (6.0 s, %CPU 50.5 in hash)");
}

static void it_fires_again_only_after_calm_and_the_gap(void **state)
{
	struct trigger_fixture *fixture = *state;

	deliver(fixture, 30, 100);
	deliver(fixture, 6, 1);
	deliver(fixture, 4, 100);
	deliver(fixture, 6, 1);
	deliver(fixture, 4, 100);
	finish(fixture);
	assert_int_equal(fixture->notices.count, 2);
}

static void a_spike_at_the_very_end_is_saved_without_what_would_follow(void **state)
{
	struct trigger_fixture *fixture = *state;

	deliver(fixture, 10, 1);
	deliver(fixture, 2, 100);
	finish(fixture);
	assert_int_equal(fixture->notices.count, 1);
	assert_contains(fixture->notices.items[0], "Saved a0::r0 (4.0 s");
}

#define trigger_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		trigger_test(a_stuck_query_holds_up_no_interval_and_loses_no_spike),
		trigger_test(it_fires_again_only_after_calm_and_the_gap),
		trigger_test(a_spike_at_the_very_end_is_saved_without_what_would_follow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
