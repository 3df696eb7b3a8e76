#include "samptop/model/names.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "samptop/base/intern.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"

/* Entries live in segments, each twice the size of the one before, so that they never move. */
enum { FIRST_SEGMENT_BITS = 6, SEGMENT_COUNT = 33 - FIRST_SEGMENT_BITS };

struct table {
	size_t entry_size;
	_Atomic uint32_t count;
	char *segments[SEGMENT_COUNT];
	/* Finds equal entries until the names are sealed: an entry's number plus one, or 0. */
	uint32_t *slots;
	uint32_t mask;
};

/* A file's number in `files` and a line, in one word so that it changes at once. */
typedef _Atomic uint64_t packed_line;
#define LINE_ANSWERED (UINT64_C(1) << 63)

struct names {
	atomic_uint refs;
	uint64_t serial;
	pthread_mutex_t lock;
	bool sealed;
	struct table tables[NAMES_TABLE_COUNT];
	struct arena strings;
	/* One per location. */
	struct table lines;
	struct table files;
	struct intern file_numbers;
	_Atomic uint64_t line_changes;
};

static const size_t entry_sizes[NAMES_TABLE_COUNT] = {
	[NAMES_STRINGS] = sizeof(const char *),      [NAMES_TASKS] = sizeof(struct task),
	[NAMES_MODULES] = sizeof(struct module),     [NAMES_FUNCTIONS] = sizeof(struct function),
	[NAMES_LOCATIONS] = sizeof(struct location), [NAMES_STACKS] = sizeof(struct stack),
};

static unsigned segment_of(uint32_t id, size_t *index)
{
	uint64_t place = (uint64_t)id + (1U << FIRST_SEGMENT_BITS);
	unsigned bits = 63 - (unsigned)__builtin_clzll(place);

	*index = (size_t)(place - (UINT64_C(1) << bits));
	return bits - FIRST_SEGMENT_BITS;
}

static void *table_entry(const struct table *table, uint32_t id)
{
	size_t index;
	unsigned segment = segment_of(id, &index);

	return table->segments[segment] + index * table->entry_size;
}

/* A NULL `entry` is all zero. */
static uint32_t table_append(struct table *table, const void *entry)
{
	uint32_t id = table->count;
	size_t index;
	unsigned segment = segment_of(id, &index);

	if (index == 0)
		table->segments[segment] =
			mem_new((size_t)1 << (segment + FIRST_SEGMENT_BITS), table->entry_size);
	if (entry)
		memcpy(table_entry(table, id), entry, table->entry_size);
	atomic_store_explicit(&table->count, id + 1, memory_order_release);
	return id;
}

static void table_deinit(struct table *table)
{
	for (size_t i = 0; i < SEGMENT_COUNT; i++)
		free(table->segments[i]);
	free(table->slots);
}

static size_t table_bytes(const struct table *table)
{
	return table->count * table->entry_size + (table->slots ? table->mask * sizeof(int) : 0);
}

static uint32_t *find_slot(struct names *names, enum names_table which, const void *entry)
{
	const struct table *table = &names->tables[which];
	const char *text = which == NAMES_STRINGS ? *(const char *const *)entry : NULL;
	uint32_t at = text ? hash_bytes(text, strlen(text)) : hash_bytes(entry, table->entry_size);

	for (;; at++) {
		uint32_t *slot = &table->slots[at & table->mask];

		if (!*slot)
			return slot;
		if (text ? strcmp(names_string(names, *slot - 1), text) == 0
			 : memcmp(table_entry(table, *slot - 1), entry, table->entry_size) == 0)
			return slot;
	}
}

static void make_room_in_index(struct names *names, enum names_table which)
{
	struct table *table = &names->tables[which];

	if (table->slots && table->count <= table->mask / 2)
		return;
	table->mask = table->slots ? table->mask * 2 + 1 : 63;
	free(table->slots);
	table->slots = mem_new((size_t)table->mask + 1, sizeof *table->slots);
	for (uint32_t id = 0; id < table->count; id++)
		*find_slot(names, which, table_entry(table, id)) = id + 1;
}

static uint32_t append(struct names *names, enum names_table which, const void *entry)
{
	const char *text;

	if (which == NAMES_STRINGS) {
		text = *(const char *const *)entry;
		text = arena_copy(&names->strings, text, strlen(text));
		entry = &text;
	} else if (which == NAMES_LOCATIONS) {
		table_append(&names->lines, NULL);
	}
	return table_append(&names->tables[which], entry);
}

static uint32_t add(struct names *names, enum names_table which, const void *entry)
{
	uint32_t unindexed = 0, *slot = &unindexed;

	pthread_mutex_lock(&names->lock);
	if (!names->sealed) {
		make_room_in_index(names, which);
		slot = find_slot(names, which, entry);
	}
	if (!*slot)
		*slot = append(names, which, entry) + 1;
	uint32_t id = *slot - 1;

	pthread_mutex_unlock(&names->lock);
	return id;
}

struct names *names_new(void)
{
	static _Atomic uint64_t last_serial;
	struct names *names = mem_new(1, sizeof *names);
	const char *empty = "";

	atomic_init(&names->refs, 1);
	names->serial = ++last_serial;
	pthread_mutex_init(&names->lock, NULL);
	names->lines.entry_size = sizeof(packed_line);
	names->files.entry_size = sizeof(const char *);
	for (enum names_table which = 0; which < NAMES_TABLE_COUNT; which++) {
		names->tables[which].entry_size = entry_sizes[which];
		append(names, which, which == NAMES_STRINGS ? &empty : NULL);
	}
	*(packed_line *)table_entry(&names->lines, 0) = LINE_ANSWERED;
	return names;
}

struct names *names_ref(struct names *names)
{
	atomic_fetch_add(&names->refs, 1);
	return names;
}

void names_unref(struct names *names)
{
	if (!names || atomic_fetch_sub(&names->refs, 1) > 1)
		return;
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		table_deinit(&names->tables[i]);
	table_deinit(&names->lines);
	table_deinit(&names->files);
	arena_deinit(&names->strings);
	intern_deinit(&names->file_numbers);
	pthread_mutex_destroy(&names->lock);
	free(names);
}

uint64_t names_serial(const struct names *names)
{
	return names->serial;
}

uint32_t names_count(const struct names *names, enum names_table table)
{
	return atomic_load_explicit(&names->tables[table].count, memory_order_acquire);
}

size_t names_bytes(struct names *names)
{
	pthread_mutex_lock(&names->lock);
	size_t bytes = sizeof *names + names->strings.bytes + names->file_numbers.arena.bytes +
		       table_bytes(&names->lines) + table_bytes(&names->files);

	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		bytes += table_bytes(&names->tables[i]);
	pthread_mutex_unlock(&names->lock);
	return bytes;
}

/* A safe copy within the length limit, or NULL if `text` will do as it is. */
static char *tame(const char *text)
{
	if (strnlen(text, NAMES_MAX_STRING + 1) <= NAMES_MAX_STRING && text_is_safe(text))
		return NULL;
	AUTO_FREE char *head = str_ndup(text, NAMES_MAX_STRING + 1);
	AUTO_FREE char *safe = text_safe(head);

	if (strlen(safe) <= NAMES_MAX_STRING)
		return TAKE(safe);
	return str_format("%.*s...", (int)text_clip(safe, NAMES_MAX_STRING - 3), safe);
}

uint32_t names_add_string(struct names *names, const char *text)
{
	if (!text)
		return 0;
	AUTO_FREE char *tamed = tame(text);

	if (tamed)
		text = tamed;
	return add(names, NAMES_STRINGS, &text);
}

uint32_t names_add_task(struct names *names, const struct task *task)
{
	return add(names, NAMES_TASKS, task);
}

uint32_t names_add_module(struct names *names, const struct module *module)
{
	return add(names, NAMES_MODULES, module);
}

uint32_t names_add_function(struct names *names, const struct function *function)
{
	return add(names, NAMES_FUNCTIONS, function);
}

uint32_t names_add_location(struct names *names, const struct location *location)
{
	return add(names, NAMES_LOCATIONS, location);
}

uint32_t names_add_stack(struct names *names, const struct stack *stack)
{
	return add(names, NAMES_STACKS, stack);
}

void names_seal(struct names *names)
{
	pthread_mutex_lock(&names->lock);
	names->sealed = true;
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		free(TAKE(names->tables[i].slots));
	pthread_mutex_unlock(&names->lock);
}

void names_append(struct names *names, enum names_table which, const void *entries, size_t count)
{
	pthread_mutex_lock(&names->lock);
	for (size_t i = 0; i < count; i++)
		append(names, which, (const char *)entries + i * entry_sizes[which]);
	pthread_mutex_unlock(&names->lock);
}

const void *names_entry(const struct names *names, enum names_table which, uint32_t id)
{
	return table_entry(&names->tables[which], id);
}

const char *names_string(const struct names *names, uint32_t id)
{
	return *(const char **)table_entry(&names->tables[NAMES_STRINGS], id);
}

const struct task *names_task(const struct names *names, uint32_t id)
{
	return table_entry(&names->tables[NAMES_TASKS], id);
}

const struct module *names_module(const struct names *names, uint32_t id)
{
	return table_entry(&names->tables[NAMES_MODULES], id);
}

const struct function *names_function(const struct names *names, uint32_t id)
{
	return table_entry(&names->tables[NAMES_FUNCTIONS], id);
}

const struct location *names_location(const struct names *names, uint32_t id)
{
	return table_entry(&names->tables[NAMES_LOCATIONS], id);
}

const struct stack *names_stack(const struct names *names, uint32_t id)
{
	return table_entry(&names->tables[NAMES_STACKS], id);
}

uint32_t names_add_file(struct names *names, const char *file)
{
	AUTO_FREE char *tamed = tame(file);

	pthread_mutex_lock(&names->lock);
	uint32_t number = intern_add(&names->file_numbers, tamed ? tamed : file);

	if (number == names->files.count)
		table_append(&names->files, &names->file_numbers.strings.items[number]);
	pthread_mutex_unlock(&names->lock);
	return number + 1;
}

void names_set_file_line(struct names *names, uint32_t location, uint32_t file, uint32_t line)
{
	atomic_store_explicit((packed_line *)table_entry(&names->lines, location),
			      LINE_ANSWERED | (uint64_t)file << 32 | line, memory_order_release);
	names->line_changes++;
}

void names_set_line(struct names *names, uint32_t location, const char *file, uint32_t line)
{
	names_set_file_line(names, location, file ? names_add_file(names, file) : 0, line);
}

struct source_line names_line(const struct names *names, uint32_t location)
{
	uint64_t packed = *(packed_line *)table_entry(&names->lines, location);
	uint32_t file = (uint32_t)((packed & ~LINE_ANSWERED) >> 32);

	if (!file)
		return (struct source_line){ .state = packed ? LINE_UNKNOWN : LINE_NOT_ASKED };
	return (struct source_line){ LINE_KNOWN,
				     *(const char **)table_entry(&names->files, file - 1),
				     (uint32_t)packed };
}

uint64_t names_line_changes(const struct names *names)
{
	return names->line_changes;
}
