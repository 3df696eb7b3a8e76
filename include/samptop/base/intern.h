/* Gives each distinct string a dense number. A zeroed table is empty. For one thread. */
#pragma once

#include <stdint.h>

#include "samptop/base/arena.h"
#include "samptop/base/vec.h"

struct intern {
	/* By number. The strings never move, so equal ones compare equal as pointers. */
	VEC(const char *) strings;
	struct arena arena;
	uint32_t *slots;
	uint32_t mask;
};

uint32_t intern_add(struct intern *table, const char *text);
void intern_deinit(struct intern *table);

static inline const char *intern_text(const struct intern *table, uint32_t id)
{
	return table->strings.items[id];
}
