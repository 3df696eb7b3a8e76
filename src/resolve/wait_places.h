/* Finds in a stack the code that asked to wait, and what the stack says of the reason. */
#pragma once

#include "samptop/wait/code_rules.h"
#include "samptop/wait/timesheet.h"

/* What the rules say of each function of one `struct names`. Zeroed but for that, it is empty. */
struct wait_places {
	struct names *names;
	VEC(struct function_verdict) verdicts;
	/* By stack: the role of the last socket that was waited for there and was listed. */
	VEC(uint8_t) socket_roles;
};

/* A place in the code: a stack, and the location in its innermost function. */
struct wait_code {
	uint32_t stack, location;
};

void wait_places_deinit(struct wait_places *places);
/* Leaves out the innermost frames that are the kernel's, the C library's or a runtime's. */
struct wait_code wait_places_own_code(struct wait_places *places, struct wait_code innermost);
/* The cause's flags. Most connections of one request end before they are listed, and take the role
 * of those before them in the same stack. */
uint32_t wait_places_flags(struct wait_places *places, uint32_t stack,
			   const struct wait_cause *cause);
/* Sets all of `place` but its task and holder, and says where the lock keeps that. The stack may be
 * 0. */
enum holder_kind wait_places_find(struct wait_places *places, struct wait_code innermost,
				  const struct wait_cause *cause, struct wait_place *place);
