/* Takes the records one by one, and opens and closes the intervals and their names. */
#include "samptop/resolve/resolver.h"

#include <string.h>

#include "samptop/base/clock.h"
#include "stacks.h"
#include "tally.h"

#define NAMES_LIFETIME_NS (60 * NS_PER_S)
/* For the names and the caches that point into them. */
enum { NAMES_MAX_BYTES = 32 << 20 };

struct resolver {
	struct resolver_options options;
	struct tasks tasks;
	struct locator *locator;
	struct stacks *stacks;
	struct tally tally;
	struct names *names;
	/* When the names before them ended. */
	uint64_t names_since_ns;
	uint32_t names_since_interval;
	bool with_stacks;
	/* The last one that was added. A new thread mostly has its strings. */
	struct task last_task;
};

static void renew_names(struct resolver *resolver, uint64_t now_ns)
{
	if (resolver->names)
		names_seal(resolver->names);
	names_unref(resolver->names);
	resolver->names = names_new();
	resolver->last_task = (struct task){ 0 };
	resolver->names_since_ns = now_ns;
	resolver->names_since_interval = resolver->tasks.interval;
	locator_use_names(resolver->locator, resolver->names);
	stacks_use_names(resolver->stacks, resolver->names);
}

static void begin_interval(struct resolver *resolver, const struct interval *interval)
{
	resolver->with_stacks = interval->plan->stacks != STACKS_NONE;
	locator_refresh(resolver->locator);
}

static void end_interval(struct resolver *resolver, struct interval *interval)
{
	uint64_t end_ns = interval->end_ns;

	tally_finish(&resolver->tally, interval);
	interval->names = names_ref(resolver->names);
	resolver->options.deliver(resolver->options.context, interval);
	interval_unref(interval);

	size_t bytes = names_bytes(resolver->names) + locator_bytes(resolver->locator) +
		       stacks_bytes(resolver->stacks);

	if (end_ns - resolver->names_since_ns >= NAMES_LIFETIME_NS || bytes > NAMES_MAX_BYTES)
		renew_names(resolver, end_ns);
	tasks_end_interval(&resolver->tasks);
	binary_cache_tidy(resolver->options.binaries);
}

static uint32_t add_string(struct names *names, uint32_t likely, const char *text)
{
	return text && strcmp(names_string(names, likely), text) == 0
		       ? likely
		       : names_add_string(names, text);
}

static void name_thread(struct resolver *resolver, struct thread *thread)
{
	struct names *names = resolver->names;
	const struct process *process = thread->process;
	bool was_selected = thread->selected;

	thread->selected = tasks_examine(&resolver->tasks, thread);
	bool unchanged = was_selected && thread->named_at > resolver->names_since_interval &&
			 thread->named_view == process->view && !thread->standing.moved;

	thread->named_at = resolver->tasks.interval;
	thread->named_view = process->view;
	thread->standing.moved = false;
	if (!thread->selected || unchanged)
		return;
	struct task *task = &resolver->last_task;

	*task = (struct task){
		.pid = process->pid,
		.tid = thread->tid,
		.process = add_string(names, task->process, process->name),
		.thread = add_string(names, task->thread, thread->name),
		.cgroup = add_string(names, task->cgroup, thread->standing.cgroup),
	};
	/* A thread's first entry is new for sure, and is appended where no search would find it. */
	if (!thread->task)
		thread->task = names_append(names, NAMES_TASKS, task, 1);
	else if (thread->task >= names_count(names, NAMES_TASKS) ||
		 memcmp(names_task(names, thread->task), task, sizeof *task) != 0)
		thread->task = names_add_task(names, task);
}

/* Finds the thread and its entry in the names, and returns whether it is selected. A task that is
 * almost gone has lost its tid, and at the very end its pid too: then `*found` is NULL. */
static bool identify(struct resolver *resolver, const struct record_sample *sample,
		     struct thread **found, uint32_t *task)
{
	const struct target *target = resolver->options.target;

	if (sample->pid == UINT32_MAX)
		return !target->pids.count && !target->by_user && !target->cgroup;
	bool has_tid = sample->tid != UINT32_MAX;
	struct thread *thread =
		tasks_get(&resolver->tasks, sample->pid, has_tid ? sample->tid : sample->pid);

	if (thread->named_at != resolver->tasks.interval ||
	    thread->named_view != thread->process->view)
		name_thread(resolver, thread);
	*found = thread;
	*task = thread->task;
	if (thread->selected && !has_tid) {
		struct task nameless = *names_task(resolver->names, thread->task);

		nameless.tid = nameless.thread = 0;
		*task = names_add_task(resolver->names, &nameless);
	}
	return thread->selected;
}

static struct place *find_place(struct locator *locator, struct thread *thread,
				const struct record_sample *sample)
{
	if (sample->flags & SAMPLE_FOREIGN)
		return locator_foreign(locator);
	if (sample->flags & SAMPLE_KERNEL)
		return locator_kernel(locator, sample->ip);
	if (!thread)
		return NULL;
	thread->process->loading = false;
	return locator_user(locator, thread, sample->ip, true);
}

static void take_sample(struct resolver *resolver, const struct record_sample *sample)
{
	struct locator *locator = resolver->locator;
	struct cell cell = { .cpu = sample->cpu,
			     .lane = sample->lane,
			     .samples = 1 + sample->repeats };
	struct thread *thread = NULL;

	/* Pid 0 is a task beyond our pid namespace, of which nothing can be known. */
	if (!sample->pid || !identify(resolver, sample, &thread, &cell.task))
		return;
	struct place *place = find_place(locator, thread, sample);
	uint32_t function = place ? place->function : 0;
	/* The thread, if the user part of the sample is of the program that it runs now. */
	struct thread *user = thread && !thread->process->loading ? thread : NULL;

	if (place)
		cell.location = locator_location(locator, place);
	if (sample->flags & SAMPLE_KERNEL && user && sample->user_ip)
		cell.caller = locator_location(locator,
					       locator_user(locator, user, sample->user_ip, true));
	if (resolver->with_stacks)
		cell.stack = stacks_add(resolver->stacks, sample, user, function);
	tally_add(&resolver->tally, &cell, thread ? thread->process->source : 0);
}

static void settle(struct resolver *resolver, struct doubt doubt)
{
	if (doubt.kind != DOUBT_NONE)
		tally_retract(&resolver->tally, doubt, resolver->names,
			      resolver->with_stacks ? stacks_cut_root(resolver->stacks) : 0);
}

void resolver_take(struct resolver *resolver, const struct record *record)
{
	struct tasks *tasks = &resolver->tasks;

	switch ((enum record_type)record->type) {
	case RECORD_SAMPLE:
		take_sample(resolver, (const struct record_sample *)record);
		break;
	case RECORD_BEGIN:
		begin_interval(resolver, ((const struct record_interval *)record)->interval);
		break;
	case RECORD_END:
		end_interval(resolver, ((const struct record_interval *)record)->interval);
		break;
	case RECORD_MAP:
		settle(resolver, tasks_map(tasks, (const struct record_map *)record));
		break;
	case RECORD_COMM:
		settle(resolver, tasks_comm(tasks, (const struct record_comm *)record));
		break;
	case RECORD_FORK:
		settle(resolver, tasks_fork(tasks, (const struct record_task *)record));
		break;
	case RECORD_EXIT:
		tasks_exit(tasks, (const struct record_task *)record);
		break;
	case RECORD_KSYMBOL:
		binary_cache_note_ksymbol(tasks->binaries, (const struct record_ksymbol *)record);
		locator_refresh(resolver->locator);
		break;
	case RECORD_RESCAN:
		tasks_rescan(tasks);
		break;
	}
}

struct resolver *resolver_new(const struct resolver_options *options)
{
	struct resolver *resolver = mem_new(1, sizeof *resolver);

	resolver->options = *options;
	tasks_init(&resolver->tasks, options->kernel, options->target, options->binaries);
	tally_init(&resolver->tally);
	resolver->locator = locator_new(&resolver->tasks);
	resolver->stacks = stacks_new(resolver->locator);
	renew_names(resolver, 0);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	stacks_free(resolver->stacks);
	locator_free(resolver->locator);
	tally_deinit(&resolver->tally);
	tasks_deinit(&resolver->tasks);
	names_unref(resolver->names);
	free(resolver);
}
