/* Finds the runtime that a process runs among its mappings, and attaches to it. */
#pragma once

#include "address_space.h"
#include "samptop/runtimes/runtime.h"

/* Starts zeroed. */
struct process_runtime {
	/* Both are NULL unless a runtime's file is mapped. */
	const struct runtime_ops *ops;
	struct binary *binary;
	/* NULL unless the process is being read. */
	struct runtime *runtime;
	struct process_memory *memory;
	/* Why it will not be, and what to do; or NULL. */
	char *problem;
	/* The process's, when its mappings were last searched. */
	uint64_t generation;
};

struct runtime_search {
	struct address_space *space;
	uint64_t generation;
	struct task_id task;
	uint32_t parent_pid;
	struct task_source *source;
	/* Without this, a runtime is only recognised. */
	bool may_read;
};

/* Cheap to repeat. Returns whether anything changed. */
bool process_runtime_update(struct process_runtime *found, const struct runtime_search *search);
/* Detaches, and leaves it zeroed. */
void process_runtime_deinit(struct process_runtime *found);
