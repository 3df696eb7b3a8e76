/* Turns the numbers of one generation of names into rows' keys, and tests the conditions on them.
 * Each task, function and line is looked at once. */
#pragma once

#include "rows.h"

struct named_task {
	bool known, allowed;
	uint32_t tid;
	uint32_t values[TASK_KEY_COUNT];
};

/* Also for a module, which leaves `function` 0. */
struct named_function {
	bool known, allowed;
	uint32_t module, function;
	struct code_facts code;
};

struct named_line {
	bool known, allowed;
	uint32_t file, line;
};

struct named_stack {
	bool known, cut_off;
	/* For the user of the naming: a row plus one. */
	uint32_t row;
};

struct naming {
	struct rows *rows;
	const struct conditions *conditions;
	/* The keys that rows have. */
	unsigned keys;
	/* Gives values also to what the conditions rule out. */
	bool names_all;
	bool lines_pending;

	const struct names *names;
	uint64_t serial;
	VEC(struct named_task) tasks;
	VEC(struct named_function) modules, functions;
	VEC(struct named_line) lines;
	VEC(struct named_stack) stacks;
};

/* The numbers that follow are those of these names. Results last until the next call. */
void naming_use(struct naming *naming, const struct names *names);
void naming_deinit(struct naming *naming);

/* Starts to fetch into the cache the names that have not been looked at yet. */
void naming_prefetch(const struct naming *naming, uint32_t task, uint32_t function);
const struct named_task *naming_task(struct naming *naming, uint32_t task);
const struct named_function *naming_function(struct naming *naming, uint32_t id);
const struct named_line *naming_line(struct naming *naming, uint32_t location);
struct named_stack *naming_stack(struct naming *naming, uint32_t id);
