#include "samptop/store/history.h"

#include <pthread.h>
#include <string.h>

struct history {
	struct timeline timeline;
	uint64_t keep_ns;
	pthread_mutex_t lock;
	VEC(struct interval *) intervals;
};

static struct span extent(struct timeline *timeline)
{
	struct history *history = (struct history *)timeline;
	struct span span = { 0 };

	pthread_mutex_lock(&history->lock);
	if (history->intervals.count)
		span = (struct span){ history->intervals.items[0]->start_ns,
				      history->intervals.items[history->intervals.count - 1]->end_ns };
	pthread_mutex_unlock(&history->lock);
	return span;
}

static void each(struct timeline *timeline, struct span span, interval_visitor *visit, void *context)
{
	struct history *history = (struct history *)timeline;
	VEC(struct interval *) held = { 0 };
	bool more = true;

	pthread_mutex_lock(&history->lock);
	vec_each (interval, &history->intervals)
		if (span_holds(span, (*interval)->start_ns, (*interval)->end_ns))
			vec_push(&held, interval_ref(*interval));
	pthread_mutex_unlock(&history->lock);
	vec_each (interval, &held) {
		more = more && visit(context, *interval);
		interval_unref(*interval);
	}
	vec_deinit(&held);
}

static bool add_outline(void *context, struct interval *interval)
{
	struct outline_list *out = context;

	vec_push(out, (struct outline){ interval->start_ns, interval->end_ns,
					interval_selected_ns(interval) });
	return true;
}

static void outlines(struct timeline *timeline, struct span span, struct outline_list *out)
{
	each(timeline, span, add_outline, out);
}

static bool add_plan(void *context, struct interval *interval)
{
	struct plan_list *out = context;

	if (!out->count || out->items[out->count - 1] != interval->plan)
		vec_push(out, plan_ref(interval->plan));
	return true;
}

static void plans(struct timeline *timeline, struct plan_list *out)
{
	each(timeline, SPAN_ALL, add_plan, out);
}

static const struct timeline_ops ops = { extent, each, outlines, plans };

struct history *history_new(const struct run *run, uint64_t keep_ns, size_t limit_bytes)
{
	struct history *history = mem_new(1, sizeof *history);

	(void)limit_bytes;
	history->timeline.ops = &ops;
	run_copy(&history->timeline.run, run);
	history->keep_ns = keep_ns;
	pthread_mutex_init(&history->lock, NULL);
	return history;
}

void history_free(struct history *history)
{
	if (!history)
		return;
	vec_each (interval, &history->intervals)
		interval_unref(*interval);
	vec_deinit(&history->intervals);
	run_deinit(&history->timeline.run);
	free(history);
}

void history_append(struct history *history, struct interval *interval)
{
	pthread_mutex_lock(&history->lock);
	vec_push(&history->intervals, interval_ref(interval));
	while (interval->end_ns - history->intervals.items[0]->end_ns > history->keep_ns) {
		interval_unref(history->intervals.items[0]);
		memmove(history->intervals.items, history->intervals.items + 1,
			--history->intervals.count * sizeof(void *));
	}
	pthread_mutex_unlock(&history->lock);
}

struct timeline *history_timeline(struct history *history)
{
	return &history->timeline;
}
