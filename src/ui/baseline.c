#include "baseline.h"

static struct span extent(struct timeline *timeline)
{
	return ((struct baseline *)timeline)->span;
}

static void each(struct timeline *timeline, struct span span, interval_visitor *visit,
		 void *context)
{
	vec_each (item, &((struct baseline *)timeline)->intervals)
		if (span_holds(span, (*item)->start_ns, (*item)->end_ns) && !visit(context, *item))
			break;
}

static bool add_header(void *list, struct interval *interval)
{
	vec_push((struct interval_header_list *)list,
		 (struct interval_header){ interval->start_ns, interval->end_ns,
					   interval_selected_ns(interval) });
	return true;
}

static void headers(struct timeline *timeline, struct span span, struct interval_header_list *out)
{
	each(timeline, span, add_header, out);
}

static bool add_plan(void *context, struct interval *interval)
{
	struct plan_list *list = context;

	if (!list->count || list->items[list->count - 1] != interval->plan)
		vec_push(list, plan_ref(interval->plan));
	return true;
}

static void plans(struct timeline *timeline, struct plan_list *out)
{
	each(timeline, SPAN_ALL, add_plan, out);
}

static bool keep(void *context, struct interval *interval)
{
	struct baseline *baseline = context;

	if (!baseline->intervals.count)
		baseline->span.from_ns = interval->start_ns;
	baseline->span.to_ns = interval->end_ns;
	vec_push(&baseline->intervals, interval_ref(interval));
	baseline->cell_count += interval->cell_count;
	return baseline->cell_count <= BASELINE_MAX_CELLS;
}

struct baseline *baseline_new(struct timeline *timeline, struct span span, struct error *err)
{
	static const struct timeline_ops ops = { extent, each, headers, plans };
	struct baseline *baseline = mem_new(1, sizeof *baseline);

	baseline->timeline.ops = &ops;
	run_info_copy(&baseline->timeline.run, &timeline->run);
	timeline->ops->each(timeline, span, keep, baseline);
	if (!baseline->intervals.count)
		error_set(err, "There are no samples to compare with yet.");
	else if (baseline->cell_count > BASELINE_MAX_CELLS)
		error_set(err, "This window is too big to keep as a baseline. Shorten it with -, "
			       "or save it with s and use samptop diff.");
	else
		return baseline;
	baseline_free(baseline);
	return NULL;
}

void baseline_free(struct baseline *baseline)
{
	if (!baseline)
		return;
	vec_each (item, &baseline->intervals)
		interval_unref(*item);
	vec_deinit(&baseline->intervals);
	run_info_deinit(&baseline->timeline.run);
	free(baseline);
}
