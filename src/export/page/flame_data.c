/* A page's flame graph: one tree of programs and their call paths, with running and waiting time.
 */
#include <string.h>

#include "../json_values.h"
#include "page_data.h"
#include "samptop/base/ellipsize.h"
#include "samptop/base/keyset.h"
#include "samptop/query/traces.h"

/* A box has this share of the running or the waiting time; or more, until the graph fits. */
#define LEAST_SHARE 0.0002
enum { MOST_BYTES = 1 << 20, BOX_BYTES = 24, MOST_DEPTH = 256 };

enum { RUNNING, WAITING, TIME_COUNT };

/* A box's kind, as flame.js has them. */
enum box_kind { BOX_FUNCTION, BOX_INLINED, BOX_PROGRAM, BOX_REASON };

/* The traces' strings are equal only if their pointers are. */
struct box_name {
	const char *name, *module;
	uintptr_t kind;
};

struct flame_path {
	/* What it has yet to pass through. */
	struct trace rest;
	struct box_name at;
	double times[TIME_COUNT];
};

struct flame_builder {
	double least[TIME_COUNT];
	struct keyset known;
	/* Four numbers for each box, callers first: depth, name, running and waiting time. */
	json_t *names, *boxes;
	size_t bytes;
};

/* Past its end, a path has no name. */
static void advance(struct flame_path *path)
{
	struct trace_frame frame;

	if (path->rest.process)
		path->at = (struct box_name){ TAKE(path->rest.process), NULL, BOX_PROGRAM };
	else if (trace_frames_next(&path->rest.frames, &frame))
		path->at = (struct box_name){ frame.function, frame.module,
					      frame.inlined ? BOX_INLINED : BOX_FUNCTION };
	else
		path->at = (struct box_name){ TAKE(path->rest.reason), NULL, BOX_REASON };
}

static int compare_paths(const void *a, const void *b)
{
	return memcmp(&((const struct flame_path *)a)->at, &((const struct flame_path *)b)->at,
		      sizeof(struct box_name));
}

static uint32_t name_number(struct flame_builder *builder, const struct box_name *name)
{
	bool added;
	uint32_t number = keyset_add(&builder->known, name, &added);

	if (!added)
		return number;
	AUTO_FREE char *text = ellipsize_function(name->name, PAGE_NAME_WIDTH);
	AUTO_FREE char *module =
		ellipsize_middle(name->module ? name->module : "", PAGE_NAME_WIDTH);

	json_array_append_new(builder->names,
			      json_pack("[s, s, i]", text, module, (int)name->kind));
	builder->bytes += 2 * strlen(text) + strlen(module);
	return number;
}

/* Adds the box that all these paths have come to, if it is large enough, and those below it. */
static void add_box(struct flame_builder *builder, struct flame_path *paths, size_t count,
		    int depth)
{
	double times[TIME_COUNT] = { 0 };

	for (size_t i = 0; i < count; i++) {
		times[RUNNING] += paths[i].times[RUNNING];
		times[WAITING] += paths[i].times[WAITING];
	}
	if (!paths->at.name || depth > MOST_DEPTH || builder->bytes > MOST_BYTES ||
	    (times[RUNNING] <= builder->least[RUNNING] &&
	     times[WAITING] <= builder->least[WAITING]))
		return;
	json_array_append_new(builder->boxes, json_integer(depth));
	json_array_append_new(builder->boxes, json_integer(name_number(builder, &paths->at)));
	json_array_append_new(builder->boxes, json_known(times[RUNNING]));
	json_array_append_new(builder->boxes, json_known(times[WAITING]));
	builder->bytes += BOX_BYTES;
	for (size_t i = 0; i < count; i++)
		advance(&paths[i]);
	qsort(paths, count, sizeof *paths, compare_paths);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && !compare_paths(&paths[first], &paths[end]);)
			end++;
		add_box(builder, paths + first, end - first, depth + 1);
	}
}

static double read_time(const struct traces *traces, size_t trace, int event)
{
	double estimate = event < 0 ? 0 : traces_estimate(traces, trace, (size_t)event);

	return estimate > 0 ? estimate : 0;
}

/* NULL if it does not fit. */
static json_t *build(const struct traces *traces, double share)
{
	const struct report_summary *summary = traces_summary(traces);
	/* With waits, the timer is `wall`. */
	int wait = summary->time == TIME_BOTH ? report_find_event(summary, "wait", NULL) : -1;
	size_t count = traces_count(traces);
	AUTO_FREE struct flame_path *paths = mem_new(count, sizeof *paths);
	json_auto_t *names = json_array(), *boxes = json_array();
	struct flame_builder builder = { .names = names, .boxes = boxes };

	for (size_t i = 0; i < count; i++) {
		paths[i] =
			(struct flame_path){ traces_get(traces, i), { "all", NULL, BOX_PROGRAM } };
		paths[i].times[WAITING] = read_time(traces, i, wait);
		paths[i].times[RUNNING] =
			fmax(0, read_time(traces, i, summary->timer) - paths[i].times[WAITING]);
		for (int time = 0; time < TIME_COUNT; time++)
			builder.least[time] += share * paths[i].times[time];
	}
	keyset_init(&builder.known, sizeof(struct box_name), sizeof(struct box_name));
	if (count)
		add_box(&builder, paths, count, 0);
	keyset_deinit(&builder.known);
	return builder.bytes > MOST_BYTES ? NULL
					  : json_pack("{s:O, s:O, s:f}", "names", names, "boxes",
						      boxes, "least_share", share);
}

json_t *page_flame(const struct diagnosis *diagnosis, struct error *err)
{
	struct query query = *diagnosis->query;

	query.keys = BY_PROCESS | BY_REASON;
	query.by_name = true;
	query.time = isnan(diagnosis->waiting.total) ? TIME_RUNNING : TIME_BOTH;
	query.fold_idle = true;
	struct traces *traces = traces_new(diagnosis->timeline, &query, err);

	if (!traces)
		return NULL;
	json_t *flame;

	for (int tries = 0; !(flame = build(traces, ldexp(LEAST_SHARE, tries)));)
		tries++;
	traces_free(traces);
	return flame;
}
