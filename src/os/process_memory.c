#include "samptop/os/process_memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "samptop/base/mem.h"

enum { SPANS_PER_CALL = 128, SMALLEST_PAGE = 4096 };

struct live_memory {
	struct process_memory memory;
	pid_t pid, tid;
};

static size_t read_batch(const struct live_memory *live, const struct memory_span *spans,
			 size_t count)
{
	struct iovec local[SPANS_PER_CALL], remote[SPANS_PER_CALL];
	size_t whole = 0;

	for (size_t i = 0; i < count; i++) {
		local[i] = (struct iovec){ spans[i].out, spans[i].size };
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is not one of our addresses. */
		remote[i] = (struct iovec){ (void *)(uintptr_t)spans[i].address, spans[i].size };
	}
	ssize_t bytes = process_vm_readv(live->pid, local, count, remote, count, 0);

	/* A main thread that has exited has no memory. */
	if (bytes < 0 && errno == ESRCH && live->tid != live->pid)
		bytes = process_vm_readv(live->tid, local, count, remote, count, 0);
	if (bytes < 0)
		return 0;
	for (; whole < count && spans[whole].size <= (size_t)bytes; whole++)
		bytes -= (ssize_t)spans[whole].size;
	errno = EFAULT;
	return whole;
}

static size_t read_live(const struct process_memory *memory, const struct memory_span *spans,
			size_t count)
{
	size_t done = 0;

	while (done < count) {
		size_t batch = MIN(count - done, SPANS_PER_CALL);
		size_t whole = read_batch((const struct live_memory *)memory, spans + done, batch);

		done += whole;
		if (whole < batch)
			break;
	}
	return done;
}

struct process_memory *process_memory_new(uint32_t pid, uint32_t tid)
{
	struct live_memory live = { { read_live }, (pid_t)pid, (pid_t)tid };

	return mem_dup(&live, 1, sizeof live);
}

bool memory_read(const struct process_memory *memory, uint64_t address, void *out, size_t size)
{
	if (size <= MEMORY_MAX_BYTES &&
	    memory->read(memory, &(struct memory_span){ address, out, size }, 1))
		return true;
	memset(out, 0, size);
	return false;
}

void *memory_copy(const struct process_memory *memory, uint64_t address, uint64_t size,
		  size_t limit)
{
	if (size > MIN(limit, MEMORY_MAX_BYTES))
		return NULL;
	AUTO_FREE char *copy = mem_new(size + 1, 1);

	return memory_read(memory, address, copy, size) ? TAKE(copy) : NULL;
}

bool memory_read_string(const struct process_memory *memory, uint64_t address, char *out,
			size_t size)
{
	/* Page by page, as the one after its end may not be mapped. */
	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, SMALLEST_PAGE - (address + done) % SMALLEST_PAGE);
		if (!memory_read(memory, address + done, out + done, part))
			break;
		if (memchr(out + done, '\0', part))
			return true;
	}
	memset(out, 0, size);
	return false;
}
