/* What a binary's unwind tables say of one function. */
#pragma once

#include "samptop/base/cursor.h"

/* What a DWARF common information entry gives to all that refer to it. */
struct frame_units {
	uint64_t code, data;
	uint64_t return_register;
	/* The function ends a signal, so its caller was interrupted. */
	bool signal;
};

struct fde {
	uint16_t machine; /* ELF's number */
	/* The function's bounds and the address that was asked for, as the file counts them. */
	uint64_t start, end, address;
	struct frame_units units;
	/* DWARF call frame instructions: those that come first, and the function's own. */
	struct cursor common, own;
};

enum fde_answer { FRAME_FOUND, FRAME_NOT_COVERED, FRAME_UNREADABLE };
