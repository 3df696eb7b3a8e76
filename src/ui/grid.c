/* Which columns a grid has, and in what order they get room. */
#include "grid.h"

#include <string.h>
#include <strings.h>

void sorting_set(struct sorting *sorting, const char *id, const char *event, const char *ratio)
{
	struct sorting changed = { str_dup(id), str_dup(event), str_dup(ratio) };

	sorting_deinit(sorting);
	*sorting = changed;
}

void sorting_deinit(struct sorting *sorting)
{
	free(sorting->id);
	free(sorting->event);
	free(sorting->ratio);
}

bool field_is_sortable(const struct field *field)
{
	return field->kind <= FIELD_NAME;
}

/* Leaves out a field whose column the report, or the older report, lacks. */
PRINTF_LIKE(3, 4) static bool add(struct grid *grid, struct field field, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *spelling = str_vformat(format, args);

	va_end(args);
	if (grid->diff ? !diff_column(grid->diff, spelling, &field.diff_column, NULL)
		       : !report_column(grid->report, spelling, &field.column, NULL))
		return false;
	if (grid->diff)
		field.column = field.diff_column.new_column;
	vec_push(&grid->fields, field);
	return true;
}

static void add_measure(struct grid *grid, const char *measure, enum rank rank)
{
	add(grid, (struct field){ FIELD_MEASURE, measure, rank }, "%s[%s]", measure,
	    grid->event->name);
}

static void add_measures(struct grid *grid, const struct grid_spec *spec)
{
	const struct report_summary *summary = report_summary(grid->report);
	const char *event = grid->event->name;
	AUTO_FREE char *samples = str_format("Samples[%s]", event);

	report_column(grid->report, samples, &grid->samples, NULL);
	if (spec->calls)
		add(grid, (struct field){ FIELD_MEASURE, "Share" }, "%%Selection[%s]", event);
	add(grid, (struct field){ FIELD_TIME, TIME_TITLE, RANK_TIME }, "%%CPU");
	add_measure(grid, "Samples", RANK_COUNTS);
	add_measure(grid, "Events", RANK_COUNTS);
	if (!spec->calls)
		add_measure(grid, "%Total", RANK_SHARE);
	if (spec->totals && summary->has_stacks)
		add_measure(grid, "Total", RANK_TOTAL);
	if (summary->rotated && grid->event != summary->events) {
		add_measure(grid, "Coverage", RANK_COVERAGE);
		add_measure(grid, "Estimate", RANK_COVERAGE);
	}
	add(grid, (struct field){ FIELD_SPREAD, "95%", RANK_SPREAD }, "Estimate[%s]", event);
}

static bool add_comparison(struct grid *grid, const char *subject)
{
	static const char *const parts[] = { "Old", "New", "Delta", "Change" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (!add(grid, (struct field){ FIELD_MEASURE, parts[i], RANK_TIME }, "%s:%s",
			 subject, parts[i]))
			return false;
	return true;
}

static void add_comparisons(struct grid *grid, const struct sorting *sorting)
{
	AUTO_FREE char *estimate = str_format("Estimate[%s]", grid->event->name);

	if ((sorting->ratio && add_comparison(grid, sorting->ratio)) ||
	    add_comparison(grid, estimate))
		return;
	grid->event = report_summary(grid->report)->events;
	add_comparison(grid, "Estimate");
}

/* A report has the events of every plan, and the screen those of the window's last. */
static bool is_current(const struct report_summary *summary, const struct report_event *event)
{
	return !(event->flags & EVENT_AUXILIARY) &&
	       plan_find_event(summary->plan, event->name) >= 0;
}

static void add_events(struct grid *grid)
{
	const struct report_summary *summary = report_summary(grid->report);

	/* Outside a comparison, %CPU stands for the reference. */
	for (size_t i = grid->diff ? 0 : 1; i < summary->event_count; i++) {
		const char *name = summary->events[i].name;

		if (is_current(summary, &summary->events[i]))
			add(grid,
			    (struct field){ FIELD_EVENT, name,
					    summary->events[i].collected ? RANK_EVENT
									 : RANK_UNKNOWN },
			    "Estimate[%s]%s", name, grid->diff ? ":change" : "");
	}
}

static size_t find_field(const struct grid *grid, const char *id)
{
	for (size_t i = 0; id && i < grid->fields.count; i++)
		if (field_is_sortable(&grid->fields.items[i]) &&
		    strcasecmp(grid->fields.items[i].title, id) == 0)
			return i;
	return SIZE_MAX;
}

/* Whether a formula names an event that has no numbers here. */
static bool lacks_event(const struct report_summary *summary, const struct ratio *ratio)
{
	for (size_t i = 0; i < summary->event_count; i++) {
		const struct report_event *event = &summary->events[i];
		const char *found = strcasestr(ratio->formula, event->name);

		if (found && strchr(":]", found[strlen(event->name)]) &&
		    (!event->collected || plan_find_event(summary->plan, event->name) < 0))
			return true;
	}
	return false;
}

static void add_ratio(struct grid *grid, const struct ratio *ratio, enum rank rank)
{
	const char *part = grid->diff ? ":change" : grid->ratios_of_totals ? ":total" : "";

	add(grid, (struct field){ FIELD_RATIO, ratio->name, rank }, "%s%s", ratio->name, part);
}

/* The plan's come first, in its order. */
static void add_ratios(struct grid *grid)
{
	const struct report_summary *summary = report_summary(grid->report);

	vec_each (ratio, &summary->plan->ratios)
		add_ratio(grid, ratio, lacks_event(summary, ratio) ? RANK_UNKNOWN : RANK_RATIO);
	vec_each (ratio, summary->ratios)
		if (!ratio_list_find(&summary->plan->ratios, ratio->name) &&
		    !lacks_event(summary, ratio))
			add_ratio(grid, ratio, RANK_RATIO);
}

/* A narrow screen shows what the group is about: its first two ratios, or else events. */
static void promote_group(struct grid *grid)
{
	int rank = RANK_FIRST_RATIO;

	for (enum field_kind kind = FIELD_RATIO; kind >= FIELD_EVENT; kind--)
		vec_each (field, &grid->fields)
			if (field->kind == kind && field->rank != RANK_UNKNOWN &&
			    rank <= RANK_SECOND_RATIO)
				field->rank = rank++;
}

static void add_names(struct grid *grid, const struct view *view)
{
	static const enum rank ranks[] = { [NAME_ALWAYS] = RANK_ALWAYS,
					   [NAME_USEFUL] = RANK_USEFUL_NAME,
					   [NAME_SPARE] = RANK_SPARE_NAME };

	for (size_t i = 0; i < VIEW_MAX_NAMES && view->names[i].column; i++) {
		const struct name_column *name = view->names[i].column;
		struct field field = { FIELD_NAME, name->title, ranks[view->names[i].need], name };

		if (!name->text || !add(grid, field, "%s", name->spelling)) {
			field.kind = name->text ? FIELD_NAME : FIELD_BLANK;
			vec_push(&grid->fields, field);
		}
	}
}

static const struct report_event *find_event(const struct report_summary *summary, const char *name)
{
	for (size_t i = 0; name && i < summary->event_count; i++)
		if (event_same_name(summary->events[i].name, name) &&
		    is_current(summary, &summary->events[i]))
			return &summary->events[i];
	return summary->events;
}

static void sort(struct grid *grid, const struct grid_spec *spec)
{
	size_t chosen = find_field(grid, spec->sorting->id);

	if (chosen == SIZE_MAX && grid->diff)
		chosen = find_field(grid, "Delta");
	grid->sorted = chosen == SIZE_MAX ? 0 : chosen;
	grid->reverse = spec->sorting->reverse;
	const struct field *field = &grid->fields.items[grid->sorted];

	/* A new report is in the order of %CPU already, and a large one takes long to sort. */
	if (spec->fixed_order || !field->column.kind ||
	    (!grid->reordered && field->kind == FIELD_TIME && !grid->reverse))
		return;
	grid->reordered = true;
	if (grid->diff)
		diff_sort(grid->diff, &field->diff_column, grid->reverse);
	else
		report_sort(grid->report, &field->column, grid->reverse);
}

void grid_arrange(struct grid *grid, const struct grid_spec *spec)
{
	grid->fields.count = 0;
	if (!grid->report || !report_summary(grid->report)->plan)
		return;
	grid->event = find_event(report_summary(grid->report), spec->sorting->event);
	if (grid->diff)
		add_comparisons(grid, spec->sorting);
	else
		add_measures(grid, spec);
	grid->ratios_of_totals = find_field(grid, "Total") != SIZE_MAX &&
				 find_field(grid, "Total") == find_field(grid, spec->sorting->id);
	add_events(grid);
	add_ratios(grid);
	promote_group(grid);
	if (spec->trends && !grid->diff)
		vec_push(&grid->fields, (struct field){ FIELD_TREND, "Trend", RANK_TREND });
	add_names(grid, spec->view);
	sort(grid, spec);
}

void grid_deinit(struct grid *grid)
{
	diff_free(grid->diff);
	report_free(grid->report);
	vec_deinit(&grid->fields);
	*grid = (struct grid){ 0 };
}

size_t grid_row_count(const struct grid *grid)
{
	if (!grid->fields.count)
		return 0;
	return grid->diff ? diff_row_count(grid->diff) : report_row_count(grid->report);
}

const struct report *grid_source(const struct grid *grid, size_t row, size_t *report_row)
{
	*report_row = row;
	return grid->diff ? diff_row(grid->diff, row, report_row) : grid->report;
}

struct row_info grid_row(const struct grid *grid, size_t row)
{
	const struct report *report = grid_source(grid, row, &row);

	return report_row(report, row);
}

size_t grid_find(const struct grid *grid, uint64_t identity)
{
	for (size_t row = 0, count = grid_row_count(grid); row < count; row++)
		if (grid_row(grid, row).identity == identity)
			return row;
	return SIZE_MAX;
}

struct value grid_value(const struct grid *grid, size_t row, const struct field *field)
{
	return grid->diff ? diff_value(grid->diff, row, &field->diff_column)
			  : report_value(grid->report, row, &field->column);
}

void grid_choose(const struct grid *grid, size_t index, struct sorting *sorting)
{
	const struct field *field = &grid->fields.items[index];

	if (field->kind == FIELD_MEASURE)
		sorting_set(sorting, field->title, sorting->event, sorting->ratio);
	else
		sorting_set(sorting, field->title, field->kind == FIELD_EVENT ? field->title : NULL,
			    field->kind == FIELD_RATIO ? field->title : NULL);
}
