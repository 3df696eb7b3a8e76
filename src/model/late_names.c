#include "samptop/model/late_names.h"

#include "samptop/base/mem.h"
#include "samptop/base/strings.h"

void late_names_add(struct late_names *list, uint32_t placeholder, const char *name)
{
	vec_push(list, (struct late_name){ placeholder, str_dup(name) });
}

static int compare_placeholders(const void *left, const void *right)
{
	const struct late_name *a = left, *b = right;

	return (a->placeholder > b->placeholder) - (a->placeholder < b->placeholder);
}

void late_names_sort(struct late_names *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof *list->items, compare_placeholders);
}

void late_names_deinit(struct late_names *list)
{
	vec_each (late, list)
		free(late->name);
	vec_deinit(list);
}

void late_names_apply(const struct late_names *list, struct names *names)
{
	for (uint32_t id = list->count ? names_count(names, NAMES_FUNCTIONS) : 0; id--;) {
		const struct function *function = names_function(names, id);
		const struct late_name *late =
			function->placeholder
				? bsearch(&(struct late_name){ function->placeholder }, list->items,
					  list->count, sizeof *list->items, compare_placeholders)
				: NULL;

		if (late)
			names_rename_function(names, id, late->name);
	}
}
