/* Decides when the window's findings are drawn up. That happens on the worker once it is idle,
 * gives way to every key, and live takes a small share of a CPU. */
#pragma once

#include "screen.h"

/* Takes in a finished job, and starts one if it is due. `is_idle` says that no other is running. */
void findings_loader_update(struct screen *screen, bool is_idle);
/* Cancels the job under way, unless the list waits for it. It starts again later. */
void findings_loader_give_way(struct screen *screen);
/* Discards the jobs and their findings. */
void findings_loader_clear(struct screen *screen);
/* Those of the window or, live, of one shortly before it. NULL while they are loading. */
const struct findings_load *screen_findings(const struct screen *screen);
