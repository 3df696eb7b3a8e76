/* What the resolver asks of the binaries: the file behind a mapping, and the function at an
 * address in it or in the kernel. For the resolver's thread. */
#pragma once

#include <stdint.h>

#include "samptop/model/record.h"
#include "samptop/symbols/binary_cache.h"
#include "samptop/symbols/fde.h"

struct binary;

/* The binary behind a file mapping or `[vdso]`, with a reference for the caller. Does no I/O, so
 * it suits every MAP record: one file is one binary, whichever processes map it. */
struct binary *binary_cache_get(struct binary_cache *binaries, const struct record_map *map,
				const char *path);
struct binary *binary_ref(struct binary *binary);
void binary_unref(struct binary *binary);

/* A process that has, or just had, the binary mapped at [start, end): the way to its file. */
struct binary_user {
	uint32_t pid, tid;
	uint64_t start, end;
	/* Or 0. Its view of the files stands in for that of a process that has exited. */
	uint32_t parent_pid;
};

/* Finds the file and reads its symbols, unless that is done. Call it before asking for symbols;
 * it is cheap to repeat, and tries again for a new user if the file was not found. */
void binary_load(struct binary *binary, const struct binary_user *user);
/* Changes when the binary learns more names, so that cached answers are out of date. */
uint32_t binary_version(const struct binary *binary);

/* Strings last until the next call into the binaries. */
struct module_info {
	const char *name, *path, *build_id, *advice;
	uint32_t flags;  /* enum module_flag */
	uint32_t binary; /* for struct module */
};

/* What the resolver has made of a function's name. At first it is zeroed. */
struct symbol_cache_slot {
	uint32_t names, module, function;
};

struct symbol {
	struct module_info module;
	const char *name; /* demangled; never NULL, but made up if `unnamed` */
	bool unnamed;
	uint64_t offset; /* for struct location */
	/* Kept with the name, for the next address in the function. May be NULL. */
	struct symbol_cache_slot *note;
};

/* Starts to fetch into the cache what asking about this offset will read. */
void binary_prefetch(const struct binary *binary, uint64_t file_offset);
/* The function that contains a file offset, or an address in the kernel. Always an answer. */
void binary_symbol(struct binary *binary, uint64_t file_offset, struct symbol *out);
void binary_cache_kernel_symbol(struct binary_cache *binaries, uint64_t address,
				struct symbol *out);
/* Changes when kernel code came or went. */
uint32_t binary_cache_kernel_version(const struct binary_cache *binaries);
void binary_cache_note_ksymbol(struct binary_cache *binaries, const struct record_ksymbol *record);

/* For unwinding: a descriptor of the loaded file for the caller to close, or -1. */
int binary_open(struct binary *binary);
/* For unwinding too. The entry lasts until the next call into the binaries. */
enum fde_answer binary_find_fde(struct binary *binary, uint64_t file_offset, struct fde *entry);

/* Call once an interval: keeps memory and descriptors bounded by dropping what is long unused. */
void binary_cache_tidy(struct binary_cache *binaries);
