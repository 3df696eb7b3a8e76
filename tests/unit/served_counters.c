#include <stdlib.h>

#include "../../src/serve/counters.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"

static char *text_of(struct counters *counters)
{
	struct counters_position position = { 0 };
	struct strbuf text = { 0 };

	while (counters_write_next(counters, &position, &text))
		continue;
	return strbuf_take(&text);
}

static void add_cpu(struct counters *counters, const char *process, double share, unsigned minute)
{
	counters_add(counters,
		     &(struct increase){
			     COUNTER_CPU, { "/", process }, 1, share, NS_PER_S * 60 * minute });
}

static void add_many(struct counters *counters, const char *prefix, double share, unsigned minute)
{
	for (int i = 0; i < 1000; i++) {
		AUTO_FREE char *name = str_format("%s%d", prefix, i);

		add_cpu(counters, name, share, minute);
	}
}

static bool has_process(struct counters *counters, const char *process)
{
	AUTO_FREE char *text = text_of(counters);
	AUTO_FREE char *label = str_format("process=\"%s\"}", process);

	return strstr(text, label);
}

static void a_storm_stays_within_the_limit_and_nothing_is_lost(void **state)
{
	struct counters *counters = counters_new();
	unsigned series = 0;
	double sum = 0;

	(void)state;
	for (int i = 0; i < 3000; i++) {
		AUTO_FREE char *name = str_format("n%d", i);

		for (unsigned family = 0; family < COUNTER_FAMILY_COUNT; family++)
			counters_add(counters,
				     &(struct increase){ family, { name, name, name }, 1, 1 });
	}
	AUTO_FREE char *text = text_of(counters);

	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
		series += *line != '#';
		sum += *line == '#' ? 0 : strtod(strrchr(line, ' '), NULL);
	}
	assert_in_range(series, COUNTER_MAX_SERIES * 9 / 10, COUNTER_MAX_SERIES);
	assert_int_equal(sum, 3000 * COUNTER_FAMILY_COUNT);
	counters_free(counters);
}

static void small_processes_leave_room_for_large_ones(void **state)
{
	struct counters *counters = counters_new();

	(void)state;
	add_many(counters, "tiny", 0.001, 0);
	add_cpu(counters, "small", 0.02, 0);
	add_many(counters, "some", 0.02, 0);
	add_cpu(counters, "large", 0.5, 0);
	assert_true(has_process(counters, "small"));
	assert_true(has_process(counters, "large"));
	assert_false(has_process(counters, "tiny999"));
	counters_free(counters);
}

static void only_a_series_that_has_long_been_quiet_gives_way(void **state)
{
	struct counters *counters = counters_new();

	(void)state;
	add_many(counters, "old", 1, 1);
	add_cpu(counters, "old0", 1, 10);
	add_cpu(counters, "early", 1, 10);
	add_many(counters, "new", 1, 20);
	assert_false(has_process(counters, "early"));
	assert_true(has_process(counters, "old0"));
	assert_false(has_process(counters, "old1"));
	assert_true(has_process(counters, "new0"));
	counters_free(counters);
}

static void labels_are_escaped_and_unknown_amounts_left_out(void **state)
{
	struct counters *counters = counters_new();

	(void)state;
	counters_add(counters, &(struct increase){ COUNTER_CPU, { NULL, "a\"} 1\\" }, 0.25 });
	counters_add(counters, &(struct increase){ COUNTER_CPU, { NULL, "a\"} 1\\" }, NAN });
	counters_add(counters, &(struct increase){ COUNTER_CPU, { NULL, "a\"} 1\\" }, -1 });
	AUTO_FREE char *text = text_of(counters);

	assert_non_null(strstr(text, "total{cgroup=\"\",process=\"a\\\"} 1\\\\\"} 0.25\n"));
	assert_non_null(strstr(text, "\nsamptop_lost_samples_total 0\n"));
	assert_null(strstr(text, "wait"));
	counters_free(counters);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_storm_stays_within_the_limit_and_nothing_is_lost),
		cmocka_unit_test(small_processes_leave_room_for_large_ones),
		cmocka_unit_test(only_a_series_that_has_long_been_quiet_gives_way),
		cmocka_unit_test(labels_are_escaped_and_unknown_amounts_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
