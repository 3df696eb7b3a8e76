#include "result_fixture.h"

#include <fcntl.h>
#include <unistd.h>

#include "samptop/base/file.h"

int result_fixture_setup(void **state)
{
	struct result_fixture *fixture = *state = mem_new(1, sizeof *fixture);

	fixture->folder = scratch_new();
	fixture->path = str_format("%s/r.samptop", fixture->folder);
	fixture->run = synthetic_new("cycles,cpu-clock,page-faults|instructions|branch-misses");
	fixture->run->plan->stacks = STACKS_FP;
	fixture->writer =
		result_writer_new(open(fixture->path, O_WRONLY | O_CREAT, 0600), fixture->path,
				  &synthetic_timeline(fixture->run)->run, 0, NULL);
	return !fixture->writer;
}

static void forget_reading(struct result_fixture *fixture)
{
	result_free(TAKE(fixture->result));
	strlist_deinit(&fixture->read);
	free(TAKE(fixture->warning));
}

int result_fixture_teardown(void **state)
{
	struct result_fixture *fixture = *state;

	forget_reading(fixture);
	if (fixture->writer)
		result_writer_finish(fixture->writer, NULL);
	synthetic_free(fixture->run);
	strlist_deinit(&fixture->written);
	vec_deinit(&fixture->sizes);
	strbuf_deinit(&fixture->bytes);
	scratch_remove(&fixture->folder);
	free(fixture->path);
	free(fixture);
	return 0;
}

void result_fixture_tick(struct result_fixture *fixture)
{
	struct interval *interval = synthetic_take(fixture->run);

	dump_interval(interval, &fixture->written);
	assert_true(result_writer_add(fixture->writer, interval, NULL));
	vec_push(&fixture->sizes, (size_t)result_writer_bytes(fixture->writer));
	interval_unref(interval);
}

void result_fixture_add_wait(struct result_fixture *fixture)
{
	synthetic_add(fixture->run, &(struct spot){ .function = "add_row",
						    .stack = "main;run",
						    .call_sites = "12;40",
						    .file = "app.c",
						    .line = 77,
						    .event = "page-faults",
						    .weight = 5000000001,
						    .reason = "lock",
						    .holder = "loader" });
}

void result_fixture_finish(struct result_fixture *fixture)
{
	size_t size;

	assert_true(result_writer_finish(TAKE(fixture->writer), NULL));
	AUTO_FREE char *bytes = file_read(fixture->path, SIZE_MAX, &size, NULL);

	strbuf_append(&fixture->bytes, bytes, size);
}

bool result_fixture_read(struct result_fixture *fixture)
{
	forget_reading(fixture);
	fixture->result = result_open(fixture->path, &fixture->error);
	if (!fixture->result)
		return false;
	dump_timeline(result_timeline(fixture->result), SPAN_ALL, &fixture->read);
	fixture->warning = result_warning(fixture->result);
	return true;
}

bool result_fixture_read_bytes(struct result_fixture *fixture, const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = open(fixture->path, O_WRONLY);

	assert_true(file_write_all(fd, bytes, size));
	assert_int_equal(ftruncate(fd, (off_t)size), 0);
	return result_fixture_read(fixture);
}

bool result_fixture_read_edited(struct result_fixture *fixture, body_editor *edit,
				const void *context)
{
	AUTO(frame_file_deinit) struct frame_file file;
	AUTO(frame_reader_deinit) struct frame_reader reader = { &file };
	AUTO(strbuf_deinit) struct strbuf edited = { 0 };
	struct file_frame frame;

	/* Undoes any edit before. */
	result_fixture_read_bytes(fixture, fixture->bytes.data, fixture->bytes.length);
	assert_true(frame_file_open(&file, fixture->path, NULL));
	strbuf_append(&edited, fixture->bytes.data, PREAMBLE_SIZE);
	for (uint64_t at = PREAMBLE_SIZE; frame_next(&file, &at, file.size, &frame);) {
		AUTO(strbuf_deinit) struct strbuf body = { 0 };

		if (frame.type != FRAME_END) {
			struct cursor bytes = frame_bytes(&reader, &frame);

			strbuf_append(&body, bytes.at, (size_t)(bytes.end - bytes.at));
			edit(&frame, &body, context);
		}
		frame_put(&edited, &reader.compressor, &frame, body.data ? &body : NULL);
	}
	return result_fixture_read_bytes(fixture, edited.data, edited.length);
}
