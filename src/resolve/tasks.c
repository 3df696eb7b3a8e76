/* Follows forks, execs, renames, mappings and exits, and fills the gaps from the task source. */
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
};

struct thread_slot {
	uint32_t tid;
	struct sampled_thread *thread;
};

static struct sampled_thread *thread_at(const struct keyset *threads, uint32_t index)
{
	return ((struct thread_slot *)keyset_item(threads, index))->thread;
}

static struct task_id id_of(const struct sampled_thread *thread)
{
	return (struct task_id){ thread->process->pid, thread->tid };
}

static bool is_main(const struct sampled_thread *thread)
{
	return thread->tid == thread->process->pid;
}

static bool is_dead(const struct sampled_thread *thread)
{
	return thread->exited || thread->process->superseded;
}

static void next_generation(struct task_table *tasks, struct process *process)
{
	process->generation = ++tasks->last_generation;
}

static struct process *process_new(struct task_table *tasks, uint32_t pid)
{
	struct process *process = mem_new(1, sizeof *process);

	process->pid = pid;
	process->in_tree = !tasks->target->pids.count;
	next_generation(tasks, process);
	return process;
}

static void process_read_unref(struct process_read *read)
{
	if (read && !--read->refs)
		free(read);
}

static void thread_free(struct sampled_thread *thread)
{
	struct process *process = thread->process;

	if (!--process->refs) {
		address_space_unref(process->space);
		address_space_unref(process->earlier_space);
		jit_code_unref(process->jit);
		process_runtime_deinit(&process->runtime);
		process_read_unref(process->read);
		free(process->command);
		free(process->user);
		free(process);
	}
	free(thread->membership.cgroup);
	free(thread);
}

static struct sampled_thread *thread_new(struct task_table *tasks, struct process *process,
					 uint32_t tid)
{
	struct sampled_thread *thread = mem_new(1, sizeof *thread);

	thread->tid = tid;
	thread->process = process;
	thread->seen_at = tasks->interval;
	thread->stale_reads = process->stale_reads;
	process->refs++;
	return thread;
}

/* Puts a thread in place of any other of its tid. */
static struct sampled_thread *install(struct task_table *tasks, struct sampled_thread *thread)
{
	uint32_t index = keyset_add(&tasks->threads, &thread->tid, NULL);
	struct thread_slot *slot = keyset_item(&tasks->threads, index);

	if (slot->thread) {
		slot->thread->process->superseded |= is_main(slot->thread);
		thread_free(slot->thread);
	}
	slot->thread = thread;
	return thread;
}

static void set_name(struct task_table *tasks, struct sampled_thread *thread, const char *name,
		     size_t limit)
{
	size_t length = strnlen(name, limit - 1);

	memcpy(thread->name, name, length);
	thread->name[length] = '\0';
	thread->name_read_ns = 0;
	if (is_main(thread)) {
		memcpy(thread->process->name, thread->name, sizeof thread->name);
		next_generation(tasks, thread->process);
	}
	thread->named_at = 0;
}

static void forget_process(struct task_table *tasks, struct process *process)
{
	*process->name = '\0';
	process_runtime_deinit(&process->runtime);
	address_space_unref(TAKE(process->space));
	process_read_unref(TAKE(process->read));
	process->has_space = process->loading = process->confirmed = false;
	process->space_read_at = 0;
	next_generation(tasks, process);
}

static void forget_thread(struct task_table *tasks, struct sampled_thread *thread)
{
	set_name(tasks, thread, "", 1);
	thread->membership.read_at = 0;
}

/* Tasks forget a stale read when they are next looked up, so that none costs a search of all. */
static struct sampled_thread *find(struct task_table *tasks, uint32_t tid)
{
	uint32_t index = keyset_find(&tasks->threads, &tid);

	if (index == KEYSET_NONE)
		return NULL;
	struct sampled_thread *thread = thread_at(&tasks->threads, index);
	struct process *process = thread->process;

	if (process->read && process->read->stale) {
		forget_process(tasks, process);
		process->stale_reads++;
	}
	if (thread->stale_reads != process->stale_reads)
		forget_thread(tasks, thread);
	thread->stale_reads = process->stale_reads;
	return thread;
}

struct sampled_thread *tasks_get(struct task_table *tasks, uint32_t pid, uint32_t tid)
{
	struct sampled_thread *thread = find(tasks, tid);

	if (thread && thread->process->pid == pid) {
		thread->seen_at = tasks->interval;
		return thread;
	}
	struct process *process =
		tid == pid ? process_new(tasks, pid) : tasks_get(tasks, pid, pid)->process;

	return install(tasks, thread_new(tasks, process, tid));
}

void tasks_each_live(struct task_table *tasks, void (*visit)(void *, struct sampled_thread *),
		     void *context)
{
	for (uint32_t i = 0; i < tasks->threads.count; i++) {
		struct sampled_thread *thread = thread_at(&tasks->threads, i);

		if (thread->process->in_tree && !is_dead(thread))
			visit(context, thread);
	}
}

static bool was_read_itself(const struct process *process)
{
	return process->read && process->read->pid == process->pid;
}

/* Call after the read, so that whatever it may have seen is older than the time returned. */
static uint64_t note_read(struct task_table *tasks, struct process *process)
{
	if (!was_read_itself(process)) {
		process_read_unref(process->read);
		process->read = mem_dup(&(struct process_read){ 1, process->pid }, 1,
					sizeof *process->read);
	}
	process->read_ns = tasks->source->ops->now_ns(tasks->source);
	return process->read_ns;
}

static void read_name(struct task_table *tasks, struct sampled_thread *thread)
{
	char name[TASK_NAME_SIZE];

	if (*thread->name || thread->process->superseded)
		return;
	if (tasks->source->ops->read_name(tasks->source, id_of(thread), name)) {
		set_name(tasks, thread, name, sizeof name);
		thread->name_read_ns = note_read(tasks, thread->process);
	} else if (thread->process->confirmed && *thread->earlier_name) {
		set_name(tasks, thread, thread->earlier_name, sizeof thread->earlier_name);
		thread->name_read_ns = thread->earlier_name_read_ns;
	}
}

static void read_space(struct task_table *tasks, const struct sampled_thread *thread)
{
	struct process *process = thread->process;

	if (is_dead(thread) || process->space_read_at == tasks->interval ||
	    !tasks->source->ops->each_map)
		return;
	address_space_fill(&process->space, tasks->binaries, tasks->source, id_of(thread));
	note_read(tasks, process);
	process->has_space = true;
	process->space_read_at = tasks->interval;
	next_generation(tasks, process);
}

bool tasks_examine(struct task_table *tasks, struct sampled_thread *thread)
{
	const struct process *process = thread->process;

	if (!process->in_tree)
		return false;
	if (!is_dead(thread) || !thread->membership.known)
		task_filter_update(&tasks->filter, &thread->membership, id_of(thread));
	if (process->held || !task_filter_accepts(&tasks->filter, &thread->membership))
		return false;
	read_name(tasks, thread);
	if (!*process->name && !process->superseded)
		read_name(tasks, tasks_get(tasks, process->pid, process->pid));
	return true;
}

void tasks_read_command(struct task_table *tasks, const struct sampled_thread *thread)
{
	const struct task_source_ops *ops = tasks->source->ops;
	struct process *process = thread->process;
	AUTO_FREE char *command = NULL, *user = NULL;
	char name[TASK_NAME_SIZE];

	if (process->command_read || is_dead(thread) || !ops->read_command)
		return;
	process->command_read = true;
	/* By now it may run another program, whose record is yet to come. */
	if (ops->read_command(tasks->source, process->pid, &command, &user) &&
	    ops->read_name(tasks->source, (struct task_id){ process->pid, process->pid }, name) &&
	    strcmp(name, process->name) == 0) {
		process->command = TAKE(command);
		process->user = TAKE(user);
	}
}

void tasks_find_runtime(struct task_table *tasks, struct sampled_thread *thread,
			struct script_reader *reader)
{
	struct process *process = thread->process;

	if (process->loading || process->superseded)
		return;
	if (!process->has_space && !process->earlier_space)
		read_space(tasks, thread);
	struct runtime_search search = { .space = process->space,
					 .generation = process->generation,
					 .task = id_of(thread),
					 .parent_pid = process->parent_pid,
					 .source = tasks->source,
					 .reader = reader };

	if (process_runtime_update(&process->runtime, &search))
		next_generation(tasks, process);
}

struct mapping *tasks_find_mapping(struct task_table *tasks, struct sampled_thread *thread,
				   uint64_t address)
{
	struct mapping *mapping = address_space_find(thread->process->space, address);

	if (mapping && !mapping->may_be_moved)
		return mapping;
	/* Even a whole space can lack it: no record tells of mremap, or of what a child that
	 * shares the memory maps. */
	read_space(tasks, thread);
	return address_space_find(thread->process->space, address);
}

bool tasks_confirm_program(struct task_table *tasks, struct sampled_thread *thread,
			   uint64_t address)
{
	struct process *process = thread->process;

	if (!address_space_identifies(process->earlier_space, address))
		return false;
	if (!tasks_find_mapping(tasks, thread, address))
		address_space_restore(&process->space, process->earlier_space);
	address_space_unref(TAKE(process->earlier_space));
	process->confirmed = true;
	next_generation(tasks, process);
	return true;
}

static struct jit_owner jit_owner_of(const struct task_table *tasks,
				     const struct sampled_thread *thread)
{
	const struct process *process = thread->process;

	return (struct jit_owner){ { id_of(thread), process->parent_pid, process->start_ns },
				   process->name,
				   address_space_jitdump(process->space),
				   is_dead(thread),
				   tasks->time_ns };
}

static struct jit_code *jit_code_of(struct task_table *tasks, struct process *process)
{
	if (!process->jit) {
		process->jit = jit_code_new(tasks->source);
		process->jit_serial = ++tasks->last_generation;
	}
	return process->jit;
}

uint32_t tasks_update_jit_code(struct task_table *tasks, const struct sampled_thread *thread)
{
	struct jit_owner owner = jit_owner_of(tasks, thread);

	return jit_code_update(jit_code_of(tasks, thread->process), &owner);
}

static void find_late_names(struct task_table *tasks, const struct sampled_thread *thread)
{
	if (thread->process->jit) {
		struct jit_owner owner = jit_owner_of(tasks, thread);

		jit_code_find_late_names(thread->process->jit, &owner, &tasks->late_names);
	}
}

void tasks_find_late_names(struct task_table *tasks, struct late_names *out)
{
	for (uint32_t i = 0; i < tasks->threads.count; i++)
		if (is_main(thread_at(&tasks->threads, i)))
			find_late_names(tasks, thread_at(&tasks->threads, i));
	*out = tasks->late_names;
	tasks->late_names = (struct late_names){ 0 };
	late_names_sort(out);
}

static void inherit_jit_code(struct task_table *tasks, const struct sampled_thread *parent,
			     struct process *child)
{
	struct jit_owner owner = jit_owner_of(tasks, parent);

	if (!child->in_tree || !address_space_may_have_jit(child->space))
		return;
	child->jit = jit_code_fork(jit_code_of(tasks, parent->process), &owner);
	child->jit_serial = ++tasks->last_generation;
}

/* The process of `pid` ended its program at `time_ns`. If it was read after that, whatever was
 * learnt, also for its children, is of the next program. */
static struct stale_read end_program(struct task_table *tasks, uint32_t pid, uint64_t time_ns)
{
	const struct sampled_thread *main_thread = find(tasks, pid);

	if (!main_thread || !was_read_itself(main_thread->process) ||
	    main_thread->process->read_ns < time_ns)
		return (struct stale_read){ 0 };
	main_thread->process->read->stale = true;
	return (struct stale_read){ STALE_PROGRAM, pid };
}

static struct process *fork_process(struct task_table *tasks, const struct process *parent,
				    uint32_t pid)
{
	struct process *child = process_new(tasks, pid);

	child->parent_pid = parent->pid;
	child->in_tree = parent->in_tree;
	child->space = address_space_ref(parent->space);
	child->earlier_space = address_space_ref(parent->earlier_space);
	child->has_space = parent->has_space;
	child->read = parent->read;
	if (child->read)
		child->read->refs++;
	return child;
}

static bool is_task(uint32_t id)
{
	return id != 0 && id != UINT32_MAX;
}

struct stale_read tasks_fork(struct task_table *tasks, const struct record_task *record)
{
	struct stale_read stale = { 0 };
	bool new_process = record->pid == record->tid;

	if (!is_task(record->pid) || !is_task(record->tid))
		return stale;
	if (new_process)
		stale = end_program(tasks, record->pid, record->time_ns);
	/* A parent beyond our pid namespace leaves nothing to inherit. */
	if (!is_task(record->parent_pid) || !is_task(record->parent_tid)) {
		if (new_process)
			install(tasks,
				thread_new(tasks, process_new(tasks, record->pid), record->pid));
		return stale;
	}
	struct process *process =
		new_process ? NULL : tasks_get(tasks, record->pid, record->pid)->process;
	struct sampled_thread *parent = tasks_get(tasks, record->parent_pid, record->parent_tid);

	if (tasks_examine(tasks, parent) && !parent->process->has_space)
		read_space(tasks, parent);
	if (new_process) {
		process = fork_process(tasks, parent->process, record->pid);
		process->start_ns = record->time_ns;
		inherit_jit_code(tasks, parent, process);
	}
	struct sampled_thread *child = thread_new(tasks, process, record->tid);

	set_name(tasks, child, parent->name, sizeof parent->name);
	if (!*parent->name)
		memcpy(child->earlier_name, parent->earlier_name, sizeof child->earlier_name);
	child->membership = membership_inherit(&parent->membership);
	install(tasks, child);
	return stale;
}

void tasks_exit(struct task_table *tasks, const struct record_task *record)
{
	struct sampled_thread *thread = find(tasks, record->tid);

	/* The kernel also reports an exit while it loads a setuid program. */
	if (thread && !thread->process->loading) {
		thread->exited = true;
		thread->seen_at = tasks->interval;
	}
}

void tasks_cgroup(struct task_table *tasks, const struct record_cgroup *record)
{
	if (!is_task(record->pid) || !is_task(record->tid))
		return;
	struct sampled_thread *thread = tasks_get(tasks, record->pid, record->tid);

	if (thread->membership.cgroup && strcmp(thread->membership.cgroup, record->path) == 0)
		return;
	free(thread->membership.cgroup);
	thread->membership.cgroup = str_dup(record->path);
	thread->named_at = 0;
}

/* Whichever thread calls exec becomes the main one, and all others are gone. */
static struct stale_read exec(struct task_table *tasks, const struct record_comm *record)
{
	struct stale_read stale = end_program(tasks, record->pid, record->time_ns);
	const struct sampled_thread *old = tasks_get(tasks, record->pid, record->pid);
	struct process *process = process_new(tasks, record->pid);
	struct sampled_thread *thread = thread_new(tasks, process, record->pid);

	/* The old program's last chance. */
	old->process->superseded = true;
	find_late_names(tasks, old);
	process_runtime_deinit(&old->process->runtime);
	process->start_ns = record->time_ns;
	process->parent_pid = old->process->parent_pid;
	process->in_tree = old->process->in_tree;
	process->has_space = process->loading = true;
	set_name(tasks, thread, record->name, sizeof record->name);
	thread->membership = membership_inherit(&old->membership);
	install(tasks, thread);
	return stale;
}

struct stale_read tasks_comm(struct task_table *tasks, const struct record_comm *record)
{
	if (!is_task(record->pid) || !is_task(record->tid))
		return (struct stale_read){ 0 };
	if (record->exec)
		return exec(tasks, record);
	struct sampled_thread *thread = tasks_get(tasks, record->pid, record->tid);
	bool read_too_late = thread->name_read_ns > record->time_ns;

	set_name(tasks, thread, record->name, sizeof record->name);
	return (struct stale_read){ read_too_late ? STALE_NAME : STALE_NOTHING, record->tid };
}

struct stale_read tasks_map(struct task_table *tasks, const struct record_map *record)
{
	if (!is_task(record->pid))
		return (struct stale_read){ 0 };
	struct process *process = tasks_get(tasks, record->pid, record->pid)->process;

	if (!process->in_tree)
		return (struct stale_read){ 0 };
	bool read_too_late = address_space_map(&process->space, tasks->binaries, record) &&
			     process->read_ns > record->time_ns;

	/* The vdso is the last thing that exec maps. */
	if (strcmp(record->path, "[vdso]") == 0)
		process->loading = false;
	next_generation(tasks, process);
	return (struct stale_read){ read_too_late ? STALE_CODE : STALE_NOTHING, record->pid };
}

/* All threads are entered, so that the process stays chosen if its main thread exits first. */
static void add_to_tree(struct task_table *tasks, uint32_t pid)
{
	struct id_list tids = { 0 };

	tasks_get(tasks, pid, pid)->process->in_tree = true;
	tasks->source->ops->add_threads(tasks->source, pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		struct sampled_thread *thread = tasks_get(tasks, pid, tids.items[i]);
		bool is_last = i == tids.count - 1;

		/* The first is the main thread, which shows no mappings if it has exited. */
		if ((i < EAGER_THREADS || is_last) && tasks_examine(tasks, thread) && is_last)
			read_space(tasks, thread);
	}
	vec_deinit(&tids);
}

static void scan_tree(struct task_table *tasks)
{
	struct id_list pids = { 0 };

	if (!tasks->scanned) {
		vec_each (pid, &tasks->target->pids)
			vec_push(&pids, (uint32_t)*pid);
	}
	for (uint32_t i = 0; tasks->scanned && i < tasks->threads.count; i++) {
		const struct sampled_thread *thread = thread_at(&tasks->threads, i);

		if (is_main(thread) && thread->process->in_tree &&
		    (!thread->exited || thread->process->refs > 1))
			vec_push(&pids, thread->tid);
	}
	/* A command that has not begun has no children. */
	if (tasks->scanned || pids.count > 1 || !tasks->target->command)
		tasks->source->ops->add_descendants(tasks->source, &pids);
	vec_each (pid, &pids)
		add_to_tree(tasks, *pid);
	vec_deinit(&pids);
}

/* What an earlier loss has set aside stays while there is nothing newer. But a name never stays
 * with newer mappings that may be another program's. */
static void set_aside_name(struct sampled_thread *thread)
{
	if (*thread->name || (thread->process->space && !thread->process->confirmed)) {
		memcpy(thread->earlier_name, thread->name, sizeof thread->name);
		thread->earlier_name_read_ns = thread->name_read_ns;
	}
}

static void set_aside_space(struct process *process)
{
	if (process->space) {
		address_space_unref(process->earlier_space);
		process->earlier_space = TAKE(process->space);
	}
}

void tasks_rescan(struct task_table *tasks)
{
	uint32_t command = (uint32_t)tasks->target->command;

	for (uint32_t i = 0; i < tasks->threads.count; i++)
		set_aside_name(find(tasks, thread_at(&tasks->threads, i)->tid));
	for (uint32_t i = 0; i < tasks->threads.count; i++) {
		struct sampled_thread *thread = thread_at(&tasks->threads, i);

		/* The command's exec may be among what was lost. */
		thread->process->held = false;
		if (!is_dead(thread) || (is_main(thread) && thread->process->refs > 1)) {
			set_aside_space(thread->process);
			forget_process(tasks, thread->process);
			forget_thread(tasks, thread);
		}
	}
	if (command && !tasks->scanned)
		tasks_get(tasks, command, command)->process->held = true;
	if (tasks->target->pids.count)
		scan_tree(tasks);
	tasks->scanned = true;
}

static bool can_drop(const struct task_table *tasks, struct sampled_thread *thread)
{
	uint32_t silent = tasks->interval - thread->seen_at;

	if (!is_dead(thread) && silent && silent % SILENT_INTERVALS == 0)
		thread->exited = !tasks->source->ops->may_exist(tasks->source, id_of(thread));
	return is_dead(thread) && silent >= GRACE_INTERVALS &&
	       (!is_main(thread) || thread->process->refs == 1);
}

void tasks_end_interval(struct task_table *tasks)
{
	AUTO(keyset_deinit) struct keyset old = tasks->threads;

	keyset_init(&tasks->threads, old.key_size, old.item_size);
	keyset_reserve(&tasks->threads, old.count);
	for (uint32_t i = 0; i < old.count; i++) {
		struct sampled_thread *thread = thread_at(&old, i);
		struct process *process = thread->process;

		if (process->jit && is_main(thread) && jit_code_is_idle(process->jit))
			jit_code_unref(TAKE(process->jit));
		if (can_drop(tasks, thread))
			thread_free(thread);
		else
			install(tasks, thread);
	}
	task_filter_begin_interval(&tasks->filter, ++tasks->interval);
}

void tasks_init(struct task_table *tasks, struct task_source *source, const struct target *target,
		struct binary_cache *binaries)
{
	*tasks = (struct task_table){ .source = source,
				      .target = target,
				      .binaries = binaries,
				      .filter = { target, source },
				      .interval = 1 };
	keyset_init(&tasks->threads, sizeof(uint32_t), sizeof(struct thread_slot));
	task_filter_begin_interval(&tasks->filter, tasks->interval);
}

void tasks_deinit(struct task_table *tasks)
{
	for (uint32_t i = 0; i < tasks->threads.count; i++)
		thread_free(thread_at(&tasks->threads, i));
	keyset_deinit(&tasks->threads);
	late_names_deinit(&tasks->late_names);
}
