/* Unwinds a thread of which only the stack pointer and program counter are known, as of one that is
 * blocked. Where the tables ask for the frame pointer or the link register, it searches the stack
 * for the frame's record, and takes only one that the code vouches for. */
#pragma once

#include "samptop/unwind/unwinder.h"

enum { FRAME_SEARCH_SLOTS = 512 };

/* What earlier searches found, by location. It serves one `struct names`, and starts zeroed. */
struct frame_search {
	struct frame_search_slot {
		uint32_t location;
		/* From the stack pointer to the record, where the prologue fixes that. */
		uint32_t distance;
		bool has_distance;
		uint8_t failures;
	} slots[FRAME_SEARCH_SLOTS];
};

/* Replaces the frames of `chain`. */
void unwind_blocked(struct frame_search *search, const struct unwinder *unwinder,
		    const struct names *names, const struct user_state *state,
		    struct call_chain *chain);
