/* Folded stacks, which flame graph tools read: `process;thread;outer;inner 1200`, a line for each
 * distinct path, in the order of their bytes. Lines are spelled only as they are written, since
 * together they can be far larger than the result. */
#include <inttypes.h>
#include <string.h>

#include "formats.h"
#include "profile.h"

/* The names that a line has yet to spell. */
struct folded_line {
	const char *process, *thread;
	struct trace_frames frames;
	size_t trace;
	double estimate;
};

/* NULL past the last. */
static const char *next_name(struct folded_line *line)
{
	struct trace_frame frame;

	if (line->process)
		return TAKE(line->process);
	if (line->thread)
		return TAKE(line->thread);
	return trace_frames_next(&line->frames, &frame) ? frame.function : NULL;
}

/* A semicolon would begin another frame. Rust has them in array types. */
static unsigned char spelled(char letter)
{
	return letter == ';' ? ':' : (unsigned char)letter;
}

/* The byte that the line has at this place in its current name. */
static int byte_at(const char *at, struct folded_line line)
{
	if (*at)
		return spelled(*at);
	return next_name(&line) ? ';' : '\0';
}

/* As strcmp() would compare them, if they were spelled. */
static int compare_names(struct folded_line left, struct folded_line right)
{
	for (;;) {
		const char *a = next_name(&left), *b = next_name(&right);

		if (!a || !b)
			return !b - !a;
		if (a == b)
			continue;
		while (*a && spelled(*a) == spelled(*b))
			a++, b++;
		if (*a || *b)
			return byte_at(a, left) - byte_at(b, right);
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct folded_line *a = left, *b = right;
	int order = compare_names(*a, *b);

	return order ? order : (a->trace > b->trace) - (a->trace < b->trace);
}

static void spell_line(struct strbuf *text, struct folded_line line)
{
	strbuf_truncate(text, 0);
	for (const char *name; (name = next_name(&line));) {
		if (text->length)
			strbuf_add(text, ";");
		size_t start = text->length;

		strbuf_add(text, name);
		for (char *at = text->data + start; (at = strchr(at, ';'));)
			*at = (char)spelled(*at);
	}
}

bool write_folded(FILE *out, struct timeline *timeline, const struct query *query,
		  const char *event, struct error *err)
{
	struct query by_name = *query;
	size_t index, count = 0;

	by_name.keys = BY_THREAD;
	by_name.by_name = true;
	struct traces *traces = traces_new(timeline, &by_name, err);

	if (!traces || !profile_find_event(traces_summary(traces), event, &index, err)) {
		traces_free(traces);
		return false;
	}
	AUTO_FREE struct folded_line *lines = mem_new(traces_count(traces), sizeof *lines);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };
	double sum = 0, carry = 0;

	for (size_t i = 0; i < traces_count(traces); i++) {
		struct trace trace = traces_get(traces, i);
		double estimate = traces_estimate(traces, i, index);

		if (estimate > 0)
			lines[count++] = (struct folded_line){
				trace.process, trace.thread == trace.process ? NULL : trace.thread,
				trace.frames, i, estimate
			};
	}
	qsort(lines, count, sizeof *lines, compare_lines);
	for (size_t i = 0; i < count; i++) {
		sum += lines[i].estimate;
		/* Paths that differ only in their modules are one line. */
		if (i + 1 < count && compare_names(lines[i], lines[i + 1]) == 0)
			continue;
		spell_line(&text, lines[i]);
		fprintf(out, "%s %" PRIu64 "\n", text.data, round_with_carry(sum, &carry));
		sum = 0;
	}
	traces_free(traces);
	return true;
}
