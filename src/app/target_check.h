/* Checks what the user asked to watch against this machine. */
#pragma once

#include "options.h"

/* Checks the pids, CPUs and cgroup, and puts the cgroup's path into the kernel's spelling. */
bool target_check(struct options *options, const struct kernel *kernel, const struct rights *rights,
		  struct error *err);
