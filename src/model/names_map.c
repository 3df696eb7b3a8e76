#include "samptop/model/names_map.h"

#include <string.h>

#include "samptop/base/mem.h"
#include "samptop/base/vec.h"

enum { PAGE_ENTRIES = 1024 };

struct names_map {
	struct names *from, *to; /* `to` is NULL with another sink */
	names_map_sink *sink;
	void *context;
	/* By the source's number: the new one, or 0. A page is NULL until it has one. */
	VEC(uint32_t *) pages[NAMES_TABLE_COUNT];
	/* The stacks that wait for their callers to be carried, innermost first. */
	VEC(uint32_t) pending;
	bool withholds_commands;
};

struct names_map *names_map_new_with_sink(struct names *from, names_map_sink *sink, void *context)
{
	struct names_map *map = mem_new(1, sizeof *map);

	map->from = names_ref(from);
	map->sink = sink;
	map->context = context;
	return map;
}

static uint32_t carry_file(struct names_map *map, const char *file)
{
	return file ? names_add_file(map->to, file) : 0;
}

static uint32_t carry_inlined_call(struct names_map *map, uint32_t id)
{
	struct inlined_call call = *names_inlined_call(map->from, id);

	if (!id)
		return 0;
	call.caller = carry_inlined_call(map, call.caller);
	call.name = names_add_inlined_name(map->to, names_inlined_name(map->from, call.name));
	call.file = carry_file(map, names_file(map->from, call.file));
	return names_add_inlined_call(map->to, &call);
}

static uint32_t add_to_names(void *context, enum names_table table, uint32_t id, const void *entry)
{
	struct names_map *map = context;
	uint32_t number = names_add(map->to, table, entry);

	if (table == NAMES_LOCATIONS && names_line(map->to, number).state == LINE_NOT_ASKED) {
		struct source_line line = names_line(map->from, id);

		if (line.state != LINE_NOT_ASKED)
			names_set_file_line(map->to, number, carry_file(map, line.file), line.line,
					    carry_inlined_call(map, line.inlined));
	}
	return number;
}

struct names_map *names_map_new(struct names *from, struct names *to)
{
	struct names_map *map = names_map_new_with_sink(from, add_to_names, NULL);

	map->context = map;
	map->to = names_ref(to);
	return map;
}

void names_map_withhold_commands(struct names_map *map)
{
	map->withholds_commands = true;
}

void names_map_free(struct names_map *map)
{
	if (!map)
		return;
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++) {
		vec_each (page, &map->pages[i])
			free(*page);
		vec_deinit(&map->pages[i]);
	}
	vec_deinit(&map->pending);
	names_unref(map->from);
	names_unref(map->to);
	free(map);
}

uint32_t names_map_find(const struct names_map *map, enum names_table table, uint32_t id)
{
	size_t page = id / PAGE_ENTRIES;

	if (page >= map->pages[table].count || !map->pages[table].items[page])
		return 0;
	return map->pages[table].items[page][id % PAGE_ENTRIES];
}

static uint32_t *slot_of(struct names_map *map, enum names_table table, uint32_t id)
{
	while (map->pages[table].count <= id / PAGE_ENTRIES)
		vec_push(&map->pages[table], NULL);
	uint32_t **page = &map->pages[table].items[id / PAGE_ENTRIES];

	if (!*page)
		*page = mem_new(PAGE_ENTRIES, sizeof **page);
	return &(*page)[id % PAGE_ENTRIES];
}

static void renumber(struct names_map *map, enum names_table table, uint32_t *id)
{
	*id = names_map_carry(map, table, *id);
}

void names_map_carry_detail(struct names_map *map, struct detail *detail)
{
	renumber(map, NAMES_STRINGS, &detail->reason);
	renumber(map, NAMES_TASKS, &detail->holder);
	renumber(map, NAMES_STRINGS, &detail->call);
	renumber(map, NAMES_FUNCTIONS, &detail->via);
	renumber(map, NAMES_STRINGS, &detail->holder_state);
	renumber(map, NAMES_FUNCTIONS, &detail->holder_function);
}

/* A stack's caller must have been carried. So calls nest no deeper than tables point to others. */
static uint32_t carry_entry(struct names_map *map, enum names_table table, uint32_t id)
{
	union {
		struct string string;
		struct task task;
		struct module module;
		struct function function;
		struct location location;
		struct stack stack;
		struct detail detail;
	} entry;

	memcpy(&entry, names_entry(map->from, table, id), names_entry_size(table));
	switch (table) {
	case NAMES_TASKS:
		renumber(map, NAMES_STRINGS, &entry.task.process);
		renumber(map, NAMES_STRINGS, &entry.task.thread);
		renumber(map, NAMES_STRINGS, &entry.task.cgroup);
		if (map->withholds_commands)
			entry.task.user = entry.task.command = 0;
		renumber(map, NAMES_STRINGS, &entry.task.user);
		renumber(map, NAMES_STRINGS, &entry.task.command);
		break;
	case NAMES_MODULES:
		renumber(map, NAMES_STRINGS, &entry.module.name);
		renumber(map, NAMES_STRINGS, &entry.module.path);
		renumber(map, NAMES_STRINGS, &entry.module.build_id);
		renumber(map, NAMES_STRINGS, &entry.module.advice);
		break;
	case NAMES_FUNCTIONS:
		entry.function = *names_function(map->from, id);
		renumber(map, NAMES_MODULES, &entry.function.module);
		renumber(map, NAMES_STRINGS, &entry.function.name);
		break;
	case NAMES_LOCATIONS:
		renumber(map, NAMES_FUNCTIONS, &entry.location.function);
		break;
	case NAMES_STACKS:
		entry.stack.caller = names_map_find(map, NAMES_STACKS, entry.stack.caller);
		renumber(map, NAMES_FUNCTIONS, &entry.stack.function);
		renumber(map, NAMES_LOCATIONS, &entry.stack.call_site);
		break;
	case NAMES_DETAILS:
		names_map_carry_detail(map, &entry.detail);
		break;
	case NAMES_STRINGS:
	case NAMES_TABLE_COUNT:
		break;
	}
	return *slot_of(map, table, id) = map->sink(map->context, table, id, &entry);
}

uint32_t names_map_carry(struct names_map *map, enum names_table table, uint32_t id)
{
	uint32_t number = names_map_find(map, table, id);

	if (number || !id)
		return number;
	if (table != NAMES_STACKS)
		return carry_entry(map, table, id);
	for (; id && !names_map_find(map, table, id); id = names_stack(map->from, id)->caller)
		vec_push(&map->pending, id);
	while (map->pending.count)
		number = carry_entry(map, table, map->pending.items[--map->pending.count]);
	return number;
}
