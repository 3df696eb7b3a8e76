/* The inside of a memo: the last assay, with all that it depends on. */
#pragma once

#include "assay.h"

/* The block's assay, which is the memo's until the next call. */
const struct assay *memo_assay(struct memo *memo, const struct block *block,
			       const struct routes *routes, struct clock_rate rate);
