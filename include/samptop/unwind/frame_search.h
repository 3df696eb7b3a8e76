/* Unwinds a thread of which only the stack pointer and program counter are known, as of one that is
 * blocked. Where the unwinder cannot do without the frame pointer or the link register, it searches
 * the whole stack for the frame's record, and takes only one that the code vouches for. */
#pragma once

#include "samptop/unwind/unwinder.h"

enum { FRAME_SEARCH_SLOTS = 512 };

/* How often searches have failed, by location. It serves one `struct names`, and starts zeroed. */
struct frame_search {
	struct frame_search_slot {
		uint32_t location, failures;
	} slots[FRAME_SEARCH_SLOTS];
};

/* Replaces the frames of `chain`. */
void unwind_blocked(struct frame_search *search, const struct unwinder *unwinder,
		    const struct names *names, const struct user_state *state,
		    struct call_chain *chain);
