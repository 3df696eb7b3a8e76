/* The tables of names as a result holds them: how their rows are laid out, and the limits. */
#pragma once

#include "call_table.h"
#include "row_layout.h"

/* For each segment. */
enum { MAX_TABLE_ROWS = 1 << 22, MAX_NAMES_BYTES = 256 << 20 };

struct line_row {
	uint32_t location, file, line;
	uint32_t inlined;
};

/* Strings are texts, not rows, and have no fields. Call sites go by way of call_table.h. */
extern const struct row_layout table_layouts[NAMES_TABLE_COUNT], line_layout, call_layout;
/* Of a struct inlined_call whose name and file are strings. */
extern const struct row_layout inlined_call_layout;
