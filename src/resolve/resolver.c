/* Takes the records one by one, and opens and closes the intervals and their names. */
#include "samptop/resolve/resolver.h"

#include "address_cache.h"
#include "cell_table.h"
#include "runtime_stepper.h"
#include "samptop/base/clock.h"
#include "samptop/base/mem.h"
#include "samptop/unwind/frame_search.h"
#include "samptop/unwind/sampled_chain.h"
#include "script_chain.h"
#include "script_weights.h"
#include "stack_sizer.h"
#include "totals.h"
#include "wait_table.h"

#define NAMES_LIFETIME_NS (60 * NS_PER_S)
/* For the names and the caches that point into them. */
enum { NAMES_MAX_BYTES = 32 << 20 };

struct resolver {
	struct resolver_options options;
	struct task_table tasks;
	struct cell_table cells;
	struct totals totals;
	bool with_stacks;
	struct stack_sizer sizer;
	/* The one under way, of which only the plan and the SAVs may be read. */
	const struct interval *interval;
	/* NULL unless runtimes may be read. */
	struct script_reader *scripts;
	struct script_weights script_weights;
	/* The options are set before the flag. The table is NULL until waits are collected. */
	struct poller_options polling;
	atomic_bool wants_waits;
	struct wait_table *waits;

	/* The names, and what points into them. */
	struct names *names;
	uint64_t names_since_ns;
	uint32_t idle_task; /* 0 until it is needed */
	struct address_cache *addresses;
	struct rule_cache *rules;
	struct script_names *script_names;
	struct runtime_stepper *stepper;
	struct stack_table stacks;
	struct frame_search frame_search;
};

static void open_names(struct resolver *resolver, uint64_t now_ns)
{
	resolver->names = names_new();
	resolver->names_since_ns = now_ns;
	resolver->idle_task = 0;
	resolver->addresses = address_cache_new(&resolver->tasks, resolver->names,
						resolver->options.functions_only);
	resolver->rules = rule_cache_new(resolver->names);
	resolver->script_names = mem_new(1, sizeof *resolver->script_names);
	resolver->script_names->names = resolver->names;
	resolver->stepper = runtime_stepper_new(resolver->script_names, resolver->tasks.source);
	stack_table_init(&resolver->stacks, resolver->names);
	resolver->frame_search = (struct frame_search){ 0 };
	if (resolver->waits)
		wait_table_renew_names(resolver->waits);
}

static void close_names(struct resolver *resolver)
{
	stack_table_deinit(&resolver->stacks);
	runtime_stepper_free(resolver->stepper);
	free(resolver->script_names);
	rule_cache_free(resolver->rules);
	address_cache_free(resolver->addresses);
	names_seal(resolver->names);
	names_unref(resolver->names);
}

static void begin_interval(struct resolver *resolver, const struct interval *interval)
{
	resolver->interval = interval;
	resolver->with_stacks = interval->plan->stacks != STACKS_NONE;
	if (resolver->scripts)
		script_reader_begin_interval(resolver->scripts, interval,
					     !resolver->options.target->pids.count);
	stack_sizer_begin(&resolver->sizer, interval->plan->stacks, interval->start_ns);
	address_cache_refresh(resolver->addresses);
}

static void end_interval(struct resolver *resolver, const struct record_interval *record)
{
	struct interval *interval = record->interval;
	uint64_t end_ns = interval->end_ns;

	interval->names = names_ref(resolver->names);
	tasks_find_late_names(&resolver->tasks, &interval->late_names);
	cell_table_finish(&resolver->cells, interval, &resolver->stacks);
	totals_settle(&resolver->totals, record, &resolver->stacks);
	if (resolver->waits)
		wait_table_end_interval(resolver->waits, interval, record->origin_ns + end_ns);
	resolver->options.deliver(resolver->options.context, interval);
	interval_unref(interval);

	size_t bytes = names_bytes(resolver->names) + address_cache_bytes(resolver->addresses) +
		       stack_table_bytes(&resolver->stacks);

	if (end_ns - resolver->names_since_ns >= NAMES_LIFETIME_NS || bytes > NAMES_MAX_BYTES) {
		close_names(resolver);
		open_names(resolver, end_ns);
	}
	tasks_end_interval(&resolver->tasks);
	binary_cache_tidy(resolver->options.binaries);
}

static void name_thread(struct resolver *resolver, struct sampled_thread *thread)
{
	struct names *names = resolver->names;
	const struct process *process = thread->process;

	thread->selected = tasks_examine(&resolver->tasks, thread);
	if (thread->selected)
		tasks_find_runtime(&resolver->tasks, thread, resolver->scripts);
	thread->named_at = resolver->tasks.interval;
	thread->named_generation = process->generation;
	if (!thread->selected)
		return;
	if (runtime_stepper_serves(process))
		stack_sizer_serve_runtime(&resolver->sizer);
	if (resolver->options.commands)
		tasks_read_command(&resolver->tasks, thread);
	struct task task = {
		.pid = process->pid,
		.tid = thread->tid,
		.process = names_add_string(names, process->name),
		.thread = names_add_string(names, thread->name),
		.cgroup = names_add_string(names, thread->membership.cgroup),
		.user = names_add_string(names, process->user),
		.command = names_add_string(names, process->command),
	};

	thread->task = names_add_task(names, &task);
}

/* Totals are only of the target's tree, though lost records may have kept that from the table. */
static bool name_for_totals(void *context, struct task_id id, uint32_t *task)
{
	struct resolver *resolver = context;
	struct sampled_thread *thread = tasks_get(&resolver->tasks, id.pid, id.tid);

	if (!thread->process->in_tree || thread->named_at != resolver->tasks.interval ||
	    thread->named_generation != thread->process->generation) {
		thread->process->in_tree = true;
		name_thread(resolver, thread);
	}
	*task = thread->task;
	return thread->selected;
}

/* Under the kernel's name for it. */
static uint32_t idle_task(struct resolver *resolver)
{
	if (!resolver->idle_task) {
		uint32_t name = names_add_string(resolver->names, "swapper");

		resolver->idle_task = names_add_task(
			resolver->names, &(struct task){ .process = name, .thread = name });
	}
	return resolver->idle_task;
}

/* Finds the thread and its entry in the names, and returns whether it is selected. A task that is
 * almost gone has lost its tid, and at the very end its pid too: then `*found` is NULL. */
static bool identify(struct resolver *resolver, const struct record_sample *sample,
		     struct sampled_thread **found, uint32_t *task)
{
	const struct target *target = resolver->options.target;

	if (sample->flags & SAMPLE_IDLE) {
		*task = idle_task(resolver);
		return true;
	}
	resolver->tasks.time_ns = sample->time_ns;
	/* Pid 0 is a task beyond our pid namespace, of which nothing can be known. */
	if (!sample->pid)
		return false;
	if (sample->pid == UINT32_MAX)
		return !target->pids.count && !target->by_user && !target->cgroup;
	bool has_tid = sample->tid != UINT32_MAX;
	struct sampled_thread *thread =
		tasks_get(&resolver->tasks, sample->pid, has_tid ? sample->tid : sample->pid);

	if (thread->named_at != resolver->tasks.interval ||
	    thread->named_generation != thread->process->generation)
		name_thread(resolver, thread);
	/* Only the chosen are worth a read of their mappings. */
	if (thread->selected && !(sample->flags & SAMPLE_FOREIGN) &&
	    tasks_confirm_program(&resolver->tasks, thread,
				  sample->flags & SAMPLE_KERNEL ? sample->user_ip : sample->ip))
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

/* The code at the address where a sample's thread was, or where it entered the kernel. */
static struct code_address find_sampled_code(struct resolver *resolver,
					     struct sampled_thread *thread,
					     const struct record_sample *sample, uint64_t address)
{
	if (runtime_stepper_owns(thread->process, address))
		return runtime_stepper_code(resolver->stepper, thread->process, sample, address);
	return *address_cache_user(resolver->addresses, thread, address, true);
}

static struct code_address find_code(struct resolver *resolver, struct sampled_thread *thread,
				     const struct record_sample *sample)
{
	if (sample->flags & SAMPLE_FOREIGN)
		return *address_cache_foreign(resolver->addresses);
	if (sample->flags & SAMPLE_KERNEL)
		return *address_cache_kernel(resolver->addresses, sample->ip);
	if (!thread)
		return (struct code_address){ 0 };
	thread->process->loading = false;
	return find_sampled_code(resolver, thread, sample, sample->ip);
}

struct thread_code {
	struct address_cache *addresses;
	struct sampled_thread *thread;
};

static struct code_address *find_user_code(void *context, uint64_t address)
{
	const struct thread_code *code = context;

	return address_cache_user(code->addresses, code->thread, address, false);
}

/* Appends the callers of the chain's one frame, and returns whether those are all in the kernel. */
static bool add_kernel_callers(struct address_cache *addresses, const struct record_sample *sample,
			       struct call_chain *chain)
{
	const uint64_t *frames = sample->data;

	if (!sample->kernel_frames)
		return false;
	/* The kernel's chain of a tracepoint can begin at its caller. */
	if (frames[0] != sample->ip) {
		const struct code_address *first = address_cache_kernel(addresses, frames[0] - 1);

		if (first->function != chain->frames[0].function)
			call_chain_add(chain, first);
	}
	for (size_t i = 1; i < sample->kernel_frames; i++) {
		if (!call_chain_add(chain, address_cache_kernel(addresses, frames[i] - 1)))
			return false;
	}
	/* The kernel's frames come first, so it is they that are cut if no others follow. */
	return !(sample->flags & SAMPLE_CHAIN_CUT) || sample->user_frames;
}

static void add_user_frames(struct resolver *resolver, const struct record_sample *sample,
			    struct sampled_thread *thread, struct call_chain *chain)
{
	struct thread_code code = { resolver->addresses, thread };
	struct unwinder unwinder = { resolver->rules,
				     { find_user_code, &code },
				     runtime_stepper_for(resolver->stepper, thread->process,
							 sample->time_ns) };
	struct user_state state;

	if (sample->flags & SAMPLE_CHAIN_ONLY) {
		unwind_as_sampled(&unwinder, sample, chain);
		return;
	}
	user_state_of_sample(&state, sample);
	unwind(&unwinder, &state, chain);
	if (!(sample->flags & SAMPLE_INSTANT))
		stack_sizer_note(&resolver->sizer, chain);
}

static void start_chain(struct call_chain *chain, const struct code_address *code)
{
	chain->count = 0;
	chain->whole = false;
	call_chain_add(chain, code);
}

/* The chain that ends in `code`. Without `thread`, its user frames are unknown. */
static void find_chain(struct resolver *resolver, const struct record_sample *sample,
		       struct sampled_thread *thread, const struct code_address *code,
		       struct call_chain *chain)
{
	bool ours = !(sample->flags & SAMPLE_FOREIGN), in_kernel = sample->flags & SAMPLE_KERNEL;

	start_chain(chain, code);
	if (ours && in_kernel && add_kernel_callers(resolver->addresses, sample, chain)) {
		/* A kernel thread has no user frames. */
		chain->whole = !sample->user_ip;
		if (sample->user_ip && thread)
			add_user_frames(resolver, sample, thread, chain);
	} else if (ours && !in_kernel && thread) {
		chain->count = 0;
		add_user_frames(resolver, sample, thread, chain);
		/* A precise event's address can be in another function than the registers'. */
		if (!chain->count || chain->frames[0].function != code->function)
			start_chain(chain, code);
	}
}

/* Gives a cell the stack of a chain with script frames, which may have taken its function's place.
 */
static void set_script_stack(struct resolver *resolver, struct cell *cell, struct call_chain *chain)
{
	uint32_t location = script_chain_user_frame(chain, resolver->names).location;

	if (!resolver->with_stacks)
		script_chain_shorten(chain, resolver->names);
	cell->location = chain->frames[0].location;
	cell->caller = cell->caller ? location : 0;
	cell->stack = stack_table_add(&resolver->stacks, chain->frames, chain->count, chain->whole);
}

static void take_script_sample(struct resolver *resolver, const struct record_sample *sample,
			       struct sampled_thread *thread, struct script_cell *found,
			       const struct code_address *code, const struct script_stack *frames)
{
	struct script_watch *watch = thread->process->runtime.watch;
	struct script_weights *weights = &resolver->script_weights;
	struct cell *cell = &found->cell;
	bool instant = sample->flags & SAMPLE_INSTANT;
	struct call_chain chain;

	if (instant || resolver->with_stacks) {
		find_chain(resolver, sample, thread, code, &chain);
	} else {
		start_chain(&chain, code);
		if (cell->caller)
			call_chain_add(&chain, address_cache_user(resolver->addresses, thread,
								  sample->user_ip, true));
	}
	/* A precise event's address is from a little before the registers. */
	chain.frames[0].location = code->location;
	if (script_chain_join(&chain, resolver->script_names, thread->process, frames))
		set_script_stack(resolver, cell, &chain);
	else if (resolver->with_stacks)
		cell->stack =
			stack_table_add(&resolver->stacks, chain.frames, chain.count, chain.whole);
	if (instant) {
		vec_push(&weights->instant, *found);
		return;
	}
	cell->weight = cell_events(resolver->interval, cell);
	if (watch && script_watch_sample(watch, sample->time_ns))
		vec_push(&weights->ordinary, *found);
	else
		cell_table_add(&resolver->cells, cell, found->read_pid);
}

/* Without stacks, the small copy still leads from a stub or the runtime to the function that it
 * works for. Returns that much of a stack, or 0. */
static uint32_t find_short_stack(struct resolver *resolver, const struct record_sample *sample,
				 struct sampled_thread *thread, const struct code_address *code)
{
	const struct names *names = resolver->names;
	bool in_kernel = sample->flags & SAMPLE_KERNEL;
	struct call_chain chain;

	if (!sample->stack_bytes || script_chain_is_script(names, code->function))
		return 0;
	start_chain(&chain, code);
	chain.count = in_kernel;
	add_user_frames(resolver, sample, thread, &chain);
	script_chain_shorten(&chain, names);
	return chain.count && chain.frames[0].function == code->function &&
			       script_chain_is_script(names, chain.frames[chain.count - 1].function)
		       ? stack_table_add(&resolver->stacks, chain.frames, chain.count, chain.whole)
		       : 0;
}

/* `instant` is NULL for an ordinary sample. */
static void take_sample(struct resolver *resolver, const struct record_sample *sample,
			const struct script_sample *instant)
{
	struct cell cell = {
		.cpu = sample->cpu, .lane = sample->lane, .samples = 1, .weight = sample->weight
	};
	struct sampled_thread *thread = NULL;

	if (!identify(resolver, sample, &thread, &cell.task))
		return;
	struct code_address code = find_code(resolver, thread, sample);
	/* The thread, if the user part of the sample is of the program that it runs now. */
	struct sampled_thread *user = thread && !thread->process->loading ? thread : NULL;

	cell.location = code.location;
	if (sample->flags & SAMPLE_KERNEL && user && sample->user_ip)
		cell.caller = find_sampled_code(resolver, user, sample, sample->user_ip).location;
	uint32_t read_pid = thread && thread->process->read ? thread->process->read->pid : 0;
	const struct process_runtime *runtime = user ? &user->process->runtime : NULL;

	/* It was taken of an earlier program. */
	if (instant && !(runtime && script_watch_took(runtime->watch, instant)))
		return;
	if (runtime && process_runtime_has_scripts(runtime)) {
		take_script_sample(resolver, sample, user,
				   &(struct script_cell){ cell, sample->pid, user->tid, read_pid },
				   &code, instant ? instant->frames : NULL);
		return;
	}
	if (resolver->with_stacks) {
		struct call_chain chain;

		find_chain(resolver, sample, user, &code, &chain);
		cell.stack =
			stack_table_add(&resolver->stacks, chain.frames, chain.count, chain.whole);
	} else if (user && runtime_stepper_serves(user->process)) {
		cell.stack = find_short_stack(resolver, sample, user, &code);
	}
	cell_table_add(&resolver->cells, &cell, read_pid);
}

static void take_instant_samples(struct resolver *resolver, const struct record_interval *record)
{
	const struct instant_source *source = resolver->options.instants;
	AUTO(script_samples_deinit) struct script_samples samples = { 0 };

	script_reader_take(resolver->scripts, record->origin_ns + record->interval->end_ns,
			   &samples);
	vec_each (sample, &samples)
		take_sample(resolver, sample->record, sample);
	script_weights_settle(&resolver->script_weights, record->interval->plan,
			      source && source->fair_to_short_threads, &resolver->cells);
}

/* A server that was asked for by its pid may be idle now, and its first request should be seen. */
static void watch_script(void *context, struct sampled_thread *thread)
{
	struct resolver *resolver = context;

	if (thread->tid != thread->process->pid || !tasks_examine(&resolver->tasks, thread))
		return;
	tasks_find_runtime(&resolver->tasks, thread, resolver->scripts);
	if (thread->process->runtime.watch &&
	    process_runtime_has_scripts(&thread->process->runtime))
		script_watch_sample(thread->process->runtime.watch, 0);
}

static void name_waiting_thread(void *context, struct sampled_thread *thread)
{
	struct resolver *resolver = context;

	if (thread->named_at != resolver->tasks.interval ||
	    thread->named_generation != thread->process->generation)
		name_thread(resolver, thread);
}

static void unwind_waiting_thread(void *context, struct sampled_thread *thread,
				  const struct user_state *state, uint64_t time_ns,
				  struct call_chain *chain)
{
	struct resolver *resolver = context;
	struct thread_code code = { resolver->addresses, thread };
	uint64_t pc = registers_get(&state->registers, registers_abi(&state->registers)->pc);

	resolver->tasks.time_ns = time_ns;
	tasks_confirm_program(&resolver->tasks, thread, pc);
	/* That it was there is worth a read of its mappings. */
	address_cache_user(resolver->addresses, thread, pc, true);
	name_waiting_thread(resolver, thread);
	struct unwinder unwinder = { resolver->rules,
				     { find_user_code, &code },
				     runtime_stepper_for(resolver->stepper, thread->process,
							 time_ns) };

	unwind_blocked(&resolver->frame_search, &unwinder, resolver->names, state, chain);
	if (!chain->count || !process_runtime_has_scripts(&thread->process->runtime))
		return;
	AUTO_FREE struct script_stack *frames =
		script_watch_take_blocked(thread->process->runtime.watch, thread->tid, time_ns);

	script_chain_join(chain, resolver->script_names, thread->process, frames);
}

static void begin_waits(struct resolver *resolver, const struct record_interval *record)
{
	struct wait_namer namer = { name_waiting_thread, unwind_waiting_thread, resolver };

	if (!resolver->waits && resolver->wants_waits)
		resolver->waits =
			wait_table_new(&resolver->polling, &resolver->tasks, &resolver->stacks,
				       namer, record->origin_ns + record->interval->start_ns);
}

bool resolver_collect_waits(struct resolver *resolver, struct wait_request request,
			    struct error *err)
{
	if (resolver->wants_waits || !poller_check(resolver->options.kernel, err))
		return resolver->wants_waits;
	resolver->polling = (struct poller_options){ (struct kernel *)resolver->options.kernel,
						     request.budget, request.unprivileged };
	if (resolver->scripts)
		resolver->polling.helper = script_reader_helper(resolver->scripts);
	resolver->wants_waits = true;
	return true;
}

void resolver_end_waits(struct resolver *resolver)
{
	wait_table_free(TAKE(resolver->waits));
}

void resolver_take(struct resolver *resolver, const struct record *record)
{
	struct task_table *tasks = &resolver->tasks;
	const void *body = record;

	switch ((enum record_type)record->type) {
	case RECORD_SAMPLE:
		take_sample(resolver, body, NULL);
		return;
	case RECORD_BEGIN:
		begin_interval(resolver, ((const struct record_interval *)body)->interval);
		begin_waits(resolver, body);
		break;
	case RECORD_END:
		if (resolver->scripts)
			take_instant_samples(resolver, body);
		end_interval(resolver, body);
		break;
	case RECORD_MAP:
		cell_table_undo(&resolver->cells, tasks_map(tasks, body));
		break;
	case RECORD_COMM:
		if (resolver->waits)
			wait_table_catch_up(resolver->waits,
					    ((const struct record_comm *)body)->time_ns);
		cell_table_undo(&resolver->cells, tasks_comm(tasks, body));
		break;
	case RECORD_FORK:
		cell_table_undo(&resolver->cells, tasks_fork(tasks, body));
		break;
	case RECORD_EXIT:
		if (resolver->waits)
			wait_table_exit(resolver->waits, body);
		tasks_exit(tasks, body);
		break;
	case RECORD_KSYMBOL:
		kernel_symbolizer_apply(binary_cache_kernel(tasks->binaries), body);
		address_cache_refresh(resolver->addresses);
		break;
	case RECORD_RESCAN:
		tasks_rescan(tasks);
		if (resolver->scripts && resolver->options.target->pids.count)
			tasks_each_live(tasks, watch_script, resolver);
		break;
	case RECORD_CGROUP:
		tasks_cgroup(tasks, body);
		break;
	}
	totals_take(&resolver->totals, record);
}

struct resolver *resolver_new(const struct resolver_options *options)
{
	struct resolver *resolver = mem_new(1, sizeof *resolver);

	resolver->options = *options;
	resolver->sizer.sizes = options->stack_sizes;
	tasks_init(&resolver->tasks,
		   options->source ? options->source : live_source_new(options->kernel),
		   options->target, options->binaries);
	if (options->runtimes)
		resolver->scripts = script_reader_new(resolver->tasks.source, options->instants);
	cell_table_init(&resolver->cells);
	totals_init(&resolver->totals, &options->totals, &resolver->tasks, name_for_totals,
		    resolver);
	open_names(resolver, 0);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	resolver_end_waits(resolver);
	close_names(resolver);
	cell_table_deinit(&resolver->cells);
	totals_deinit(&resolver->totals);
	tasks_deinit(&resolver->tasks);
	if (resolver->scripts)
		script_reader_free(resolver->scripts);
	script_weights_deinit(&resolver->script_weights);
	if (!resolver->options.source)
		free(resolver->tasks.source);
	free(resolver);
}
