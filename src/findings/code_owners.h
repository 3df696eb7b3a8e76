/* Tells the user's own code from that of libraries, runtimes and the kernel. */
#pragma once

#include "samptop/findings/findings.h"
#include "samptop/query/timed_cells.h"

/* From the best to the worst for a finding to name. */
enum frame_owner {
	OWNER_USER,
	/* Installed for many programs: in the system's folders, or by a package manager. */
	OWNER_LIBRARY,
	/* The user's too, but without a name. */
	OWNER_UNNAMED,
	OWNER_RUNTIME,
	/* Which the user never calls by name. */
	OWNER_INTERPRETER,
	OWNER_C_LIBRARY,
	OWNER_KERNEL,
	/* No code at all, or the code that every thread starts in. */
	OWNER_NONE,
};

#define ENTRY_PAGE_FAULTS "page faults"
#define ENTRY_INTERRUPTS "interrupts"

struct frame_verdict {
	enum frame_owner owner;
	/* If the kernel is entered there: the system call or one of the two above. Else NULL. */
	const char *entry;
};

struct frame_verdict code_owners_judge(struct code_owners *owners, const struct names *names,
				       const struct cell_frame *frame);
