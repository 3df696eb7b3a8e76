/* The bounds of a change between two series of runs, and the verdict on it. */
#include "../support/unit.h"
#include "samptop/base/rng.h"
#include "samptop/present/changes.h"

enum { TRIALS = 4000, MOST_RUNS = 10 };

static double normal(struct rng *rng)
{
	return sqrt(-2 * log(1 - rng_unit(rng))) * cos(2 * M_PI * rng_unit(rng));
}

/* Runs of 100 and of `after`, whose standard deviation is `spread` percent of that. */
static struct mean_change draw(struct rng *rng, size_t runs, double after, double spread)
{
	struct value values[2 * MOST_RUNS];

	for (size_t i = 0; i < 2 * runs; i++)
		values[i] = value_of((i < runs ? 100 : after) * (1 + spread / 100 * normal(rng)));
	return mean_change_of(values, (size_t[]){ runs, runs });
}

static void bounds_hold_the_truth_19_times_in_20(void **state)
{
	struct rng rng = { 1 };

	(void)state;
	for (size_t runs = 2; runs <= MOST_RUNS; runs++) {
		int held = 0;

		for (int i = 0; i < TRIALS; i++) {
			struct value delta = draw(&rng, runs, 120, 5).delta;

			held += delta.low <= 20 && 20 <= delta.high;
		}
		assert_in_range(held, TRIALS * 94 / 100, TRIALS * (runs < 4 ? 99 : 97) / 100);
	}
}

static void runs_that_agree_by_chance_are_no_surer_than_their_bounds(void **state)
{
	const struct value before = { NULL, 100, 60, 140 }, after = { NULL, 120, 80, 160 };
	struct mean_change change = mean_change_of((struct value[]){ before, before, after, after },
						   (size_t[]){ 2, 2 });

	(void)state;
	assert_near(change.delta.number, 20, 1e-9);
	assert_true(change.delta.marks & VALUE_NOISE);
	assert_int_equal(change_judge(&change, 0.1), CHANGE_UNSURE);
}

static void noisy_runs_are_judged_by_their_spread(void **state)
{
	struct rng rng = { 2 };
	int false_alarms = 0, caught = 0, small_passed = 0;

	(void)state;
	for (int i = 0; i < TRIALS; i++) {
		struct mean_change same = draw(&rng, 5, 100, 15), slower = draw(&rng, 5, 125, 7);
		struct mean_change small = draw(&rng, 5, 105, 1);

		false_alarms += change_judge(&same, 0.1) == CHANGE_REGRESSION;
		caught += change_judge(&slower, 0.1) == CHANGE_REGRESSION;
		small_passed += change_judge(&small, 0.1) == CHANGE_WITHIN_LIMIT;
	}
	assert_in_range(false_alarms, 0, TRIALS * 3 / 100);
	assert_in_range(caught, TRIALS * 97 / 100, TRIALS);
	assert_in_range(small_passed, TRIALS * 99 / 100, TRIALS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bounds_hold_the_truth_19_times_in_20),
		cmocka_unit_test(runs_that_agree_by_chance_are_no_surer_than_their_bounds),
		cmocka_unit_test(noisy_runs_are_judged_by_their_spread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
