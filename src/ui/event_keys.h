/* The keys that choose what is collected: groups, events and ratios. In replay they go to where it
 * was. */
#pragma once

#include "screen.h"

/* `choose_group` takes an index into the screen's groups. */
action step_group, choose_group, prompt_for_ratio;

/* The name that the header marks, or NULL before the first interval. */
const char *current_group(const struct screen *screen);
/* Live, once: Tab waits for the answer. */
void ask_for_groups(struct screen *screen);
bool can_step_group(const struct screen *screen);
/* Replay: lists the groups and events of the result. */
void find_result_events(struct screen *screen);
/* Adds those of a plan's events that the catalogue lacks, such as `cycles:u` and `r00c0`. */
void catalog_add_plan(struct catalog *catalog, const struct plan *plan);
const struct catalog_entry *catalog_find(const struct catalog *catalog, const char *name);

/* Live: collects these events, and sorts by the last. If that succeeds, the prompt closes. */
void collect_events(struct screen *screen, const struct strlist *names);
/* Sorts by an event that is or was collected. */
void go_to_event(struct screen *screen, const char *name);
