/* Event names, the tables of names, carrying their entries, and the queue of records. */
#include "../support/dump_interval.h"
#include "../support/synthetic_run.h"
#include "../support/unit.h"
#include "samptop/base/text.h"
#include "samptop/base/thread.h"
#include "samptop/model/interval.h"
#include "samptop/model/names_map.h"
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

static struct cell carry_cell(struct names_map *map, struct cell cell)
{
	cell.task = names_map_carry(map, NAMES_TASKS, cell.task);
	cell.location = names_map_carry(map, NAMES_LOCATIONS, cell.location);
	cell.caller = names_map_carry(map, NAMES_LOCATIONS, cell.caller);
	cell.stack = names_map_carry(map, NAMES_STACKS, cell.stack);
	cell.detail = names_map_carry(map, NAMES_DETAILS, cell.detail);
	return cell;
}

static void entries_read_the_same_in_the_names_that_they_are_carried_into(void **state)
{
	struct synthetic_run *from = synthetic_new("cpu-clock"), *to = synthetic_new("cpu-clock");
	struct names_map *map = names_map_new(from->names, to->names);
	const struct spot wait = { .stack = "main;run",
				   .call_sites = "12;40",
				   .file = "app.c",
				   .cgroup = "/a",
				   .reason = "lock",
				   .holder = "loader" };

	(void)state;
	from->plan->stacks = STACKS_FP;
	synthetic_scatter(from, 200, 50);
	synthetic_add(from, &wait);
	synthetic_add(to, &wait);
	struct cell carried = { 0 };

	for (size_t i = 0; i < from->interval->cell_count; i++) {
		carried = carry_cell(map, from->interval->cells[i]);
		AUTO_FREE char *before = dump_cell(from->names, &from->interval->cells[i]);
		AUTO_FREE char *after = dump_cell(to->names, &carried);

		assert_string_equal(after, before);
	}
	/* The last is one that the destination already had. */
	assert_memory_equal(&carried, to->interval->cells, sizeof carried);
	names_map_free(map);
	synthetic_free(from);
	synthetic_free(to);
}

static void a_carried_stack_brings_its_callers_lines_and_nothing_else(void **state)
{
	struct synthetic_run *run = synthetic_new("cpu-clock");
	struct names *fresh = names_new();
	struct names_map *map = names_map_new(run->names, fresh);

	(void)state;
	synthetic_add(run, &(struct spot){ .function = "other", .stack = "start" });
	synthetic_add(run, &(struct spot){ .function = "wait",
					   .stack = "main",
					   .call_sites = "12",
					   .file = "app.c" });
	uint32_t stack = names_map_carry(map, NAMES_STACKS, run->interval->cells[1].stack);
	struct source_line line = names_line(fresh, names_stack(fresh, stack)->call_site);

	assert_string_equal(line.file, "app.c");
	assert_int_equal(line.line, 12);
	assert_int_equal(names_count(fresh, NAMES_STACKS), 3);
	assert_int_equal(names_count(fresh, NAMES_FUNCTIONS), 3);
	assert_int_equal(names_map_find(map, NAMES_STACKS, run->interval->cells[0].stack), 0);
	names_map_free(map);
	names_unref(fresh);
	synthetic_free(run);
}

static void carrying_takes_no_call_for_each_frame(void **state)
{
	enum { DEPTH = 500000 };
	struct names *from = names_new(), *to = names_new();
	struct names_map *map = names_map_new(from, to);

	(void)state;
	names_seal(to);
	for (uint32_t caller = 0; caller < DEPTH; caller++)
		names_append(from, NAMES_STACKS, &(struct stack){ caller }, 1);
	assert_int_equal(names_map_carry(map, NAMES_STACKS, DEPTH), DEPTH);
	assert_int_equal(names_stack(to, DEPTH)->caller, DEPTH - 1);
	names_map_free(map);
	names_unref(from);
	names_unref(to);
}

static void a_full_queue_refuses_samples_but_not_an_intervals_end(void **state)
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
		cmocka_unit_test(entries_read_the_same_in_the_names_that_they_are_carried_into),
		cmocka_unit_test(a_carried_stack_brings_its_callers_lines_and_nothing_else),
		cmocka_unit_test(carrying_takes_no_call_for_each_frame),
		cmocka_unit_test(a_full_queue_refuses_samples_but_not_an_intervals_end),
		cmocka_unit_test(records_cross_threads_whole_and_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
