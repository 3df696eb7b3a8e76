/* The first reading of a recording's records, in the file's order. It gathers what must be known
 * before the first interval: the events, the kernel's place, the builds and the span of time. */
#pragma once

#include "recording.h"

enum { MAX_KERNEL_MAPPINGS = 4096, MAX_CGROUPS = 1 << 16 };

bool survey_record(struct recording *recording, const struct streamed_record *record,
		   struct error *err);
