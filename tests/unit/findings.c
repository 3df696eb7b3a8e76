/* The rules for findings, on runs that no test can bring about on a real machine, and at their
 * thresholds. */
#include "../support/synthetic_run.h"
#include "../support/unit.h"
#include "samptop/findings/diagnosis.h"
#include "samptop/model/waits.h"

#define ADD(...) synthetic_add(run, &(struct spot){ __VA_ARGS__ })

/* A line each, after its kind. Frees the run. */
static char *findings_text(struct synthetic_run *run)
{
	AUTO(diagnosis_deinit) struct diagnosis diagnosis;
	struct query query = { .span = SPAN_ALL, .interpreter = INTERPRETER_CALLER };
	struct strbuf text = { 0 };

	synthetic_tick(run);
	assert_true(diagnosis_init(&diagnosis, synthetic_timeline(run), &query, NULL));
	synthetic_free(run);
	vec_each (finding, &diagnosis.findings)
		strbuf_format(&text, "%s %s\n", finding_kind_name(finding->kind), finding->text);
	return strbuf_take(&text);
}

static struct synthetic_run *run_with_waits(void)
{
	struct synthetic_run *run = synthetic_new("cpu-clock");
	struct plan *plan = plan_with_waits(run->plan);

	interval_add_wait_lane(run->interval, plan, (struct lane_stats){ .sav = 10 * NS_PER_MS });
	plan_unref(run->plan);
	run->plan = plan;
	return run;
}

/* As seen by 100 polls a second. */
static void add_wait(struct synthetic_run *run, struct spot spot, uint32_t ms, uint32_t flags)
{
	spot.event = WAIT_EVENT;
	spot.samples = ms / 10;
	spot.weight = ms * NS_PER_MS;
	synthetic_add(run, &spot);
	struct cell *cell = &run->interval->cells[run->interval->cell_count - 1];
	struct detail detail = *names_detail(run->names, cell->detail);

	detail.flags = flags;
	cell->detail = names_add_detail(run->names, &detail);
}

static void a_share_counts_by_its_lower_bound(void **state)
{
	(void)state;
	for (uint32_t sav_ms = 1; sav_ms <= 20; sav_ms += 19) {
		struct synthetic_run *run = synthetic_new("cpu-clock");

		synthetic_lane(run, "cpu-clock", 0)->sav = sav_ms * NS_PER_MS;
		ADD(.function = "hash", .samples = 800 / sav_ms);
		ADD(.function = "parse", .samples = 200 / sav_ms);
		AUTO_FREE char *text = findings_text(run);

		assert_contains(text, "hot app: hash takes 80% of its running time (800 ms)");
		assert_int_equal(strstr(text, "parse takes 20%") != NULL, sav_ms == 1);
	}
}

static void frames_that_were_not_read_are_no_hot_function(void **state)
{
	struct synthetic_run *run = synthetic_new("cpu-clock");

	(void)state;
	ADD(.function = "[not read]", .module = "[python]", .advice = "use root", .samples = 400);
	ADD(.function = "plugin+0x1200", .module = "plugin", .advice = "it is stripped",
	    .samples = 500);
	AUTO_FREE char *text = findings_text(run);

	assert_contains(text, "blind app: 44% of its running time is in code without names");
	assert_contains(text, "hot app: plugin+0x1200 takes 56%");
	assert_null(strstr(text, "[not read]"));
}

static void a_process_that_hardly_runs_has_no_hot_function(void **state)
{
	struct synthetic_run *run = synthetic_new("cpu-clock");

	(void)state;
	ADD(.function = "tick", .samples = 90);
	AUTO_FREE char *text = findings_text(run);

	assert_string_equal(text, "");
}

static void only_a_hot_function_is_held_to_a_ratio(void **state)
{
	struct synthetic_run *run = synthetic_new("cpu-clock,page-faults");

	(void)state;
	synthetic_ratio(run, "Faults", "1e6 * [page-faults] / [cpu-clock]", 100);
	ADD(.function = "fill", .samples = 500);
	ADD(.function = "fill", .event = "page-faults", .samples = 200);
	ADD(.function = "close_call", .samples = 400);
	ADD(.function = "close_call", .event = "page-faults", .samples = 44);
	ADD(.function = "cold", .samples = 40);
	ADD(.function = "cold", .event = "page-faults", .samples = 200);
	AUTO_FREE char *text = findings_text(run);
	const char *ratio = strstr(text, "ratio ");

	assert_contains(text, "ratio app: fill has a Faults of 400, over the threshold of 100");
	assert_null(strstr(ratio + 1, "ratio "));
}

static void a_cpu_limit_is_told_from_a_full_run_queue(void **state)
{
	struct synthetic_run *run = run_with_waits();

	(void)state;
	ADD(.function = "hash", .samples = 200);
	add_wait(run, (struct spot){ .function = "hash", .reason = "throttled" }, 800,
		 DETAIL_QUEUED);
	AUTO_FREE char *text = findings_text(run);

	assert_contains(text, "throttled app: a thread waits 80% of its time for the cgroup's CPU "
			      "limit, and it gets 0.20 CPUs");
	assert_contains(text, "\nhot app: hash takes 100%");
	assert_null(strstr(text, "run-queue"));
}

static void queued_time_is_put_down_to_its_cause(void **state)
{
	static const struct {
		uint64_t others_ms, stolen_ms;
		const char *expected, *absent;
	} cases[] = {
		{ 1500, 0, "gets 0.5 of the 2 here, while other processes take 1.5", "steal" },
		{ 0, 0, "while 1.5 are idle (500 ms); see whether taskset", "steal" },
		{ 0, 500, "steal app: the hypervisor steals 50%", "run-queue" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct synthetic_run *run = run_with_waits();

		ADD(.function = "hash", .samples = 500);
		add_wait(run, (struct spot){ .reason = "run-queue" }, 500, DETAIL_QUEUED);
		run->interval->user_ns += cases[i].others_ms * NS_PER_MS;
		run->interval->unstolen_ns = run->interval->user_ns;
		run->interval->stolen_ns = cases[i].stolen_ms * NS_PER_MS;
		AUTO_FREE char *text = findings_text(run);

		assert_contains(text, cases[i].expected);
		assert_null(strstr(text, cases[i].absent));
	}
}

static void only_a_reply_counts_of_the_waits_on_sockets(void **state)
{
	static const uint32_t roles[] = { 0, DETAIL_LISTENING, DETAIL_ACCEPTED, DETAIL_OPENED,
					  /* A daemon, among all of a machine's. */
					  DETAIL_OPENED | DETAIL_EXACT };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		struct synthetic_run *run = run_with_waits();

		add_wait(run, (struct spot){ .function = "ask", .reason = "network" }, 1000,
			 roles[i]);
		AUTO_FREE char *text = findings_text(run);

		assert_int_equal(*text != '\0', roles[i] == DETAIL_OPENED);
	}
}

static void those_behind_a_deadlock_count_for_it(void **state)
{
	struct synthetic_run *run = run_with_waits();
	struct spot one = { .thread = "one",
			    .tid = 1,
			    .function = "debit",
			    .reason = "lock",
			    .holder = "two",
			    .holder_tid = 2 };
	struct spot two = { .thread = "two",
			    .tid = 2,
			    .function = "credit",
			    .reason = "lock",
			    .holder = "one",
			    .holder_tid = 1 };

	(void)state;
	add_wait(run, one, 1000, DETAIL_DEADLOCK);
	add_wait(run, two, 1000, DETAIL_DEADLOCK);
	one.tid = 3;
	one.function = "audit";
	add_wait(run, one, 1000, 0);
	AUTO_FREE char *text = findings_text(run);

	assert_string_equal(text,
			    "deadlock app: deadlock: one waits in debit for a lock held by two, "
			    "which waits in credit for a lock held by one, so 3 threads wait "
			    "100% of their time; take these locks in one order everywhere.\n");
}

static void without_a_timer_shares_are_of_the_reference(void **state)
{
	struct synthetic_run *run = synthetic_new("page-faults");

	(void)state;
	ADD(.function = "fill", .samples = 500);
	AUTO_FREE char *text = findings_text(run);

	assert_contains(text, "fill takes 100% of its page-faults (500k page-faults)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_share_counts_by_its_lower_bound),
		cmocka_unit_test(frames_that_were_not_read_are_no_hot_function),
		cmocka_unit_test(a_process_that_hardly_runs_has_no_hot_function),
		cmocka_unit_test(only_a_hot_function_is_held_to_a_ratio),
		cmocka_unit_test(a_cpu_limit_is_told_from_a_full_run_queue),
		cmocka_unit_test(queued_time_is_put_down_to_its_cause),
		cmocka_unit_test(only_a_reply_counts_of_the_waits_on_sockets),
		cmocka_unit_test(those_behind_a_deadlock_count_for_it),
		cmocka_unit_test(without_a_timer_shares_are_of_the_reference),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
