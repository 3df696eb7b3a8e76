/* Formulas: what they mean, and how wrong ones are refused. */
#include "samptop/ratio/formula.h"

#include <stdlib.h>

#include "../support/unit.h"
#include "samptop/base/strings.h"

#define FORMULA AUTO(formula_cleanup) struct formula

static double evaluate(const char *text, double first, double second)
{
	FORMULA *formula = formula_parse(text, NULL);

	assert_non_null(formula);
	return formula_evaluate(formula, (double[]){ first, second });
}

static void expect_refusal(const char *text, const char *message)
{
	struct error err;

	assert_null(formula_parse(text, &err));
	assert_int_equal(err.kind, ERROR_USAGE);
	assert_contains(err.text, message);
}

static char *repeat(const char *before, int count, const char *middle, const char *after)
{
	struct strbuf text = { 0 };

	for (int i = 0; i < count; i++)
		strbuf_add(&text, before);
	strbuf_add(&text, middle);
	for (int i = 0; i < count; i++)
		strbuf_add(&text, after);
	return strbuf_take(&text);
}

static void operators_bind_as_in_arithmetic(void **state)
{
	(void)state;
	assert_near(evaluate("1 + 2 * 3", 0, 0), 7, 0);
	assert_near(evaluate("(1+2)*3", 0, 0), 9, 0);
	assert_near(evaluate("8 - 4 - 2", 0, 0), 2, 0);
	assert_near(evaluate("8 / 4 / 2", 0, 0), 1, 0);
	assert_near(evaluate("2 * -3 - -.5e+1", 0, 0), -1, 0);
	assert_near(evaluate("MAX(1, min(9, 5, 7), 3)", 0, 0), 5, 0);
	assert_near(evaluate("1e3*[a]/[b]-[A]", 6, 3), 1994, 0);
}

static void what_is_unknown_never_becomes_a_number(void **state)
{
	static const char *const texts[] = {
		"1 / [a]",       "[a] / [a]",     "min(1, 1 / [a])",
		"max([a], [b])", "[a] + 0 * [b]", "1 / (1e300 * 1e300)",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_true(isnan(evaluate(texts[i], 0, NAN)));
	assert_false(signbit(evaluate("-[a]", 0, 0)));
}

static void prefixes_are_told_from_parts_of_names(void **state)
{
	static const struct {
		enum operand_kind kind;
		const char *name;
	} expected[] = {
		{ OPERAND_EVENT, "cycles" },    { OPERAND_EVENT, "cycles:u" },
		{ OPERAND_EVENT, "cs" },        { OPERAND_EVENT, "sched:sched_switch" },
		{ OPERAND_SELF, "Self" },       { OPERAND_TOTAL, "Total" },
		{ OPERAND_SECONDS, "seconds" }, { OPERAND_EVENT, "Instructions Retired" },
	};
	FORMULA *formula = formula_parse(
		"[ CPU : cycles ]+[cycles]+[cycles:u]+[os:cs]+[sched:sched_switch]+[callgraph:self]+"
		"[callgraph:Total]+[window:SECONDS]+[cpu:Instructions Retired]",
		NULL);

	(void)state;
	assert_int_equal(formula_operand_count(formula), ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_int_equal(formula_operand(formula, i)->kind, expected[i].kind);
		assert_string_equal(formula_operand(formula, i)->name, expected[i].name);
	}
	assert_int_equal(formula_operand(formula, 1)->position, 27);
}

static void numbers_are_filled_in_where_the_operands_stood(void **state)
{
	FORMULA *formula = formula_parse("100 * [os:a] / ([a] + [b])", NULL);
	AUTO_FREE char *filled = formula_fill(formula, (const char *[]){ "1.4G", "310M" });

	(void)state;
	assert_string_equal(filled, "100 * 1.4G / (1.4G + 310M)");
}

static void a_fault_is_reported_with_its_position(void **state)
{
	(void)state;
	expect_refusal("", "position 1: expected a number");
	expect_refusal("[a] /",
		       "position 6: expected a number, an [event] or '(', but the formula ends");
	expect_refusal("[a] [b]", "position 5: expected one of + - * /");
	expect_refusal("([a] + 1", "position 9: expected ')'");
	expect_refusal("1 + [a / [b]", "position 5: this '[' has no ']'");
	expect_refusal("2 * [cpu:]", "position 5: expected an event's name");
	expect_refusal("1 / page-faults",
		       "position 5: an event goes in brackets: write [page-faults]");
	expect_refusal("sqrt(2)", "position 1: unknown function 'sqrt'");
	expect_refusal("min(1)", "position 6: expected ','");
	expect_refusal("1.2.3", "position 1: '1.2.3' is not a number");
	expect_refusal("1e999", "is not a number");
	expect_refusal("[callgraph:Totl]", "did you mean [callgraph:Total]?");
	expect_refusal("1 \x1b[7m", "before '\\x1b[7m'");
}

static void the_limits_are_exact(void **state)
{
	/* This shape keeps the most values waiting at once. */
	AUTO_FREE char *deepest = repeat("1+1*max(0,", FORMULA_MAX_DEPTH, "1+1*1", ")");
	AUTO_FREE char *too_deep = repeat("(", FORMULA_MAX_DEPTH + 1, "1", ")");
	AUTO_FREE char *longest = repeat(" ", FORMULA_MAX_LENGTH - 1, "1", "");
	AUTO_FREE char *too_long = repeat(" ", FORMULA_MAX_LENGTH, "1", "");
	AUTO(strbuf_deinit) struct strbuf many = { 0 };

	(void)state;
	assert_near(evaluate(deepest, 0, 0), FORMULA_MAX_DEPTH + 2, 0);
	expect_refusal(too_deep, "at most 32 levels");
	assert_near(evaluate(longest, 0, 0), 1, 0);
	expect_refusal(too_long, "at most 1024 characters");
	for (int i = 0; i < FORMULA_MAX_OPERANDS; i++)
		strbuf_format(&many, "%s[e%d]", i ? "+" : "", i);
	FORMULA *most = formula_parse(many.data, NULL);

	assert_non_null(most);
	strbuf_add(&many, "+[more]");
	expect_refusal(many.data, "at most 32 different events");
}

static void a_definition_splits_at_its_first_equals_sign(void **state)
{
	AUTO_FREE char *name = NULL, *formula = NULL, *bare = NULL, *none = NULL;

	(void)state;
	assert_true(formula_split_definition(" PF/ms = [cpu/event=1/] ", &name, &formula, NULL));
	assert_string_equal(name, "PF/ms");
	assert_string_equal(formula, "[cpu/event=1/]");
	assert_true(formula_split_definition("CPI", &bare, &none, NULL));
	assert_string_equal(bare, "CPI");
	assert_null(none);
}

static void a_name_must_work_as_a_column(void **state)
{
	static const char *const cases[][2] = {
		{ "=1", "needs a name" },       { "[a]/[b]", "write NAME=FORMULA" },
		{ "a:b=1", "cannot name" },     { "a,b=1", "cannot name" },
		{ "a>b=1", "cannot name" },     { "-a=1", "cannot name" },
		{ "samples=1", "is a column" }, { "x=1+", "ratio x: position 3" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *name, *formula;
		struct error err;

		assert_false(formula_split_definition(cases[i][0], &name, &formula, &err));
		assert_contains(err.text, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operators_bind_as_in_arithmetic),
		cmocka_unit_test(what_is_unknown_never_becomes_a_number),
		cmocka_unit_test(prefixes_are_told_from_parts_of_names),
		cmocka_unit_test(numbers_are_filled_in_where_the_operands_stood),
		cmocka_unit_test(a_fault_is_reported_with_its_position),
		cmocka_unit_test(the_limits_are_exact),
		cmocka_unit_test(a_definition_splits_at_its_first_equals_sign),
		cmocka_unit_test(a_name_must_work_as_a_column),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
