/* Books a rig's running times and losses into an interval, and judges the rig's health. */
#pragma once

#include "rig.h"
#include "samptop/model/interval.h"

/* A new interval, for which the tallies start afresh. */
struct interval *account_open(struct rig *rig, const uint64_t *savs, uint64_t start_ns);
/* Reads from the kernel what the next calls need. */
void account_read(struct rig *rig);
/* Completes an interval whose samples were drained. `origin_ns` is time 0 of the run. */
void account_close(struct rig *rig, struct interval *interval, uint64_t origin_ns);

/* A CPU on which a set has stopped running, or -1. */
int account_starved_cpu(const struct rig *rig);
/* How many samples the reference must have taken in an interval, by the timer, if it is `cycles`.
 */
double account_expected_samples(const struct interval *interval);
