/* Names: the tables that turn an interval's numbers into tasks, functions, lines and stacks.
 *
 * Names start afresh about once a minute, so numbers mean something only within one `struct
 * names`; across two, compare the strings. Entries are only ever added and never move. Adding
 * takes a lock. Reading takes none, and is safe from any thread for every number found in a
 * finished interval or below names_count(). Number 0 of each table stands for unknown or none,
 * and its entry is all zero. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct names;

enum names_table {
	NAMES_STRINGS,
	NAMES_TASKS,
	NAMES_MODULES,
	NAMES_FUNCTIONS,
	NAMES_LOCATIONS,
	NAMES_STACKS,
	NAMES_DETAILS,
	NAMES_TABLE_COUNT,
};

/* Longer strings are cut, and end in "...". */
enum { NAMES_MAX_STRING = 4096 };
/* No stack has more frames, its root included. Whoever adds stacks cuts deeper ones: their
 * innermost frames stay, below a FUNCTION_CUT_OFF root. */
enum { NAMES_MAX_STACK_DEPTH = 1024 };
/* No location lies in more inlined functions. */
enum { NAMES_MAX_INLINE_DEPTH = 256 };

struct string {
	const char *text;
	uint64_t hash; /* hash_text() */
};

/* A thread as it was named when a sample was taken. */
struct task {
	uint32_t pid, tid;
	uint32_t process, thread, cgroup; /* strings */
	/* Strings, as they were at the process's first sample. Results mostly lack them. */
	uint32_t user, command;
};

/* These values are saved in results. */
enum module_flag {
	MODULE_KERNEL = 1 << 0,
	MODULE_JIT = 1 << 1,
	/* Its functions were read from a runtime. Their locations' offsets are lines. */
	MODULE_SCRIPT = 1 << 2,
};

struct module {
	uint32_t name, path, build_id; /* strings: base name, full path, hex */
	/* A string: why names are missing, and what to install or run. 0 if all is well. */
	uint32_t advice;
	uint32_t flags;
	/* How `resolve` finds the file again for source lines. Not saved. */
	uint32_t binary;
};

/* These values are saved in results. */
enum function_flag {
	/* No symbol: the name is made up, like `libz.so.1+0x3a40` or `[kernel]`. */
	FUNCTION_UNNAMED = 1 << 0,
	/* Stands at the root of a stack for the callers that were cut off. */
	FUNCTION_CUT_OFF = 1 << 1,
	/* `[not sampled]`: stands for the events that no sample can place. */
	FUNCTION_NOT_SAMPLED = 1 << 8,
	/* A runtime's own, which works for the script function that called it, if any. */
	FUNCTION_INTERPRETER = 1 << 4,
	/* Its module's advice is from before it had a name, and no longer holds. */
	FUNCTION_NAMED_LATE = 1 << 14,
	/* Only in the rows of a query: a frame that has no symbol, since it was inlined. */
	FUNCTION_INLINED = 1 << 15,
};

struct function {
	uint32_t module;
	uint32_t name; /* a string, demangled */
	uint32_t flags;
	/* Not 0 for unnamed code that may yet get a name; see late_names.h. */
	uint32_t placeholder;
};

/* One instruction. */
struct location {
	/* In an ELF file, the address as the file's own symbols and DWARF count it. Elsewhere
	 * (kernel, JIT), from the start of the function, so that no kernel address is saved. */
	uint64_t offset;
	uint32_t function;
	uint32_t reserved; /* 0 */
};

/* A call stack, as its innermost function and the stack that called it. `caller` is smaller
 * than the stack's own number, and 0 at the root. */
struct stack {
	uint32_t caller, function;
	/* The location, in the caller's function, that called this one; 0 if it is unknown. A
	 * forged result may have any location here. */
	uint32_t call_site;
};

/* These values are saved in results. */
enum detail_flag {
	/* The thread was runnable, and lacked a CPU. */
	DETAIL_QUEUED = 1 << 0,
	/* The thread did not run in all of that time, so no chance is involved. */
	DETAIL_EXACT = 1 << 1,
	/* The lock's holders wait for each other in a cycle. */
	DETAIL_DEADLOCK = 1 << 2,
	/* The socket listens, was accepted, or was connected by the process itself. */
	DETAIL_LISTENING = 1 << 3,
	DETAIL_ACCEPTED = 1 << 4,
	DETAIL_OPENED = 1 << 5,
};

/* Why samples came about, such as what a thread waited for. What is unknown is 0. */
struct detail {
	uint32_t reason; /* a string */
	uint32_t holder; /* the task that held a lock */
	uint32_t call;   /* a string: the system call */
	/* The function that shows what kind of wait it is, such as pthread_mutex_lock. */
	uint32_t via;
	/* A string: HOLDER_RUNNING, or the holder's own reason to wait. */
	uint32_t holder_state;
	/* The function in which it waited; or in which it ran most, in that interval. */
	uint32_t holder_function;
	uint32_t flags;
};

enum line_state { LINE_NOT_ASKED, LINE_UNKNOWN, LINE_KNOWN };

/* The line of the innermost inlined function. */
struct source_line {
	enum line_state state;
	const char *file; /* a path that lives as long as the names; NULL unless known */
	uint32_t line;
	/* That function's inlined call; 0 in the symbol's own code. Known also without a line. */
	uint32_t inlined;
};

/* A call that the compiler replaced with the function's code. These arrive late, with lines. */
struct inlined_call {
	/* The inlined call whose code makes this one; 0 if that of the symbol does. */
	uint32_t caller;
	/* The function called, from names_add_inlined_name(). */
	uint32_t name;
	/* Where the call is, in the caller's source. The file is from names_add_file(). */
	uint32_t file, line;
};

struct names *names_new(void);
struct names *names_ref(struct names *names);
void names_unref(struct names *names);
/* Differs for every `struct names` of this process, past or present: a key for caches. */
uint64_t names_serial(const struct names *names);
/* Entries in a table, number 0 included. */
uint32_t names_count(const struct names *names, enum names_table table);
/* Heap memory held, roughly. */
size_t names_bytes(struct names *names);

/* Each returns the number of an equal entry, which it adds if need be. Strings are stored as
 * safe text; NULL and "" give 0. */
uint32_t names_add_string(struct names *names, const char *text);
uint32_t names_add_task(struct names *names, const struct task *task);
uint32_t names_add_module(struct names *names, const struct module *module);
uint32_t names_add_function(struct names *names, const struct function *function);
uint32_t names_add_location(struct names *names, const struct location *location);
uint32_t names_add_stack(struct names *names, const struct stack *stack);
uint32_t names_add_detail(struct names *names, const struct detail *detail);
/* The same for any table. A `struct string` must have come from other names. */
uint32_t names_add(struct names *names, enum names_table which, const void *entry);
/* Frees what finds equal entries. From then on every add appends, even of "", which is what a
 * reader of saved names needs. */
void names_seal(struct names *names);
/* Appends an array of entries to any table but that of strings, and returns the first one's number.
 * For sealed names, or entries that are known to be new: adding an equal one may not find them.
 * NULL `entries` are all unknown. */
uint32_t names_append(struct names *names, enum names_table which, const void *entries,
		      size_t count);

/* A table's entries lie in chunks, each twice the size of the one before, so that they never
 * move. `struct names` begins with those of its tables, so that reading takes no call. */
enum { NAMES_FIRST_CHUNK_BITS = 6, NAMES_CHUNK_COUNT = 33 - NAMES_FIRST_CHUNK_BITS };

struct names_chunks {
	char *starts[NAMES_CHUNK_COUNT];
};

static inline unsigned names_chunk_of(uint32_t id, size_t *index)
{
	uint64_t position = (uint64_t)id + (1U << NAMES_FIRST_CHUNK_BITS);
	unsigned bits = 63 - (unsigned)__builtin_clzll(position);

	*index = (size_t)(position - (UINT64_C(1) << bits));
	return bits - NAMES_FIRST_CHUNK_BITS;
}

static inline void *names_chunk_entry(const struct names_chunks *chunks, size_t entry_size,
				      uint32_t id)
{
	size_t index;
	unsigned chunk = names_chunk_of(id, &index);

	return chunks->starts[chunk] + index * entry_size;
}

static inline size_t names_entry_size(enum names_table which)
{
	static const uint8_t sizes[NAMES_TABLE_COUNT] = {
		[NAMES_STRINGS] = sizeof(struct string),
		[NAMES_TASKS] = sizeof(struct task),
		[NAMES_MODULES] = sizeof(struct module),
		[NAMES_FUNCTIONS] = sizeof(struct function),
		[NAMES_LOCATIONS] = sizeof(struct location),
		[NAMES_STACKS] = sizeof(struct stack),
		[NAMES_DETAILS] = sizeof(struct detail),
	};

	return sizes[which];
}

static inline const void *names_entry(const struct names *names, enum names_table which,
				      uint32_t id)
{
	return names_chunk_entry((const struct names_chunks *)names + which,
				 names_entry_size(which), id);
}

static inline const struct string *names_hashed_string(const struct names *names, uint32_t id)
{
	return names_entry(names, NAMES_STRINGS, id);
}

static inline const char *names_string(const struct names *names, uint32_t id)
{
	return names_hashed_string(names, id)->text;
}

static inline const struct task *names_task(const struct names *names, uint32_t id)
{
	return names_entry(names, NAMES_TASKS, id);
}

static inline const struct module *names_module(const struct names *names, uint32_t id)
{
	return names_entry(names, NAMES_MODULES, id);
}

/* From now on a function with a placeholder reads as one with this name. From any thread. */
void names_rename_function(struct names *names, uint32_t id, const char *name);
/* What such a function reads as. */
const struct function *names_renamed_function(const struct names *names, uint32_t id);

static inline const struct function *names_function(const struct names *names, uint32_t id)
{
	const struct function *function = names_entry(names, NAMES_FUNCTIONS, id);

	return function->placeholder ? names_renamed_function(names, id) : function;
}

static inline const struct location *names_location(const struct names *names, uint32_t id)
{
	return names_entry(names, NAMES_LOCATIONS, id);
}

static inline const struct stack *names_stack(const struct names *names, uint32_t id)
{
	return names_entry(names, NAMES_STACKS, id);
}

static inline const struct detail *names_detail(const struct names *names, uint32_t id)
{
	return names_entry(names, NAMES_DETAILS, id);
}

static inline bool names_in_script(const struct names *names, uint32_t function)
{
	return names_module(names, names_function(names, function)->module)->flags & MODULE_SCRIPT;
}

static inline bool names_in_kernel(const struct names *names, uint32_t function)
{
	return names_module(names, names_function(names, function)->module)->flags & MODULE_KERNEL;
}

/* Lines arrive late, from any thread, also after sealing. A NULL `file` says there is none. */
void names_set_line(struct names *names, uint32_t location, const char *file, uint32_t line);
/* The same in two steps, for many lines of few files. File 0, which "" gives, is none. */
uint32_t names_add_file(struct names *names, const char *file);
void names_set_file_line(struct names *names, uint32_t location, uint32_t file, uint32_t line,
			 uint32_t inlined);
/* NULL for file 0. */
const char *names_file(const struct names *names, uint32_t file);
struct source_line names_line(const struct names *names, uint32_t location);
/* Grows with every names_set_line(): tells a cache or a writer that there is news. */
uint64_t names_line_changes(const struct names *names);

/* Equal ones get the same number, also after sealing. Name 0 is none, and reads as NULL. */
uint32_t names_add_inlined_name(struct names *names, const char *name);
const char *names_inlined_name(const struct names *names, uint32_t name);
/* 0 if the call has no name, or lies deeper than the limit. Call 0 is all zero. */
uint32_t names_add_inlined_call(struct names *names, const struct inlined_call *call);
const struct inlined_call *names_inlined_call(const struct names *names, uint32_t call);
