/* What a result says of its machine, and of what was watched. */
#pragma once

#include "options.h"

/* All but the time. */
void describe_run(const struct options *options, const struct kernel *kernel,
		  const struct rights *rights, struct run_info *run);
