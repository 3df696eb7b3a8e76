#include "names_saver.h"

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

/* Equal paths of one `struct names` are the same pointer. */
struct saved_file {
	const char *path;
	uint32_t string;
};

struct names_saver {
	struct names *source; /* borrowed from the map */
	struct names_map *map;
	struct saved_table tables[NAMES_TABLE_COUNT];
	struct keyset files;
	/* The source's numbers of the saved locations whose lines may yet come. */
	VEC(uint32_t) lineless;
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

struct names_saver *names_saver_new(struct names *names)
{
	struct names_saver *saver = mem_new(1, sizeof *saver);

	saver->source = names;
	saver->map = names_map_new_with_sink(names, save_entry, saver);
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		saver->tables[i].count = saver->tables[i].written = 1;
	keyset_init(&saver->files, sizeof(const char *), sizeof(struct saved_file));
	return saver;
}

void names_saver_free(struct names_saver *saver)
{
	if (!saver)
		return;
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		strbuf_deinit(&saver->tables[i].waiting);
	keyset_deinit(&saver->files);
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
	return names == saver->source && saver->bytes <= MAX_NAMES_BYTES / 4;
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

/* Locations are most of the names. Numbered in order, they and their lines differ little from one
 * row to the next. */
static void save_locations_in_order(struct names_saver *saver, const struct interval *interval)
{
	AUTO_FREE struct fresh_location *fresh = mem_new(interval->cell_count, sizeof *fresh);
	size_t count = 0;

	for (size_t i = 0; i < interval->cell_count; i++)
		if (!names_map_find(saver->map, NAMES_LOCATIONS, interval->cells[i].location))
			fresh[count++] = rank_location(saver, interval->cells[i].location);
	qsort(fresh, count, sizeof *fresh, compare_locations);
	for (size_t i = 0; i < count; i++)
		names_map_carry(saver->map, NAMES_LOCATIONS, fresh[i].id);
}

/* Appends the stacks that have no number yet, each once, from this one up to its callers. */
static void find_fresh_stacks(const struct names_saver *saver, uint32_t id, struct keyset *fresh)
{
	for (bool added = true; added && id && !names_map_find(saver->map, NAMES_STACKS, id);
	     id = names_stack(saver->source, id)->caller)
		keyset_add(fresh, &id, &added);
}

/* Level by level, and in each by caller, so that a row's caller is close to the last row's. The few
 * that lie deeper are left to their cells. */
static void save_stacks_in_order(struct names_saver *saver, const struct interval *interval)
{
	enum { MOST_LEVELS = 32 };
	AUTO(keyset_deinit) struct keyset fresh;

	keyset_init(&fresh, sizeof(uint32_t), sizeof(uint32_t));
	for (size_t i = 0; i < interval->cell_count; i++)
		find_fresh_stacks(saver, interval->cells[i].stack, &fresh);
	AUTO_FREE struct ranked *level = mem_resize(NULL, 2 * (size_t)fresh.count, sizeof *level);
	uint32_t *waiting = fresh.items;

	for (size_t depth = 0, left = fresh.count; left && depth < MOST_LEVELS; depth++) {
		size_t count = 0, kept = 0;

		for (size_t i = 0; i < left; i++) {
			uint32_t caller = names_stack(saver->source, waiting[i])->caller;

			if (caller && !names_map_find(saver->map, NAMES_STACKS, caller))
				waiting[kept++] = waiting[i];
			else
				level[count++] = (struct ranked){
					names_map_find(saver->map, NAMES_STACKS, caller), waiting[i]
				};
		}
		const struct ranked *sorted = radix_sort(level, level + count, count);

		for (size_t i = 0; i < count; i++)
			names_map_carry(saver->map, NAMES_STACKS, sorted[i].id);
		left = kept;
	}
}

struct cell *names_saver_cells(struct names_saver *saver, const struct interval *interval)
{
	struct cell *cells = mem_dup(interval->cells, interval->cell_count, sizeof *cells);

	save_locations_in_order(saver, interval);
	save_stacks_in_order(saver, interval);
	each_field (field, &cell_layout) {
		for (size_t i = 0; field->is_reference && i < interval->cell_count; i++) {
			uint32_t *id = field_reference(field, &cells[i]);

			*id = names_map_carry(saver->map, field->table, *id);
		}
	}
	return cells;
}

static uint32_t save_file(struct names_saver *saver, const char *path)
{
	struct saved_file *file =
		keyset_item(&saver->files, keyset_add(&saver->files, &path, NULL));

	if (!file->string)
		file->string = save_text(saver, path);
	return file->string;
}

static void put_lines(struct names_saver *saver, struct body_writer *body)
{
	VEC(struct line_row) rows = { 0 };
	size_t left = 0;

	vec_each (id, &saver->lineless) {
		struct source_line line = names_line(saver->source, *id);

		if (line.state == LINE_KNOWN)
			vec_push(&rows, (struct line_row){
						names_map_carry(saver->map, NAMES_LOCATIONS, *id),
						save_file(saver, line.file), line.line });
		else
			saver->lineless.items[left++] = *id;
	}
	saver->lineless.count = left;
	if (rows.count)
		put_rows(body, &line_layout, rows.items, rows.count);
	vec_deinit(&rows);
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
