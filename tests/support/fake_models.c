#include "fake_models.h"

#include "fake_sysfs.h"
#include "unit.h"

/* Which of a load's counts each raw event follows. */
static const struct {
	enum fake_model model;
	enum fake_meaning meaning;
	uint64_t config;
} meanings[] = {
	{ FAKE_ALDER_LAKE, FAKE_CACHE_MISSES, 0x10d1 },
	{ FAKE_ALDER_LAKE, FAKE_CACHE_MISSES, 0x20d1 },
	{ FAKE_ALDER_LAKE, FAKE_CACHE_MISSES, 0x80d1 },
	{ FAKE_ALDER_LAKE, FAKE_SLOTS, 0x01a4 },
	{ FAKE_ALDER_LAKE, FAKE_STALLED_SLOTS, 0x02a4 },
	{ FAKE_ALDER_LAKE, FAKE_INSTRUCTIONS, 0x02c2 },
	{ FAKE_ALDER_LAKE, FAKE_STALLED_SLOTS, 0x74 },
	{ FAKE_ALDER_LAKE, FAKE_INSTRUCTIONS, 0xc2 },
	{ FAKE_ZEN4, FAKE_CACHE_MISSES, 0x4843 },
	{ FAKE_ZEN4, FAKE_STALLED_SLOTS, 0x100001ea0 },
	{ FAKE_ZEN4, FAKE_INSTRUCTIONS, 0xc1 },
	{ FAKE_NEOVERSE_V2, FAKE_BRANCHES, FAKE_BR_RETIRED },
	{ FAKE_NEOVERSE_V2, FAKE_BRANCH_MISSES, FAKE_BR_MIS_PRED_RETIRED },
	{ FAKE_NEOVERSE_V2, FAKE_CACHE_MISSES, FAKE_L2D_CACHE_REFILL },
	{ FAKE_NEOVERSE_V2, FAKE_INSTRUCTIONS, FAKE_OP_RETIRED },
	{ FAKE_NEOVERSE_V2, FAKE_INSTRUCTIONS, FAKE_OP_SPEC },
	{ FAKE_NEOVERSE_V2, FAKE_STALLED_SLOTS, FAKE_STALL_SLOT },
	{ FAKE_NEOVERSE_V2, FAKE_STALLED_SLOTS, FAKE_STALL_SLOT_BACKEND },
};

struct fake_machine fake_model_machine(enum fake_model model, bool root)
{
	static const struct fake_machine machines[FAKE_MODEL_COUNT] = {
		[FAKE_ALDER_LAKE] = { .vendor = FAKE_INTEL,
				      .counters = 8,
				      .atom_cpus = 1,
				      .atom_counters = 6,
				      .watchdog = true,
				      .max_precise = 3,
				      .slots = 5 },
		[FAKE_ZEN4] = { .vendor = FAKE_AMD, .counters = 6, .watchdog = true, .slots = 6 },
		[FAKE_NEOVERSE_V2] = { .vendor = FAKE_ARM, .counters = 6, .slots = 8 },
	};
	struct fake_machine machine = machines[model];

	machine.cpus = 2;
	machine.unprivileged = !root;
	machine.paranoid = 2;
	return machine;
}

/* As in Linux's table for the P-cores. */
static void limit_alder_lake(struct fake *fake)
{
	fake_limit_counters(fake, PERF_TYPE_RAW, 0x10d1, 0xf);
	fake_limit_counters(fake, PERF_TYPE_RAW, 0x20d1, 0xf);
	fake_limit_counters(fake, PERF_TYPE_HW_CACHE,
			    PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, 0xf);
}

void fake_model_describe(struct fake *fake, enum fake_model model)
{
	const struct kernel *kernel = fake_kernel(fake);
	AUTO_FREE char *root = str_format("%s/..", kernel->sys), *sys = str_dup(kernel->sys);
	struct fake_sysfs files = { .root = root, .sys = sys };

	if (model == FAKE_ALDER_LAKE) {
		fake_sysfs_set_hybrid(&files, 0x97);
		scratch_write(sys, "bus/event_source/devices/cpu_core/cpus", "0\n");
		scratch_write(sys, "bus/event_source/devices/cpu_atom/cpus", "1\n");
		limit_alder_lake(fake);
	} else if (model == FAKE_ZEN4) {
		fake_sysfs_set_amd(&files, 25, 0x61);
	} else {
		fake_sysfs_set_arm(
			&files, 0xd4f, 0,
			"br_retired,br_mis_pred_retired,l2d_cache_refill,op_retired,op_spec,"
			"stall_slot,stall_slot_frontend,stall_slot_backend");
		scratch_write(sys, "bus/event_source/devices/armv8_pmuv3_0/cpus", "0-1\n");
	}
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (meanings[i].model == model)
			fake_set_meaning(fake, PERF_TYPE_RAW, meanings[i].config,
					 meanings[i].meaning);
}
