#include "samptop/query/traces.h"

#include "call_paths.h"

struct traces {
	struct scan scan;
	/* One for each trace. */
	struct rows rows;
	struct call_paths paths;
};

static bool add_cell(void *context, struct key_cache *keys, struct scanned_cell *cell)
{
	struct traces *traces = context;

	cell->keys.path = call_paths_add(&traces->paths, keys, cell);
	rows_add_cell(&traces->rows, rows_find(&traces->rows, &cell->keys, NULL), cell->estimate,
		      bucket_of(SELF_WITH_STACKS, false));
	return true;
}

struct traces *traces_new(struct timeline *timeline, const struct query *query, struct error *err)
{
	struct traces *traces = mem_new(1, sizeof *traces);

	if (scan_init(&traces->scan, timeline, query, err)) {
		rows_init(&traces->rows,
			  dimensions_with_host(dimensions_of_query(query), timeline) |
				  DIM_BIT(DIM_FUNCTION) | DIM_BIT(DIM_MODULE),
			  &traces->scan.schema, NULL);
		call_paths_init(&traces->paths);
		scan_run(&traces->scan, timeline, query, &traces->rows,
			 &(struct grouping){ add_cell, traces, .wants_callers = true,
					     .takes_unwanted = true, .keys_for_all = true,
					     .rows_are_added = true });
		if (query_check_cancelled(query, err))
			return traces;
	}
	traces_free(traces);
	return NULL;
}

void traces_free(struct traces *traces)
{
	if (!traces)
		return;
	scan_deinit(&traces->scan);
	rows_deinit(&traces->rows);
	call_paths_deinit(&traces->paths);
	free(traces);
}

const struct report_summary *traces_summary(const struct traces *traces)
{
	return &traces->scan.summary;
}

size_t traces_count(const struct traces *traces)
{
	return rows_count(&traces->rows);
}

static const char *name_of(const struct rows *rows, uint32_t key)
{
	return key == KEY_UNKNOWN ? "[unknown]" : string_pool_text(&rows->strings, key);
}

static uint32_t number_of(uint32_t key)
{
	return key == KEY_UNKNOWN ? 0 : (uint32_t)key_number(key);
}

bool trace_frames_next(struct trace_frames *frames, struct trace_frame *out)
{
	const struct traces *traces = frames->traces;
	uint32_t number = call_path_next(&frames->rest);

	if (!number)
		return false;
	const struct call_frame *frame = call_paths_frame(&traces->paths, number);

	*out = (struct trace_frame){ name_of(&traces->rows, frame->function),
				     name_of(&traces->rows, frame->module),
				     string_pool_text(&traces->rows.strings, frame->file),
				     frame->line, frame->inlined };
	return true;
}

struct trace traces_get(const struct traces *traces, size_t index)
{
	const struct rows *rows = &traces->rows;
	uint32_t id = (uint32_t)index;

	return (struct trace){
		.process = name_of(rows, rows_key(rows, id, DIM_PROCESS)),
		.thread = name_of(rows, rows_key(rows, id, DIM_THREAD)),
		.reason = rows_text(rows, id, DIM_REASON),
		.host = rows_text(rows, id, DIM_HOST),
		.pid = number_of(rows_key(rows, id, DIM_PID)),
		.tid = number_of(rows_key(rows, id, DIM_TID)),
		.frames = { traces, call_paths_get(&traces->paths, rows_path(rows, id)) },
	};
}

double traces_estimate(const struct traces *traces, size_t index, size_t event)
{
	return rows_read(&traces->rows, (uint32_t)index,
			 schema_estimate_channel(&traces->scan.schema, event), BUCKETS_OWN)
		.estimate;
}
