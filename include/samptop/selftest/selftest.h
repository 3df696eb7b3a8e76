/* The self-test: samples loads whose counts are known, as any run would, and judges what the
 * reports say of them. */
#pragma once

#include "samptop/events/registry.h"
#include "samptop/selftest/load_runner.h"
#include "samptop/selftest/verdicts.h"

struct selftest_options {
	struct kernel *kernel;
	struct rights rights;
	/* With the built-in definitions alone. */
	struct registry *registry;
	struct load_runner *runner;
	/* For each kind of core, if it has every event. */
	uint64_t length_ns;
};

/* Binds the calling thread to a CPU of each kind in turn. False if sampling cannot begin. */
bool selftest_run(const struct selftest_options *options, struct selftest_verdicts *verdicts,
		  struct error *err);
