#include "run_walk.h"

#include <string.h>

static void end_stretch(struct run_walk *walk)
{
	estimator_flush(walk->estimator);
	walk->scan->summary.length_ns += (double)span_length(walk->stretch);
	if (walk->scan->times && span_length(walk->stretch))
		host_times_add(walk->scan->times, &walk->scan->stats, walk->stretch);
}

static void mark_unlike_events(struct run_walk *walk)
{
	for (size_t i = 0; i < walk->scan->schema.events.count; i++)
		walk->scan->events[i].unlike |=
			unlike_events_have(&walk->in_rows, walk->scan->events[i].name);
	unlike_events_deinit(&walk->in_rows);
}

static void note_events(struct run_walk *walk, const struct interval *interval, bool in_span)
{
	const struct run_info *run = timeline_run_of(walk->timeline, interval);

	if (walk->told_plan == interval->plan && walk->told_run == interval->run)
		return;
	unlike_events_add(&walk->all, interval->plan, run);
	if (!in_span)
		return;
	unlike_events_add(&walk->in_rows, interval->plan, run);
	walk->told_plan = interval->plan;
	walk->told_run = interval->run;
}

static void end_host(struct run_walk *walk)
{
	walk->scan->summary.cpu_count += walk->cpu_count;
	walk->scan->summary.host_count += span_length(walk->stretch) > 0;
	if (walk->scan->times)
		host_times_end_host(walk->scan->times);
	if (walk->by_host)
		mark_unlike_events(walk);
}

static void begin_stretch(struct run_walk *walk, const struct interval *interval)
{
	end_stretch(walk);
	if (interval->host != walk->host)
		end_host(walk);
	walk->stretch.from_ns = interval->start_ns;
	walk->run = interval->run;
	walk->host = interval->host;
}

static bool selects_host(const struct run_walk *walk, const struct interval *interval)
{
	const struct where *where = &walk->scan->where;

	return !walk->scan->times || !(where->dimensions & DIM_BIT(DIM_HOST)) ||
	       where_allows(where, DIM_HOST, timeline_run_of(walk->timeline, interval)->host, 0);
}

bool run_walk_add(struct run_walk *walk, const struct interval *interval)
{
	bool in_span = span_holds(walk->scan->span, interval->start_ns, interval->end_ns) &&
		       selects_host(walk, interval);

	if (in_span && (interval->run != walk->run || interval->start_ns != walk->stretch.to_ns))
		begin_stretch(walk, interval);
	if (in_span) {
		walk->stretch.to_ns = interval->end_ns;
		walk->cpu_count = interval->cpu_count;
		walk->scan->summary.run = timeline_run_of(walk->timeline, interval);
	}
	if (walk->scan->times)
		note_events(walk, interval, in_span);
	return in_span;
}

void run_walk_finish(struct run_walk *walk)
{
	struct scan *scan = walk->scan;

	end_stretch(walk);
	end_host(walk);
	if (!scan->times)
		return;
	if (scan->summary.host_count)
		scan->summary.length_ns = host_times_all_ns(scan->times) / scan->summary.host_count;
	mark_unlike_events(walk);
	for (size_t i = 0; i < scan->schema.channels.count; i++) {
		struct channel channel = scan->schema.channels.items[i];

		if (!channel.timed && scan->events[channel.event].unlike)
			scan->stats.channels[i] = (struct channel_stats){ 0 };
	}
	/* Shares need a whole. */
	for (size_t i = 0; i < scan->schema.events.count; i++) {
		if (!unlike_events_have(&walk->all, scan->events[i].name))
			continue;
		memset(scan->all_events[i], 0, sizeof *scan->all_events);
		if (walk->by_host)
			memset(scan->selected_events[i], 0, sizeof *scan->selected_events);
	}
	unlike_events_deinit(&walk->all);
}
