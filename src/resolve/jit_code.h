/* The names of one program's JIT code: from its jitdump, its perf map, or those of the process that
 * it was forked from. Code that has none yet gets a placeholder, which may be named late. */
#pragma once

#include "samptop/model/late_names.h"
#include "samptop/resolve/task_source.h"
#include "samptop/symbols/binary.h"

struct jit_code;

/* What is known of the program just now. */
struct jit_owner {
	struct task_origin origin;
	/* The process's name, and the path of the jitdump that it maps or NULL. */
	const char *program, *dump;
	/* It has exited, or turned to another program. */
	bool ended;
	/* That of the sample in hand, on the clock of the records. */
	uint64_t time_ns;
};

/* Reads nothing yet. */
struct jit_code *jit_code_new(struct task_source *source);
/* For a child of `parent`, which has the code that is named so far. NULL if there is none. */
struct jit_code *jit_code_fork(struct jit_code *parent, const struct jit_owner *parents);
void jit_code_unref(struct jit_code *code);

/* Catches up with the files, which may appear, grow or be rewritten. Cheap to repeat. Returns a
 * number that changes with the answers. */
uint32_t jit_code_update(struct jit_code *code, const struct jit_owner *owner);
/* Whether it has not been updated for so long that its memory is better freed. */
bool jit_code_is_idle(const struct jit_code *code);

/* The function at an address. Always an answer, which lasts until the next call. */
void jit_code_symbol(struct jit_code *code, uint64_t address, struct symbol *out);
/* The number that stands for an unnamed address, or 0 if there are too many. A new one is the next
 * after `*last`. */
uint32_t jit_code_placeholder(struct jit_code *code, uint64_t address, uint32_t *last);
/* Looks at the files once more, and appends the placeholders that they now name. */
void jit_code_find_late_names(struct jit_code *code, const struct jit_owner *owner,
			      struct late_names *out);
