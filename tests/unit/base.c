/* Safe text, containers, units, jobs and files. */
#include <fcntl.h>

#include "../support/unit.h"
#include "samptop/base/clock.h"
#include "samptop/base/cursor.h"
#include "samptop/base/file.h"
#include "samptop/base/intern.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/keyset.h"
#include "samptop/base/leb128.h"
#include "samptop/base/rng.h"
#include "samptop/base/strings.h"
#include "samptop/base/text.h"
#include "samptop/base/units.h"

static void controls_and_broken_characters_are_escaped(void **state)
{
	static const char *const cases[][2] = {
		{ "a) R (b c", "a) R (b c" },
		{ "x\ny", "x\\x0ay" },
		{ "\033[7mrev", "\\x1b[7mrev" },
		{ "\xc2\x9b[7m", "\\xc2\\x9b[7m" },
		{ "日本語", "日本語" },
		{ "日本\xe8\xaa", "日本\\xe8\\xaa" },
		{ "\xc0\xaf", "\\xc0\\xaf" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" },
		{ "a\xe2\x80\xa8z", "a\\xe2\\x80\\xa8z" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *safe = text_safe(cases[i][0]);

		assert_string_equal(safe, cases[i][1]);
	}
}

static void any_bytes_become_text_that_stays_as_it_is(void **state)
{
	struct rng rng = { 1 };

	(void)state;
	for (int round = 0; round < 5000; round++) {
		char raw[12] = { 0 };

		for (size_t i = 0; i + 1 < sizeof raw; i++)
			raw[i] = (char)(1 + rng_below(&rng, 255));
		AUTO_FREE char *once = text_safe(raw), *twice = text_safe(once);

		assert_string_equal(once, twice);
		for (const char *at = once; *at; at++)
			assert_true((unsigned char)*at >= 0x20 && *at != 0x7f);
	}
}

static void width_counts_terminal_columns(void **state)
{
	(void)state;
	assert_int_equal(text_width("abc"), 3);
	assert_int_equal(text_width("日本語"), 6);
	assert_int_equal(text_width("e\xcc\x81"), 1);
	assert_int_equal(text_clip("日本語", 7), 6);
	assert_int_equal(text_clip("abc", 7), 3);
}

static void si_numbers_keep_two_digits_and_never_reach_a_thousand(void **state)
{
	static const struct {
		double value;
		const char *text;
	} cases[] = { { 0, "0" },       { 7, "7" },       { 999, "999" },    { 999.6, "1.0k" },
		      { 1234, "1.2k" }, { 9960, "10k" },  { 930e6, "930M" }, { -2.5e9, "-2.5G" },
		      { NAN, "-" },     { INFINITY, "-" } };
	char text[TEXT_NUMBER_SIZE];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(text_si(text, cases[i].value), cases[i].text);
}

static void numbers_must_be_whole_words(void **state)
{
	static const char *const wrong[] = { "", "-1", " 1", "1x", "0x", "99999999999999999999" };
	uint64_t number;
	double real;

	(void)state;
	assert_true(text_to_u64("0x4d2", &number) && number == 1234);
	assert_true(text_to_u64("010", &number) && number == 10);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(text_to_u64(wrong[i], &number));
	assert_false(text_to_double("nan", &real));
	assert_false(text_to_double("1e999", &real));
}

static const char *nearest_to(const char *wanted)
{
	struct nearest nearest = { .wanted = wanted };

	nearest_offer(&nearest, "cycles");
	nearest_offer(&nearest, "page-faults");
	nearest_offer(&nearest, "major-faults");
	return nearest.best;
}

static void only_a_close_name_is_suggested(void **state)
{
	(void)state;
	assert_string_equal(nearest_to("cylces"), "cycles");
	assert_string_equal(nearest_to("PageFault"), "page-faults");
	assert_string_equal(nearest_to("major"), "major-faults");
	assert_null(nearest_to("branches"));
}

static void lists_split_outside_brackets_only(void **state)
{
	AUTO(strlist_deinit) struct strlist parts = { 0 };

	(void)state;
	strlist_split(&parts, " a ,, Samples[x,y],min(1,2) ,", ',');
	AUTO_FREE char *joined = strlist_join(&parts, "|");

	assert_string_equal(joined, "a|Samples[x,y]|min(1,2)");
}

static void sets_number_their_items_in_order_of_arrival(void **state)
{
	AUTO(keyset_deinit) struct keyset set;
	AUTO(intern_deinit) struct intern strings = { 0 };

	(void)state;
	keyset_init(&set, sizeof(uint32_t), 2 * sizeof(uint32_t));
	for (uint32_t i = 0; i < 30000; i++) {
		uint32_t number = i % 10000, key = number << 12;
		AUTO_FREE char *text = str_format("name %u", number);
		bool added;

		assert_int_equal(keyset_add(&set, &key, &added), number);
		assert_int_equal(added, i < 10000);
		assert_int_equal(((uint32_t *)keyset_item(&set, number))[1]++, i / 10000);
		assert_int_equal(intern_add(&strings, text), number);
		assert_string_equal(intern_text(&strings, number), text);
	}
	keyset_clear(&set);
	assert_int_equal(keyset_find(&set, &(uint32_t){ 0 }), KEYSET_NONE);
}

static bool is_number(const void *numbers, uint32_t id, const void *key)
{
	return ((const int *)numbers)[id] == *(const int *)key;
}

static void items_with_one_hash_are_told_apart(void **state)
{
	AUTO(hash_index_deinit) struct hash_index index = { 0 };
	int numbers[100];

	(void)state;
	for (uint32_t id = 0; id < ARRAY_SIZE(numbers); id++) {
		numbers[id] = 7 * (int)id;
		hash_index_add(&index, UINT32_MAX, id);
	}
	for (int key = 0; key < 700; key++)
		assert_int_equal(hash_index_find(&index, UINT32_MAX, is_number, numbers, &key),
				 key % 7 ? HASH_INDEX_NONE : (uint32_t)key / 7);
}

static void leb128_reads_back_at_every_length(void **state)
{
	(void)state;
	for (unsigned bits = 1; bits <= 64; bits++) {
		uint64_t number = UINT64_MAX >> (64 - bits);
		uint8_t bytes[LEB128_MAX_BYTES];
		size_t size = leb128_encode(bytes, number);
		struct cursor whole = cursor_over(bytes, size), cut = cursor_over(bytes, size - 1);

		assert_int_equal(size, (bits + 6) / 7);
		assert_int_equal(cursor_unsigned(&whole), number);
		assert_true(cursor_unsigned(&cut) == 0 && cut.failed);
	}
}

static void times_take_one_unit_or_several_from_the_largest_down(void **state)
{
	static const struct {
		const char *text;
		uint64_t ms;
	} right[] = { { "90", 90000 },    { "0.5", 500 },      { "500ms", 500 },
		      { "1m30s", 90000 }, { "1m30", 90000 },   { "1H 30 Min", 5400000 },
		      { "1.5 m", 90000 }, { "1s500ms", 1500 }, { "1d", 86400000 } };
	static const char *const wrong[] = { "",     "s",     "-1",   "1x",    "30s1m", "1s1s",
					     "1 30", "1m-1s", "1e30", "1m30x", "nan" };
	uint64_t ns;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(right); i++) {
		assert_true(units_parse_time(right[i].text, &ns, NULL));
		assert_int_equal(ns, right[i].ms * NS_PER_MS);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(units_parse_time(wrong[i], &ns, NULL));
}

static void append_job(void *log, void *text)
{
	strbuf_add(log, text);
}

static void jobs_run_in_order_and_none_is_dropped(void **state)
{
	AUTO(strbuf_deinit) struct strbuf log = { 0 };
	struct job_queue *queue = job_queue_new("test", 1, &log);
	char texts[][2] = { "a", "b", "c", "d" };

	(void)state;
	for (size_t i = 0; i < 3; i++)
		job_queue_add(queue, append_job, texts[i]);
	job_queue_wait(queue);
	assert_string_equal(strbuf_text(&log), "abc");
	job_queue_add(queue, append_job, texts[3]);
	job_queue_free(queue);
	assert_string_equal(strbuf_text(&log), "abcd");
}

static void sleep_until_needed(void *log, void *queue)
{
	strbuf_add(log, job_queue_sleep(queue, INT64_MAX, true) ? "slept " : "needed ");
}

static void sleep_until_closing(void *log, void *queue)
{
	strbuf_add(log, job_queue_sleep(queue, 0, false) || job_queue_is_closing(queue) ? "" : "?");
	job_queue_sleep(queue, INT64_MAX, false);
	strbuf_add(log, job_queue_is_closing(queue) ? "closing " : "early ");
}

static void a_sleeping_job_wakes_for_another_a_waiter_or_the_end(void **state)
{
	AUTO(strbuf_deinit) struct strbuf log = { 0 };
	struct job_queue *queue = job_queue_new("test", 0, &log);

	(void)state;
	job_queue_add(queue, sleep_until_needed, queue);
	job_queue_add(queue, sleep_until_needed, queue);
	job_queue_wait(queue);
	job_queue_add(queue, sleep_until_closing, queue);
	job_queue_add(queue, sleep_until_needed, queue);
	job_queue_free(queue);
	assert_string_equal(strbuf_text(&log), "needed needed closing needed ");
}

static void an_error_keeps_its_lines_and_kind_but_no_escapes(void **state)
{
	struct error err;

	(void)state;
	error_usage(&err, "no event %s\nsee the list", "\033[2J");
	error_wrap(&err, "-e");
	assert_string_equal(err.text, "-e: no event \\x1b[2J\nsee the list");
	assert_int_equal(err.kind, ERROR_USAGE);
}

static void only_regular_files_within_the_limit_are_read(void **state)
{
	AUTO(scratch_remove) char *folder = scratch_new();
	AUTO_FREE char *fifo = str_format("%s/fifo", folder), *file = str_format("%s/file", folder);
	struct error err;

	(void)state;
	scratch_write(folder, "file", "12345");
	assert_int_equal(mkfifo(fifo, 0600), 0);
	AUTO_FREE char *text = file_read(file, 5, NULL, &err);

	assert_string_equal(text, "12345");
	assert_null(file_read(file, 4, NULL, &err));
	assert_contains(err.text, "limit");
	assert_null(file_read(fifo, 5, NULL, &err));
	assert_contains(err.text, "not a regular file");
	assert_int_equal(file_open_regular(AT_FDCWD, "/dev/zero", NULL), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(controls_and_broken_characters_are_escaped),
		cmocka_unit_test(any_bytes_become_text_that_stays_as_it_is),
		cmocka_unit_test(width_counts_terminal_columns),
		cmocka_unit_test(si_numbers_keep_two_digits_and_never_reach_a_thousand),
		cmocka_unit_test(numbers_must_be_whole_words),
		cmocka_unit_test(only_a_close_name_is_suggested),
		cmocka_unit_test(lists_split_outside_brackets_only),
		cmocka_unit_test(sets_number_their_items_in_order_of_arrival),
		cmocka_unit_test(items_with_one_hash_are_told_apart),
		cmocka_unit_test(leb128_reads_back_at_every_length),
		cmocka_unit_test(times_take_one_unit_or_several_from_the_largest_down),
		cmocka_unit_test(jobs_run_in_order_and_none_is_dropped),
		cmocka_unit_test(a_sleeping_job_wakes_for_another_a_waiter_or_the_end),
		cmocka_unit_test(an_error_keeps_its_lines_and_kind_but_no_escapes),
		cmocka_unit_test(only_regular_files_within_the_limit_are_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
