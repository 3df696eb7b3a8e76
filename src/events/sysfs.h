/* Events as a PMU's driver describes them in sysfs: named terms, and aliases made of terms. */
#pragma once

#include "event_status.h"
#include "processor.h"
#include "samptop/base/error.h"

/* `pmu/term=value,alias/`, or an alias of a core PMU by itself. Sets `err` unless it is fine. */
enum event_status sysfs_encode(const struct processor *processor, const char *name,
			       struct event *event, struct error *err);
void sysfs_list(const struct processor *processor, struct catalog *catalog);
