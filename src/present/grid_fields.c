#include "grid_fields.h"

#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "samptop/query/details.h"
#include "samptop/ratio/formula.h"

/* A field is judged by so many of the first rows. */
enum { JUDGED_ROWS = 60 };
/* A field that has had something to say keeps its room for so many refreshes. */
enum { LINGERING_REFRESHES = 10 };
enum { UNLIMITED_WIDTH = 1000 };

static bool counts_time(const struct report_event *event)
{
	return event->flags & (EVENT_TIMER | EVENT_WAIT);
}

static enum number_style style_of(const struct grid *grid, const struct grid_field *field)
{
	const struct report_summary *summary = report_summary(grid->report);
	const struct column *column = &field->column;
	enum number_style style =
		grid->diff ? diff_column_style(&field->diff_column) : column_style(column);

	if (strcmp(field->title, "%Kern") == 0)
		return STYLE_INTEGER;
	if (style != STYLE_INTEGER || text_starts_with(field->title, "Samples"))
		return style;
	return column->kind && column_has(column, COLUMN_MEASURE) &&
			       counts_time(&summary->events[column->event < 0 ? summary->reference
									      : column->event])
		       ? STYLE_TIME
		       : STYLE_SI;
}

/* Leaves out a field whose column the report, or the older report, lacks. */
PRINTF_LIKE(3, 4)
static bool add(struct grid *grid, struct grid_field field, const char *format, ...)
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
	field.style = style_of(grid, &field);
	vec_push(&grid->fields, field);
	return true;
}

static void add_measure(struct grid *grid, const char *measure, enum field_rank rank)
{
	add(grid, (struct grid_field){ FIELD_MEASURE, measure, rank }, "%s[%s]", measure,
	    grid->event->name);
}

static void add_time(struct grid *grid, const char *title, enum field_rank rank)
{
	add(grid, (struct grid_field){ FIELD_MEASURE, title, rank }, "%s", title);
}

static bool has_totals(const struct grid *grid, const struct grid_spec *spec)
{
	return spec->totals && report_summary(grid->report)->has_totals;
}

/* The first stands for the reference, as %CPU does otherwise. */
static void add_waits(struct grid *grid, const struct grid_spec *spec)
{
	bool both = report_summary(grid->report)->time == TIME_BOTH;
	const char *whole = both ? "%Wall" : "%Wait";
	/* Where the names are wide, its parts give way. */
	enum field_rank rank = spec->view->names[0].blank ? RANK_SHARE : RANK_COUNTS;

	/* A row of one reason is all of one part. */
	if (report_column(grid->report, "Reason", &(struct column){ 0 }, NULL))
		rank = RANK_ASKED;

	add(grid, (struct grid_field){ FIELD_TIME, whole, RANK_TIME }, "%s", whole);
	if (has_totals(grid, spec))
		add(grid, (struct grid_field){ FIELD_MEASURE, "%All", RANK_TOTAL }, "%s:total",
		    whole);
	if (both)
		add_time(grid, "%CPU", rank);
	add_time(grid, "%Blocked", rank);
	add_time(grid, "%Queued", rank);
	add(grid, (struct grid_field){ FIELD_MARGIN, "95%", RANK_ASKED }, "Estimate");
}

static bool shows_waits(const struct grid *grid)
{
	return report_summary(grid->report)->time != TIME_RUNNING &&
	       report_summary(grid->report)->can_have_waits;
}

/* Those of the reference say what %CPU and %All do, and the timer's events are that once more. */
static void add_running(struct grid *grid, const struct grid_spec *spec)
{
	const struct report_summary *summary = report_summary(grid->report);
	bool of_reference = grid->event == &summary->events[summary->reference];
	bool has_timer = plan_has_timer(summary->plan);
	bool by_total = !of_reference || !has_timer || spec->view == &source_view;

	if (has_timer)
		add(grid, (struct grid_field){ FIELD_TIME, "%CPU", RANK_TIME }, "%%CPU");
	else if (!spec->calls)
		add_measure(grid, "%Total", RANK_TIME);
	if (has_timer && has_totals(grid, spec))
		add(grid,
		    (struct grid_field){ FIELD_TIME, "%All", by_total ? RANK_ASKED : RANK_TOTAL },
		    "%%All");
	add_measure(grid, "Samples", RANK_COUNTS);
	add_measure(grid, "Events", counts_time(grid->event) ? RANK_ASKED : RANK_COUNTS);
	if (has_timer && !spec->calls)
		add_measure(grid, "%Total", of_reference ? RANK_ASKED : RANK_SHARE);
	if (has_totals(grid, spec))
		add_measure(grid, "Total", by_total ? RANK_TOTAL : RANK_ASKED);
	if (summary->rotated && !of_reference) {
		add_measure(grid, "Coverage", RANK_COVERAGE);
		add_measure(grid, "Estimate", RANK_COVERAGE);
	}
	add(grid, (struct grid_field){ FIELD_MARGIN, "95%", RANK_ASKED }, "Estimate[%s]",
	    grid->event->name);
	if (has_timer && spec->view != &kernel_view)
		add_time(grid, "%Kern", of_reference ? RANK_KERNEL : RANK_SHARE);
}

static void add_measures(struct grid *grid, const struct grid_spec *spec)
{
	if (spec->calls)
		add(grid, (struct grid_field){ FIELD_MEASURE, "Share" }, "%%Selection[%s]",
		    grid->event->name);
	(shows_waits(grid) ? add_waits : add_running)(grid, spec);
}

static bool add_comparison(struct grid *grid, const char *spelling, const char *subject)
{
	static const char *const parts[] = { [DIFF_OLD] = "Old",
					     [DIFF_NEW] = "New",
					     [DIFF_DELTA] = "Delta",
					     [DIFF_CHANGE] = "Change" };

	if (!diff_column(grid->diff, spelling, &grid->compared, NULL))
		return false;
	grid->subject = subject;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		add(grid, (struct grid_field){ FIELD_MEASURE, parts[i], RANK_TIME }, "%s:%s",
		    spelling, parts[i]);
	return true;
}

static const struct report_event *usual_event(const struct grid *grid)
{
	return &report_summary(grid->report)
			->events[compare_reference(grid->report,
						   grid->diff ? grid->old_report : grid->report)];
}

static bool add_comparisons(struct grid *grid, const struct grid_sorting *sorting)
{
	AUTO_FREE char *estimate = str_format("Estimate[%s]", grid->event->name);

	if ((sorting->ratio && add_comparison(grid, sorting->ratio, sorting->ratio)) ||
	    add_comparison(grid, estimate, grid->event->name))
		return true;
	grid->event = usual_event(grid);
	return add_comparison(grid, "Estimate", grid->event->name);
}

/* A report has the events of every plan, and the screen those of the window's last. */
static bool is_current(const struct report_summary *summary, const struct report_event *event)
{
	int index = plan_find_event(summary->plan, event->name);

	return index >= 0 && summary->time == TIME_RUNNING &&
	       !(summary->plan->events.items[index].flags & (EVENT_AUXILIARY | EVENT_WAIT));
}

/* A group is about its ratios, whose events would only say the same again. */
static bool is_told_by_ratio(const struct grid *grid, size_t event)
{
	const struct report_summary *summary = report_summary(grid->report);

	for (size_t i = 0; summary->plan->group && i < summary->ratios->count; i++) {
		struct column ratio = column_ratio((int)i);
		AUTO_FREE bool *events = report_column_events(grid->report, &ratio);

		if (events[event] && report_has_ratio(grid->report, (int)i))
			return true;
	}
	return false;
}

static void add_events(struct grid *grid)
{
	const struct report_summary *summary = report_summary(grid->report);
	/* Otherwise the first column stands for it. */
	bool with_reference =
		grid->diff || (!plan_has_timer(summary->plan) && summary->plan->events.count > 1);

	for (size_t i = 0; i < summary->event_count; i++) {
		const struct report_event *event = &summary->events[i];

		if (!is_current(summary, event) ||
		    (!with_reference && (int)i == summary->reference))
			continue;
		enum field_rank rank = is_told_by_ratio(grid, i) ? RANK_ASKED : RANK_EVENT;

		add(grid,
		    (struct grid_field){ FIELD_EVENT, event->name,
					 event->collected ? rank : RANK_UNKNOWN },
		    "Estimate[%s]%s", event->name, grid->diff ? ":change" : "");
	}
}

size_t grid_find_field(const struct grid *grid, const char *title)
{
	for (size_t i = 0; title && i < grid->fields.count; i++)
		if (field_is_sortable(&grid->fields.items[i]) &&
		    strcasecmp(grid->fields.items[i].title, title) == 0)
			return i;
	return SIZE_MAX;
}

/* Whether a formula names an event that has no numbers here. */
static bool lacks_event(const struct report_summary *summary, const struct ratio *ratio)
{
	AUTO(formula_cleanup) struct formula *formula = formula_parse(ratio->formula, NULL);

	for (size_t i = 0; formula && i < formula_operand_count(formula); i++) {
		const struct operand *operand = formula_operand(formula, i);
		int event = operand->kind == OPERAND_EVENT
				    ? report_find_event(summary, operand->name, NULL)
				    : -1;

		if (event >= 0 && (!summary->events[event].collected ||
				   plan_find_event(summary->plan, summary->events[event].name) < 0))
			return true;
	}
	return false;
}

static void add_ratio(struct grid *grid, const struct ratio *ratio, enum field_rank rank)
{
	const char *part = grid->diff ? ":change" : grid->ratios_of_totals ? ":total" : "";

	if (strcasecmp(ratio->name, "%Kernel") == 0 && !grid->diff && rank != RANK_UNKNOWN)
		rank = RANK_ASKED;
	add(grid, (struct grid_field){ FIELD_RATIO, ratio->name, rank }, "%s%s", ratio->name, part);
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

static void add_name(struct grid *grid, const struct name_column *name)
{
	static const enum field_rank ranks[] = { [NAME_ALWAYS] = RANK_ALWAYS,
						 [NAME_NEEDED] = RANK_COUNTS,
						 [NAME_USEFUL] = RANK_USEFUL_NAME,
						 [NAME_SPARE] = RANK_SPARE_NAME };
	struct grid_field field = { name->blank ? FIELD_BLANK : FIELD_NAME, name->title,
				    ranks[name->need], name };

	if (name->blank ||
	    (!add(grid, field, "%s", name->spelling ? name->spelling : name->title) &&
	     !name->optional))
		vec_push(&grid->fields, field);
}

static const struct report_event *find_event(const struct grid *grid, const char *name)
{
	const struct report_summary *summary = report_summary(grid->report);

	for (size_t i = 0; name && i < summary->event_count; i++)
		if (event_same_name(summary->events[i].name, name) &&
		    is_current(summary, &summary->events[i]))
			return &summary->events[i];
	return usual_event(grid);
}

static size_t judged_rows(const struct grid *grid)
{
	return MIN(grid_row_count(grid), JUDGED_ROWS);
}

static int longest_name(const struct grid *grid, const struct grid_field *field)
{
	size_t longest = 0;

	for (size_t row = 0; row < judged_rows(grid); row++) {
		AUTO_FREE char *text = grid_name(grid, row, field, UNLIMITED_WIDTH);

		longest = MAX(longest, text_width(text));
	}
	return (int)longest;
}

/* The field whose numbers this one may repeat, or NULL. */
static const struct grid_field *twin_of(const struct grid *grid, const struct grid_field *field)
{
	size_t twin = SIZE_MAX;

	if (strcmp(field->title, "%All") == 0 || strcmp(field->title, "%Blocked") == 0)
		twin = 0;
	else if (strcmp(field->title, "Events") == 0)
		twin = grid_find_field(grid, "Samples");
	else if (strcmp(field->title, "Total") == 0)
		twin = grid_find_field(grid, "Events");
	return twin == SIZE_MAX ? NULL : &grid->fields.items[twin];
}

/* Whether, as shown, it is 0 or unknown in every row, or the same as another field. */
static bool says_nothing(const struct grid *grid, const struct grid_field *field)
{
	const struct grid_field *twin = twin_of(grid, field);
	double least = field->style == STYLE_RATIO ? 0 : field->style == STYLE_PERCENT ? 0.05 : 0.5;

	for (size_t row = 0; row < judged_rows(grid); row++) {
		double number = grid_value(grid, row, field).number;

		if (field->kind == FIELD_RATIO &&
		    grid_has_few_samples(grid, row, RATIO_MIN_SAMPLES) &&
		    grid_value(grid, row, field).marks & VALUE_THIN)
			continue;
		if (fabs(number - (twin ? grid_value(grid, row, twin).number : 0)) > least)
			return false;
	}
	return judged_rows(grid);
}

static void judge_field(const struct grid *grid, const struct grid_sorting *sorting,
			struct grid_field *field)
{
	if (field->kind == FIELD_BLANK) {
		field->longest = field->name->most;
	} else if (field->name) {
		field->longest = longest_name(grid, field);
		field->quiet = field->name->optional && !field->longest;
	} else if (field != grid->fields.items && field_is_sortable(field) && !grid->diff &&
		   field->rank < RANK_ASKED) {
		field->quiet = says_nothing(grid, field);
	}
	if (strlist_find(&sorting->shown, field->title) >= 0)
		field->choice = FIELD_SHOWN;
	else if (strlist_find(&sorting->hidden, field->title) >= 0)
		field->choice = FIELD_HIDDEN;
}

bool field_is_wanted(const struct grid_field *field)
{
	if (field->choice)
		return field->choice == FIELD_SHOWN;
	return field->rank < RANK_ASKED && (!field->quiet || field->lingering);
}

/* A narrow screen shows what the group is about: its first two ratios, or else events. */
static void promote_group(struct grid *grid)
{
	const struct report_summary *summary = report_summary(grid->report);
	bool by_timer = counts_time(&summary->events[summary->reference]);
	const enum field_rank ranks[] = { by_timer ? RANK_FIRST_RATIO : RANK_HARDWARE_RATIO,
					  RANK_SECOND_RATIO };
	size_t promoted = 0;

	for (enum field_kind kind = FIELD_RATIO; kind >= FIELD_EVENT; kind--)
		vec_each (field, &grid->fields) {
			if (field->kind != kind || field->rank >= RANK_ASKED)
				continue;
			field->rank = kind == FIELD_RATIO ? RANK_RATIO : RANK_EVENT;
			if (promoted < ARRAY_SIZE(ranks) && field_is_wanted(field))
				field->rank = ranks[promoted++];
		}
}

static const char *spelling_of(const struct grid_field *field)
{
	return field->name && field->name->spelling ? field->name->spelling : field->title;
}

void grid_follow(struct grid *grid, const struct grid *earlier)
{
	vec_each (field, &grid->fields)
		vec_each (old, &earlier->fields) {
			if (field->kind != old->kind ||
			    strcmp(spelling_of(field), spelling_of(old)) != 0)
				continue;
			field->longest = MAX(field->longest, old->longest);
			if (field->quiet && grid_row_count(earlier))
				field->lingering = old->quiet ? MAX(old->lingering - 1, 0)
							      : LINGERING_REFRESHES;
		}
	promote_group(grid);
}

static bool sorts_by_callees(const struct grid *grid, const struct grid_sorting *sorting)
{
	size_t index = grid_find_field(grid, sorting->id);

	return index != SIZE_MAX && grid->fields.items[index].column.total;
}

void grid_choose_fields(struct grid *grid, const struct grid_spec *spec)
{
	const struct grid_sorting *sorting = spec->sorting;

	grid->fields.count = 0;
	grid->event = find_event(grid, sorting->event);
	if (grid->diff && !add_comparisons(grid, sorting))
		diff_free(TAKE(grid->diff));
	if (!grid->diff)
		add_measures(grid, spec);
	AUTO_FREE char *samples = str_format("Samples[%s]", grid->event->name);

	report_column(grid->report, samples, &grid->samples, NULL);
	grid->ratios_of_totals = sorts_by_callees(grid, sorting);
	add_events(grid);
	if (!shows_waits(grid))
		add_ratios(grid);
	if (spec->any_sort_column && sorting->id &&
	    grid_find_field(grid, sorting->id) == SIZE_MAX &&
	    !table_view_has_name(spec->view, sorting->id))
		add_time(grid, sorting->id, RANK_TIME);
	if (spec->trends && !grid->diff)
		vec_push(&grid->fields, (struct grid_field){ FIELD_TREND, "Trend", RANK_TREND });
	if (shows_waits(grid)) {
		add_name(grid, &reason_column);
		add_name(grid, &holder_column);
	}
	for (size_t i = 0; i < VIEW_MAX_NAMES && spec->view->names[i].title; i++)
		add_name(grid, &spec->view->names[i]);
	vec_each (field, &grid->fields)
		judge_field(grid, sorting, field);
	promote_group(grid);
}
