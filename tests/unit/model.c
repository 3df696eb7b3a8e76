/* Event names, the name tables and the queue. */
#include "../support/unit.h"
#include "samptop/base/text.h"
#include "samptop/base/thread.h"
#include "samptop/model/interval.h"
#include "samptop/model/record_queue.h"

static void aliases_case_and_dots_name_the_same_event(void **state)
{
	(void)state;
	assert_true(event_same_name("Clockticks", "CYCLES"));
	assert_true(event_same_name("instructions retired", "INST_RETIRED:ANY"));
	assert_true(event_same_name("cycles:u", "clockticks:U"));
	assert_true(event_same_name("DTLB_MISSES.ANY", "dtlb_misses:any"));
	assert_false(event_same_name("cycles:u", "cycles"));
	assert_false(event_same_name("INST_RETIRED.ANY_P", "instructions"));
	assert_false(event_same_name("faults", "cs"));
	assert_false(event_same_name("faults", "major-faults"));
}

static void entries_keep_their_number_and_address_as_tables_grow(void **state)
{
	struct names *names = names_new();
	uint32_t first = names_add_location(names, &(struct location){ .offset = 1 });
	const struct location *address = names_location(names, first);

	(void)state;
	for (uint32_t i = 0; i < 20000; i++)
		assert_int_equal(
			names_add_location(names, &(struct location){ .offset = i % 10000 }),
			i % 10000);
	assert_ptr_equal(names_location(names, first), address);
	assert_int_equal(names_location(names, 9999)->offset, 9999);
	names_seal(names);
	assert_int_equal(names_add_location(names, address), 10000);
	names_unref(names);
}

static void strings_are_stored_safe_and_within_the_limit(void **state)
{
	struct names *names = names_new();
	AUTO_FREE char *huge = memset(mem_new(100001, 1), '\n', 100000);
	const char *stored = names_string(names, names_add_string(names, huge));

	(void)state;
	assert_int_equal(strlen(stored), NAMES_MAX_STRING);
	assert_true(text_is_safe(stored) && text_ends_with(stored, "..."));
	assert_int_equal(names_add_string(names, ""), 0);
	names_unref(names);
}

static void a_line_is_not_asked_unknown_or_known(void **state)
{
	struct names *names = names_new();
	uint32_t location = names_add_location(names, &(struct location){ .offset = 1 });

	(void)state;
	assert_int_equal(names_line(names, location).state, LINE_NOT_ASKED);
	names_set_line(names, location, NULL, 0);
	assert_int_equal(names_line(names, location).state, LINE_UNKNOWN);
	names_set_line(names, location, "/src/a.c", 88);
	assert_string_equal(names_line(names, location).file, "/src/a.c");
	assert_int_equal(names_line(names, location).line, 88);
	names_unref(names);
}

static void a_full_feed_refuses_samples_but_not_an_intervals_end(void **state)
{
	struct record_queue *queue = record_queue_new(1 << 20);
	size_t added = 0, read = 0;

	(void)state;
	while (record_queue_add(queue, RECORD_SAMPLE, 1024))
		added++;
	assert_in_range(added, 1024, 1300);
	assert_non_null(record_queue_add(queue, RECORD_END, sizeof(struct record_interval)));
	record_queue_close(queue);
	while (record_queue_next(queue, true))
		read++;
	assert_int_equal(read, added + 1);
	record_queue_free(queue);
}

enum { RECORD_COUNT = 100000 };

static void *write_numbered_records(void *queue)
{
	for (uint32_t i = 0; i < RECORD_COUNT;) {
		struct record_task *record =
			record_queue_add(queue, RECORD_FORK, sizeof *record + i % 50);

		if (record)
			record->pid = i++;
		if (i % 777 == 0)
			record_queue_flush(queue);
	}
	record_queue_close(queue);
	return NULL;
}

static void records_cross_threads_whole_and_in_order(void **state)
{
	struct record_queue *queue = record_queue_new(1 << 20);
	pthread_t writer = thread_start("writer", write_numbered_records, queue);
	uint32_t expected = 0;

	(void)state;
	for (const struct record *record; (record = record_queue_next(queue, true));)
		assert_int_equal(((const struct record_task *)record)->pid, expected++);
	assert_int_equal(expected, RECORD_COUNT);
	pthread_join(writer, NULL);
	record_queue_free(queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(aliases_case_and_dots_name_the_same_event),
		cmocka_unit_test(entries_keep_their_number_and_address_as_tables_grow),
		cmocka_unit_test(strings_are_stored_safe_and_within_the_limit),
		cmocka_unit_test(a_line_is_not_asked_unknown_or_known),
		cmocka_unit_test(a_full_feed_refuses_samples_but_not_an_intervals_end),
		cmocka_unit_test(records_cross_threads_whole_and_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
