/* Late names: those of JIT code that was sampled before its compiler wrote them down. Until then
 * the code is an unnamed function with a placeholder, a number that lasts for the whole run. */
#pragma once

#include "samptop/base/vec.h"
#include "samptop/model/names.h"

struct late_name {
	uint32_t placeholder;
	char *name;
};

struct late_names {
	struct late_name *items;
	size_t count, capacity;
};

/* Copies the name. */
void late_names_add(struct late_names *list, uint32_t placeholder, const char *name);
void late_names_sort(struct late_names *list);
void late_names_deinit(struct late_names *list);
/* Renames the functions whose placeholders are in a sorted list. */
void late_names_apply(const struct late_names *list, struct names *names);
