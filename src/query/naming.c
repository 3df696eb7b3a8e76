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

void naming_use(struct naming *naming, struct names *names)
{
	bool same = naming->serial == names_serial(names);

	naming->names = names;
	naming->serial = names_serial(names);
	words_use(&naming->rows->words, names);
	if (!same)
		naming->tasks.count = naming->stacks.count = 0;
	cover(&naming->task_places, names_count(names, NAMES_TASKS), same);
	cover(&naming->modules, names_count(names, NAMES_MODULES), same);
	cover(&naming->functions, names_count(names, NAMES_FUNCTIONS), same);
	if (naming_needs(naming, LINE_KEYS))
		cover(&naming->lines, names_count(names, NAMES_LOCATIONS), same);
}

void naming_deinit(struct naming *naming)
{
	vec_deinit(&naming->task_places);
	vec_deinit(&naming->tasks);
	vec_deinit(&naming->modules);
	vec_deinit(&naming->functions);
	vec_deinit(&naming->lines);
	vec_deinit(&naming->stacks);
}

/* Neither of these looks at a string that it has no use for, which saves a miss of the cache. */
static bool allows(const struct naming *naming, enum key key, uint32_t string)
{
	return !(naming->conditions->keys & KEY_BIT(key)) ||
	       conditions_allow_text(naming->conditions, key, names_string(naming->names, string));
}

static uint32_t string_value(struct naming *naming, enum key key, uint32_t string)
{
	return naming->keys & KEY_BIT(key) ? words_borrow(&naming->rows->words, string) : 0;
}

static uint32_t text_value(struct naming *naming, enum key key, const char *text)
{
	return naming->keys & KEY_BIT(key) ? words_add(&naming->rows->words, text) : 0;
}

static uint32_t number_value(const struct naming *naming, enum key key, uint32_t number)
{
	return naming->keys & KEY_BIT(key) ? number + 1 : 0;
}

/* Whether two tasks differ in nothing that the query asks about, as a forking server's children. */
static bool are_alike(const struct naming *naming, uint32_t a, uint32_t b)
{
	const struct task *one = names_task(naming->names, a),
			  *other = names_task(naming->names, b);

	return one->thread == other->thread && one->process == other->process &&
	       one->cgroup == other->cgroup &&
	       !naming_needs(naming, KEY_BIT(KEY_TID) | KEY_BIT(KEY_PID));
}

static void name_task(struct naming *naming, uint32_t id, struct named_task *named)
{
	const struct conditions *conditions = naming->conditions;
	const struct task *task = names_task(naming->names, id);
	uint32_t tid = id ? task->tid : UINT32_MAX, pid = id ? task->pid : UINT32_MAX;
	AUTO_FREE char *found = naming_needs(naming, KEY_BIT(KEY_CONTAINER))
					? container_name(names_string(naming->names, task->cgroup))
					: NULL;
	const char *container = found ? found : "";

	named->allowed =
		!conditions->keys || (conditions_allow_number(conditions, KEY_TID, tid) &&
				      conditions_allow_number(conditions, KEY_PID, pid) &&
				      allows(naming, KEY_THREAD, task->thread) &&
				      allows(naming, KEY_PROCESS, task->process) &&
				      allows(naming, KEY_CGROUP, task->cgroup) &&
				      conditions_allow_text(conditions, KEY_CONTAINER, container));
	if (!named->allowed)
		return;
	named->values[KEY_THREAD] = string_value(naming, KEY_THREAD, task->thread);
	named->values[KEY_PROCESS] = string_value(naming, KEY_PROCESS, task->process);
	named->values[KEY_TID] = number_value(naming, KEY_TID, tid);
	named->values[KEY_PID] = number_value(naming, KEY_PID, pid);
	named->values[KEY_CGROUP] = string_value(naming, KEY_CGROUP, task->cgroup);
	named->values[KEY_CONTAINER] = text_value(naming, KEY_CONTAINER, container);
}

void naming_learn_task(struct naming *naming, uint32_t id)
{
	struct named_task named = { 0 };

	if (naming->tasks.count && are_alike(naming, id, naming->last_task))
		named = naming->tasks.items[naming->tasks.count - 1];
	else
		name_task(naming, id, &named);
	named.tid = names_task(naming->names, id)->tid;
	vec_push(&naming->tasks, named);
	naming->task_places.items[id] = (uint32_t)naming->tasks.count;
	naming->last_task = id;
}

static const struct named_function *naming_module(struct naming *naming, uint32_t id)
{
	struct named_function *named = &naming->modules.items[id];

	if (named->known)
		return named;
	const struct module *module = names_module(naming->names, id);

	named->known = true;
	named->allowed = allows(naming, KEY_MODULE, module->name);
	named->module = string_value(naming, KEY_MODULE, module->name);
	named->code = (struct code_facts){
		.path = string_value(naming, KEY_MODULE, module->path),
		.advice = string_value(naming, KEY_MODULE, module->advice),
		.module_flags = (uint16_t)module->flags,
	};
	return named;
}

void naming_learn_function(struct naming *naming, uint32_t id)
{
	struct named_function *named = &naming->functions.items[id];
	const struct function *function = names_function(naming->names, id);

	named->known = true;
	if (!sieve_passes(naming->sieve, naming->names, id))
		return;
	*named = *naming_module(naming, function->module);
	named->allowed = named->allowed && allows(naming, KEY_FUNCTION, function->name);
	if (named->allowed || naming->names_all)
		named->function = string_value(naming, KEY_FUNCTION, function->name);
	named->code.function_flags = (uint16_t)function->flags;
}

void naming_learn_line(struct naming *naming, uint32_t location)
{
	struct named_line *named = &naming->lines.items[location];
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
}

/* One pass in order is quicker than a walk to the root of each stack that is asked for. */
void naming_learn_stacks(struct naming *naming)
{
	const struct names *names = naming->names;
	uint32_t count = names_count(names, NAMES_STACKS);
	struct named_stack *named = vec_reserve(&naming->stacks, count);

	for (uint32_t id = naming->stacks.count; id < count; id++) {
		struct stack stack = *names_stack(names, id);
		bool cut_off = stack.caller ? named[stack.caller].cut_off
					    : names_function(names, stack.function)->flags &
						      FUNCTION_CUT_OFF;

		named[id] = (struct named_stack){ cut_off };
	}
	naming->stacks.count = count;
}
