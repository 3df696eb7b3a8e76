/* Definitions of CPUs, events, groups and ratios: finds them by name, and works out which hold
 * for this CPU. */
#pragma once

#include "processor.h"
#include "samptop/base/error.h"
#include "samptop/model/plan.h"

enum section_kind { KIND_CPU, KIND_EVENT, KIND_GROUP, KIND_RATIO, KIND_COUNT };

enum definition_key {
	KEY_IDS,
	KEY_CODE,
	KEY_COMMON,
	KEY_EVENTS,
	KEY_RATIOS,
	KEY_FALLBACK,
	KEY_FORMULA,
	KEY_STANDBY,
	KEY_WARN_ABOVE,
	KEY_CPU,
	KEY_SMT,
	KEY_HELP,
	KEY_COUNT
};

struct definition_value {
	/* Safe text; NULL if the key was left out. */
	char *text;
	unsigned line, column;
};

/* One section. */
struct definition {
	enum section_kind kind;
	char *name;
	/* The user's file, or NULL for a built-in definition. */
	const char *file;
	unsigned line;
	struct definition_value values[KEY_COUNT];
	/* Whether it holds for this CPU, and for which of its PMUs if not for all. */
	bool applies;
	const struct core_pmu *only_on;
};

struct definitions {
	struct definition *items;
	size_t count, capacity;
};

/* Checks the names by which sections refer to each other, and finds which apply. */
bool definitions_link(struct definitions *all, const struct processor *processor,
		      struct error *err);
void definitions_deinit(struct definitions *all);

const char *definition_kind_name(enum section_kind kind);
/* The last one of this name that applies; if none does, the last one; or NULL. */
const struct definition *definitions_find(const struct definitions *all, enum section_kind kind,
					  const char *name);
/* The same, but an unknown name is wrong usage, with the nearest known one. */
const struct definition *definitions_need(const struct definitions *all, enum section_kind kind,
					  const char *name, struct error *err);
/* The names of one kind, once each, in the order in which they first appear. */
void definitions_names(const struct definitions *all, enum section_kind kind,
		       struct strlist *names);

/* Borrows the definition's strings. */
struct ratio definition_ratio(const struct definition *definition);
/* Whether the key has this value, in any letter case. */
bool definition_says(const struct definition *definition, enum definition_key key,
		     const char *word);
/* The CPUs for which a section holds, for a message. */
char *definition_cpus(const struct definition *definition);
/* Appends the comma-separated items of a value. */
void definition_items(const struct definition *definition, enum definition_key key,
		      struct strlist *items);
/* Appends comma-separated events. A comma between the slashes of `pmu/a,b/` does not split. */
void split_events(const char *text, struct strlist *events);
/* Puts the file, line and column of a place in a value before the message. Returns false. */
bool definition_error_at(const struct definition *definition, enum definition_key key,
			 size_t offset, struct error *err);
bool definition_error_at_item(const struct definition *definition, enum definition_key key,
			      const char *item, struct error *err);
