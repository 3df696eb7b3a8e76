/* Traces: a query's samples added up by their keys and call path, for other tools to read. */
#pragma once

#include "samptop/query/report.h"

/* Strings last as long as the traces, and equal strings are the same pointer. Names that are
 * unknown are `[unknown]`. */
struct trace_frame {
	const char *function, *module;
	/* The rest only if the query is by line. The line is that of the call to the next frame, or
	 * of the sample; NULL and 0 if it is unknown. */
	const char *file;
	uint32_t line;
	/* Into the frame before it. */
	bool inlined;
};

/* Goes through a trace's frames, outermost first. Without stacks they are the sampled function
 * and what was inlined there. */
struct trace_frames {
	const struct traces *traces;
	const char *rest;
};

/* False past the last. */
bool trace_frames_next(struct trace_frames *frames, struct trace_frame *out);

/* Numbers are 0 where they are unknown, or the query has no such key. */
struct trace {
	const char *process, *thread;
	/* NULL unless there are several, and the traces have ids. */
	const char *host;
	uint32_t pid, tid;
	const char *reason; /* NULL for running time */
	struct trace_frames frames;
};

struct traces *traces_new(struct timeline *timeline, const struct query *query, struct error *err);
void traces_free(struct traces *traces);
const struct report_summary *traces_summary(const struct traces *traces);
size_t traces_count(const struct traces *traces);
struct trace traces_get(const struct traces *traces, size_t index);
/* For an event of the summary. Those of all traces add up to its Estimate. */
double traces_estimate(const struct traces *traces, size_t index, size_t event);
