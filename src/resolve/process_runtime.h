/* Finds the runtime that a process runs among its mappings, and attaches to it. */
#pragma once

#include "address_space.h"
#include "script_reader.h"

/* Starts zeroed. */
struct process_runtime {
	/* Both are NULL unless a runtime's file is mapped. */
	const struct runtime_ops *ops;
	struct binary *binary;
	/* Both are NULL unless the process is being read. The watch owns the runtime. */
	struct runtime *runtime;
	struct script_watch *watch;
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
	/* With NULL, a runtime is only recognised. */
	struct script_reader *reader;
};

/* Cheap to repeat. Returns whether anything changed. */
bool process_runtime_update(struct process_runtime *found, const struct runtime_search *search);
/* Whether its samples have script frames that are not on the native stack, read or not. */
static inline bool process_runtime_has_scripts(const struct process_runtime *found)
{
	return found->ops && found->ops->read_thread && !found->problem;
}

/* Detaches, and leaves it zeroed. */
void process_runtime_deinit(struct process_runtime *found);
