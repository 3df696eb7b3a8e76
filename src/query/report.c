#include "report_data.h"

#include <inttypes.h>
#include <string.h>

#include "column_kinds.h"
#include "column_parser.h"
#include "group_by_keys.h"
#include "identity.h"
#include "samptop/query/sort.h"

struct report *report_start(struct timeline *timeline, const struct query *query,
			    unsigned dimension_mask, struct error *err)
{
	struct report *report = mem_new(1, sizeof *report);
	struct scan *scan = &report->data.scan;

	if (!scan_init(scan, timeline, query, err)) {
		report_free(report);
		return NULL;
	}
	/* Where a ratio hides a key column, it was the ratio that the query named. */
	each_dimension (dimension, dimension_mask)
		if (!dimensions[dimension].views &&
		    ratio_list_find(&scan->schema.ratios, dimensions[dimension].name))
			dimension_mask &= ~DIM_BIT(dimension);
	/* The function in focus may have been inlined into many symbols. */
	if (query->focus && !(dimension_mask & DIM_BIT(DIM_INLINED)) &&
	    !(scan->where.dimensions & DIM_BIT(DIM_FUNCTION)))
		dimension_mask &= ~DIM_BIT(DIM_FUNCTION);
	if (!scan->schema.has_waits)
		dimension_mask &= ~dimensions_of_waits();
	if (!query->by_name)
		dimension_mask = dimensions_with_host(dimension_mask, timeline);
	rows_init(&report->data.rows, dimension_mask, &scan->schema, scan->times);
	scan->summary.can_have_totals = scan->schema.has_stacks || query->time == TIME_WAITING ||
					dimension_mask & dimensions_of_places();
	/* A call site is some byte of its instruction, and not always the first. */
	scan->summary.can_have_totals &= !(dimension_mask & DIM_BIT(DIM_ADDRESS));
	return report;
}

static bool needs_totals(const struct row_data *data, const struct query *query)
{
	const struct scan *scan = &data->scan;

	/* No ratio brings in the rows of call sites unasked. */
	if (data->rows.dimensions & dimensions_of_places())
		return query->totals && scan->summary.can_have_totals;
	if (!scan->summary.can_have_totals || scan->where.dimensions & dimensions_of_places())
		return false;
	vec_each (parsed, &scan->schema.parsed)
		if (parsed->needs_stacks)
			return true;
	return query->totals;
}

struct report *report_new(struct timeline *timeline, const struct query *query, struct error *err)
{
	struct report *report = report_start(timeline, query, dimensions_of_query(query), err);

	if (!report)
		return NULL;
	struct row_data *data = &report->data;
	/* A row that is no place in the code has all its callees' samples as its own. */
	bool by_code =
		(data->rows.dimensions | data->scan.where.dimensions) & dimensions_of_frames();

	data->has_totals = needs_totals(data, query);
	data->totals_without_stacks = data->has_totals &&
				      data->rows.dimensions & dimensions_of_places() &&
				      !scan_will_meet_stacks(&data->scan, timeline);
	group_by_keys(&data->scan, timeline, query, &data->rows,
		      by_code ? row_buckets(data, true, MODE_ANY) : 0);
	return report_finish(report, query, err);
}

void report_free(struct report *report)
{
	if (!report)
		return;
	scan_deinit(&report->data.scan);
	rows_deinit(&report->data.rows);
	vec_deinit(&report->order);
	free(report->first_order);
	free(report->identities);
	free(report->nodes);
	free(report);
}

static bool matches_search(const struct rows *rows, uint32_t id, const char *search)
{
	each_dimension (dimension, rows->dimensions) {
		const char *text =
			dimensions[dimension].text ? rows_text(rows, id, dimension) : NULL;

		if (text && strcasestr(text, search))
			return true;
	}
	return false;
}

static bool has_selected_event(const struct row_data *data, uint32_t id, unsigned buckets)
{
	for (size_t event = 0; event < data->scan.schema.events.count; event++)
		if (data->scan.events[event].selected &&
		    tally_is_seen(rows_read(&data->rows, id, event, buckets)))
			return true;
	return false;
}

/* Without a condition on events, a row needs samples of the time that the query asks for. */
static bool has_wanted_samples(const struct row_data *data, uint32_t id)
{
	const struct scan *scan = &data->scan;

	if (rows_get(&data->rows, id)->buckets == BUCKETS_ENTERED)
		return false;
	if (scan->where.events.count || scan->summary.time == TIME_WAITING)
		return has_selected_event(data, id, BUCKETS_ALL);
	if (!scan->schema.has_waits || scan->summary.time == TIME_BOTH)
		return true;
	for (size_t event = 0; event < scan->schema.events.count; event++) {
		if (scan->events[event].flags & EVENT_WAIT)
			continue;
		struct tally tally = rows_read(&data->rows, id, event, BUCKETS_ALL);

		if (tally.samples > 0 || tally.estimate > 0)
			return true;
	}
	return false;
}

/* Takes a row that is not shown out of the whole of %Selection. */
static void deselect(struct row_data *data, uint32_t id)
{
	for (size_t event = 0; event < data->scan.schema.events.count; event++)
		for (unsigned bucket = 0; BUCKETS_OWN >> bucket; bucket++)
			data->scan.selected_events[event][bucket] -=
				rows_read(&data->rows, id, event, 1U << bucket).events;
}

/* Those that the search and the events select. */
static void choose_rows(struct report *report, const char *search)
{
	struct row_data *data = &report->data;

	vec_reserve(&report->order, rows_count(&data->rows));
	for (uint32_t id = 0; id < rows_count(&data->rows); id++) {
		if (report->nodes ||
		    ((!search || !*search || matches_search(&data->rows, id, search)) &&
		     has_wanted_samples(data, id)))
			vec_push(&report->order, id);
		else if (!data->inclusive)
			deselect(data, id);
	}
}

static struct value read_identity(const void *identities, uint32_t id)
{
	return value_of((float)((const uint64_t *)identities)[id]);
}

static struct value read_number(const void *numbers, uint32_t id)
{
	return value_of(((const double *)numbers)[id]);
}

/* By the reference, or by the first event that the conditions select. */
static void sort_by_events(struct report *report, unsigned buckets)
{
	const struct row_data *data = &report->data;
	AUTO_FREE double *events = mem_new(rows_count(&data->rows), sizeof *events);
	const struct schema *schema = &data->scan.schema;
	size_t event = data->scan.where.events.count ? 0 : (size_t)data->scan.summary.reference;

	while (data->scan.where.events.count && event + 1 < schema->events.count &&
	       !data->scan.events[event].selected)
		event++;
	size_t channel = data->scan.stats.mixes_references && !data->scan.where.events.count &&
					 data->scan.summary.time == TIME_RUNNING
				 ? schema->time_channel
				 : schema_estimate_channel(schema, event);

	for (uint32_t id = 0; id < rows_count(&data->rows); id++) {
		struct tally tally = rows_read(&data->rows, id, channel, buckets);

		events[id] = tally.events + tally.not_sampled;
	}
	sort_by_value(report->order.items, report->order.count, read_number, events, false);
}

/* Ties are broken alike in every report, so that rows on the screen don't swap for nothing. */
static void sort_busiest_first(struct report *report, const struct query *query)
{
	sort_by_value(report->order.items, report->order.count, read_identity, report->identities,
		      false);
	if (report->data.has_totals && !query_is_cancelled(query))
		sort_by_events(report, row_buckets(&report->data, true, MODE_ANY));
	if (!report->data.inclusive && !query_is_cancelled(query))
		sort_by_events(report, BUCKETS_OWN);
}

/* Only the rows of mere callers stay below it. */
static void put_idle_row_last(struct report *report)
{
	uint32_t *order = report->order.items;
	size_t wall = report->data.scan.schema.waits.wall;

	for (size_t i = 0; report->data.scan.summary.time && i + 1 < report->order.count; i++) {
		uint32_t id = order[i];

		if (rows_path(&report->data.rows, id) == ROW_PATH_IDLE &&
		    rows_read(&report->data.rows, order[i + 1], wall, BUCKETS_OWN).estimate > 0) {
			order[i] = order[i + 1];
			order[i + 1] = id;
		}
	}
}

struct report *report_finish(struct report *report, const struct query *query, struct error *err)
{
	struct report_summary *summary = &report->data.scan.summary;

	summary->has_totals = report->data.has_totals &&
			      (summary->has_stacks || report->data.totals_without_stacks);
	if (!query_is_cancelled(query)) {
		report->identities = identities_new(&report->data.rows, report->nodes, NULL);
		choose_rows(report, query->search);
	}
	if (!query_is_cancelled(query) && !query->bare && !report->nodes)
		sort_busiest_first(report, query);
	if (!query_check_cancelled(query, err)) {
		report_free(report);
		return NULL;
	}
	put_idle_row_last(report);
	report->first_order = mem_dup(report->order.items, report->order.count, sizeof(uint32_t));
	return report;
}

const struct report_summary *report_summary(const struct report *report)
{
	return &report->data.scan.summary;
}

int report_find_event(const struct report_summary *summary, const char *name, struct error *err)
{
	return schema_find_event(summary->schema, name, NULL, err);
}

size_t report_row_count(const struct report *report)
{
	return report->order.count;
}

uint64_t report_row_identity(const struct report *report, size_t row)
{
	return report->identities[report->order.items[row]];
}

struct row_info report_row(const struct report *report, size_t row)
{
	const struct rows *rows = &report->data.rows;
	uint32_t id = report->order.items[row];
	const struct grouped_row *found = rows_get(rows, id);
	const char *deadlock = rows_text(rows, id, DIM_DEADLOCK);

	return (struct row_info){
		.process = rows_text(rows, id, DIM_PROCESS),
		.thread = rows_text(rows, id, DIM_THREAD),
		.module = rows_text(rows, id, DIM_MODULE),
		.function = rows_text(rows, id, DIM_FUNCTION),
		.file = rows_text(rows, id, DIM_FILE),
		.cgroup = rows_text(rows, id, DIM_CGROUP),
		.container = rows_text(rows, id, DIM_CONTAINER),
		.inlined = rows_text(rows, id, DIM_INLINED),
		.module_path = string_pool_text(&rows->strings, found->code.path),
		.user = rows_text(rows, id, DIM_USER),
		.command = rows_text(rows, id, DIM_COMMAND),
		.reason = rows_text(rows, id, DIM_REASON),
		.holder = rows_text(rows, id, DIM_HOLDER),
		.host = rows_text(rows, id, DIM_HOST),
		.deadlock = deadlock && strcmp(deadlock, "yes") == 0,
		.idle = rows_path(rows, id) == ROW_PATH_IDLE,
		.address = rows_text(rows, id, DIM_ADDRESS),
		.instruction = rows_text(rows, id, DIM_INSTRUCTION),
		.pid = key_number(rows_key(rows, id, DIM_PID)),
		.tid = key_number(rows_key(rows, id, DIM_TID)),
		.line = key_number(rows_key(rows, id, DIM_LINE)),
		.cpu = key_number(rows_key(rows, id, DIM_CPU)),
		.thread_count = found->thread_count,
		.module_flags = found->code.module_flags,
		.function_flags = found->code.function_flags,
		.advice = string_pool_text(&rows->strings, found->code.advice),
		.identity = report->identities[id],
	};
}

void report_row_conditions(const struct report *report, size_t row, struct strlist *where)
{
	const struct rows *rows = &report->data.rows;

	if (rows_path(rows, report->order.items[row]) == ROW_PATH_IDLE) {
		strlist_format(where, "%s=yes", dimensions[DIM_IDLE].name);
		return;
	}
	each_dimension (index, rows->dimensions) {
		const struct dimension *dimension = &dimensions[index];
		uint32_t key = rows_key(rows, report->order.items[row], index);

		if (dimension->derived)
			continue;
		if (key == KEY_UNKNOWN)
			strlist_format(where, "%s=", dimension->name);
		else if (dimension->text)
			strlist_format(where, "%s=%s%s", dimension->name,
				       index == DIM_FUNCTION ? "=" : "",
				       string_pool_text(&rows->strings, key));
		else
			strlist_format(where, "%s=%" PRId64, dimension->name, key_number(key));
	}
}

bool report_column(const struct report *report, const char *spelling, struct column *column,
		   struct error *err)
{
	return column_parse(&report->data, spelling, column, err);
}

struct value report_value(const struct report *report, size_t row, const struct column *column)
{
	return column_read(&report->data, report->order.items[row], column);
}

static void put_callers_last(struct report *report)
{
	VEC(uint32_t) callers = { 0 };

	report->all_count = report->order.count;
	for (size_t i = 0; i < report->all_count; i++) {
		uint32_t id = report->first_order[i];

		if (has_selected_event(&report->data, id, BUCKETS_OWN))
			report->first_order[report->own_count++] = id;
		else
			vec_push(&callers, id);
	}
	for (size_t i = 0; i < callers.count; i++)
		report->first_order[report->own_count + i] = callers.items[i];
	vec_deinit(&callers);
}

void report_show_callers(struct report *report, bool shown)
{
	if (report->nodes || !report->order.count)
		return;
	if (!report->all_count && report->data.has_totals && !report->data.inclusive)
		put_callers_last(report);
	if (report->own_count)
		report->order.count = shown ? report->all_count : report->own_count;
	memcpy(report->order.items, report->first_order, report->order.count * sizeof(uint32_t));
}

struct report_sorting {
	const struct row_data *data;
	const struct column *column;
};

static struct value read_rank(const void *context, uint32_t id)
{
	const struct report_sorting *by = context;

	return column_rank(by->data, id, by->column);
}

void report_sort(struct report *report, const struct column *column, bool reverse)
{
	if (report->nodes || !report->order.count)
		return;
	memcpy(report->order.items, report->first_order, report->order.count * sizeof(uint32_t));
	sort_by_value(report->order.items, report->order.count, read_rank,
		      &(struct report_sorting){ &report->data, column }, reverse);
	put_idle_row_last(report);
}
