/* The machine on which a recording was made, as far as names need it, and the places where copies
 * of its files may be. Such a file counts only if its build id is the recorded one or, where none
 * was recorded, if it lies under `symfs`. */
#pragma once

#include "samptop/base/vec.h"
#include "samptop/model/record.h"

/* Where the kernel proper, or a module, was. */
struct kernel_mapping {
	uint64_t start, end;
	/* A module's name in brackets; NULL for the kernel proper. */
	char *module;
};

/* Any string may be NULL. */
struct recorded_machine {
	/* A folder that stands for the machine's root. */
	const char *symfs;

	/* As `uname -r` gave it. */
	const char *kernel_release;
	uint8_t kernel_build_id[BUILD_ID_MAX], kernel_build_id_size;
	/* A symbol of the kernel, and its address then, which changes with every boot. */
	char *anchor;
	uint64_t anchor_address;
	/* Modules come before the kernel proper, where they overlap. */
	VEC(struct kernel_mapping) kernel_mappings;
};
