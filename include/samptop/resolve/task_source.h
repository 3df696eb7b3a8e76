/* All that the resolver learns of the sampled machine other than from records: its clock, the tasks
 * that are older than the run, and their perf maps. */
#pragma once

#include "samptop/os/kernel.h"
#include "samptop/os/process_memory.h"
#include "samptop/os/procfs.h"

struct task_id {
	uint32_t pid, tid;
};

/* A task, with what records have told of its beginning. */
struct task_origin {
	struct task_id task;
	/* Each is 0 if unknown. The time is that of its fork or its last exec. */
	uint32_t parent_pid;
	uint64_t start_ns;
};

/* Where a process leaves the names of its JIT code, and whose files count. It serves also when the
 * process is gone, and its container too. */
struct jit_folder {
	/* Its / and /tmp, for the caller to close. Either may be -1, for the errno in `failure`. */
	int root, tmp, failure;
	uid_t real_uid, effective_uid;
	uint32_t inner_pid;
	uint64_t start_unix_ns;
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
	/* A process's command line and the name of its user, for the caller to free. The operation
	 * may be NULL. */
	bool (*read_command)(struct task_source *source, uint32_t pid, char **command, char **user);
	/* Replaces `*path`, which is NULL or on the heap. Of several, one within `wanted` wins. */
	bool (*update_cgroup)(struct task_source *source, struct task_id task, const char *wanted,
			      char **path);
	/* Visits the executable mappings. NULL if records are all that tells of them. */
	void (*each_map)(struct task_source *source, struct task_id task, map_visitor *visit,
			 void *context);
	/* Appends a process's threads, the main one first. */
	void (*add_threads)(struct task_source *source, uint32_t pid, struct id_list *tids);
	/* For the caller to free(). The operation is NULL unless the tasks run here and now. */
	struct process_memory *(*open_memory)(struct task_source *source, struct task_id task);
	/* With that, and safe from any thread: its id in its own pid namespace, or 0. */
	uint32_t (*read_inner_tid)(struct task_source *source, struct task_id task);
	/* Appends every descendant of the processes in `pids`. */
	void (*add_descendants)(struct task_source *source, struct id_list *pids);

	/* These four serve the totals, and may be NULL if none are wanted. */
	void (*add_processes)(struct task_source *source, bool own_only, struct id_list *pids);
	bool (*read_stat)(struct task_source *source, uint32_t pid, struct proc_stat *stat);
	/* Fails only once the process has been waited for. */
	bool (*read_process_time)(struct task_source *source, uint32_t pid, uint64_t *time_ns);
	bool (*read_thread_time)(struct task_source *source, struct task_id task,
				 uint64_t *time_ns);

	/* With `infer`, a process that is gone is taken to have been like its parent. NULL if the
	 * machine's files are out of reach. */
	bool (*find_jit_folder)(struct task_source *source, const struct task_origin *origin,
				bool infer, struct jit_folder *folder);
};

/* An implementation's own struct begins with this. */
struct task_source {
	const struct task_source_ops *ops;
};

/* That of this machine, for the caller to free(). `kernel` must outlive it. */
struct task_source *live_source_new(const struct kernel *kernel);
