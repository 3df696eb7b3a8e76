/* What the sampler is to watch, and how. */
#pragma once

#include "samptop/model/stack_sizes.h"
#include "samptop/model/target.h"
#include "samptop/os/cpuset.h"
#include "samptop/os/kernel.h"
#include "samptop/os/rights.h"

/* What it points to must outlive the sampler. */
struct sampler_options {
	struct kernel *kernel;
	struct rights rights;
	/* NULL: every CPU that is or comes online. */
	const struct cpuset *cpus;
	/* Needed only without the right to whole CPUs. */
	const struct target *target;
	/* A process in it that cannot be sampled is no error, as its waits can still be counted. */
	bool allow_protected;
	double hz;         /* -F; 0 for the default */
	unsigned counters; /* --counters; 0 for as many as fit */
	/* Lowers the default rates, for a run in which running time matters least. */
	bool sparing;
	/* At most a second; 0 for that. The first few are shorter, to fill a screen at once. */
	uint64_t interval_ns;
	uint64_t seed;
	/* May be NULL. */
	const struct stack_sizes *stack_sizes;
};
