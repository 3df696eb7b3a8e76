#include "packed_cells.h"

#include "codec.h"

/* The words that cells_sorted() puts in order go as differences. */
static struct row_field word_at(size_t offset)
{
	return (struct row_field){
		.offset = (uint8_t)offset,
		.size = sizeof(uint32_t),
		.delta = offset == offsetof(struct cell, task) ||
			 offset == offsetof(struct cell, location) ||
			 offset == offsetof(struct cell, cpu) ||
			 offset == offsetof(struct cell, account),
	};
}

struct packed_cells cells_pack(struct compressor *compressor, const struct cell *cells,
			       size_t count)
{
	AUTO_FREE struct cell *sorted = cells_sorted(cells, count);
	AUTO(strbuf_deinit) struct strbuf body = { 0 };

	for (size_t offset = 0; offset < sizeof *cells; offset += sizeof(uint32_t)) {
		struct row_field word = word_at(offset);
		bool used = !column_is_zero(&word, sorted, sizeof *cells, count);

		put_number(&body, used);
		if (used)
			put_column(&body, &word, sorted, sizeof *cells, count);
	}
	size_t size = compress_body(compressor, &body);

	return (struct packed_cells){ mem_dup(compressor->bytes, size, 1), size, count };
}

struct cell *cells_unpack(struct compressor *compressor, const struct packed_cells *packed)
{
	struct cursor body = decompress_body(compressor, packed->bytes, packed->size);
	AUTO_FREE struct cell *cells = mem_new(packed->count, sizeof *cells);

	for (size_t offset = 0; offset < sizeof *cells; offset += sizeof(uint32_t)) {
		struct row_field word = word_at(offset);

		if (get_number(&body, true))
			get_column(&body, &word, cells, sizeof *cells, packed->count);
	}
	return body.failed ? NULL : TAKE(cells);
}
