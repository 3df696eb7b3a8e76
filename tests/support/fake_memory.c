#include "fake_memory.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "samptop/base/mem.h"

static bool is_mapped(const struct fake_memory *fake, uint64_t address, size_t size)
{
	return size <= fake->size && address - FAKE_MEMORY_START <= fake->size - size;
}

static size_t read_fake(const struct process_memory *memory, const struct memory_span *spans,
			size_t count)
{
	const struct fake_memory *fake = (const struct fake_memory *)memory;
	size_t done = 0;

	for (; done < count && is_mapped(fake, spans[done].address, spans[done].size); done++)
		memcpy(spans[done].out, fake->bytes + (spans[done].address - FAKE_MEMORY_START),
		       spans[done].size);
	errno = EFAULT;
	return done;
}

struct fake_memory *fake_memory_new(size_t size)
{
	struct fake_memory *fake = mem_new(1, sizeof *fake + size);

	fake->memory.read = read_fake;
	fake->size = size;
	return fake;
}

uint64_t fake_memory_allocate(struct fake_memory *fake, size_t size)
{
	uint64_t address = FAKE_MEMORY_START + fake->used;

	assert(is_mapped(fake, address, size));
	fake->used += (size + 15) / 16 * 16;
	return address;
}

void fake_memory_write(struct fake_memory *fake, uint64_t address, const void *bytes, size_t size)
{
	assert(is_mapped(fake, address, size));
	memcpy(fake->bytes + (address - FAKE_MEMORY_START), bytes, size);
}

uint64_t fake_memory_add(struct fake_memory *fake, const void *bytes, size_t size)
{
	uint64_t address = fake_memory_allocate(fake, size);

	fake_memory_write(fake, address, bytes, size);
	return address;
}
