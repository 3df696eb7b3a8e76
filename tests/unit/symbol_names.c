/* Symbols as people should see them, and the tables that find them. */
#include "../../src/symbols/elf/address_ranges.h"
#include "../../src/symbols/kernel/packed_symbols.h"
#include "../../src/symbols/symbol_name.h"
#include "../support/unit.h"
#include "samptop/base/rng.h"
#include "samptop/base/strings.h"

static void check_readable(const char *symbol, const char *expected)
{
	bool demangler_hung = false;
	AUTO_FREE char *name = symbol_name_readable(symbol, &demangler_hung);

	assert_string_equal(name, expected);
	assert_false(demangler_hung);
}

static void symbols_are_demangled_and_lose_versions_and_hashes(void **state)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "parse.part.0", "parse.part.0" },
		{ "parse.llvm.1234567", "parse" },
		{ "_Zebra", "_Zebra" },
		{ "_ZN4acme5IndexIilE3addERKil", "acme::Index<int, long>::add(int const&, long)" },
		{ "_Z3maxIiET_S0_S0_", "max<int>(int, int)" },
		{ "_Z4workv.cold", "work() [clone .cold]" },
		{ "_ZN4spin6engine13Mill$LT$T$GT$5grind17h8d1c7f0a92b3e456E",
		  "spin::engine::Mill<T>::grind" },
		{ "_RNvNtCs1234abcd_4spin6engine5grind", "spin::engine::grind" },
		{ "main.(*mill).grind", "main.(*mill).grind" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_readable(cases[i][0], cases[i][1]);
}

/* A<A<...>, A<...>>, whose text doubles with each level. */
static char *doubling_type(const char *prefix, int levels, const char *suffix)
{
	struct strbuf text = { 0 };

	strbuf_format(&text, "%s1AI", prefix);
	for (int i = 0; i < levels; i++)
		strbuf_add(&text, "S_I");
	strbuf_add(&text, "iiE");
	for (int i = 0; i < levels; i++)
		strbuf_format(&text, "S%c_E", i < 10 ? '0' + i : 'A' + i - 10);
	strbuf_add(&text, suffix);
	return strbuf_take(&text);
}

static void an_overlong_name_keeps_its_method(void **state)
{
	AUTO_FREE char *long_text = doubling_type("_ZN", 10, "3addEv");
	AUTO_FREE char *endless_text = doubling_type("_Z3add", 35, "");
	AUTO(strbuf_deinit) struct strbuf long_symbol = { 0 };

	(void)state;
	check_readable(long_text, "A<...>::add()");
	check_readable(endless_text, "add");
	strbuf_add(&long_symbol, "_ZN4acme3addE");
	for (int i = 0; i < 2000; i++)
		strbuf_add(&long_symbol, "i");
	check_readable(long_symbol.data, "acme::add");
}

static void a_symbol_that_hangs_the_demangler_is_left_as_it_is(void **state)
{
	AUTO_FREE char *pack = doubling_type("_Z1fDp", 35, "");
	const char *symbols[] = { pack, "_RNvC1a1fINvC1a1gFGzzzzzzzzzz_EuE" };

	(void)state;
#ifdef __SANITIZE_THREAD__
	skip_because("ThreadSanitizer holds signals back");
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
	skip_because("ThreadSanitizer holds signals back");
#endif
#endif
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		bool demangler_hung = false;
		AUTO_FREE char *name = symbol_name_readable(symbols[i], &demangler_hung);

		assert_string_equal(name, symbols[i]);
	}
}

static void the_familiar_alias_wins(void **state)
{
	static const char *const pairs[][2] = {
		{ "malloc", "__libc_malloc" },
		{ "__read_chk", "___r" },
		{ "memcpy@@GLIBC_2.14", "old@GLIBC_2.2" },
		{ "work", "work.localalias" },
		{ "__schedule_with_a_long_name", "__sched_text_start" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		assert_true(symbol_name_is_better(pairs[i][0], pairs[i][1]));
		assert_false(symbol_name_is_better(pairs[i][1], pairs[i][0]));
	}
}

static void address_ranges_find_the_innermost_that_contains_an_address(void **state)
{
	enum { COUNT = 500, BASE = 0x400000, STEP = 1 << 15, ROOM = 8000 };
	AUTO(address_ranges_deinit) struct address_ranges ranges = { .base = BASE };
	struct rng rng = { 1 };
	uint64_t starts[COUNT], sizes[COUNT];

	(void)state;
	for (uint32_t i = 0; i < COUNT; i++) {
		starts[i] = BASE + (uint64_t)rng_below(&rng, ROOM) * (STEP + 1);
		sizes[i] = 1 + rng_below(&rng, 30 * STEP);
		address_ranges_add(&ranges, starts[i], sizes[i], RANGE_PLAIN, i);
	}
	address_ranges_sort(&ranges);
	for (int round = 0; round < 5000; round++) {
		uint32_t near = rng_below(&rng, COUNT);
		uint64_t address =
			starts[near] + (round % 2 ? sizes[near] : 0) - rng_below(&rng, 2);
		const struct code_range *found = address_ranges_find(&ranges, address);
		int expected = -1;

		for (int i = 0; i < COUNT; i++)
			if (address - starts[i] < sizes[i] &&
			    (expected < 0 || starts[i] >= starts[expected]))
				expected = i;
		assert_int_equal(found ? (int)found->value : -1, expected);
	}
}

static void packed_symbols_give_back_what_was_added(void **state)
{
	enum { COUNT = 1000 };
	AUTO(packed_symbols_deinit) struct packed_symbols table = { 0 };
	struct rng rng = { 2 };
	uint64_t addresses[COUNT + 1] = { UINT64_C(0xffff000000000000) };
	struct packed_symbol found;

	(void)state;
	for (int i = 0; i < COUNT; i++) {
		AUTO_FREE char *name = str_format("function_%d", i);

		if (i % 3 == 0)
			packed_symbols_add(&table, addresses[i], "__alias");
		packed_symbols_add(&table, addresses[i], name);
		addresses[i + 1] =
			addresses[i] + 1 + (rng_next(&rng) >> (28 + rng_below(&rng, 36)));
	}
	packed_symbols_add(&table, addresses[COUNT], "last");
	for (int i = 0; i < 2 * COUNT; i++) {
		AUTO_FREE char *name = str_format("function_%d", i / 2);

		assert_true(packed_symbols_find(&table, addresses[(i + 1) / 2] - i % 2, &found));
		assert_string_equal(found.name, name);
		assert_int_equal(found.address, addresses[i / 2]);
	}
	assert_false(packed_symbols_find(&table, addresses[0] - 1, &found));
	assert_false(packed_symbols_find(&table, addresses[COUNT], &found));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_are_demangled_and_lose_versions_and_hashes),
		cmocka_unit_test(an_overlong_name_keeps_its_method),
		cmocka_unit_test(a_symbol_that_hangs_the_demangler_is_left_as_it_is),
		cmocka_unit_test(the_familiar_alias_wins),
		cmocka_unit_test(address_ranges_find_the_innermost_that_contains_an_address),
		cmocka_unit_test(packed_symbols_give_back_what_was_added),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
