/* The usual report: a row for each combination of keys. */
#include <string.h>

#include "internal.h"

struct flat {
	struct report *report;
	/* Walks the stacks. */
	bool totals;
	/* Pairs of a row and a thread in it other than its first, where threads are counted. */
	bool counts_threads;
	struct keyset threads;
	/* By row, the last sample that it got: a function that recurs gets a sample only once. */
	VEC(uint64_t) stamps;
	uint64_t stamp;
};

static void count_thread(struct flat *flat, uint32_t id, uint32_t tid)
{
	struct row *row = rows_get(&flat->report->rows, id);
	bool added = !row->thread_count;

	if (added)
		row->first_tid = tid;
	else if (tid != row->first_tid)
		keyset_add(&flat->threads, (uint32_t[]){ id, tid }, &added);
	row->thread_count += added;
}

static bool is_first_visit(struct flat *flat, uint32_t row)
{
	if (row == flat->stamps.count)
		vec_push(&flat->stamps, 0);
	bool first = flat->stamps.items[row] != flat->stamp;

	flat->stamps.items[row] = flat->stamp;
	return first;
}

static void add_to_row(struct flat *flat, struct row_keys *keys, const struct named_function *named,
		       const struct sample *sample, enum role role)
{
	struct rows *rows = &flat->report->rows;

	keys->values[KEY_MODULE] = named->module;
	keys->values[KEY_FUNCTION] = named->function;
	uint32_t row = rows_find(rows, keys, &named->code);

	if (flat->totals && !is_first_visit(flat, row))
		return;
	rows_add(rows, row, &sample->weighed, part_of(role, sample->kernel));
	if (keys->values[KEY_TID])
		rows_get(rows, row)->thread_count = 1;
	else if (flat->counts_threads)
		count_thread(flat, row, sample->task->tid);
}

static void add_sample(void *context, struct naming *naming, const struct sample *sample)
{
	struct flat *flat = context;
	enum role role = sample->stacked ? ROLE_SELF : ROLE_UNSTACKED;
	struct row_keys keys = { 0 };

	memcpy(keys.values, sample->task->values, sizeof sample->task->values);
	if (naming->keys & KEY_BIT(KEY_CPU))
		keys.values[KEY_CPU] = sample->cpu + 1;
	flat->stamp++;
	if (sample->allowed || flat->report->sieve.sums)
		report_select(flat->report, &sample->weighed, part_of(role, sample->kernel));
	if (sample->allowed) {
		keys.values[KEY_FILE] = sample->line->file;
		keys.values[KEY_LINE] = sample->line->line;
		add_to_row(flat, &keys, sample->named, sample, role);
	}
	for (uint32_t at = sample->callers; at;) {
		const struct stack *frame = names_stack(naming->names, at);
		const struct named_function *named = naming_function(naming, frame->function);

		if (named->allowed)
			add_to_row(flat, &keys, named, sample, ROLE_CALLEE);
		at = frame->caller;
	}
}

static bool needs_totals(const struct report *report, const struct query *query)
{
	/* Stacks hold functions, so a line has no callees that we know of. */
	if (!report->schema.has_stacks || (report->keys | report->conditions.keys) & LINE_KEYS)
		return false;
	vec_each (bound, &report->schema.bound)
		if (bound->needs_stacks)
			return true;
	return query->totals;
}

/* Conditions and a search leave few rows anyway, and the sieve does not know which. */
static bool can_sift(const struct report *report, const struct query *query)
{
	return query->busiest && report->schema.events.count &&
	       report->keys & KEY_BIT(KEY_FUNCTION) && !(report->keys & LINE_KEYS) &&
	       !report->conditions.keys && !report->conditions.events.count && !query->search;
}

void report_fill(struct report *report, struct timeline *timeline, const struct query *query)
{
	struct flat flat = {
		.report = report,
		.counts_threads =
			!query->bare && query->keys & (BY_PROCESS | BY_THREAD | BY_THREAD_NAME),
	};

	report->has_totals = needs_totals(report, query);
	/* A row that is no place in the code has all its callees' samples as its own. */
	flat.totals = report->has_totals && (report->keys | report->conditions.keys) & CODE_KEYS;
	keyset_init(&flat.threads, sizeof(uint32_t[2]), sizeof(uint32_t[2]));
	if (can_sift(report, query))
		sieve_init(&report->sieve, &report->schema, timeline, report->span, query->busiest);
	report_scan(report, timeline, query,
		    &(struct grouping){ add_sample, &flat, .flat = !flat.totals,
					.takes_all = flat.totals || report->sieve.sums });
	keyset_deinit(&flat.threads);
	vec_deinit(&flat.stamps);
	report_choose_rows(report, query);
	report->summary.rows_left_out = report->sieve.held_back;
	sieve_deinit(&report->sieve);
}
