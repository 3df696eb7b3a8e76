/* Runtimes: interpreters and virtual machines whose programs' functions are read from outside.
 * Each is one `struct runtime_ops`. All that they read of a process is hostile input. */
#pragma once

#include "samptop/base/error.h"
#include "samptop/base/vec.h"
#include "samptop/os/process_memory.h"
#include "samptop/unwind/unwinder.h"

/* A frame of the program that a runtime runs. */
struct script_frame {
	const char *function;
	/* What functions of one name differ in, such as their source file's base name. */
	const char *module;
	const char *file; /* NULL if unknown */
	uint32_t line;    /* 0 if unknown */
	/* From read_thread(): a place in the native frame that runs it; 0 if that is unknown. */
	uint64_t native_address;
	/* It is code that the runtime made for its own ends, and works for the frame above. */
	bool is_stub;
	/* Equal only for equal frames of one process, and never 0. */
	uint64_t id;
};

/* Innermost first. The strings are the runtime's, and last until its next call. */
struct script_stack {
	struct script_frame *items;
	size_t count, capacity;
	/* There were more frames, further out. */
	bool cut;
};

/* A copy that has its own strings, for the caller to free(); and the bytes that it takes. */
struct script_stack *script_stack_copy(const struct script_stack *stack);
size_t script_stack_size(const struct script_stack *copy);

/* A file that a process has mapped, and that may hold a runtime. */
struct runtime_file {
	const char *name; /* without its folders */
	/* It is the executable. Any other file is opened only for the calls below, so look at its
	 * name first. */
	bool is_program;
	bool (*has_section)(const struct runtime_file *file, const char *name);
	/* Where the process has a symbol of the file, or 0. */
	uint64_t (*find_symbol)(const struct runtime_file *file, const char *name);
	/* Where it has the file's code. */
	uint64_t start;
};

/* A thread as it was a while ago. */
struct stopped_thread {
	const struct stack_copy *stack;
	uint64_t stopped_ns;
	/* The present, on the same clock. */
	uint64_t (*now_ns)(const struct stopped_thread *thread);
};

/* One process's runtime. An implementation's own struct begins with this. */
struct runtime {
	const struct runtime_ops *ops;
};

/* A runtime has `read_thread` or `step`. Calls for one process never overlap, except that those of
 * `find_lock` do with `owns` and `step`. A tid is as the process itself knows it. */
struct runtime_ops {
	/* As messages call it. */
	const char *name;
	/* Whether the file holds this runtime, of whatever version. */
	bool (*recognise)(const struct runtime_file *file);
	/* `memory` outlives the runtime, and `file` only this call. NULL with `err` set if the
	 * version or build is unknown; NULL without if the process is not ready, and worth another
	 * try. */
	struct runtime *(*attach)(const struct runtime_file *file,
				  const struct process_memory *memory, struct error *err);
	/* The process has exited, or runs another program. */
	void (*detach)(struct runtime *runtime);
	/* Whether a thread that is blocked on a futex now waits for a lock that the runtime keeps.
	 * If so, sets its holder's tid, or 0. */
	bool (*find_lock)(struct runtime *runtime, uint32_t tid, uint64_t futex, uint32_t *holder);
	/* As messages call such a lock. */
	const char *lock;

	/* For frames that are not on the native stack: appends those that a thread has now. False
	 * if they could not be read. */
	bool (*read_thread)(struct runtime *runtime, uint32_t tid, struct script_stack *stack);
	/* With that: how the names begin of the native function whose place those frames take, and
	 * of the stubs that the runtime can put in a perf map for them. */
	const char *eval_loop, *perf_map_stubs;
	/* For frames that are: whether an address is in code that the runtime has generated. */
	bool (*owns)(const struct runtime *runtime, uint64_t address);
	/* Appends the frame at such an address and those inlined into it, if they can be read.
	 * Returns whether it has also turned `frame` into its caller's. */
	bool (*step)(struct runtime *runtime, struct unwind_frame *frame,
		     const struct stopped_thread *thread, struct script_stack *frames);
	/* With `step`: the usual names of its executable and its library. */
	const char *program, *library;
};

/* Whether a file's name suggests a runtime that has `step`. */
bool runtime_is_stepped(const char *file_name);
/* The runtime that a file holds, or NULL. */
const struct runtime_ops *runtime_recognise(const struct runtime_file *file);
