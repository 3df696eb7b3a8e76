/* The tables of names as a result holds them: how their rows are laid out, and the limits. */
#pragma once

#include "samptop/model/names.h"
#include "wire.h"

/* For each stretch. */
enum { MAX_TABLE_ROWS = 1 << 22, MAX_NAMES_BYTES = 256 << 20, MAX_STACK_DEPTH = 16384 };

struct line_row {
	uint32_t location, file, line;
};

/* Room for a row of any table. */
union row {
	struct task task;
	struct module module;
	struct function function;
	struct location location;
	struct stack stack;
};

/* Strings have no shape. */
extern const struct shape table_shapes[NAMES_TABLE_COUNT], line_shape;
