/* Rows with equally many samples keep their lines from one refresh to the next. */
#include "../../src/ui/stable_order.h"
#include "../support/reports.h"
#include "../support/unit.h"

enum { LINES = 12 };

/* One hot function, and the functions `first` to `end` with a sample each. */
static struct report *report_of(const char *hot, int first, int end)
{
	struct synthetic_run *run = synthetic_new("cpu-clock");

	synthetic_add(run, &(struct spot){ .function = hot, .samples = 100 });
	for (int i = first; i < end; i++) {
		AUTO_FREE char *name = str_format("f%d", i);

		synthetic_add(run, &(struct spot){ .function = name });
	}
	synthetic_tick(run);
	struct report *report =
		report_new(synthetic_timeline(run), &(struct query){ BY_FUNCTION, SPAN_ALL }, NULL);

	synthetic_free(run);
	return report;
}

static void ties_keep_their_lines_but_never_outrank_a_busier_row(void **state)
{
	struct report *before = report_of("old", 0, 20), *after = report_of("new", 0, 60);
	AUTO(stable_order_forget) struct stable_order stable_order = { 0 };
	struct column samples;

	(void)state;
	assert_true(report_column(after, "Samples", &samples, NULL));
	/* As if a row that now has one sample had been on top. */
	report_swap_rows(before, 0, 20);
	stable_order_remember(&stable_order, before, 0, LINES);
	stable_order_restore(&stable_order, after, &samples);
	assert_string_equal(report_row(after, 0).function, "new");
	for (size_t row = 1; row < LINES; row++)
		assert_string_equal(report_row(after, row).function,
				    report_row(before, row).function);
	report_free(before);
	report_free(after);
}

static void free_lines_go_to_the_rows_that_will_stay_longest(void **state)
{
	struct report *before = report_of("hot", 0, 20), *after = report_of("hot", 20, 99);
	AUTO(stable_order_forget) struct stable_order stable_order = { 0 };
	struct column samples;

	(void)state;
	assert_true(report_column(after, "Samples", &samples, NULL));
	stable_order_remember(&stable_order, before, 0, 2);
	stable_order_restore(&stable_order, after, &samples);
	assert_string_equal(report_row(after, 0).function, "hot");
	assert_string_equal(report_row(after, 1).function, "f98");
	report_free(before);
	report_free(after);
}

static struct report *report_of_modules(const char *function, const char *const *modules)
{
	struct synthetic_run *run = synthetic_new("cpu-clock");

	for (; *modules; modules++)
		synthetic_add(run, &(struct spot){ .module = *modules, .function = function });
	synthetic_tick(run);
	struct report *report = synthetic_report(run, (struct query){ BY_FUNCTION }, NULL);

	synthetic_free(run);
	return report;
}

static void a_new_row_takes_the_line_of_one_from_its_module(void **state)
{
	static const char *const modules[] = { "a", "b", "c", "d", "e", "f", NULL };
	struct report *before = report_of_modules("old", modules);
	struct report *after = report_of_modules("new", modules);
	AUTO(stable_order_forget) struct stable_order stable_order = { 0 };
	struct column samples;

	(void)state;
	assert_true(report_column(after, "Samples", &samples, NULL));
	stable_order_remember(&stable_order, before, 0, report_row_count(before));
	stable_order_restore(&stable_order, after, &samples);
	for (size_t row = 0; modules[row]; row++)
		assert_string_equal(report_row(after, row).module, report_row(before, row).module);
	report_free(before);
	report_free(after);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ties_keep_their_lines_but_never_outrank_a_busier_row),
		cmocka_unit_test(free_lines_go_to_the_rows_that_will_stay_longest),
		cmocka_unit_test(a_new_row_takes_the_line_of_one_from_its_module),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
