/* Running code that may never return, on input that others control. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Calls `run`, and jumps out of it once it has taken `cpu_ns` (under a second) of this thread's
 * CPU time; then false. So `run` must take no lock and own nothing. Uses SIGVTALRM. */
bool cpu_timeout_run(uint64_t cpu_ns, void (*run)(void *context), void *context);
