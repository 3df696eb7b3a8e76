/* Tables as text, CSV and JSON, and folded stacks. */
#include "samptop/export/export.h"

#include "../support/synthetic_run.h"
#include "../support/unit.h"

#define TEXT(string)                                                                               \
	{                                                                                          \
		.text = (string), .number = NAN                                                    \
	}
#define NUMBER(value, marked)                                                                      \
	{                                                                                          \
		.number = (value), .marks = (marked)                                               \
	}

enum { COLUMNS = 3 };

struct fixed_table {
	struct table table;
	const struct value (*rows)[COLUMNS];
};

static struct value fixed_value(const struct table *table, size_t row, size_t column)
{
	return ((const struct fixed_table *)table)->rows[row][column];
}

/* Prints the first `column_count` of a name, a count and a ratio. */
static char *print(const char *format, const struct value (*rows)[COLUMNS], size_t row_count,
		   size_t column_count)
{
	struct table_column columns[COLUMNS] = {
		{ (char *)"function", (char *)"Function", true },
		{ (char *)"Samples:dec", (char *)"Samples", false, STYLE_INTEGER },
		{ (char *)"CPI", (char *)"CPI", false, STYLE_RATIO },
	};
	struct fixed_table fixed = { { columns, column_count, row_count, fixed_value }, rows };
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	export_table_format(format, NULL)->write(out, &fixed.table);
	fclose(out);
	return text;
}

#define assert_prints(format, rows, expected)                                                      \
	do {                                                                                       \
		AUTO_FREE char *printed = print(format, rows, ARRAY_SIZE(rows), COLUMNS);          \
                                                                                                   \
		assert_string_equal(printed, expected);                                            \
	} while (0)

static const struct value plain_rows[][COLUMNS] = {
	{ TEXT("日本語"), NUMBER(123456789012.4, 0), NUMBER(1.25, 0) },
	{ TEXT(NULL), NUMBER(0, 0), NUMBER(NAN, VALUE_THIN) },
};

static void a_text_table_lines_up_by_display_width(void **state)
{
	(void)state;
	assert_prints("Table", plain_rows,
		      "Function       Samples   CPI\n"
		      "日本語    123456789012  1.25\n"
		      "-                    0     -\n");
}

static void marks_leave_the_digits_in_line_and_get_a_legend(void **state)
{
	static const struct value rows[][COLUMNS] = {
		{ TEXT("a"), NUMBER(5, VALUE_NOISE), NUMBER(4.5, VALUE_OVER) },
		{ TEXT("b"), NUMBER(6, 0), NUMBER(1.5, VALUE_THIN) },
	};

	(void)state;
	assert_prints("table", rows,
		      "Function  Samples     CPI\n"
		      "a               5?   4.50!\n"
		      "b               6   ~1.50\n"
		      "\n"
		      "~ too few samples to trust   ! over its threshold   "
		      "? change within the noise\n");
}

static void a_long_name_is_cut_unless_it_comes_last(void **state)
{
	AUTO(strbuf_deinit) struct strbuf name = { 0 };
	AUTO(strlist_deinit) struct strlist lines = { 0 };

	(void)state;
	for (int i = 0; i < 100; i++)
		strbuf_format(&name, "語%d", i);
	const struct value rows[][COLUMNS] = { { TEXT(name.data), NUMBER(1, 0) },
					       { TEXT("short"), NUMBER(2, 0) } };
	AUTO_FREE char *cut = print("table", rows, 2, 2), *whole = print("table", rows, 2, 1);

	strlist_split(&lines, cut, '\n');
	assert_int_equal(lines.count, 4);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(text_width(lines.items[i]), 69);
	assert_contains(lines.items[1], "語0語1");
	assert_contains(lines.items[1], "語98語99");
	assert_contains(lines.items[3], "names are cut");
	assert_contains(whole, name.data);
}

static void a_long_function_keeps_its_own_name(void **state)
{
	static const struct value rows[][COLUMNS] = {
		{ TEXT("Index<std::basic_string<char>, std::allocator<char>, long>::add(char const*, long)"),
		  NUMBER(1, 0) },
	};
	AUTO_FREE char *text = print("table", rows, 1, 2);

	(void)state;
	assert_contains(text, "Index<..>::add(..) ");
}

static void csv_and_json_hold_plain_numbers_and_no_false_zeros(void **state)
{
	(void)state;
	assert_prints("csv", plain_rows,
		      "function,Samples:dec,CPI\n日本語,123456789012,1.25\n,0,\n");
	assert_prints(
		"json", plain_rows,
		"[\n"
		"  {\"function\": \"日本語\", \"Samples:dec\": 123456789012, \"CPI\": 1.25},\n"
		"  {\"function\": null, \"Samples:dec\": 0, \"CPI\": null}\n"
		"]\n");
}

static void csv_text_stays_text(void **state)
{
	static const struct value rows[][COLUMNS] = {
		{ TEXT("=1+1"), NUMBER(-3, 0), NUMBER(-0.5, 0) },
		{ TEXT(" @x"), NUMBER(-0.2, 0), NUMBER(INFINITY, 0) },
		{ TEXT("f(a, \"b\")"), NUMBER(1e30, 0), NUMBER(2, 0) },
	};

	(void)state;
	assert_prints("csv", rows,
		      "function,Samples:dec,CPI\n"
		      "\"'=1+1\",-3,-0.5\n"
		      "\"' @x\",0,\n"
		      "\"f(a, \"\"b\"\")\",1e+30,2\n");
}

static void no_rows_and_empty_rows_still_parse(void **state)
{
	AUTO_FREE char *json = print("json", NULL, 0, 1), *csv = print("csv", plain_rows + 1, 1, 1);

	(void)state;
	assert_string_equal(json, "[]\n");
	assert_string_equal(csv, "function\n\"\"\n");
}

static void an_unknown_format_is_wrong_usage(void **state)
{
	struct error err;

	(void)state;
	assert_null(export_table_format("xml", &err));
	assert_contains(err.text, "table, csv or json");
	assert_null(export_profile_format("svg", &err));
	assert_int_equal(err.kind, ERROR_USAGE);
}

/* The folded stacks, or the error. */
static char *fold(struct synthetic_run *run, const char *event)
{
	struct error err;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!export_profile_format("folded", NULL)
		     ->write(out, synthetic_timeline(run), &(struct query){ .span = SPAN_ALL },
			     event, &err))
		fputs(err.text, out);
	fclose(out);
	return text;
}

static void folded_stacks_have_one_line_for_each_path(void **state)
{
	struct synthetic_run *run = synthetic_new("cpu-clock,page-faults");

	(void)state;
	for (uint32_t i = 1; i <= 2; i++)
		synthetic_add(run, &(struct spot){ .thread = "w;1",
						   .tid = i,
						   .stack = "main;run",
						   .function = "f<[u8; 4]>",
						   .file = "a.rs",
						   .line = i });
	synthetic_add(run, &(struct spot){ .stack = "", .samples = 3 });
	synthetic_add(run,
		      &(struct spot){ .stack = "main", .function = "g", .event = "page-faults" });
	synthetic_tick(run);
	AUTO_FREE char *time = fold(run, NULL), *faults = fold(run, "Faults");
	AUTO_FREE char *refusal = fold(run, "cycles");

	assert_string_equal(time, "app;main 3000000\napp;w:1;main;run;f<[u8: 4]> 2000000\n");
	assert_string_equal(faults, "app;main;g 1000\n");
	assert_contains(refusal, "cycles");
	assert_contains(refusal, "page-faults");
	synthetic_free(run);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_text_table_lines_up_by_display_width),
		cmocka_unit_test(marks_leave_the_digits_in_line_and_get_a_legend),
		cmocka_unit_test(a_long_name_is_cut_unless_it_comes_last),
		cmocka_unit_test(a_long_function_keeps_its_own_name),
		cmocka_unit_test(csv_and_json_hold_plain_numbers_and_no_false_zeros),
		cmocka_unit_test(csv_text_stays_text),
		cmocka_unit_test(no_rows_and_empty_rows_still_parse),
		cmocka_unit_test(an_unknown_format_is_wrong_usage),
		cmocka_unit_test(folded_stacks_have_one_line_for_each_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
