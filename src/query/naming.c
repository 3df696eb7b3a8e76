#include "naming.h"

#include <string.h>

#include "container.h"

/* Names only grow, so what was worked out for them stays true. */
#define cover(vec, wanted, keep)                                                                   \
	do {                                                                                       \
		size_t kept_ = (keep) ? (vec)->count : 0, wanted_ = (wanted);                      \
		vec_reserve(vec, wanted_);                                                         \
		if (wanted_ > kept_)                                                               \
			memset((vec)->items + kept_, 0, (wanted_ - kept_) * sizeof *(vec)->items); \
		(vec)->count = wanted_;                                                            \
	} while (0)

static bool needs(const struct naming *naming, unsigned keys)
{
	return (naming->keys | naming->conditions->keys) & keys;
}

void naming_use(struct naming *naming, const struct names *names)
{
	bool same = naming->serial == names_serial(names);

	naming->names = names;
	naming->serial = names_serial(names);
	cover(&naming->tasks, names_count(names, NAMES_TASKS), same);
	cover(&naming->modules, names_count(names, NAMES_MODULES), same);
	cover(&naming->functions, names_count(names, NAMES_FUNCTIONS), same);
	cover(&naming->stacks, names_count(names, NAMES_STACKS), same);
	if (needs(naming, LINE_KEYS))
		cover(&naming->lines, names_count(names, NAMES_LOCATIONS), same);
}

void naming_deinit(struct naming *naming)
{
	vec_deinit(&naming->tasks);
	vec_deinit(&naming->modules);
	vec_deinit(&naming->functions);
	vec_deinit(&naming->lines);
	vec_deinit(&naming->stacks);
}

void naming_prefetch(const struct naming *naming, uint32_t task, uint32_t function)
{
	const struct names *names = naming->names;

	if (needs(naming, KEY_BIT(KEY_THREAD)) && !naming->tasks.items[task].known)
		__builtin_prefetch(names_string(names, names_task(names, task)->thread));
	if (needs(naming, KEY_BIT(KEY_FUNCTION)) && !naming->functions.items[function].known)
		__builtin_prefetch(names_string(names, names_function(names, function)->name));
}

/* Empty for a key that neither rows nor conditions have, which saves a miss of the cache. */
static const char *text_of(const struct naming *naming, enum key key, uint32_t string)
{
	return needs(naming, KEY_BIT(key)) ? names_string(naming->names, string) : "";
}

static uint32_t text_value(struct naming *naming, enum key key, const char *text)
{
	return naming->keys & KEY_BIT(key) ? rows_add_string(naming->rows, text) : 0;
}

static uint32_t number_value(const struct naming *naming, enum key key, uint32_t number)
{
	return naming->keys & KEY_BIT(key) ? number + 1 : 0;
}

static void name_task(struct naming *naming, uint32_t id, struct named_task *named)
{
	const struct task *task = names_task(naming->names, id);
	const char *cgroup = names_string(naming->names, task->cgroup);
	AUTO_FREE char *container =
		needs(naming, KEY_BIT(KEY_CONTAINER)) ? container_name(cgroup) : NULL;
	const char *texts[TASK_KEY_COUNT] = {
		[KEY_THREAD] = text_of(naming, KEY_THREAD, task->thread),
		[KEY_PROCESS] = text_of(naming, KEY_PROCESS, task->process),
		[KEY_CGROUP] = cgroup,
		[KEY_CONTAINER] = container ? container : "",
	};
	const uint32_t numbers[TASK_KEY_COUNT] = {
		[KEY_TID] = id ? task->tid : UINT32_MAX,
		[KEY_PID] = id ? task->pid : UINT32_MAX,
	};

	*named = (struct named_task){ .known = true, .allowed = true, .tid = task->tid };
	for (unsigned key = 0; key < TASK_KEY_COUNT; key++)
		named->allowed &=
			texts[key] ? conditions_allow_text(naming->conditions, key, texts[key])
				   : conditions_allow_number(naming->conditions, key, numbers[key]);
	for (unsigned key = 0; named->allowed && key < TASK_KEY_COUNT; key++)
		named->values[key] = texts[key] ? text_value(naming, key, texts[key])
						: number_value(naming, key, numbers[key]);
}

const struct named_task *naming_task(struct naming *naming, uint32_t task)
{
	struct named_task *named = &naming->tasks.items[task];

	if (!named->known)
		name_task(naming, task, named);
	return named;
}

static const struct named_function *naming_module(struct naming *naming, uint32_t id)
{
	struct named_function *named = &naming->modules.items[id];

	if (named->known)
		return named;
	const struct module *module = names_module(naming->names, id);
	const char *name = names_string(naming->names, module->name);

	named->known = true;
	named->allowed = conditions_allow_text(naming->conditions, KEY_MODULE, name);
	named->module = text_value(naming, KEY_MODULE, name);
	named->code = (struct code_facts){
		.path = text_value(naming, KEY_MODULE, names_string(naming->names, module->path)),
		.advice =
			text_value(naming, KEY_MODULE, names_string(naming->names, module->advice)),
		.module_flags = (uint16_t)module->flags,
	};
	return named;
}

const struct named_function *naming_function(struct naming *naming, uint32_t id)
{
	struct named_function *named = &naming->functions.items[id];

	if (named->known)
		return named;
	const struct function *function = names_function(naming->names, id);
	const char *name = text_of(naming, KEY_FUNCTION, function->name);

	*named = *naming_module(naming, function->module);
	named->allowed &= conditions_allow_text(naming->conditions, KEY_FUNCTION, name);
	if (named->allowed || naming->names_all)
		named->function = text_value(naming, KEY_FUNCTION, name);
	named->code.function_flags = (uint16_t)function->flags;
	return named;
}

const struct named_line *naming_line(struct naming *naming, uint32_t location)
{
	static const struct named_line unneeded = { .known = true, .allowed = true };

	if (!needs(naming, LINE_KEYS))
		return &unneeded;
	struct named_line *named = &naming->lines.items[location];

	if (named->known)
		return named;
	struct source_line source = names_line(naming->names, location);
	const char *file = source.file ? source.file : "";
	/* Line 0 is DWARF's word for code that belongs to no line. */
	uint32_t line = source.line ? source.line : UINT32_MAX;

	naming->lines_pending |= source.state == LINE_NOT_ASKED;
	named->known = true;
	named->allowed = conditions_allow_text(naming->conditions, KEY_FILE, file) &&
			 conditions_allow_number(naming->conditions, KEY_LINE, line);
	named->file = text_value(naming, KEY_FILE, file);
	named->line = number_value(naming, KEY_LINE, line);
	return named;
}

struct named_stack *naming_stack(struct naming *naming, uint32_t id)
{
	struct named_stack *stacks = naming->stacks.items;
	uint32_t top = id;

	while (!stacks[top].known && names_stack(naming->names, top)->caller)
		top = names_stack(naming->names, top)->caller;
	if (!stacks[top].known) {
		uint32_t root = names_stack(naming->names, top)->function;

		stacks[top].known = true;
		stacks[top].cut_off = names_function(naming->names, root)->flags & FUNCTION_CUT_OFF;
	}
	for (uint32_t at = id; at != top; at = names_stack(naming->names, at)->caller) {
		stacks[at].known = true;
		stacks[at].cut_off = stacks[top].cut_off;
	}
	return &stacks[id];
}
