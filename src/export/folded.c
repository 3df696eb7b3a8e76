/* Folded stacks, which flame graph tools read: `process;thread;outer;inner 1200`, a line for each
 * distinct path. */
#include <inttypes.h>
#include <string.h>

#include "formats.h"
#include "samptop/base/intern.h"

struct path {
	const char *text;
	double estimate;
};

/* A semicolon would begin another frame. Rust has them in array types. */
static void add_frame(struct strbuf *path, const char *name)
{
	if (path->length)
		strbuf_add(path, ";");
	size_t start = path->length;

	strbuf_add(path, name_or_unknown(name));
	for (char *at = path->data + start; (at = strchr(at, ';'));)
		*at = ':';
}

static void spell_path(struct strbuf *path, const struct trace *trace)
{
	strbuf_truncate(path, 0);
	add_frame(path, trace->process);
	if (trace->thread != trace->process)
		add_frame(path, trace->thread);
	for (size_t i = 0; i < trace->frame_count; i++)
		add_frame(path, trace->frames[i].function);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct path *)a)->text, ((const struct path *)b)->text);
}

bool write_folded(FILE *out, struct timeline *timeline, const struct query *query,
		  const char *event, struct error *err)
{
	size_t index;
	struct traces *traces = traces_for_event(timeline, query, event, &index, err);

	if (!traces)
		return false;
	AUTO_FREE struct path *paths = mem_new(traces_count(traces), sizeof *paths);
	AUTO(intern_deinit) struct intern texts = { 0 };
	AUTO(strbuf_deinit) struct strbuf text = { 0 };
	double carry = 0;

	for (size_t i = 0; i < traces_count(traces); i++) {
		struct trace trace = traces_get(traces, i);

		if (!(trace.estimates[index] > 0))
			continue;
		spell_path(&text, &trace);
		uint32_t id = intern_add(&texts, text.data);

		paths[id].text = intern_text(&texts, id);
		paths[id].estimate += trace.estimates[index];
	}
	traces_free(traces);
	qsort(paths, texts.strings.count, sizeof *paths, compare_paths);
	for (size_t i = 0; i < texts.strings.count; i++)
		fprintf(out, "%s %" PRIu64 "\n", paths[i].text,
			round_with_carry(paths[i].estimate, &carry));
	return true;
}
