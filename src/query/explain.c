#include "samptop/present/explain.h"

#include <math.h>

#include "column.h"
#include "samptop/base/clock.h"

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

static void add_interval(struct strbuf *text, const struct value *value, enum number_style style)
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
static char *fill_formula(const struct report *report, const struct bound_ratio *bound,
			  const struct amount *amounts)
{
	AUTO(strlist_deinit) struct strlist texts = { 0 };

	for (size_t i = 0; i < bound->sources.count; i++) {
		const struct source *source = &bound->sources.items[i];
		double number = amounts[i].known ? amounts[i].tally.estimate : NAN;

		if (source->kind == OPERAND_SECONDS) {
			strlist_format(&texts, "%s s", SI(number));
			continue;
		}
		const struct report_event *event = &report->summary.events[source->event];

		strlist_format(&texts, "%s %s%s%s%s", isnan(number) ? "unknown" : SI(number),
			       event->flags & EVENT_TIMER ? "ns " : "", event->name,
			       mode_suffix(source->mode),
			       source->kind == OPERAND_TOTAL ? " with callees" : "");
	}
	return formula_fill(bound->formula, (const char *const *)texts.items);
}

static void add_ratio(struct strbuf *text, const struct report *report, uint32_t row, int ratio,
		      bool total)
{
	const struct bound_ratio *bound = &report->schema.bound.items[ratio];
	struct value value = measure_ratio(report, row, ratio, total, true);
	struct amount amounts[FORMULA_MAX_OPERANDS];
	size_t rotated = 0;

	measure_operands(report, row, ratio, total, amounts);
	AUTO_FREE char *filled = fill_formula(report, bound, amounts);

	strbuf_format(text, "%s%s ", report->schema.ratios.items[ratio].name,
		      total ? " with callees" : "");
	if (isnan(value.number)) {
		strbuf_format(text, "is unknown: %s", filled);
		return;
	}
	strbuf_add(text, SHOWN(value.number, STYLE_RATIO));
	add_interval(text, &value, STYLE_RATIO);
	strbuf_format(text, " = %s", filled);
	for (size_t i = 0; i < bound->sources.count; i++)
		rotated += amounts[i].coverage > 0 && amounts[i].coverage < 1;
	if (value.marks & VALUE_APART)
		strbuf_add(text, ", not measured together");
	else if (rotated > 1 && report->summary.rotated)
		strbuf_add(text, ", in the same slices");
}

static void add_count(struct strbuf *text, const struct report *report, uint32_t row,
		      const struct column *column)
{
	const struct report_event *event =
		&report->summary.events[column->event < 0 ? 0 : column->event];
	struct amount amount = column_amount(report, row, column);
	struct value estimate = measure_estimate(&amount, true);
	const struct tally *tally = &amount.tally;
	const char *unit = event->flags & EVENT_TIMER ? " ns" : "";

	strbuf_format(text, "%s%s%s: ", event->name, mode_suffix(column->mode),
		      column->total ? " with callees" : "");
	if (!amount.known) {
		strbuf_add(text, "unknown, as it was not collected while this ran");
	} else if (tally->samples == 0 && estimate.high == 0) {
		strbuf_add(text, "none; every one would have been a sample");
	} else if (tally->samples == 0) {
		strbuf_format(text,
			      "0 samples, which means fewer than about %s%s (at most %s), not none",
			      SI(amount.weight), unit, SI(estimate.high));
	} else {
		strbuf_format(text, "%.0f sample%s x %s = %s%s", tally->samples,
			      plural(tally->samples), SI(tally->events / tally->samples),
			      SI(tally->events), unit);
		if (tally->events < 0.98 * tally->estimate)
			strbuf_format(text, " seen in %.0f%% of its time, so about %s%s",
				      100 * tally->events / tally->estimate, SI(tally->estimate),
				      unit);
		add_interval(text, &estimate, STYLE_SI);
	}
}

char *explain_cell(const struct report *report, size_t row, const struct column *column)
{
	struct strbuf text = { 0 };
	uint32_t id = report->order.items[row];

	if (column->ratio >= 0)
		add_ratio(&text, report, id, column->ratio, column->total);
	else if (report->summary.event_count)
		add_count(&text, report, id, column);
	return strbuf_take(&text);
}

/* What the paragraphs on one row have found, for the advice at the end. */
struct account {
	const struct report *report;
	uint32_t row;
	struct strlist *paragraphs;
	bool thin, apart;
	/* The ratio that is furthest over its threshold. */
	const struct ratio *worst;
	double worst_excess;
};

static void tell_time(struct account *account)
{
	const struct report *report = account->report;
	size_t channel = report->schema.time_channel;
	struct amount own = measure_amount(report, account->row, channel,
					   measure_parts(report, false, MODE_ANY));
	struct amount total = measure_amount(report, account->row, channel,
					     measure_parts(report, true, MODE_ANY));
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	if (own.known) {
		double seconds = own.tally.estimate / NS_PER_S;

		strbuf_format(&text, "In these %s s, this ran for about %s s: %.1f%% of one CPU. ",
			      SI(own.seconds), SHOWN(seconds, STYLE_RATIO),
			      100 * seconds / own.seconds);
	}
	if (total.known && total.tally.samples > own.tally.samples)
		strbuf_format(&text, "With all that it called, %.1f%%. ",
			      100 * total.tally.estimate / NS_PER_S / total.seconds);
	strbuf_add(&text,
		   "A sample is taken each time an event has happened a set number of times, "
		   "its SAV, so samples x SAV gives the events. The range in brackets holds "
		   "the true figure 19 times in 20.");
	if (report->summary.rotated)
		strbuf_add(&text,
			   " The events took turns on the counters, so what each saw is scaled "
			   "up by how much of this row's running time it watched.");
	strlist_add(account->paragraphs, strbuf_text(&text));
}

static void tell_event(struct account *account, int index)
{
	const struct report *report = account->report;
	const struct report_event *event = &report->summary.events[index];
	struct column column = column_estimate(index);
	struct amount amount = column_amount(report, account->row, &column);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	add_count(&text, report, account->row, &column);
	strbuf_add(&text, ".");
	if (amount.tally.samples > 0 && measure_estimate(&amount, false).marks & VALUE_THIN) {
		strbuf_add(&text, " That is too few samples to trust (~).");
		account->thin |= index == REFERENCE;
	}
	if (amount.known && !amount.watched)
		strbuf_add(&text,
			   " This row was never seen running while the event had a counter.");
	if (amount.known && event->seconds < report->summary.events[REFERENCE].seconds)
		strbuf_format(&text,
			      " It was collected for only %s s, and the figure is for that time.",
			      SI(event->seconds));
	if (amount.tally.guessed > 0)
		strbuf_format(&text,
			      " About %s of it stands in for samples that were lost or throttled, "
			      "which widens the range.",
			      SI(amount.tally.guessed));
	strlist_add(account->paragraphs, strbuf_text(&text));
}

static void tell_ratio(struct account *account, int index)
{
	const struct ratio *ratio = &account->report->schema.ratios.items[index];
	struct value value = measure_ratio(account->report, account->row, index, false, false);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	add_ratio(&text, account->report, account->row, index, false);
	strbuf_add(&text, ".");
	if (value.marks & VALUE_THIN)
		strbuf_add(&text, " It rests on too few samples to trust (~).");
	if (value.marks & VALUE_OVER) {
		strbuf_format(&text, " That is over %g, where concern starts (!).",
			      ratio->warn_above);
		if (!account->worst || value.number / ratio->warn_above > account->worst_excess) {
			account->worst = ratio;
			account->worst_excess = value.number / ratio->warn_above;
		}
	}
	if (ratio->help && !isnan(value.number))
		strbuf_format(&text, " %s", ratio->help);
	account->thin |= (value.marks & VALUE_THIN) != 0;
	account->apart |= (value.marks & VALUE_APART) != 0;
	strlist_add(account->paragraphs, strbuf_text(&text));
}

static void tell_next_steps(const struct account *account)
{
	const struct report *report = account->report;
	const struct row *row = rows_get(&report->rows, account->row);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	strbuf_add(&text, "What to try next:");
	if (account->worst)
		strbuf_format(&text, " Start with %s, which is furthest over its threshold.",
			      account->worst->name);
	if (row->code.advice)
		strbuf_format(&text, " Names are missing here: %s.",
			      rows_string(&report->rows, row->code.advice));
	if (!(report->keys & KEY_BIT(KEY_FUNCTION)))
		strbuf_add(&text, " Enter shows where in this row the time goes.");
	else if (row->code.module_flags & MODULE_KERNEL)
		strbuf_add(&text, " K charges kernel time to the user function that caused it.");
	else if (!(report->keys & LINE_KEYS))
		strbuf_add(&text, " Enter shows its source lines, and g its callers.");
	else
		strbuf_add(&text, " A sample can land a few instructions late, so read the lines "
				  "just before this one too.");
	if (account->thin)
		strbuf_add(&text, " For surer figures, lengthen the window with +.");
	if (account->apart)
		strbuf_add(
			&text,
			" Ask for a ratio with --ratio, and its events share a set if they fit.");
	if (report->summary.lost || report->summary.throttled)
		strbuf_add(&text, " A lower rate (-F) loses fewer samples.");
	strlist_add(account->paragraphs, strbuf_text(&text));
}

void explain_row(const struct report *report, size_t row, struct strlist *paragraphs)
{
	struct account account = { report, report->order.items[row], paragraphs };
	const struct plan *plan = report->summary.plan;

	if (!plan)
		return;
	tell_time(&account);
	for (size_t i = 0; i < report->summary.event_count; i++) {
		const struct report_event *event = &report->summary.events[i];

		if (!(event->flags & EVENT_AUXILIARY) &&
		    (event->collected || plan_find_event(plan, event->name) >= 0))
			tell_event(&account, (int)i);
	}
	for (size_t i = 0; i < report->schema.ratios.count; i++)
		if (measure_has_ratio(report, (int)i))
			tell_ratio(&account, (int)i);
	tell_next_steps(&account);
}
