/* Puts an evlist's SAVs, running times, counts and losses into an interval. */
#pragma once

#include "evlist.h"
#include "samptop/model/interval.h"

/* A new interval, for which the lanes' counts of samples start afresh. */
struct interval *interval_stats_begin(struct evlist *evlist, const uint64_t *savs,
				      uint64_t start_ns);
/* Completes an interval whose samples were drained. `origin_ns` is time 0 of the run. */
void interval_stats_finish(struct evlist *evlist, struct interval *interval, uint64_t origin_ns);
