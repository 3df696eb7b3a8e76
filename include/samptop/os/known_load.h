/* Small loads whose event counts are known, to check counters against. */
#pragma once

#include <stdint.h>

#include "samptop/base/error.h"

enum known_load_kind {
	LOAD_COUNTED_LOOP,         /* arithmetic in registers */
	LOAD_PREDICTABLE_BRANCHES, /* a branch that always goes the same way */
	LOAD_RANDOM_BRANCHES,      /* the same instructions, but the branch goes by a random bit */
	LOAD_CACHED_CHASE,         /* follows pointers within one page */
	LOAD_UNCACHED_CHASE,       /* follows pointers through more than the caches and TLBs hold */
	LOAD_FLUSHED_READS,        /* misses every cache without much memory, by flushing a line */
	LOAD_PAGE_FAULTS,          /* touches fresh pages */
	LOAD_FRESH_READS,          /* misses the TLB without much memory, by reading fresh pages */
	LOAD_KIND_COUNT,
};

/* What one step of a load causes in user mode, within its function. NAN where it isn't known. */
struct known_counts {
	const char *function; /* the symbol that does the work */
	/* Exact. */
	double instructions, branches, page_faults;
	/* What any CPU should come near. The misses are of the last level, and of data. */
	double branch_misses, cache_misses, tlb_misses;
};

const struct known_counts *known_load_counts(enum known_load_kind kind);

/* Where the load's function begins in this process. */
uintptr_t known_load_address(enum known_load_kind kind);

struct known_load;

/* Prepares the load's memory: up to 512 MiB and some tenths of a second for LOAD_UNCACHED_CHASE. */
struct known_load *known_load_new(enum known_load_kind kind, struct error *err);
void known_load_free(struct known_load *load);
/* A step takes from a nanosecond (the loop) to microseconds (a page fault). */
void known_load_run(struct known_load *load, uint64_t steps);

/*
 * The address of the one instruction that reads memory in the chases, or 0 if it isn't known. Their
 * misses are all its own, so how far after it their samples land is the skid. It is followed by
 * LOAD_SKID_ROOM instructions of LOAD_SKID_STRIDE bytes each, which do nothing.
 */
uintptr_t known_load_read_address(enum known_load_kind kind);

enum { LOAD_SKID_ROOM = 64, LOAD_SKID_STRIDE = 4 };
