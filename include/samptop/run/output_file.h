/* A file that is being saved. One that it replaces stays as it is until the new one is whole and
 * on disk. */
#pragma once

#include "samptop/base/error.h"

/* Zeroed, it holds nothing. */
struct output_file {
	/* Where the bytes are. */
	char *path;
	int fd;
	/* The file whose place it is to take, or NULL. */
	char *replaces;
	/* It is ours to remove, unlike a device, a pipe, or a descriptor that we inherited. */
	bool created;
	bool kept;
};

/* The descriptor that a path such as -, /dev/stdout or /dev/fd/3 stands for; else -1. */
int output_file_descriptor(const char *path);
/* A new file has mode 0600. */
bool output_file_open(struct output_file *file, const char *path, bool force, struct error *err);
/* Takes the descriptor of a file that the caller has just created. */
void output_file_adopt(struct output_file *file, int fd, const char *path);
/* Closes it, and removes a file that was created but not kept. */
void output_file_deinit(struct output_file *file);

/* A descriptor of it for the caller to write to and close, or -1. */
int output_file_dup(const struct output_file *file, struct error *err);
/* Whether someone has deleted it, or its folder. */
bool output_file_is_deleted(const struct output_file *file);
/* Waits until what was written is on disk and, if that is `whole`, lets it take the old file's
 * place. On success `path` leads to it, also if someone has moved it. */
bool output_file_keep(struct output_file *file, bool whole, struct error *err);
/* Fails for errno, with the way out if the disk is full. */
bool output_file_fail(const struct output_file *file, struct error *err);
