#include "generic.h"

#include <string.h>
#include <strings.h>

#include "catalog.h"
#include "samptop/base/text.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define CACHE(cache, operation, result)                                                            \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |                                          \
				    PERF_COUNT_HW_CACHE_OP_##operation << 8 |                      \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16
#define CACHE_OPERATION(name, cache, what, one, many, operation)                                   \
	{ name "-" many, CACHE(cache, operation, ACCESS), what ": " many },                        \
	{                                                                                          \
		name "-" one "-misses", CACHE(cache, operation, MISS),                             \
			what ": " many " that missed"                                              \
	}
#define CACHE_LOADS(...) CACHE_OPERATION(__VA_ARGS__, "load", "loads", READ)
#define CACHE_ALL(...)                                                                             \
	CACHE_LOADS(__VA_ARGS__), CACHE_OPERATION(__VA_ARGS__, "store", "stores", WRITE),          \
		CACHE_OPERATION(__VA_ARGS__, "prefetch", "prefetches", PREFETCH)

static const struct generic_event {
	const char *name;
	uint32_t type;
	uint32_t config;
	const char *description;
} generics[] = {
	{ "cycles", HARDWARE(CPU_CYCLES),
	  "Core clock cycles while not halted. Also Clockticks, CPU_CLK_UNHALTED.CORE" },
	{ "instructions", HARDWARE(INSTRUCTIONS),
	  "Instructions completed. Also Instructions Retired, INST_RETIRED.ANY" },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS), "Branch instructions" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches" },
	{ "cache-references", HARDWARE(CACHE_REFERENCES),
	  "Cache accesses: last level on Intel, L2 on AMD Zen, L1 data on Arm" },
	{ "cache-misses", HARDWARE(CACHE_MISSES),
	  "Cache misses: last level on Intel, L2 on AMD Zen, L1 data on Arm" },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles in which fetch and decode delivered nothing" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles in which execution could accept nothing" },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles of a clock whose rate never changes" },
	{ "bus-cycles", HARDWARE(BUS_CYCLES), "Cycles of the bus clock" },
	CACHE_ALL("L1-dcache", L1D, "L1 data cache"),
	CACHE_LOADS("L1-icache", L1I, "L1 instruction cache"),
	CACHE_OPERATION("L1-icache", L1I, "L1 instruction cache", "prefetch", "prefetches",
			PREFETCH),
	CACHE_ALL("LLC", LL, "Last-level cache"),
	CACHE_ALL("dTLB", DTLB, "Data TLB"),
	CACHE_LOADS("iTLB", ITLB, "Instruction TLB"),
	CACHE_LOADS("branch", BPU, "Branch predictor"),
	CACHE_ALL("node", NODE, "Memory of the local NUMA node"),
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), "Nanoseconds, by a timer on each CPU" },
	{ "task-clock", SOFTWARE(TASK_CLOCK), "Nanoseconds, by the clock of the running task" },
	{ "page-faults", SOFTWARE(PAGE_FAULTS), "Page faults of every kind" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for a disk" },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), "Times that a task left its CPU" },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "Times that a task moved to another CPU" },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS),
	  "Unaligned accesses that the kernel had to mend" },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS),
	  "Instructions that the kernel had to emulate" },
};

static bool parse_raw(const char *name, uint64_t *config)
{
	if (*name != 'r' && *name != 'R')
		return false;
	AUTO_FREE char *hex =
		str_format("%s%s", strncasecmp(name + 1, "0x", 2) ? "0x" : "", name + 1);

	return text_to_u64(hex, config);
}

bool generic_encode(const struct processor *processor, const char *name, struct event *event)
{
	struct event_encoding encoding = { .type = PERF_TYPE_RAW };
	bool found = parse_raw(name, &encoding.config);

	for (size_t i = 0; i < ARRAY_SIZE(generics) && !found; i++) {
		found = strcasecmp(name, generics[i].name) == 0;
		encoding.type = generics[i].type;
		encoding.config = generics[i].config;
	}
	if (found)
		processor_add_encoding(processor, encoding, event);
	return found;
}

const char *generic_name(uint32_t type, uint64_t config)
{
	/* Where cores differ, the upper half names their PMU. */
	for (size_t i = 0; i < ARRAY_SIZE(generics); i++)
		if (generics[i].type == type && generics[i].config == (uint32_t)config)
			return generics[i].name;
	return NULL;
}

/* Of the caches' events, only loads of data and branches are sure to come. */
bool generic_is_common(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(generics); i++) {
		unsigned cache = generics[i].config & 0xff,
			 operation = generics[i].config >> 8 & 0xff;

		if (strcasecmp(name, generics[i].name) != 0)
			continue;
		if (generics[i].type != PERF_TYPE_HW_CACHE)
			return generics[i].type == PERF_TYPE_HARDWARE;
		return operation == PERF_COUNT_HW_CACHE_OP_READ &&
		       cache != PERF_COUNT_HW_CACHE_L1I && cache != PERF_COUNT_HW_CACHE_ITLB &&
		       cache != PERF_COUNT_HW_CACHE_NODE;
	}
	return false;
}

void generic_list(struct catalog *catalog)
{
	for (size_t i = 0; i < ARRAY_SIZE(generics); i++)
		catalog_add(catalog, generics[i].name,
			    generics[i].type == PERF_TYPE_SOFTWARE ? "software" : "generic",
			    generics[i].description);
}
