/* What a hardware event's code tells about it: whether it is common, and can be precise. */
#pragma once

#include "processor.h"

/* Whether one of the codes that a vendor fixed for all its CPUs makes the event `common`. */
bool traits_code_is_common(const struct processor *processor, const struct event *event);
/* Whether `precise_ip` has a good effect on this CPU. AMD hands precise events to IBS, another PMU,
 * which cannot join a set. Arm's driver accepts any level, and does nothing. */
bool traits_offer_precision(const struct processor *processor);
/* Whether it happens as an instruction completes, so that the CPU can name that instruction. */
bool traits_can_be_precise(const struct processor *processor, const struct event *event);
