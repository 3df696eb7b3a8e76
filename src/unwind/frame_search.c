/* A frame's locals are full of records that earlier calls have left behind, and those lead to the
 * thread's start as well as the true one does. So looking like a record is not enough. */
#include "samptop/unwind/frame_search.h"

#include <string.h>
#include <sys/param.h>

#include "machine_code.h"
#include "samptop/base/text.h"

enum { WORD = 8, RECORD_BYTES = 16, MAX_FUNCTION_BYTES = 16384, MAX_FAILURES = 8 };
enum { ARM_INSTRUCTION = 4, MAX_FRAME_BYTES = 4096 };

struct record_search {
	const struct unwinder *unwinder;
	const struct names *names;
	const struct user_state *state;
	const struct machine_abi *abi;
	struct call_chain *chain;
	/* The frame at which the walk ended, and how many there were with it. */
	struct chain_frame stuck;
	size_t count;
};

/* What comes before a return address. */
struct found_call {
	bool is_call;
	uint64_t return_address;
	/* 0 unless the call is direct. */
	uint64_t target;
};

static struct code_address code_at(const struct record_search *search, uint64_t address)
{
	return *search->unwinder->finder.find(search->unwinder->finder.context, address);
}

/* What the code before a return address is. */
static struct found_call call_before(const struct record_search *search, uint64_t address)
{
	struct code_address code = code_at(search, address - 1);
	int32_t distance = code.binary ? machine_code_call(&code, search->state->registers.machine)
				       : CALL_NONE;

	if (distance == CALL_NONE || (search->abi->link && address % ARM_INSTRUCTION))
		return (struct found_call){ 0 };
	return (struct found_call){ true, address,
				    distance == CALL_INDIRECT ? 0 : address + (uint64_t)distance };
}

static struct found_call call_of_record(const struct record_search *search, uint64_t record)
{
	uint64_t address;

	return stack_copy_read(&search->state->stack, record + WORD, WORD, &address)
		       ? call_before(search, address & search->abi->address_mask)
		       : (struct found_call){ 0 };
}

static const char *name_at(const struct record_search *search, uint64_t address)
{
	uint32_t function = code_at(search, address).function;

	return names_string(search->names, names_function(search->names, function)->name);
}

/* Directly, or through its stub in the PLT. */
static bool leads_to(const struct record_search *search, uint64_t target, uint32_t function)
{
	const char *name =
		names_string(search->names, names_function(search->names, function)->name);
	const char *called = target ? name_at(search, target) : "";

	return target &&
	       (code_at(search, target).function == function ||
		(text_starts_with(called, name) && !strcmp(called + strlen(name), "@plt")));
}

static void restart(const struct record_search *search, const struct user_state *state)
{
	search->chain->count = 0;
	unwind(search->unwinder, state, search->chain);
}

/* Returns whether that frame pointer gets the walk further. */
static bool try_record(const struct record_search *search, uint64_t record)
{
	struct user_state state = *search->state;

	registers_set(&state.registers, search->abi->fp, record);
	restart(search, &state);
	return search->chain->count > search->count;
}

/* The nearest record of a direct call of the stuck function itself. */
static bool search_by_callee(const struct record_search *search)
{
	const struct stack_copy *stack = &search->state->stack;

	for (uint64_t record = roundup(search->stuck.sp, WORD); record - stack->start < stack->size;
	     record += WORD)
		if (leads_to(search, call_of_record(search, record).target,
			     search->stuck.function) &&
		    try_record(search, record) && search->chain->whole)
			return true;
	return false;
}

/* Where a `bl` at that address leads, or 0. */
static uint64_t arm_target(uint32_t instruction, uint64_t address)
{
	int64_t words = (int32_t)(instruction << 6) / 64;

	return instruction >> 26 == 0x25 ? address + (uint64_t)(words * ARM_INSTRUCTION) : 0;
}

/* Counts the calls of the stuck function in the Arm function that begins there, and gives the last
 * byte of one. */
static unsigned find_call_sites(const struct record_search *search, uint64_t start, uint64_t *site)
{
	struct code_address code = code_at(search, start);
	uint32_t instructions[MAX_FUNCTION_BYTES / ARM_INSTRUCTION];
	unsigned count = 0;
	struct fde fde;

	if (!code.binary || binary_find_fde(code.binary, code.offset, &fde) != FDE_FOUND ||
	    fde.address != fde.start || fde.end - fde.start > sizeof instructions ||
	    !binary_read(code.binary, code.offset, instructions, fde.end - fde.start))
		return 0;
	for (size_t i = 0; i < (fde.end - fde.start) / ARM_INSTRUCTION; i++) {
		uint64_t address = start + i * ARM_INSTRUCTION;

		if (!leads_to(search, arm_target(instructions[i], address), search->stuck.function))
			continue;
		*site = address + ARM_INSTRUCTION - 1;
		count++;
	}
	return count;
}

/* Goes on at a call of the stuck leaf, which mostly leaves the stack pointer as it found it. */
static bool resume_at(const struct record_search *search, uint64_t call_site)
{
	struct user_state state = *search->state;

	registers_set(&state.registers, search->abi->pc, call_site);
	search->chain->count = 1;
	unwind(search->unwinder, &state, search->chain);
	return search->chain->whole;
}

/* Whether a frame of the chain holds a return address that follows a call, and leads to the next.
 */
static bool was_called(const struct record_search *search, size_t index)
{
	const struct chain_frame *frame = &search->chain->frames[index];

	if (index + 1 >= search->chain->count)
		return index < search->chain->count;
	for (uint64_t slot = frame->sp; slot < frame[1].sp && slot - frame->sp < MAX_FRAME_BYTES;
	     slot += WORD) {
		struct found_call call = call_of_record(search, slot - WORD);

		if (call.is_call &&
		    code_at(search, call.return_address - 1).location == frame[1].location)
			return true;
	}
	return false;
}

/* Goes on in the function that a record returns to, with the nearest stack pointer that fits. */
static bool resume_above(const struct record_search *search, uint64_t record, uint64_t call_site)
{
	struct user_state state = *search->state;
	size_t count = search->chain->count;
	uint64_t above = 0;

	if (stack_copy_read(&state.stack, record, WORD, &above))
		registers_set(&state.registers, search->abi->fp, above);
	registers_set(&state.registers, search->abi->pc, call_site);
	for (uint64_t sp = roundup(record + RECORD_BYTES, RECORD_BYTES);
	     sp <= above && sp - record < MAX_FRAME_BYTES; sp += RECORD_BYTES) {
		registers_set(&state.registers, search->abi->sp, sp);
		search->chain->count = count;
		unwind(search->unwinder, &state, search->chain);
		if (search->chain->whole && was_called(search, count))
			return true;
	}
	return false;
}

/* Takes the function that a call leads to for the stuck leaf's caller. */
static bool try_leaf_caller(const struct record_search *search, uint64_t record,
			    struct found_call call)
{
	uint64_t site = 0;
	unsigned sites = call.target ? find_call_sites(search, call.target, &site) : 0;
	struct code_address caller = call.target ? code_at(search, sites == 1 ? site : call.target)
						 : (struct code_address){ 0 };

	if (sites && resume_at(search, site)) {
		search->chain->frames[1].location = caller.location;
		return true;
	}
	search->chain->count = 1;
	call_chain_add(search->chain, &caller);
	return resume_above(search, record, call.return_address - ARM_INSTRUCTION);
}

/* An Arm leaf keeps its return address in a register. Its caller's is the nearest on the stack, and
 * the call before that names the caller. */
static bool search_above_leaf(const struct record_search *search)
{
	const struct stack_copy *stack = &search->state->stack;

	for (uint64_t slot = search->stuck.sp; slot - stack->start < stack->size; slot += WORD) {
		struct found_call call = call_of_record(search, slot - WORD);

		if (call.is_call && try_leaf_caller(search, slot - WORD, call))
			return true;
	}
	return false;
}

static bool search_record(const struct record_search *search)
{
	return (search->abi->link && search->count == 1 && search_above_leaf(search)) ||
	       search_by_callee(search);
}

void unwind_blocked(struct frame_search *search, const struct unwinder *unwinder,
		    const struct names *names, const struct user_state *state,
		    struct call_chain *chain)
{
	struct record_search at = { unwinder, names, state, registers_abi(&state->registers),
				    chain };

	restart(&at, state);
	if (chain->whole || !chain->count || at.abi->word_size != WORD)
		return;
	at.count = chain->count;
	at.stuck = chain->frames[chain->count - 1];
	struct frame_search_slot *slot = &search->slots[at.stuck.location % FRAME_SEARCH_SLOTS];

	if (slot->location != at.stuck.location)
		*slot = (struct frame_search_slot){ at.stuck.location };
	if (!at.stuck.sp || slot->failures == MAX_FAILURES)
		return;
	if (search_record(&at)) {
		slot->failures = 0;
		return;
	}
	slot->failures++;
	restart(&at, state);
}
