/* Finds the monitor that a thread waits to enter, and the thread that holds it. */
#pragma once

#include "vm.h"

struct java_thread {
	uint64_t address;
	uint32_t tid;
	uint64_t stack_base, stack_size;
};

/* Zeroed, it is empty. */
struct java_threads {
	VEC(struct java_thread) list;
	/* The VM makes a new list of its threads for each change. */
	uint64_t source;
};

/* As a runtime's find_lock(). */
struct runtime_lock java_threads_find_lock(struct java_threads *threads,
					   const struct hotspot_vm *vm, uint32_t tid);
