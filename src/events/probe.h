/* Finds out what opens by opening it: that a name has an encoding proves nothing. */
#pragma once

#include "processor.h"
#include "samptop/events/pmu_state.h"
#include "samptop/os/rights.h"

/* Remembers each answer. `processor` must outlive it. */
struct probe *probe_new(const struct processor *processor);
void probe_free(struct probe *probe);

/* Whether `cycles` opens and counts. */
enum pmu_state probe_pmu(struct probe *probe, const struct rights *rights);
/* Drops the encodings that do not open for sampling, and lowers the precision until the rest do.
 * Returns 0, or the errno if none is left. */
int probe_event(struct probe *probe, const struct rights *rights, struct event *event);
