/* Gives each distinct string a dense number. A zeroed table is empty. For one thread. */
#pragma once

#include <stdint.h>

#include "samptop/base/arena.h"
#include "samptop/base/hash_index.h"
#include "samptop/base/vec.h"

#define INTERN_NONE HASH_INDEX_NONE

struct intern {
	/* By number. The strings never move, so equal ones compare equal as pointers. */
	VEC(const char *) strings;
	struct arena arena;
	struct hash_index index;
};

uint32_t intern_add(struct intern *table, const char *text);
uint32_t intern_find(const struct intern *table, const char *text);
void intern_deinit(struct intern *table);

static inline const char *intern_text(const struct intern *table, uint32_t id)
{
	return table->strings.items[id];
}
