/* Says what the generated code at an address stands for: methods and lines, or a stub. */
#pragma once

#include "code_heap.h"
#include "methods.h"

/* One address of a blob. */
struct site {
	uint64_t address;
	struct blob *blob;
	/* In the table's `frames`, innermost first. None if they could not be read. */
	uint32_t first_frame, frame_count;
	/* A call may return to the address after it. */
	bool ends_call;
	/* The VM has a record for exactly that return address. */
	bool exact;
};

/* A part of the interpreter in which a frame is not as elsewhere. */
struct codelet {
	struct vm_range range;
	enum codelet_kind { CODELET_PLAIN, CODELET_ENTERS, CODELET_RETURNS, CODELET_LOCKS } kind;
	/* If it enters a method: where it begins to push the frame, or 0 if it has none. */
	uint64_t pushes_frame;
};

struct named_stub {
	struct vm_range range;
	uint64_t name; /* a string in the library */
};

struct site_table {
	const struct hotspot_vm *vm;
	struct code_heaps heaps;
	struct method_table methods;
	struct keyset sites;
	VEC(struct script_frame) frames;
	struct vm_range interpreter;
	VEC(struct codelet) codelets;
	/* Where Java code returns to the VM that called it. */
	uint64_t call_stub_return;
	/* The address of the VM's list of stubs, if known, and its head when it was last read. */
	uint64_t stub_list, stub_list_head;
	VEC(struct named_stub) stubs;
};

/* False if the VM runs no Java code yet. Needs site_table_deinit() either way. */
bool site_table_init(struct site_table *table, struct hotspot_vm *vm,
		     const struct runtime_file *file);
void site_table_deinit(struct site_table *table);
/* Forgets all sites, blobs and methods if they take too much memory. */
void site_table_trim(struct site_table *table);

/* False unless it is sure what was at the address when the thread stopped. Not for the
 * interpreter. */
bool site_table_find(struct site_table *table, uint64_t address, struct site *site);
/* For an address in the interpreter. */
struct codelet site_table_codelet(const struct site_table *table, uint64_t address);
