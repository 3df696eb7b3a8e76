/* Appends intervals to a result file. Each goes out in one write with all that it needs, so
 * whatever ends the recorder, the intervals before it read. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "bodies.h"
#include "index.h"
#include "names_saver.h"
#include "samptop/base/file.h"
#include "samptop/store/result.h"

/* Bounds the headers that a reader goes through to reach an interval. */
enum { STRETCH_MAX_INTERVALS = 512 };
/* Higher levels save 2% more, in five times the time. */
enum { PACKING_LEVEL = 7 };

struct result_writer {
	int fd;
	char *path;
	struct packer packer;
	/* The frames of the next write. */
	struct strbuf out;
	uint64_t bytes;
	/* Once it is set, nothing more is written. */
	struct error failure;

	struct strbuf run_body;
	/* Each distinct plan, by number. */
	VEC(struct strbuf) plan_bodies;
	size_t plan_bytes;
	struct plan *plan;
	uint16_t plan_number;

	/* Stretches count from 1. The one before stays open for lines that come late. */
	uint32_t stretch;
	unsigned stretch_intervals;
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

static void add_frame(struct result_writer *writer, struct frame frame, const struct strbuf *body)
{
	if (body && body->length > PACKER_MAX_BODY)
		fail_at_limit(writer, "data in one interval");
	else
		frame_put(&writer->out, &writer->packer, &frame, body);
}

static void add_run(struct result_writer *writer)
{
	add_frame(writer, (struct frame){ .type = FRAME_RUN }, &writer->run_body);
}

static void add_plan(struct result_writer *writer, size_t number)
{
	add_frame(writer, (struct frame){ .type = FRAME_PLAN, .plan = (uint16_t)number },
		  &writer->plan_bodies.items[number]);
}

static void add_names(struct result_writer *writer, struct names_saver *saver, uint32_t stretch)
{
	AUTO(strbuf_deinit) struct strbuf names = { 0 };
	AUTO(strbuf_deinit) struct strbuf lines = { 0 };

	if (saver)
		names_saver_flush(saver, &names, &lines);
	if (names.length)
		add_frame(writer, (struct frame){ .type = FRAME_NAMES, .stretch = stretch },
			  &names);
	if (lines.length)
		add_frame(writer, (struct frame){ .type = FRAME_LINES, .stretch = stretch },
			  &lines);
}

static void add_new_names(struct result_writer *writer)
{
	add_names(writer, writer->previous, writer->stretch - 1);
	add_names(writer, writer->current, writer->stretch);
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

static bool report(const struct result_writer *writer, struct error *err)
{
	return !writer->failure.kind || error_set(err, "%s", writer->failure.text);
}

static size_t number_plan(struct result_writer *writer, const struct plan *plan)
{
	struct strbuf body = { 0 };

	put_plan(&body, plan);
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

static void begin_stretch(struct result_writer *writer, struct names *names)
{
	add_names(writer, writer->previous, writer->stretch - 1);
	names_saver_free(writer->previous);
	writer->previous = writer->current;
	writer->current = names_saver_new(names);
	writer->stretch_intervals = 0;
	if (writer->stretch++)
		add_run(writer);
}

static void add_interval(struct result_writer *writer, struct interval *interval)
{
	AUTO(strbuf_deinit) struct strbuf body = { 0 };

	if (!writer->current || writer->stretch_intervals == STRETCH_MAX_INTERVALS ||
	    !names_saver_takes(writer->current, interval->names))
		begin_stretch(writer, interval->names);
	if (!writer->stretch_intervals++ || interval->plan != writer->plan) {
		plan_unref(writer->plan);
		writer->plan = plan_ref(interval->plan);
		writer->plan_number = (uint16_t)number_plan(writer, interval->plan);
		add_plan(writer, writer->plan_number);
	}
	AUTO_FREE struct cell *cells = names_saver_cells(writer->current, interval);

	add_new_names(writer);
	put_interval(&body, interval, cells);
	add_frame(writer,
		  (struct frame){ FRAME_INTERVAL, writer->plan_number, writer->stretch,
				  interval_header_of(interval) },
		  &body);
}

bool result_writer_add(struct result_writer *writer, struct interval *interval, struct error *err)
{
	if (interval->cell_count > MAX_CELLS)
		fail_at_limit(writer, "distinct samples in one interval");
	if (writer->failure.kind || interval->end_ns <= interval->start_ns)
		return report(writer, err);
	add_interval(writer, interval);
	flush(writer);
	if (!writer->failure.kind) {
		if (!writer->extent.to_ns)
			writer->extent.from_ns = interval->start_ns;
		writer->extent.to_ns = interval->end_ns;
	}
	return report(writer, err);
}

struct result_writer *result_writer_new(int fd, const char *path, const struct run_info *run,
					unsigned marks, struct error *err)
{
	struct result_writer *writer = mem_new(1, sizeof *writer);

	writer->fd = fd;
	writer->packer.level = PACKING_LEVEL;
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
	add_frame(writer, (struct frame){ .type = FRAME_END, .header = summary }, NULL);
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
	bool whole = report(writer, err);

	names_saver_free(writer->current);
	names_saver_free(writer->previous);
	plan_unref(writer->plan);
	vec_each (body, &writer->plan_bodies)
		strbuf_deinit(body);
	vec_deinit(&writer->plan_bodies);
	strbuf_deinit(&writer->run_body);
	strbuf_deinit(&writer->out);
	packer_deinit(&writer->packer);
	free(writer->path);
	free(writer);
	return whole;
}
