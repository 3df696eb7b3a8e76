/* Follows a perf map or a jitdump as it grows or is rewritten. Where entries overlap, the latest
 * holds. Only addresses are kept in memory: names are read from the file for the few that are hit.
 */
#pragma once

#include <sys/stat.h>

#include "jit_formats.h"

enum { JIT_FILE_MAX_MIB = 256, JIT_FILE_MAX_ENTRIES = 500000 };

struct jit_file {
	jit_parser *parse;
	/* -1 and NULL until there is a file. */
	int fd;
	char *path;
	/* It is past a limit, and names nothing. */
	bool too_large;
	/* Changes when an answer that was given may no longer hold. */
	uint32_t version;
	/* Changes when the file is replaced or rewritten, after which offsets mean other records.
	 */
	uint32_t edition;
	/* The time of the first record that is held back, or UINT64_MAX. */
	uint64_t next_ns;

	struct stat info;
	struct range_tree entries;
	bool missed;
	/* How far the file is read, whether that is inside a record, and a hash of the bytes before
	 * that place, by which a rewritten file is told from one that grew. */
	off_t consumed;
	bool in_record;
	uint32_t fingerprint;
};

struct jit_entry {
	const char *name;
	uint64_t start;
	/* Where the file tells of it. */
	uint32_t offset;
	/* When it took the place of other code; 0 if it did not, or the file has no times. */
	uint64_t replaced_ns;
};

void jit_file_init(struct jit_file *file, jit_parser *parse);
void jit_file_deinit(struct jit_file *file);
/* Turns to a file, unless it is the one in use. Takes `fd` and `path`. */
void jit_file_use(struct jit_file *file, int fd, char *path);
/* Reads what is new, but holds back records from between the two times. */
void jit_file_follow(struct jit_file *file, uint64_t until_ns, uint64_t now_ns);
/* `buffer` will hold the name. */
bool jit_file_find(struct jit_file *file, uint64_t address, char buffer[JIT_RECORD_HEAD],
		   struct jit_entry *out);
