/* Rebuilds the names of one segment from its frames, which are untrusted and may have gaps. What
 * was lost reads as unknown, so the intervals that use it keep their numbers. */
#pragma once

#include "index.h"

struct loaded_names {
	struct names *names;
	/* The entries that the file has in each table. Cutting stacks adds more. */
	uint32_t counts[NAMES_TABLE_COUNT];
	/* What cut_deep_stacks() returned. */
	uint32_t *cut_stacks;
};

/* Notes any damage in the file. */
struct loaded_names names_load(struct frame_reader *reader, const struct result_segment *segment);
void loaded_names_deinit(struct loaded_names *loaded);
/* Gives an interval from the file its names, and makes its cells point only to sound entries.
 * False if one pointed past its table. */
bool loaded_names_attach(const struct loaded_names *loaded, struct interval *interval);
