/* Whether this machine has hardware counters that work. */
#pragma once

enum pmu_state { PMU_UNTRIED, PMU_WORKS, PMU_MISSING, PMU_DEAD /* opens, but never counts */ };
