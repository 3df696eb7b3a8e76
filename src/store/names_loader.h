/* Rebuilds the names of one stretch from its frames, which are untrusted and may have gaps. What
 * was lost reads as unknown, so the intervals that use it keep their numbers. */
#pragma once

#include "samptop/base/vec.h"
#include "tables.h"

struct names_loader {
	struct names *names;
	/* No table can have more rows, given the size of the stretch in the file. */
	uint32_t row_limit;
	size_t bytes;
	VEC(uint16_t) stack_depths;
	/* By string: its number as a source file, or 0. */
	VEC(uint32_t) files;
};

void names_loader_init(struct names_loader *loader, uint64_t file_bytes);
/* Each takes the body of a frame, and returns false if anything is missing or unsound. */
bool names_loader_add_names(struct names_loader *loader, struct cursor *body);
bool names_loader_add_lines(struct names_loader *loader, struct cursor *body);
/* Ends the loader, and hands over its reference. */
struct names *names_loader_finish(struct names_loader *loader);

/* Sets every number of the rows that points past its table to 0. False if there was one. */
bool rows_clear_strays(const struct names *names, const struct shape *shape, void *rows,
		       size_t count);
