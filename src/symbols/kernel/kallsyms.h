/* Reading /proc/kallsyms and /proc/modules into compact tables. */
#pragma once

#include <stdatomic.h>

#include "packed_symbols.h"

struct kernel_module {
	char *name; /* in brackets */
	struct packed_symbols symbols;
};

/* A BPF program, or other code that the kernel made while running. */
struct kernel_program {
	uint64_t address;
	uint32_t size; /* 0 if unknown */
	bool bpf;
	char *name;
};

/* A zeroed one is empty. */
struct kallsyms {
	/* The kernel gave zeros for addresses. */
	bool hidden;
	struct packed_symbols core;
	VEC(struct kernel_module) modules;
	VEC(struct kernel_program) programs;
};

/* Ends early once `stop` is set. */
void kallsyms_read(struct kallsyms *table, const char *proc, const atomic_bool *stop);
void kallsyms_deinit(struct kallsyms *table);
/* A number that changes when a module is loaded or unloaded. */
uint32_t kallsyms_modules_stamp(const char *proc);
