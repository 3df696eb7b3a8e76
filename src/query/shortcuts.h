/* Shortcuts from a caller's function to its row and that row's tallies.
 *
 * Totals give each sample to every function in its stack. Most of those have already had a sample
 * of the same kind, and then adding this one takes no search. */
#pragma once

#include "internal.h"

enum { SHORTCUT_TALLIES = 4 };

struct shortcut {
	/* It leads somewhere only for this function, and samples of this kind. */
	uint32_t function, kind;
	uint32_t row;
	/* The thread that the row has last counted. */
	uint32_t tid;
	/* One for each of a sample's portions. */
	uint32_t tallies[SHORTCUT_TALLIES];
};

/* Zeroed, there are none. */
struct shortcuts {
	/* By a hash. A new one replaces an old one. */
	VEC(struct shortcut) slots;
	struct keyset kinds;
	uint32_t stretch;
	/* That of the sample in hand. Never 0. */
	uint32_t kind;
};

void shortcuts_deinit(struct shortcuts *shortcuts);
/* Takes a sample in hand. Its rows have `keys`, but for function and module. */
void shortcuts_use(struct shortcuts *shortcuts, const struct naming *naming,
		   const struct sample *sample, const struct row_keys *keys);
/* Call once the sample in hand has been added to `row`, as a callee's of `function`. */
void shortcuts_add(struct shortcuts *shortcuts, struct rows *rows, const struct sample *sample,
		   uint32_t function, uint32_t row);

static inline struct shortcut *shortcuts_slot(const struct shortcuts *shortcuts, uint32_t function)
{
	enum { ODD_STRIDE = 40503 };

	return &shortcuts->slots.items[(function + shortcuts->kind * ODD_STRIDE) &
				       (shortcuts->slots.count - 1)];
}

/* For the sample in hand, or NULL. */
static inline struct shortcut *shortcuts_find(const struct shortcuts *shortcuts, uint32_t function)
{
	struct shortcut *slot = shortcuts_slot(shortcuts, function);

	return slot->function == function && slot->kind == shortcuts->kind ? slot : NULL;
}

static inline void shortcut_follow(const struct shortcut *shortcut, struct rows *rows,
				   const struct weighed_cell *cell)
{
	for (size_t i = 0; i < cell->portion_count; i++)
		tally_add(&rows->tallies.items[shortcut->tallies[i]], &cell->portions[i].tally, 1);
}
