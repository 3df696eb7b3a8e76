/* Real CPU models on the fake kernel, for the real event registry to find. */
#pragma once

#include "fake_kernel.h"

enum fake_model { FAKE_ALDER_LAKE, FAKE_ZEN4, FAKE_NEOVERSE_V2, FAKE_MODEL_COUNT };

/* The numbers that the Neoverse's driver lists. */
enum fake_arm_event {
	FAKE_BR_RETIRED = 1,
	FAKE_BR_MIS_PRED_RETIRED,
	FAKE_L2D_CACHE_REFILL,
	FAKE_OP_RETIRED,
	FAKE_OP_SPEC,
	FAKE_STALL_SLOT,
	FAKE_STALL_SLOT_FRONTEND,
	FAKE_STALL_SLOT_BACKEND,
};

/* Two CPUs, with the watchdog on x86. Alder Lake's second is an E-core. */
struct fake_machine fake_model_machine(enum fake_model model, bool root);
/* Gives a fake of that machine the model's /proc and /sys, and its events' limits and meanings. */
void fake_model_describe(struct fake *fake, enum fake_model model);
