#include "names_loader.h"

#include <string.h>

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

/* False, and adds an unknown stack instead, if it is too deep. */
static bool add_stack(struct names_loader *loader, const struct stack *stack)
{
	uint16_t depth = loader->stack_depths.items[stack->caller];

	if (depth == MAX_STACK_DEPTH) {
		add_stack(loader, &(struct stack){ 0 });
		return false;
	}
	vec_push(&loader->stack_depths, (uint16_t)(depth + 1));
	names_add_stack(loader->names, stack);
	return true;
}

static bool add_rows(struct names_loader *loader, enum names_table table, void *rows, size_t count)
{
	const struct shape *shape = &table_shapes[table];
	bool sound = true;

	if (table != NAMES_STACKS) {
		sound = rows_clear_strays(loader->names, shape, rows, count);
		names_append(loader->names, table, rows, count);
		return sound;
	}
	/* One by one, so that a stack can point only to those before it. */
	for (struct stack *stack = rows; count--; stack++) {
		sound &= rows_clear_strays(loader->names, shape, stack, 1);
		sound &= add_stack(loader, stack);
	}
	return sound;
}

static void add_unknown(struct names_loader *loader, enum names_table table)
{
	if (table == NAMES_STRINGS)
		names_add_string(loader->names, "");
	else
		add_rows(loader, table, memset(&(union row){ 0 }, 0, sizeof(union row)), 1);
}

static bool add_table(struct names_loader *loader, enum names_table table, struct cursor *body)
{
	uint32_t known = names_count(loader->names, table);
	uint32_t first = (uint32_t)get_number(body, loader->row_limit);
	size_t room = loader->row_limit - first, count;

	if (!cursor_require(body, first >= known))
		return false;
	for (uint32_t lost = known; lost < first; lost++)
		add_unknown(loader, table);
	if (table == NAMES_STRINGS) {
		for (count = get_count(body, room, 1); count; count--)
			names_add_string(loader->names, get_text(body));
		return first == known;
	}
	AUTO_FREE void *rows = get_rows(body, &table_shapes[table], room, &count);

	return add_rows(loader, table, rows, count) && first == known;
}

bool names_loader_add_names(struct names_loader *loader, struct cursor *body)
{
	bool sound = within_budget(loader, body);

	for (enum names_table table = 0; table <= NAMES_STACKS; table++)
		sound &= add_table(loader, table, body);
	return sound && !body->failed;
}

/* 0 if the string is lost. */
static uint32_t file_number(struct names_loader *loader, uint32_t string)
{
	while (loader->files.count <= string)
		vec_push(&loader->files, 0);
	uint32_t *number = &loader->files.items[string];

	if (!*number && *names_string(loader->names, string))
		*number = names_add_file(loader->names, names_string(loader->names, string));
	return *number;
}

bool names_loader_add_lines(struct names_loader *loader, struct cursor *body)
{
	if (!within_budget(loader, body))
		return false;
	size_t count;
	AUTO_FREE struct line_row *rows = get_rows(body, &line_shape, MAX_TABLE_ROWS, &count);
	bool sound = rows_clear_strays(loader->names, &line_shape, rows, count);

	for (size_t i = 0; i < count; i++)
		if (rows[i].location)
			names_set_file_line(loader->names, rows[i].location,
					    file_number(loader, rows[i].file), rows[i].line);
	return sound && !body->failed;
}

struct names *names_loader_finish(struct names_loader *loader)
{
	struct names *names = TAKE(loader->names);

	/* No line will come that the file does not hold. */
	for (uint32_t id = names_count(names, NAMES_LOCATIONS); id--;)
		if (names_line(names, id).state == LINE_NOT_ASKED)
			names_set_line(names, id, NULL, 0);
	vec_deinit(&loader->stack_depths);
	vec_deinit(&loader->files);
	return names;
}
