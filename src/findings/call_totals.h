/* The running time of functions with all that they call, which sites do not keep. */
#pragma once

#include "inquiry.h"

/* Of the named functions outside the runtime that have more than `least` in a process, the one with
 * least: a site with its function and time. It has no function if there is none. This takes
 * another pass over the timeline. */
struct time_site find_innermost_chief_caller(struct inquiry *inquiry, const char *process,
					     double least);
