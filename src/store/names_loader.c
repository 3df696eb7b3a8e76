#include "names_loader.h"

#include "packer.h"

bool rows_clear_strays(const struct names *names, const struct shape *shape, void *rows,
		       size_t count)
{
	bool sound = true;

	for (const struct field *field = shape->fields; field < shape->fields + shape->field_count;
	     field++) {
		if (field->table < 0)
			continue;
		uint32_t limit = names_count(names, field->table);

		for (size_t i = 0; i < count; i++) {
			uint32_t *id = field_reference(field, (char *)rows + i * shape->row_size);

			if (*id >= limit) {
				*id = 0;
				sound = false;
			}
		}
	}
	return sound;
}

void names_loader_init(struct names_loader *loader, uint64_t file_bytes)
{
	*loader = (struct names_loader){ .names = names_new(), .row_limit = MAX_TABLE_ROWS };
	if (file_bytes < MAX_TABLE_ROWS / PACKER_MAX_RATIO)
		loader->row_limit = (uint32_t)file_bytes * PACKER_MAX_RATIO;
	names_seal(loader->names);
	vec_push(&loader->stack_depths, 0);
}

static bool within_budget(struct names_loader *loader, struct cursor *body)
{
	loader->bytes += (size_t)(body->end - body->at);
	return cursor_require(body, loader->bytes <= MAX_NAMES_BYTES);
}

/* False, and adds an unknown row instead, for a stack that is too deep. */
static bool add_row(struct names_loader *loader, enum names_table table, const void *row)
{
	if (table == NAMES_STACKS) {
		uint16_t depth = loader->stack_depths.items[((const struct stack *)row)->caller];

		if (depth == MAX_STACK_DEPTH) {
			add_row(loader, table, table_row(loader->names, table, 0));
			return false;
		}
		vec_push(&loader->stack_depths, (uint16_t)(depth + 1));
	}
	table_add_row(loader->names, table, row);
	return true;
}

static bool add_rows(struct names_loader *loader, enum names_table table, struct cursor *body,
		     size_t room)
{
	const struct shape *shape = &table_shapes[table];
	size_t count;
	AUTO_FREE char *rows = get_rows(body, shape, room, &count);
	bool sound = true;

	/* One by one, so that a stack can point only to those before it. */
	for (char *row = rows; count--; row += shape->row_size) {
		sound &= rows_clear_strays(loader->names, shape, row, 1);
		sound &= add_row(loader, table, row);
	}
	return sound;
}

static bool add_table(struct names_loader *loader, enum names_table table, struct cursor *body)
{
	uint32_t known = names_count(loader->names, table);
	uint32_t first = (uint32_t)get_number(body, loader->row_limit);
	size_t room = loader->row_limit - first;

	if (!cursor_require(body, first >= known))
		return false;
	for (uint32_t lost = known; lost < first; lost++)
		add_row(loader, table, table_row(loader->names, table, 0));
	if (table != NAMES_STRINGS)
		return add_rows(loader, table, body, room) && first == known;
	for (size_t left = get_count(body, room, 1); left; left--)
		add_row(loader, table, get_text(body));
	return first == known;
}

bool names_loader_add_names(struct names_loader *loader, struct cursor *body)
{
	bool sound = within_budget(loader, body);

	for (enum names_table table = 0; table < NAMES_TABLE_COUNT; table++)
		sound &= add_table(loader, table, body);
	return sound && !body->failed;
}

bool names_loader_add_lines(struct names_loader *loader, struct cursor *body)
{
	if (!within_budget(loader, body))
		return false;
	size_t count;
	AUTO_FREE struct line_row *rows = get_rows(body, &line_shape, MAX_TABLE_ROWS, &count);
	bool sound = rows_clear_strays(loader->names, &line_shape, rows, count);

	for (size_t i = 0; i < count; i++) {
		const char *file = names_string(loader->names, rows[i].file);

		if (rows[i].location && *file)
			names_set_line(loader->names, rows[i].location, file, rows[i].line);
	}
	return sound && !body->failed;
}

struct names *names_loader_finish(struct names_loader *loader)
{
	struct names *names = TAKE(loader->names);

	/* No line will come that the file does not hold. */
	for (uint32_t id = 1; id < names_count(names, NAMES_LOCATIONS); id++)
		if (names_line(names, id).state == LINE_NOT_ASKED)
			names_set_line(names, id, NULL, 0);
	vec_deinit(&loader->stack_depths);
	return names;
}
