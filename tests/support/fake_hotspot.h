/* A small HotSpot in a fake memory, with a thread that runs
 *
 *     demo.Shop.add, line 31, inlined into
 *     demo.Shop.total, line 21, compiled, called by
 *     demo.Shop.main, line 300, interpreted, called by the VM.
 *
 * Its thread 1 waits for a monitor that its thread 2 holds. */
#pragma once

#include "fake_memory.h"
#include "samptop/base/strings.h"
#include "samptop/runtimes/runtime.h"

struct fake_hotspot {
	struct runtime_file file;
	struct fake_memory *memory;
	unsigned version;
	/* The addresses of what the library exports. */
	uint64_t fields, types, stride;
	/* Those of its variables, and of the objects that tests change. */
	uint64_t statics, pool, tags, holder, add, add_name, nmethod;
	/* The thread, whose stack is in the memory too. */
	struct unwind_frame frame;
	struct stack_copy stack;
};

/* Laid out as version 25 is or, for any other, as 17. */
void fake_hotspot_init(struct fake_hotspot *vm, unsigned version);
void fake_hotspot_deinit(struct fake_hotspot *vm);
/* Where the VM has a field such as "Klass::_name" in its object. */
uint64_t fake_hotspot_offset(const struct fake_hotspot *vm, const char *field);

/* Appends "FUNCTION:LINE " for each of the thread's frames, or "? " for one that can't be read.
 * The thread was stopped at `stopped_ms`, and is walked 50 ms later. */
void fake_hotspot_walk(const struct fake_hotspot *vm, struct runtime *runtime, uint64_t stopped_ms,
		       struct strbuf *out);
