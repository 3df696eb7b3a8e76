/* Cut, damaged, foreign and forged result files give what is sound, or a clear refusal. */
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "../../src/store/codec.h"
#include "../../src/store/names_layout.h"
#include "../support/result_fixture.h"

enum { SECONDS = 6, PER_SEGMENT = 2, VERSION_OFFSET = 8 };

static struct result_fixture *record(void **state)
{
	struct result_fixture *fixture = *state;

	for (unsigned i = 0; i < SECONDS; i++) {
		if (i % PER_SEGMENT == 0)
			synthetic_fresh_names(fixture->run);
		synthetic_scatter(fixture->run, 3, 50);
		if (i == 1)
			result_fixture_add_wait(fixture);
		result_fixture_tick(fixture);
	}
	result_fixture_finish(fixture);
	return fixture;
}

static struct file_frame nth_frame(const struct result_fixture *fixture, enum frame_type type,
				   unsigned nth)
{
	AUTO(frame_file_deinit) struct frame_file file;
	uint64_t offset = PREAMBLE_SIZE;
	struct file_frame frame;

	assert_true(frame_file_open(&file, fixture->path, NULL));
	do
		assert_true(frame_next(&file, &offset, file.size, &frame));
	while (frame.type != type || nth--);
	return frame;
}

static void read_overwritten(struct result_fixture *fixture, size_t offset, size_t size)
{
	AUTO_FREE char *bytes = mem_dup(fixture->bytes.data, fixture->bytes.length, 1);

	memset(bytes + offset, 0xaa, size);
	assert_true(result_fixture_read_bytes(fixture, bytes, fixture->bytes.length));
	assert_contains(fixture->warning, "is damaged");
}

static void read_without(struct result_fixture *fixture, enum frame_type type, unsigned nth)
{
	struct file_frame frame = nth_frame(fixture, type, nth);

	read_overwritten(fixture, frame.offset, FRAME_HEADER_SIZE + frame.body_size);
}

/* Reads the file with one more frame, which has sound checksums, before the closing ones. */
static void read_with_frame(struct result_fixture *fixture, struct file_frame frame,
			    const struct body_writer *body)
{
	AUTO(strbuf_deinit) struct strbuf bytes = { 0 };
	AUTO(compressor_deinit) struct compressor compressor = { 0 };
	AUTO(strbuf_deinit) struct strbuf file = { 0 };
	size_t at = fixture->sizes.items[SECONDS - 1];

	strbuf_append(&file, fixture->bytes.data, at);
	body_join(body, &bytes);
	frame.version = FORMAT_VERSION;
	frame_put(&file, &compressor, &frame, &bytes);
	strbuf_append(&file, fixture->bytes.data + at, fixture->bytes.length - at);
	assert_true(result_fixture_read_bytes(fixture, file.data, file.length));
	assert_same_texts(&fixture->read, &fixture->written);
}

static void any_one_changed_byte_costs_nothing_and_is_reported(void **state)
{
	struct result_fixture *fixture = record(state);
	struct rng rng = { 1 };

	for (size_t at = 0; at < fixture->bytes.length; at++) {
		char before = fixture->bytes.data[at];

		if (at >= VERSION_OFFSET && at < PREAMBLE_SIZE)
			continue;
		fixture->bytes.data[at] = (char)(before ^ (1 + rng_below(&rng, 255)));
		assert_true(result_fixture_read_bytes(fixture, fixture->bytes.data,
						      fixture->bytes.length));
		assert_same_texts(&fixture->read, &fixture->written);
		assert_contains(fixture->warning, "is damaged");
		fixture->bytes.data[at] = before;
	}
}

static void a_cut_anywhere_keeps_every_whole_interval(void **state)
{
	struct result_fixture *fixture = record(state);
	struct strlist whole = { fixture->written.items };

	for (size_t size = 0; size < fixture->bytes.length; size++) {
		whole.count += whole.count < SECONDS && size == fixture->sizes.items[whole.count];
		assert_int_equal(result_fixture_read_bytes(fixture, fixture->bytes.data, size),
				 whole.count > 0);
		assert_same_texts(&fixture->read, &whole);
		if (whole.count)
			assert_contains(fixture->warning, "cut short");
	}
}

static void a_lost_interval_costs_only_itself(void **state)
{
	struct result_fixture *fixture = record(state);

	read_overwritten(fixture, nth_frame(fixture, FRAME_INTERVAL, 2).offset + FRAME_HEADER_SIZE,
			 20);
	assert_contains(fixture->warning, "1 interval is lost");
	assert_int_equal(fixture->read.count, SECONDS - 1);
	assert_string_equal(fixture->read.items[1], fixture->written.items[1]);
	assert_string_equal(fixture->read.items[2], fixture->written.items[3]);
}

static void a_lost_start_with_its_run_and_plan_costs_nothing(void **state)
{
	struct result_fixture *fixture = record(state);

	read_overwritten(fixture, 0, nth_frame(fixture, FRAME_NAMES, 0).offset);
	assert_same_texts(&fixture->read, &fixture->written);
	assert_string_equal(result_timeline(fixture->result)->run.host, "testhost");
}

static void lost_names_read_as_unknown_and_never_as_others(void **state)
{
	struct result_fixture *fixture = *state;

	for (uint32_t i = 0; i < 3; i++) {
		static const char *const functions[] = { "first", "second", "third" };

		synthetic_add(fixture->run,
			      &(struct spot){ .function = functions[i], .samples = 70 + i });
		result_fixture_tick(fixture);
	}
	result_fixture_finish(fixture);
	read_without(fixture, FRAME_NAMES, 1);
	assert_contains(fixture->warning, "1 segment lost names");
	assert_string_equal(fixture->read.items[0], fixture->written.items[0]);
	assert_contains(fixture->read.items[1], "71 of lane 4 on 0: 100/100 app/app/ /0(,,,,0)+0");
	assert_string_equal(fixture->read.items[2], fixture->written.items[2]);
}

static void lost_calls_read_as_unknown_and_never_as_others(void **state)
{
	/* The third has the second's callers, and the last a call of `main` that follows a lost
	 * one. */
	static const struct spot spots[] = {
		{ .function = "first", .stack = "main", .call_sites = "1" },
		{ .function = "second", .stack = "main;lost", .call_sites = "2;3" },
		{ .function = "first", .stack = "main;lost", .call_sites = "2;4" },
		{ .function = "last", .stack = "main", .call_sites = "5" },
	};
	struct result_fixture *fixture = *state;

	for (size_t i = 0; i < ARRAY_SIZE(spots); i++) {
		synthetic_add(fixture->run, &spots[i]);
		result_fixture_tick(fixture);
	}
	result_fixture_finish(fixture);
	read_without(fixture, FRAME_NAMES, 1);
	assert_string_equal(fixture->read.items[0], fixture->written.items[0]);
	/* The location, no caller, and then the stack. */
	assert_contains(fixture->read.items[2],
			" first/0(app,app,,,0)+0 /0(,,,,0)+0 /0(,,,,0) /0(,,,,0)\n");
	assert_contains(fixture->read.items[3],
			" last/0(app,app,,,0)+0 /0(,,,,0)+0 /0(,,,,0) main/0(app,app,,,0)\n");
}

static void lost_inlined_calls_read_as_unknown_and_never_as_others(void **state)
{
	/* The third lies in a call of the second, and the last has no line of its own. */
	static const char *const calls[] = { "parse:1;next:2", "lost:3", "lost:3;inner:4",
					     "parse:1;skip:5" };
	struct result_fixture *fixture = *state;

	for (uint32_t i = 0; i < ARRAY_SIZE(calls); i++) {
		synthetic_add(fixture->run,
			      &(struct spot){ .file = i < 3 ? "a.c" : NULL, .line = 10 + i });
		synthetic_inline(fixture->run->names, fixture->run->interval->cells[0].location,
				 calls[i]);
		result_fixture_tick(fixture);
	}
	result_fixture_finish(fixture);
	assert_true(result_fixture_read(fixture));
	assert_same_texts(&fixture->read, &fixture->written);
	assert_contains(fixture->read.items[2], "a.c:12 <inner@a.c:4> <lost@a.c:3>");
	read_without(fixture, FRAME_LINES, 1);
	assert_string_equal(fixture->read.items[0], fixture->written.items[0]);
	assert_contains(fixture->read.items[2], "a.c:12 /0");
	assert_contains(fixture->read.items[3], "+d <skip@a.c:5> <parse@a.c:1>");
}

static void damage_leaves_other_segments_alone(void **state)
{
	struct result_fixture *fixture = record(state);
	size_t from = fixture->sizes.items[PER_SEGMENT - 1],
	       to = fixture->sizes.items[2 * PER_SEGMENT - 1];
	struct rng rng = { 2 };

	for (int round = 0; round < 300; round++) {
		size_t offset = from + rng_below(&rng, (uint32_t)(to - from - 8));

		read_overwritten(fixture, offset, 8 + rng_below(&rng, (uint32_t)(to - offset - 8)));
		assert_in_range(fixture->read.count, SECONDS - PER_SEGMENT, SECONDS);
		for (size_t i = 0; i < PER_SEGMENT; i++) {
			assert_string_equal(fixture->read.items[i], fixture->written.items[i]);
			assert_string_equal(fixture->read.items[fixture->read.count - 1 - i],
					    fixture->written.items[SECONDS - 1 - i]);
		}
	}
}

static void a_file_cut_while_open_gives_what_is_left(void **state)
{
	struct result_fixture *fixture = record(state);
	AUTO(strlist_deinit) struct strlist left = { 0 };

	assert_true(result_fixture_read(fixture));
	assert_int_equal(truncate(fixture->path, (off_t)fixture->sizes.items[2] + 10), 0);
	dump_timeline(result_timeline(fixture->result), SPAN_ALL, &left);
	assert_same_texts(&left, &(struct strlist){ fixture->written.items, 3 });
	AUTO_FREE char *warning = result_warning(fixture->result);

	assert_contains(warning, "is damaged");
}

static void frames_of_unknown_types_are_skipped_in_silence(void **state)
{
	struct result_fixture *fixture = record(state);

	read_with_frame(fixture, (struct file_frame){ .type = 999, .segment = 3 },
			&(struct body_writer){ { { (char *)"news", 4 } } });
	assert_null(fixture->warning);
}

static void intervals_with_nonsense_for_times_are_dropped(void **state)
{
	struct result_fixture *fixture = record(state);
	const uint64_t end_ns = SECONDS * NS_PER_S;
	const struct interval_header headers[] = { { end_ns - 1, end_ns + 5 },
						   { end_ns, end_ns },
						   { end_ns + 5, end_ns },
						   { end_ns, UINT64_MAX } };
	AUTO(body_writer_deinit) struct body_writer body = { 0 };

	put_interval(&body, fixture->run->interval, &(struct cell){ 0 });
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		read_with_frame(fixture, (struct file_frame){ FRAME_INTERVAL, 0, 3, headers[i] },
				&body);
		assert_contains(fixture->warning, "1 interval is lost");
	}
}

static void counts_past_the_limits_are_refused(void **state)
{
	struct result_fixture *fixture = record(state);
	/* The number of the first string, and how many follow. */
	const uint64_t claims[][2] = { { UINT32_MAX, 0 }, { MAX_TABLE_ROWS, 0 }, { 500, 1 << 20 } };

	for (size_t i = 0; i < ARRAY_SIZE(claims); i++) {
		AUTO(body_writer_deinit) struct body_writer body = { 0 };

		put_number(&body.sections[SECTION_MAIN], claims[i][0]);
		put_number(&body.sections[SECTION_MAIN], claims[i][1]);
		read_with_frame(fixture, (struct file_frame){ .type = FRAME_NAMES, .segment = 3 },
				&body);
		assert_contains(fixture->warning, "lost names");
	}
}

static void a_decompression_bomb_takes_no_memory(void **state)
{
	enum { SIZE = 1 << 20 };
	AUTO(compressor_deinit) struct compressor compressor = { 0 };
	AUTO_FREE char *zeros = mem_new(SIZE, 1);
	char bomb[1000];
	size_t size = ZSTD_compress(bomb, sizeof bomb, zeros, SIZE, 1);

	(void)state;
	assert_false(ZSTD_isError(size));
	assert_true(decompress_body(&compressor, bomb, size).failed);
	assert_int_equal(compressor.capacity, 0);
}

static void a_plan_cannot_carry_escapes(void **state)
{
	struct result_fixture *fixture = *state;

	strlist_add(&fixture->run->plan->notes, "\033[2J");
	result_fixture_tick(fixture);
	assert_true(result_fixture_read(fixture));
	assert_contains(fixture->read.items[0], "note \\x1b[2J");
}

static void a_newer_version_is_refused(void **state)
{
	struct result_fixture *fixture = record(state);

	fixture->bytes.data[VERSION_OFFSET] = 3;
	assert_false(
		result_fixture_read_bytes(fixture, fixture->bytes.data, fixture->bytes.length));
	assert_contains(fixture->error.text, "format version 3");
	assert_contains(fixture->error.text, "newer samptop");
}

static void other_files_are_told_apart(void **state)
{
	static const char *const cases[][2] = {
		{ "", "the file is empty" },
		{ "PERFILE2h", "samptop import" },
		{ "\x1f\x8b\x08", "gzip" },
		{ "some text that is long enough to hold the header of a frame\n", "list results" },
	};
	struct result_fixture *fixture = record(state);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(result_fixture_read_bytes(fixture, cases[i][0], strlen(cases[i][0])));
		assert_contains(fixture->error.text, "is not a samptop result");
		assert_contains(fixture->error.text, cases[i][1]);
	}
	unlink(fixture->path);
	assert_int_equal(mkfifo(fixture->path, 0600), 0);
	assert_false(result_fixture_read(fixture));
	assert_contains(fixture->error.text, "not a regular file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		result_fixture_test(any_one_changed_byte_costs_nothing_and_is_reported),
		result_fixture_test(a_cut_anywhere_keeps_every_whole_interval),
		result_fixture_test(a_lost_interval_costs_only_itself),
		result_fixture_test(a_lost_start_with_its_run_and_plan_costs_nothing),
		result_fixture_test(lost_names_read_as_unknown_and_never_as_others),
		result_fixture_test(lost_calls_read_as_unknown_and_never_as_others),
		result_fixture_test(lost_inlined_calls_read_as_unknown_and_never_as_others),
		result_fixture_test(damage_leaves_other_segments_alone),
		result_fixture_test(a_file_cut_while_open_gives_what_is_left),
		result_fixture_test(frames_of_unknown_types_are_skipped_in_silence),
		result_fixture_test(intervals_with_nonsense_for_times_are_dropped),
		result_fixture_test(counts_past_the_limits_are_refused),
		cmocka_unit_test(a_decompression_bomb_takes_no_memory),
		result_fixture_test(a_plan_cannot_carry_escapes),
		result_fixture_test(a_newer_version_is_refused),
		result_fixture_test(other_files_are_told_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
