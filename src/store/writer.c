/* Appends intervals to a result file. Each goes out in one write with all that it needs, so
 * whatever ends the recorder, the intervals before it read. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "codec.h"
#include "index.h"
#include "late_names_codec.h"
#include "names_saver.h"
#include "samptop/base/file.h"
#include "samptop/store/result.h"

/* Bounds the frames that a reader goes through to find an interval's names. */
enum { SEGMENT_MAX_INTERVALS = 512 };
/* Higher levels save 2% more, in five times the time. */
enum { COMPRESSION_LEVEL = 7 };

struct result_writer {
	int fd;
	char *path;
	bool withholds_commands;
	struct compressor compressor;
	/* The frames of the next write. */
	struct strbuf out;
	uint64_t bytes;
	/* Once it is set, nothing more is written. */
	struct error failure;

	/* It gains an empty copy of each required section, which tells a reader at once. */
	struct body_writer run_body;
	/* Each distinct plan, by number. */
	VEC(struct strbuf) plan_bodies;
	size_t plan_bytes;
	struct plan *plan;
	uint16_t plan_number;

	/* Segments count from 1. The one before stays open for lines that come late. */
	uint32_t segment;
	unsigned segment_intervals;
	struct names_saver *current, *previous;
	struct span extent;
};

static void fail_at_limit(struct result_writer *writer, const char *what)
{
	error_set(&writer->failure,
		  "cannot write %s: more %s than a result can hold; sample less, or start new "
		  "results more often",
		  writer->path, what);
}

static void fail_with_errno(struct result_writer *writer)
{
	bool full = errno == ENOSPC || errno == EDQUOT;

	error_set(&writer->failure, "cannot write %s: %s%s", writer->path, strerror(errno),
		  full ? "; free some space, or save to another disk" : "");
}

static void add_frame(struct result_writer *writer, struct file_frame frame,
		      const struct strbuf *body)
{
	frame.version = FORMAT_VERSION;
	if (body && body->length > MAX_BODY_BYTES)
		fail_at_limit(writer, "data in one interval");
	else
		frame_put(&writer->out, &writer->compressor, &frame, body);
}

static void add_run(struct result_writer *writer)
{
	AUTO(strbuf_deinit) struct strbuf bytes = { 0 };

	body_join(&writer->run_body, &bytes);
	add_frame(writer, (struct file_frame){ .type = FRAME_RUN }, &bytes);
}

/* The bytes of a body, for the caller to free. A run frame goes ahead if it has more to declare. */
static struct strbuf finish_body(struct result_writer *writer, struct body_writer *body)
{
	struct strbuf bytes = { 0 };

	if (body_declare_required(&writer->run_body, body))
		add_run(writer);
	body_join(body, &bytes);
	body_writer_deinit(body);
	return bytes;
}

/* Frees the body. One that was never written to makes no frame. */
static void add_body(struct result_writer *writer, struct file_frame frame,
		     struct body_writer *body)
{
	if (!body->sections[SECTION_MAIN].data)
		return;
	AUTO(strbuf_deinit) struct strbuf bytes = finish_body(writer, body);

	add_frame(writer, frame, &bytes);
}

static void add_plan(struct result_writer *writer, size_t number)
{
	add_frame(writer, (struct file_frame){ .type = FRAME_PLAN, .plan = (uint16_t)number },
		  &writer->plan_bodies.items[number]);
}

static void add_names(struct result_writer *writer, struct names_saver *saver, uint32_t segment)
{
	struct body_writer names = { 0 }, lines = { 0 };

	if (saver)
		names_saver_flush(saver, &names, &lines);
	add_body(writer, (struct file_frame){ .type = FRAME_NAMES, .segment = segment }, &names);
	add_body(writer, (struct file_frame){ .type = FRAME_LINES, .segment = segment }, &lines);
}

static void add_new_names(struct result_writer *writer)
{
	add_names(writer, writer->previous, writer->segment - 1);
	add_names(writer, writer->current, writer->segment);
}

static void add_late_names(struct result_writer *writer, const struct late_names *list)
{
	struct body_writer body = { 0 };

	if (list->count)
		put_late_names(&body, list);
	add_body(writer, (struct file_frame){ .type = FRAME_LATE_NAMES }, &body);
}

static void flush(struct result_writer *writer)
{
	if (!writer->failure.kind &&
	    !file_write_all(writer->fd, writer->out.data, writer->out.length))
		fail_with_errno(writer);
	if (!writer->failure.kind)
		writer->bytes += writer->out.length;
	strbuf_truncate(&writer->out, 0);
}

static bool check_no_failure(const struct result_writer *writer, struct error *err)
{
	return !writer->failure.kind || error_set(err, "%s", writer->failure.text);
}

static size_t number_plan(struct result_writer *writer, const struct plan *plan)
{
	struct body_writer sections = { 0 };

	put_plan(&sections, plan);
	struct strbuf body = finish_body(writer, &sections);

	vec_each (known, &writer->plan_bodies) {
		if (known->length == body.length &&
		    memcmp(known->data, body.data, body.length) == 0) {
			strbuf_deinit(&body);
			return (size_t)(known - writer->plan_bodies.items);
		}
	}
	vec_push(&writer->plan_bodies, body);
	writer->plan_bytes += body.length;
	if (writer->plan_bodies.count > MAX_PLANS || writer->plan_bytes > MAX_PLAN_BYTES)
		fail_at_limit(writer, "changes of events");
	return writer->plan_bodies.count - 1;
}

static void begin_segment(struct result_writer *writer, struct names *names)
{
	add_names(writer, writer->previous, writer->segment - 1);
	names_saver_free(writer->previous);
	writer->previous = writer->current;
	writer->current = names_saver_new(names, writer->withholds_commands);
	writer->segment_intervals = 0;
	if (writer->segment++)
		add_run(writer);
}

static void add_interval(struct result_writer *writer, struct interval *interval)
{
	struct body_writer body = { 0 };

	if (!writer->current || writer->segment_intervals == SEGMENT_MAX_INTERVALS ||
	    !names_saver_takes(writer->current, interval->names))
		begin_segment(writer, interval->names);
	if (!writer->segment_intervals++ || interval->plan != writer->plan) {
		plan_unref(writer->plan);
		writer->plan = plan_ref(interval->plan);
		writer->plan_number = (uint16_t)number_plan(writer, interval->plan);
		add_plan(writer, writer->plan_number);
	}
	AUTO_FREE struct cell *cells = names_saver_cells(writer->current, interval);

	add_new_names(writer);
	add_late_names(writer, &interval->late_names);
	put_interval(&body, interval, cells);
	add_body(writer,
		 (struct file_frame){ FRAME_INTERVAL, writer->plan_number, writer->segment,
				      interval_header_of(interval) },
		 &body);
}

bool result_writer_add(struct result_writer *writer, struct interval *interval, struct error *err)
{
	if (interval->cell_count > MAX_CELLS)
		fail_at_limit(writer, "distinct samples in one interval");
	if (writer->failure.kind || interval->end_ns <= interval->start_ns)
		return check_no_failure(writer, err);
	add_interval(writer, interval);
	flush(writer);
	if (!writer->failure.kind) {
		if (!writer->extent.to_ns)
			writer->extent.from_ns = interval->start_ns;
		writer->extent.to_ns = interval->end_ns;
	}
	return check_no_failure(writer, err);
}

struct result_writer *result_writer_new(int fd, const char *path, const struct run_info *run,
					unsigned marks, struct error *err)
{
	struct result_writer *writer = mem_new(1, sizeof *writer);

	writer->fd = fd;
	writer->withholds_commands = run->withholds_commands;
	writer->compressor.level = COMPRESSION_LEVEL;
	writer->path = str_dup(path);
	/* Only tells readers and pruners that the file is growing, so it may fail. */
	fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
	put_run(&writer->run_body, run, marks & RESULT_ROTATING ? rotation_name(path) : "");
	frame_put_preamble(&writer->out);
	add_run(writer);
	flush(writer);
	if (!writer->failure.kind)
		return writer;
	result_writer_finish(writer, err);
	return NULL;
}

uint64_t result_writer_bytes(const struct result_writer *writer)
{
	return writer->bytes;
}

static void add_ending(struct result_writer *writer)
{
	add_new_names(writer);
	struct interval_header summary = { writer->extent.from_ns, writer->extent.to_ns,
					   writer->bytes + writer->out.length };

	add_run(writer);
	for (size_t i = 0; i < writer->plan_bodies.count; i++)
		add_plan(writer, i);
	add_frame(writer, (struct file_frame){ .type = FRAME_END, .header = summary }, NULL);
}

/* Only if the path still leads to the very file that we hold. */
static void remove_own_file(const struct result_writer *writer)
{
	struct stat held, named;

	if (fstat(writer->fd, &held) == 0 && lstat(writer->path, &named) == 0 &&
	    S_ISREG(named.st_mode) && held.st_dev == named.st_dev && held.st_ino == named.st_ino)
		unlink(writer->path);
}

bool result_writer_finish(struct result_writer *writer, struct error *err)
{
	if (!writer->failure.kind) {
		add_ending(writer);
		flush(writer);
	}
	if (writer->failure.kind && !writer->extent.to_ns)
		remove_own_file(writer);
	if (close(writer->fd) < 0 && !writer->failure.kind)
		fail_with_errno(writer);
	bool whole = check_no_failure(writer, err);

	names_saver_free(writer->current);
	names_saver_free(writer->previous);
	plan_unref(writer->plan);
	vec_each (body, &writer->plan_bodies)
		strbuf_deinit(body);
	vec_deinit(&writer->plan_bodies);
	body_writer_deinit(&writer->run_body);
	strbuf_deinit(&writer->out);
	compressor_deinit(&writer->compressor);
	free(writer->path);
	free(writer);
	return whole;
}
