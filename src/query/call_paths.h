/* The distinct call paths of a scan's cells, whatever their generation of names. Inlined functions
 * are frames. Call sites tell paths apart only if the scan's rows have lines.
 *
 * A path is a string of its frames' numbers in LEB128, outermost first. That is a byte or two per
 * frame, where a tree would take a node for each, and nearly all may differ. Paths that begin with
 * the same frames begin with the same bytes. */
#pragma once

#include "samptop/base/cursor.h"
#include "samptop/base/leb128.h"
#include "scan.h"

struct call_frame {
	/* Keys of the scan's rows, which must have these two dimensions. */
	uint32_t function, module;
	/* 0 unless the rows have lines. The file is a string of theirs. */
	uint32_t file, line, inlined;
	/* Has FUNCTION_INLINED if the function was never met as a symbol. */
	struct code_facts code;
};

struct call_paths {
	/* Paths have their innermost frame first. Set it before the first is added. */
	bool inverted;
	struct intern paths;
	/* Number 0 stands for none, so that no path has a NUL in it. */
	struct keyset frames;

	/* Of the current names: the paths met, and the frames met. Those that are just a symbol go
	 * by its number. */
	uint64_t names_serial;
	struct keyset met, met_frames;
	VEC(uint32_t) function_frames;
	VEC(uint8_t) spelling;
};

void call_paths_init(struct call_paths *paths);
void call_paths_deinit(struct call_paths *paths);
/* The number of a cell's path, which without a stack begins at its symbol. They count from 0. */
uint32_t call_paths_add(struct call_paths *paths, struct key_cache *keys,
			const struct scanned_cell *cell);

static inline const char *call_paths_get(const struct call_paths *paths, uint32_t number)
{
	return intern_text(&paths->paths, number);
}

/* The number of the frame at `*at`, which moves on to the next; 0 at the path's end. */
static inline uint32_t call_path_next(const char **at)
{
	if (!**at)
		return 0;
	/* A number ends before the path does, so the cursor reads no further. */
	struct cursor cursor = cursor_over(*at, LEB128_MAX_BYTES);
	uint32_t number = (uint32_t)cursor_unsigned(&cursor);

	*at = (const char *)cursor.at;
	return number;
}

static inline const struct call_frame *call_paths_frame(const struct call_paths *paths,
							uint32_t number)
{
	return keyset_item(&paths->frames, number);
}
