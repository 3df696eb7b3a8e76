#include "samptop/model/event.h"

#include <ctype.h>
#include <string.h>

#include "samptop/base/mem.h"
#include "samptop/base/vec.h"

static const struct {
	const char *alias, *name;
} aliases[] = {
	{ "Clockticks", "cycles" },
	{ "CPU_CLK_UNHALTED.CORE", "cycles" },
	{ "cpu-cycles", "cycles" },
	{ "Instructions Retired", "instructions" },
	{ "INST_RETIRED.ANY", "instructions" },
	{ "branch-instructions", "branches" },
	{ "idle-cycles-frontend", "stalled-cycles-frontend" },
	{ "idle-cycles-backend", "stalled-cycles-backend" },
	{ "faults", "page-faults" },
	{ "cs", "context-switches" },
	{ "migrations", "cpu-migrations" },
};

static int normalize(char letter)
{
	return letter == '.' ? ':' : tolower((unsigned char)letter);
}

static bool begins_with(const char *name, const char *prefix)
{
	for (; *prefix; name++, prefix++)
		if (normalize(*name) != normalize(*prefix))
			return false;
	return true;
}

/* A name with its alias replaced: `generic`, which may be empty, and then `rest`. */
struct plain_name {
	const char *generic, *rest;
};

static struct plain_name make_plain(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		size_t length = strlen(aliases[i].alias);

		if (begins_with(name, aliases[i].alias) && (!name[length] || name[length] == ':'))
			return (struct plain_name){ aliases[i].name, name + length };
	}
	return (struct plain_name){ "", name };
}

static int next_letter(struct plain_name *name)
{
	return normalize(*(*name->generic ? name->generic++ : name->rest++));
}

const char *event_unalias(const char *name)
{
	struct plain_name plain = make_plain(name);

	return *plain.generic && !*plain.rest ? plain.generic : name;
}

bool event_same_name(const char *a, const char *b)
{
	struct plain_name plain_a = make_plain(a), plain_b = make_plain(b);

	for (int letter; (letter = next_letter(&plain_a)) == next_letter(&plain_b);)
		if (!letter)
			return true;
	return false;
}

bool event_stands_in_for(const char *name, const char *wanted)
{
	struct plain_name plain = make_plain(name);
	const char *letters = strrchr(name, ':');

	if (!letters || !letters[1] || letters[1 + strspn(letters + 1, "pP")] ||
	    !event_same_name(wanted, "cycles"))
		return false;
	return *plain.generic ? plain.rest == letters && strcmp(plain.generic, "cycles") == 0
			      : begins_with(name, "cycles") && name + strlen("cycles") == letters;
}

void catalog_deinit(struct catalog *catalog)
{
	vec_each (entry, catalog) {
		free(entry->name);
		free(entry->source);
		free(entry->description);
		free(entry->problem);
	}
	vec_deinit(catalog);
}
