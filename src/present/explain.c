#include "samptop/present/explain.h"

#include <math.h>

#include "samptop/base/clock.h"
#include "samptop/present/skid.h"
#include "samptop/present/wait_text.h"
#include "samptop/query/details.h"
#include "samptop/query/value_format.h"

/* A number as text that lasts to the end of the enclosing block. */
#define SHOWN(number, style) show((char[TEXT_NUMBER_SIZE]){ 0 }, number, style)
#define SI(number) SHOWN(number, STYLE_SI)

static const char *show(char out[TEXT_NUMBER_SIZE], double number, enum number_style style)
{
	struct value value = value_of(number);

	return value_format(out, &value, style);
}

static const char *plural(double count)
{
	return count == 1 ? "" : "s";
}

static const char *mode_suffix(enum event_mode mode)
{
	return mode == MODE_KERNEL ? ":k" : mode == MODE_USER ? ":u" : "";
}

static void add_bounds(struct strbuf *text, const struct value *value, enum number_style style)
{
	if (isnan(value->low) || value->low == value->high)
		return;
	if (isnan(value->high))
		strbuf_format(text, " (at least %s)", SHOWN(value->low, style));
	else
		strbuf_format(text, " (%s%s%s)", SHOWN(value->low, style),
			      value->low < 0 ? " to " : "-", SHOWN(value->high, style));
}

/* A ratio's formula with `1.4G cycles` for each operand. */
static char *fill_formula(const struct report *report, int ratio,
			  const struct ratio_details *details)
{
	AUTO(strlist_deinit) struct strlist texts = { 0 };

	vec_each (operand, &details->operands) {
		double number = operand->count.estimate.number;

		if (operand->event < 0) {
			strlist_format(&texts, "%s s", SI(number));
			continue;
		}
		const struct report_event *event = &report_summary(report)->events[operand->event];

		strlist_format(&texts, "%s %s%s%s%s", isnan(number) ? "unknown" : SI(number),
			       event->flags & EVENT_TIMER ? "ns " : "", event->name,
			       mode_suffix(operand->mode),
			       operand->with_callees ? " with callees" : "");
	}
	return details_fill_formula(report, ratio, &texts);
}

/* Returns whether any of the ratio's events has one. */
static bool add_problems(struct strbuf *text, const struct report *report, int ratio)
{
	const struct report_summary *summary = report_summary(report);
	struct column column = column_ratio(ratio);
	AUTO_FREE bool *used = report_column_events(report, &column);
	size_t before = text->length;

	for (size_t i = 0; i < summary->event_count; i++)
		if (used[i] && summary->events[i].problem)
			strbuf_format(text, "%s%s %s", text->length > before ? ", and " : ", as ",
				      summary->events[i].name, summary->events[i].problem);
	return text->length > before;
}

/* Returns the ratio's value. */
static struct value add_ratio(struct strbuf *text, const struct report *report, size_t row,
			      int ratio, bool total)
{
	AUTO(ratio_details_deinit)
	struct ratio_details details = details_of_ratio(report, row, ratio, total);
	AUTO_FREE char *filled = fill_formula(report, ratio, &details);
	struct value value = details.value;
	size_t rotated = 0;

	strbuf_format(text, "%s%s ", report_summary(report)->ratios->items[ratio].name,
		      total ? " with callees" : "");
	if (isnan(value.number)) {
		strbuf_add(text, "is unknown");
		if (!add_problems(text, report, ratio))
			strbuf_format(text, ": %s", filled);
		return value;
	}
	strbuf_add(text, SHOWN(value.number, STYLE_RATIO));
	add_bounds(text, &value, STYLE_RATIO);
	strbuf_format(text, " = %s", filled);
	vec_each (operand, &details.operands)
		rotated += operand->count.coverage > 0 && operand->count.coverage < 1;
	if (value.marks & VALUE_APART)
		strbuf_add(text, ", not measured together");
	else if (rotated > 1 && report_summary(report)->rotated)
		strbuf_add(text, ", in the same slices");
	return value;
}

static void add_count(struct strbuf *text, const struct report *report, size_t row,
		      const struct column *column)
{
	const struct report_summary *summary = report_summary(report);
	const struct report_event *event =
		&summary->events[column->event < 0 ? summary->reference : column->event];
	struct count_details count = details_of_count(report, row, column);
	struct value estimate = count.estimate;
	const char *unit = event->flags & EVENT_TIMER ? " ns" : "";

	strbuf_format(text, "%s%s%s: ", event->name, mode_suffix(column->mode),
		      column->total ? " with callees" : "");
	if (!count.known) {
		strbuf_format(text, "unknown, as it %s",
			      event->problem ? event->problem : "was not collected while this ran");
	} else if (count.samples == 0 && estimate.high == 0) {
		strbuf_add(text, "none; every one would have been a sample");
	} else if (count.samples == 0 && estimate.high < count.per_sample) {
		strbuf_format(text, "0 samples, which means at most %s%s", SI(ceil(estimate.high)),
			      unit);
	} else if (count.samples == 0) {
		strbuf_format(text,
			      "0 samples, which means fewer than about %s%s (at most %s), not none",
			      SI(count.per_sample), unit, SI(estimate.high));
	} else {
		strbuf_format(text, "%.0f sample%s x %s = %s%s", count.samples,
			      plural(count.samples), SI(count.events / count.samples),
			      SI(count.events), unit);
		if (count.events < 0.98 * estimate.number)
			strbuf_format(text, " seen in %.0f%% of its time, so about %s%s",
				      100 * count.events / estimate.number, SI(estimate.number),
				      unit);
		add_bounds(text, &estimate, STYLE_SI);
	}
}

char *explain_cell(const struct report *report, size_t row, const struct column *column)
{
	struct strbuf text = { 0 };

	if (column->ratio < 0 && report_summary(report)->time && report_summary(report)->has_waits)
		return wait_amount(report, row, column);
	if (column->ratio >= 0)
		add_ratio(&text, report, row, column->ratio, column->total);
	else if (report_summary(report)->event_count)
		add_count(&text, report, row, column);
	return strbuf_take(&text);
}

/* What the paragraphs on one row have found, for the advice at the end. */
struct explanation {
	const struct report *report;
	size_t row;
	const struct explain_hints *hints;
	struct strlist *paragraphs;
	bool thin, apart;
	struct skid_doubts skid;
	/* The ratio that is furthest over its threshold. */
	const struct ratio *worst;
	double worst_excess;
};

static void tell_time(struct explanation *explanation)
{
	const struct report *report = explanation->report;
	struct count_details own = details_of_time(report, explanation->row, false);
	struct count_details total = details_of_time(report, explanation->row, true);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	if (own.known) {
		double seconds = own.estimate.number / NS_PER_S;

		strbuf_format(&text, "In these %s s, this ran for about %s s: %.1f%% of one CPU. ",
			      SI(own.seconds), SHOWN(seconds, STYLE_RATIO),
			      100 * seconds / own.seconds);
	}
	if (total.known && total.samples > own.samples)
		strbuf_format(&text, "With all that it called, %.1f%%. ",
			      100 * total.estimate.number / NS_PER_S / total.seconds);
	strbuf_add(&text,
		   "A sample is taken each time an event has happened a set number of times, "
		   "its SAV, so samples x SAV gives the events. The range in brackets holds "
		   "the true figure 19 times in 20.");
	if (report_summary(report)->rotated)
		strbuf_add(&text,
			   " The events took turns on the counters, so what each saw is scaled "
			   "up by how much of this row's running time it watched.");
	strlist_add(explanation->paragraphs, strbuf_text(&text));
}

static void tell_event(struct explanation *explanation, int index)
{
	const struct report *report = explanation->report;
	const struct report_summary *summary = report_summary(report);
	const struct report_event *event = &summary->events[index];
	struct column column = column_estimate(index);
	struct count_details count = details_of_count(report, explanation->row, &column);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	add_count(&text, report, explanation->row, &column);
	strbuf_add(&text, ".");
	if (count.samples > 0 && count.estimate.marks & VALUE_THIN) {
		strbuf_add(&text, " That is too few samples to trust (~).");
		explanation->thin |= index == summary->reference;
	}
	if (count.known && !count.watched)
		strbuf_add(&text,
			   " This row was never seen running while the event had a counter.");
	if (count.known && event->problem)
		strbuf_format(&text, " The figure leaves out where and when it %s.",
			      event->problem);
	if (count.known && count.seconds < summary->events[summary->reference].seconds)
		strbuf_format(&text,
			      " It was collected for only %s s, and the figure is for that time.",
			      SI(count.seconds));
	if (count.guessed > 0)
		strbuf_format(&text,
			      " About %s of it stands in for samples that were lost or throttled, "
			      "which widens the range.",
			      SI(count.guessed));
	strlist_add(explanation->paragraphs, strbuf_text(&text));
	skid_doubts_add(&explanation->skid, report, &column);
}

static void tell_ratio(struct explanation *explanation, int index)
{
	const struct ratio *ratio = &report_summary(explanation->report)->ratios->items[index];
	AUTO(strbuf_deinit) struct strbuf text = { 0 };
	struct value value = add_ratio(&text, explanation->report, explanation->row, index, false);
	struct column column = column_ratio(index);

	strbuf_add(&text, ".");
	if (value.marks & VALUE_THIN)
		strbuf_add(&text, " It rests on too few samples to trust (~).");
	if (value.marks & VALUE_OVER) {
		strbuf_format(&text, " That is over %g, where concern starts (!).",
			      ratio->warn_above);
		if (!explanation->worst ||
		    value.number / ratio->warn_above > explanation->worst_excess) {
			explanation->worst = ratio;
			explanation->worst_excess = value.number / ratio->warn_above;
		}
	}
	if (ratio->help && !isnan(value.number))
		strbuf_format(&text, " %s", ratio->help);
	skid_doubts_add(&explanation->skid, explanation->report, &column);
	explanation->thin |= (value.marks & VALUE_THIN) != 0;
	explanation->apart |= (value.marks & VALUE_APART) != 0;
	strlist_add(explanation->paragraphs, strbuf_text(&text));
}

static void add_hint(struct strbuf *text, const char *hint)
{
	if (hint)
		strbuf_format(text, " %s", hint);
}

static bool has_column(const struct report *report, const char *name)
{
	return report_column(report, name, &(struct column){ 0 }, NULL);
}

static void tell_next_steps(const struct explanation *explanation, bool skids)
{
	const struct report *report = explanation->report;
	struct row_info row = report_row(report, explanation->row);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	strbuf_add(&text, "What to try next:");
	size_t heading_length = text.length;

	if (explanation->worst)
		strbuf_format(&text, " Start with %s, which is furthest over its threshold.",
			      explanation->worst->name);
	if (row.advice)
		strbuf_format(&text, " Names are missing here: %s.", row.advice);
	if (!has_column(report, "Function"))
		add_hint(&text, explanation->hints->open_row);
	else if (row.module_flags & MODULE_KERNEL)
		add_hint(&text, explanation->hints->charge_kernel);
	else if (!has_column(report, "Line"))
		add_hint(&text, explanation->hints->open_function);
	else if (skids)
		strbuf_add(&text, " Read the lines that run just before this one too.");
	if (explanation->thin)
		add_hint(&text, explanation->hints->lengthen_window);
	if (explanation->apart)
		strbuf_add(
			&text,
			" Ask for a ratio with --ratio, and its events share a set if they fit.");
	if (report_summary(report)->lost || report_summary(report)->throttled)
		strbuf_add(&text, " A lower rate (-F) loses fewer samples.");
	if (text.length > heading_length)
		strlist_add(explanation->paragraphs, strbuf_text(&text));
}

/* Whether a ratio has numbers, or lacks them for a reason worth telling. */
static bool deserves_telling(const struct report *report, int ratio)
{
	AUTO(strbuf_deinit) struct strbuf problems = { 0 };

	return report_has_ratio(report, ratio) || add_problems(&problems, report, ratio);
}

void explain_row(const struct report *report, size_t row, const struct explain_hints *hints,
		 struct strlist *paragraphs)
{
	struct explanation explanation = { report, row, hints, paragraphs };
	const struct plan *plan = report_summary(report)->plan;

	if (!plan)
		return;
	if (report_summary(report)->time && report_summary(report)->has_waits) {
		wait_explain_row(report, row, paragraphs);
		return;
	}
	tell_time(&explanation);
	for (size_t i = 0; i < report_summary(report)->event_count; i++) {
		const struct report_event *event = &report_summary(report)->events[i];

		if (!(event->flags & (EVENT_AUXILIARY | EVENT_WAIT)) &&
		    (event->collected || event->problem || plan_find_event(plan, event->name) >= 0))
			tell_event(&explanation, (int)i);
	}
	for (size_t i = 0; i < report_summary(report)->ratios->count; i++)
		if (deserves_telling(report, (int)i))
			tell_ratio(&explanation, (int)i);
	AUTO_FREE char *skid = skid_doubts_finish(&explanation.skid);

	if (skid)
		strlist_format(paragraphs, "%s.", skid);
	tell_next_steps(&explanation, skid != NULL);
}
