#include "paths.h"

/* Takes and returns a row plus one. */
static uint32_t find_child(struct naming *naming, uint32_t parent, uint32_t function)
{
	const struct named_function *named = naming_function(naming, function);
	struct row_keys keys = { .parent = parent };

	keys.values[KEY_MODULE] = named->module;
	keys.values[KEY_FUNCTION] = named->function;
	return rows_find(naming->rows, &keys, &named->code) + 1;
}

uint32_t paths_find(struct paths *paths, struct naming *naming, const struct sample *sample)
{
	uint32_t at = sample->callers;

	for (; at && !naming_stack(naming, at)->row; at = names_stack(naming->names, at)->caller)
		vec_push(&paths->pending, at);
	uint32_t path = at ? naming_stack(naming, at)->row : paths->root;

	while (paths->pending.count) {
		at = paths->pending.items[--paths->pending.count];
		path = find_child(naming, path, names_stack(naming->names, at)->function);
		naming_stack(naming, at)->row = path;
	}
	return find_child(naming, path, sample->function) - 1;
}

void paths_deinit(struct paths *paths)
{
	vec_deinit(&paths->pending);
}
