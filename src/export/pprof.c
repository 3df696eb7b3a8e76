/* pprof's format: a Profile message of its profile.proto, compressed with gzip. A message's fields
 * may come in any order, so each string, function and location is written when first met. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "formats.h"
#include "profile.h"
#include "samptop/base/gzip.h"
#include "samptop/base/intern.h"
#include "samptop/base/keyset.h"
#include "samptop/base/leb128.h"
#include "samptop/export/export.h"

/* Field numbers, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2, LABEL_NUMBER = 3 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* The first one, three or five of these tell a mapping, a function and a frame from the others. */
struct pprof_frame {
	uint32_t module;
	uint32_t function, file;
	uint32_t line;
	/* The id of the frame that it was inlined into, or 0. */
	uint32_t outer;
	/* A location ends in it, and has been written under its id. */
	bool written;
};

struct pprof_writer {
	struct gzip *gzip;
	/* Of the whole span. */
	const struct report_summary *summary;
	/* Fields of the Profile that are not yet compressed. */
	struct strbuf pending;
	struct intern strings;
	/* An id is an index plus 1. */
	struct keyset mappings, functions, frames;
	/* Those of the current trace, outermost first. */
	VEC(uint32_t) locations;
	double *carries; /* by event */
};

static void put_varint(struct strbuf *out, uint64_t value)
{
	uint8_t bytes[LEB128_MAX_BYTES];

	strbuf_append(out, bytes, leb128_encode(bytes, value));
}

static void put_number(struct strbuf *out, unsigned field, uint64_t value)
{
	put_varint(out, field << 3 | WIRE_VARINT);
	put_varint(out, value);
}

static void put_bytes(struct strbuf *out, unsigned field, const char *bytes, size_t size)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, size);
	strbuf_append(out, bytes, size);
}

/* Frees `message`. */
static void put_message(struct strbuf *out, unsigned field, struct strbuf *message)
{
	put_bytes(out, field, message->data, message->length);
	strbuf_deinit(message);
}

static void compress_pending(struct pprof_writer *profile)
{
	gzip_write(profile->gzip, profile->pending.data, (unsigned)profile->pending.length);
	strbuf_truncate(&profile->pending, 0);
}

static uint32_t string_id(struct pprof_writer *profile, const char *text)
{
	size_t known = profile->strings.strings.count;
	uint32_t id = intern_add(&profile->strings, text);

	if (id == known)
		put_bytes(&profile->pending, PROFILE_STRING, text, strlen(text));
	return id;
}

static uint32_t mapping_id(struct pprof_writer *profile, const struct pprof_frame *key)
{
	struct strbuf mapping = { 0 };
	bool added;
	uint32_t id = keyset_add(&profile->mappings, key, &added) + 1;

	if (added) {
		put_number(&mapping, MAPPING_ID, id);
		put_number(&mapping, MAPPING_FILE, key->module);
		/* Keeps pprof from looking for the binary. */
		put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
		put_message(&profile->pending, PROFILE_MAPPING, &mapping);
	}
	return id;
}

static uint32_t function_id(struct pprof_writer *profile, const struct pprof_frame *key)
{
	struct strbuf function = { 0 };
	bool added;
	uint32_t id = keyset_add(&profile->functions, key, &added) + 1;

	if (added) {
		put_number(&function, FUNCTION_ID, id);
		put_number(&function, FUNCTION_NAME, key->function);
		put_number(&function, FUNCTION_FILE, key->file);
		put_message(&profile->pending, PROFILE_FUNCTION, &function);
	}
	return id;
}

static uint32_t frame_id(struct pprof_writer *profile, const struct trace_frame *frame,
			 uint32_t outer)
{
	struct pprof_frame key = { .line = frame->line, .outer = outer };

	key.module = string_id(profile, frame->module);
	key.function = string_id(profile, frame->function);
	key.file = frame->file ? string_id(profile, frame->file) : 0;
	return keyset_add(&profile->frames, &key, NULL) + 1;
}

/* A location has a line for the frame `id`, and then for each that it was inlined into. */
static void put_location(struct pprof_writer *profile, uint32_t id)
{
	struct pprof_frame *frame = keyset_item(&profile->frames, id - 1);
	struct strbuf location = { 0 }, line = { 0 };

	if (frame->written)
		return;
	frame->written = true;
	put_number(&location, LOCATION_ID, id);
	put_number(&location, LOCATION_MAPPING, mapping_id(profile, frame));
	for (; id; id = frame->outer) {
		frame = keyset_item(&profile->frames, id - 1);
		put_number(&line, LINE_FUNCTION, function_id(profile, frame));
		put_number(&line, LINE_NUMBER, frame->line);
		put_message(&location, LOCATION_LINE, &line);
	}
	put_message(&profile->pending, PROFILE_LOCATION, &location);
}

static void put_label(struct pprof_writer *profile, struct strbuf *sample, const char *key,
		      unsigned field, uint64_t value)
{
	struct strbuf label = { 0 };

	put_number(&label, LABEL_KEY, string_id(profile, key));
	put_number(&label, field, value);
	put_message(sample, SAMPLE_LABEL, &label);
}

/* Innermost first. */
static void put_locations(struct pprof_writer *profile, struct strbuf *list, struct trace trace)
{
	for (struct trace_frame frame; trace_frames_next(&trace.frames, &frame);) {
		uint32_t outer =
			frame.inlined ? profile->locations.items[--profile->locations.count] : 0;

		vec_push(&profile->locations, frame_id(profile, &frame, outer));
	}
	while (profile->locations.count) {
		uint32_t id = profile->locations.items[--profile->locations.count];

		put_location(profile, id);
		put_varint(list, id);
	}
}

static void put_sample(struct pprof_writer *profile, const struct traces *traces, size_t index)
{
	const struct report_summary *summary = profile->summary;
	struct trace trace = traces_get(traces, index);
	struct strbuf sample = { 0 }, list = { 0 };

	put_locations(profile, &list, trace);
	put_message(&sample, SAMPLE_LOCATIONS, &list);
	for (size_t i = 0; i < summary->event_count; i++)
		if (summary->events[i].collected)
			put_varint(&list, round_with_carry(traces_estimate(traces, index, i),
							   &profile->carries[i]));
	put_message(&sample, SAMPLE_VALUES, &list);
	put_label(profile, &sample, "process", LABEL_TEXT, string_id(profile, trace.process));
	put_label(profile, &sample, "thread", LABEL_TEXT, string_id(profile, trace.thread));
	if (trace.reason)
		put_label(profile, &sample, "reason", LABEL_TEXT, string_id(profile, trace.reason));
	if (trace.host)
		put_label(profile, &sample, "host", LABEL_TEXT, string_id(profile, trace.host));
	put_label(profile, &sample, "pid", LABEL_NUMBER, trace.pid);
	put_label(profile, &sample, "tid", LABEL_NUMBER, trace.tid);
	put_message(&profile->pending, PROFILE_SAMPLE, &sample);
}

static void put_value_type(struct pprof_writer *profile, unsigned field,
			   const struct report_event *event)
{
	struct strbuf type = { 0 };

	put_number(&type, VALUE_TYPE_NAME, string_id(profile, event->name));
	put_number(&type, VALUE_TYPE_UNIT,
		   string_id(profile,
			     event->flags & (EVENT_TIMER | EVENT_WAIT) ? "nanoseconds" : "count"));
	put_message(&profile->pending, field, &type);
}

static void put_description(struct pprof_writer *profile, const struct run_info *run,
			    const struct report_event *first)
{
	const struct report_summary *summary = profile->summary;
	AUTO_FREE char *comment = str_format("samptop %s on %s: %s", run->version, run->host,
					     *run->scope ? run->scope : "the whole system");
	struct strbuf *out = &profile->pending;

	/* The format asks for this at index 0. */
	string_id(profile, "");
	for (size_t i = 0; i < summary->event_count; i++)
		if (summary->events[i].collected)
			put_value_type(profile, PROFILE_SAMPLE_TYPE, &summary->events[i]);
	put_number(out, PROFILE_DEFAULT_SAMPLE_TYPE, string_id(profile, first->name));
	put_value_type(profile, PROFILE_PERIOD_TYPE, first);
	put_number(out, PROFILE_PERIOD, round_with_carry(first->sav, &(double){ 0 }));
	put_number(out, PROFILE_TIME, run_unix_ns(run, summary->span.from_ns));
	put_number(out, PROFILE_DURATION, summary->span.to_ns - summary->span.from_ns);
	put_number(out, PROFILE_COMMENT, string_id(profile, comment));
}

/* NULL without rows. */
static const char *busiest_process(const struct report *overview, size_t event)
{
	struct process_sum {
		const char *name;
		double estimate;
	} best = { 0 };
	AUTO(keyset_deinit) struct keyset sums;
	AUTO_FREE char *spelling = str_format("Estimate[%zu]", event);
	struct column estimate;

	keyset_init(&sums, sizeof best.name, sizeof best);
	if (!report_column(overview, spelling, &estimate, NULL))
		return NULL;
	for (size_t i = 0; i < report_row_count(overview); i++) {
		const char *name = report_row(overview, i).process;
		uint32_t index = keyset_add(&sums, &name, NULL);
		struct process_sum *sum = keyset_item(&sums, index);

		sum->estimate += fmax(report_value(overview, i, &estimate).number, 0);
		if (!best.name || sum->estimate > best.estimate)
			best = *sum;
	}
	return best.name;
}

/* A process is named after the start of its program's file name, unless it has renamed itself. */
static const char *program_of(const struct report *overview, const char *process)
{
	for (size_t i = 0; i < report_row_count(overview); i++) {
		struct row_info row = report_row(overview, i);

		if (row.process == process && row.module && text_starts_with(row.module, process))
			return row.module;
	}
	return process;
}

/* pprof takes the first mapping for the program. */
static void put_program(struct pprof_writer *profile, const struct report *overview, size_t event)
{
	const char *process = busiest_process(overview, event);

	if (process)
		mapping_id(profile, &(struct pprof_frame){
					    string_id(profile, program_of(overview, process)) });
}

static bool put_samples(struct pprof_writer *profile, struct timeline *timeline, struct query query,
			struct error *err)
{
	query.keys = BY_THREAD | BY_REASON | BY_LINE;
	query.by_name = false;
	struct traces *traces = traces_new(timeline, &query, err);

	if (!traces)
		return false;
	for (size_t i = 0; i < traces_count(traces); i++) {
		put_sample(profile, traces, i);
		compress_pending(profile);
	}
	traces_free(traces);
	return true;
}

static void writer_init(struct pprof_writer *profile, FILE *out,
			const struct report_summary *summary)
{
	*profile = (struct pprof_writer){
		.gzip = gzip_open(out),
		.summary = summary,
		.carries = mem_new(summary->event_count, sizeof *profile->carries),
	};
	keyset_init(&profile->mappings, offsetof(struct pprof_frame, function),
		    sizeof(struct pprof_frame));
	keyset_init(&profile->functions, offsetof(struct pprof_frame, line),
		    sizeof(struct pprof_frame));
	keyset_init(&profile->frames, offsetof(struct pprof_frame, written),
		    sizeof(struct pprof_frame));
}

static void writer_finish(struct pprof_writer *profile)
{
	compress_pending(profile);
	gzip_close(profile->gzip);
	free(profile->carries);
	vec_deinit(&profile->locations);
	keyset_deinit(&profile->mappings);
	keyset_deinit(&profile->functions);
	keyset_deinit(&profile->frames);
	intern_deinit(&profile->strings);
	strbuf_deinit(&profile->pending);
}

bool export_pprof(FILE *out, struct timeline *timeline, const struct query *query,
		  const char *event, uint64_t piece_ns, struct error *err)
{
	struct query by_program = *query, piece = *query;
	struct pprof_writer profile;
	size_t first;

	by_program.keys = BY_PROGRAM | BY_MODULE;
	by_program.bare = true;
	struct report *overview = report_new(timeline, &by_program, err);
	bool ok = overview && profile_find_event(report_summary(overview), event, &first, err);

	if (ok) {
		struct span rest = span_common(query->span, report_summary(overview)->span);

		writer_init(&profile, out, report_summary(overview));
		put_description(&profile, &timeline->run, &profile.summary->events[first]);
		put_program(&profile, overview, first);
		for (; ok && span_length(rest); rest.from_ns = piece.span.to_ns) {
			piece.span =
				(struct span){ rest.from_ns,
					       rest.from_ns + MIN(span_length(rest), piece_ns) };
			ok = put_samples(&profile, timeline, piece, err);
		}
		writer_finish(&profile);
	}
	report_free(overview);
	return ok;
}

bool write_pprof(FILE *out, struct timeline *timeline, const struct query *query, const char *event,
		 struct error *err)
{
	return export_pprof(out, timeline, query, event, UINT64_MAX, err);
}
