/* A file that processes have mapped: the function and the unwind table entry at an offset in it.
 * For the resolver's thread. */
#pragma once

#include "samptop/symbols/fde.h"

struct binary;

struct binary *binary_ref(struct binary *binary);
void binary_unref(struct binary *binary);
/* The last part of its path. Needs no I/O. */
const char *binary_name(const struct binary *binary);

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
/* Why the file was not found, as an errno: ENOEXEC if it is no ELF file. Else 0. */
int binary_failure(const struct binary *binary);
/* Changes when the binary learns more names, so that cached answers are out of date. */
uint32_t binary_version(const struct binary *binary);

/* Strings last until the next call of a binary or its cache. */
struct module_info {
	const char *name, *path, *build_id, *advice;
	uint32_t flags;  /* enum module_flag */
	uint32_t binary; /* for struct module */
};

struct symbol {
	struct module_info module;
	const char *name; /* demangled; never NULL, but made up if `unnamed` */
	bool unnamed;
	uint64_t offset;      /* for struct location */
	uint32_t placeholder; /* for struct function */
};

/* The function that contains a file offset. Always an answer. */
void binary_symbol(struct binary *binary, uint64_t file_offset, struct symbol *out);

/* False unless the loaded file, unchanged, has so many bytes there. */
bool binary_read(const struct binary *binary, uint64_t file_offset, void *out, size_t size);
/* False unless a table tells where the function begins that contains the offset. */
bool binary_function_start(struct binary *binary, uint64_t file_offset, uint64_t *start_offset);
/* Whether it is a program with its own copy of the C library. */
bool binary_is_static(const struct binary *binary);
/* False unless the code is Go's. */
bool binary_go_frame(struct binary *binary, uint64_t file_offset, struct go_frame *frame);
/* The entry lasts as the strings above do. */
enum fde_answer binary_find_fde(struct binary *binary, uint64_t file_offset, struct fde *fde);
