/* Reads another process's memory, which neither stops nor changes it. What comes back is hostile
 * input, and may change between any two reads. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No read is larger than this. */
enum { MEMORY_MAX_BYTES = 16 << 20 };

struct memory_span {
	uint64_t address;
	void *out;
	size_t size;
};

/* An implementation's own struct begins with this, and is freed with free(). */
struct process_memory {
	/* Fills the spans in order, and returns how many are whole. If not all, errno says why. */
	size_t (*read)(const struct process_memory *memory, const struct memory_span *spans,
		       size_t count);
};

/* That of the process with this thread, and with its pid once the thread is gone. */
struct process_memory *process_memory_new(uint32_t pid, uint32_t tid);

/* All or nothing: `out` is zeroed after a failure. */
bool memory_read(const struct process_memory *memory, uint64_t address, void *out, size_t size);
/* A copy and a NUL, to be freed. NULL if it cannot be read, or if `size` is over `limit`. */
void *memory_copy(const struct process_memory *memory, uint64_t address, uint64_t size,
		  size_t limit);
/* False unless the text and its NUL fit `size` bytes. */
bool memory_read_string(const struct process_memory *memory, uint64_t address, char *out,
			size_t size);

/* The value at an address, or 0 if it cannot be read. */
#define memory_value(memory, address, type)                                                        \
	__extension__({                                                                            \
		type value_;                                                                       \
		memory_read(memory, address, &value_, sizeof value_);                              \
		value_;                                                                            \
	})
