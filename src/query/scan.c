/* The one walk over a timeline's intervals that every report takes. */
#include <math.h>

#include "internal.h"

/* A cell, and where it is charged. */
struct pick {
	uint32_t cell, location, function;
};

struct scan {
	struct report *report;
	const struct query *query;
	const struct grouping *grouping;
	struct naming naming;
	struct block block;
	struct memo *memo;
	struct clock_rate rate;
	/* The cells of the current interval that the grouping takes. */
	VEC(struct pick) picks;
	/* Sums for the summary. */
	double length_ns, cpu_ns, user_ns, kernel_ns, outside_ns, own_ns;
	double stacks, cut_off_stacks;
};

/* What is left of a stack above the function that its sample is charged to. */
static uint32_t find_callers(const struct names *names, uint32_t stack, uint32_t function)
{
	if (names_stack(names, stack)->function != function && !names_in_kernel(names, function))
		while (stack && names_in_kernel(names, names_stack(names, stack)->function))
			stack = names_stack(names, stack)->caller;
	return names_stack(names, stack)->function == function ? names_stack(names, stack)->caller
							       : stack;
}

/* Counts the cells towards the whole of %Total. */
static void count_cells(struct scan *scan, const struct binding *binding, struct interval *interval)
{
	const struct plan *plan = interval->plan;
	const struct origin *origins = interval_origins(interval);
	enum role role = plan->stacks == STACKS_NONE ? ROLE_UNSTACKED : ROLE_SELF;
	AUTO_FREE uint64_t(*samples)[2] = mem_new(plan->lanes.count, sizeof *samples);

	for (size_t i = 0; i < interval->cell_count; i++)
		samples[interval->cells[i].lane][origins[i].kernel] += interval->cells[i].samples;
	for (size_t lane = 0; lane < plan->lanes.count; lane++) {
		int event = binding->events[plan->lanes.items[lane].event];

		for (int kernel = 0; event >= 0 && kernel < 2; kernel++)
			scan->report->all_events[event][part_of(role, kernel)] +=
				(double)samples[lane][kernel] * (double)interval->lanes[lane].sav;
	}
}

/* False if the sample is to be left out. */
static bool charge_kernel_sample(const struct scan *scan, const struct interval *interval,
				 struct pick *pick)
{
	const struct cell *cell = &interval->cells[pick->cell];
	const struct plan *plan = interval->plan;
	enum kernel_mode mode = scan->query->kernel;
	unsigned flags = plan->events.items[plan->lanes.items[cell->lane].event].flags;

	if (!cell->caller || !(mode == KERNEL_CALLER || flags & EVENT_CHARGES_CALLER))
		return mode != KERNEL_HIDE;
	pick->location = cell->caller;
	pick->function = names_location(interval->names, cell->caller)->function;
	return true;
}

/* With thousands of rows, most of a scan is spent waiting for memory. So it goes over an interval
 * in several short passes, in each of which one cell's cache misses overlap with the next ones'. */
static void pick_cells(struct scan *scan, struct interval *interval)
{
	const struct origin *origins = interval_origins(interval);
	struct naming *naming = &scan->naming;
	struct pick *picks = vec_reserve(&scan->picks, interval->cell_count);
	bool by_cpu = naming->conditions->keys & KEY_BIT(KEY_CPU);
	size_t count = 0;

	for (uint32_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];

		picks[count] = (struct pick){ i, cell->location, origins[i].function };
		count += (!origins[i].kernel ||
			  charge_kernel_sample(scan, interval, &picks[count])) &&
			 (!by_cpu ||
			  conditions_allow_number(naming->conditions, KEY_CPU, cell->cpu)) &&
			 naming_task(naming, cell->task)->allowed;
	}
	scan->picks.count = count;
}

static void keep_allowed_code(struct scan *scan)
{
	enum { AHEAD = 8, CACHED_FUNCTIONS = 8000 };
	struct naming *naming = &scan->naming;
	const struct names *names = naming->names;
	struct pick *picks = scan->picks.items;
	size_t count = scan->picks.count, kept = 0;
	bool crowded = naming->functions.count > CACHED_FUNCTIONS;

	for (size_t i = 0; i < count; i++) {
		if (crowded && i + 2 * AHEAD < count) {
			uint32_t next = picks[i + AHEAD].function,
				 later = picks[i + 2 * AHEAD].function;

			__builtin_prefetch(&naming->functions.items[later]);
			__builtin_prefetch(names_function(names, later));
			if (!naming->functions.items[next].known)
				__builtin_prefetch(names_hashed_string(
					names, names_function(names, next)->name));
		}
		picks[kept] = picks[i];
		kept += (naming_function(naming, picks[i].function)->allowed &&
			 naming_line(naming, picks[i].location)->allowed) ||
			scan->grouping->takes_all;
	}
	scan->picks.count = kept;
}

static void prefetch_row(struct scan *scan, const struct interval *interval, size_t at, bool deep)
{
	const struct pick *pick = &scan->picks.items[at];

	rows_prefetch(
		&scan->report->rows,
		rows_lead(naming_function(&scan->naming, pick->function)->function,
			  naming_task(&scan->naming, interval->cells[pick->cell].task)->values),
		deep);
}

static void note_stack(struct scan *scan, const struct interval *interval, const struct cell *cell)
{
	if (interval->plan->lanes.items[cell->lane].event != PLAN_REFERENCE)
		return;
	scan->stacks += cell->samples;
	if (naming_stack(&scan->naming, cell->stack)->cut_off)
		scan->cut_off_stacks += cell->samples;
}

static void scan_interval(struct scan *scan, struct weights *weights, size_t index)
{
	enum { AHEAD = 8, CACHED_ROWS = 8000 };
	struct interval *interval = scan->block.intervals[index];
	struct naming *naming = &scan->naming;
	struct sample sample = { .stacked = interval->plan->stacks != STACKS_NONE };

	if (!interval->cell_count || (scan->query->cancelled && *scan->query->cancelled))
		return;
	const struct origin *origins = interval_origins(interval);

	naming_use(naming, interval->names);
	count_cells(scan, &scan->block.binding, interval);
	pick_cells(scan, interval);
	keep_allowed_code(scan);
	for (size_t i = 0; i < scan->picks.count; i++) {
		const struct pick *pick = &scan->picks.items[i];
		const struct cell *cell = &interval->cells[pick->cell];

		if (scan->report->rows.list.count > CACHED_ROWS &&
		    i + 2 * AHEAD < scan->picks.count) {
			prefetch_row(scan, interval, i + 2 * AHEAD, false);
			prefetch_row(scan, interval, i + AHEAD, true);
		}
		if (!weights_weigh(weights, index, pick->cell, &sample.weighed))
			continue;
		sample.task = naming_task(naming, cell->task);
		sample.function = pick->function;
		sample.named = naming_function(naming, pick->function);
		sample.line = sample.named->allowed ? naming_line(naming, pick->location) : NULL;
		sample.allowed = sample.line && sample.line->allowed;
		sample.cpu = cell->cpu;
		sample.kernel = origins[pick->cell].kernel;
		sample.callers = 0;
		if (cell->stack && !scan->grouping->flat)
			sample.callers = find_callers(interval->names, cell->stack, pick->function);
		if (cell->stack && !scan->query->bare)
			note_stack(scan, interval, cell);
		scan->grouping->add(scan->grouping->context, naming, &sample);
	}
}

static void scan_block(struct scan *scan)
{
	if (!scan->block.count)
		return;
	block_prepare(&scan->block);
	struct weights weights;

	weights_init(&weights, &scan->block, scan->memo, &scan->rate);
	for (size_t i = 0; i < scan->block.count; i++)
		scan_interval(scan, &weights, i);
	weights_deinit(&weights);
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

static void count_outside_span(struct scan *scan, struct interval *interval)
{
	struct binding binding;

	binding_init(&binding, &scan->report->schema, interval->plan);
	count_cells(scan, &binding, interval);
	binding_deinit(&binding);
}

static bool visit(void *context, struct interval *interval)
{
	struct scan *scan = context;

	if (scan->query->cancelled && *scan->query->cancelled)
		return false;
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
			    .sieve = &report->sieve,
			    .keys = report->keys,
			    .names_all = grouping->names_all },
		.block = { .schema = &report->schema },
		.memo = query->memo ? query->memo : memo_new(),
	};

	if (report->schema.events.count)
		timeline->ops->each(timeline, query->share_of_run ? SPAN_ALL : report->span, visit,
				    &scan);
	scan_block(&scan);
	finish_summary(&scan);
	report->user_only = timeline->run.partial && scan.kernel_ns == 0;
	naming_deinit(&scan.naming);
	vec_deinit(&scan.picks);
	if (!query->memo)
		memo_free(scan.memo);
}
