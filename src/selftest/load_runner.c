#include "samptop/selftest/load_runner.h"

#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/base/mem.h"

struct thread_runner {
	struct load_runner runner;
	struct known_load *loads[LOAD_KIND_COUNT];
};

static bool prepare(struct load_runner *runner, enum known_load_kind kind, struct error *err)
{
	struct known_load **load = &((struct thread_runner *)runner)->loads[kind];

	if (!*load)
		*load = known_load_new(kind, err);
	return *load;
}

static uint64_t run(struct load_runner *runner, enum known_load_kind kind, uint64_t steps)
{
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	known_load_run(((struct thread_runner *)runner)->loads[kind], steps);
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

struct load_runner *load_runner_new(void)
{
	struct thread_runner *thread = mem_new(1, sizeof *thread);

	thread->runner = (struct load_runner){ getpid(), prepare, run };
	return &thread->runner;
}

void load_runner_free(struct load_runner *runner)
{
	for (size_t kind = 0; runner && kind < LOAD_KIND_COUNT; kind++)
		known_load_free(((struct thread_runner *)runner)->loads[kind]);
	free(runner);
}

/* The program itself comes first. */
static int subtract_bias(struct dl_phdr_info *object, size_t size, void *address)
{
	(void)size;
	*(uintptr_t *)address -= object->dlpi_addr;
	return 1;
}

uint64_t load_file_address(uintptr_t address)
{
	dl_iterate_phdr(subtract_bias, &address);
	return address;
}
