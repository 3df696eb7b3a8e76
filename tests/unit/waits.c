/* A thread's timesheet against simulated lives, the pace of looks, and the list of file locks. */
#include "../../src/wait/pace.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"
#include "samptop/base/rng.h"
#include "samptop/os/file_locks.h"
#include "samptop/wait/timesheet.h"

#define STEP_NS (50 * NS_PER_US)
#define TICK_NS (4 * NS_PER_MS)
enum { SECONDS = 30 };
/* A life goes through these in turn, twice, to block at two places. */
enum phase { RUNS, BLOCKED, QUEUED, PHASES };

struct life {
	/* The mean lengths of the phases. */
	uint64_t lengths_ns[2 * PHASES];
	uint64_t look_period_ns;
};

struct time_split {
	uint64_t blocked_ns[2], queued_ns;
};

static uint64_t around(struct rng *rng, uint64_t mean_ns)
{
	return (uint64_t)((double)mean_ns * (0.5 + rng_unit(rng)));
}

static void close_interval(struct timesheet *timesheet, uint64_t now_ns, struct time_split *found)
{
	found->queued_ns += timesheet_close(timesheet, now_ns);
	vec_each (share, &timesheet->shares)
		found->blocked_ns[share->place.location] += share->still_ns + share->sampled_ns;
	timesheet->shares.count = 0;
}

/* The kernel counts queued time when it ends, and running time then or at a tick. */
static void live(const struct life *life, uint64_t seed, struct time_split *truth,
		 struct time_split *found)
{
	AUTO(timesheet_deinit) struct timesheet timesheet = { 0 };
	struct proc_schedstat times = { 0 };
	struct rng rng = { seed };
	uint64_t run_ns = 0, phase_end_ns = 0, look_ns = 0;
	unsigned turn = 0, looked_turn = 0;

	for (uint64_t now_ns = STEP_NS; now_ns <= SECONDS * NS_PER_S; now_ns += STEP_NS) {
		if (now_ns >= phase_end_ns) {
			turn++;
			phase_end_ns = now_ns + around(&rng, life->lengths_ns[turn % (2 * PHASES)]);
			times = (struct proc_schedstat){ run_ns, truth->queued_ns };
		}
		enum phase phase = turn % PHASES;
		struct wait_place place = { 1, turn / PHASES % 2 };

		if (now_ns % TICK_NS == 0)
			times.run_ns = run_ns;
		if (now_ns >= look_ns) {
			enum look_kind blocked = turn == looked_turn ? LOOK_STILL : LOOK_BLOCKED;
			struct look look = { .kind = phase == BLOCKED ? blocked : LOOK_RUNNABLE,
					     .time_ns = now_ns,
					     .times = times };

			timesheet_add(&timesheet, &look, &place, 0);
			looked_turn = turn;
			look_ns = now_ns + around(&rng, life->look_period_ns);
		}
		if (now_ns % NS_PER_S == 0)
			close_interval(&timesheet, now_ns, found);
		*(phase == RUNS      ? &run_ns
		  : phase == BLOCKED ? &truth->blocked_ns[place.location]
				     : &truth->queued_ns) += STEP_NS;
	}
}

static void totals_hold_and_looks_divide_them(void **state)
{
#define MS(ms) ((uint64_t)((ms)*1e6))
	static const struct life lives[] = {
		{ { MS(0.1), MS(3), MS(0.1), MS(0.1), MS(1), MS(0.1) }, MS(10) },
		{ { MS(1), MS(400), MS(1), MS(50), MS(200), MS(20) }, MS(10) },
		{ { MS(8), MS(2), MS(20), MS(8), MS(5), MS(20) }, MS(10) },
		{ { MS(1), MS(3), MS(1), MS(1), MS(9), MS(1) }, MS(50) },
	};
	const double second = NS_PER_S;

	(void)state;
	for (size_t i = 0; i < 5 * ARRAY_SIZE(lives); i++) {
		struct time_split truth = { 0 }, found = { 0 };
		const struct life *life = &lives[i % ARRAY_SIZE(lives)];

		live(life, i, &truth, &found);
		assert_near(found.queued_ns / second, truth.queued_ns / second, 0.1);
		assert_near((found.blocked_ns[0] + found.blocked_ns[1]) / second,
			    (truth.blocked_ns[0] + truth.blocked_ns[1]) / second, 0.1);
		/* Three standard deviations of the count of looks. */
		assert_near((double)found.blocked_ns[0] / truth.blocked_ns[0], 1,
			    3 * sqrt((double)life->look_period_ns / truth.blocked_ns[0]));
	}
}

static void a_file_locks_holder_is_told_only_if_it_is_sure(void **state)
{
	AUTO(scratch_remove) char *proc = scratch_new();
	struct file_lock_waits waits = { 0 };

	(void)state;
	scratch_write(proc, "locks",
		      "1: FLOCK  ADVISORY  WRITE 10 fe:00:100 0 EOF\n"
		      "1: -> FLOCK  ADVISORY  WRITE 11 fe:00:100 0 EOF\n"
		      "1:  -> FLOCK  ADVISORY  WRITE 12 fe:00:100 0 EOF\n"
		      "2: OFDLCK ADVISORY  WRITE -1 fe:00:200 0 EOF\n"
		      "2: -> POSIX  ADVISORY  WRITE 21 fe:00:200 0 EOF\n"
		      "3: POSIX  ADVISORY  WRITE 30 fe:00:300 0 9\n"
		      "3: -> POSIX  ADVISORY  WRITE 32 fe:00:300 0 9\n"
		      "4: POSIX  ADVISORY  WRITE 31 fe:00:300 10 19\n"
		      "4: -> POSIX  ADVISORY  WRITE 32 fe:00:300 10 19\n"
		      "5: cut\n");
	file_locks_read(&waits, proc);
	assert_int_equal(file_locks_holder(&waits, 11, 100), 10);
	assert_int_equal(file_locks_holder(&waits, 12, 0), 10);
	assert_int_equal(file_locks_holder(&waits, 11, 300), 0);
	assert_int_equal(file_locks_holder(&waits, 21, 200), 0);
	assert_int_equal(file_locks_holder(&waits, 32, 300), 0);
	vec_deinit(&waits);
}

struct paced_run {
	unsigned rounds;
	double cpu_share;
};

/* At 1% of a CPU. The first round, and one in each `odd_period_ns`, costs 15 ms. */
static struct paced_run run_paced(double length_ns, uint64_t cost_ns, double odd_period_ns)
{
	struct pace pace = pace_start(0.01);
	struct paced_run run = { 0 };
	double now_ns = 0, odd_ns = 0;

	for (; now_ns < length_ns; run.rounds++) {
		bool is_odd = now_ns >= odd_ns;
		uint64_t spent_ns = is_odd ? 15 * NS_PER_MS : cost_ns;

		odd_ns = is_odd ? now_ns + odd_period_ns : odd_ns;
		run.cpu_share += (double)spent_ns / length_ns;
		now_ns += pace_after_round(&pace, spent_ns);
	}
	return run;
}

static void a_rare_costly_round_takes_no_looks_from_the_others(void **state)
{
	(void)state;
	assert_in_range(run_paced(NS_PER_S, 50 * NS_PER_US, 9e9).rounds, 98, 100);
	assert_in_range(run_paced(600e9, 50 * NS_PER_US, 9e9).rounds, 59000, 60000);
}

static void rounds_keep_within_their_share_whatever_they_cost(void **state)
{
	(void)state;
	for (uint64_t cost_ns = 100 * NS_PER_US; cost_ns < NS_PER_S / 10; cost_ns *= 3) {
		assert_true(run_paced(600e9, cost_ns, 1e12).cpu_share < 0.0115);
		assert_true(run_paced(600e9, cost_ns, 2e8).cpu_share < 0.013);
		assert_true(run_paced(600e9, cost_ns, 2e8).cpu_share > 0.009);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_hold_and_looks_divide_them),
		cmocka_unit_test(a_rare_costly_round_takes_no_looks_from_the_others),
		cmocka_unit_test(rounds_keep_within_their_share_whatever_they_cost),
		cmocka_unit_test(a_file_locks_holder_is_told_only_if_it_is_sure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
