/* What runs the self-test's loads: the calling thread or, in tests, a fake kernel's process. */
#pragma once

#include <sys/types.h>

#include "samptop/os/known_load.h"

struct load_runner {
	pid_t pid;
	/* Comes before a load's first run, and may come again. */
	bool (*prepare)(struct load_runner *runner, enum known_load_kind kind, struct error *err);
	/* Returns the CPU time that it took. */
	uint64_t (*run)(struct load_runner *runner, enum known_load_kind kind, uint64_t steps);
};

/* The calling thread. */
struct load_runner *load_runner_new(void);
void load_runner_free(struct load_runner *runner);

/* An address in this program, as its file counts it. */
uint64_t load_file_address(uintptr_t address);
