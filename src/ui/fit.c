#include "fit.h"

#include <sys/param.h>

static struct slot *next_in_rank(struct slot *slots, size_t count)
{
	struct slot *best = NULL;

	for (struct slot *slot = slots; slot < slots + count; slot++)
		if (!slot->width && slot->least && (!best || slot->rank < best->rank))
			best = slot;
	return best;
}

void fit_slots(struct slot *slots, size_t count, int width)
{
	for (size_t i = 0; i < count; i++)
		slots[i].width = 0;
	for (struct slot *slot; width > 0 && (slot = next_in_rank(slots, count));) {
		if (slot->least > width && slot->rank)
			break;
		slot->width = MIN(slot->least, width);
		width -= slot->width;
	}
	for (int before = 0; width != before;) {
		before = width;
		for (struct slot *slot = slots; slot < slots + count && width > 0; slot++)
			if (slot->width && slot->width < slot->most) {
				slot->width++;
				width--;
			}
	}
}

size_t fit_scroll(size_t top, size_t cursor, size_t count, int height)
{
	size_t rows = MAX(height, 1);

	top = MIN(top, count > rows ? count - rows : 0);
	if (cursor >= top + rows)
		return cursor - rows + 1;
	return MIN(top, cursor);
}

size_t fit_step(size_t index, long step, size_t count)
{
	long moved = MIN((long)index + step, (long)count - 1);

	return MAX(moved, 0);
}
