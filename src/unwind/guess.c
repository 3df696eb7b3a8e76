#include "guess.h"

#include <sys/param.h>

#include "fixed_rules.h"
#include "machine_code.h"

/* The largest frame that is searched. */
enum { MAX_SEARCH_BYTES = 4096 };

/* What the code before a supposed return address says of a function. */
enum call_evidence {
	NO_CALL,
	/* It calls another function, which may have jumped on to this one. */
	CALLS_OTHER,
	/* It calls through a pointer or a stub, or is JIT code, or ends a signal. */
	MAY_CALL,
	CALLS_IT,
};

static const char *name_of(const struct stack_walk *walk, uint32_t function)
{
	return names_string(rule_cache_names(walk->unwinder->rules),
			    walk_function(walk, function)->name);
}

static int32_t call_before(const struct stack_walk *walk, uint64_t address)
{
	struct code_address *code = walk_code_at(walk, address - 1);

	if (!code->binary)
		return code->function ? CALL_INDIRECT : CALL_NONE;
	if (code->call_distance == CALL_UNREAD) {
		code->call_distance = machine_code_call(code, walk->frame.registers.machine);
		if (code->call_distance == CALL_NONE &&
		    walk_rule(walk, walk_code_at(walk, address))->flags & CFI_SIGNAL)
			walk_code_at(walk, address - 1)->call_distance = CALL_INDIRECT;
	}
	return walk_code_at(walk, address - 1)->call_distance;
}

/* The code that is called directly just before a return address, or NULL. */
static struct code_address *callee_before(const struct stack_walk *walk, uint64_t address)
{
	int32_t distance = call_before(walk, address);

	return distance == CALL_NONE || distance == CALL_INDIRECT
		       ? NULL
		       : walk_code_at(walk, address + (uint64_t)distance);
}

static enum call_evidence weigh(const struct stack_walk *walk, uint64_t address, uint32_t function)
{
	const struct code_address *callee = callee_before(walk, address);

	if (!callee)
		return call_before(walk, address) == CALL_NONE ? NO_CALL : MAY_CALL;
	if (!callee->function)
		return NO_CALL;
	const char *name = name_of(walk, callee->function), *stub = strstr(name, "@plt");

	/* A name in brackets stands for all of a module's code whose bounds are unknown. */
	if (*name == '[')
		return MAY_CALL;
	if (!stub)
		return callee->function == function ? CALLS_IT : CALLS_OTHER;
	const char *own = name_of(walk, function);
	size_t length = (size_t)(stub - name);

	return strncmp(own, name, length) == 0 && !own[length] ? CALLS_IT : MAY_CALL;
}

/* The return address in the record that the frame pointer points at, or 0. */
static uint64_t recorded_return(struct stack_walk *walk)
{
	uint64_t address = 0;

	if (walk->return_count)
		address = *walk->returns;
	else if (walk_knows(walk, walk->abi->fp))
		walk_load(walk, walk_register(walk, walk->abi->fp) + walk->abi->word_size,
			  &address);
	return address & walk->abi->address_mask;
}

/* Whether the stack is seen to hold no return address from `from` up to the frame pointer. Had a
 * function left the frame pointer as its caller set it, its own return address would be there. */
static bool none_below_record(struct stack_walk *walk, uint64_t from)
{
	uint64_t fp = walk_register(walk, walk->abi->fp), word;

	if (walk->abi->link || !walk_knows(walk, walk->abi->sp) || fp - from > MAX_SEARCH_BYTES)
		return false;
	for (uint64_t at = from; at < fp; at += walk->abi->word_size)
		if (!walk_load(walk, at, &word) || call_before(walk, word) != CALL_NONE)
			return false;
	walk->needed_bytes = walk->reach_bytes;
	return true;
}

/* JIT code cannot be read. A record is not its own if it is plainly that of a compiled function. */
static bool may_be_jit_record(const struct stack_walk *walk, uint64_t recorded)
{
	struct code_address *callee = callee_before(walk, recorded);

	return !callee || walk_rule(walk, callee)->flags & CFI_GUESSED;
}

/* Whether the frame pointer points at this frame's record, and not at one further out. */
static bool owns_record(struct stack_walk *walk, const struct code_address *code,
			const struct cfi_rule *rule)
{
	uint64_t recorded = recorded_return(walk);
	enum call_evidence evidence = weigh(walk, recorded, code->function);

	if (evidence == NO_CALL || evidence == CALLS_IT)
		return evidence == CALLS_IT;
	if (!code->binary)
		return may_be_jit_record(walk, recorded);
	return rule->flags & CFI_FRAME_SET_UP ||
	       none_below_record(walk, walk_register(walk, walk->abi->sp));
}

/* How far above the stack pointer a function's prologue leaves its record. False if that is
 * unknown, and it is then at least so far. */
static bool frame_bytes(const struct stack_walk *walk, const struct code_address *code,
			const struct cfi_rule *rule, uint64_t *bytes)
{
	uint64_t pushed = 0;

	*bytes = 0;
	if (walk->frame.registers.machine != MACHINE_X86_64 || !code->binary ||
	    !machine_code_local_bytes(code, bytes))
		return false;
	for (int i = 0; i < __builtin_popcountll(rule->saved_mask); i++)
		if (rule->saved[i].base == walk->abi->fp && rule->saved[i].offset < 0)
			pushed = MAX(pushed, (uint64_t) - (int64_t)rule->saved[i].offset);
	*bytes += pushed;
	return true;
}

/* Whether all from `sp` up to the record is the frame of the function that an address returns to,
 * with a few arguments. Its variables may hold the return addresses of earlier calls. */
static bool fills_up_to_record(struct stack_walk *walk, uint64_t address, uint64_t sp)
{
	enum { MAX_ARGUMENT_BYTES = 32 };
	bool may_own = weigh(walk, recorded_return(walk),
			     walk_code_at(walk, address - 1)->function) >= MAY_CALL;
	struct code_address *caller = walk_code_at(walk, address - 1);
	const struct cfi_rule *rule = walk_rule(walk, caller);
	uint64_t bytes;

	return may_own && !(rule->flags & CFI_GUESSED) && rule->fp.base == walk->abi->fp &&
	       frame_bytes(walk, caller, rule, &bytes) &&
	       walk_register(walk, walk->abi->fp) - bytes - sp <= MAX_ARGUMENT_BYTES;
}

/* A function may have been stopped where it has no frame, or be a leaf that never has one. */
static bool check_x86_top(struct stack_walk *walk, const struct code_address *code,
			  struct cfi_rule *rule)
{
	const struct machine_abi *abi = walk->abi;
	uint64_t sp = walk_register(walk, abi->sp), fp = walk_register(walk, abi->fp), top;

	if (weigh(walk, recorded_return(walk), code->function) == CALLS_IT)
		return true;
	if (!walk_knows(walk, abi->sp) || !walk_load(walk, sp, &top))
		return false;
	unsigned pushed = walk_knows(walk, abi->fp) && top == fp ? abi->word_size : 0;

	walk_load(walk, sp + pushed, &top);
	enum call_evidence evidence = weigh(walk, top, code->function);

	if (evidence == NO_CALL || fp == sp)
		return owns_record(walk, code, rule);
	/* It may be left from an earlier call, unless no other can be this function's. */
	uint64_t above = sp + pushed + abi->word_size;

	if (evidence != CALLS_IT &&
	    (!code->binary || rule->flags & CFI_FRAME_SET_UP ||
	     !(none_below_record(walk, above) || fills_up_to_record(walk, top, above))))
		return false;
	*rule = rule_without_frame(abi, pushed);
	return true;
}

/* Unless the link register was saved, or set by a call made here, it is all there is. */
static bool check_arm_top(struct stack_walk *walk, const struct code_address *code,
			  struct cfi_rule *rule)
{
	const struct machine_abi *abi = walk->abi;
	uint64_t link = walk_register(walk, abi->link) & abi->address_mask;

	if (!walk_knows(walk, abi->link))
		return false;
	if (link == recorded_return(walk))
		return true;
	if (walk_code_at(walk, link - 1)->function == code->function ||
	    call_before(walk, link) == CALL_NONE)
		return owns_record(walk, code, rule);
	*rule = rule_without_frame(abi, 0);
	rule->sp = (struct reg_rule){ 0 };
	rule->kept_mask = 0;
	return true;
}

/* Some versions of Go change stacks in functions without a frame. The return address of one is out
 * of reach, but the record is its caller's, which the call before the next one names. */
static bool add_owner_of_record(struct stack_walk *walk, const struct code_address *code,
				struct call_chain *chain)
{
	const struct code_address *owner = callee_before(walk, recorded_return(walk));

	return owner && owner->function &&
	       (owner->function == code->function ||
		call_chain_push(chain, (struct chain_frame){ owner->function }));
}

bool guess_check_rule(struct stack_walk *walk, const struct code_address *code,
		      struct cfi_rule *rule, struct call_chain *chain)
{
	if (walk->frame.interrupted)
		return walk->abi->link ? check_arm_top(walk, code, rule)
				       : check_x86_top(walk, code, rule);
	if (rule->flags & CFI_SWITCHES_STACK && !(rule->flags & CFI_FRAME_SET_UP))
		return add_owner_of_record(walk, code, chain);
	return owns_record(walk, code, rule);
}

/* The prologue says where the record is, unless the frame has grown since. Its variables may hold
 * the records of earlier calls, so the search goes only up from there. */
void guess_frame_pointer(struct stack_walk *walk, const struct code_address *code,
			 const struct cfi_rule *rule)
{
	const struct machine_abi *abi = walk->abi;
	uint64_t bytes, address;
	bool exact = frame_bytes(walk, code, rule, &bytes);
	/* Both pointers are aligned at a call. */
	uint64_t first =
		walk_register(walk, abi->sp) + roundup(bytes, walk->frame.interrupted ? 1U : 16U);

	for (uint64_t fp = first;
	     fp - first <= MAX_SEARCH_BYTES && walk_load(walk, fp + abi->word_size, &address);
	     fp += abi->word_size) {
		enum call_evidence evidence =
			weigh(walk, address & abi->address_mask, code->function);

		if (evidence == CALLS_IT || (evidence != NO_CALL && exact && fp == first)) {
			registers_set(&walk->frame.registers, abi->fp, fp);
			return;
		}
	}
}

/* Assembly does so across calls of its own helpers, which leave the register as it was sampled. */
void guess_scratch_register(struct stack_walk *walk, const struct code_address *code,
			    const struct cfi_rule *rule)
{
	struct registers *registers = &walk->frame.registers;
	uint64_t value = registers_get(walk->sampled, rule->sp.base), address;

	if (rule->pc.kind == REG_RULE_LOAD && rule->pc.base == rule->sp.base &&
	    value > walk_register(walk, walk->abi->sp) &&
	    walk_load(walk, value + (uint64_t)rule->pc.offset, &address) &&
	    weigh(walk, address & walk->abi->address_mask, code->function) != NO_CALL)
		registers_set(registers, rule->sp.base, value);
}

/* OpenSSL's SHA-2 does so. It also keeps the pointer in the frame, where it shows by pointing at a
 * return address further up. */
void guess_saved_stack_pointer(struct stack_walk *walk, const struct code_address *code,
			       struct cfi_rule *rule)
{
	unsigned word = walk->abi->word_size;
	uint64_t sp = walk_register(walk, walk->abi->sp), saved, address;

	for (unsigned offset = 0; offset < MAX_SEARCH_BYTES && walk_load(walk, sp + offset, &saved);
	     offset += word) {
		uint64_t slot = saved + (uint64_t)rule->sp.addend - word;

		if (slot - (sp + offset + word) < MAX_SEARCH_BYTES &&
		    walk_load(walk, slot, &address) &&
		    weigh(walk, address, code->function) != NO_CALL) {
			rule->sp.offset = (int32_t)offset;
			return;
		}
	}
}
