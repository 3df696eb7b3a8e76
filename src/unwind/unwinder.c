/* Walks a thread's frames. There are two sources: the copy of the top of its stack, and the chain
 * of return addresses that the kernel found by following frame pointers. That chain skips the
 * caller of every function without a frame, and is noise once a function has used the register for
 * something else, so each of its links is taken only where the unwind tables vouch for it. */
#include "samptop/unwind/unwinder.h"

#include "guess.h"

/* `cfa` is the caller's stack pointer, or NULL. */
static inline bool follow(struct stack_walk *walk, struct reg_rule rule, const uint64_t *cfa,
			  uint64_t *value)
{
	const uint64_t *values = walk->frame.registers.values;

	if (rule.kind == REG_RULE_NONE ||
	    (rule.base == REG_CFA ? !cfa : !walk_knows(walk, rule.base)) ||
	    (rule.scale && !walk_knows(walk, rule.index)))
		return false;
	*value = (rule.base == REG_CFA ? *cfa : values[rule.base]) + (uint64_t)rule.offset +
		 (rule.scale ? rule.scale * values[rule.index] : 0);
	if (rule.kind == REG_RULE_LOAD && !walk_load(walk, *value, value))
		return false;
	*value += (uint64_t)rule.addend;
	return true;
}

/* Whether the caller has this frame's value of a register. In an epilogue, tables go on naming the
 * slot that it was popped from, which is by then below the stack pointer. */
static bool is_unchanged(const struct stack_walk *walk, struct reg_rule rule, unsigned number)
{
	if (rule.kind == REG_RULE_LOAD)
		return rule.base == walk->abi->sp && rule.offset < 0;
	return rule.kind == REG_RULE_SUM && rule.base == number && !rule.offset && !rule.scale;
}

/* Whether the frame pointer points at this frame's record of its caller's frame pointer and return
 * address. */
static bool has_frame_record(const struct stack_walk *walk, const struct cfi_rule *rule)
{
	const struct machine_abi *abi = walk->abi;
	struct reg_rule fp = rule->fp, pc = rule->pc;

	if (fp.kind != REG_RULE_LOAD)
		return false;
	if (fp.base == abi->fp)
		return fp.offset == 0;
	if (fp.base != abi->sp || pc.kind != REG_RULE_LOAD || pc.base != abi->sp ||
	    pc.offset != (int64_t)fp.offset + abi->word_size)
		return false;
	/* Arm's tables and Go's say where the record is, but not whether the register points
	 * there. Their calling conventions ask for that by the time of a call. */
	if (walk_knows(walk, abi->sp) && walk_knows(walk, abi->fp))
		return walk_register(walk, abi->fp) ==
		       walk_register(walk, abi->sp) + (uint64_t)fp.offset;
	return (abi->link || rule->flags & CFI_FRAME_SET_UP) && !walk->frame.interrupted;
}

/* Registers of the caller, which are all worked out before the frame's own are changed. */
struct caller_registers {
	uint64_t known;
	uint64_t values[REGISTER_COUNT];
};

static inline bool recover(struct stack_walk *walk, struct reg_rule rule, unsigned number,
			   struct caller_registers *caller)
{
	unsigned sp = walk->abi->sp;
	bool found = follow(walk, rule, caller->known >> sp & 1 ? &caller->values[sp] : NULL,
			    &caller->values[number]);

	caller->known |= (uint64_t)found << number;
	return found;
}

static inline void recover_preserved(struct stack_walk *walk, struct reg_rule rule, unsigned number,
				     struct caller_registers *caller)
{
	recover(walk, is_unchanged(walk, rule, number) ? reg_rule_sum(number, 0) : rule, number,
		caller);
}

/* Go's table does not tell a prologue or an epilogue, in which the frame pointer is the caller's.
 */
static bool points_past_go_frame(const struct stack_walk *walk, const struct cfi_rule *rule)
{
	const struct machine_abi *abi = walk->abi;

	return rule->flags & CFI_FRAME_SET_UP && walk->frame.interrupted &&
	       walk_register(walk, abi->fp) - walk_register(walk, abi->sp) -
			       (uint64_t)rule->sp.offset <
		       STACK_COPY_MOST;
}

static void recover_by_rule(struct stack_walk *walk, const struct cfi_rule *rule,
			    struct caller_registers *caller)
{
	unsigned fp = walk->abi->fp;
	struct reg_rule saved_fp =
		points_past_go_frame(walk, rule) ? reg_rule_sum(fp, 0) : rule->fp;

	recover_preserved(walk, saved_fp, fp, caller);
	recover(walk, rule->pc, walk->abi->pc, caller);
	walk->needed_bytes = walk->reach_bytes;
	if (!is_unchanged(walk, saved_fp, fp) &&
	    !(caller->known >> fp & 1 && walk_knows(walk, fp) &&
	      caller->values[fp] == walk_register(walk, fp)))
		walk->return_count = 0;
}

/* A function that realigns its stack keeps a copy of the return address in its record. */
static void recover_from_record(struct stack_walk *walk, const struct cfi_rule *rule,
				struct caller_registers *caller)
{
	const struct machine_abi *abi = walk->abi;

	if (!recover(walk, reg_rule_at(abi->fp, 0), abi->fp, caller))
		recover(walk, rule->fp, abi->fp, caller);
	if (walk->return_count) {
		walk->return_count--;
		caller->values[abi->pc] = *walk->returns++;
		caller->known |= UINT64_C(1) << abi->pc;
		return;
	}
	if (!recover(walk, reg_rule_at(abi->fp, abi->word_size), abi->pc, caller))
		recover(walk, rule->pc, abi->pc, caller);
	walk->needed_bytes = walk->reach_bytes;
}

/* Stacks grow down. But a signal handler or a coroutine may have one of its own, which a table must
 * vouch for. */
static bool may_lead_to(const struct stack_walk *walk, const struct cfi_rule *rule, uint64_t sp)
{
	if (!walk_knows(walk, walk->abi->sp) || sp >= walk_register(walk, walk->abi->sp) ||
	    rule->flags & (CFI_SIGNAL | CFI_SWITCHES_STACK))
		return true;
	return !(rule->flags & CFI_GUESSED) && sp - walk->stack.start >= walk->stack.size;
}

/* Moves on to the caller's frame, if there is a sure way. */
static bool step(struct stack_walk *walk, const struct cfi_rule *rule)
{
	const struct machine_abi *abi = walk->abi;
	struct registers *registers = &walk->frame.registers;
	bool recorded = has_frame_record(walk, rule);
	const struct reg_rule *saved = rule->saved;
	struct caller_registers caller;

	if (recorded && rule->fp.base == abi->sp && walk_knows(walk, abi->fp))
		registers_set(registers, abi->sp,
			      registers->values[abi->fp] - (uint64_t)rule->fp.offset);
	walk->met_record |= recorded && walk->reach_bytes <= STACK_COPY_LEAST;
	caller.known = 0;
	if (recover(walk, rule->sp, abi->sp, &caller) &&
	    !may_lead_to(walk, rule, caller.values[abi->sp]))
		return false;
	if (recorded)
		recover_from_record(walk, rule, &caller);
	else
		recover_by_rule(walk, rule, &caller);
	for (uint64_t mask = rule->saved_mask; mask; mask &= mask - 1)
		recover_preserved(walk, *saved++, (unsigned)__builtin_ctzll(mask), &caller);
	registers->known &= rule->kept_mask;
	for (uint64_t mask = caller.known; mask; mask &= mask - 1) {
		unsigned number = (unsigned)__builtin_ctzll(mask);

		registers_set(registers, number, caller.values[number]);
	}
	registers->values[abi->pc] &= abi->address_mask;
	walk->frame.interrupted = rule->flags & CFI_SIGNAL;
	return walk_knows(walk, abi->pc);
}

static bool lacks_frame_pointer(const struct stack_walk *walk, const struct cfi_rule *rule)
{
	const struct machine_abi *abi = walk->abi;

	return rule->fp.kind == REG_RULE_LOAD && rule->fp.base == abi->fp && !rule->fp.offset &&
	       !walk_knows(walk, abi->fp) && walk_knows(walk, abi->sp) && !walk->return_count;
}

static bool lacks_scratch_register(const struct stack_walk *walk, const struct cfi_rule *rule)
{
	unsigned base = rule->sp.base;

	return rule->sp.kind == REG_RULE_SUM && base != walk->abi->sp && !walk_knows(walk, base) &&
	       !(walk->abi->preserved >> base & 1);
}

static bool needs_red_zone(const struct stack_walk *walk, const struct cfi_rule *rule)
{
	return rule->sp.kind == REG_RULE_LOAD && rule->sp.base == walk->abi->sp &&
	       rule->sp.offset < 0 && !rule->sp.scale && walk_knows(walk, walk->abi->sp);
}

/* Steps by the rule of `code`, once what that lacks has been guessed. */
static bool leave_frame(struct stack_walk *walk, struct code_address *found,
			struct call_chain *chain)
{
	const struct cfi_rule *known = walk_rule(walk, found);

	if (!(known->flags & CFI_GUESSED) && !lacks_frame_pointer(walk, known) &&
	    !lacks_scratch_register(walk, known) && !needs_red_zone(walk, known))
		return step(walk, known);
	/* Guessing looks up other code. */
	struct code_address code = *found;
	struct cfi_rule rule = *known;

	if (needs_red_zone(walk, &rule))
		guess_saved_stack_pointer(walk, &code, &rule);
	else if (lacks_scratch_register(walk, &rule))
		guess_scratch_register(walk, &code, &rule);
	else if (!(rule.flags & CFI_GUESSED))
		guess_frame_pointer(walk, &code, &rule);
	else if (!guess_check_rule(walk, &code, &rule, chain))
		return false;
	return step(walk, &rule);
}

static struct code_address *code_of_frame(const struct stack_walk *walk)
{
	uint64_t address = walk_register(walk, walk->abi->pc);

	/* A handler returns to the very start of the code that ends a signal. */
	if (walk->abi->link && !walk->frame.interrupted) {
		struct code_address *code = walk_code_at(walk, address);

		if (walk_rule(walk, code)->flags & CFI_SIGNAL)
			return code;
	}
	/* What follows a call may be another function, if the call never returns. */
	return walk_code_at(walk, address - !walk->frame.interrupted);
}

/* For a function that is outermost by its name: whether one of the program's own has called it. */
static bool leave_for_own_code(struct stack_walk *walk, struct code_address *code,
			       struct call_chain *chain)
{
	uint32_t needed_bytes = walk->needed_bytes;

	if (leave_frame(walk, code, chain)) {
		struct code_address *caller = code_of_frame(walk);

		if (caller->function &&
		    !(walk_function(walk, caller->function)->flags & FUNCTION_UNNAMED) &&
		    !(walk_rule(walk, caller)->flags & (CFI_OUTERMOST | CFI_LIKELY_OUTERMOST)))
			return true;
	}
	walk->needed_bytes = needed_bytes;
	return false;
}

/* Adds the walk's frame, and returns whether it has gone on to another. */
static bool take_frame(struct stack_walk *walk, struct call_chain *chain)
{
	const struct frame_stepper *stepper = &walk->unwinder->stepper;
	size_t count = chain->count;
	enum step_result result =
		stepper->step ? stepper->step(stepper->context, &walk->frame, &walk->stack, chain)
			      : STEP_NOT_MINE;

	if (chain->count > count) {
		walk->return_count = 0;
		return result == STEP_DONE && walk_knows(walk, walk->abi->pc);
	}
	struct code_address *code = code_of_frame(walk);
	struct chain_frame frame = { code->function, code->location,
				     walk_register(walk, walk->abi->sp) };

	if (!code->function || !call_chain_push(chain, frame) || result != STEP_NOT_MINE)
		return false;
	uint64_t flags = walk_rule(walk, code)->flags;

	if (!(flags & (CFI_OUTERMOST | CFI_LIKELY_OUTERMOST)))
		return leave_frame(walk, code, chain);
	chain->whole = flags & CFI_OUTERMOST || !leave_for_own_code(walk, code, chain);
	return !chain->whole;
}

void unwind(const struct unwinder *unwinder, const struct user_state *state,
	    struct call_chain *chain)
{
	struct stack_walk walk = {
		.unwinder = unwinder,
		.abi = registers_abi(&state->registers),
		.sampled = &state->registers,
		.frame = { state->registers, .interrupted = true },
		.stack = state->stack,
		.returns = state->returns,
		.return_count = state->return_count,
	};

	chain->whole = false;
	chain->asked_bytes = 0;
	while (take_frame(&walk, chain))
		continue;
	chain->has_frame_pointers = walk.met_record;
	chain->needed_bytes = chain->whole ? walk.needed_bytes : walk.reach_bytes;
}
