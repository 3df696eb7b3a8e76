#include "samptop/model/names.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/hash_index.h"
#include "samptop/base/intern.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"
#include "samptop/model/machine_code.h"

/* Beside those that callers know, the tables of what arrives late. */
enum {
	/* These two are by location. */
	TABLE_LINES = NAMES_TABLE_COUNT,
	TABLE_INNERMOST_CALLS,
	/* By function: the one that it reads as, or 0. */
	TABLE_RENAMED,
	TABLE_FILES,
	TABLE_INLINED_NAMES,
	TABLE_INLINED_CALLS,
	TABLE_COUNT,
};

/* A file's number in `files` and a line, in one word so that it changes at once. */
typedef _Atomic uint64_t packed_line;
#define LINE_ANSWERED (UINT64_C(1) << 63)

struct names {
	/* Must come first: see names_entry(). */
	struct names_chunks chunks[TABLE_COUNT];
	_Atomic uint32_t counts[TABLE_COUNT];
	atomic_uint refs;
	uint64_t serial;
	pthread_mutex_t lock;
	bool sealed;
	/* These find equal entries until the names are sealed. */
	struct hash_index indexes[NAMES_TABLE_COUNT];
	struct arena strings;
	struct intern file_numbers, inlined_name_numbers;
	struct hash_index inlined_call_index;
	_Atomic uint64_t line_changes;
	struct code_set *code;
};

static size_t entry_size(unsigned table)
{
	if (table < NAMES_TABLE_COUNT)
		return names_entry_size(table);
	switch (table) {
	case TABLE_LINES:
		return sizeof(packed_line);
	case TABLE_INNERMOST_CALLS:
	case TABLE_RENAMED:
		return sizeof(_Atomic uint32_t);
	case TABLE_INLINED_CALLS:
		return sizeof(struct inlined_call);
	default:
		return sizeof(const char *);
	}
}

static void *table_entry(const struct names *names, unsigned table, uint32_t id)
{
	return names_chunk_entry(&names->chunks[table], entry_size(table), id);
}

/* NULL `entries` are all zero. Returns the number of the first. */
static uint32_t table_append(struct names *names, unsigned table, const void *entries, size_t count)
{
	uint32_t first = atomic_load_explicit(&names->counts[table], memory_order_relaxed);
	size_t size = entry_size(table);

	for (size_t done = 0, index, part; done < count; done += part) {
		unsigned chunk = names_chunk_of(first + (uint32_t)done, &index);
		size_t room = (size_t)1 << (chunk + NAMES_FIRST_CHUNK_BITS);
		char **start = &names->chunks[table].starts[chunk];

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

struct entry_key {
	enum names_table which;
	const void *entry;
};

static uint32_t hash_entry(enum names_table which, const void *entry)
{
	return which == NAMES_STRINGS ? (uint32_t)(((const struct string *)entry)->hash >> 32)
				      : hash_words(entry, names_entry_size(which));
}

static bool has_entry(const void *names, uint32_t id, const void *wanted)
{
	const struct entry_key *key = wanted;

	if (key->which == NAMES_STRINGS)
		return strcmp(names_string(names, id), ((const struct string *)key->entry)->text) ==
		       0;
	return memcmp(names_entry(names, key->which, id), key->entry,
		      names_entry_size(key->which)) == 0;
}

static uint32_t append(struct names *names, enum names_table which, const void *entries,
		       size_t count)
{
	if (which == NAMES_FUNCTIONS)
		table_append(names, TABLE_RENAMED, NULL, count);
	if (which == NAMES_LOCATIONS) {
		table_append(names, TABLE_LINES, NULL, count);
		table_append(names, TABLE_INNERMOST_CALLS, NULL, count);
	}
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
	struct hash_index *index = &names->indexes[which];
	uint32_t hash = hash_entry(which, entry);
	uint32_t id =
		hash_index_find(index, hash, has_entry, names, &(struct entry_key){ which, entry });

	if (id == HASH_INDEX_NONE) {
		id = append_one(names, which, entry);
		hash_index_add(index, hash, id);
	}
	return id;
}

uint32_t names_add(struct names *names, enum names_table which, const void *entry)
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
	names->code = code_set_new();
	pthread_mutex_init(&names->lock, NULL);
	for (enum names_table which = 0; which < NAMES_TABLE_COUNT; which++) {
		append(names, which,
		       which == NAMES_STRINGS ? &(struct string){ "", hash_text("") } : NULL, 1);
		hash_index_add(&names->indexes[which],
			       hash_entry(which, names_entry(names, which, 0)), 0);
	}
	for (unsigned table = TABLE_FILES; table < TABLE_COUNT; table++)
		table_append(names, table, NULL, 1);
	intern_add(&names->file_numbers, "");
	intern_add(&names->inlined_name_numbers, "");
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
		for (size_t i = 0; i < NAMES_CHUNK_COUNT; i++)
			free(names->chunks[table].starts[i]);
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		hash_index_deinit(&names->indexes[i]);
	arena_deinit(&names->strings);
	intern_deinit(&names->file_numbers);
	intern_deinit(&names->inlined_name_numbers);
	hash_index_deinit(&names->inlined_call_index);
	code_set_free(names->code);
	pthread_mutex_destroy(&names->lock);
	free(names);
}

struct code_set *names_code(const struct names *names)
{
	return names->code;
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
	size_t bytes = sizeof *names + names->strings.bytes + names->file_numbers.arena.bytes +
		       names->inlined_name_numbers.arena.bytes +
		       hash_index_bytes(&names->inlined_call_index);

	for (unsigned table = 0; table < TABLE_COUNT; table++)
		bytes += names->counts[table] * entry_size(table);
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		bytes += hash_index_bytes(&names->indexes[i]);
	pthread_mutex_unlock(&names->lock);
	return bytes + code_set_bytes(names->code);
}

/* A safe copy within the length limit, or NULL if `text` will do as it is. */
static char *make_safe(const char *text)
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
	AUTO_FREE char *safe = make_safe(text);

	if (safe)
		text = safe;
	return names_add(names, NAMES_STRINGS, &(struct string){ text, hash_text(text) });
}

uint32_t names_add_task(struct names *names, const struct task *task)
{
	return names_add(names, NAMES_TASKS, task);
}

uint32_t names_add_module(struct names *names, const struct module *module)
{
	return names_add(names, NAMES_MODULES, module);
}

uint32_t names_add_function(struct names *names, const struct function *function)
{
	return names_add(names, NAMES_FUNCTIONS, function);
}

uint32_t names_add_location(struct names *names, const struct location *location)
{
	return names_add(names, NAMES_LOCATIONS, location);
}

uint32_t names_add_stack(struct names *names, const struct stack *stack)
{
	return names_add(names, NAMES_STACKS, stack);
}

uint32_t names_add_detail(struct names *names, const struct detail *detail)
{
	return names_add(names, NAMES_DETAILS, detail);
}

void names_seal(struct names *names)
{
	pthread_mutex_lock(&names->lock);
	names->sealed = true;
	for (size_t i = 0; i < NAMES_TABLE_COUNT; i++)
		hash_index_deinit(&names->indexes[i]);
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

void names_rename_function(struct names *names, uint32_t id, const char *name)
{
	struct function named = { names_function(names, id)->module, names_add_string(names, name),
				  FUNCTION_NAMED_LATE };

	*(_Atomic uint32_t *)table_entry(names, TABLE_RENAMED, id) =
		names_add_function(names, &named);
}

const struct function *names_renamed_function(const struct names *names, uint32_t id)
{
	uint32_t renamed = *(_Atomic uint32_t *)table_entry(names, TABLE_RENAMED, id);

	return names_entry(names, NAMES_FUNCTIONS, renamed ? renamed : id);
}

static uint32_t add_late_text(struct names *names, unsigned table, struct intern *numbers,
			      const char *text)
{
	AUTO_FREE char *safe = make_safe(text);

	pthread_mutex_lock(&names->lock);
	uint32_t number = intern_add(numbers, safe ? safe : text);

	if (number == names->counts[table])
		table_append(names, table, &numbers->strings.items[number], 1);
	pthread_mutex_unlock(&names->lock);
	return number;
}

uint32_t names_add_file(struct names *names, const char *file)
{
	return add_late_text(names, TABLE_FILES, &names->file_numbers, file);
}

const char *names_file(const struct names *names, uint32_t file)
{
	return *(const char **)table_entry(names, TABLE_FILES, file);
}

uint32_t names_add_inlined_name(struct names *names, const char *name)
{
	return add_late_text(names, TABLE_INLINED_NAMES, &names->inlined_name_numbers, name);
}

const char *names_inlined_name(const struct names *names, uint32_t name)
{
	return *(const char **)table_entry(names, TABLE_INLINED_NAMES, name);
}

const struct inlined_call *names_inlined_call(const struct names *names, uint32_t call)
{
	return table_entry(names, TABLE_INLINED_CALLS, call);
}

static bool has_inlined_call(const void *names, uint32_t id, const void *wanted)
{
	return memcmp(names_inlined_call(names, id), wanted, sizeof(struct inlined_call)) == 0;
}

static unsigned inline_depth(const struct names *names, uint32_t call)
{
	unsigned depth = 0;

	for (; call; call = names_inlined_call(names, call)->caller)
		depth++;
	return depth;
}

uint32_t names_add_inlined_call(struct names *names, const struct inlined_call *call)
{
	if (!call->name || inline_depth(names, call->caller) == NAMES_MAX_INLINE_DEPTH)
		return 0;
	uint32_t hash = hash_words(call, sizeof *call);

	pthread_mutex_lock(&names->lock);
	uint32_t id =
		hash_index_find(&names->inlined_call_index, hash, has_inlined_call, names, call);

	if (id == HASH_INDEX_NONE) {
		id = table_append(names, TABLE_INLINED_CALLS, call, 1);
		hash_index_add(&names->inlined_call_index, hash, id);
	}
	pthread_mutex_unlock(&names->lock);
	return id;
}

/* The call comes first, so that whoever sees the line sees that too. */
void names_set_file_line(struct names *names, uint32_t location, uint32_t file, uint32_t line,
			 uint32_t inlined)
{
	atomic_store_explicit(
		(_Atomic uint32_t *)table_entry(names, TABLE_INNERMOST_CALLS, location), inlined,
		memory_order_release);
	atomic_store_explicit((packed_line *)table_entry(names, TABLE_LINES, location),
			      LINE_ANSWERED | (uint64_t)file << 32 | line, memory_order_release);
	names->line_changes++;
}

void names_set_line(struct names *names, uint32_t location, const char *file, uint32_t line)
{
	names_set_file_line(names, location, file ? names_add_file(names, file) : 0, line, 0);
}

struct source_line names_line(const struct names *names, uint32_t location)
{
	uint64_t packed = *(packed_line *)table_entry(names, TABLE_LINES, location);
	uint32_t file = (uint32_t)((packed & ~LINE_ANSWERED) >> 32);

	if (!packed)
		return (struct source_line){ LINE_NOT_ASKED };
	return (struct source_line){ file ? LINE_KNOWN : LINE_UNKNOWN, names_file(names, file),
				     file ? (uint32_t)packed : 0,
				     *(_Atomic uint32_t *)table_entry(names, TABLE_INNERMOST_CALLS,
								      location) };
}

uint64_t names_line_changes(const struct names *names)
{
	return names->line_changes;
}
