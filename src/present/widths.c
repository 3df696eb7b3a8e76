#include "samptop/present/widths.h"

#include <sys/param.h>

static struct width_request *next_in_rank(struct width_request *widths, size_t count)
{
	struct width_request *best = NULL;

	for (struct width_request *column = widths; column < widths + count; column++)
		if (!column->width && column->least && (!best || column->rank < best->rank))
			best = column;
	return best;
}

void widths_share(struct width_request *widths, size_t count, int width)
{
	for (size_t i = 0; i < count; i++)
		widths[i].width = 0;
	for (struct width_request *column; width > 0 && (column = next_in_rank(widths, count));) {
		if (column->least > width && column->rank)
			break;
		column->width = MIN(column->least, width);
		width -= column->width;
	}
	for (int before = 0; width != before;) {
		before = width;
		for (struct width_request *column = widths; column < widths + count && width > 0;
		     column++)
			if (column->width && column->width < column->most) {
				column->width++;
				width--;
			}
	}
}
