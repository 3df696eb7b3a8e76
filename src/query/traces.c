#include "samptop/query/traces.h"

#include <string.h>

#include "paths.h"

/* A trace is a row with a thread and a line, whose parent is the row of its call path. */
struct traces {
	struct report *report;
	struct paths paths;
	VEC(struct trace_frame) frames;
	double *estimates;
};

static void add_trace(void *context, struct naming *naming, const struct sample *sample)
{
	struct traces *traces = context;
	struct row_keys keys = { .parent = paths_find(&traces->paths, naming, sample) + 1 };

	memcpy(keys.values, sample->task->values, sizeof sample->task->values);
	keys.values[KEY_FILE] = sample->line->file;
	keys.values[KEY_LINE] = sample->line->line;
	/* Keeps a trace of which nothing is known apart from the path of an unknown callee. */
	keys.values[KEY_CPU] = 1;
	uint32_t row = rows_find(naming->rows, &keys, NULL);

	if (!rows_get(naming->rows, row)->entries)
		vec_push(&traces->report->order, row);
	rows_add(naming->rows, row, &sample->weighed, part_of(ROLE_SELF, false));
}

struct traces *traces_new(struct timeline *timeline, const struct query *query, struct error *err)
{
	struct report *report = report_prepare(timeline, query, err);

	if (!report)
		return NULL;
	struct traces *traces = mem_new(1, sizeof *traces);

	traces->report = report;
	traces->estimates = mem_new(report->summary.event_count, sizeof *traces->estimates);
	report->keys = keys_of_query(&(struct query){ .keys = BY_THREAD | BY_LINE });
	report_scan(report, timeline, query,
		    &(struct grouping){ add_trace, traces, .names_all = true });
	traces->report = report_unless_cancelled(report, query, err);
	if (traces->report)
		return traces;
	traces_free(traces);
	return NULL;
}

void traces_free(struct traces *traces)
{
	if (!traces)
		return;
	report_free(traces->report);
	paths_deinit(&traces->paths);
	vec_deinit(&traces->frames);
	free(traces->estimates);
	free(traces);
}

const struct report_summary *traces_summary(const struct traces *traces)
{
	return &traces->report->summary;
}

size_t traces_count(const struct traces *traces)
{
	return traces->report->order.count;
}

static const char *name_of(const struct rows *rows, const struct row *row, enum key key)
{
	return row->keys.values[key] ? rows_string(rows, row->keys.values[key]) : "[unknown]";
}

static uint32_t number_of(const struct row *row, enum key key)
{
	return row->keys.values[key] ? row->keys.values[key] - 1 : 0;
}

static void find_frames(struct traces *traces, const struct row *trace)
{
	const struct rows *rows = &traces->report->rows;
	size_t depth = 0;

	for (uint32_t link = trace->keys.parent; link; link = rows_get(rows, link - 1)->keys.parent)
		depth++;
	vec_reserve(&traces->frames, depth);
	traces->frames.count = depth;
	for (const struct row *row = trace; depth--;) {
		bool innermost = row == trace;

		row = rows_get(rows, row->keys.parent - 1);
		traces->frames.items[depth] = (struct trace_frame){
			.function = name_of(rows, row, KEY_FUNCTION),
			.module = name_of(rows, row, KEY_MODULE),
			.file = innermost ? rows_string(rows, trace->keys.values[KEY_FILE]) : NULL,
			.line = innermost ? number_of(trace, KEY_LINE) : 0,
			.kernel = row->code.module_flags & MODULE_KERNEL,
		};
	}
}

struct trace traces_get(struct traces *traces, size_t index)
{
	const struct report *report = traces->report;
	uint32_t id = report->order.items[index];
	const struct row *row = rows_get(&report->rows, id);

	find_frames(traces, row);
	for (size_t event = 0; event < report->summary.event_count; event++)
		traces->estimates[event] = rows_read(&report->rows, id, event, PARTS_OWN).estimate;
	return (struct trace){
		.process = name_of(&report->rows, row, KEY_PROCESS),
		.thread = name_of(&report->rows, row, KEY_THREAD),
		.pid = number_of(row, KEY_PID),
		.tid = number_of(row, KEY_TID),
		.frames = traces->frames.items,
		.frame_count = traces->frames.count,
		.estimates = traces->estimates,
	};
}
