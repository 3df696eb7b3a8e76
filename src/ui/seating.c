#include "seating.h"

#include <sys/param.h>

/* How far below the last remembered row one that belongs on the screen is looked for. */
enum { SEARCH_ROWS = 500 };

void seating_remember(struct seating *seating, const struct report *report, size_t first,
		      size_t end)
{
	seating_forget(seating);
	keyset_init(&seating->rows, sizeof(uint64_t), sizeof(uint64_t));
	seating->first = first;
	for (size_t row = first; row < end; row++)
		keyset_add(&seating->rows, &(uint64_t){ report_row_identity(report, row) }, NULL);
}

/* The number that a row had, or SIZE_MAX. */
static size_t old_number(const struct seating *seating, const struct report *report, size_t row)
{
	uint32_t seat =
		keyset_find(&seating->rows, &(uint64_t){ report_row_identity(report, row) });

	return seat == KEYSET_NONE ? SIZE_MAX : seating->first + seat;
}

/* Gives the free seats from `from` to `to` to the newest of the rows from `to` to `end`, all of
 * which are equally busy. Those stay longest in the window. */
static void seat_newest(const struct seating *seating, struct report *report, size_t from,
			size_t to, size_t end)
{
	for (size_t seat = from; seat < to; seat++) {
		size_t newest = seat;

		if (old_number(seating, report, seat) == seat)
			continue;
		for (size_t row = to; row < end; row++)
			if (report_row_arrival(report, row) > report_row_arrival(report, newest))
				newest = row;
		report_swap_rows(report, seat, newest);
	}
}

void seating_restore(const struct seating *seating, struct report *report,
		     const struct column *samples)
{
	size_t seats_end = MIN(seating->first + seating->rows.count, report_row_count(report));
	size_t end = MIN(seats_end + SEARCH_ROWS, report_row_count(report));
	size_t row = seating->first, first_of_fewest = row;

	if (seats_end <= seating->first)
		return;
	double fewest = report_value(report, seats_end - 1, samples).number;

	for (; row < end; row++) {
		double count = report_value(report, row, samples).number;

		if (row >= seats_end && count != fewest)
			break;
		if (count != fewest)
			first_of_fewest = row + 1;
		/* Each swap seats one row for good. */
		for (size_t seat; (seat = old_number(seating, report, row)) < seats_end &&
				  old_number(seating, report, seat) != seat &&
				  report_value(report, seat, samples).number == count;)
			report_swap_rows(report, row, seat);
	}
	seat_newest(seating, report, first_of_fewest, seats_end, row);
}

void seating_forget(struct seating *seating)
{
	keyset_deinit(&seating->rows);
}
