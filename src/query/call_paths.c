#include "call_paths.h"

struct met_path {
	uint32_t callers, function;
	uint32_t path;
};

void call_paths_init(struct call_paths *paths)
{
	*paths = (struct call_paths){ 0 };
	keyset_init(&paths->frames, offsetof(struct call_frame, code), sizeof(struct call_frame));
	keyset_add(&paths->frames, &(struct call_frame){ UINT32_MAX, UINT32_MAX }, NULL);
	keyset_init(&paths->met, offsetof(struct met_path, path), sizeof(struct met_path));
}

void call_paths_deinit(struct call_paths *paths)
{
	intern_deinit(&paths->paths);
	keyset_deinit(&paths->frames);
	keyset_deinit(&paths->met);
	vec_deinit(&paths->function_frames);
	vec_deinit(&paths->spelling);
}

static uint32_t add_frame(struct call_paths *paths, struct key_cache *keys, uint32_t function)
{
	struct row_keys found = { 0 };
	bool added;

	key_cache_frame(keys, function, &found);
	struct call_frame frame = { found.slots[keys->rows->slot_of[DIM_FUNCTION]],
				    found.slots[keys->rows->slot_of[DIM_MODULE]] };
	uint32_t number = keyset_add(&paths->frames, &frame, &added);

	if (added)
		((struct call_frame *)keyset_item(&paths->frames, number))->code =
			key_cache_facts(keys, function);
	return number;
}

/* Appends the frame's bytes backwards. */
static void spell_frame(struct call_paths *paths, struct key_cache *keys, uint32_t function)
{
	uint8_t bytes[LEB128_MAX_BYTES];

	while (paths->function_frames.count <= function)
		vec_push(&paths->function_frames, 0);
	uint32_t *frame = &paths->function_frames.items[function];

	if (!*frame)
		*frame = add_frame(paths, keys, function);
	for (size_t size = leb128_encode(bytes, *frame); size--;)
		vec_push(&paths->spelling, bytes[size]);
}

/* Stacks go from the innermost frame outwards, so the path is spelled backwards and turned. */
static const char *spell_path(struct call_paths *paths, struct key_cache *keys,
			      const struct scanned_cell *cell)
{
	paths->spelling.count = 0;
	vec_push(&paths->spelling, '\0');
	spell_frame(paths, keys, cell->function);
	for (uint32_t at = cell->callers; at; at = names_stack(cell->names, at)->caller)
		spell_frame(paths, keys, names_stack(cell->names, at)->function);
	uint8_t *bytes = paths->spelling.items;

	for (size_t left = 0, right = paths->spelling.count - 1; left < right; left++, right--) {
		uint8_t byte = bytes[left];

		bytes[left] = bytes[right];
		bytes[right] = byte;
	}
	return (const char *)bytes;
}

uint32_t call_paths_add(struct call_paths *paths, struct key_cache *keys,
			const struct scanned_cell *cell)
{
	bool added;

	if (paths->names_serial != names_serial(cell->names)) {
		paths->names_serial = names_serial(cell->names);
		paths->function_frames.count = 0;
		keyset_clear(&paths->met);
	}
	uint32_t index = keyset_add(&paths->met,
				    &(struct met_path){ cell->callers, cell->function }, &added);
	struct met_path *met = keyset_item(&paths->met, index);

	if (added)
		met->path = intern_add(&paths->paths, spell_path(paths, keys, cell));
	return met->path;
}
