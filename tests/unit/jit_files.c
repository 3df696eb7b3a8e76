/* Jitdumps with damage, and names that come after their segment was saved. */
#include <fcntl.h>
#include <unistd.h>

#include "../../src/resolve/jit_file.h"
#include "../support/result_fixture.h"
#include "samptop/base/file.h"
#include "samptop/base/rng.h"

enum { CODE = 0x900000, CODE_SIZE = 0x100, LOAD = 0, UNKNOWN_TYPE = 77 };

static void add_record(struct strbuf *dump, uint32_t type, uint64_t address, const char *name)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof header };
	const uint32_t head[] = { type, 56 + (uint32_t)strlen(name) + 1 };
	const uint64_t fields[] = { 1, 0, address, address, CODE_SIZE, 0 };

	if (!dump->length)
		strbuf_append(dump, header, sizeof header);
	strbuf_append(dump, head, sizeof head);
	strbuf_append(dump, fields, sizeof fields);
	strbuf_append(dump, name, strlen(name) + 1);
}

/* The names at the first three places, as a dump of these bytes gives them. */
static char *names_in(const char *bytes, size_t size)
{
	AUTO(scratch_remove) char *folder = scratch_new();
	AUTO(jit_file_deinit) struct jit_file file;
	char *path = str_format("%s/jit-1.dump", folder), buffer[JIT_RECORD_HEAD];
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct strbuf names = { 0 };
	struct jit_entry entry;

	assert_true(file_write_all(fd, bytes, size));
	jit_file_init(&file, jitdump_parse);
	jit_file_use(&file, fd, path);
	jit_file_follow(&file, 2, 2);
	for (uint64_t address = CODE; address < CODE + 3 * CODE_SIZE; address += CODE_SIZE)
		strbuf_format(&names, "%.5s,",
			      jit_file_find(&file, address, buffer, &entry) ? entry.name : "");
	return names.data;
}

static struct strbuf sound_dump(void)
{
	struct strbuf dump = { 0 };
	char long_name[3 * JIT_RECORD_HEAD] = "";

	memset(long_name, 'x', sizeof long_name - 1);
	add_record(&dump, LOAD, CODE, "one");
	add_record(&dump, UNKNOWN_TYPE, CODE, "no");
	add_record(&dump, LOAD, CODE + CODE_SIZE, long_name);
	add_record(&dump, LOAD, CODE + 2 * CODE_SIZE, "three");
	return dump;
}

static void a_cut_jitdump_gives_its_whole_records(void **state)
{
	AUTO(strbuf_deinit) struct strbuf dump = sound_dump();
	AUTO_FREE char *whole = names_in(dump.data, dump.length);
	AUTO_FREE char *cut = names_in(dump.data, dump.length - 1);
	AUTO_FREE char *early = names_in(dump.data, 2 * JIT_RECORD_HEAD);

	(void)state;
	assert_string_equal(whole, "one,xxxxx,three,");
	assert_string_equal(cut, "one,xxxxx,,");
	assert_string_equal(early, "one,,,");
}

static void damage_to_a_jitdump_costs_no_earlier_record(void **state)
{
	enum { SECOND_RECORD = 100, DAMAGED_BYTES = 116 };
	struct rng rng = { 7 };

	(void)state;
	for (int round = 0; round < 300; round++) {
		AUTO(strbuf_deinit) struct strbuf dump = sound_dump();

		dump.data[SECOND_RECORD + 1 + rng_next(&rng) % DAMAGED_BYTES] =
			(char)rng_next(&rng);
		AUTO_FREE char *names = names_in(dump.data, dump.length);

		/* But for a record that now claims the same address. */
		if (strncmp(names, "xxxxx,", 6) != 0)
			assert_memory_equal(names, "one,", 4);
	}
}

/* With names of its own, and so in a segment of its own. */
static void save_unnamed_code(struct result_writer *writer, struct plan *plan, unsigned second,
			      const char *late_name)
{
	struct interval *interval = interval_new(plan, 1);
	struct names *names = interval->names = names_new();
	struct function unnamed = { .name = names_add_string(names, "[jit]"),
				    .flags = FUNCTION_UNNAMED,
				    .placeholder = 1 + second % 2 };
	struct location location = { .function = names_add_function(names, &unnamed) };
	struct cell cell = { .location = names_add_location(names, &location), .samples = 1 };

	interval->start_ns = second;
	interval->end_ns = second + 1;
	interval->cells = mem_dup(&cell, 1, sizeof cell);
	interval->cell_count = interval->lanes->sav = interval->lanes->taken = 1;
	if (late_name)
		late_names_add(&interval->late_names, 1, late_name);
	assert_true(result_writer_add(writer, interval, NULL));
	interval_unref(interval);
}

static bool add_function_name(void *text, struct interval *interval)
{
	const struct names *names = interval->names;
	uint32_t function = names_location(names, interval->cells->location)->function;

	strbuf_format(text, "%s ", names_string(names, names_function(names, function)->name));
	return true;
}

static void a_late_name_reaches_every_segment_as_safe_text(void **state)
{
	AUTO(scratch_remove) char *folder = scratch_new();
	AUTO_FREE char *path = str_format("%s/result", folder);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };
	char empty[] = "";
	struct run_info run = { 0, empty, empty, empty, empty, 1, empty, empty };
	struct result_writer *writer = result_writer_new(
		open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600), path, &run, 0, NULL);
	struct plan *plan = plan_new();

	(void)state;
	plan_add_event(plan, &(struct event){ .name = (char *)"cpu-clock" });
	vec_push(&plan->lanes, (struct lane){ 0, SET_ALWAYS });
	for (unsigned second = 0; second < 5; second++)
		save_unnamed_code(writer, plan, second, second == 4 ? "a\nb" : NULL);
	assert_true(result_writer_finish(writer, NULL));
	struct result *result = result_open(path, NULL);
	struct timeline *timeline = result_timeline(result);

	timeline->ops->each(timeline, SPAN_ALL, add_function_name, &text);
	assert_string_equal(text.data, "a\\x0ab [jit] a\\x0ab [jit] a\\x0ab ");
	result_free(result);
	plan_unref(plan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_jitdump_gives_its_whole_records),
		cmocka_unit_test(damage_to_a_jitdump_costs_no_earlier_record),
		cmocka_unit_test(a_late_name_reaches_every_segment_as_safe_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
