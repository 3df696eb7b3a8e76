/* Reading /proc/kallsyms into compact tables. */
#pragma once

#include <stdatomic.h>

#include "packed_symbols.h"
#include "samptop/os/proc_modules.h"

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

struct kernel_programs {
	struct kernel_program *items;
	size_t count, capacity;
};

/* A zeroed one is empty. */
struct kallsyms {
	/* The kernel gave zeros for addresses. */
	bool hidden;
	struct packed_symbols core;
	VEC(struct kernel_module) modules;
	struct kernel_programs programs;
};

/* Ends early once `stop` is set. */
void kallsyms_read(struct kallsyms *table, const char *proc, const struct proc_modules *modules,
		   const atomic_bool *stop);
void kallsyms_deinit(struct kallsyms *table);
