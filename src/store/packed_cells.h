/* Cells compressed in memory, for history. They are taken as plain words, not member by member as
 * in a result, so whatever a cell holds comes back. */
#pragma once

#include "compress.h"
#include "samptop/model/interval.h"

struct packed_cells {
	uint8_t *bytes; /* for the owner to free */
	size_t size, count;
};

struct packed_cells cells_pack(struct compressor *compressor, const struct cell *cells,
			       size_t count);
/* The same cells in another order, for the caller to free. NULL if they take more than
 * MAX_BODY_BYTES uncompressed, as only several million do. */
struct cell *cells_unpack(struct compressor *compressor, const struct packed_cells *packed);
