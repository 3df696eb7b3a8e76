/* How far apart rounds of looks must be to keep within a share of a CPU. */
#pragma once

#include "samptop/base/clock.h"

#define PACE_BEST_PERIOD_NS (10 * NS_PER_MS)

struct pace {
	double cpu_share;
	double mean_cost_ns;
	/* CPU time for the odd round that costs far more than the others, as one that reads the
	 * list of sockets does. Else the next second would have hardly any looks. */
	double savings_ns;
};

struct pace pace_start(double cpu_share);
/* Takes the CPU time of a round, and returns the mean time until the next. */
double pace_after_round(struct pace *pace, uint64_t cost_ns);
