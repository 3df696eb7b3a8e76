/* Definitions of CPUs, events, groups and ratios, read from INI text. */
#pragma once

#include "machine.h"
#include "samptop/base/error.h"

/* With no more sections than this, a plan has room for every ratio. */
enum { CONFIG_MAX_BYTES = 256 * 1024, CONFIG_MAX_LINE = 4096, CONFIG_MAX_SECTIONS = 200 };

enum kind { KIND_CPU, KIND_EVENT, KIND_GROUP, KIND_RATIO, KIND_COUNT };

enum key {
	KEY_IDS,
	KEY_CODE,
	KEY_EVENTS,
	KEY_RATIOS,
	KEY_FALLBACK,
	KEY_FORMULA,
	KEY_WARN_ABOVE,
	KEY_CPU,
	KEY_HELP,
	KEY_COUNT
};

struct value {
	/* Safe text; NULL if the key was left out. */
	char *text;
	unsigned line, column;
};

/* One section. */
struct definition {
	enum kind kind;
	char *name;
	/* The user's file, or NULL for a built-in definition. */
	const char *file;
	unsigned line;
	struct value values[KEY_COUNT];
	/* Whether it holds for this CPU, and for which of its PMUs if not for all. */
	bool applies;
	const struct core_pmu *only_on;
};

struct definitions {
	struct definition *items;
	size_t count, capacity;
};

extern const char builtin_definitions[];

/* Appends the sections of `text`. `file` must outlive them. */
bool definitions_parse(struct definitions *all, const char *text, const char *file,
		       struct error *err);
/* Checks the names by which sections refer to each other, and finds which apply. */
bool definitions_link(struct definitions *all, const struct machine *machine, struct error *err);
void definitions_deinit(struct definitions *all);

const char *kind_name(enum kind kind);
/* The last one of this name that applies; if none does, the last one; or NULL. */
const struct definition *definitions_find(const struct definitions *all, enum kind kind,
					  const char *name);
/* The same, but an unknown name is wrong usage, with the nearest known one. */
const struct definition *definitions_need(const struct definitions *all, enum kind kind,
					  const char *name, struct error *err);
/* The names of one kind, once each, in the order in which they first appear. */
void definitions_names(const struct definitions *all, enum kind kind, struct strlist *names);

/* Appends the comma-separated items of a value. */
void definition_items(const struct definition *definition, enum key key, struct strlist *items);
/* Appends comma-separated events. A comma between the slashes of `pmu/a,b/` does not split. */
void split_events(const char *text, struct strlist *events);
/* Puts the file, line and column of a place in a value before the message. Returns false. */
bool definition_blame(const struct definition *definition, enum key key, size_t offset,
		      struct error *err);
bool definition_blame_item(const struct definition *definition, enum key key, const char *item,
			   struct error *err);
