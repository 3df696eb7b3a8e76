/* Where a process's absolute paths begin: in its own mount namespace, or else in ours. */
#pragma once

#include "../elf/elf_file.h"
#include "samptop/symbols/binary.h"

enum { ROOT_COUNT = 2 };

/* Descriptors of the process's root and of ours, or -1. */
struct roots {
	int fds[ROOT_COUNT];
};

/* With a NULL `user`, only ours. */
void roots_init(struct roots *roots, const char *proc, const struct binary_user *user);
void roots_deinit(struct roots *roots);
/* The regular ELF file at `path` below one of the roots, or NULL with errno set. */
struct elf_file *roots_open(const struct roots *roots, int which, const char *path);
/* The file at `path` below either root, if it has this build id. */
struct elf_file *roots_open_build(const struct roots *roots, const char *path,
				  const char *build_id);
