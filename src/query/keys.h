/* The keys that tell rows apart, and the conditions of --where on them. */
#pragma once

#include "samptop/query/query.h"

/* In the order of the default layout. A task's keys come first, then those of a place in code. */
enum key {
	KEY_THREAD,
	KEY_PROCESS,
	KEY_TID,
	KEY_PID,
	KEY_CGROUP,
	KEY_CONTAINER,
	KEY_FILE,
	KEY_LINE,
	KEY_FUNCTION,
	KEY_MODULE,
	KEY_CPU,
	KEY_COUNT,
};

enum { TASK_KEY_COUNT = KEY_CONTAINER + 1 };

#define KEY_BIT(key) (1U << (key))
#define LINE_KEYS (KEY_BIT(KEY_FILE) | KEY_BIT(KEY_LINE))
/* The names that change when a program or library is built under another one. */
#define PROGRAM_KEYS (KEY_BIT(KEY_THREAD) | KEY_BIT(KEY_PROCESS) | KEY_BIT(KEY_MODULE))
#define CODE_KEYS (KEY_BIT(KEY_FUNCTION) | KEY_BIT(KEY_MODULE))

struct key_kind {
	const char *name, *help;
	/* The option to suggest where this key is missing, and the views whose rows have it. */
	const char *option;
	unsigned views;
	bool is_text;
	/* Differs from run to run, so comparisons leave it out. */
	bool is_id;
	/* Whether a condition's value means this text, besides being equal to it. May be NULL. */
	bool (*stands_for)(const char *wanted, const char *text);
};

extern const struct key_kind key_kinds[KEY_COUNT];

/* A bit for each key that a query's rows have. */
unsigned keys_of_query(const struct query *query);

struct condition {
	enum key key;
	/* Empty for "unknown", and `number` is then UINT32_MAX. */
	char *text;
	uint32_t number;
};

struct conditions {
	VEC(struct condition) list;
	/* A bit for each key that has a condition. */
	unsigned keys;
	/* The values for Event and EventId. */
	struct strlist events;
};

/* `where` may be NULL. */
bool conditions_parse(struct conditions *conditions, const struct strlist *where,
		      struct error *err);
void conditions_deinit(struct conditions *conditions);
bool conditions_allow_text(const struct conditions *conditions, enum key key, const char *text);
bool conditions_allow_number(const struct conditions *conditions, enum key key, uint32_t number);
/* Whether `wanted` names a function: whole, or without its list of parameters. */
bool function_is_named(const char *wanted, const char *name);
