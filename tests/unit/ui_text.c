/* The screen's fitting of names and columns. */
#include "../../src/ui/scroll.h"
#include "../support/unit.h"
#include "samptop/base/ellipsize.h"
#include "samptop/base/rng.h"
#include "samptop/base/text.h"
#include "samptop/base/wrap.h"
#include "samptop/present/widths.h"

static const char index_add[] = "acme::Index<std::string, long>::add(std::string const&, long)";

static void check_shortened(const char *name, int width, const char *expected)
{
	AUTO_FREE char *shortened = ellipsize_function(name, width);

	assert_string_equal(shortened, expected);
}

static void a_cpp_name_gives_up_its_parts_in_order(void **state)
{
	(void)state;
	check_shortened(index_add, 80, index_add);
	check_shortened(index_add, 40, "acme::Index<std::string, long>::add(..)");
	check_shortened(index_add, 30, "acme::Index<..>::add(..)");
	check_shortened(index_add, 20, "acme::Index<..>::add");
	check_shortened(index_add, 15, "Index<..>::add");
	check_shortened(index_add, 8, "add");
}

static void operators_keep_their_brackets(void **state)
{
	(void)state;
	check_shortened(
		"std::ostream& acme::operator<< <char>(std::ostream&, acme::Row<char> const&)", 26,
		"acme::operator<< <..>");
	check_shortened("acme::Pointer<acme::Row>::operator->() const", 24,
			"Pointer<..>::operator->");
	check_shortened("acme::Less<acme::Row>::operator()(Row const&, Row const&) const", 20,
			"Less<..>::operator()");
	check_shortened("operator new(unsigned long, std::nothrow_t const&)", 14, "operator new");
}

static void return_types_namespaces_and_clones_go_before_the_name(void **state)
{
	(void)state;
	check_shortened("void std::__introsort_loop<int*, long>(int*, int*, long) [clone .isra.0]",
			22, "__introsort_loop<..>");
	check_shortened("v8::LookupInRegularHolder<true>(v8::Map)", 22, "LookupInRegularHolder");
	check_shortened("(anonymous namespace)::Parser::next_token(int)", 20, "Parser::next_token");
}

static void rust_go_and_java_names_keep_the_method(void **state)
{
	(void)state;
	check_shortened("<alloc::vec::Vec<T, A> as core::ops::drop::Drop>::drop", 16,
			"Vec<..>::drop");
	check_shortened("rayon::iter::plumbing::bridge::{{closure}}", 22, "bridge::{{closure}}");
	check_shortened("github.com/acme/store/index.(*Tree).Insert", 16, "(*Tree).Insert");
	check_shortened("int java.util.HashMap.hash(java.lang.Object)", 14, "HashMap.hash");
	check_shortened("java.util.regex.Pattern$Start.match", 20, "Pattern$Start.match");
	check_shortened("py::Shape.third:/srv/shop/shapes.py", 16, "py::Shape.third");
}

static void names_without_scopes_keep_both_ends(void **state)
{
	(void)state;
	check_shortened("libcrypto.so.3+0x1a3a40", 18, "libcrypt..0x1a3a40");
	check_shortened("JS:*fib /srv/app/main.js:1:13", 20, "JS:*fib /..n.js:1:13");
}

static void any_name_shortens_to_safe_text_within_the_width(void **state)
{
	static const char *const parts[] = { "<",        ">", "(", ")",  "::",   " as ",
					     "operator", "{", "}", "[",  "]",    "日本",
					     ".",        "/", " ", "->", "name", "é" };
	struct rng rng = { 1 };

	(void)state;
	for (int round = 0; round < 20000; round++) {
		AUTO(strbuf_deinit) struct strbuf name = { 0 };
		int width = (int)rng_below(&rng, 30) - 2;

		for (uint32_t count = rng_below(&rng, 20); count; count--)
			strbuf_add(&name, parts[rng_below(&rng, ARRAY_SIZE(parts))]);
		AUTO_FREE char *shortened = ellipsize_function(strbuf_text(&name), width);

		assert_true(text_is_safe(shortened));
		assert_in_range(text_width(shortened), 0, width > 0 ? width : 0);
	}
}

static void paragraphs_break_at_spaces_newlines_or_the_edge(void **state)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };

	(void)state;
	text_wrap("one two three\nfour 日本語日本語", 7, &lines);
	AUTO_FREE char *text = strlist_join(&lines, "|");

	assert_string_equal(text, "one two|three|four|日本語|日本語");
}

static void columns_are_admitted_by_rank_and_share_the_rest(void **state)
{
	struct width_request widths[] = {
		{ 6, 6, 1 }, { 20, 20, 2 }, { 3, 3, 3 }, { 10, 12, 0 }, { 10, 90, 0 }
	};

	(void)state;
	widths_share(widths, ARRAY_SIZE(widths), 40);
	assert_int_equal(widths[0].width, 6);
	assert_int_equal(widths[1].width, 0);
	/* It would fit, but must not come and go in place of a better one. */
	assert_int_equal(widths[2].width, 0);
	assert_int_equal(widths[3].width, 12);
	assert_int_equal(widths[4].width, 22);
}

static void needed_columns_are_cut_rather_than_left_out(void **state)
{
	struct width_request widths[] = { { 6, 6, 0 }, { 4, 4, 1 }, { 20, 90, 0 } };

	(void)state;
	widths_share(widths, ARRAY_SIZE(widths), 15);
	assert_int_equal(widths[0].width, 6);
	assert_int_equal(widths[1].width, 0);
	assert_int_equal(widths[2].width, 9);
}

static void a_list_scrolls_no_more_than_its_cursor_needs(void **state)
{
	(void)state;
	assert_int_equal(scroll_top(5, 9, 100, 10), 5);
	assert_int_equal(scroll_top(5, 15, 100, 10), 6);
	assert_int_equal(scroll_top(5, 2, 100, 10), 2);
	assert_int_equal(scroll_top(50, 11, 12, 10), 2);
	assert_int_equal(scroll_step(3, -9, 5), 0);
	assert_int_equal(scroll_step(3, 9, 5), 4);
	assert_int_equal(scroll_step(3, 1, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cpp_name_gives_up_its_parts_in_order),
		cmocka_unit_test(operators_keep_their_brackets),
		cmocka_unit_test(return_types_namespaces_and_clones_go_before_the_name),
		cmocka_unit_test(rust_go_and_java_names_keep_the_method),
		cmocka_unit_test(names_without_scopes_keep_both_ends),
		cmocka_unit_test(any_name_shortens_to_safe_text_within_the_width),
		cmocka_unit_test(paragraphs_break_at_spaces_newlines_or_the_edge),
		cmocka_unit_test(columns_are_admitted_by_rank_and_share_the_rest),
		cmocka_unit_test(needed_columns_are_cut_rather_than_left_out),
		cmocka_unit_test(a_list_scrolls_no_more_than_its_cursor_needs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
