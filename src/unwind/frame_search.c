/* A frame's locals are full of records that earlier calls have left behind, and those lead to the
 * thread's start as well as the true one does. So looking like a record is not enough. */
#include "samptop/unwind/frame_search.h"

#include <string.h>
#include <sys/param.h>

#include "machine_code.h"
#include "samptop/base/text.h"

enum { WORD = 8, RECORD_BYTES = 16, MAX_FUNCTION_BYTES = 16384, MAX_FAILURES = 8 };
enum { ARM_INSTRUCTION = 4, ARM_MAX_ARGUMENT_BYTES = 256 };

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

/* In the Arm function that begins there: its only call of the stuck one, else its beginning. */
static uint64_t find_call_site(const struct record_search *search, uint64_t start)
{
	struct code_address code = code_at(search, start);
	uint32_t instructions[MAX_FUNCTION_BYTES / ARM_INSTRUCTION];
	uint64_t site = 0;
	struct fde fde;

	if (!code.binary || binary_find_fde(code.binary, code.offset, &fde) != FDE_FOUND ||
	    fde.address != fde.start || fde.end - fde.start > sizeof instructions ||
	    !binary_read(code.binary, code.offset, instructions, fde.end - fde.start))
		return start;
	for (size_t i = 0; i < (fde.end - fde.start) / ARM_INSTRUCTION; i++) {
		uint64_t address = start + i * ARM_INSTRUCTION;

		if (leads_to(search, arm_target(instructions[i], address), search->stuck.function))
			site = site ? start : address + ARM_INSTRUCTION - 1;
	}
	return site ? site : start;
}

/* Goes on in the function that a record returns to, whose own record tells its stack pointer but
 * for the room that it keeps for arguments. */
static bool resume_above(const struct record_search *search, uint64_t record, uint64_t call_site)
{
	struct user_state state = *search->state;
	size_t count = search->chain->count;
	uint64_t above = 0;

	stack_copy_read(&state.stack, record, WORD, &above);
	registers_set(&state.registers, search->abi->pc, call_site);
	registers_set(&state.registers, search->abi->fp, above);
	for (uint64_t room = 0; room <= ARM_MAX_ARGUMENT_BYTES && above > record + room;
	     room += RECORD_BYTES) {
		registers_set(&state.registers, search->abi->sp, above - room);
		search->chain->count = count;
		unwind(search->unwinder, &state, search->chain);
		if (search->chain->whole)
			return true;
	}
	return false;
}

/* An Arm leaf keeps its return address in a register. Its caller's record is the nearest, and the
 * call in that names the caller. */
static bool search_above_leaf(const struct record_search *search)
{
	const struct stack_copy *stack = &search->state->stack;

	for (uint64_t record = search->stuck.sp; record - stack->start < stack->size;
	     record += WORD) {
		struct found_call call = call_of_record(search, record);

		if (!call.is_call)
			continue;
		struct code_address caller =
			call.target ? code_at(search, find_call_site(search, call.target))
				    : (struct code_address){ 0 };

		search->chain->frames[0] = search->stuck;
		search->chain->count = 1;
		call_chain_add(search->chain, &caller);
		if (resume_above(search, record, call.return_address - ARM_INSTRUCTION))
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
