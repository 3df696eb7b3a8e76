#include "keys.h"

#include <string.h>
#include <strings.h>

#include "samptop/base/text.h"

bool function_is_named(const char *wanted, const char *name)
{
	return text_starts_with(name, wanted) && strchr("(", name[strlen(wanted)]);
}

static bool path_ends_in(const char *wanted, const char *path)
{
	size_t length = strlen(path), tail = strlen(wanted);

	return tail < length && path[length - tail - 1] == '/' && text_ends_with(path, wanted);
}

#define BY_CODE (BY_FUNCTION | BY_LINE)

const struct key_kind key_kinds[KEY_COUNT] = {
	[KEY_THREAD] = { "Thread", "The thread's name", "-threads", BY_THREAD | BY_THREAD_NAME,
			 .is_text = true },
	[KEY_PROCESS] = { "Process", "The main thread's name when the sample was taken",
			  "-processes", BY_PROCESS | BY_THREAD, .is_text = true },
	[KEY_TID] = { "TID", "The thread's id", "-threads", BY_THREAD, .is_id = true },
	[KEY_PID] = { "PID", "The process's id", "-processes", BY_PROCESS | BY_THREAD,
		      .is_id = true },
	[KEY_CGROUP] = { "Cgroup", "The cgroup's path", "-cgroups", BY_CGROUP, .is_text = true },
	[KEY_CONTAINER] = { "Container", "The container, where the cgroup's path holds one",
			    "-cgroups", BY_CGROUP, .is_text = true },
	[KEY_FILE] = { "File", "The source file of the innermost inlined location", "-lines",
		       BY_LINE, .is_text = true, .stands_for = path_ends_in },
	[KEY_LINE] = { "Line", "The line in that file", "-lines", BY_LINE },
	[KEY_FUNCTION] = { "Function", "The symbol that contains the address", "-functions",
			   BY_CODE, .is_text = true, .stands_for = function_is_named },
	[KEY_MODULE] = { "Module", "The base name of the program or library", "-modules",
			 BY_MODULE | BY_CODE, .is_text = true },
	[KEY_CPU] = { "CPU", "The CPU's number", "-cpu", BY_CPU },
};

unsigned keys_of_query(const struct query *query)
{
	unsigned keys = 0;

	for (enum key key = 0; key < KEY_COUNT; key++)
		if (key_kinds[key].views & query->keys && !(key_kinds[key].is_id && query->by_name))
			keys |= KEY_BIT(key);
	return keys;
}

static bool refuse_column(const char *name, struct error *err)
{
	struct nearest nearest = { .wanted = name };
	AUTO(strbuf_deinit) struct strbuf known = { 0 };

	for (enum key key = 0; key < KEY_COUNT; key++) {
		nearest_offer(&nearest, key_kinds[key].name);
		strbuf_format(&known, "%s, ", key_kinds[key].name);
	}
	nearest_offer(&nearest, "Event");
	if (nearest.best)
		return error_usage(err, "no key column '%s'; did you mean %s?", name, nearest.best);
	return error_usage(err, "no key column '%s'; rows are selected by %sEvent or EventId", name,
			   strbuf_text(&known));
}

static bool add_condition(struct conditions *conditions, enum key key, char *value,
			  struct error *err)
{
	uint64_t number = UINT32_MAX;

	if (!key_kinds[key].is_text) {
		value = text_trim(value);
		if (*value && (!text_to_u64(value, &number) || number >= UINT32_MAX))
			return error_usage(err, "%s takes a number, such as 1234 or 0x4d2",
					   key_kinds[key].name);
	}
	vec_push(&conditions->list, (struct condition){ key, text_safe(value), (uint32_t)number });
	conditions->keys |= KEY_BIT(key);
	return true;
}

static bool parse_condition(struct conditions *conditions, const char *text, struct error *err)
{
	AUTO_FREE char *copy = str_dup(text);
	char *value = strchr(copy, '=');

	if (!value)
		return error_usage(err, "expected COL=VALUE, such as Process=nginx");
	*value++ = '\0';
	const char *name = text_trim(copy);

	if (strcasecmp(name, "Event") == 0 || strcasecmp(name, "EventId") == 0) {
		strlist_add(&conditions->events, text_trim(value));
		return true;
	}
	for (enum key key = 0; key < KEY_COUNT; key++)
		if (strcasecmp(name, key_kinds[key].name) == 0)
			return add_condition(conditions, key, value, err);
	return refuse_column(name, err);
}

bool conditions_parse(struct conditions *conditions, const struct strlist *where, struct error *err)
{
	for (size_t i = 0; where && i < where->count; i++)
		if (!parse_condition(conditions, where->items[i], err))
			return error_wrap(err, "--where %s", where->items[i]);
	return true;
}

void conditions_deinit(struct conditions *conditions)
{
	vec_each (condition, &conditions->list)
		free(condition->text);
	vec_deinit(&conditions->list);
	strlist_deinit(&conditions->events);
}

bool conditions_allow_text(const struct conditions *conditions, enum key key, const char *text)
{
	const struct key_kind *kind = &key_kinds[key];

	if (!(conditions->keys & KEY_BIT(key)))
		return true;
	vec_each (condition, &conditions->list) {
		if (condition->key != key)
			continue;
		if (strcmp(condition->text, text) == 0 || (*condition->text && kind->stands_for &&
							   kind->stands_for(condition->text, text)))
			return true;
	}
	return false;
}

bool conditions_allow_number(const struct conditions *conditions, enum key key, uint32_t number)
{
	if (!(conditions->keys & KEY_BIT(key)))
		return true;
	vec_each (condition, &conditions->list)
		if (condition->key == key && condition->number == number)
			return true;
	return false;
}
