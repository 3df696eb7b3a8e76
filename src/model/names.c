#include "samptop/model/names.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/intern.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"

/* Beside those that callers know: one line per location, and the lines' files. */
enum { TABLE_LINES = NAMES_TABLE_COUNT, TABLE_FILES, TABLE_COUNT };

/* Finds equal entries until the names are sealed. */
struct index {
	/* An entry's number plus one, or 0. The bits above the mask are those of its hash. */
	uint32_t *slots;
	uint32_t mask;
};

/* A file's number in `files` and a line, in one word so that it changes at once. */
typedef _Atomic uint64_t packed_line;
#define LINE_ANSWERED (UINT64_C(1) << 63)

struct names {
	/* Must come first: see names_entry(). */
	struct names_segments segments[TABLE_COUNT];
	_Atomic uint32_t counts[TABLE_COUNT];
	atomic_uint refs;
	uint64_t serial;
	pthread_mutex_t lock;
	bool sealed;
	struct index indexes[NAMES_TABLE_COUNT];
	struct arena strings;
	struct intern file_numbers;
	_Atomic uint64_t line_changes;
};

static size_t entry_size(unsigned table)
{
	if (table < NAMES_TABLE_COUNT)
		return names_entry_size(table);
	return table == TABLE_LINES ? sizeof(packed_line) : sizeof(const char *);
}

static void *table_entry(const struct names *names, unsigned table, uint32_t id)
{
	return names_segment_entry(&names->segments[table], entry_size(table), id);
}

/* NULL `entries` are all zero. Returns the number of the first. */
static uint32_t table_append(struct names *names, unsigned table, const void *entries, size_t count)
{
	uint32_t first = atomic_load_explicit(&names->counts[table], memory_order_relaxed);
	size_t size = entry_size(table);

	for (size_t done = 0, index, part; done < count; done += part) {
		unsigned segment = names_segment_of(first + (uint32_t)done, &index);
		size_t room = (size_t)1 << (segment + NAMES_FIRST_SEGMENT_BITS);
		char **start = &names->segments[table].starts[segment];

		part = MIN(count - done, room - index);
		if (index == 0)
			*start = mem_resize(NULL, room, size);
		if (entries)
			memcpy(*start + index * size, (const char *)entries + done * size,
			       part * size);
		else
			memset(*start + index * size, 0, part * size);
	}
	atomic_store_explicit(&names->counts[table], first + (uint32_t)count, memory_order_release);
	return first;
}

static uint32_t hash_entry(enum names_table which, const void *entry)
{
	return which == NAMES_STRINGS ? (uint32_t)(((const struct string *)entry)->hash >> 32)
				      : hash_bytes(entry, names_entry_size(which));
}

static bool same_entry(enum names_table which, const void *a, const void *b)
{
	if (which == NAMES_STRINGS)
		return strcmp(((const struct string *)a)->text, ((const struct string *)b)->text) ==
		       0;
	return memcmp(a, b, names_entry_size(which)) == 0;
}

static uint32_t *find_slot(struct names *names, enum names_table which, const void *entry,
			   uint32_t hash)
{
	const struct index *index = &names->indexes[which];

	for (uint32_t at = hash;; at++) {
		uint32_t *slot = &index->slots[at & index->mask];

		if (!*slot ||
		    ((*slot ^ hash) <= index->mask &&
		     same_entry(which, names_entry(names, which, (*slot & index->mask) - 1),
				entry)))
			return slot;
	}
}

static void index_entry(struct names *names, enum names_table which, uint32_t id)
{
	const void *entry = names_entry(names, which, id);
	uint32_t hash = hash_entry(which, entry);

	*find_slot(names, which, entry, hash) = (hash & ~names->indexes[which].mask) | (id + 1);
}

/* Entries that were only appended stay out of it, but their numbers must fit its mask. */
static void make_room_in_index(struct names *names, enum names_table which)
{
	struct index *index = &names->indexes[which], old = *index;
	uint32_t count = names_count(names, which);

	if (old.slots && count <= old.mask / 2)
		return;
	for (index->mask = 63; count > index->mask / 2;)
		index->mask = index->mask * 2 + 1;
	index->slots = mem_new((size_t)index->mask + 1, sizeof *index->slots);
	index_entry(names, which, 0);
	for (size_t at = 0; old.slots && at <= old.mask; at++)
		if (old.slots[at])
			index_entry(names, which, (old.slots[at] & old.mask) - 1);
	free(old.slots);
}

static uint32_t append(struct names *names, enum names_table which, const void *entries,
		       size_t count)
{
	if (which == NAMES_LOCATIONS)
		table_append(names, TABLE_LINES, NULL, count);
	return table_append(names, which, entries, count);
}

static uint32_t append_one(struct names *names, enum names_table which, const void *entry)
{
	if (which != NAMES_STRINGS)
		return append(names, which, entry, 1);
	struct string string = *(const struct string *)entry;

	string.text = arena_copy(&names->strings, string.text, strlen(string.text));
	return append(names, which, &string, 1);
}

static uint32_t find_or_append(struct names *names, enum names_table which, const void *entry)
{
	make_room_in_index(names, which);
	uint32_t mask = names->indexes[which].mask, hash = hash_entry(which, entry);
	uint32_t *slot = find_slot(names, which, entry, hash);

	if (!*slot)
		*slot = (hash & ~mask) | (append_one(names, which, entry) + 1);
	return (*slot & mask) - 1;
}

static uint32_t add(struct names *names, enum names_table which, const void *entry)
{
	pthread_mutex_lock(&names->lock);
	uint32_t id = (names->sealed ? append_one : find_or_append)(names, which, entry);

	pthread_mutex_unlock(&names->lock);
	return id;
}

struct names *names_new(void)
{
	static _Atomic uint64_t last_serial;
	struct names *names = mem_new(1, sizeof *names);

	atomic_init(&names->refs, 1);
	names->serial = ++last_serial;
	pthread_mutex_init(&names->lock, NULL);
	for (enum names_table which = 0; which < NAMES_TABLE_COUNT; which++)
		append(names, which,
		       which == NAMES_STRINGS ? &(struct string){ "", hash_text("") } : NULL, 1);
	*(packed_line *)table_entry(names, TABLE_LINES, 0) = LINE_ANSWERED;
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
	for (size_t table = 0; table < TABLE_COUNT; table++)
		for (size_t i = 0; i < NAMES_SEGMENT_COUNT; i++)
			free(names->segments[table].starts[i]);
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		free(names->indexes[i].slots);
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
	return atomic_load_explicit(&names->counts[table], memory_order_acquire);
}

size_t names_bytes(struct names *names)
{
	pthread_mutex_lock(&names->lock);
	size_t bytes = sizeof *names + names->strings.bytes + names->file_numbers.arena.bytes;

	for (unsigned table = 0; table < TABLE_COUNT; table++)
		bytes += names->counts[table] * entry_size(table);
	for (size_t i = 0; !names->sealed && i < NAMES_TABLE_COUNT; i++)
		bytes += names->indexes[i].mask * sizeof(uint32_t);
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
	return add(names, NAMES_STRINGS, &(struct string){ text, hash_text(text) });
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

uint32_t names_add_detail(struct names *names, const struct detail *detail)
{
	return add(names, NAMES_DETAILS, detail);
}

void names_seal(struct names *names)
{
	pthread_mutex_lock(&names->lock);
	names->sealed = true;
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		free(TAKE(names->indexes[i].slots));
	pthread_mutex_unlock(&names->lock);
}

uint32_t names_append(struct names *names, enum names_table which, const void *entries,
		      size_t count)
{
	pthread_mutex_lock(&names->lock);
	uint32_t first = append(names, which, entries, count);

	pthread_mutex_unlock(&names->lock);
	return first;
}

uint32_t names_add_file(struct names *names, const char *file)
{
	AUTO_FREE char *tamed = tame(file);

	pthread_mutex_lock(&names->lock);
	uint32_t number = intern_add(&names->file_numbers, tamed ? tamed : file);

	if (number == names->counts[TABLE_FILES])
		table_append(names, TABLE_FILES, &names->file_numbers.strings.items[number], 1);
	pthread_mutex_unlock(&names->lock);
	return number + 1;
}

void names_set_file_line(struct names *names, uint32_t location, uint32_t file, uint32_t line)
{
	atomic_store_explicit((packed_line *)table_entry(names, TABLE_LINES, location),
			      LINE_ANSWERED | (uint64_t)file << 32 | line, memory_order_release);
	names->line_changes++;
}

void names_set_line(struct names *names, uint32_t location, const char *file, uint32_t line)
{
	names_set_file_line(names, location, file ? names_add_file(names, file) : 0, line);
}

struct source_line names_line(const struct names *names, uint32_t location)
{
	uint64_t packed = *(packed_line *)table_entry(names, TABLE_LINES, location);
	uint32_t file = (uint32_t)((packed & ~LINE_ANSWERED) >> 32);

	if (!file)
		return (struct source_line){ .state = packed ? LINE_UNKNOWN : LINE_NOT_ASKED };
	return (struct source_line){ LINE_KNOWN,
				     *(const char **)table_entry(names, TABLE_FILES, file - 1),
				     (uint32_t)packed };
}

uint64_t names_line_changes(const struct names *names)
{
	return names->line_changes;
}
