#include "samptop/present/changes.h"

#include <sys/param.h>

#include "samptop/present/row_text.h"
#include "samptop/query/value_format.h"

#define REPEAT_ADVICE "record each with 'samptop record --repeat 5 --activity NAME -- COMMAND'"
/* A row matters from this share of the total; another event from this change of its own. */
#define ROW_MATTERS 0.01
#define EVENT_MATTERS 0.2
#define LEAST_EVENTS 1000

enum { NAMED_REGRESSIONS = 5, VERDICT_NAME_WIDTH = 120, FIGURES_WIDTH = 39, LEAST_NAME_WIDTH = 20 };

/* What rows are compared by. */
struct quantity {
	const char *label;
	/* A percentage of time, or NULL for the event that `label` names. */
	const char *column;
};

static const struct quantity cpu_time = { "CPU time", "%CPU" }, wait_time = { "waiting", "%Wait" };

static struct mean_change read_change(const struct repeats *repeats, size_t row,
				      struct quantity quantity)
{
	return quantity.column ? repeats_time(repeats, row, quantity.column)
			       : repeats_events(repeats, row, quantity.label);
}

/* A recording of perf's may have no clock. */
static struct quantity running_quantity(const struct repeats *repeats)
{
	const struct report_summary *summary = repeats_summary(repeats);

	return summary->event_count &&
			       isnan(read_change(repeats, REPEATS_TOTAL, cpu_time).delta.number)
		       ? (struct quantity){ summary->events[summary->reference].name }
		       : cpu_time;
}

static struct quantity row_quantity(const struct repeats *repeats)
{
	return repeats_summary(repeats)->time == TIME_WAITING ? wait_time
							      : running_quantity(repeats);
}

static const char *amount_text(char out[TEXT_NUMBER_SIZE], double amount, struct quantity quantity)
{
	struct value value = value_of(amount);

	return value_format(out, &value, quantity.column ? STYLE_TIME : STYLE_SI);
}

/* A part of the old mean, with its sign. */
static const char *percent_text(char out[TEXT_NUMBER_SIZE], const struct mean_change *change,
				double delta)
{
	double percent = fmax(-100, 100 * delta / change->means[SIDE_OLD]);

	if (!isfinite(delta / change->means[SIDE_OLD]))
		return delta > 0 ? "new" : "-";
	if (percent >= 900)
		snprintf(out, TEXT_NUMBER_SIZE, "x%.0f", 1 + percent / 100);
	else
		snprintf(out, TEXT_NUMBER_SIZE, "%+.*f%%", fabs(percent) < 9.95, percent);
	return out;
}

/* `+26% (+22% to +30%)`. */
static char *change_text(const struct mean_change *change)
{
	const struct value *delta = &change->delta;
	char text[3][TEXT_NUMBER_SIZE];
	const char *percent = percent_text(text[0], change, delta->number);

	if (!(delta->low < delta->high && change->means[SIDE_OLD] > 0))
		return str_dup(percent);
	return str_format("%s (%s to %s)", percent, percent_text(text[1], change, delta->low),
			  percent_text(text[2], change, delta->high));
}

static bool is_real(const struct mean_change *change)
{
	return !isnan(change->delta.number) && !(change->delta.marks & VALUE_NOISE);
}

static void add_total(struct strlist *lines, struct mean_change change, struct quantity quantity)
{
	AUTO_FREE char *text = change_text(&change);
	char before[TEXT_NUMBER_SIZE], after[TEXT_NUMBER_SIZE];

	strlist_format(lines, "%-12s %8s -> %8s  %s%s", quantity.label,
		       amount_text(before, change.means[SIDE_OLD], quantity),
		       amount_text(after, change.means[SIDE_NEW], quantity), text,
		       change.delta.marks & VALUE_NOISE ? ", within the noise" : "");
}

static bool has_spread(const struct repeats *repeats)
{
	return repeats_count(repeats, SIDE_OLD) > 1 && repeats_count(repeats, SIDE_NEW) > 1;
}

static void add_totals(const struct repeats *repeats, struct strlist *lines)
{
	const struct report_summary *summary = repeats_summary(repeats);
	struct quantity running = running_quantity(repeats);

	add_total(lines, read_change(repeats, REPEATS_TOTAL, running), running);
	if (summary->time == TIME_WAITING)
		add_total(lines, read_change(repeats, REPEATS_TOTAL, wait_time), wait_time);
	if (!repeats_per_second(repeats)) {
		struct mean_change elapsed = repeats_elapsed(repeats);

		if (!has_spread(repeats))
			elapsed.delta = value_of(elapsed.delta.number);
		add_total(lines, elapsed, (struct quantity){ "elapsed", cpu_time.column });
	}
	for (size_t i = 0; i < summary->event_count; i++) {
		struct quantity event = { summary->events[i].name };
		struct mean_change change = read_change(repeats, REPEATS_TOTAL, event);

		if (!(summary->events[i].flags & (EVENT_TIMER | EVENT_WAIT)) &&
		    event.label != running.label && is_real(&change) &&
		    fabs(change.delta.number) >=
			    fmax(EVENT_MATTERS * change.means[SIDE_OLD], LEAST_EVENTS))
			add_total(lines, change, event);
	}
}

struct changed_row {
	size_t row;
	struct mean_change change;
};

struct changed_rows {
	struct changed_row *items;
	size_t count, capacity;
};

static void changed_rows_deinit(struct changed_rows *rows)
{
	vec_deinit(rows);
}

static int compare_sizes(const void *a, const void *b)
{
	double left = fabs(((const struct changed_row *)a)->change.delta.number);
	double right = fabs(((const struct changed_row *)b)->change.delta.number);

	return (left < right) - (left > right);
}

/* The largest first. */
static struct changed_rows find_rows_that_matter(const struct repeats *repeats,
						 struct quantity quantity)
{
	struct mean_change total = read_change(repeats, REPEATS_TOTAL, quantity);
	double least = ROW_MATTERS * fmax(total.means[SIDE_OLD], total.means[SIDE_NEW]);
	struct changed_rows rows = { 0 };

	for (size_t row = 0; row < repeats_row_count(repeats); row++) {
		struct mean_change change = read_change(repeats, row, quantity);

		if (is_real(&change) && fabs(change.delta.number) >= least)
			vec_push(&rows, (struct changed_row){ row, change });
	}
	if (rows.count)
		qsort(rows.items, rows.count, sizeof *rows.items, compare_sizes);
	return rows;
}

static char *row_name(const struct repeats *repeats, size_t row, int width)
{
	struct row_info info = repeats_row(repeats, row);
	const char *owner = info.thread ? info.thread : info.process;

	if (!info.function)
		return row_label(&info);
	AUTO_FREE char *line = info.file ? row_line_text(&info, width / 2) : NULL;
	AUTO_FREE char *rest = str_format("%s%s%s%s%s%s", line ? " at " : "", line ? line : "",
					  owner ? " in " : "", owner ? owner : "",
					  info.reason ? ", " : "", info.reason ? info.reason : "");
	AUTO_FREE char *name =
		row_frame_text(&info, MAX(width - (int)text_width(rest), LEAST_NAME_WIDTH));

	return str_format("%s%s", name, rest);
}

static void add_row(const struct repeats *repeats, const struct changed_row *changed,
		    struct quantity quantity, int width, struct strlist *lines)
{
	const struct mean_change *change = &changed->change;
	AUTO_FREE char *name =
		row_name(repeats, changed->row, MAX(width - FIGURES_WIDTH, LEAST_NAME_WIDTH));
	char text[4][TEXT_NUMBER_SIZE];
	AUTO_FREE char *delta =
		str_format("%c%s", change->delta.number < 0 ? '-' : '+',
			   amount_text(text[0], fabs(change->delta.number), quantity));

	strlist_format(lines, "%8s %9s %10s %7s  %s",
		       amount_text(text[1], change->means[SIDE_OLD], quantity),
		       amount_text(text[2], change->means[SIDE_NEW], quantity), delta,
		       percent_text(text[3], change, change->delta.number), name);
}

void changes_describe(const struct repeats *repeats, size_t limit, int width, struct strlist *lines)
{
	struct quantity quantity = row_quantity(repeats);
	AUTO(changed_rows_deinit)
	struct changed_rows rows = find_rows_that_matter(repeats, quantity);
	size_t shown = MIN(limit, rows.count);

	add_totals(repeats, lines);
	strlist_add(lines, "");
	if (shown)
		strlist_format(lines, "%8s %9s %10s %7s  (%s)", "Old", "New", "Delta", "Change",
			       quantity.label);
	for (size_t i = 0; i < shown; i++)
		add_row(repeats, &rows.items[i], quantity, width, lines);
	if (shown < rows.count)
		strlist_format(lines, "and %zu more; --limit shows them", rows.count - shown);
	else
		strlist_format(lines, "No %srow changed beyond the noise by %g%% of the total.",
			       shown ? "other " : "", 100 * ROW_MATTERS);
	if (repeats_per_second(repeats))
		strlist_add(lines, "Figures are per second.");
	if (has_spread(repeats))
		strlist_format(lines, "Means of %zu and %zu runs, with 95%% bounds.",
			       repeats_count(repeats, SIDE_OLD), repeats_count(repeats, SIDE_NEW));
	else
		strlist_add(
			lines,
			"One run cannot show how runs vary, so these may be chance: see record --repeat.");
}

enum change_verdict change_judge(const struct mean_change *change, double limit)
{
	double allowed = limit * change->means[SIDE_OLD];

	if (change->delta.number > allowed && change->delta.low > 0)
		return CHANGE_REGRESSION;
	return change->delta.high <= allowed ? CHANGE_WITHIN_LIMIT : CHANGE_UNSURE;
}

static void name_regressions(const struct repeats *repeats, struct strbuf *text)
{
	struct quantity quantity = row_quantity(repeats);
	AUTO(changed_rows_deinit)
	struct changed_rows rows = find_rows_that_matter(repeats, quantity);
	unsigned named = 0;

	vec_each (changed, &rows) {
		AUTO_FREE char *name = row_name(repeats, changed->row, VERDICT_NAME_WIDTH);
		char amount[TEXT_NUMBER_SIZE];

		if (changed->change.delta.number > 0 && named < NAMED_REGRESSIONS)
			strbuf_format(text, "%s%s (+%s)", named++ ? ", " : " Regressed: ", name,
				      amount_text(amount, changed->change.delta.number, quantity));
	}
	strbuf_add(text, named ? "." : " No single row stands out.");
}

static enum change_verdict judge(const struct repeats *repeats, double limit, struct strbuf *text)
{
	struct quantity running = running_quantity(repeats);
	struct mean_change cpu = read_change(repeats, REPEATS_TOTAL, running);
	struct mean_change elapsed = repeats_elapsed(repeats);
	enum change_verdict verdict = change_judge(&cpu, limit);
	bool waits_longer = verdict != CHANGE_REGRESSION && !repeats_per_second(repeats) &&
			    change_judge(&elapsed, limit) == CHANGE_REGRESSION;
	AUTO_FREE char *figures = change_text(waits_longer ? &elapsed : &cpu);

	if (verdict == CHANGE_REGRESSION || waits_longer) {
		strbuf_format(text, "FAIL: %s is %s, above the limit of %g%%.",
			      waits_longer ? "elapsed time" : running.label, figures, 100 * limit);
		if (waits_longer && repeats_summary(repeats)->time != TIME_WAITING)
			strbuf_add(text,
				   " To see where it waits, give --waits to record and diff.");
		else
			name_regressions(repeats, text);
		return CHANGE_REGRESSION;
	}
	strbuf_format(
		text,
		verdict == CHANGE_UNSURE
			? "UNSURE: too few runs to tell: %s is %s, which may be above %g%% or not. Record more, or longer ones."
			: "PASS: %s is %s, within the limit of %g%%.",
		running.label, figures, 100 * limit);
	if (!repeats_per_second(repeats) && elapsed.delta.number > limit * elapsed.means[SIDE_OLD])
		strbuf_add(
			text,
			" Elapsed time rose by more, but chance or other tasks may explain that.");
	return verdict;
}

enum change_verdict changes_judge(const struct repeats *repeats, double limit, char **text)
{
	struct strbuf words = { 0 };
	enum change_verdict verdict = CHANGE_UNSURE;

	if (has_spread(repeats))
		verdict = judge(repeats, limit, &words);
	else
		strbuf_format(&words,
			      "UNSURE: too few runs to tell (%zu old, %zu new); " REPEAT_ADVICE
			      ", and name the two activities.",
			      repeats_count(repeats, SIDE_OLD), repeats_count(repeats, SIDE_NEW));
	*text = strbuf_take(&words);
	return verdict;
}
