#include "samptop/query/repeats.h"

#include "samptop/base/clock.h"
#include "samptop/estimate/bounds.h"

struct repeats {
	struct query query;
	bool per_second;
	size_t counts[SIDE_COUNT];
	/* By run: its rows, and one row for them all. */
	VEC(struct report *) rows, totals;
	struct row_matches matches;
};

struct mean {
	double value, variance;
	/* Its part of the denominator in Welch's degrees of freedom. */
	double welch;
};

static double square(double number)
{
	return number * number;
}

/* The spread between runs has the sampling's in it, but a few runs may agree by chance. */
static struct mean mean_of(const struct value *values, size_t count)
{
	double runs = (double)count, mean = 0, within = 0, between = 0;

	for (size_t i = 0; i < count; i++) {
		mean += values[i].number / runs;
		if (!isnan(values[i].low))
			within += square((values[i].high - values[i].low) / (2 * Z_95)) / runs;
	}
	if (count == 1)
		return (struct mean){ mean, within };
	for (size_t i = 0; i < count; i++)
		between += square(values[i].number - mean) / (runs - 1);
	double variance = fmax(within, between) / runs;

	return (struct mean){ mean, variance, square(variance) / (runs - 1) };
}

static void mark_noise(struct value *delta)
{
	delta->marks = delta->low <= 0 && delta->high >= 0 ? VALUE_NOISE : 0;
}

struct mean_change mean_change_of(const struct value *values, const size_t counts[SIDE_COUNT])
{
	struct mean before = mean_of(values, counts[SIDE_OLD]);
	struct mean after = mean_of(values + counts[SIDE_OLD], counts[SIDE_NEW]);
	double variance = before.variance + after.variance, welch = before.welch + after.welch;
	double reach = sqrt(variance) * Z_95 *
		       (welch > 0 ? student_widening(square(variance) / welch) : 1);
	double delta = after.value - before.value;
	struct mean_change change = {
		{ before.value, after.value },
		{ .number = delta, .low = delta - reach, .high = delta + reach },
	};

	mark_noise(&change.delta);
	return change;
}

struct repeats *repeats_new(const struct query *query, bool per_second)
{
	struct repeats *repeats = mem_new(1, sizeof *repeats);

	repeats->query = *query;
	repeats->query.by_name = true;
	repeats->per_second = per_second;
	return repeats;
}

void repeats_cleanup(struct repeats **pointer)
{
	struct repeats *repeats = *pointer;

	if (!repeats)
		return;
	vec_each (report, &repeats->rows)
		report_free(*report);
	vec_each (report, &repeats->totals)
		report_free(*report);
	vec_deinit(&repeats->rows);
	vec_deinit(&repeats->totals);
	row_matches_deinit(&repeats->matches);
	free(repeats);
}

bool repeats_add(struct repeats *repeats, enum repeats_side side, struct timeline *timeline,
		 struct span span, struct error *err)
{
	struct query query = repeats->query;

	query.span = span;
	struct report *rows = report_new(timeline, &query, err);

	query.keys = 0;
	struct report *total = rows ? report_new(timeline, &query, err) : NULL;

	if (!total) {
		report_free(rows);
		return false;
	}
	vec_push(&repeats->rows, rows);
	vec_push(&repeats->totals, total);
	repeats->counts[side]++;
	return true;
}

void repeats_finish(struct repeats *repeats)
{
	row_matches_init(&repeats->matches, (const struct report *const *)repeats->rows.items,
			 repeats->rows.count);
}

size_t repeats_count(const struct repeats *repeats, enum repeats_side side)
{
	return repeats->counts[side];
}

bool repeats_per_second(const struct repeats *repeats)
{
	return repeats->per_second;
}

const struct report_summary *repeats_summary(const struct repeats *repeats)
{
	return report_summary(repeats->totals.items[repeats->totals.count - 1]);
}

size_t repeats_row_count(const struct repeats *repeats)
{
	return row_matches_count(&repeats->matches);
}

struct row_info repeats_row(const struct repeats *repeats, size_t row)
{
	size_t run = repeats->rows.count - 1;

	while (row_matches_row(&repeats->matches, row, run) == MATCH_NONE)
		run--;
	return report_row(repeats->rows.items[run], row_matches_row(&repeats->matches, row, run));
}

static struct value read_run(const struct repeats *repeats, size_t run, size_t row,
			     const char *spelling)
{
	struct run_cell cell = { repeats->totals.items[run] };

	if (row != REPEATS_TOTAL)
		cell = (struct run_cell){ repeats->rows.items[run],
					  row_matches_row(&repeats->matches, row, run) };
	else if (!report_row_count(cell.report))
		cell.row = MATCH_NONE;
	return report_column(cell.report, spelling, &cell.column, NULL)
		       ? compare_read(&cell, repeats->per_second)
		       : value_of(NAN);
}

static double length_ns(const struct repeats *repeats, size_t run)
{
	struct span span = report_summary(repeats->totals.items[run])->span;

	return (double)(span.to_ns - span.from_ns);
}

struct mean_change repeats_events(const struct repeats *repeats, size_t row, const char *event)
{
	AUTO_FREE struct value *values = mem_new(repeats->rows.count, sizeof *values);
	AUTO_FREE char *spelling = str_format("Estimate[%s]", event);

	for (size_t run = 0; run < repeats->rows.count; run++)
		values[run] = read_run(repeats, run, row, spelling);
	return mean_change_of(values, repeats->counts);
}

struct mean_change repeats_time(const struct repeats *repeats, size_t row, const char *column)
{
	AUTO_FREE struct value *values = mem_new(repeats->rows.count, sizeof *values);

	for (size_t run = 0; run < repeats->rows.count; run++)
		values[run] = value_scale(
			read_run(repeats, run, row, column),
			(repeats->per_second ? NS_PER_S : length_ns(repeats, run)) / 100);
	return mean_change_of(values, repeats->counts);
}

/* What other tasks can have cost a run: a thread waits for a CPU only while they have them all, and
 * where waits were collected, no longer than it was queued. */
static double most_delay_ns(const struct repeats *repeats, size_t run)
{
	const struct report_summary *summary = report_summary(repeats->totals.items[run]);
	double others = summary->user_percent + summary->kernel_percent + summary->outside_percent -
			read_run(repeats, run, REPEATS_TOTAL, "%CPU").number / summary->cpu_count;

	double queued = read_run(repeats, run, REPEATS_TOTAL, "%Queued").high;

	return others > 0 ? fmin(others, queued) / 100 * length_ns(repeats, run) : 0;
}

struct mean_change repeats_elapsed(const struct repeats *repeats)
{
	AUTO_FREE struct value *values = mem_new(repeats->rows.count, sizeof *values);
	double delays[SIDE_COUNT] = { 0 };

	for (size_t run = 0; run < repeats->rows.count; run++) {
		enum repeats_side side = run < repeats->counts[SIDE_OLD] ? SIDE_OLD : SIDE_NEW;

		values[run] = value_of(length_ns(repeats, run));
		delays[side] += most_delay_ns(repeats, run) / (double)repeats->counts[side];
	}
	struct mean_change change = mean_change_of(values, repeats->counts);

	change.delta.low -= delays[SIDE_NEW];
	change.delta.high += delays[SIDE_OLD];
	mark_noise(&change.delta);
	return change;
}
