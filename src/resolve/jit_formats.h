/* The two kinds of file in which a JIT compiler names the code that it makes: a perf map, with a
 * line of `START SIZE NAME` each, and a binary jitdump. */
#pragma once

#include "range_tree.h"

/* A parser needs no more of a record than this. The rest of a longer name is ignored. */
enum { JIT_RECORD_HEAD = 4096 };

struct jit_record {
	/* Empty if the record tells of no code. */
	struct address_range range;
	/* Points into the bytes. NULL for code that came from `moved_from`. */
	const char *name;
	uint64_t moved_from;
	/* On the writer's clock; 0 if unknown. */
	uint64_t time_ns;
	/* It goes on beyond the length returned, with bytes that mean nothing. */
	bool continues;
};

/* Parses the record at the start of `bytes`, which it may change, and returns its length. That may
 * be more than `size`. 0 if it is unfinished, or nothing more can be understood. */
typedef size_t jit_parser(char *bytes, size_t size, bool starts_file, struct jit_record *out);

jit_parser perf_map_parse, jitdump_parse;

/* The pid in a path that ends like `/jit-PID.dump`; else 0. A compiler maps its dump to show it. */
uint32_t jitdump_pid(const char *path);
