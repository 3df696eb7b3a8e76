/* What a recording's events are called, and the ratios that they allow. */
#pragma once

#include "recording.h"
#include "samptop/events/registry.h"

/* The file's name for it, or else one from its attr. To be freed. */
char *file_event_label(const struct file_event *event);
/* Adds the ratios whose events the plan has, under the names that they have there. `by_lane` is
 * the file's event for each of the plan's. */
void add_recorded_ratios(struct plan *plan, struct file_event *const *by_lane,
			 struct registry *registry, const char *cpu_id);
