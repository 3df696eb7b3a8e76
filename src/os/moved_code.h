/* Finds the code that a program has copied to huge pages at its old address. That memory has no
 * file, but fills a hole between the file's other mappings. */
#pragma once

#include "samptop/base/strings.h"
#include "samptop/os/procfs.h"

struct listed_map {
	uint64_t start, end, bias;
	uint32_t major, minor;
	uint64_t inode;
	bool executable;
};

/* Passes on the executable mappings of a process, those of moved code as if it were still the
 * file's. Set the first three members and zero the rest. */
struct moved_code_filter {
	struct proc_task task;
	map_visitor *visit;
	void *context;
	/* The last mapping of a file, and the executable ones since, with their paths. */
	struct listed_map before;
	VEC(struct listed_map) held;
	struct strlist held_paths;
};

/* Takes every mapping, in ascending order. */
void moved_code_filter_add(struct moved_code_filter *filter, const struct record_map *map,
			   bool executable, const char *path);
/* Passes on the rest, and frees it. */
void moved_code_filter_finish(struct moved_code_filter *filter);
