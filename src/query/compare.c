#include "compare.h"

#include <math.h>

/* By string value: the names of programs in `rows` that some other run lacks. */
static bool *find_renamed(const struct rows *rows, const struct report *const *reports,
			  size_t count)
{
	bool *renamed = mem_new(words_count(&rows->words) + 1, sizeof *renamed);
	AUTO_FREE bool *checked = mem_new(words_count(&rows->words) + 1, sizeof *checked);

	vec_each (row, &rows->list) {
		for (enum key key = 0; key < KEY_COUNT; key++) {
			uint32_t value = row->keys.values[key];

			if (!(PROGRAM_KEYS & KEY_BIT(key)) || !value || checked[value])
				continue;
			checked[value] = true;
			for (size_t i = 0; i < count; i++)
				renamed[value] |= !words_have(&reports[i]->rows.words,
							      rows_string(rows, value));
		}
	}
	return renamed;
}

/* An identity that leaves renamed programs out. */
struct likeness {
	uint64_t identity;
	/* The last report that has it, plus one; and whether some report has it twice. */
	uint32_t report, ambiguous;
};

/* By place, the report's rows in `likenesses`. */
static uint32_t *find_likenesses(struct keyset *likenesses, const struct report *const *reports,
				 size_t count, uint32_t index)
{
	const struct report *report = reports[index];
	uint32_t *found = mem_new(report->order.count, sizeof *found);
	/* Only a function's name is evidence enough that two programs are one. */
	AUTO_FREE bool *renamed = report->keys & KEY_BIT(KEY_FUNCTION)
					  ? find_renamed(&report->rows, reports, count)
					  : NULL;

	for (size_t place = 0; place < report->order.count; place++) {
		uint64_t identity =
			rows_identity(&report->rows, report->order.items[place], renamed);

		found[place] = keyset_add(likenesses, &identity, NULL);
		struct likeness *likeness = keyset_item(likenesses, found[place]);

		likeness->ambiguous |= likeness->report == index + 1;
		likeness->report = index + 1;
	}
	return found;
}

void matches_init(struct matches *matches, const struct report *const *reports, size_t count)
{
	AUTO(keyset_deinit) struct keyset likenesses;
	AUTO(keyset_deinit) struct keyset known;
	AUTO_FREE uint32_t **found = mem_new(count, sizeof *found);

	*matches = (struct matches){ .report_count = count };
	keyset_init(&likenesses, sizeof(uint64_t), sizeof(struct likeness));
	keyset_init(&known, sizeof(uint64_t), sizeof(uint64_t));
	for (uint32_t index = 0; index < count; index++)
		found[index] = find_likenesses(&likenesses, reports, count, index);
	for (size_t index = count; index--;) {
		const struct report *report = reports[index];

		for (uint32_t place = 0; place < report->order.count; place++) {
			const struct likeness *likeness =
				keyset_item(&likenesses, found[index][place]);
			uint64_t identity =
				likeness->ambiguous
					? rows_identity(&report->rows, report->order.items[place],
							NULL)
					: likeness->identity;
			bool added;
			size_t match = keyset_add(&known, &identity, &added);

			for (size_t i = 0; added && i < count; i++)
				vec_push(&matches->places, ROW_NONE);
			matches->places.items[match * count + index] = place;
		}
		free(found[index]);
	}
}

void matches_deinit(struct matches *matches)
{
	vec_deinit(&matches->places);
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
		if (report_column(reports[i], spelling, &columns[i], err))
			found = true;
		else
			columns[i] = (struct column){ .key = -1, .event = -1, .ratio = -1 };
	}
	return found;
}

static uint32_t row_of(const struct side *side)
{
	return side->place == ROW_NONE ? ROW_NONE : side->report->order.items[side->place];
}

struct value compare_read(const struct side *side, bool per_second)
{
	if (!side->column.kind)
		return value_of(NAN);
	struct value value = column_read(side->report, row_of(side), &side->column);

	if (!per_second || !column_has(&side->column, COLUMN_COUNT) || isnan(value.number))
		return value;
	return value_scale(value,
			   1 / column_amount(side->report, row_of(side), &side->column).seconds);
}

/* Samples and Events have no interval of their own, but are as noisy as the Estimate. */
static struct value read_with_noise(const struct side *side, bool per_second)
{
	struct value value = compare_read(side, per_second);

	if (isnan(value.number) || !isnan(value.low) || !column_has(&side->column, COLUMN_COUNT))
		return value;
	struct amount amount = column_amount(side->report, row_of(side), &side->column);
	struct value estimate = measure_estimate(&amount, true);

	if (estimate.number > 0) {
		value.low = value.number * estimate.low / estimate.number;
		value.high = value.number * estimate.high / estimate.number;
	}
	return value;
}

/* From 0 samples, the noise is all the other side's. */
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

struct value compare_sides(const struct side *old_side, const struct side *new_side,
			   enum diff_part part, bool per_second)
{
	const struct column *column = new_side->column.kind ? &new_side->column : &old_side->column;

	if (!column->kind || !column_has(column, COLUMN_QUANTITY)) {
		bool has_new = new_side->place != ROW_NONE && new_side->column.kind;

		return compare_read(has_new ? new_side : old_side, false);
	}
	if (part == DIFF_OLD || part == DIFF_NEW)
		return compare_read(part == DIFF_OLD ? old_side : new_side, per_second);
	struct value old_value = read_with_noise(old_side, per_second);
	struct value delta = delta_of(old_value, read_with_noise(new_side, per_second));

	if (part == DIFF_NOISE)
		return value_of(isnan(delta.low) ? NAN : (double)!!(delta.marks & VALUE_NOISE));
	if (part == DIFF_DELTA)
		return delta;
	return old_value.number != 0 ? value_scale(delta, 100 / fabs(old_value.number))
				     : value_of(NAN);
}

struct value compare_rank(struct value value, const struct column *column, enum diff_part part)
{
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
