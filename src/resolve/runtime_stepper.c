#include "runtime_stepper.h"

#include <sys/param.h>

#include "samptop/base/mem.h"
#include "samptop/resolve/resolver.h"

/* For the frame itself, and the native ones that start a thread. */
enum { SPARE_STACK_BYTES = 2048 };

struct runtime_stepper {
	struct stopped_thread thread;
	struct script_names *names;
	struct task_source *source;
	const struct process *process;
	struct script_stack frames;
};

static uint64_t now_ns(const struct stopped_thread *thread)
{
	struct task_source *source = ((const struct runtime_stepper *)thread)->source;

	return MAX(thread->stopped_ns, source->ops->now_ns(source));
}

struct runtime_stepper *runtime_stepper_new(struct script_names *names, struct task_source *source)
{
	struct runtime_stepper *stepper = mem_new(1, sizeof *stepper);

	stepper->thread.now_ns = now_ns;
	stepper->names = names;
	stepper->source = source;
	return stepper;
}

void runtime_stepper_free(struct runtime_stepper *stepper)
{
	vec_deinit(&stepper->frames);
	free(stepper);
}

bool runtime_stepper_serves(const struct process *process)
{
	return process->runtime.ops && process->runtime.ops->step && !process->runtime.problem;
}

bool runtime_stepper_owns(const struct process *process, uint64_t address)
{
	const struct runtime *runtime = process->runtime.runtime;

	return runtime && runtime->ops->step && runtime->ops->owns(runtime, address);
}

static struct chain_frame name_frame(struct runtime_stepper *stepper,
				     const struct script_frame *frame, uint64_t sp)
{
	struct chain_frame named =
		script_names_add(stepper->names, stepper->process->generation, frame);

	named.sp = sp;
	return named;
}

/* Leaves what could be read in `stepper->frames`. */
static bool read_frames(struct runtime_stepper *stepper, struct unwind_frame *frame,
			const struct stack_copy *stack)
{
	struct runtime *runtime = stepper->process->runtime.runtime;

	stepper->frames.count = 0;
	stepper->thread.stack = stack;
	return runtime->ops->step(runtime, frame, &stepper->thread, &stepper->frames);
}

/* Where the copy ends too soon, there is no telling by how much. */
static void ask_for_stack(struct call_chain *chain, const struct stack_copy *stack, uint64_t sp,
			  bool stepped)
{
	uint64_t depth = sp - stack->start, bytes = depth + SPARE_STACK_BYTES;

	if (depth > stack->size)
		return;
	if (!stepped && bytes > stack->size)
		bytes = 4 * stack->size;
	chain->asked_bytes = (uint32_t)MAX(
		chain->asked_bytes, MIN(MAX(bytes, STACK_COPY_SMALL), (uint64_t)STACK_COPY_MOST));
}

static enum step_result step(void *context, struct unwind_frame *frame,
			     const struct stack_copy *stack, struct call_chain *chain)
{
	struct runtime_stepper *stepper = context;
	const struct machine_abi *abi = registers_abi(&frame->registers);
	uint64_t sp = registers_get(&frame->registers, abi->sp);

	if (!runtime_stepper_owns(stepper->process, registers_get(&frame->registers, abi->pc)))
		return STEP_NOT_MINE;
	bool stepped = read_frames(stepper, frame, stack);

	ask_for_stack(chain, stack, sp, stepped);
	if (!stepper->frames.count) {
		call_chain_push(chain, script_names_not_read(stepper->names->names,
							     stepper->process->runtime.ops));
		return STEP_CANNOT;
	}
	vec_each (script, &stepper->frames)
		stepped &= call_chain_push(chain, name_frame(stepper, script, sp));
	return stepped ? STEP_DONE : STEP_CANNOT;
}

struct frame_stepper runtime_stepper_for(struct runtime_stepper *stepper,
					 const struct process *process, uint64_t time_ns)
{
	if (!runtime_stepper_serves(process))
		return (struct frame_stepper){ 0 };
	stepper->process = process;
	stepper->thread.stopped_ns = time_ns;
	return (struct frame_stepper){ step, stepper };
}

struct code_address runtime_stepper_code(struct runtime_stepper *stepper,
					 const struct process *process,
					 const struct record_sample *sample, uint64_t address)
{
	struct user_state state;

	user_state_of_sample(&state, sample);
	struct unwind_frame frame = { state.registers, .interrupted = true };

	/* A precise event's address is from a little before the registers. */
	registers_set(&frame.registers, registers_abi(&frame.registers)->pc, address);
	runtime_stepper_for(stepper, process, sample->time_ns);
	read_frames(stepper, &frame, &state.stack);
	struct chain_frame named =
		stepper->frames.count
			? name_frame(stepper, stepper->frames.items, 0)
			: script_names_not_read(stepper->names->names, process->runtime.ops);

	return (struct code_address){ .function = named.function, .location = named.location };
}

static void look_for_runtime(void *found, const struct record_map *map, const char *path)
{
	(void)map;
	*(bool *)found |= runtime_is_stepped(basename(path));
}

void resolver_foresee_runtimes(const struct kernel *kernel, const struct target *target,
			       const char *program, struct stack_sizes *sizes)
{
	bool found = program && runtime_is_stepped(basename(program));

	for (size_t i = 0; target && !target->command && i < target->pids.count; i++)
		procfs_each_map(proc_process(kernel->proc, target->pids.items[i]), look_for_runtime,
				&found);
	if (found) {
		atomic_store(&sizes->bytes[STACKS_NONE], STACK_COPY_LEAST);
		atomic_store(&sizes->bytes[STACKS_FP], STACK_COPY_SMALL);
	}
}
