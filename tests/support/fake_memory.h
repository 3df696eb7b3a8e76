/* A process's memory as one block of bytes, in which tests and fuzzers lay out a runtime. */
#pragma once

#include "samptop/os/process_memory.h"

#define FAKE_MEMORY_START UINT64_C(0x10000)

struct fake_memory {
	struct process_memory memory;
	size_t size, used;
	/* From FAKE_MEMORY_START on. Nothing else is mapped. */
	uint8_t bytes[];
};

/* Zeroed. For the caller to free(), unless a runtime's host owns it. */
struct fake_memory *fake_memory_new(size_t size);
/* The address of `size` bytes that no earlier call gave, a multiple of 16. */
uint64_t fake_memory_allocate(struct fake_memory *fake, size_t size);
void fake_memory_write(struct fake_memory *fake, uint64_t address, const void *bytes, size_t size);
/* Allocates a copy. */
uint64_t fake_memory_add(struct fake_memory *fake, const void *bytes, size_t size);

#define fake_memory_set(fake, address, type, value)                                                \
	fake_memory_write(fake, address, &(type){ (type)(value) }, sizeof(type))
