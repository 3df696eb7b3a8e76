/* The processor and its PMUs, as /proc and /sys describe them. */
#pragma once

#include "samptop/base/strings.h"
#include "samptop/base/vec.h"
#include "samptop/model/event.h"
#include "samptop/os/kernel.h"
#include "samptop/os/sysfs.h"

/* The PMU of one kind of core. */
struct core_pmu {
	char name[PMU_NAME_SIZE];
	uint32_t type;
};

struct processor {
	struct kernel *kernel;
	/* The folder that has a folder for each PMU. */
	char *devices;
	/* As `[cpu]` sections match it: GenuineIntel-6-55, AuthenticAMD-25-01, arm-41-D0C-r3p1. */
	char *id;
	char *model;
	/* Whether threads share a core. */
	bool smt;
	/* None without a PMU, several where cores differ. */
	VEC(struct core_pmu) cores;
};

void processor_init(struct processor *processor, struct kernel *kernel);
void processor_deinit(struct processor *processor);

/* The core PMU with this perf_event_attr type, or NULL. */
const struct core_pmu *processor_core(const struct processor *processor, uint32_t type);
/* An online CPU on which an encoding's `pmu` holds, or -1. */
int processor_first_cpu(const struct processor *processor, const char *pmu);

/* Adds an encoding to an event. A generic or raw one becomes one for each kind of core. */
void processor_add_encoding(const struct processor *processor, struct event_encoding encoding,
			    struct event *event);
/* Adds an encoding whose type names one PMU. */
void processor_add_pmu_encoding(const struct processor *processor, struct event_encoding encoding,
				struct event *event);
