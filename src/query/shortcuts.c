#include "shortcuts.h"

#include <string.h>

enum { MIN_SLOTS = 64, MAX_SLOTS = 4096 };

/* Samples that agree in this go to the same tallies of the same row for any one caller. */
struct kind {
	uint32_t task_values[TASK_KEY_COUNT];
	uint32_t cpu, route, kernel;
};

void shortcuts_deinit(struct shortcuts *shortcuts)
{
	vec_deinit(&shortcuts->slots);
	keyset_deinit(&shortcuts->kinds);
}

static void start_afresh(struct shortcuts *shortcuts, const struct naming *naming)
{
	size_t count = MIN_SLOTS;

	while (count < MAX_SLOTS && count < naming->functions.count)
		count *= 2;
	memset(vec_reserve(&shortcuts->slots, count), 0, count * sizeof *shortcuts->slots.items);
	shortcuts->slots.count = count;
	keyset_deinit(&shortcuts->kinds);
	keyset_init(&shortcuts->kinds, sizeof(struct kind), sizeof(struct kind));
}

void shortcuts_use(struct shortcuts *shortcuts, const struct naming *naming,
		   const struct sample *sample, const struct row_keys *keys)
{
	struct kind kind;

	memcpy(kind.task_values, sample->task->values, sizeof kind.task_values);
	kind.cpu = keys->values[KEY_CPU];
	kind.route = sample->weighed.route;
	kind.kernel = sample->kernel;
	if (shortcuts->stretch != sample->stretch)
		start_afresh(shortcuts, naming);
	shortcuts->stretch = sample->stretch;
	shortcuts->kind = keyset_add(&shortcuts->kinds, &kind, NULL) + 1;
}

void shortcuts_add(struct shortcuts *shortcuts, struct rows *rows, const struct sample *sample,
		   uint32_t function, uint32_t row)
{
	const struct weighed_cell *cell = &sample->weighed;
	struct shortcut *slot = shortcuts_slot(shortcuts, function);

	if (cell->portion_count > SHORTCUT_TALLIES)
		return;
	*slot = (struct shortcut){ function, shortcuts->kind, row, sample->task->tid };
	for (size_t i = 0; i < cell->portion_count; i++)
		slot->tallies[i] = rows_find_tally(rows, row, cell->portions[i].channel,
						   part_of(ROLE_CALLEE, sample->kernel));
}
