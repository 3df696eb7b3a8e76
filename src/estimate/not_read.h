/* A script's samples that were not read belong to functions that were. The upper bound of each
 * takes in its share of them. */
#pragma once

#include "block.h"
#include "samptop/base/keyset.h"

struct not_read {
	/* By process and event. Empty if all was read. */
	struct keyset sums;
};

void not_read_init(struct not_read *not_read, const struct block *block);
void not_read_deinit(struct not_read *not_read);
/* How much a cell of the block may lack, as a part of what it has. */
double not_read_share(const struct not_read *not_read, const struct interval *interval,
		      const struct cell *cell);
