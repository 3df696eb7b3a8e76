/* What only the binary cache does with a binary. */
#pragma once

#include "file_pool.h"
#include "find/find_mapped.h"
#include "find/find_recorded.h"

/* Borrows all, and starts with no references. `recorded` is NULL for a file of this machine. */
struct binary *binary_new(struct file_identity *identity, const char *proc, struct file_pool *pool,
			  const struct recorded_files *recorded);
void binary_free(struct binary *binary);
/* Its file while that is open, or NULL. */
const struct elf_file *binary_code(const struct binary *binary);
/* Allows more searches for a missing file, and says whether the binary has references. */
bool binary_tidy(struct binary *binary);
