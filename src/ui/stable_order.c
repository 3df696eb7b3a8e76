#include "stable_order.h"

#include <sys/param.h>

/* How far below the last remembered row one that belongs on the screen is looked for. */
enum { SEARCH_ROWS = 500 };

/* Hashes of the names that rows tend to share. */
struct looks {
	uint64_t module, thread;
};

struct seat {
	uint64_t identity;
	struct looks looks;
};

static struct looks looks_of(const struct report *report, size_t row)
{
	struct row_info info = report_row(report, row);

	return (struct looks){ info.module ? hash_text(info.module) : 0,
			       info.thread ? hash_text(info.thread) : 0 };
}

void stable_order_remember(struct stable_order *stable_order, const struct report *report,
			   size_t first, size_t end)
{
	stable_order_forget(stable_order);
	keyset_init(&stable_order->rows, sizeof(uint64_t), sizeof(struct seat));
	stable_order->first = first;
	for (size_t row = first; row < end; row++) {
		uint32_t index = keyset_add(&stable_order->rows,
					    &(uint64_t){ report_row_identity(report, row) }, NULL);

		((struct seat *)keyset_item(&stable_order->rows, index))->looks =
			looks_of(report, row);
	}
}

/* The number that a row had, or SIZE_MAX. */
static size_t old_number(const struct stable_order *stable_order, const struct report *report,
			 size_t row)
{
	uint32_t seat =
		keyset_find(&stable_order->rows, &(uint64_t){ report_row_identity(report, row) });

	return seat == KEYSET_NONE ? SIZE_MAX : stable_order->first + seat;
}

/* Gives the free seats from `from` to `to` to the newest of the rows from `to` to `end`, all of
 * which are equally busy. Those stay longest in the window. */
static void seat_newest(const struct stable_order *stable_order, struct report *report, size_t from,
			size_t to, size_t end)
{
	for (size_t seat = from; seat < to; seat++) {
		size_t newest = seat;

		if (old_number(stable_order, report, seat) == seat)
			continue;
		for (size_t row = to; row < end; row++)
			if (report_row_arrival(report, row) > report_row_arrival(report, newest))
				newest = row;
		report_swap_rows(report, seat, newest);
	}
}

/* A row that is not in its old seat. */
struct mover {
	size_t row;
	double samples;
	struct looks looks;
};

static int likeness(struct looks a, struct looks b)
{
	return 2 * (a.module == b.module) + (a.thread == b.thread);
}

/* Of equally busy movers, each seat gets the one that looks most like the row that it had. */
static void seat_alike(const struct stable_order *stable_order, struct report *report,
		       const struct column *samples, size_t end)
{
	VEC(struct mover) movers = { 0 };

	for (size_t row = stable_order->first; row < end; row++)
		if (old_number(stable_order, report, row) != row)
			vec_push(&movers,
				 (struct mover){ row, report_value(report, row, samples).number,
						 looks_of(report, row) });
	vec_each (mover, &movers) {
		const struct seat *seat =
			keyset_item(&stable_order->rows, mover->row - stable_order->first);
		struct mover *best = mover, *last = &movers.items[movers.count - 1];

		for (struct mover *other = mover + 1;
		     other <= last && other->samples == mover->samples; other++)
			if (likeness(other->looks, seat->looks) >
			    likeness(best->looks, seat->looks))
				best = other;
		report_swap_rows(report, mover->row, best->row);
		best->looks = mover->looks;
	}
	vec_deinit(&movers);
}

void stable_order_restore(const struct stable_order *stable_order, struct report *report,
			  const struct column *samples)
{
	size_t seats_end =
		MIN(stable_order->first + stable_order->rows.count, report_row_count(report));
	size_t end = MIN(seats_end + SEARCH_ROWS, report_row_count(report));
	size_t row = stable_order->first, first_of_fewest = row;

	if (seats_end <= stable_order->first)
		return;
	double fewest = report_value(report, seats_end - 1, samples).number;

	for (; row < end; row++) {
		double count = report_value(report, row, samples).number;

		if (row >= seats_end && count != fewest)
			break;
		if (count != fewest)
			first_of_fewest = row + 1;
		/* Each swap seats one row for good. */
		for (size_t seat; (seat = old_number(stable_order, report, row)) < seats_end &&
				  old_number(stable_order, report, seat) != seat &&
				  report_value(report, seat, samples).number == count;)
			report_swap_rows(report, row, seat);
	}
	seat_newest(stable_order, report, first_of_fewest, seats_end, row);
	seat_alike(stable_order, report, samples, seats_end);
}

void stable_order_forget(struct stable_order *stable_order)
{
	keyset_deinit(&stable_order->rows);
}
