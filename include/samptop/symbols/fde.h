/* What a binary's unwind tables say of one function: DWARF's frame description entry (FDE). */
#pragma once

#include "samptop/base/cursor.h"

/* A common information entry (CIE): what several FDEs share. */
struct cie {
	/* The factors by which instructions scale addresses in code, and offsets on the stack. */
	uint64_t code_alignment, data_alignment;
	uint64_t return_register;
	/* The function ends a signal, so its caller was interrupted. */
	bool signal_frame;
	/* The call frame instructions that come before each FDE's. */
	struct cursor instructions;
};

struct fde {
	uint16_t machine; /* ELF's number */
	/* The function's bounds and the address that was asked for, as the file counts them. */
	uint64_t start, end, address;
	struct cie cie;
	struct cursor instructions;
};

/* What Go's own table says in place of an FDE. */
struct go_frame {
	/* How far the stack pointer has moved since the function began. */
	uint32_t size;
	/* The function also sets the stack pointer, in ways that `size` leaves out. */
	bool switches_stack;
};

enum fde_answer { FDE_FOUND, FDE_NOT_COVERED, FDE_UNREADABLE };
