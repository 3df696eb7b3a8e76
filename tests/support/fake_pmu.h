/* The fake kernel's PMUs: which events they accept, and which groups get their counters. */
#pragma once

#include "fake_state.h"

/* Finds the event's PMU. Returns 0, or the errno of a refusal. */
int fake_pmu_accept(struct fake *fake, struct fake_event *event);
/* Sets `running` of the CPU's events, from `wants_to_run`, and when they next rotate. */
void fake_pmu_schedule(const struct fake *fake, struct fake_cpu *cpu);
/* Sends the first group of each owner with too few counters to the back. */
void fake_pmu_rotate(struct fake *fake, struct fake_cpu *cpu);
