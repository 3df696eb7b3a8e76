#include "codec.h"

#include <string.h>

#include "samptop/base/radix.h"
#include "samptop/base/text.h"

_Static_assert(sizeof(struct cell) == 48, "a new member of a cell needs a field, in a new section");

const struct row_layout cell_layout = {
	sizeof(struct cell),
	{
		{ MEMBER(struct cell, lane), .delta = true },
		{ MEMBER(struct cell, task), POINTS_INTO(NAMES_TASKS), .delta = true },
		{ MEMBER(struct cell, location), POINTS_INTO(NAMES_LOCATIONS), .delta = true },
		{ MEMBER(struct cell, caller), POINTS_INTO(NAMES_LOCATIONS) },
		{ MEMBER(struct cell, stack), POINTS_INTO(NAMES_STACKS) },
		{ MEMBER(struct cell, cpu) },
		{ MEMBER(struct cell, samples) },
		{ MEMBER(struct cell, weight), .section = SECTION_WEIGHTS },
		{ MEMBER(struct cell, deviation), .section = SECTION_DEVIATIONS },
		{ MEMBER(struct cell, detail), POINTS_INTO(NAMES_DETAILS),
		  .section = SECTION_DETAILS },
		{ MEMBER(struct cell, unfinished), .section = SECTION_UNFINISHED },
		{ MEMBER(struct cell, account), .delta = true, .section = SECTION_ACCOUNTS },
	},
};

static const struct row_layout account_layout = {
	sizeof(struct account),
	{
		{ MEMBER(struct account, scope), .section = SECTION_ACCOUNTS },
		{ MEMBER(struct account, converts), .section = SECTION_ACCOUNTS },
		{ MEMBER(struct account, sampled), .section = SECTION_ACCOUNTS },
		{ MEMBER(struct account, placed), .section = SECTION_ACCOUNTS },
		{ MEMBER(struct account, not_sampled), .section = SECTION_ACCOUNTS },
		{ MEMBER(struct account, doubt), .section = SECTION_ACCOUNTS },
		{ MEMBER(struct account, start_doubt), .section = SECTION_ACCOUNTS },
		{ MEMBER(struct account, end_doubt), .section = SECTION_ACCOUNTS },
	},
	SECTION_ACCOUNTS,
};

static const struct row_layout loss_layout = {
	sizeof(struct cpu_loss),
	{
		{ MEMBER(struct cpu_loss, cpu), .delta = true, .section = SECTION_LOSSES },
		{ MEMBER(struct cpu_loss, lane), .section = SECTION_LOSSES },
		{ MEMBER(struct cpu_loss, taken), .section = SECTION_LOSSES },
		{ MEMBER(struct cpu_loss, missed), .section = SECTION_LOSSES },
	},
	SECTION_LOSSES,
};

static const struct row_layout lane_layout = {
	sizeof(struct lane),
	{ { MEMBER(struct lane, event) }, { MEMBER(struct lane, set) } },
};

enum { RUN_PARTIAL = 1 << 0, RUN_IMPORTED = 1 << 4, RUN_CPUS_UNKNOWN = 1 << 5 };

static char *get_safe_text(struct cursor *cursor)
{
	return text_safe(get_text(cursor));
}

/* NULL for "". */
static char *get_optional_text(struct cursor *cursor)
{
	const char *text = get_text(cursor);

	return *text ? text_safe(text) : NULL;
}

void put_run(struct body_writer *body, const struct run_info *run, const char *rotation)
{
	struct strbuf *out = &body->sections[SECTION_MAIN];
	const char *texts[] = { run->host,  run->kernel,  run->arch, run->cpu_model,
				run->scope, run->version, rotation };

	put_number(out, run->start_unix_ns);
	put_number(out, run->cpu_count);
	put_number(out, (run->partial ? RUN_PARTIAL : 0) | (run->imported ? RUN_IMPORTED : 0) |
				(run->cpus_unknown ? RUN_CPUS_UNKNOWN : 0));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		put_text(out, texts[i]);
}

bool get_run(struct body_reader *body, struct run_info *run, char **rotation)
{
	struct cursor *cursor = &body->sections[SECTION_MAIN];
	char **texts[] = { &run->host,  &run->kernel,  &run->arch, &run->cpu_model,
			   &run->scope, &run->version, rotation };

	run->start_unix_ns = get_number(cursor, INT64_MAX);
	run->cpu_count = (unsigned)get_number(cursor, INTERVAL_MAX_CPUS);
	uint64_t flags = get_number(cursor, UINT64_MAX);

	run->partial = flags & RUN_PARTIAL;
	run->imported = flags & RUN_IMPORTED;
	run->cpus_unknown = flags & RUN_CPUS_UNKNOWN;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = get_safe_text(cursor);
	if (cursor->failed) {
		run_info_deinit(run);
		free(TAKE(*rotation));
	}
	return !cursor->failed;
}

static void put_ratio(struct strbuf *out, const struct ratio *ratio)
{
	uint64_t bits;

	memcpy(&bits, &ratio->warn_above, sizeof bits);
	put_text(out, ratio->name);
	put_text(out, ratio->formula);
	put_text(out, ratio->help);
	put_number(out, bits);
}

static void get_ratio(struct cursor *cursor, struct ratio_list *ratios)
{
	AUTO_FREE char *name = get_safe_text(cursor);
	AUTO_FREE char *formula = get_safe_text(cursor);
	AUTO_FREE char *help = get_optional_text(cursor);
	uint64_t bits = get_number(cursor, UINT64_MAX);
	struct ratio ratio = { name, formula, help };

	memcpy(&ratio.warn_above, &bits, sizeof bits);
	if (cursor_require(cursor, *name))
		ratio_list_add(ratios, &ratio);
}

static void put_problems(struct body_writer *body, const struct plan *plan)
{
	bool any = false;

	vec_each (event, &plan->events)
		any |= event->problem != NULL;
	for (size_t i = 0; any && i < plan->events.count; i++)
		put_text(&body->sections[SECTION_PROBLEMS], plan->events.items[i].problem);
}

void put_plan(struct body_writer *body, const struct plan *plan)
{
	struct strbuf *out = &body->sections[SECTION_MAIN];
	size_t note_count = plan->notes.count < MAX_NOTES ? plan->notes.count : MAX_NOTES;

	put_text(out, plan->group);
	put_number(out, plan->stacks);
	put_number(out, plan->events.count);
	vec_each (event, &plan->events) {
		put_text(out, event->name);
		put_number(out, event->flags);
	}
	put_problems(body, plan);
	put_number(out, plan->timer);
	put_number(out, plan->set_count);
	put_rows(body, &lane_layout, plan->lanes.items, plan->lanes.count);
	put_number(out, plan->ratios.count);
	vec_each (ratio, &plan->ratios)
		put_ratio(out, ratio);
	put_number(out, note_count);
	for (size_t i = 0; i < note_count; i++)
		put_text(out, plan->notes.items[i]);
}

static void get_events(struct cursor *cursor, struct plan *plan)
{
	for (size_t left = get_count(cursor, PLAN_MAX_EVENTS, 1); left; left--) {
		AUTO_FREE char *name = get_safe_text(cursor);
		unsigned flags = (unsigned)get_number(cursor, UINT32_MAX);

		if (cursor_require(cursor, *name))
			plan_add_event(plan, &(struct event){ .name = name, .flags = flags });
	}
	plan->timer = (size_t)get_number(cursor, PLAN_MAX_EVENTS);
	cursor_require(cursor, plan->timer < plan->events.count);
}

static void get_lanes(struct body_reader *body, struct plan *plan)
{
	struct cursor *cursor = &body->sections[SECTION_MAIN];

	plan->set_count = (unsigned)get_number(cursor, PLAN_MAX_SETS);
	plan->lanes.items = get_rows(body, &lane_layout, PLAN_MAX_LANES, &plan->lanes.count);
	vec_each (lane, &plan->lanes)
		cursor_require(cursor,
			       lane->event < plan->events.count &&
				       (lane->set < plan->set_count || lane->set == SET_ALWAYS));
}

struct plan *get_plan(struct body_reader *body)
{
	struct cursor *cursor = &body->sections[SECTION_MAIN];
	struct plan *plan = plan_new();

	plan->group = get_optional_text(cursor);
	uint64_t stacks = get_number(cursor, UINT64_MAX);

	/* Stacks read alike however they were taken. */
	plan->stacks = stacks <= STACKS_DWARF ? (enum stack_mode)stacks : STACKS_FP;
	get_events(cursor, plan);
	for (size_t i = 0; body_has(body, SECTION_PROBLEMS) && i < plan->events.count; i++)
		plan->events.items[i].problem =
			get_optional_text(&body->sections[SECTION_PROBLEMS]);
	get_lanes(body, plan);
	for (size_t left = get_count(cursor, PLAN_MAX_RATIOS, 1); left; left--)
		get_ratio(cursor, &plan->ratios);
	for (size_t left = get_count(cursor, MAX_NOTES, 1); left; left--)
		vec_push(&plan->notes, get_safe_text(cursor));
	if (!body_failed(body))
		return plan;
	plan_unref(plan);
	return NULL;
}

/* By lane, task, location and stack, so that each differs little from the one before. The order
 * matters only to compression, so numbers may be cut to fit. */
struct cell *cells_sorted(const struct cell *cells, size_t count)
{
	AUTO_FREE struct ranked *ranks = mem_resize(NULL, 2 * count, sizeof *ranks);
	struct cell *sorted = mem_resize(NULL, count, sizeof *sorted);

	for (uint32_t i = 0; i < count; i++)
		ranks[i] = (struct ranked){ (uint64_t)cells[i].lane << 56 |
						    (uint64_t)(uint16_t)cells[i].task << 40 |
						    (uint64_t)(cells[i].location & 0xffffff) << 16 |
						    (uint16_t)cells[i].stack,
					    i };
	const struct ranked *order = radix_sort(ranks, ranks + count, count);

	for (size_t i = 0; i < count; i++)
		sorted[i] = cells[order[i].id];
	return sorted;
}

static void put_totals(struct body_writer *body, const struct interval *interval)
{
	size_t count = interval->plan->lanes.count;
	bool any = false;

	for (size_t i = 0; i < count; i++)
		any |= interval->lanes[i].has_count;
	for (size_t i = 0; any && i < count; i++) {
		put_number(&body->sections[SECTION_COUNTED], interval->lanes[i].has_count);
		put_number(&body->sections[SECTION_COUNTED], interval->lanes[i].counted);
	}
}

static void get_totals(struct body_reader *body, struct interval *interval)
{
	struct cursor *cursor = &body->sections[SECTION_COUNTED];

	for (size_t i = 0; body_has(body, SECTION_COUNTED) && i < interval->plan->lanes.count;
	     i++) {
		interval->lanes[i].has_count = get_number(cursor, 1);
		interval->lanes[i].counted = get_number(cursor, UINT64_MAX);
	}
}

void put_interval(struct body_writer *body, const struct interval *interval,
		  const struct cell *cells)
{
	struct strbuf *out = &body->sections[SECTION_MAIN];
	AUTO_FREE struct cell *sorted = cells_sorted(cells, interval->cell_count);
	const struct plan *plan = interval->plan;

	put_number(out, interval->cpu_count);
	for (unsigned cpu = 0; cpu < interval->cpu_count; cpu++) {
		put_number(out, interval->cpus[cpu] - (cpu ? interval->cpus[cpu - 1] + 1U : 0));
		for (unsigned set = 0; set < plan->set_count; set++)
			put_number(out, *interval_running(interval, cpu, set));
	}
	for (size_t i = 0; i < plan->lanes.count; i++) {
		put_number(out, interval->lanes[i].sav);
		put_number(out, interval->lanes[i].taken);
		put_number(out, interval->lanes[i].lost);
		put_number(out, interval->lanes[i].throttled);
	}
	put_totals(body, interval);
	put_number(out, interval->user_ns);
	put_number(out, interval->kernel_ns);
	put_number(out, interval->outside_ns);
	put_number(out, interval->own_ns);
	if (interval->stolen_ns || interval->unstolen_ns) {
		put_number(&body->sections[SECTION_STEAL], interval->stolen_ns);
		put_number(&body->sections[SECTION_STEAL], interval->unstolen_ns);
	}
	if (interval->losses.count)
		put_rows(body, &loss_layout, interval->losses.items, interval->losses.count);
	if (interval->accounts.count)
		put_rows(body, &account_layout, interval->accounts.items, interval->accounts.count);
	put_rows(body, &cell_layout, sorted, interval->cell_count);
}

static void get_cpus(struct cursor *cursor, struct interval *interval)
{
	uint64_t next = 0;

	for (unsigned cpu = 0; cpu < interval->cpu_count; cpu++) {
		uint64_t left_ns = interval->end_ns - interval->start_ns;

		next += get_number(cursor, INTERVAL_MAX_CPUS);
		interval->cpus[cpu] = (uint16_t)next++;
		for (unsigned set = 0; set < interval->plan->set_count; set++) {
			uint64_t running_ns = get_number(cursor, MAX_TIME_NS);

			running_ns = running_ns < left_ns ? running_ns : left_ns;
			*interval_running(interval, cpu, set) = running_ns;
			left_ns -= running_ns;
		}
	}
	cursor_require(cursor, next <= INTERVAL_MAX_CPUS);
}

static bool cell_is_sound(const struct interval *interval, const struct cell *cell)
{
	int64_t events;

	if (cell->lane >= interval->plan->lanes.count || cell->cpu >= INTERVAL_MAX_CPUS)
		return false;
	if (cell->account > interval->accounts.count ||
	    (cell->account && cell->samples && !cell_account(interval, cell)->sampled))
		return false;
	if (cell->weight || (cell->account && !cell->samples))
		return cell->weight <= INT64_MAX;
	return !__builtin_mul_overflow(cell->samples, interval->lanes[cell->lane].sav, &events) &&
	       events > 0;
}

struct interval *get_interval(struct body_reader *body, const struct interval_header *header,
			      struct plan *plan)
{
	struct cursor *cursor = &body->sections[SECTION_MAIN];
	size_t cpu_count = get_count(cursor, INTERVAL_MAX_CPUS, 1 + plan->set_count);
	struct interval *interval = interval_new(plan, (unsigned)cpu_count);
	bool sound = true;

	interval->start_ns = header->start_ns;
	interval->end_ns = header->end_ns;
	get_cpus(cursor, interval);
	for (size_t i = 0; i < plan->lanes.count; i++) {
		interval->lanes[i].sav = get_number(cursor, INT64_MAX);
		interval->lanes[i].taken = get_number(cursor, INT64_MAX);
		interval->lanes[i].lost = get_number(cursor, INT64_MAX);
		interval->lanes[i].throttled = get_number(cursor, INT64_MAX);
	}
	get_totals(body, interval);
	interval->user_ns = get_number(cursor, MAX_TIME_NS);
	interval->kernel_ns = get_number(cursor, MAX_TIME_NS);
	interval->outside_ns = get_number(cursor, MAX_TIME_NS);
	interval->own_ns = get_number(cursor, MAX_TIME_NS);
	if (body_has(body, SECTION_STEAL)) {
		interval->stolen_ns = get_number(&body->sections[SECTION_STEAL], MAX_TIME_NS);
		interval->unstolen_ns = get_number(&body->sections[SECTION_STEAL], MAX_TIME_NS);
	}
	if (body_has(body, SECTION_LOSSES))
		interval->losses.items =
			get_rows(body, &loss_layout, MAX_CELLS, &interval->losses.count);
	if (body_has(body, SECTION_ACCOUNTS))
		interval->accounts.items =
			get_rows(body, &account_layout, MAX_CELLS, &interval->accounts.count);
	vec_each (account, &interval->accounts)
		sound &= account->scope < ACCOUNT_SCOPE_COUNT && account->converts <= 1 &&
			 (account->placed | account->not_sampled | account->doubt) <= MAX_TIME_NS;
	interval->cells = get_rows(body, &cell_layout, MAX_CELLS, &interval->cell_count);
	for (size_t i = 0; i < interval->cell_count; i++)
		sound &= cell_is_sound(interval, &interval->cells[i]);
	if (sound && !body_failed(body))
		return interval;
	interval_unref(interval);
	return NULL;
}
