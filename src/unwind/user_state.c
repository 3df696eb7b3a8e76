#include "samptop/unwind/user_state.h"

void user_state_of_sample(struct user_state *state, const struct record_sample *sample)
{
	const uint64_t *chain = sample->data + sample->kernel_frames;
	const uint64_t *values = chain + sample->user_frames;
	struct registers *registers = &state->registers;

	registers_from_perf(registers, sample->machine, sample->flags & SAMPLE_ABI_32,
			    sample->register_mask, values);
	const struct machine_abi *machine = registers_abi(registers);
	uint64_t ip = sample->flags & SAMPLE_KERNEL ? sample->user_ip : sample->ip;

	/* The chain begins with the address of the sample itself. */
	if (!registers_know(registers, machine->pc))
		registers_set(registers, machine->pc, sample->user_frames ? *chain : ip);
	state->returns = chain + 1;
	state->return_count = sample->user_frames ? sample->user_frames - 1U : 0;
	state->stack = (struct stack_copy){
		values + __builtin_popcountll(sample->register_mask),
		registers_get(registers, machine->sp),
		registers_know(registers, machine->sp) ? sample->stack_bytes : 0,
	};
}
