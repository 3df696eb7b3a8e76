#include "call_paths.h"

#include "frame_walk.h"

struct met_path {
	uint32_t callers, call_site, function;
	/* The location if lines matter, or else its inlined call. */
	uint32_t place;
	uint32_t path;
};

struct met_frame {
	uint32_t function, inlined_name, line_id;
	uint32_t number;
};

static bool has_lines(const struct key_cache *keys)
{
	return keys->rows->dimensions & DIM_BIT(DIM_LINE);
}

void call_paths_init(struct call_paths *paths)
{
	*paths = (struct call_paths){ 0 };
	keyset_init(&paths->frames, offsetof(struct call_frame, code), sizeof(struct call_frame));
	keyset_add(&paths->frames, &(struct call_frame){ UINT32_MAX, UINT32_MAX }, NULL);
	keyset_init(&paths->met, offsetof(struct met_path, path), sizeof(struct met_path));
	keyset_init(&paths->met_frames, offsetof(struct met_frame, number),
		    sizeof(struct met_frame));
}

void call_paths_deinit(struct call_paths *paths)
{
	intern_deinit(&paths->paths);
	keyset_deinit(&paths->frames);
	keyset_deinit(&paths->met);
	keyset_deinit(&paths->met_frames);
	vec_deinit(&paths->function_frames);
	vec_deinit(&paths->spelling);
}

static uint32_t add_frame(struct call_paths *paths, struct key_cache *keys,
			  const struct met_frame *met)
{
	const struct names *names = keys->input.names;
	struct source_line line = frame_line(names, met->line_id);
	struct string_pool *strings = &keys->rows->strings;
	struct row_keys found = { 0 };
	bool added;

	key_cache_frame(keys, met->function, &found);
	struct call_frame frame = { found.slots[keys->rows->slot_of[DIM_FUNCTION]],
				    found.slots[keys->rows->slot_of[DIM_MODULE]],
				    string_pool_add(strings, line.file), line.line,
				    met->inlined_name && has_lines(keys) };

	if (met->inlined_name)
		frame.function =
			string_pool_add(strings, names_inlined_name(names, met->inlined_name));
	uint32_t number = keyset_add(&paths->frames, &frame, &added);
	struct code_facts *code = &((struct call_frame *)keyset_item(&paths->frames, number))->code;

	if (added)
		*code = key_cache_facts(keys, met->function);
	if (!met->inlined_name)
		code->function_flags &= (uint16_t)~FUNCTION_INLINED;
	else if (added)
		code->function_flags = FUNCTION_INLINED;
	return number;
}

/* Where a frame's number is kept, which is 0 at first. */
static uint32_t *number_of(struct call_paths *paths, const struct met_frame *frame)
{
	if (frame->inlined_name || frame->line_id) {
		uint32_t index = keyset_add(&paths->met_frames, frame, NULL);

		return &((struct met_frame *)keyset_item(&paths->met_frames, index))->number;
	}
	while (paths->function_frames.count <= frame->function)
		vec_push(&paths->function_frames, 0);
	return &paths->function_frames.items[frame->function];
}

/* Appends the frame's bytes, backwards unless paths are inverted. */
static void spell_frame(struct call_paths *paths, struct key_cache *keys, const struct frame *frame)
{
	struct met_frame met = { frame->function, frame_inlined_name(keys->input.names, frame),
				 has_lines(keys) ? frame_line_id(frame) : 0 };
	uint32_t *number = number_of(paths, &met);
	uint8_t bytes[LEB128_MAX_BYTES];

	if (!*number)
		*number = add_frame(paths, keys, &met);
	for (size_t i = 0, size = leb128_encode(bytes, *number); i < size; i++)
		vec_push(&paths->spelling, bytes[paths->inverted ? i : size - 1 - i]);
}

/* Stacks go from the innermost frame outwards, so the path is spelled backwards and turned. */
static const char *spell_path(struct call_paths *paths, struct key_cache *keys,
			      struct frame_walk *walk)
{
	paths->spelling.count = 0;
	do
		spell_frame(paths, keys, &walk->frame);
	while (frame_walk_next(walk));
	vec_push(&paths->spelling, '\0');
	uint8_t *bytes = paths->spelling.items;

	for (size_t left = 0, right = paths->spelling.count - 2; !paths->inverted && left < right;
	     left++, right--) {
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
		keyset_clear(&paths->met_frames);
	}
	struct frame_walk walk = frame_walk_start(keys, cell, true);
	struct met_path key = { cell->callers, cell->call_site, cell->function,
				has_lines(keys) ? cell->location : walk.frame.inlined };
	uint32_t index = keyset_add(&paths->met, &key, &added);
	struct met_path *met = keyset_item(&paths->met, index);

	if (added)
		met->path = intern_add(&paths->paths, spell_path(paths, keys, &walk));
	return met->path;
}
