/* What the functions in a blocked thread's stack say of its wait, by their names and modules. */
#pragma once

#include "samptop/model/waits.h"

/* A wait's function is the innermost that is CODE_OWN. */
enum code_owner { CODE_OWN, CODE_RUNTIME, CODE_C_LIBRARY, CODE_KERNEL };

/* Where the lock keeps its holder. */
enum holder_kind { HOLDER_UNKNOWN, HOLDER_IN_MUTEX, HOLDER_IN_RWLOCK, HOLDER_IN_RUNTIME };

/* The waits that a rule speaks of. */
enum rule_scope {
	ON_FUTEX,
	/* A futex that is waited for as glibc does for its plain locks. */
	ON_CONTENDED_FUTEX,
	ON_ANY_CALL,
};

struct reason_rule {
	/* Patterns, as for fnmatch(). */
	const char *module, *function;
	enum wait_reason reason;
	enum holder_kind holder;
	enum rule_scope scope;
};

/* A rule counts within so many frames of the innermost that is CODE_OWN. The innermost rule wins.
 */
enum { RULE_REACH = 8 };

enum code_owner code_owner_of(const struct names *names, uint32_t function);
/* NULL if it says nothing. */
const struct reason_rule *reason_rule_of(const struct names *names, uint32_t function);
