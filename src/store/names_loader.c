#include "names_loader.h"

#include "code_codec.h"
#include "codec.h"
#include "names_layout.h"
#include "stack_cut.h"

/* By string: the number that the names gave it as one kind of text, or 0. */
struct text_numbers {
	uint32_t *items;
	size_t count, capacity;
};

struct names_loader {
	struct loaded_names loaded;
	/* No table can have more rows, given the size of the segment in the file. */
	uint32_t row_limit;
	size_t bytes;
	struct call_table calls;
	struct text_numbers files, inlined_names;
	/* By the saved number: that in the names; 0 if the call or one of its callers is lost. */
	VEC(uint32_t) inlined;
};

/* Sets every number of the rows that points past its table to 0. False if there was one. Rows that
 * are about to join a table may also point to those before them. */
static bool clear_dangling(const uint32_t *counts, const struct row_layout *layout, void *rows,
			   size_t count)
{
	bool sound = true;

	each_field (field, layout) {
		if (!field->is_reference)
			continue;
		uint32_t limit = counts[field->table];
		bool own_table = layout == &table_layouts[field->table];

		for (size_t i = 0; i < count; i++, limit += own_table) {
			uint32_t *id = field_reference(field, (char *)rows + i * layout->row_size);

			if (*id >= limit) {
				*id = 0;
				sound = false;
			}
		}
	}
	return sound;
}

static void add_unknown(struct names *names, enum names_table table, size_t count)
{
	if (table != NAMES_STRINGS)
		names_append(names, table, NULL, count);
	while (table == NAMES_STRINGS && count--)
		names_add_string(names, "");
}

/* After a gap no call can be given its index, so all later ones are lost too. */
static bool add_calls(struct names_loader *loader, struct body_reader *body)
{
	uint32_t first = (uint32_t)get_number(&body->sections[SECTION_CALLS], loader->row_limit);
	size_t count;
	AUTO_FREE struct saved_call *calls =
		get_rows(body, &call_layout, loader->row_limit - first, &count);

	if (first != loader->calls.calls.count)
		return false;
	bool sound = clear_dangling(loader->loaded.counts, &call_layout, calls, count);

	call_table_add(&loader->calls, calls, count);
	return sound;
}

static bool add_table(struct names_loader *loader, enum names_table table, struct body_reader *body)
{
	const struct row_layout *layout = &table_layouts[table];
	struct cursor *cursor = &body->sections[layout->section];
	struct names *names = loader->loaded.names;
	uint32_t *counts = loader->loaded.counts;
	uint32_t first = (uint32_t)get_number(cursor, loader->row_limit);
	size_t room = loader->row_limit - first, count;
	bool sound = first == counts[table];

	if (!cursor_require(cursor, first >= counts[table]))
		return false;
	add_unknown(names, table, first - counts[table]);
	counts[table] = first;
	if (table == NAMES_STRINGS) {
		count = get_count(cursor, room, 1);
		for (size_t i = 0; i < count; i++)
			names_add_string(names, get_text(cursor));
	} else {
		AUTO_FREE void *rows = get_rows(body, layout, room, &count);
		bool has_calls = table == NAMES_STACKS && body_has(body, SECTION_CALLS);

		if (has_calls)
			sound &= add_calls(loader, body);
		if (table == NAMES_STACKS)
			sound &= call_table_decode(&loader->calls, first, rows, count, has_calls);
		sound &= clear_dangling(counts, layout, rows, count);
		names_append(names, table, rows, count);
	}
	counts[table] += (uint32_t)count;
	return sound;
}

static bool add_names(struct names_loader *loader, struct body_reader *body)
{
	bool sound = true;

	for (enum names_table table = 0; table < NAMES_TABLE_COUNT; table++)
		if (body_has(body, table_layouts[table].section))
			sound &= add_table(loader, table, body);
	return sound;
}

/* 0 if the string is lost. */
static uint32_t text_number(struct names *names, struct text_numbers *numbers, uint32_t string,
			    uint32_t (*add)(struct names *names, const char *text))
{
	while (numbers->count <= string)
		vec_push(numbers, 0);
	uint32_t *number = &numbers->items[string];

	if (!*number)
		*number = add(names, names_string(names, string));
	return *number;
}

static uint32_t file_number(struct names_loader *loader, uint32_t string)
{
	return text_number(loader->loaded.names, &loader->files, string, names_add_file);
}

/* Turns a saved number into that in the names. False if the call is lost. */
static bool find_inlined_call(const struct names_loader *loader, uint32_t *call)
{
	if (!*call)
		return true;
	*call = *call < loader->inlined.count ? loader->inlined.items[*call] : 0;
	return *call != 0;
}

static bool add_inlined_calls(struct names_loader *loader, struct body_reader *body)
{
	struct names *names = loader->loaded.names;
	struct cursor *cursor = &body->sections[SECTION_INLINED];
	uint32_t first = (uint32_t)get_number(cursor, loader->row_limit);
	size_t count;

	if (!cursor_require(cursor, first && first >= loader->inlined.count))
		return false;
	AUTO_FREE struct inlined_call *rows =
		get_rows(body, &inlined_call_layout, loader->row_limit - first, &count);
	bool sound = clear_dangling(loader->loaded.counts, &inlined_call_layout, rows, count);

	while (loader->inlined.count < first)
		vec_push(&loader->inlined, 0);
	for (struct inlined_call *call = rows; call < rows + count; call++) {
		call->name = text_number(names, &loader->inlined_names, call->name,
					 names_add_inlined_name);
		call->file = file_number(loader, call->file);
		uint32_t id = find_inlined_call(loader, &call->caller)
				      ? names_add_inlined_call(names, call)
				      : 0;

		vec_push(&loader->inlined, id);
	}
	return sound;
}

static bool add_lines(struct names_loader *loader, struct body_reader *body)
{
	bool sound = !body_has(body, SECTION_INLINED) || add_inlined_calls(loader, body);
	size_t count;
	AUTO_FREE struct line_row *rows = get_rows(body, &line_layout, MAX_TABLE_ROWS, &count);

	get_code(&body->sections[SECTION_CODE], loader->loaded.counts[NAMES_MODULES],
		 names_code(loader->loaded.names));
	sound &= clear_dangling(loader->loaded.counts, &line_layout, rows, count);
	for (struct line_row *row = rows; row < rows + count; row++) {
		sound &= find_inlined_call(loader, &row->inlined);
		if (row->location)
			names_set_file_line(loader->loaded.names, row->location,
					    file_number(loader, row->file), row->line,
					    row->inlined);
	}
	return sound;
}

/* False if anything is missing or unsound. */
static bool add_frame(struct names_loader *loader, struct frame_reader *reader,
		      const struct file_frame *frame)
{
	struct body_reader body = frame_body(reader, frame);

	loader->bytes += body.size;
	return loader->bytes <= MAX_NAMES_BYTES && !body_failed(&body) &&
	       (frame->type == FRAME_NAMES ? add_names : add_lines)(loader, &body) &&
	       !body_failed(&body);
}

struct loaded_names names_load(struct frame_reader *reader, const struct result_segment *segment)
{
	struct names *names = names_new();
	struct names_loader loader = { .loaded.names = names, .row_limit = MAX_TABLE_ROWS };
	uint64_t file_bytes = segment->end - segment->begin;
	struct file_frame frame;

	if (file_bytes < MAX_TABLE_ROWS / MAX_COMPRESSION_RATIO)
		loader.row_limit = (uint32_t)file_bytes * MAX_COMPRESSION_RATIO;
	names_seal(names);
	call_table_init_reader(&loader.calls);
	for (enum names_table table = 0; table < NAMES_TABLE_COUNT; table++)
		loader.loaded.counts[table] = names_count(names, table);
	for (uint64_t at = segment->begin; frame_next(reader->file, &at, segment->end, &frame);)
		if (frame.segment == segment->number &&
		    (frame.type == FRAME_NAMES || frame.type == FRAME_LINES) &&
		    !add_frame(&loader, reader, &frame))
			note_damage(reader->file, DAMAGE_NAMES, segment->begin);
	vec_deinit(&loader.files);
	vec_deinit(&loader.inlined_names);
	vec_deinit(&loader.inlined);
	call_table_deinit(&loader.calls);

	/* No line will come that the file does not hold. */
	for (uint32_t id = names_count(names, NAMES_LOCATIONS); id--;)
		if (names_line(names, id).state == LINE_NOT_ASKED)
			names_set_line(names, id, NULL, 0);
	loader.loaded.cut_stacks = cut_deep_stacks(names);
	return loader.loaded;
}

void loaded_names_deinit(struct loaded_names *loaded)
{
	names_unref(loaded->names);
	free(loaded->cut_stacks);
}

bool loaded_names_attach(const struct loaded_names *loaded, struct interval *interval)
{
	bool sound =
		clear_dangling(loaded->counts, &cell_layout, interval->cells, interval->cell_count);

	for (size_t i = 0; loaded->cut_stacks && i < interval->cell_count; i++)
		interval->cells[i].stack = loaded->cut_stacks[interval->cells[i].stack];
	interval->names = names_ref(loaded->names);
	return sound;
}
