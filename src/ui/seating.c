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
		keyset_add(&seating->rows, &(uint64_t){ report_row(report, row).identity }, NULL);
}

/* The number that a row had, or SIZE_MAX. */
static size_t old_number(const struct seating *seating, const struct report *report, size_t row)
{
	uint32_t seat =
		keyset_find(&seating->rows, &(uint64_t){ report_row(report, row).identity });

	return seat == KEYSET_NONE ? SIZE_MAX : seating->first + seat;
}

void seating_restore(const struct seating *seating, struct report *report,
		     const struct column *samples)
{
	size_t seats_end = MIN(seating->first + seating->rows.count, report_row_count(report));
	size_t end = MIN(seats_end + SEARCH_ROWS, report_row_count(report));

	if (seats_end <= seating->first)
		return;
	double fewest = report_value(report, seats_end - 1, samples).number;

	for (size_t row = seating->first; row < end; row++) {
		double count = report_value(report, row, samples).number;

		if (row >= seats_end && count != fewest)
			break;
		/* Each swap seats one row for good. */
		for (size_t seat; (seat = old_number(seating, report, row)) < seats_end &&
				  old_number(seating, report, seat) != seat &&
				  report_value(report, seat, samples).number == count;)
			report_swap_rows(report, row, seat);
	}
}

void seating_forget(struct seating *seating)
{
	keyset_deinit(&seating->rows);
}
