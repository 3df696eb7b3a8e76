/* Turns the numbers of one generation of names into rows' keys, and tests the conditions on them.
 * Each task, function and line is looked at once. */
#pragma once

#include "rows.h"
#include "sieve.h"

struct named_task {
	bool allowed;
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
	uint32_t cut_off : 1;
	/* For the user of the naming: a row plus one. */
	uint32_t row : 31;
};

struct naming {
	struct rows *rows;
	const struct conditions *conditions;
	const struct sieve *sieve;
	/* The keys that rows have. */
	unsigned keys;
	/* Gives values also to what the conditions rule out. */
	bool names_all;
	bool lines_pending;

	const struct names *names;
	uint64_t serial;
	/* Most of a minute's tasks may be long gone, so only those met take room. By task: its
	 * place among those, plus one. */
	VEC(uint32_t) task_places;
	VEC(struct named_task) tasks;
	uint32_t last_task;
	VEC(struct named_function) modules, functions;
	VEC(struct named_line) lines;
	VEC(struct named_stack) stacks;
};

/* The numbers that follow are those of these names. Results last until the next call. */
void naming_use(struct naming *naming, struct names *names);
void naming_deinit(struct naming *naming);

static inline bool naming_needs(const struct naming *naming, unsigned keys)
{
	return (naming->keys | naming->conditions->keys) & keys;
}

/* For the functions below, which are called for every cell. */
void naming_learn_task(struct naming *naming, uint32_t id);
void naming_learn_function(struct naming *naming, uint32_t id);
void naming_learn_line(struct naming *naming, uint32_t location);
void naming_learn_stacks(struct naming *naming);

static inline const struct named_task *naming_task(struct naming *naming, uint32_t id)
{
	if (!naming->task_places.items[id])
		naming_learn_task(naming, id);
	return &naming->tasks.items[naming->task_places.items[id] - 1];
}

static inline const struct named_function *naming_function(struct naming *naming, uint32_t id)
{
	if (!naming->functions.items[id].known)
		naming_learn_function(naming, id);
	return &naming->functions.items[id];
}

static inline const struct named_line *naming_line(struct naming *naming, uint32_t location)
{
	static const struct named_line unneeded = { .known = true, .allowed = true };

	if (!naming_needs(naming, LINE_KEYS))
		return &unneeded;
	if (!naming->lines.items[location].known)
		naming_learn_line(naming, location);
	return &naming->lines.items[location];
}

static inline struct named_stack *naming_stack(struct naming *naming, uint32_t id)
{
	if (id >= naming->stacks.count)
		naming_learn_stacks(naming);
	return &naming->stacks.items[id];
}
