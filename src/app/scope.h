/* What the user asked to watch: checked against this machine, and described for the result. */
#pragma once

#include "options.h"

/* Checks the pids, CPUs and cgroup, and puts the cgroup's path into the kernel's spelling. */
bool scope_check(struct options *options, const struct kernel *kernel, const struct rights *rights,
		 struct error *err);
/* All but the time. */
void scope_describe(const struct options *options, const struct kernel *kernel,
		    const struct rights *rights, struct run_info *run);
