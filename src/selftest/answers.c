#include "answers.h"

#include <math.h>

#include "samptop/base/clock.h"

/* Counts that the instruction set fixes. Interrupts and skid add or take a little. */
#define EXACT 0.95, 1.05
/* A hypervisor may take the CPU away without the thread's clock knowing. */
#define TIME_RANGE 0.8, 1.2
/* Each of the loop's additions waits for the one before. A core that is shared, or emulated,
 * takes longer. */
#define LOOP_CYCLES 8
#define CYCLE_RANGE 0.95, 3
/* Arm also counts the misses on paths that it then abandons. */
#define BRANCH_MISS_RANGE 0.85, 1.2
/* A cache may keep a part of the chase. Prefetches and page walks add misses, and a virtual
 * machine's walk takes many reads. */
#define CACHE_MISS_RANGE 0.5, 16
/* Some TLBs keep neighbouring pages in one entry. */
#define TLB_MISS_RANGE 0.2, 16
#define RARE 0, 0.02

#define MISSES(quantity, busy, quiet, ...)                                                         \
	{                                                                                          \
		{ quantity, FIRST_EVENT, busy, __VA_ARGS__ },                                      \
			{ quantity, FIRST_EVENT, quiet, RARE },                                    \
			{ quantity, RATIO_PER_1000_INSTRUCTIONS, busy, __VA_ARGS__ },              \
	}
#define CACHE_MISSES                                                                               \
	MISSES(QUANTITY_CACHE_MISSES, LOAD_UNCACHED_CHASE, LOAD_CACHED_CHASE, CACHE_MISS_RANGE)

const struct selftest_topic selftest_topics[TOPIC_COUNT] = {
	{ { "Faults/ms" },
	  { { QUANTITY_TIME, SECOND_EVENT, LOAD_COUNTED_LOOP, TIME_RANGE },
	    { QUANTITY_TIME, SECOND_EVENT, LOAD_RANDOM_BRANCHES, TIME_RANGE },
	    { QUANTITY_PAGE_FAULTS, FIRST_EVENT, LOAD_PAGE_FAULTS, EXACT },
	    { QUANTITY_PAGE_FAULTS, FIRST_EVENT, LOAD_COUNTED_LOOP, 0, 1e-5 },
	    /* Much of this load's time is the kernel's, and not its function's. */
	    { QUANTITY_PAGE_FAULTS, RATIO_PER_MS, LOAD_PAGE_FAULTS, 0.8, INFINITY } } },
	{ { "MinFlt/ms" }, { { QUANTITY_PAGE_FAULTS, FIRST_EVENT, LOAD_PAGE_FAULTS, EXACT } } },
	{ { "CPI" },
	  { { QUANTITY_CYCLES, FIRST_EVENT, LOAD_COUNTED_LOOP, CYCLE_RANGE },
	    { QUANTITY_INSTRUCTIONS, SECOND_EVENT, LOAD_COUNTED_LOOP, EXACT },
	    { QUANTITY_INSTRUCTIONS, SECOND_EVENT, LOAD_RANDOM_BRANCHES, EXACT },
	    /* So that skid is measured even where no cache event works. */
	    { QUANTITY_INSTRUCTIONS, SECOND_EVENT, LOAD_UNCACHED_CHASE, EXACT },
	    { QUANTITY_CYCLES, RATIO_PER_INSTRUCTION, LOAD_COUNTED_LOOP, CYCLE_RANGE } } },
	{ { "BrMPKI" },
	  MISSES(QUANTITY_BRANCH_MISSES, LOAD_RANDOM_BRANCHES, LOAD_PREDICTABLE_BRANCHES,
		 BRANCH_MISS_RANGE) },
	{ { "%BrMiss" },
	  { { QUANTITY_BRANCHES, SECOND_EVENT, LOAD_COUNTED_LOOP, EXACT },
	    { QUANTITY_BRANCHES, SECOND_EVENT, LOAD_RANDOM_BRANCHES, EXACT },
	    { QUANTITY_BRANCH_MISSES, RATIO_PER_100_BRANCHES, LOAD_RANDOM_BRANCHES,
	      BRANCH_MISS_RANGE } } },
	{ { "L1dMPKI" }, CACHE_MISSES },
	{ { "L2MPKI" }, CACHE_MISSES },
	{ { "LLCMPKI" }, CACHE_MISSES },
	{ { "CacheMPKI" }, CACHE_MISSES },
	{ { "dTLB-MPKI" },
	  MISSES(QUANTITY_TLB_MISSES, LOAD_UNCACHED_CHASE, LOAD_CACHED_CHASE, TLB_MISS_RANGE) },
	/* The chase mostly waits for memory, though a sibling thread may take many of the slots. */
	{ { "%Back", "%BackE", "%BackLP" },
	  { { QUANTITY_PERCENT, RATIO_AS_IT_IS, LOAD_UNCACHED_CHASE, 20, 105 } },
	  true },
	{ { "%Retire", "%RetireE", "%RetireLP" },
	  { { QUANTITY_PERCENT, RATIO_AS_IT_IS, LOAD_UNCACHED_CHASE, 0.2, 40 } },
	  true },
};

double answer_per_step(enum answer_quantity quantity, enum known_load_kind load)
{
	const struct known_counts *counts = known_load_counts(load);
	const double per_step[] = {
		[QUANTITY_TIME] = 1,
		[QUANTITY_CYCLES] = load == LOAD_COUNTED_LOOP && !isnan(counts->instructions)
					    ? LOOP_CYCLES
					    : NAN,
		[QUANTITY_INSTRUCTIONS] = counts->instructions,
		[QUANTITY_BRANCHES] = counts->branches,
		[QUANTITY_BRANCH_MISSES] = counts->branch_misses,
		[QUANTITY_CACHE_MISSES] = counts->cache_misses,
		[QUANTITY_TLB_MISSES] = counts->tlb_misses,
		[QUANTITY_PAGE_FAULTS] = counts->page_faults,
		[QUANTITY_PERCENT] = NAN,
	};

	return per_step[quantity];
}

double answer_scale(const struct known_answer *answer, double step_ns)
{
	const struct known_counts *counts = known_load_counts(answer->load);

	switch (answer->subject) {
	case RATIO_PER_INSTRUCTION:
		return 1 / counts->instructions;
	case RATIO_PER_1000_INSTRUCTIONS:
		return 1000 / counts->instructions;
	case RATIO_PER_100_BRANCHES:
		return 100 / counts->branches;
	case RATIO_PER_MS:
		return NS_PER_MS / step_ns;
	default:
		return 1;
	}
}
