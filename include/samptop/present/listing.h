/* A listing: the source text round a grid's sampled lines, file by file. */
#pragma once

#include "samptop/present/grid.h"
#include "samptop/present/source_file.h"

struct listing_line {
	/* A file's heading, a line of it, lines left out, samples without a line, or one of the
	 * calls of the line above. */
	enum { LISTING_FILE, LISTING_TEXT, LISTING_GAP, LISTING_UNKNOWN, LISTING_CALL } kind;
	size_t file, number;
	size_t row; /* of the grid, or SIZE_MAX */
	/* How many calls it stands for, and the row of the costliest among the listing's calls. */
	size_t call_count, call;
};

/* Zeroed, it is empty. */
struct listing {
	VEC(struct source_file) files;
	VEC(struct listing_line) lines;
	/* From calls_from_lines(), and freed with the listing. May be NULL. Set it before an
	 * update. */
	struct report *calls;
};

/* Makes the lines afresh, and reads the files that are new. Those come in the order of `earlier`,
 * which may be NULL, and then in that of the rows. `origin`'s binary is not used. */
void listing_update(struct listing *listing, const struct grid *grid, struct source_origin origin,
		    const struct strlist *earlier);
void listing_deinit(struct listing *listing);
/* Lists the calls of the line with this identity below it, in place of those of any other. */
void listing_unfold(struct listing *listing, uint64_t identity);
/* What a LISTING_CALL takes of its line's Total, in percent; NAN if that is unknown. */
double listing_call_percent(const struct listing *listing, const struct grid *grid, size_t index);
/* The row that a listing opens on: the first or, if that has too few samples of its own to stand
 * out, the one with the greatest Total. */
size_t listing_opening_row(const struct grid *grid);
/* The same for the same line in another listing; 0 for LISTING_UNKNOWN. */
uint64_t listing_identity(const struct listing *listing, size_t index);
uint64_t listing_line_identity(const char *file, size_t number);
