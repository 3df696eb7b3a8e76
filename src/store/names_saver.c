#include "names_saver.h"

#include "code_codec.h"
#include "codec.h"
#include "names_layout.h"
#include "samptop/base/keyset.h"
#include "samptop/base/radix.h"
#include "samptop/model/names_map.h"

struct saved_table {
	/* Rows numbered, and rows written. Row 0 is implied, and counts as both. */
	uint32_t count, written;
	/* The rows between the two. */
	struct strbuf waiting;
};

/* A file or an inlined function's name. Equal ones of one `struct names` are the same pointer. */
struct late_text {
	const char *text;
	uint32_t string;
};

struct names_saver {
	struct names *source; /* borrowed from the map */
	struct names_map *map;
	struct saved_table tables[NAMES_TABLE_COUNT];
	struct call_table calls;
	struct keyset late_texts;
	/* The source's numbers of the saved inlined calls. Each is saved as its index plus 1. */
	struct keyset inlined;
	/* The source's numbers of the saved locations whose lines may yet come. */
	VEC(uint32_t) lineless;
	/* Of the source's machine code. */
	size_t functions_saved;
	size_t bytes;
};

static uint32_t save_text(struct names_saver *saver, const char *text)
{
	put_text(&saver->tables[NAMES_STRINGS].waiting, text);
	return saver->tables[NAMES_STRINGS].count++;
}

static uint32_t save_entry(void *context, enum names_table table, uint32_t id, const void *entry)
{
	struct names_saver *saver = context;

	if (table == NAMES_STRINGS)
		return save_text(saver, names_string(saver->source, id));
	if (table == NAMES_LOCATIONS)
		vec_push(&saver->lineless, id);
	strbuf_append(&saver->tables[table].waiting, entry, names_entry_size(table));
	return saver->tables[table].count++;
}

struct names_saver *names_saver_new(struct names *names, bool withholds_commands)
{
	struct names_saver *saver = mem_new(1, sizeof *saver);

	saver->source = names;
	saver->map = names_map_new_with_sink(names, save_entry, saver);
	if (withholds_commands)
		names_map_withhold_commands(saver->map);
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		saver->tables[i].count = saver->tables[i].written = 1;
	call_table_init_writer(&saver->calls);
	keyset_init(&saver->late_texts, sizeof(const char *), sizeof(struct late_text));
	keyset_init(&saver->inlined, sizeof(uint32_t), sizeof(uint32_t));
	return saver;
}

void names_saver_free(struct names_saver *saver)
{
	if (!saver)
		return;
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		strbuf_deinit(&saver->tables[i].waiting);
	call_table_deinit(&saver->calls);
	keyset_deinit(&saver->late_texts);
	keyset_deinit(&saver->inlined);
	vec_deinit(&saver->lineless);
	names_map_free(saver->map);
	free(saver);
}

bool names_saver_takes(const struct names_saver *saver, const struct names *names)
{
	/* A quarter of each limit leaves room for one more interval of any size. */
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		if (saver->tables[i].count > MAX_TABLE_ROWS / 4)
			return false;
	return names == saver->source && saver->bytes <= MAX_NAMES_BYTES / 4 &&
	       saver->inlined.count <= MAX_TABLE_ROWS / 4;
}

struct fresh_location {
	uint64_t group, offset;
	uint32_t id;
};

/* Those of functions already saved go by function. The rest go by module and address, which also
 * brings like function names together. */
static struct fresh_location rank_location(const struct names_saver *saver, uint32_t id)
{
	const struct location *location = names_location(saver->source, id);
	uint32_t saved = names_map_find(saver->map, NAMES_FUNCTIONS, location->function);
	uint64_t module = names_function(saver->source, location->function)->module;

	return (struct fresh_location){ saved ? saved : (module + 1) << 32, location->offset, id };
}

static int compare_locations(const void *left, const void *right)
{
	const struct fresh_location *a = left, *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Deeper levels of new stacks are mostly chains, which compress as well as they come. */
enum { ORDERED_LEVELS = 12 };

struct stack_ids {
	uint32_t *items;
	size_t count, capacity;
};

/* What an interval uses that is not saved yet. It is saved in the order that compresses best. */
struct fresh_names {
	struct keyset locations;
	/* By how far they lie below a stack that is saved. A stack may come more than once. */
	struct stack_ids levels[ORDERED_LEVELS];
};

static void note_location(const struct names_saver *saver, uint32_t id, struct fresh_names *fresh)
{
	if (id && !names_map_find(saver->map, NAMES_LOCATIONS, id))
		keyset_add(&fresh->locations, &id, NULL);
}

static void find_fresh_names(const struct names_saver *saver, const struct interval *interval,
			     struct fresh_names *fresh)
{
	struct stack_ids path = { 0 };

	for (size_t i = 0; i < interval->cell_count; i++) {
		note_location(saver, interval->cells[i].location, fresh);
		path.count = 0;
		for (uint32_t id = interval->cells[i].stack;
		     id && !names_map_find(saver->map, NAMES_STACKS, id);
		     id = names_stack(saver->source, id)->caller) {
			note_location(saver, names_stack(saver->source, id)->call_site, fresh);
			vec_push(&path, id);
		}
		for (size_t level = 0; level < ORDERED_LEVELS && level < path.count; level++)
			vec_push(&fresh->levels[level], path.items[path.count - 1 - level]);
	}
	vec_deinit(&path);
}

/* Locations are most of the names. Numbered in order, they and their lines differ little from one
 * row to the next. */
static void save_locations(struct names_saver *saver, const struct keyset *ids)
{
	AUTO_FREE struct fresh_location *sorted = mem_new(ids->count, sizeof *sorted);

	for (uint32_t i = 0; i < ids->count; i++)
		sorted[i] = rank_location(saver, *(uint32_t *)keyset_item(ids, i));
	qsort(sorted, ids->count, sizeof *sorted, compare_locations);
	for (uint32_t i = 0; i < ids->count; i++)
		names_map_carry(saver->map, NAMES_LOCATIONS, sorted[i].id);
}

/* By caller, so that a row's caller is close to the last row's. */
static void save_level(struct names_saver *saver, const struct stack_ids *level)
{
	AUTO_FREE struct ranked *ranks = mem_resize(NULL, 2 * level->count, sizeof *ranks);

	for (size_t i = 0; i < level->count; i++) {
		uint32_t id = level->items[i], caller = names_stack(saver->source, id)->caller;

		ranks[i] = (struct ranked){ names_map_find(saver->map, NAMES_STACKS, caller), id };
	}
	const struct ranked *sorted = radix_sort(ranks, ranks + level->count, level->count);

	for (size_t i = 0; i < level->count; i++)
		names_map_carry(saver->map, NAMES_STACKS, sorted[i].id);
}

static void save_in_order(struct names_saver *saver, const struct interval *interval)
{
	struct fresh_names fresh = { 0 };

	keyset_init(&fresh.locations, sizeof(uint32_t), sizeof(uint32_t));
	find_fresh_names(saver, interval, &fresh);
	save_locations(saver, &fresh.locations);
	keyset_deinit(&fresh.locations);
	for (size_t level = 0; level < ORDERED_LEVELS; level++) {
		save_level(saver, &fresh.levels[level]);
		vec_deinit(&fresh.levels[level]);
	}
}

struct cell *names_saver_cells(struct names_saver *saver, const struct interval *interval)
{
	struct cell *cells = mem_dup(interval->cells, interval->cell_count, sizeof *cells);

	save_in_order(saver, interval);
	each_field (field, &cell_layout) {
		for (size_t i = 0; field->is_reference && i < interval->cell_count; i++) {
			uint32_t *id = field_reference(field, &cells[i]);

			*id = names_map_carry(saver->map, field->table, *id);
		}
	}
	return cells;
}

static uint32_t save_late_text(struct names_saver *saver, const char *text)
{
	struct late_text *saved =
		keyset_item(&saver->late_texts, keyset_add(&saver->late_texts, &text, NULL));

	if (text && !saved->string)
		saved->string = save_text(saver, text);
	return saved->string;
}

/* Gives a call its saved number, after its callers. */
static uint32_t number_inlined_call(struct names_saver *saver, uint32_t id)
{
	if (!id)
		return 0;
	if (keyset_find(&saver->inlined, &id) == KEYSET_NONE)
		number_inlined_call(saver, names_inlined_call(saver->source, id)->caller);
	return keyset_add(&saver->inlined, &id, NULL) + 1;
}

/* Those that were numbered after the first `written`. */
static void put_inlined_calls(struct names_saver *saver, struct body_writer *body, uint32_t written)
{
	const struct names *names = saver->source;
	size_t count = saver->inlined.count - written;
	AUTO_FREE struct inlined_call *rows = mem_new(count, sizeof *rows);

	for (uint32_t i = 0; i < count; i++) {
		rows[i] = *names_inlined_call(
			names, *(uint32_t *)keyset_item(&saver->inlined, written + i));
		rows[i].caller = number_inlined_call(saver, rows[i].caller);
		rows[i].name = save_late_text(saver, names_inlined_name(names, rows[i].name));
		rows[i].file = save_late_text(saver, names_file(names, rows[i].file));
	}
	put_number(&body->sections[SECTION_INLINED], written + 1);
	put_rows(body, &inlined_call_layout, rows, count);
}

static void put_new_code(struct names_saver *saver, struct body_writer *body)
{
	struct code_set *set = names_code(saver->source);

	for (const struct machine_code *code; (code = code_set_at(set, saver->functions_saved));
	     saver->functions_saved++)
		put_code(&body->sections[SECTION_CODE], code,
			 names_map_carry(saver->map, NAMES_MODULES, code->module));
}

static void put_lines(struct names_saver *saver, struct body_writer *body)
{
	VEC(struct line_row) rows = { 0 };
	uint32_t written = saver->inlined.count;
	size_t left = 0;
	bool any_inlined = false;

	vec_each (id, &saver->lineless) {
		struct source_line line = names_line(saver->source, *id);

		any_inlined |= line.inlined != 0;
		if (line.state == LINE_KNOWN || line.inlined)
			vec_push(&rows, (struct line_row){
						names_map_carry(saver->map, NAMES_LOCATIONS, *id),
						save_late_text(saver, line.file), line.line,
						number_inlined_call(saver, line.inlined) });
		else
			saver->lineless.items[left++] = *id;
	}
	saver->lineless.count = left;
	if (any_inlined)
		put_inlined_calls(saver, body, written);
	put_new_code(saver, body);
	if (rows.count || body->sections[SECTION_CODE].data)
		put_rows(body, &line_layout, rows.items, rows.count);
	vec_deinit(&rows);
}

/* Leaves the stacks as they are to be written. */
static void put_calls(struct names_saver *saver, struct body_writer *body, struct stack *stacks,
		      size_t count)
{
	uint32_t first = saver->calls.calls.count;
	struct saved_calls fresh = { 0 };

	if (call_table_encode(&saver->calls, stacks, count, &fresh)) {
		put_number(&body->sections[SECTION_CALLS], first);
		put_rows(body, &call_layout, fresh.items, fresh.count);
	}
	vec_deinit(&fresh);
}

static void put_names(struct names_saver *saver, struct body_writer *body)
{
	size_t total = 0;

	for (enum names_table which = 0; which < NAMES_TABLE_COUNT; which++) {
		const struct row_layout *layout = &table_layouts[which];
		struct strbuf *out = &body->sections[layout->section];
		struct saved_table *table = &saver->tables[which];
		size_t count = table->count - table->written;

		if (!count && layout->section != SECTION_MAIN)
			continue;
		if (which == NAMES_STACKS)
			put_calls(saver, body, (void *)table->waiting.data, count);
		put_number(out, table->written);
		if (which == NAMES_STRINGS) {
			put_number(out, count);
			strbuf_append(out, table->waiting.data, table->waiting.length);
		} else {
			put_rows(body, layout, table->waiting.data, count);
		}
		strbuf_deinit(&table->waiting);
		table->written = table->count;
		total += count;
	}
	if (!total)
		body_writer_deinit(body);
}

void names_saver_flush(struct names_saver *saver, struct body_writer *names_body,
		       struct body_writer *lines_body)
{
	/* Lines first, because their files are names. */
	put_lines(saver, lines_body);
	put_names(saver, names_body);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		saver->bytes += names_body->sections[i].length + lines_body->sections[i].length;
}
