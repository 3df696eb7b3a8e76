/* The kernel's modules, as /proc/modules lists them. */
#pragma once

#include <stdint.h>

#include "samptop/base/vec.h"

/* Unused bytes are zero, so that lists compare with memcmp(). */
struct proc_module {
	char name[64];
	uint64_t size, address;
};

struct proc_modules {
	struct proc_module *items;
	size_t count, capacity;
};

/* Appends to `modules`. */
void proc_modules_read(struct proc_modules *modules, const char *proc);
