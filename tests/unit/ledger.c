/* Totals that are read long after their interval's end, as on a machine that starves samptop. */
#include "../../src/resolve/ledger.h"

#include "../support/unit.h"
#include "samptop/base/clock.h"

#define MS NS_PER_MS

/* Each sample stands for one event. */
static struct settlement settle(struct ledger *ledger, enum measure measure,
				struct ledger_samples samples)
{
	samples.raw = samples.sampled;
	samples.per_sample = samples.most_cpus = 1;
	struct settlement settlement = ledger_settle(ledger, measure, &samples);

	assert_true(settlement.known);
	ledger_close_interval(ledger, samples.end_ns);
	return settlement;
}

/* A start with 200 faults, then 50 that are sampled, and 500 more before the late reading. */
static double faults_without_samples(bool some_lost)
{
	struct ledger ledger = { .losing = true };

	ledger_set_time(&ledger, 100.0 * MS, 100 * MS);
	ledger_set_faults(&ledger, 200, 0);
	settle(&ledger, MEASURE_FAULTS, (struct ledger_samples){ 0, 100 * MS, .sampled = 200 });
	ledger_set_time(&ledger, 600.0 * MS, 600 * MS);
	ledger_set_faults(&ledger, 750, 0);
	return settle(&ledger, MEASURE_FAULTS,
		      (struct ledger_samples){ 100 * MS, 200 * MS, .sampled = 50,
					       .some_lost = some_lost })
		.not_sampled;
}

static void only_an_event_that_lost_samples_is_taken_to_have_run_on(void **state)
{
	(void)state;
	assert_float_equal(faults_without_samples(false), 0, 0.5);
	assert_float_equal(faults_without_samples(true), 150, 0.5);
}

static void a_task_that_runs_on_after_the_end_is_not_given_that_time(void **state)
{
	struct ledger ledger = { 0 };

	(void)state;
	ledger_set_time(&ledger, 250.0 * MS, 250 * MS);
	settle(&ledger, MEASURE_CPU_CLOCK,
	       (struct ledger_samples){ 0, 250 * MS, .sampled = 250.0 * MS });
	ledger_set_time(&ledger, 500.0 * MS, 500 * MS);
	struct settlement last = settle(
		&ledger, MEASURE_CPU_CLOCK,
		(struct ledger_samples){ 250 * MS, 300 * MS, .sampled = 50.0 * MS, .last = true });

	assert_float_equal((last.placed + last.not_sampled) / MS, 50, 0.5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_an_event_that_lost_samples_is_taken_to_have_run_on),
		cmocka_unit_test(a_task_that_runs_on_after_the_end_is_not_given_that_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
