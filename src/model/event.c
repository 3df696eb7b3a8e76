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

static int fold(char letter)
{
	return letter == '.' ? ':' : tolower((unsigned char)letter);
}

/* What is left of `name` after `prefix`, or NULL if it does not begin so. */
static const char *skip_prefix(const char *name, const char *prefix)
{
	for (; *prefix; name++, prefix++)
		if (fold(*name) != fold(*prefix))
			return NULL;
	return name;
}

static bool same_spelling(const char *a, const char *b)
{
	const char *rest = skip_prefix(a, b);

	return rest && !*rest;
}

/* The generic name for an alias at the start of `name`, and in `rest` any modifiers after it. */
static const char *split_alias(const char *name, const char **rest)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		const char *after = skip_prefix(name, aliases[i].alias);

		if (after && (!*after || *after == ':')) {
			*rest = after;
			return aliases[i].name;
		}
	}
	*rest = name;
	return "";
}

const char *event_unalias(const char *name)
{
	const char *rest, *generic = split_alias(name, &rest);

	return *generic && !*rest ? generic : name;
}

bool event_same_name(const char *a, const char *b)
{
	const char *a_rest, *a_generic = split_alias(a, &a_rest);
	const char *b_rest, *b_generic = split_alias(b, &b_rest);

	if (*a_generic && *b_generic)
		return strcmp(a_generic, b_generic) == 0 && same_spelling(a_rest, b_rest);
	a_rest = skip_prefix(a_rest, b_generic);
	b_rest = skip_prefix(b_rest, a_generic);
	return a_rest && b_rest && same_spelling(a_rest, b_rest);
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
