/* All that the resolver learns of the sampled machine other than from records: its clock, the tasks
 * that are older than the run, and their perf maps. */
#pragma once

#include "samptop/os/kernel.h"
#include "samptop/os/process_memory.h"
#include "samptop/os/procfs.h"

struct task_id {
	uint32_t pid, tid;
};

/* The strings are the caller's to free. */
struct perf_map_file {
	/* Open for reading, for the caller to close; or -1. */
	int fd;
	/* As the process sees it; NULL unless the file is open. */
	char *path;
	/* Why a file that may be there is not open; else NULL. */
	char *refusal;
};

struct task_source;

/* Each tells of the present. A task may be gone at any moment, so every read can fail, and then
 * leaves its outputs alone. */
struct task_source_ops {
	/* On the clock of the records. A record that is older than a read of its task shows that
	 * the read was stale. */
	uint64_t (*now_ns)(struct task_source *source);
	/* False only if the task is certainly gone. */
	bool (*may_exist)(struct task_source *source, struct task_id task);
	bool (*read_name)(struct task_source *source, struct task_id task,
			  char name[TASK_NAME_SIZE]);
	bool (*read_user)(struct task_source *source, struct task_id task, uid_t *effective_uid);
	/* Replaces `*path`, which is NULL or on the heap. Of several, one within `wanted` wins. */
	bool (*update_cgroup)(struct task_source *source, struct task_id task, const char *wanted,
			      char **path);
	/* Visits the executable mappings. */
	void (*each_map)(struct task_source *source, struct task_id task, map_visitor *visit,
			 void *context);
	/* Appends a process's threads, the main one first. */
	void (*add_threads)(struct task_source *source, uint32_t pid, struct id_list *tids);
	/* For the caller to free(). The operation is NULL unless the tasks run here and now. */
	struct process_memory *(*open_memory)(struct task_source *source, struct task_id task);
	/* Appends every descendant of the processes in `pids`. */
	void (*add_descendants)(struct task_source *source, struct id_list *pids);
	struct perf_map_file (*open_perf_map)(struct task_source *source, struct task_id task);
};

/* An implementation's own struct begins with this. */
struct task_source {
	const struct task_source_ops *ops;
};

/* That of this machine, for the caller to free(). `kernel` must outlive it. */
struct task_source *live_source_new(const struct kernel *kernel);
