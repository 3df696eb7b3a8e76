/* Walks a thread's frames. There are two sources: the copy of the top of its stack, and the chain
 * of return addresses that the kernel found by following frame pointers. That chain skips the
 * caller of every function without a frame, and is noise once a function has used the register for
 * something else, so each of its links is taken only where the unwind tables vouch for it. */
#include "samptop/unwind/unwinder.h"

#include <string.h>

#define ADDRESS_MASK (machine_abis[HOST_MACHINE].address_mask)

struct frame_registers {
	uint64_t values[REG_COUNT];
	unsigned known; /* a bit each */
};

static bool knows(const struct frame_registers *frame, enum reg reg)
{
	return frame->known >> reg & 1;
}

static void learn(struct frame_registers *frame, enum reg reg, uint64_t value)
{
	frame->values[reg] = value;
	frame->known |= 1U << reg;
}

struct stack_walk {
	struct rule_cache *rules;
	struct code_finder finder;
	struct frame_registers frame;
	/* The frame was stopped at any instruction, rather than at a call. */
	bool interrupted;
	unsigned word_size;
	const unsigned char *stack;
	uint64_t stack_start, stack_size;
	/* The rest of the kernel's chain, while it starts at this frame's frame pointer. */
	const uint64_t *chain, *chain_end;
};

static inline bool load(const struct stack_walk *walk, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - walk->stack_start;
	uint32_t half;

	if (offset >= walk->stack_size || walk->stack_size - offset < walk->word_size)
		return false;
	if (walk->word_size == sizeof *value) {
		memcpy(value, walk->stack + offset, sizeof *value);
	} else {
		memcpy(&half, walk->stack + offset, sizeof half);
		*value = half;
	}
	return true;
}

static inline bool follow(const struct stack_walk *walk, struct reg_rule reg_rule, uint64_t *value)
{
	if (reg_rule.kind == REG_RULE_NONE || !knows(&walk->frame, reg_rule.base))
		return false;
	*value = walk->frame.values[reg_rule.base] + (uint64_t)reg_rule.offset;
	if (reg_rule.kind == REG_RULE_LOAD && !load(walk, *value, value))
		return false;
	*value += (uint64_t)reg_rule.addend;
	return true;
}

/* Whether the caller has this frame's value of a register. In an epilogue, tables go on naming the
 * slot that it was popped from, which is by then below the stack pointer. */
static bool is_unchanged(struct reg_rule reg_rule, enum reg reg)
{
	if (reg_rule.kind == REG_RULE_LOAD)
		return reg_rule.base == REG_SP && reg_rule.offset < 0;
	return reg_rule.kind == REG_RULE_SUM && reg_rule.base == reg && !reg_rule.offset;
}

/* Whether the frame pointer points at this frame's record of its caller's frame pointer and return
 * address. */
static bool has_frame_record(const struct stack_walk *walk, const struct cfi_rule *rule)
{
	struct reg_rule fp = rule->regs[REG_FP], pc = rule->regs[REG_PC];
	const struct frame_registers *frame = &walk->frame;

	if (fp.kind != REG_RULE_LOAD)
		return false;
	if (fp.base == REG_FP)
		return fp.offset == 0;
	if (fp.base != REG_SP || pc.kind != REG_RULE_LOAD || pc.base != REG_SP ||
	    pc.offset != (int64_t)fp.offset + walk->word_size)
		return false;
	/* Arm's tables say where the record is, but not whether the register points there. Its
	 * calling convention asks for that by the time of a call. */
	if (knows(frame, REG_SP) && knows(frame, REG_FP))
		return frame->values[REG_FP] == frame->values[REG_SP] + (uint64_t)fp.offset;
	return HAS_LINK_REGISTER && !walk->interrupted;
}

static inline void recover(const struct stack_walk *walk, const struct cfi_rule *rule,
			   bool recorded, enum reg reg, struct frame_registers *caller)
{
	struct reg_rule reg_rule = rule->regs[reg];
	uint64_t value;

	if ((reg == REG_FP || reg == REG_EXTRA) && is_unchanged(reg_rule, reg))
		reg_rule = (struct reg_rule){ REG_RULE_SUM, reg };
	/* A function that realigns its stack keeps a copy of the return address there. */
	if (recorded && (reg == REG_FP || reg == REG_PC))
		reg_rule = reg_rule_from_record(reg, walk->word_size);
	if (follow(walk, reg_rule, &value))
		learn(caller, reg, value);
}

static struct frame_registers find_caller(const struct stack_walk *walk,
					  const struct cfi_rule *rule, bool recorded)
{
	struct frame_registers caller = { 0 };

	recover(walk, rule, recorded, REG_SP, &caller);
	recover(walk, rule, recorded, REG_FP, &caller);
	recover(walk, rule, recorded, REG_PC, &caller);
	if (!HAS_LINK_REGISTER || rule->flags & CFI_SIGNAL)
		recover(walk, rule, recorded, REG_EXTRA, &caller);
	return caller;
}

/* Moves on to the caller's frame, if there is a sure way. */
static bool step(struct stack_walk *walk, const struct cfi_rule *rule)
{
	struct frame_registers *frame = &walk->frame;
	struct reg_rule saved_fp = rule->regs[REG_FP];
	bool recorded = has_frame_record(walk, rule);

	if (recorded && saved_fp.base == REG_SP && knows(frame, REG_FP))
		learn(frame, REG_SP, frame->values[REG_FP] - (uint64_t)saved_fp.offset);
	if (recorded && knows(frame, REG_FP) && knows(frame, REG_SP) &&
	    frame->values[REG_FP] < frame->values[REG_SP])
		return false;
	struct frame_registers caller = find_caller(walk, rule, recorded);

	if (recorded && walk->chain < walk->chain_end) {
		learn(&caller, REG_PC, *walk->chain++);
	} else if (!is_unchanged(saved_fp, REG_FP) &&
		   !(knows(&caller, REG_FP) && knows(frame, REG_FP) &&
		     caller.values[REG_FP] == frame->values[REG_FP])) {
		walk->chain = walk->chain_end;
	}
	caller.values[REG_PC] &= ADDRESS_MASK;
	walk->interrupted = rule->flags & CFI_SIGNAL;
	/* Stacks grow down, but a signal handler may have one of its own. */
	if (!walk->interrupted && knows(&caller, REG_SP) && knows(frame, REG_SP) &&
	    caller.values[REG_SP] < frame->values[REG_SP])
		return false;
	*frame = caller;
	return knows(&caller, REG_PC);
}

static unsigned dwarf_number(const struct machine_abi *machine, enum reg reg)
{
	const unsigned numbers[] = { machine->sp, machine->fp, machine->link ? machine->link : 3,
				     machine->pc };

	return numbers[reg];
}

static void take_registers(struct stack_walk *walk, const struct registers *registers)
{
	walk->frame.known = 0;
	for (enum reg reg = 0; reg < REG_COUNT; reg++) {
		unsigned number = dwarf_number(registers_abi(registers), reg);

		if (registers_know(registers, number))
			learn(&walk->frame, reg, registers->values[number]);
	}
}

static enum step_result ask_stepper(struct stack_walk *walk, struct frame_stepper stepper,
				    const struct user_state *state, bool first,
				    struct call_chain *chain)
{
	struct unwind_frame frame = { state->registers, walk->interrupted };

	if (!first)
		frame.registers.known = 0;
	for (enum reg reg = 0; reg < REG_COUNT; reg++)
		if (knows(&walk->frame, reg))
			registers_set(&frame.registers,
				      dwarf_number(registers_abi(&frame.registers), reg),
				      walk->frame.values[reg]);
	enum step_result result = stepper.step(stepper.context, &frame, &state->stack, chain);

	if (result == STEP_DONE) {
		take_registers(walk, &frame.registers);
		walk->interrupted = frame.interrupted;
		walk->chain = walk->chain_end;
	}
	return result;
}

static struct code_address *code_at(const struct stack_walk *walk, uint64_t address)
{
	return walk->finder.find(walk->finder.context, address);
}

static struct code_address *code_of_frame(const struct stack_walk *walk)
{
	uint64_t address = walk->frame.values[REG_PC];

	/* A handler returns to the very start of the code that ends a signal. */
	if (HAS_LINK_REGISTER && !walk->interrupted) {
		struct code_address *code = code_at(walk, address);

		if (rule_cache_get(walk->rules, code, walk->word_size)->flags & CFI_SIGNAL)
			return code;
	}
	/* What follows a call may be another function, if the call never returns. */
	return code_at(walk, address - !walk->interrupted);
}

static int32_t read_call_distance(const struct code_address *code)
{
	enum { X86_CALL = 0xe8 };
	struct __attribute__((packed)) {
		uint8_t opcode;
		int32_t distance;
	} call;
	bool read = code->binary &&
		    binary_read(code->binary, code->offset + 1 - sizeof call, &call, sizeof call);

	return read && call.opcode == X86_CALL ? call.distance : 0;
}

/* The function that is called just before a return address; 0 if the code does not say. */
static uint32_t called_before(const struct stack_walk *walk, uint64_t address)
{
	struct code_address *code = code_at(walk, address - 1);

	if (code->call_distance == CALL_UNREAD)
		code->call_distance = read_call_distance(code);
	return code->call_distance
		       ? code_at(walk, address + (uint64_t)code->call_distance)->function
		       : 0;
}

/* A function without tables, such as Go's or a JIT compiler's, may have been stopped where it has
 * no frame. Corrects the guess that it has one, and returns false if there is no telling. */
static bool check_guess(const struct stack_walk *walk, uint32_t function, struct cfi_rule *rule)
{
	const uint64_t *registers = walk->frame.values;
	uint64_t recorded = 0, top = 0;

	if (!knows(&walk->frame, REG_SP))
		return false;
	if (walk->chain < walk->chain_end)
		recorded = *walk->chain;
	else
		follow(walk, rule->regs[REG_PC], &recorded);
	if (HAS_LINK_REGISTER) {
		uint64_t link = registers[REG_EXTRA] & ADDRESS_MASK;

		/* Unless it was saved, or set by a call made here, it is all there is. */
		if (link != (recorded & ADDRESS_MASK) &&
		    code_at(walk, link - 1)->function != function)
			*rule = rule_without_frame(walk->word_size, 0);
		return true;
	}
	uint32_t recorded_callee = called_before(walk, recorded);

	if (recorded_callee == function || registers[REG_FP] == registers[REG_SP])
		return true;
	load(walk, registers[REG_SP], &top);
	unsigned pushed = top == registers[REG_FP] ? walk->word_size : 0;

	load(walk, registers[REG_SP] + pushed, &top);
	if (called_before(walk, top) != function)
		return !recorded_callee && !code_at(walk, top - 1)->function;
	*rule = rule_without_frame(walk->word_size, pushed);
	return true;
}

void unwind(const struct unwinder *unwinder, const struct user_state *state,
	    struct call_chain *chain)
{
	struct stack_walk walk = {
		unwinder->rules,
		unwinder->finder,
		.interrupted = true,
		.word_size = registers_abi(&state->registers)->word_size,
		.stack = state->stack.bytes,
		.stack_start = state->stack.start,
		.stack_size = state->stack.size,
		.chain = state->returns,
		.chain_end = state->returns ? state->returns + state->return_count : NULL,
	};

	take_registers(&walk, &state->registers);
	chain->whole = false;
	chain->needed_bytes = UINT32_MAX;
	chain->asked_bytes = 0;
	for (size_t first = chain->count;;) {
		size_t count = chain->count;
		enum step_result result = unwinder->stepper.step
						  ? ask_stepper(&walk, unwinder->stepper, state,
								count == first, chain)
						  : STEP_NOT_MINE;

		if (chain->count > count && result == STEP_DONE)
			continue;
		if (chain->count > count)
			return;
		struct code_address *code = code_of_frame(&walk);
		struct chain_frame frame = { code->function, code->location,
					     knows(&walk.frame, REG_SP) ? walk.frame.values[REG_SP]
									: 0 };

		if (!code->function || !call_chain_push(chain, frame) || result != STEP_NOT_MINE)
			return;
		struct cfi_rule rule = *rule_cache_get(walk.rules, code, walk.word_size);

		chain->whole = rule.flags & CFI_OUTERMOST;
		if (chain->whole)
			return;
		if (rule.flags & CFI_GUESSED && walk.interrupted &&
		    !check_guess(&walk, code->function, &rule))
			return;
		if (!step(&walk, &rule))
			return;
	}
}
