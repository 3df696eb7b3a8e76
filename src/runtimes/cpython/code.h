/* CPython's code objects: their names, files and lines, checked and remembered. */
#pragma once

#include "layout.h"
#include "samptop/base/keyset.h"

/* A type object. A program that refers to one of a library has a copy, with the same `name`. */
struct python_type {
	uint64_t address, name;
};

/* Set the members up to the types, and zero the rest. */
struct python_codes {
	const struct process_memory *memory;
	const struct python_layout *layout;
	struct python_type code_type, string_type, bytes_type;

	struct keyset known;
	size_t bytes;
	/* Counts the calls of python_codes_name(). */
	uint64_t turn;
};

/* Where a frame stands: addresses in the process. */
struct python_place {
	uint64_t code, instruction;
	/* For the script frame. */
	uint64_t native_address;
};

void python_codes_init(struct python_codes *codes);
void python_codes_deinit(struct python_codes *codes);
/* Appends a frame for each place that is in the program's own code. False unless each is inside a
 * living code object. */
bool python_codes_name(struct python_codes *codes, const struct python_place *places, size_t count,
		       struct script_stack *stack);
