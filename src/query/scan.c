#include "scan.h"

#include <math.h>

#include "run_walk.h"
#include "samptop/model/waits.h"

/* The kernel gives out no larger ids. */
enum { TID_BITS = 22 };

/* What lasts only while a scan runs. */
struct scan_pass {
	struct scan *scan;
	const struct query *query;
	const struct grouping *grouping;
	struct estimator *estimator;
	struct run_walk runs;
	struct key_cache keys;
	struct idle_threads idle;
	bool folds_idle;
	struct scanned_cell cell;
	/* By cell of the current interval: the function in which it was sampled. */
	VEC(uint32_t) functions;
	/* By stack of the current names: whether its outermost callers are missing. */
	VEC(bool) cut_off;
	struct hidden_frames hidden;
	/* Of the current names, before they were read. */
	uint64_t line_changes;
	/* Sums for the summary. */
	double length_ns, cpu_ns, user_ns, kernel_ns, outside_ns, own_ns, stolen_ns, unstolen_ns;
	double stacks, cut_off_stacks;
};

static bool is_selected_by_default(const struct scan *scan, size_t event)
{
	unsigned flags = scan->schema.events.items[event].flags;

	if (scan->summary.time == TIME_WAITING)
		return scan->schema.has_waits && event == scan->schema.waits.wait;
	return !(flags & EVENT_AUXILIARY) &&
	       (scan->summary.time == TIME_BOTH || !(flags & EVENT_WAIT));
}

static bool select_events(struct scan *scan, struct error *err)
{
	const struct strlist *names = &scan->where.events;
	size_t count = scan->schema.events.count;

	for (size_t i = 0; i < count; i++) {
		struct schema_event event = scan->schema.events.items[i];

		scan->events[i] =
			(struct report_event){ event.name, event.flags,
					       .selected = !names->count &&
							   is_selected_by_default(scan, i) };
	}
	for (size_t i = 0; count && i < names->count; i++) {
		int event = schema_find_event(&scan->schema, names->items[i], NULL, err);

		if (event < 0)
			return error_wrap(err, "--where");
		scan->events[event].selected = true;
	}
	return true;
}

bool scan_init(struct scan *scan, struct timeline *timeline, const struct query *query,
	       struct error *err)
{
	/* A live timeline may gain a plan after the schema has read them. */
	uint64_t end_ns = timeline->ops->extent(timeline).to_ns;

	*scan = (struct scan){ .span = query->span };
	if (scan->span.to_ns > end_ns)
		scan->span.to_ns = end_ns;
	if (!where_parse(&scan->where, query->where, err) ||
	    !schema_init(&scan->schema, timeline, query->ratios, query->optional_ratios, err))
		return false;
	size_t count = scan->schema.events.count;

	scan->events = mem_new(count, sizeof *scan->events);
	scan->stats.events = mem_new(count, sizeof *scan->stats.events);
	scan->stats.channels = mem_new(scan->schema.channels.count, sizeof *scan->stats.channels);
	if (timeline->run_count > 1)
		scan->times = host_times_new(scan->schema.channels.count);
	scan->all_events = mem_new(count, sizeof *scan->all_events);
	scan->selected_events = mem_new(count, sizeof *scan->selected_events);
	scan->summary = (struct report_summary){ .events = scan->events,
						 .event_count = count,
						 .time = query->time,
						 .can_have_waits = scan->schema.has_waits,
						 .ratios = &scan->schema.ratios,
						 .schema = &scan->schema };
	return select_events(scan, err);
}

void scan_deinit(struct scan *scan)
{
	schema_deinit(&scan->schema);
	where_deinit(&scan->where);
	plan_unref(scan->newest_plan);
	free(scan->events);
	free(scan->stats.events);
	free(scan->stats.channels);
	host_times_free(scan->times);
	free(scan->all_events);
	free(scan->selected_events);
}

bool scan_will_meet_stacks(const struct scan *scan, struct timeline *timeline)
{
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };
	bool found = false;

	if (scan->schema.has_stacks)
		timeline_plans_in(timeline, scan->span, &plans);
	vec_each (plan, &plans)
		found |= (*plan)->stacks != STACKS_NONE;
	return found;
}

static unsigned own_bucket(const struct interval *interval, const struct cell *cell, bool kernel)
{
	bool stacks = interval->plan->stacks || plan_lane_is_wait(interval->plan, cell->lane);

	return bucket_of(stacks ? SELF_WITH_STACKS : SELF_WITHOUT_STACKS, kernel);
}

static bool has_stacks(const struct scan_pass *pass, const struct plan *plan)
{
	return pass->query->time == TIME_WAITING ? plan_has_waits(plan)
						 : plan->stacks != STACKS_NONE;
}

static bool is_elapsed_time(const struct plan *plan, const struct cell *cell)
{
	return plan_has_waits(plan) && (plan->lanes.items[cell->lane].event == plan->timer ||
					plan_lane_is_wait(plan, cell->lane));
}

/* Finds the cells' functions, and counts the cells towards the whole of %Total. */
static void count_cells(struct scan_pass *pass, const struct interval *interval)
{
	const struct plan *plan = interval->plan;
	uint32_t *functions = vec_reserve(&pass->functions, interval->cell_count);
	int events[PLAN_MAX_EVENTS];

	schema_map_events(&pass->scan->schema, plan, events);
	for (size_t i = 0; i < interval->cell_count; i++)
		functions[i] =
			names_location(interval->names, interval->cells[i].location)->function;
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		int event = events[plan->lanes.items[cell->lane].event];
		bool kernel = names_in_kernel(interval->names, functions[i]);
		unsigned bucket = own_bucket(interval, cell, kernel);
		double count = (double)cell_events(interval, cell);

		if (event >= 0)
			pass->scan->all_events[event][bucket] += count;
		if (pass->scan->schema.has_waits && is_elapsed_time(plan, cell))
			pass->scan->all_events[pass->scan->schema.waits.wall][bucket] += count;
	}
}

/* A stack without the kernel's frames, if its sample is charged to a user function. */
static uint32_t stack_of_charged(const struct names *names, uint32_t stack, uint32_t function)
{
	if (names_stack(names, stack)->function != function && !names_in_kernel(names, function))
		while (stack && names_in_kernel(names, names_stack(names, stack)->function))
			stack = names_stack(names, stack)->caller;
	return stack;
}

/* What is left of a stack above the function that its sample is charged to. */
static struct stack find_callers(const struct scanned_cell *cell, uint32_t stack)
{
	const struct stack *top = hidden_frames_stack(cell->hidden, cell->names, stack);

	return top->function == cell->function ? *top : (struct stack){ stack, cell->function };
}

/* A stack's caller has a smaller number, so one pass in order does for all. */
static bool is_cut_off(struct scan_pass *pass, const struct names *names, uint32_t stack)
{
	bool *cut_off = vec_reserve(&pass->cut_off, (size_t)stack + 1);
	uint32_t id = (uint32_t)pass->cut_off.count;

	for (; id <= stack; id++) {
		const struct stack *frame = names_stack(names, id);

		cut_off[id] = frame->caller ? cut_off[frame->caller]
					    : names_function(names, frame->function)->flags &
						      FUNCTION_CUT_OFF;
	}
	pass->cut_off.count = id;
	return cut_off[stack];
}

static void count_stack(struct scan_pass *pass, const struct interval *interval,
			const struct cell *cell)
{
	if (interval->plan->lanes.items[cell->lane].event != PLAN_REFERENCE ||
	    pass->query->time == TIME_WAITING)
		return;
	pass->stacks += cell->samples;
	if (is_cut_off(pass, interval->names, cell->stack))
		pass->cut_off_stacks += cell->samples;
}

static bool goes_to_caller(const struct query *query, const struct plan *plan,
			   const struct cell *cell)
{
	unsigned flags = plan->events.items[plan->lanes.items[cell->lane].event].flags;

	return cell->caller && (query->kernel == KERNEL_CALLER || flags & EVENT_CHARGES_CALLER);
}

static void select_cell(struct scan *scan, const struct scanned_cell *cell)
{
	for (size_t i = 0; i < cell->estimate->share_count; i++) {
		const struct channel_share *share = &cell->estimate->shares[i];

		if (share->channel < scan->schema.events.count)
			scan->selected_events[share->channel][cell->bucket] += share->tally.events;
	}
}

/* Returns whether the grouping takes a cell of that time and thread. */
static bool choose_time(struct scan_pass *pass, const struct interval *interval,
			const struct cell *cell)
{
	struct scanned_cell *out = &pass->cell;
	enum thread_time time = pass->query->time;
	bool waits = plan_lane_is_wait(interval->plan, cell->lane);

	out->wanted = time == TIME_BOTH || waits == (time == TIME_WAITING);
	out->folded = waits && pass->folds_idle &&
		      idle_threads_have(&pass->idle, interval->host,
					names_task(interval->names, cell->task)->tid);
	return (out->wanted || pass->grouping->takes_unwanted) &&
	       (!out->folded || pass->grouping->takes_folded);
}

/* The function that has the cell when the kernel's time goes to its caller, or 0. */
static uint32_t find_user_function(const struct scan_pass *pass, const struct names *names,
				   const struct cell *cell, uint32_t function)
{
	if (names_in_kernel(names, function))
		function = names_location(names, cell->caller)->function;
	uint32_t stack = cell->stack ? stack_of_charged(names, cell->stack, function) : 0;

	if (!hidden_frames_hide(&pass->hidden, stack))
		return function;
	return names_stack(names, hidden_frames_stack(&pass->hidden, names, stack)->caller)
		->function;
}

static uint32_t id_among_hosts(const struct interval *interval, uint32_t id)
{
	return id ? id + (interval->host << TID_BITS) : 0;
}

/* Returns whether it counts for a row. */
static bool place_cell(struct scan_pass *pass, const struct interval *interval, size_t index,
		       bool as_entered)
{
	const struct names *names = interval->names;
	const struct cell *cell = &interval->cells[index];
	struct scanned_cell *out = &pass->cell;
	uint32_t location = cell->location, function = pass->functions.items[index];
	bool kernel = names_in_kernel(names, function);

	if (pass->keys.sources[FROM_CELL].needed & DIM_BIT(DIM_USER_FUNCTION))
		pass->keys.input.user_function = find_user_function(pass, names, cell, function);
	if (kernel && (as_entered || goes_to_caller(pass->query, interval->plan, cell))) {
		location = cell->caller;
		function = names_location(names, location)->function;
	} else if (kernel && pass->query->kernel == KERNEL_HIDE) {
		return false;
	}
	uint32_t stack = cell->stack && (pass->grouping->wants_callers || pass->hidden.has_scripts)
				 ? stack_of_charged(names, cell->stack, function)
				 : 0;

	if (hidden_frames_hide(&pass->hidden, stack)) {
		const struct stack *shown = hidden_frames_stack(&pass->hidden, names, stack);

		location = shown->call_site;
		stack = shown->caller;
		function = names_stack(names, stack)->function;
	}
	if (!choose_time(pass, interval, cell) || !key_cache_cell(&pass->keys, cell, &out->keys))
		return false;
	out->allowed =
		key_cache_frame(&pass->keys, function, &out->keys) &&
		(!pass->keys.needs_places || key_cache_location(&pass->keys, location, &out->keys));
	if (!out->allowed && !pass->grouping->takes_all)
		return false;
	out->estimate = estimator_cell(pass->estimator, index);
	if (!out->estimate)
		return false;
	out->pid = id_among_hosts(interval, names_task(names, cell->task)->pid);
	out->tid = id_among_hosts(interval, names_task(names, cell->task)->tid);
	out->function = function;
	out->location = location;
	/* Without stacks, that of a script's sample only leads to its function. */
	bool has_callers = interval->plan->stacks || plan_lane_is_wait(interval->plan, cell->lane);
	struct stack called = stack && has_callers && pass->grouping->wants_callers
				      ? find_callers(out, stack)
				      : (struct stack){ 0 };

	out->callers = called.caller;
	out->call_site = called.call_site;
	out->serial++;
	out->bucket = as_entered ? BUCKET_ENTERED : own_bucket(interval, cell, kernel);
	if (cell->stack && has_callers && !pass->query->bare && !as_entered)
		count_stack(pass, interval, cell);
	if (!pass->grouping->add(pass->grouping->context, &pass->keys, out) || as_entered)
		return false;
	select_cell(pass->scan, out);
	return true;
}

static void scan_cell(struct scan_pass *pass, const struct interval *interval, size_t index)
{
	const struct cell *cell = &interval->cells[index];
	bool placed = place_cell(pass, interval, index, false);

	/* Unless rows are places in the code, one that has the cell is also its caller's. */
	if (cell->caller && pass->grouping->takes_entered &&
	    !goes_to_caller(pass->query, interval->plan, cell) &&
	    (!placed || pass->keys.rows->dimensions & dimensions_of_frames()))
		place_cell(pass, interval, index, true);
}

/* With tens of thousands of names, a scan mostly waits for memory. This fetches those of later
 * cells, each link of the chain from a cell to its text a few cells before the next. */
__attribute__((always_inline)) static inline void
look_ahead(const struct scan_pass *pass, const struct interval *interval, size_t index)
{
	const struct names *names = interval->names;
	const struct cell *cells = &interval->cells[index];
	const uint32_t *functions = &pass->functions.items[index];

	if (index + 6 >= interval->cell_count)
		return;
	key_cache_prefetch(&pass->keys, FROM_TASK, cells[6].task);
	key_cache_prefetch(&pass->keys, FROM_FUNCTION, functions[6]);
	__builtin_prefetch(names_task(names, cells[6].task));
	__builtin_prefetch(names_function(names, functions[6]));
	__builtin_prefetch(names_hashed_string(names, names_task(names, cells[4].task)->thread));
	__builtin_prefetch(names_hashed_string(names, names_function(names, functions[4])->name));
	__builtin_prefetch(names_string(names, names_task(names, cells[2].task)->thread));
	__builtin_prefetch(names_string(names, names_function(names, functions[2])->name));
}

static void note_lacking_lines(struct scan_pass *pass, struct names *names)
{
	struct lacking_lines *lacking = pass->query->lacking_lines;

	pass->scan->summary.lines_pending = true;
	pass->keys.input.lines_pending = false;
	if (!lacking || (lacking->count && lacking->items[lacking->count - 1] == names))
		return;
	vec_push(lacking, names_ref(names));
	lacking->changes += pass->line_changes;
}

static void scan_interval(void *context, const struct interval *interval)
{
	struct scan_pass *pass = context;

	if (!interval->cell_count)
		return;
	if (pass->keys.names_serial != names_serial(interval->names)) {
		pass->cut_off.count = 0;
		hidden_frames_deinit(&pass->hidden);
		pass->line_changes = names_line_changes(interval->names);
	}
	key_cache_use(&pass->keys, interval->names);
	pass->keys.input.run = timeline_run_of(pass->runs.timeline, interval);
	pass->keys.input.host = interval->host;
	if (pass->query->interpreter == INTERPRETER_CALLER)
		hidden_frames_update(&pass->hidden, interval->names);
	pass->cell.names = interval->names;
	pass->cell.hidden = &pass->hidden;
	count_cells(pass, interval);
	for (size_t i = 0; i < interval->cell_count && !query_is_cancelled(pass->query); i++) {
		look_ahead(pass, interval, i);
		scan_cell(pass, interval, i);
	}
	if (pass->keys.input.lines_pending)
		note_lacking_lines(pass, interval->names);
}

static void summarize(struct scan_pass *pass, struct interval *interval)
{
	struct report_summary *summary = &pass->scan->summary;
	struct span own = { interval->start_ns, interval->end_ns };
	double length_ns = (double)span_length(own);

	summary->span = summary->interval_count++ ? span_around(summary->span, own) : own;
	summary->has_stacks |= has_stacks(pass, interval->plan);
	summary->has_waits |= plan_has_waits(interval->plan);
	plan_unref(pass->scan->newest_plan);
	summary->plan = pass->scan->newest_plan = plan_ref(interval->plan);
	for (size_t lane = 0; lane < interval->plan->lanes.count; lane++) {
		summary->lost += interval->lanes[lane].lost;
		summary->throttled += interval->lanes[lane].throttled;
	}
	pass->length_ns += length_ns;
	pass->cpu_ns += plan_has_timer(interval->plan) ? length_ns * interval->cpu_count : 0;
	pass->user_ns += (double)interval->user_ns;
	pass->kernel_ns += (double)interval->kernel_ns;
	pass->outside_ns += (double)interval->outside_ns;
	pass->stolen_ns += (double)interval->stolen_ns;
	pass->unstolen_ns += (double)interval->unstolen_ns;
	pass->own_ns += (double)interval->own_ns;
}

static bool visit(void *context, struct interval *interval)
{
	struct scan_pass *pass = context;

	if (!run_walk_add(&pass->runs, interval)) {
		count_cells(pass, interval);
	} else {
		summarize(pass, interval);
		if (has_stacks(pass, interval->plan) || !pass->grouping->needs_stacks)
			estimator_add(pass->estimator, interval);
		else
			estimator_flush(pass->estimator);
	}
	return !query_is_cancelled(pass->query);
}

static double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : NAN;
}

static void finish_summary(const struct scan_pass *pass)
{
	struct scan *scan = pass->scan;
	struct report_summary *summary = &scan->summary;

	/* What stands in for lost samples can come to more than the CPUs have. */
	double busy_ns = pass->user_ns + pass->kernel_ns + pass->outside_ns;
	double cpu_ns = pass->cpu_ns > 0 ? fmax(pass->cpu_ns, busy_ns) : 0;

	summary->user_percent = percent(pass->user_ns, cpu_ns);
	summary->kernel_percent = percent(pass->kernel_ns, cpu_ns);
	summary->outside_percent = percent(pass->outside_ns, cpu_ns);
	summary->stolen_per_run = pass->unstolen_ns > 0 ? pass->stolen_ns / pass->unstolen_ns : 0;
	summary->own_percent = percent(pass->own_ns, pass->length_ns);
	summary->cut_off_percent = percent(pass->cut_off_stacks, pass->stacks);
	summary->rotated = scan->stats.rotated;
	summary->reference = scan->stats.reference;
	summary->timer = scan->stats.timer;
	if (scan->schema.has_waits) {
		struct wait_channels waits = scan->schema.waits;

		scan->stats.events[waits.wall] = scan->stats.events[waits.wait];
		if (summary->time != TIME_RUNNING)
			summary->reference = summary->timer =
				(int)(summary->time == TIME_WAITING ? waits.wait : waits.wall);
	}
	summary->reference_changes = scan->schema.reference_changes;
	for (size_t i = 0; i < summary->event_count; i++) {
		const struct event_stats *stats = &scan->stats.events[i];
		struct report_event *event = &scan->events[i];

		event->collected = scan->stats.channels[i].seconds > 0;
		event->sav = event->collected ? stats->sav : NAN;
		event->flags = (event->flags & ~(EVENT_SKIDS | EVENT_PRECISE)) | stats->precision;
		event->problem = stats->problem;
		event->samples = stats->taken;
		event->lost = stats->lost;
		event->throttled = stats->throttled;
		event->seconds = scan->times ? host_times_shortest(scan->times, i, WATCHED_ALL)
					     : stats->seconds;
	}
}

static struct row_grain find_grain(const struct scan *scan, const struct query *query,
				   const struct rows *rows, const struct grouping *grouping)
{
	unsigned by = rows->dimensions | scan->where.dimensions;
	unsigned by_task = dimensions_from(FROM_RUN) | dimensions_from(FROM_TASK) |
			   dimensions_from(FROM_DETAIL);
	unsigned by_code = dimensions_from(FROM_MODULE) | dimensions_from(FROM_FUNCTION);
	struct row_grain whole = { ACCOUNT_CHILDREN, .functions = !(by & ~(by_task | by_code)) };

	if (by & ~by_task || query->kernel == KERNEL_HIDE || grouping->needs_stacks)
		whole.accounts = ACCOUNT_SCOPE_COUNT;
	else if (by & (DIM_BIT(DIM_THREAD) | DIM_BIT(DIM_TID)))
		whole.accounts = ACCOUNT_THREAD;
	else if (by & (DIM_BIT(DIM_PROCESS) | DIM_BIT(DIM_PID)))
		whole.accounts = ACCOUNT_PROCESS;
	return whole;
}

void scan_run(struct scan *scan, struct timeline *timeline, const struct query *query,
	      struct rows *rows, const struct grouping *grouping)
{
	struct scan_pass pass = { scan, query, grouping };

	pass.estimator =
		estimator_new(&scan->schema, &scan->stats, find_grain(scan, query, rows, grouping),
			      query->cancelled, scan_interval, &pass);
	pass.runs = (struct run_walk){ scan, timeline, pass.estimator,
				       rows->dimensions & DIM_BIT(DIM_HOST) &&
					       !grouping->rows_are_added };
	key_cache_init(&pass.keys, rows, &scan->where, grouping->keys_for_all);
	pass.keys.input.query = query;
	pass.keys.input.idle = &pass.idle;
	pass.folds_idle = query->fold_idle && query->time != TIME_RUNNING &&
			  !(scan->where.dimensions & DIM_BIT(DIM_IDLE));
	if (pass.folds_idle || (rows->dimensions | scan->where.dimensions) & DIM_BIT(DIM_IDLE))
		idle_threads_init(&pass.idle, timeline, scan->span, query->cancelled);
	if (scan->schema.events.count)
		timeline->ops->each(timeline, query->share_of_run ? SPAN_ALL : scan->span, visit,
				    &pass);
	run_walk_finish(&pass.runs);
	estimator_finish(pass.estimator);
	finish_summary(&pass);
	scan->user_only = timeline->run.partial && !timeline->run.imported && pass.kernel_ns == 0;
	if (timeline->run.imported)
		scan->summary.own_percent = NAN;
	key_cache_deinit(&pass.keys);
	idle_threads_deinit(&pass.idle);
	vec_deinit(&pass.functions);
	vec_deinit(&pass.cut_off);
	hidden_frames_deinit(&pass.hidden);
}
