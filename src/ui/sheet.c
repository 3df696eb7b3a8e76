/* Which columns a sheet has, and in what order they get room. */
#include "sheet.h"

#include <string.h>
#include <strings.h>

enum rank {
	RANK_ALWAYS,
	RANK_TIME,
	RANK_COUNTS,
	RANK_TOTAL,
	RANK_FIRST_RATIO,
	RANK_SECOND_RATIO,
	RANK_SHARE,
	RANK_COVERAGE,
	RANK_USEFUL_NAME,
	RANK_TREND,
	RANK_RATIO,
	RANK_EVENT,
	RANK_SPARE_NAME,
	RANK_SPREAD,
};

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
PRINTF_LIKE(3, 4) static bool add(struct sheet *sheet, struct field field, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *spelling = str_vformat(format, args);

	va_end(args);
	if (sheet->diff ? !diff_column(sheet->diff, spelling, &field.diff_column, NULL)
			: !report_column(sheet->report, spelling, &field.column, NULL))
		return false;
	if (sheet->diff)
		field.column = field.diff_column.new_column;
	vec_push(&sheet->fields, field);
	return true;
}

static void add_measure(struct sheet *sheet, const char *measure, enum rank rank)
{
	add(sheet, (struct field){ FIELD_MEASURE, measure, rank }, "%s[%s]", measure,
	    sheet->event->name);
}

static void add_measures(struct sheet *sheet, const struct sheet_spec *spec)
{
	const struct report_summary *summary = report_summary(sheet->report);
	const char *event = sheet->event->name;

	if (spec->calls)
		add(sheet, (struct field){ FIELD_MEASURE, "Share" }, "%%Selection[%s]", event);
	add(sheet, (struct field){ FIELD_TIME, "%CPU", RANK_TIME }, "%%CPU");
	add_measure(sheet, "Samples", RANK_COUNTS);
	add_measure(sheet, "Events", RANK_COUNTS);
	if (!spec->calls)
		add_measure(sheet, "%Total", RANK_SHARE);
	if (spec->totals && summary->has_stacks)
		add_measure(sheet, "Total", RANK_TOTAL);
	if (summary->rotated && sheet->event != summary->events) {
		add_measure(sheet, "Coverage", RANK_COVERAGE);
		add_measure(sheet, "Estimate", RANK_COVERAGE);
	}
	add(sheet, (struct field){ FIELD_SPREAD, "95%", RANK_SPREAD }, "Estimate[%s]", event);
}

static bool add_comparison(struct sheet *sheet, const char *subject)
{
	static const char *const parts[] = { "Old", "New", "Delta", "Change" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (!add(sheet, (struct field){ FIELD_MEASURE, parts[i], RANK_TIME }, "%s:%s",
			 subject, parts[i]))
			return false;
	return true;
}

static void add_comparisons(struct sheet *sheet, const struct sorting *sorting)
{
	AUTO_FREE char *estimate = str_format("Estimate[%s]", sheet->event->name);

	if ((sorting->ratio && add_comparison(sheet, sorting->ratio)) ||
	    add_comparison(sheet, estimate))
		return;
	sheet->event = report_summary(sheet->report)->events;
	add_comparison(sheet, "Estimate");
}

/* Just after a switch of group the window still has the old group's events and ratios. */
static bool is_current(const struct report_summary *summary, const struct report_event *event)
{
	return !(event->flags & EVENT_AUXILIARY) &&
	       plan_find_event(summary->plan, event->name) >= 0;
}

static void add_events(struct sheet *sheet)
{
	const struct report_summary *summary = report_summary(sheet->report);

	/* Outside a comparison, %CPU stands for the reference. */
	for (size_t i = sheet->diff ? 0 : 1; i < summary->event_count; i++) {
		const char *name = summary->events[i].name;

		if (is_current(summary, &summary->events[i]))
			add(sheet, (struct field){ FIELD_EVENT, name, RANK_EVENT },
			    "Estimate[%s]%s", name, sheet->diff ? ":change" : "");
	}
}

static bool lists(const struct ratio_list *list, const struct ratio *ratio)
{
	return list && ratio_list_find(list, ratio->name);
}

static size_t find_field(const struct sheet *sheet, const char *id)
{
	for (size_t i = 0; id && i < sheet->fields.count; i++)
		if (field_is_sortable(&sheet->fields.items[i]) &&
		    strcasecmp(sheet->fields.items[i].title, id) == 0)
			return i;
	return SIZE_MAX;
}

static void add_ratios(struct sheet *sheet, const struct sheet_spec *spec)
{
	const struct report_summary *summary = report_summary(sheet->report);
	const struct ratio_list *const sources[] = { spec->ratios, &summary->plan->ratios,
						     spec->optional_ratios };

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		for (size_t j = 0; sources[i] && j < sources[i]->count; j++) {
			const struct ratio *ratio = &sources[i]->items[j];

			if (lists(summary->ratios, ratio) &&
			    find_field(sheet, ratio->name) == SIZE_MAX)
				add(sheet,
				    (struct field){
					    FIELD_RATIO,
					    ratio_list_find(summary->ratios, ratio->name)->name,
					    RANK_RATIO },
				    "%s%s", ratio->name, sheet->diff ? ":change" : "");
		}
}

/* A narrow screen shows what the group is about: its first two ratios, or else events. */
static void promote_group(struct sheet *sheet)
{
	int rank = RANK_FIRST_RATIO;

	for (enum field_kind kind = FIELD_RATIO; kind >= FIELD_EVENT; kind--)
		vec_each (field, &sheet->fields)
			if (field->kind == kind && rank <= RANK_SECOND_RATIO)
				field->rank = rank++;
}

static void add_names(struct sheet *sheet, const struct view *view)
{
	static const enum rank ranks[] = { [NAME_ALWAYS] = RANK_ALWAYS,
					   [NAME_USEFUL] = RANK_USEFUL_NAME,
					   [NAME_SPARE] = RANK_SPARE_NAME };

	for (size_t i = 0; i < VIEW_MAX_NAMES && view->names[i].column; i++) {
		const struct name_column *name = view->names[i].column;
		struct field field = { FIELD_NAME, name->title, ranks[view->names[i].need], name };

		if (!name->text || !add(sheet, field, "%s", name->spelling)) {
			field.kind = name->text ? FIELD_NAME : FIELD_BLANK;
			vec_push(&sheet->fields, field);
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

static void sort(struct sheet *sheet, const struct sheet_spec *spec)
{
	size_t chosen = find_field(sheet, spec->sorting->id);

	if (chosen == SIZE_MAX && sheet->diff)
		chosen = find_field(sheet, "Delta");
	sheet->sorted = chosen == SIZE_MAX ? 0 : chosen;
	sheet->reverse = spec->sorting->reverse;
	const struct field *field = &sheet->fields.items[sheet->sorted];

	if (spec->fixed_order || !field->column.kind)
		return;
	if (sheet->diff)
		diff_sort(sheet->diff, &field->diff_column, sheet->reverse);
	else
		report_sort(sheet->report, &field->column, sheet->reverse);
}

void sheet_arrange(struct sheet *sheet, const struct sheet_spec *spec)
{
	sheet->fields.count = 0;
	if (!sheet->report || !report_summary(sheet->report)->plan)
		return;
	sheet->event = find_event(report_summary(sheet->report), spec->sorting->event);
	if (sheet->diff)
		add_comparisons(sheet, spec->sorting);
	else
		add_measures(sheet, spec);
	add_events(sheet);
	add_ratios(sheet, spec);
	promote_group(sheet);
	if (spec->trends && !sheet->diff)
		vec_push(&sheet->fields, (struct field){ FIELD_TREND, "Trend", RANK_TREND });
	add_names(sheet, spec->view);
	sort(sheet, spec);
}

void sheet_deinit(struct sheet *sheet)
{
	diff_free(sheet->diff);
	report_free(sheet->report);
	vec_deinit(&sheet->fields);
	*sheet = (struct sheet){ 0 };
}

size_t sheet_row_count(const struct sheet *sheet)
{
	if (!sheet->fields.count)
		return 0;
	return sheet->diff ? diff_row_count(sheet->diff) : report_row_count(sheet->report);
}

const struct report *sheet_source(const struct sheet *sheet, size_t row, size_t *report_row)
{
	*report_row = row;
	return sheet->diff ? diff_row(sheet->diff, row, report_row) : sheet->report;
}

struct row_info sheet_row(const struct sheet *sheet, size_t row)
{
	const struct report *report = sheet_source(sheet, row, &row);

	return report_row(report, row);
}

size_t sheet_find(const struct sheet *sheet, uint64_t identity)
{
	for (size_t row = 0, count = sheet_row_count(sheet); row < count; row++)
		if (sheet_row(sheet, row).identity == identity)
			return row;
	return SIZE_MAX;
}

struct value sheet_value(const struct sheet *sheet, size_t row, const struct field *field)
{
	return sheet->diff ? diff_value(sheet->diff, row, &field->diff_column)
			   : report_value(sheet->report, row, &field->column);
}

void sheet_choose(const struct sheet *sheet, size_t index, struct sorting *sorting)
{
	const struct field *field = &sheet->fields.items[index];

	if (field->kind == FIELD_MEASURE)
		sorting_set(sorting, field->title, sorting->event, sorting->ratio);
	else
		sorting_set(sorting, field->title, field->kind == FIELD_EVENT ? field->title : NULL,
			    field->kind == FIELD_RATIO ? field->title : NULL);
}
