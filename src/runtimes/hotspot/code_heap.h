/* Finds the blob of generated code that an address lies in. */
#pragma once

#include "vm.h"

enum blob_kind {
	/* The VM's own: the interpreter, a stub, or many stubs. */
	BLOB_STUBS,
	/* An nmethod, compiled from bytecodes. */
	BLOB_COMPILED,
	/* An nmethod that calls a native method. */
	BLOB_WRAPPER,
};

struct vm_range {
	uint64_t start, end;
};

static inline bool vm_range_has(struct vm_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* Has no padding. Where it is equal, so is the code. */
struct blob_header {
	struct vm_range range;
	uint64_t name; /* a string in the library */
	uint64_t code;
	/* With the return address; 0 if the code has no frame, or none of a fixed size. */
	uint64_t frame_bytes;
	/* The rest is for an nmethod. */
	uint64_t compile_id, method;
	/* What builds its frame, and the stubs that follow the method's own code. */
	struct vm_range prologue;
	uint64_t stubs;
	/* Where in its frame the VM saves the address that it was at, to deoptimize it. */
	uint64_t original_pc_offset;
	struct vm_range pcs, scopes, metadata;
};

/* Says which bytecodes the instructions up to `pc_offset` stand for. */
struct pc_desc {
	int32_t pc_offset;
	uint32_t scope;
};

struct blob {
	struct blob_header header;
	enum blob_kind kind;
	VEC(struct pc_desc) pcs;
	struct sighting sighting;
	/* Other code has been found at its addresses. */
	bool replaced;
};

struct code_heap {
	struct vm_range range;
	uint64_t segment_map;
	unsigned segment_bits;
};

struct code_heaps {
	const struct hotspot_vm *vm;
	struct code_heap heaps[3];
	/* All that were read; and those that are not replaced, by address. */
	VEC(struct blob *) blobs, current;
	size_t bytes;
};

/* False if the VM has none yet. */
bool code_heaps_init(struct code_heaps *heaps, const struct hotspot_vm *vm);
/* Frees all blobs. */
void code_heaps_clear(struct code_heaps *heaps);

bool code_heaps_contain(const struct code_heaps *heaps, uint64_t address);
/* NULL if there is none. */
struct blob *code_heaps_find(struct code_heaps *heaps, uint64_t address);
/* Whether the blob was still in its place at that time, or later. */
bool code_heaps_confirm(struct code_heaps *heaps, struct blob *blob, uint64_t time_ns);
