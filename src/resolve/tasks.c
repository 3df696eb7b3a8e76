/* Follows forks, execs, renames, mappings and exits, and fills the gaps from /proc. */
#include "tasks.h"

#include <string.h>

#include "samptop/base/mem.h"

enum {
	/* Samples of a task keep coming after its exit. */
	GRACE_INTERVALS = 2,
	/* An exit can be missed, so a task that has been silent this long is looked up. */
	SILENT_INTERVALS = 120,
	/* A chosen process may exit before its first sample gets here, so it is read at once, with
	 * the names of this many threads. */
	EAGER_THREADS = 64,
	/* With more threads than this, the dead are not looked for in every interval. */
	SWEPT_THREADS = 4096,
	LONGEST_SWEEP_INTERVALS = 10,
};

struct slot {
	uint32_t tid;
	struct thread *thread;
};

static struct thread *thread_at(const struct tasks *tasks, uint32_t index)
{
	return ((struct slot *)keyset_item(&tasks->threads, index))->thread;
}

static struct thread *find(const struct tasks *tasks, uint32_t tid)
{
	uint32_t index = keyset_find(&tasks->threads, &tid);

	return index == KEYSET_NONE ? NULL : thread_at(tasks, index);
}

static bool is_main(const struct thread *thread)
{
	return thread->tid == thread->process->pid;
}

static bool is_dead(const struct thread *thread)
{
	return thread->exited || thread->process->superseded;
}

static void touch(struct tasks *tasks, struct process *process)
{
	process->view = ++tasks->last_view;
}

static struct process *process_new(struct tasks *tasks, uint32_t pid)
{
	struct process *process = mem_new(1, sizeof *process);

	process->pid = pid;
	process->in_tree = !tasks->target->pids.count;
	touch(tasks, process);
	return process;
}

static void thread_free(struct thread *thread)
{
	struct process *process = thread->process;

	if (!--process->refs) {
		space_unref(process->space);
		perf_map_free(process->perf_map);
		free(process);
	}
	standing_deinit(&thread->standing);
	free(thread);
}

static struct thread *thread_new(struct tasks *tasks, struct process *process, uint32_t tid)
{
	struct thread *thread = mem_new(1, sizeof *thread);

	thread->tid = tid;
	thread->process = process;
	thread->seen_at = tasks->interval;
	process->refs++;
	return thread;
}

/* Puts a thread in place of any other of its tid. */
static struct thread *install(struct tasks *tasks, struct thread *thread)
{
	uint32_t index = keyset_add(&tasks->threads, &thread->tid, NULL);
	struct slot *slot = keyset_item(&tasks->threads, index);

	if (slot->thread) {
		slot->thread->process->superseded |= is_main(slot->thread);
		thread_free(slot->thread);
	}
	slot->thread = thread;
	return thread;
}

struct thread *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = find(tasks, tid);

	if (thread && thread->process->pid == pid) {
		thread->seen_at = tasks->interval;
		return thread;
	}
	struct process *process =
		tid == pid ? process_new(tasks, pid) : tasks_get(tasks, pid, pid)->process;

	return install(tasks, thread_new(tasks, process, tid));
}

static void set_name(struct tasks *tasks, struct thread *thread, const char *name, size_t limit)
{
	size_t length = strnlen(name, limit - 1);

	memcpy(thread->name, name, length);
	thread->name[length] = '\0';
	thread->name_read_ns = 0;
	if (is_main(thread)) {
		memcpy(thread->process->name, thread->name, sizeof thread->name);
		touch(tasks, thread->process);
	}
	thread->named_at = 0;
}

/* Call after the read, so that whatever it may have seen is older than the time returned. */
static uint64_t note_read(struct tasks *tasks, struct process *process)
{
	process->source = process->pid;
	process->read_ns = tasks->kernel->ops->now(tasks->kernel);
	return process->read_ns;
}

static void read_name(struct tasks *tasks, struct thread *thread)
{
	char name[TASK_NAME_SIZE];

	if (*thread->name || thread->process->superseded ||
	    !procfs_name(tasks_proc(tasks, thread), name))
		return;
	set_name(tasks, thread, name, sizeof name);
	thread->name_read_ns = note_read(tasks, thread->process);
}

static void read_space(struct tasks *tasks, const struct thread *thread)
{
	struct process *process = thread->process;

	if (is_dead(thread) || process->space_read_at == tasks->interval)
		return;
	space_fill(&process->space, tasks->binaries, tasks_proc(tasks, thread));
	note_read(tasks, process);
	process->has_space = true;
	process->space_read_at = tasks->interval;
	touch(tasks, process);
}

bool tasks_examine(struct tasks *tasks, struct thread *thread)
{
	const struct process *process = thread->process;

	if (!process->in_tree)
		return false;
	if (!is_dead(thread) || !thread->standing.known)
		selection_review(&tasks->selection, &thread->standing, tasks_proc(tasks, thread));
	if (process->held || !selection_accepts(&tasks->selection, &thread->standing))
		return false;
	read_name(tasks, thread);
	if (!*process->name && !process->superseded)
		read_name(tasks, tasks_get(tasks, process->pid, process->pid));
	return true;
}

struct mapping *tasks_find_mapping(struct tasks *tasks, struct thread *thread, uint64_t address)
{
	struct mapping *mapping = space_find(thread->process->space, address);

	if (mapping)
		return mapping;
	/* Even a whole space can lack it: no record tells of mremap, or of what a child that
	 * shares the memory maps. */
	read_space(tasks, thread);
	return space_find(thread->process->space, address);
}

static void forget(struct tasks *tasks, struct thread *thread)
{
	struct process *process = thread->process;

	set_name(tasks, thread, "", 1);
	thread->standing.read_at = 0;
	space_unref(TAKE(process->space));
	process->has_space = process->loading = false;
	process->space_read_at = process->source = 0;
	touch(tasks, process);
}

/* The process of `pid` ended its program at `time_ns`. If it was read after that, whatever was
 * learnt, also for its children, is of the next program. */
static struct doubt end_program(struct tasks *tasks, uint32_t pid, uint64_t time_ns)
{
	const struct thread *main_thread = find(tasks, pid);

	if (!main_thread || main_thread->process->source != pid ||
	    main_thread->process->read_ns < time_ns)
		return (struct doubt){ 0 };
	VEC(struct thread *) misled = { 0 };

	for (uint32_t i = 0; i < tasks->threads.count; i++) {
		if (thread_at(tasks, i)->process->source == pid)
			vec_push(&misled, thread_at(tasks, i));
	}
	vec_each (thread, &misled)
		forget(tasks, *thread);
	vec_deinit(&misled);
	return (struct doubt){ DOUBT_PROGRAM, pid };
}

static struct process *fork_process(struct tasks *tasks, const struct process *parent, uint32_t pid)
{
	struct process *child = process_new(tasks, pid);

	child->parent_pid = parent->pid;
	child->in_tree = parent->in_tree;
	child->space = space_ref(parent->space);
	child->has_space = parent->has_space;
	child->source = parent->source;
	return child;
}

static bool is_task(uint32_t id)
{
	return id != 0 && id != UINT32_MAX;
}

struct doubt tasks_fork(struct tasks *tasks, const struct record_task *record)
{
	struct doubt doubt = { 0 };
	bool new_process = record->pid == record->tid;

	if (!is_task(record->pid) || !is_task(record->tid))
		return doubt;
	if (new_process)
		doubt = end_program(tasks, record->pid, record->time_ns);
	/* A parent beyond our pid namespace leaves nothing to inherit. */
	if (!is_task(record->parent_pid) || !is_task(record->parent_tid)) {
		if (new_process)
			install(tasks,
				thread_new(tasks, process_new(tasks, record->pid), record->pid));
		return doubt;
	}
	struct process *process =
		new_process ? NULL : tasks_get(tasks, record->pid, record->pid)->process;
	struct thread *parent = tasks_get(tasks, record->parent_pid, record->parent_tid);

	if (tasks_examine(tasks, parent) && !parent->process->has_space)
		read_space(tasks, parent);
	if (new_process)
		process = fork_process(tasks, parent->process, record->pid);
	struct thread *child = thread_new(tasks, process, record->tid);

	set_name(tasks, child, parent->name, sizeof parent->name);
	child->standing = standing_inherit(&parent->standing);
	install(tasks, child);
	return doubt;
}

void tasks_exit(struct tasks *tasks, const struct record_task *record)
{
	struct thread *thread = find(tasks, record->tid);

	/* The kernel also reports an exit while it loads a setuid program. */
	if (thread && !thread->process->loading) {
		thread->exited = true;
		thread->seen_at = tasks->interval;
	}
}

/* Whichever thread calls exec becomes the main one, and all others are gone. */
static struct doubt exec(struct tasks *tasks, const struct record_comm *record)
{
	struct doubt doubt = end_program(tasks, record->pid, record->time_ns);
	const struct thread *old = tasks_get(tasks, record->pid, record->pid);
	struct process *process = process_new(tasks, record->pid);
	struct thread *thread = thread_new(tasks, process, record->pid);

	process->parent_pid = old->process->parent_pid;
	process->in_tree = old->process->in_tree;
	process->has_space = process->loading = true;
	set_name(tasks, thread, record->name, sizeof record->name);
	thread->standing = standing_inherit(&old->standing);
	install(tasks, thread);
	return doubt;
}

struct doubt tasks_comm(struct tasks *tasks, const struct record_comm *record)
{
	if (!is_task(record->pid) || !is_task(record->tid))
		return (struct doubt){ 0 };
	if (record->exec)
		return exec(tasks, record);
	struct thread *thread = tasks_get(tasks, record->pid, record->tid);
	bool read_too_late = thread->name_read_ns > record->time_ns;

	set_name(tasks, thread, record->name, sizeof record->name);
	return (struct doubt){ read_too_late ? DOUBT_NAME : DOUBT_NONE, record->tid };
}

struct doubt tasks_map(struct tasks *tasks, const struct record_map *record)
{
	if (!is_task(record->pid))
		return (struct doubt){ 0 };
	struct process *process = tasks_get(tasks, record->pid, record->pid)->process;

	if (!process->in_tree)
		return (struct doubt){ 0 };
	bool read_too_late = space_map(&process->space, tasks->binaries, record) &&
			     process->read_ns > record->time_ns;

	/* The vdso is the last thing that exec maps. */
	if (strcmp(record->path, "[vdso]") == 0)
		process->loading = false;
	touch(tasks, process);
	return (struct doubt){ read_too_late ? DOUBT_CODE : DOUBT_NONE, record->pid };
}

/* All threads are entered, so that the process stays chosen if its main thread exits first. */
static void adopt(struct tasks *tasks, uint32_t pid)
{
	struct id_list tids = { 0 };

	tasks_get(tasks, pid, pid)->process->in_tree = true;
	procfs_list_threads(tasks->proc, pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		struct thread *thread = tasks_get(tasks, pid, tids.items[i]);
		bool is_last = i == tids.count - 1;

		/* The first is the main thread, which shows no mappings if it has exited. */
		if ((i < EAGER_THREADS || is_last) && tasks_examine(tasks, thread) && is_last)
			read_space(tasks, thread);
	}
	vec_deinit(&tids);
}

static void scan_tree(struct tasks *tasks)
{
	struct id_list pids = { 0 };

	if (!tasks->scanned) {
		vec_each (pid, &tasks->target->pids)
			vec_push(&pids, (uint32_t)*pid);
	}
	for (uint32_t i = 0; tasks->scanned && i < tasks->threads.count; i++) {
		const struct thread *thread = thread_at(tasks, i);

		if (is_main(thread) && thread->process->in_tree &&
		    (!thread->exited || thread->process->refs > 1))
			vec_push(&pids, thread->tid);
	}
	/* A command that has not begun has no children. */
	if (tasks->scanned || pids.count > 1 || !tasks->target->command)
		selection_add_descendants(tasks->proc, &pids);
	vec_each (pid, &pids)
		adopt(tasks, *pid);
	vec_deinit(&pids);
}

void tasks_rescan(struct tasks *tasks)
{
	uint32_t command = (uint32_t)tasks->target->command;

	for (uint32_t i = 0; i < tasks->threads.count; i++) {
		struct thread *thread = thread_at(tasks, i);

		/* The command's exec may be among what was lost. */
		thread->process->held = false;
		if (!is_dead(thread) || (is_main(thread) && thread->process->refs > 1))
			forget(tasks, thread);
	}
	if (command && !tasks->scanned)
		tasks_get(tasks, command, command)->process->held = true;
	if (tasks->target->pids.count)
		scan_tree(tasks);
	tasks->scanned = true;
}

static bool is_over(const struct tasks *tasks, struct thread *thread)
{
	uint32_t silent = tasks->interval - thread->seen_at;

	if (!is_dead(thread) && silent >= SILENT_INTERVALS &&
	    silent % SILENT_INTERVALS < tasks->interval - tasks->swept_at)
		thread->exited = !procfs_may_exist(tasks_proc(tasks, thread));
	return is_dead(thread) && silent >= GRACE_INTERVALS &&
	       (!is_main(thread) || thread->process->refs == 1);
}

static void sweep(struct tasks *tasks)
{
	AUTO(keyset_deinit) struct keyset old = tasks->threads;

	keyset_init(&tasks->threads, old.key_size, old.item_size);
	keyset_reserve(&tasks->threads, old.count);
	for (uint32_t i = 0; i < old.count; i++) {
		struct thread *thread = ((struct slot *)keyset_item(&old, i))->thread;
		struct process *process = thread->process;

		if (process->perf_map && is_main(thread) && perf_map_is_idle(process->perf_map))
			perf_map_free(TAKE(process->perf_map));
		if (is_over(tasks, thread))
			thread_free(thread);
		else
			install(tasks, thread);
	}
	tasks->swept_at = tasks->interval;
}

void tasks_end_interval(struct tasks *tasks)
{
	uint32_t waited = tasks->interval - tasks->swept_at;

	if (waited > tasks->threads.count / SWEPT_THREADS || waited == LONGEST_SWEEP_INTERVALS)
		sweep(tasks);
	selection_begin_interval(&tasks->selection, ++tasks->interval);
}

void tasks_init(struct tasks *tasks, const struct kernel *kernel, const struct target *target,
		struct binary_cache *binaries)
{
	*tasks = (struct tasks){ .kernel = (struct kernel *)kernel,
				 .proc = procfs_for_our_pids(kernel->proc),
				 .target = target,
				 .binaries = binaries,
				 .selection = { .target = target },
				 .interval = 1 };
	keyset_init(&tasks->threads, sizeof(uint32_t), sizeof(struct slot));
	selection_begin_interval(&tasks->selection, tasks->interval);
}

void tasks_deinit(struct tasks *tasks)
{
	for (uint32_t i = 0; i < tasks->threads.count; i++)
		thread_free(thread_at(tasks, i));
	keyset_deinit(&tasks->threads);
}
