#include "samptop/present/grid.h"

#include <string.h>
#include <strings.h>

#include "samptop/base/ellipsize.h"
#include "samptop/present/explain.h"
#include "samptop/present/skid.h"
#include "samptop/query/value_format.h"
#include "samptop/ratio/formula.h"

void sorting_set(struct grid_sorting *sorting, const char *id, const char *event, const char *ratio)
{
	struct grid_sorting changed = { str_dup(id), str_dup(event), str_dup(ratio) };

	sorting_deinit(sorting);
	*sorting = changed;
}

void sorting_copy(struct grid_sorting *to, const struct grid_sorting *from)
{
	sorting_set(to, from->id, from->event, from->ratio);
	to->reverse = from->reverse;
}

void sorting_deinit(struct grid_sorting *sorting)
{
	free(sorting->id);
	free(sorting->event);
	free(sorting->ratio);
}

bool field_is_sortable(const struct grid_field *field)
{
	return field->kind <= FIELD_NAME;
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
	vec_push(&grid->fields, field);
	return true;
}

static void add_measure(struct grid *grid, const char *measure, enum field_rank rank)
{
	add(grid, (struct grid_field){ FIELD_MEASURE, measure, rank }, "%s[%s]", measure,
	    grid->event->name);
}

/* The first stands for the reference, as %CPU does otherwise. */
static void add_waits(struct grid *grid, const struct grid_spec *spec)
{
	bool both = report_summary(grid->report)->time == TIME_BOTH;
	const char *whole = both ? "%Wall" : "%Wait";
	/* Where the names are wide, its parts give way. */
	enum field_rank rank = spec->view->names[0].blank ? RANK_SHARE : RANK_TIME;

	add(grid, (struct grid_field){ FIELD_TIME, whole, RANK_TIME }, "%s", whole);
	if (both)
		add(grid, (struct grid_field){ FIELD_MEASURE, "%CPU", rank }, "%%CPU");
	add(grid, (struct grid_field){ FIELD_MEASURE, "%Blocked", rank }, "%%Blocked");
	add(grid, (struct grid_field){ FIELD_MEASURE, "%Queued", rank }, "%%Queued");
	if (spec->totals && report_summary(grid->report)->has_totals)
		add(grid, (struct grid_field){ FIELD_MEASURE, "Total", RANK_TOTAL }, "%s:total",
		    whole);
	add(grid, (struct grid_field){ FIELD_MARGIN, "95%", RANK_MARGIN }, "Estimate");
}

static bool shows_waits(const struct grid *grid)
{
	return report_summary(grid->report)->time != TIME_RUNNING &&
	       report_summary(grid->report)->can_have_waits;
}

static void add_measures(struct grid *grid, const struct grid_spec *spec)
{
	const struct report_summary *summary = report_summary(grid->report);
	const char *event = grid->event->name;

	if (spec->calls)
		add(grid, (struct grid_field){ FIELD_MEASURE, "Share" }, "%%Selection[%s]", event);
	if (shows_waits(grid)) {
		add_waits(grid, spec);
		return;
	}
	bool has_timer = plan_has_timer(summary->plan);

	if (has_timer)
		add(grid, (struct grid_field){ FIELD_TIME, "%CPU", RANK_TIME }, "%%CPU");
	else if (!spec->calls)
		add_measure(grid, "%Total", RANK_TIME);
	add_measure(grid, "Samples", RANK_COUNTS);
	add_measure(grid, "Events", RANK_COUNTS);
	if (has_timer && !spec->calls)
		add_measure(grid, "%Total", RANK_SHARE);
	if (spec->totals && summary->has_totals)
		add_measure(grid, "Total", RANK_TOTAL);
	if (summary->rotated && grid->event != &summary->events[summary->reference]) {
		add_measure(grid, "Coverage", RANK_COVERAGE);
		add_measure(grid, "Estimate", RANK_COVERAGE);
	}
	add(grid, (struct grid_field){ FIELD_MARGIN, "95%", RANK_MARGIN }, "Estimate[%s]", event);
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

static void add_events(struct grid *grid)
{
	const struct report_summary *summary = report_summary(grid->report);
	/* Otherwise the first column stands for it. */
	bool with_reference =
		grid->diff || (!plan_has_timer(summary->plan) && summary->plan->events.count > 1);

	for (size_t i = 0; i < summary->event_count; i++) {
		const char *name = summary->events[i].name;

		if (is_current(summary, &summary->events[i]) &&
		    (with_reference || (int)i != summary->reference))
			add(grid,
			    (struct grid_field){ FIELD_EVENT, name,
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

static void add_names(struct grid *grid, const struct table_view *view)
{
	static const enum field_rank ranks[] = { [NAME_ALWAYS] = RANK_ALWAYS,
						 [NAME_USEFUL] = RANK_USEFUL_NAME,
						 [NAME_SPARE] = RANK_SPARE_NAME };

	for (size_t i = 0; i < VIEW_MAX_NAMES && view->names[i].title; i++) {
		const struct name_column *name = &view->names[i];
		struct grid_field field = { name->blank ? FIELD_BLANK : FIELD_NAME, name->title,
					    ranks[name->need], name };

		if (name->blank ||
		    (!add(grid, field, "%s", name->spelling ? name->spelling : name->title) &&
		     !name->optional))
			vec_push(&grid->fields, field);
	}
}

static bool has_holder(const struct report *report)
{
	for (size_t row = 0; row < report_row_count(report); row++)
		if (report_row(report, row).holder)
			return true;
	return false;
}

static void add_reasons(struct grid *grid)
{
	add(grid,
	    (struct grid_field){ FIELD_NAME, reason_column.title, RANK_ALWAYS, &reason_column },
	    "%s", reason_column.title);
	if (has_holder(grid->report))
		add(grid,
		    (struct grid_field){ FIELD_NAME, holder_column.title, RANK_COUNTS,
					 &holder_column },
		    "%s", holder_column.title);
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

static void sort(struct grid *grid, const struct grid_spec *spec)
{
	size_t chosen = find_field(grid, spec->sorting->id);

	grid->usual = find_field(grid, grid->diff    ? "Delta"
				       : spec->calls ? "Share"
						     : grid->fields.items[0].title);
	if (spec->by_total && find_field(grid, "Total") != SIZE_MAX)
		grid->usual = find_field(grid, "Total");
	grid->usual = grid->usual == SIZE_MAX ? 0 : grid->usual;
	grid->sorted = chosen == SIZE_MAX ? grid->usual : chosen;
	grid->reverse = spec->sorting->reverse;
	const struct grid_field *field = &grid->fields.items[grid->sorted];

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
	grid->event = find_event(grid, spec->sorting->event);
	if (grid->diff && !add_comparisons(grid, spec->sorting))
		diff_free(TAKE(grid->diff));
	if (!grid->diff)
		add_measures(grid, spec);
	AUTO_FREE char *samples = str_format("Samples[%s]", grid->event->name);

	report_column(grid->report, samples, &grid->samples, NULL);
	grid->ratios_of_totals = find_field(grid, "Total") != SIZE_MAX &&
				 find_field(grid, "Total") == find_field(grid, spec->sorting->id);
	add_events(grid);
	if (!shows_waits(grid))
		add_ratios(grid);
	promote_group(grid);
	if (spec->trends && !grid->diff)
		vec_push(&grid->fields, (struct grid_field){ FIELD_TREND, "Trend", RANK_TREND });
	if (shows_waits(grid))
		add_reasons(grid);
	add_names(grid, spec->view);
	sort(grid, spec);
}

struct grid *grid_new(struct report *report, struct report *old_report, bool per_second,
		      const struct grid_spec *spec)
{
	struct grid *grid = mem_new(1, sizeof *grid);

	*grid = (struct grid){ report, old_report };
	if (!report || !report_summary(report)->plan) {
		grid_free(grid);
		return NULL;
	}
	if (old_report)
		grid->diff = diff_new(old_report, report, per_second);
	grid_arrange(grid, spec);
	return grid;
}

void grid_free(struct grid *grid)
{
	if (!grid)
		return;
	diff_free(grid->diff);
	report_free(grid->report);
	report_free(grid->old_report);
	vec_deinit(&grid->fields);
	free(grid);
}

size_t grid_row_count(const struct grid *grid)
{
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

uint64_t grid_row_identity(const struct grid *grid, size_t row)
{
	const struct report *report = grid_source(grid, row, &row);

	return report_row_identity(report, row);
}

size_t grid_find(const struct grid *grid, uint64_t identity)
{
	for (size_t row = 0, count = grid_row_count(grid); row < count; row++)
		if (grid_row_identity(grid, row) == identity)
			return row;
	return SIZE_MAX;
}

static struct value read_part(const struct grid *grid, size_t row, struct diff_column column,
			      enum diff_part part)
{
	column.part = part;
	return diff_value(grid->diff, row, &column);
}

/* A side that has not looked up all its source lines counts their samples in rows without a line.
 * So where it has nothing, and in those rows, it says nothing about the other side. */
struct value grid_compare(const struct grid *grid, size_t row, const struct diff_column *column,
			  enum diff_part part)
{
	const struct report *const sides[] = {
		[DIFF_OLD] = grid->old_report, [DIFF_NEW] = grid->report
	};

	for (enum diff_part side = DIFF_OLD; side <= DIFF_NEW; side++) {
		if (!report_summary(sides[side])->lines_pending)
			continue;
		bool is_empty = read_part(grid, row, *column, side).number == 0;
		bool alone = !report_summary(sides[!side])->lines_pending;

		if (part >= DIFF_DELTA ? is_empty || (alone && !grid_row(grid, row).file)
				       : is_empty && part == side)
			return value_of(NAN);
	}
	return read_part(grid, row, *column, part);
}

struct value grid_value(const struct grid *grid, size_t row, const struct grid_field *field)
{
	return grid->diff ? grid_compare(grid, row, &field->diff_column, field->diff_column.part)
			  : report_value(grid->report, row, &field->column);
}

char *grid_name(const struct grid *grid, size_t row, const struct grid_field *field, int width)
{
	const struct report *report = grid_source(grid, row, &row);
	const struct column *column =
		report == grid->report ? &field->column : &field->diff_column.old_column;
	char digits[TEXT_NUMBER_SIZE];

	if (field->name->text) {
		struct row_info info = report_row(report, row);

		return field->name->text(&info, width);
	}
	struct value value = column->kind ? report_value(report, row, column) : value_of(NAN);

	if (column->kind && column_is_text(column) && !value.text)
		value.text = "[unknown]";
	return ellipsize_middle(value_format(digits, &value, STYLE_INTEGER), width);
}

static char *explain_change(const struct grid *grid, size_t row)
{
	struct value old_value = grid_compare(grid, row, &grid->compared, DIFF_OLD);
	struct value new_value = grid_compare(grid, row, &grid->compared, DIFF_NEW);
	struct value delta = grid_compare(grid, row, &grid->compared, DIFF_DELTA);
	enum number_style style = grid->compared.new_column.ratio >= 0 ? STYLE_RATIO : STYLE_SI;
	char before[TEXT_NUMBER_SIZE], after[TEXT_NUMBER_SIZE];
	const char *verdict =
		delta.number > 0 ? "a rise beyond the noise" : "a fall beyond the noise";

	if (isnan(delta.number))
		verdict = "the change is unknown";
	else if (delta.marks & VALUE_NOISE || delta.number == 0)
		verdict = "no change beyond the noise";
	return str_format("%s in the baseline, %s in this window: %s",
			  value_format(before, &old_value, style),
			  value_format(after, &new_value, style), verdict);
}

char *grid_explain(const struct grid *grid, size_t row)
{
	const struct grid_field *fields = grid->fields.items;

	if (grid->diff)
		return explain_change(grid, row);
	return explain_cell(grid->report, row,
			    &fields[fields[grid->sorted].name ? grid->usual : grid->sorted].column);
}

char *grid_skid_note(const struct grid *grid)
{
	const struct column *sorted = &grid->fields.items[grid->sorted].column;
	struct skid_doubts doubts = { 0 };

	skid_doubts_add(&doubts, grid->report, &grid->samples);
	skid_doubts_add(&doubts, grid->report, sorted);
	return skid_doubts_finish(&doubts);
}

void grid_choose(const struct grid *grid, size_t index, struct grid_sorting *sorting)
{
	const struct grid_field *field = &grid->fields.items[index];

	if (field->kind == FIELD_MEASURE)
		sorting_set(sorting, field->title, sorting->event, sorting->ratio);
	else
		sorting_set(sorting, field->title, field->kind == FIELD_EVENT ? field->title : NULL,
			    field->kind == FIELD_RATIO ? field->title : NULL);
}
