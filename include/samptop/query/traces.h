/* Traces: a query's samples added up by thread and call path, for other tools to read. */
#pragma once

#include "samptop/query/report.h"

/* Strings last as long as the traces, and equal strings are the same pointer. */
struct trace_frame {
	const char *function, *module;
	const char *file; /* NULL if unknown, as for all but the innermost frame */
	uint32_t line;
	bool kernel;
};

struct trace {
	const char *process, *thread;
	uint32_t pid, tid;
	const struct trace_frame *frames; /* outermost first; just one without stacks */
	size_t frame_count;
	/* Estimates, one per event of the summary; they add up to the event's Estimate. */
	const double *estimates;
};

struct traces;

/* The query's keys are not used. */
struct traces *traces_new(struct timeline *timeline, const struct query *query, struct error *err);
void traces_free(struct traces *traces);
const struct report_summary *traces_summary(const struct traces *traces);
size_t traces_count(const struct traces *traces);
/* Its arrays last until the next call. */
struct trace traces_get(struct traces *traces, size_t index);
