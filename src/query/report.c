#include "samptop/query/report.h"

#include <inttypes.h>
#include <string.h>

#include "column.h"
#include "sort.h"

static bool select_events(struct report *report, struct error *err)
{
	const struct strlist *names = &report->conditions.events;
	size_t count = report->summary.event_count;

	report->selected_events = mem_new(count, sizeof *report->selected_events);
	for (size_t i = 0; !names->count && i < count; i++)
		report->selected_events[i] = !(report->summary.events[i].flags & EVENT_AUXILIARY);
	for (size_t i = 0; count && i < names->count; i++) {
		int event = report_find_event(&report->summary, names->items[i], err);

		if (event < 0)
			return error_wrap(err, "--where");
		report->selected_events[event] = true;
	}
	return true;
}

struct report *report_prepare(struct timeline *timeline, const struct query *query,
			      struct error *err)
{
	AUTO(report_cleanup) struct report *report = mem_new(1, sizeof *report);
	/* A live timeline may gain a plan after the schema has read them. */
	uint64_t end_ns = timeline->ops->extent(timeline).to_ns;

	report->span = query->span;
	if (report->span.to_ns > end_ns)
		report->span.to_ns = end_ns;
	report->keys = keys_of_query(query);
	if (!conditions_parse(&report->conditions, query->where, err) ||
	    !schema_init(&report->schema, timeline, query, err))
		return NULL;
	report->summary.events = report->schema.events.items;
	report->summary.event_count = report->schema.events.count;
	report->summary.ratios = &report->schema.ratios;
	report->all_events = mem_new(report->schema.events.count, sizeof *report->all_events);
	report->selection_events = mem_new(report->schema.events.count, sizeof *report->all_events);
	rows_init(&report->rows, presence_words(&report->schema));
	return select_events(report, err) ? TAKE(report) : NULL;
}

struct report *report_new(struct timeline *timeline, const struct query *query, struct error *err)
{
	struct report *report = report_prepare(timeline, query, err);

	if (report)
		report_fill(report, timeline, query);
	return report_unless_cancelled(report, query, err);
}

struct report *report_unless_cancelled(struct report *report, const struct query *query,
				       struct error *err)
{
	if (!query->cancelled || !*query->cancelled)
		return report;
	report_free(report);
	error_set(err, "the query was cancelled");
	return NULL;
}

void report_free(struct report *report)
{
	if (!report)
		return;
	schema_deinit(&report->schema);
	conditions_deinit(&report->conditions);
	rows_deinit(&report->rows);
	plan_unref(report->newest_plan);
	vec_deinit(&report->order);
	free(report->first_order);
	free(report->nodes);
	free(report->selected_events);
	free(report->all_events);
	free(report->selection_events);
	free(report);
}

void report_cleanup(struct report **report)
{
	report_free(*report);
}

const struct report_summary *report_summary(const struct report *report)
{
	return &report->summary;
}

void report_select(struct report *report, const struct weighed_cell *cell, unsigned part)
{
	for (size_t i = 0; i < cell->portion_count; i++)
		if (cell->portions[i].channel < report->schema.events.count)
			report->selection_events[cell->portions[i].channel][part] +=
				cell->portions[i].tally.events;
}

static bool matches_search(const struct report *report, uint32_t id, const char *search)
{
	const uint32_t *values = rows_get(&report->rows, id)->keys.values;

	for (enum key key = 0; key < KEY_COUNT; key++)
		if (key_kinds[key].is_text && values[key] &&
		    strcasestr(rows_string(&report->rows, values[key]), search))
			return true;
	return false;
}

static bool has_selected_event(const struct report *report, uint32_t id)
{
	for (size_t event = 0; event < report->schema.events.count; event++)
		if (report->selected_events[event] &&
		    rows_read(&report->rows, id, event, PARTS_OWN | PARTS_TOTAL).samples > 0)
			return true;
	return false;
}

/* Takes a row that is not shown out of the whole of %Selection. */
static void deselect(struct report *report, uint32_t id)
{
	for (uint32_t link = rows_get(&report->rows, id)->entries; link;) {
		const struct entry *entry = &report->rows.entries.items[link - 1];

		if (entry->channel < report->schema.events.count && PARTS_OWN >> entry->part & 1)
			report->selection_events[entry->channel][entry->part] -=
				report->rows.tallies.items[link - 1].events;
		link = entry->next;
	}
}

struct ranking {
	const struct report *report;
	size_t event;
	unsigned parts;
};

static struct value read_identity(const void *context, uint32_t id)
{
	const struct report *report = context;

	return value_of((float)rows_identity(&report->rows, id, NULL));
}

static struct value read_events(const void *context, uint32_t id)
{
	const struct ranking *by = context;

	return value_of(rows_read(&by->report->rows, id, by->event, by->parts).events);
}

/* By the reference, or by the first event that the conditions select. Ties are broken alike in
 * every report, so that rows on the screen don't swap for nothing. */
static void sort_busiest_first(struct report *report)
{
	struct ranking by = { report, 0, PARTS_TOTAL };
	uint32_t *ids = report->order.items;
	size_t count = report->order.count;

	while (by.event + 1 < report->schema.events.count && !report->selected_events[by.event])
		by.event++;
	sort_by_value(ids, count, read_identity, report, false);
	if (report->has_totals)
		sort_by_value(ids, count, read_events, &by, false);
	by.parts = PARTS_OWN;
	if (!report->inclusive)
		sort_by_value(ids, count, read_events, &by, false);
}

void report_choose_rows(struct report *report, const struct query *query)
{
	const char *search = query->search;

	vec_reserve(&report->order, report->rows.list.count);
	for (uint32_t id = 0; id < report->rows.list.count; id++) {
		/* Some of the rows that belong before this one may be missing. */
		if (report->sieve.sums &&
		    rows_read(&report->rows, id, REFERENCE, PARTS_OWN).events <
			    (double)report->sieve.threshold)
			continue;
		if ((!search || !*search || matches_search(report, id, search)) &&
		    (!report->conditions.events.count || has_selected_event(report, id)))
			vec_push(&report->order, id);
		else if (!report->inclusive)
			deselect(report, id);
	}
	if (!query->bare)
		sort_busiest_first(report);
	report->first_order = mem_dup(report->order.items, report->order.count, sizeof(uint32_t));
}

size_t report_row_count(const struct report *report)
{
	return report->order.count;
}

uint64_t report_row_identity(const struct report *report, size_t row)
{
	return rows_identity(&report->rows, report->order.items[row], NULL);
}

size_t report_row_arrival(const struct report *report, size_t row)
{
	return report->order.items[row];
}

struct row_info report_row(const struct report *report, size_t row)
{
	const struct rows *rows = &report->rows;
	const struct row *found = rows_get(rows, report->order.items[row]);
	const uint32_t *values = found->keys.values;

	return (struct row_info){
		.process = rows_string(rows, values[KEY_PROCESS]),
		.thread = rows_string(rows, values[KEY_THREAD]),
		.module = rows_string(rows, values[KEY_MODULE]),
		.function = rows_string(rows, values[KEY_FUNCTION]),
		.file = rows_string(rows, values[KEY_FILE]),
		.cgroup = rows_string(rows, values[KEY_CGROUP]),
		.container = rows_string(rows, values[KEY_CONTAINER]),
		.module_path = rows_string(rows, found->code.path),
		.pid = (int64_t)values[KEY_PID] - 1,
		.tid = (int64_t)values[KEY_TID] - 1,
		.line = (int64_t)values[KEY_LINE] - 1,
		.cpu = (int64_t)values[KEY_CPU] - 1,
		.thread_count = found->thread_count,
		.module_flags = report->keys & KEY_BIT(KEY_MODULE) ? found->code.module_flags : 0,
		.function_flags =
			report->keys & KEY_BIT(KEY_FUNCTION) ? found->code.function_flags : 0,
		.advice = rows_string(rows, found->code.advice),
		.identity = report_row_identity(report, row),
	};
}

void report_row_conditions(const struct report *report, size_t row, struct strlist *where)
{
	const uint32_t *values = rows_get(&report->rows, report->order.items[row])->keys.values;

	for (enum key key = 0; key < KEY_COUNT; key++) {
		const char *name = key_kinds[key].name;

		/* The container follows from the cgroup. */
		if (!(report->keys & KEY_BIT(key)) || key == KEY_CONTAINER)
			continue;
		if (!values[key])
			strlist_format(where, "%s=", name);
		else if (key_kinds[key].is_text)
			strlist_format(where, "%s=%s", name,
				       rows_string(&report->rows, values[key]));
		else
			strlist_format(where, "%s=%" PRIu32, name, values[key] - 1);
	}
}

struct value report_value(const struct report *report, size_t row, const struct column *column)
{
	return column_read(report, report->order.items[row], column);
}

struct sorting {
	const struct report *report;
	const struct column *column;
};

static struct value read_column(const void *context, uint32_t id)
{
	const struct sorting *by = context;

	return column_rank(by->report, id, by->column);
}

void report_sort(struct report *report, const struct column *column, bool reverse)
{
	if (report->nodes || !report->order.count)
		return;
	memcpy(report->order.items, report->first_order, report->order.count * sizeof(uint32_t));
	sort_by_value(report->order.items, report->order.count, read_column,
		      &(struct sorting){ report, column }, reverse);
}

void report_swap_rows(struct report *report, size_t a, size_t b)
{
	uint32_t row = report->order.items[a];

	report->order.items[a] = report->order.items[b];
	report->order.items[b] = row;
}
