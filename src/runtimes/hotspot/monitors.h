/* Finds the monitor that a thread waits to enter, and the thread that holds it. */
#pragma once

#include "vm.h"

struct java_thread {
	uint64_t address;
	uint32_t tid;
	uint64_t stack_base, stack_size;
	uint64_t owner_id; /* from 25 on */
};

/* Zeroed, it is empty. */
struct java_threads {
	VEC(struct java_thread) list;
};

/* As a runtime's find_lock(). */
bool java_threads_find_lock(struct java_threads *threads, const struct hotspot_vm *vm, uint32_t tid,
			    uint32_t *holder);
