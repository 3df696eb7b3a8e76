/* Reading and writing files, including those that other users control. */
#pragma once

#include <sys/stat.h>

#include "samptop/base/error.h"

/* Opens a regular file for reading. Never opens, and so never blocks on or wakes, a device or a
 * FIFO. Returns -1 with errno set, to EINVAL for another kind of file. `info` may be NULL. */
int file_open_regular(int dir_fd, const char *path, struct stat *info);
/* The contents of a regular file (those in /proc and /sys too) with a NUL after them, or NULL
 * with errno set; EFBIG past `limit` bytes. `size` may be NULL. */
char *file_read(const char *path, size_t limit, size_t *size, struct error *err);
/* The same for a descriptor, which may be -1. NULL with errno set. */
char *file_read_open(int fd, size_t limit, size_t *size);
/* A new file without a name, in $TMPDIR or /tmp; or -1. */
int file_open_temporary(struct error *err);
/* Fails for errno, after a write to such a file. */
bool file_temporary_failed(struct error *err);
/* False with errno set. */
bool file_write_all(int fd, const void *bytes, size_t size);
