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

static enum number_style count_style(const struct report_event *event)
{
	return event->flags & (EVENT_TIMER | EVENT_WAIT) ? STYLE_TIME : STYLE_SI;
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

		strlist_format(&texts, "%s %s%s%s",
			       isnan(number) ? "unknown" : SHOWN(number, count_style(event)),
			       event->name, mode_suffix(operand->mode),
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

static const struct report_event *event_of(const struct report *report, const struct column *column)
{
	const struct report_summary *summary = report_summary(report);

	return &summary->events[column->event < 0 ? summary->reference : column->event];
}

static void add_count(struct strbuf *text, const struct report *report, size_t row,
		      const struct column *column)
{
	const struct report_event *event = event_of(report, column);
	struct count_details count = details_of_count(report, row, column);
	struct value estimate = count.estimate;
	enum number_style style = count_style(event);

	strbuf_format(text, "%s%s%s: ", event->name, mode_suffix(column->mode),
		      column->total ? " with callees" : "");
	if (!count.known) {
		strbuf_format(text, "unknown, as it %s",
			      event->problem ? event->problem : "was not collected while this ran");
	} else if (count.samples == 0 && estimate.number > 0) {
		strbuf_format(text, "%s by the kernel's count, which no sample caught",
			      SHOWN(estimate.number, style));
	} else if (count.samples == 0 && estimate.high == 0) {
		strbuf_add(text, "none; every one would have been a sample");
	} else if (count.samples == 0 && estimate.high < count.per_sample) {
		strbuf_format(text, "0 samples, which means at most %s",
			      SHOWN(ceil(estimate.high), style));
	} else if (count.samples == 0) {
		strbuf_format(text,
			      "0 samples, which means fewer than about %s (at most %s), not none",
			      SHOWN(count.per_sample, style), SHOWN(estimate.high, style));
	} else {
		strbuf_format(text, "%.0f sample%s x %s = %s", count.samples, plural(count.samples),
			      SHOWN(count.events / count.samples, style),
			      SHOWN(count.events, style));
		if (count.events < 0.98 * estimate.number)
			strbuf_format(text, " seen in %.0f%% of its time, so about %s",
				      100 * count.events / estimate.number,
				      SHOWN(estimate.number, style));
		add_bounds(text, &estimate, style);
	}
}

/* Returns false, and adds nothing, unless the column is a time that is known. */
static bool add_time(struct strbuf *text, const struct report *report, size_t row,
		     const struct column *column)
{
	struct count_details count = details_of_count(report, row, column);

	if (count_style(event_of(report, column)) != STYLE_TIME || !count.known)
		return false;
	AUTO_FREE char *time = value_format_time(&count.estimate);

	strbuf_format(text, "%s%s in %.0f sample%s", time, column->total ? " with callees" : "",
		      count.samples, plural(count.samples));
	return true;
}

char *explain_cell(const struct report *report, size_t row, const struct column *column)
{
	struct strbuf text = { 0 };

	if (column->ratio >= 0)
		add_ratio(&text, report, row, column->ratio, column->total);
	else if (report_summary(report)->event_count && !add_time(&text, report, row, column))
		add_count(&text, report, row, column);
	return strbuf_take(&text);
}

static bool shows_waits(const struct report *report)
{
	return report_summary(report)->time && report_summary(report)->has_waits;
}

static void tell_event(const struct report *report, size_t row, int index,
		       struct strlist *paragraphs)
{
	const struct report_summary *summary = report_summary(report);
	const struct report_event *event = &summary->events[index];
	struct column column = column_estimate(index);
	struct count_details count = details_of_count(report, row, &column);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	add_count(&text, report, row, &column);
	strbuf_add(&text, ".");
	if (count.samples > 0 && count.estimate.marks & VALUE_THIN)
		strbuf_add(&text, " That is too few samples to trust (~).");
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
			      SHOWN(count.guessed, count_style(event)));
	strlist_add(paragraphs, strbuf_text(&text));
}

static void tell_ratio(const struct report *report, size_t row, int index,
		       struct strlist *paragraphs)
{
	const struct ratio *ratio = &report_summary(report)->ratios->items[index];
	AUTO(strbuf_deinit) struct strbuf text = { 0 };
	struct value value = add_ratio(&text, report, row, index, false);

	strbuf_add(&text, ".");
	if (value.marks & VALUE_THIN)
		strbuf_add(&text, " It rests on too few samples to trust (~).");
	if (value.marks & VALUE_OVER)
		strbuf_format(&text, " That is over %g, where concern starts (!).",
			      ratio->warn_above);
	if (value.marks & VALUE_APART)
		strbuf_add(&text,
			   " Ask for it with --ratio, and its events share a set if they fit.");
	if (ratio->help && value.number > 0)
		strbuf_format(&text, " %s", ratio->help);
	strlist_add(paragraphs, strbuf_text(&text));
}

/* Whether a ratio has numbers, or lacks them for a reason worth telling. */
static bool deserves_telling(const struct report *report, int ratio)
{
	AUTO(strbuf_deinit) struct strbuf problems = { 0 };

	return report_has_ratio(report, ratio) || add_problems(&problems, report, ratio);
}

void explain_method(const struct report *report, size_t row, struct strlist *paragraphs)
{
	const struct report_summary *summary = report_summary(report);
	struct skid_doubts doubts = { 0 };

	if (shows_waits(report)) {
		wait_explain_method(paragraphs);
		return;
	}
	strlist_format(
		paragraphs,
		"A sample is taken each time an event has happened a set number of times, its "
		"SAV. The range in brackets holds the true figure 19 times in 20.%s%s",
		summary->rotated ? " The events took turns on the counters, so what each saw is "
				   "scaled up by how much of this row's running time it watched."
				 : "",
		summary->lost || summary->throttled ? " A lower rate (-F) loses fewer samples."
						    : "");
	for (int i = 0; summary->plan && i < (int)summary->event_count; i++) {
		const struct report_event *event = &summary->events[i];
		struct column column = column_estimate(i);

		if (event->flags & (EVENT_AUXILIARY | EVENT_WAIT) ||
		    !(event->collected || event->problem ||
		      plan_find_event(summary->plan, event->name) >= 0))
			continue;
		tell_event(report, row, i, paragraphs);
		skid_doubts_add(&doubts, report, &column);
	}
	for (int i = 0; summary->plan && i < (int)summary->ratios->count; i++) {
		struct column column = column_ratio(i);

		if (!deserves_telling(report, i))
			continue;
		tell_ratio(report, row, i, paragraphs);
		skid_doubts_add(&doubts, report, &column);
	}
	AUTO_FREE char *skid = skid_doubts_finish(&doubts);

	if (skid)
		strlist_format(paragraphs, "%s. Read the lines that run just before this one too.",
			       skid);
}
