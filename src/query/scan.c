/* The one walk over a timeline's intervals that every report takes. */
#include <math.h>

#include "internal.h"

enum { BATCH = 8 };

/* Where a cell's samples were taken. */
struct origin {
	uint32_t function;
	bool kernel;
};

struct scan {
	struct report *report;
	const struct query *query;
	const struct grouping *grouping;
	struct naming naming;
	struct block block;
	struct clock_rate rate;
	/* By cell of the current interval. */
	VEC(struct origin) origins;
	/* Sums for the summary. */
	double length_ns, cpu_ns, user_ns, kernel_ns, outside_ns, own_ns;
	double stacks, cut_off_stacks;
};

static bool in_kernel(const struct names *names, uint32_t function)
{
	return names_module(names, names_function(names, function)->module)->flags & MODULE_KERNEL;
}

/* What is left of a stack above the function that its sample is charged to. */
static uint32_t find_callers(const struct names *names, uint32_t stack, uint32_t function)
{
	if (!in_kernel(names, function))
		while (stack && in_kernel(names, names_stack(names, stack)->function))
			stack = names_stack(names, stack)->caller;
	return names_stack(names, stack)->function == function ? names_stack(names, stack)->caller
							       : stack;
}

/* Passes of their own, in which one cell's cache misses overlap with the next ones'. */
static void find_origins(struct scan *scan, const struct interval *interval)
{
	enum { AHEAD = 24 };
	const struct names *names = interval->names;
	const struct cell *cells = interval->cells;
	size_t count = interval->cell_count;

	vec_reserve(&scan->origins, count);
	struct origin *origins = scan->origins.items;

	for (size_t i = 0; i < count; i++) {
		if (i + AHEAD < count)
			__builtin_prefetch(names_location(names, cells[i + AHEAD].location));
		origins[i].function = names_location(names, cells[i].location)->function;
		__builtin_prefetch(names_function(names, origins[i].function));
	}
	for (size_t i = 0; i < count; i++)
		origins[i].kernel = in_kernel(names, origins[i].function);
}

/* Finds the cells' origins, and counts them towards the whole of %Total. */
static void count_cells(struct scan *scan, const struct binding *binding,
			const struct interval *interval)
{
	enum role role = interval->plan->stacks == STACKS_NONE ? ROLE_UNSTACKED : ROLE_SELF;

	find_origins(scan, interval);
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		int event = binding->events[interval->plan->lanes.items[cell->lane].event];

		if (event >= 0)
			scan->report
				->all_events[event][part_of(role, scan->origins.items[i].kernel)] +=
				(double)cell->samples * (double)interval->lanes[cell->lane].sav;
	}
}

/* False if the sample is to be left out. */
static bool apply_kernel_mode(struct scan *scan, const struct event *event, const struct cell *cell,
			      struct sample *sample)
{
	enum kernel_mode mode = scan->query->kernel;

	if (!sample->kernel)
		return true;
	if (!cell->caller || !(mode == KERNEL_CALLER || event->flags & EVENT_CHARGES_CALLER))
		return mode != KERNEL_HIDE;
	sample->location = cell->caller;
	sample->function = names_location(scan->naming.names, cell->caller)->function;
	return true;
}

/* False if the sample is of no use to the grouping. */
static bool apply_conditions(struct scan *scan, const struct cell *cell, struct sample *sample)
{
	struct naming *naming = &scan->naming;

	sample->task = naming_task(naming, cell->task);
	if (!sample->task->allowed ||
	    !conditions_allow_number(naming->conditions, KEY_CPU, cell->cpu))
		return false;
	sample->allowed = naming_function(naming, sample->function)->allowed &&
			  naming_line(naming, sample->location)->allowed;
	return sample->allowed || scan->grouping->takes_all;
}

/* With thousands of rows, most of a scan would be spent waiting for memory. So each step of the way
 * from a cell to its tallies is begun a batch before the next, and a batch's misses overlap. */
static void look_ahead(const struct scan *scan, const struct interval *interval, size_t from)
{
	const struct naming *naming = &scan->naming;
	const struct named_function *functions = naming->functions.items;
	const struct named_task *tasks = naming->tasks.items;
	const struct origin *origins = scan->origins.items;
	const struct cell *cells = interval->cells;
	size_t next = from + BATCH, later = next + BATCH, last = later + BATCH;

	if (last + BATCH > interval->cell_count)
		return;
	for (size_t i = last; i < last + BATCH; i++) {
		__builtin_prefetch(&functions[origins[i].function]);
		__builtin_prefetch(&tasks[cells[i].task]);
	}
	for (size_t i = later; i < last; i++)
		naming_prefetch(naming, cells[i].task, origins[i].function);
	for (size_t i = next; i < last; i++)
		rows_prefetch(&scan->report->rows,
			      rows_lead(functions[origins[i].function].function,
					tasks[cells[i].task].values),
			      i < later);
}

static void scan_interval(struct scan *scan, struct weights *weights, size_t index)
{
	const struct interval *interval = scan->block.intervals[index];
	const struct plan *plan = interval->plan;

	if (interval->cell_count)
		naming_use(&scan->naming, interval->names);
	count_cells(scan, &scan->block.binding, interval);
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		unsigned event = plan->lanes.items[cell->lane].event;
		struct sample sample = {
			.location = cell->location,
			.function = scan->origins.items[i].function,
			.cpu = cell->cpu,
			.stacked = plan->stacks != STACKS_NONE,
			.kernel = scan->origins.items[i].kernel,
		};

		if (i % BATCH == 0)
			look_ahead(scan, interval, i);
		if (!apply_kernel_mode(scan, &plan->events.items[event], cell, &sample) ||
		    !apply_conditions(scan, cell, &sample) ||
		    !weights_weigh(weights, index, i, &sample.weighed))
			continue;
		if (cell->stack)
			sample.callers =
				find_callers(interval->names, cell->stack, sample.function);
		if (cell->stack && event == PLAN_REFERENCE) {
			scan->stacks += cell->samples;
			if (naming_stack(&scan->naming, cell->stack)->cut_off)
				scan->cut_off_stacks += cell->samples;
		}
		scan->grouping->add(scan->grouping->context, &scan->naming, &sample);
	}
}

static void scan_block(struct scan *scan)
{
	if (!scan->block.count)
		return;
	block_prepare(&scan->block);
	struct weights *weights = weights_new(&scan->block, &scan->rate);

	for (size_t i = 0; i < scan->block.count; i++)
		scan_interval(scan, weights, i);
	weights_free(weights);
	scan->report->summary.rotated |= scan->block.rotated;
	block_clear(&scan->block);
}

static void summarize(struct scan *scan, struct interval *interval)
{
	struct report *report = scan->report;
	struct report_summary *summary = &report->summary;
	double length_ns = (double)(interval->end_ns - interval->start_ns);

	if (!summary->interval_count++)
		summary->span.from_ns = interval->start_ns;
	summary->span.to_ns = interval->end_ns;
	summary->cpu_count = interval->cpu_count;
	summary->has_stacks |= interval->plan->stacks != STACKS_NONE;
	plan_unref(report->newest_plan);
	summary->plan = report->newest_plan = plan_ref(interval->plan);
	for (size_t lane = 0; lane < interval->plan->lanes.count; lane++) {
		summary->lost += interval->lanes[lane].lost;
		summary->throttled += interval->lanes[lane].throttled;
	}
	scan->length_ns += length_ns;
	scan->cpu_ns += length_ns * interval->cpu_count;
	scan->user_ns += (double)interval->user_ns;
	scan->kernel_ns += (double)interval->kernel_ns;
	scan->outside_ns += (double)interval->outside_ns;
	scan->own_ns += (double)interval->own_ns;
}

static void count_outside_span(struct scan *scan, const struct interval *interval)
{
	struct binding binding;

	binding_init(&binding, &scan->report->schema, interval->plan);
	count_cells(scan, &binding, interval);
	binding_deinit(&binding);
}

static bool visit(void *context, struct interval *interval)
{
	struct scan *scan = context;

	if (!span_holds(scan->report->span, interval->start_ns, interval->end_ns)) {
		count_outside_span(scan, interval);
		return true;
	}
	summarize(scan, interval);
	if (!block_fits(&scan->block, interval))
		scan_block(scan);
	if (interval->plan->stacks != STACKS_NONE || !scan->grouping->needs_stacks)
		block_add(&scan->block, interval);
	return true;
}

static double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : NAN;
}

static void finish_summary(const struct scan *scan)
{
	struct report_summary *summary = &scan->report->summary;

	summary->user_percent = percent(scan->user_ns, scan->cpu_ns);
	summary->kernel_percent = percent(scan->kernel_ns, scan->cpu_ns);
	summary->outside_percent = percent(scan->outside_ns, scan->cpu_ns);
	summary->own_percent = percent(scan->own_ns, scan->length_ns);
	summary->cut_off_percent = percent(scan->cut_off_stacks, scan->stacks);
	summary->lines_pending = scan->naming.lines_pending;
	vec_each (event, &scan->report->schema.events)
		if (!event->collected)
			event->sav = NAN;
	/* Without one timer sample, cycles cannot be turned into time. */
	vec_each (channel, &scan->report->schema.channels)
		if (channel->timed && scan->rate.timer_ns == 0)
			channel->seconds = channel->stack_seconds = 0;
}

void report_scan(struct report *report, struct timeline *timeline, const struct query *query,
		 const struct grouping *grouping)
{
	struct scan scan = {
		.report = report,
		.query = query,
		.grouping = grouping,
		.naming = { .rows = &report->rows,
			    .conditions = &report->conditions,
			    .keys = report->keys,
			    .names_all = grouping->names_all },
		.block = { .schema = &report->schema },
	};

	if (report->schema.events.count)
		timeline->ops->each(timeline, query->share_of_run ? SPAN_ALL : report->span, visit,
				    &scan);
	scan_block(&scan);
	finish_summary(&scan);
	report->user_only = timeline->run.partial && scan.kernel_ns == 0;
	naming_deinit(&scan.naming);
	vec_deinit(&scan.origins);
}
