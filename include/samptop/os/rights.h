/* What the kernel lets this process sample, found by trying. */
#pragma once

#include "samptop/base/error.h"
#include "samptop/os/kernel.h"

struct rights {
	bool whole_cpus;  /* else only per-task events, on the user's own tasks */
	bool kernel_mode; /* else every event must exclude the kernel */
	int paranoid;     /* kernel.perf_event_paranoid; INT_MIN if unknown */
};

/* Fails, with the exact remedy, if nothing at all may be sampled. */
bool rights_probe(struct rights *rights, struct kernel *kernel, struct error *err);
