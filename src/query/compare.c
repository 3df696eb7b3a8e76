#include "samptop/query/compare.h"

#include <math.h>

#include "column_kinds.h"
#include "identity.h"
#include "report_data.h"

/* An identity that leaves renamed programs out. */
struct loose_identity {
	uint64_t identity;
	/* The last report that has it; and whether some report has it twice. */
	uint32_t report, ambiguous;
};

/* By row, its index in `loose_set`. */
static uint32_t *find_loose_identities(struct keyset *loose_set,
				       const struct report *const *reports, size_t count,
				       uint32_t index)
{
	const struct report *report = reports[index];
	uint32_t *found = mem_new(report->order.count, sizeof *found);
	const struct rows *rows = &report->data.rows;
	AUTO_FREE const struct rows **all = mem_new(count, sizeof(void *));

	for (size_t i = 0; i < count; i++)
		all[i] = &reports[i]->data.rows;
	/* Only a function's name is evidence enough that two programs are one. */
	AUTO_FREE bool *renamed = rows->dimensions & DIM_BIT(DIM_FUNCTION)
					  ? identity_find_renamed(rows, all, count)
					  : NULL;
	AUTO_FREE uint64_t *identities = identities_new(rows, report->nodes, renamed);

	for (size_t row = 0; row < report->order.count; row++) {
		bool added;

		found[row] = keyset_add(loose_set, &identities[report->order.items[row]], &added);
		struct loose_identity *loose = keyset_item(loose_set, found[row]);

		loose->ambiguous |= !added && loose->report == index;
		loose->report = index;
	}
	return found;
}

void row_matches_init(struct row_matches *matches, const struct report *const *reports,
		      size_t count)
{
	AUTO(keyset_deinit) struct keyset loose_set;
	AUTO(keyset_deinit) struct keyset known;
	AUTO_FREE uint32_t **found = mem_new(count, sizeof *found);

	*matches = (struct row_matches){ .report_count = count };
	keyset_init(&loose_set, sizeof(uint64_t), sizeof(struct loose_identity));
	keyset_init(&known, sizeof(uint64_t), sizeof(uint64_t));
	for (uint32_t index = 0; index < count; index++)
		found[index] = find_loose_identities(&loose_set, reports, count, index);
	for (size_t index = count; index--;) {
		const struct report *report = reports[index];

		for (uint32_t row = 0; row < report->order.count; row++) {
			const struct loose_identity *loose =
				keyset_item(&loose_set, found[index][row]);
			uint64_t identity = loose->ambiguous ? report_row_identity(report, row)
							     : loose->identity;
			bool added;
			size_t match = keyset_add(&known, &identity, &added);

			for (size_t i = 0; added && i < count; i++)
				vec_push(&matches->rows, MATCH_NONE);
			matches->rows.items[match * count + index] = row;
		}
		free(found[index]);
	}
}

void row_matches_deinit(struct row_matches *matches)
{
	vec_deinit(&matches->rows);
}

int compare_take_part(char *spelling)
{
	static const char *const words[] = {
		[DIFF_OLD] = "old",       [DIFF_NEW] = "new",     [DIFF_DELTA] = "delta",
		[DIFF_CHANGE] = "change", [DIFF_NOISE] = "noise",
	};

	return spelling_take_suffix(spelling, words, ARRAY_SIZE(words));
}

bool compare_columns(const struct report *const *reports, size_t count, const char *spelling,
		     struct column *columns, struct error *err)
{
	bool found = false;

	for (size_t i = 0; i < count; i++) {
		if (report_column(reports[i], spelling, &columns[i], NULL))
			found = true;
		else
			columns[i] = (struct column){ .key = -1, .event = -1, .ratio = -1 };
	}
	for (size_t i = 0; !found && i < count; i++)
		report_column(reports[i], spelling, &(struct column){ 0 }, err);
	return found;
}

int compare_reference(const struct report *report, const struct report *other)
{
	const struct report_summary *own = report_summary(report), *its = report_summary(other);

	if (!own->interval_count || !its->interval_count ||
	    report_find_event(own, its->events[its->reference].name, NULL) == own->reference ||
	    report_find_event(its, own->events[own->reference].name, NULL) == its->reference)
		return own->reference;
	return own->timer;
}

static uint32_t row_of(const struct run_cell *cell)
{
	return cell->row == MATCH_NONE ? ROW_NONE : cell->report->order.items[cell->row];
}

struct value compare_read(const struct run_cell *cell, bool per_second)
{
	if (!cell->column.kind)
		return value_of(NAN);
	struct value value = column_read(&cell->report->data, row_of(cell), &cell->column);

	if (!per_second || !column_has(&cell->column, COLUMN_CUMULATIVE) || isnan(value.number))
		return value;
	return value_scale(
		value, 1 / column_total(&cell->report->data, row_of(cell), &cell->column).seconds);
}

/* Samples and Events have no bounds of their own, but are as noisy as the Estimate. */
static struct value read_with_noise(const struct run_cell *cell, bool per_second)
{
	struct value value = compare_read(cell, per_second);

	if (isnan(value.number) || !isnan(value.low) ||
	    !column_has(&cell->column, COLUMN_CUMULATIVE))
		return value;
	struct row_total total = column_total(&cell->report->data, row_of(cell), &cell->column);
	struct value estimate = row_total_estimate(&total, true);

	if (estimate.number > 0) {
		value.low = value.number * estimate.low / estimate.number;
		value.high = value.number * estimate.high / estimate.number;
	}
	return value;
}

/* From 0 samples, the noise is all the other run's. */
static double reach(double from, double to)
{
	return isnan(to) ? 0 : fabs(to - from);
}

static struct value delta_of(struct value old_value, struct value new_value)
{
	struct value delta = value_of(new_value.number - old_value.number);

	if (isnan(delta.number))
		return delta;
	delta.marks = (old_value.marks | new_value.marks) & (VALUE_THIN | VALUE_APART);
	if (isnan(old_value.low) && isnan(new_value.low))
		return delta;
	delta.low = delta.number - hypot(reach(new_value.number, new_value.low),
					 reach(old_value.number, old_value.high));
	delta.high = delta.number + hypot(reach(new_value.number, new_value.high),
					  reach(old_value.number, old_value.low));
	if (delta.low <= 0 && delta.high >= 0)
		delta.marks |= VALUE_NOISE;
	return delta;
}

struct value compare_cells(const struct run_cell *old_cell, const struct run_cell *new_cell,
			   enum diff_part part, bool per_second)
{
	const struct column *column = new_cell->column.kind ? &new_cell->column : &old_cell->column;

	if (!column->kind || !column_has(column, COLUMN_QUANTITY)) {
		bool has_new = new_cell->row != MATCH_NONE && new_cell->column.kind;

		return compare_read(has_new ? new_cell : old_cell, false);
	}
	if (part == DIFF_OLD || part == DIFF_NEW)
		return compare_read(part == DIFF_OLD ? old_cell : new_cell, per_second);
	struct value old_value = read_with_noise(old_cell, per_second);
	struct value delta = delta_of(old_value, read_with_noise(new_cell, per_second));

	if (part == DIFF_NOISE)
		return value_of(isnan(delta.low) ? NAN : (double)!!(delta.marks & VALUE_NOISE));
	if (part == DIFF_DELTA)
		return delta;
	return old_value.number != 0 ? value_scale(delta, 100 / fabs(old_value.number))
				     : value_of(NAN);
}

struct value compare_rank(struct value value, const struct column *column, enum diff_part part)
{
	value = dimension_rank(column->key, value);
	if (part == DIFF_DELTA || part == DIFF_CHANGE)
		value.number = fabs(value.number);
	/* A count is thin because it is small, but its change in percent can be large by chance. */
	if (column->ratio < 0 && part != DIFF_CHANGE)
		value.marks = 0;
	return value;
}

enum number_style compare_style(const struct column *column, enum diff_part part)
{
	if (part == DIFF_CHANGE)
		return STYLE_PERCENT;
	return part == DIFF_NOISE ? STYLE_INTEGER : column_style(column);
}
