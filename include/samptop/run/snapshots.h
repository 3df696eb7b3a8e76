/* Snapshots: saves spans of a timeline as an activity's next results, in the background. Safe from
 * any thread. */
#pragma once

#include "samptop/model/timeline.h"
#include "samptop/run/notice.h"
#include "samptop/run/sink.h"
#include "samptop/symbols/code_library.h"

struct snapshots;

/* All is borrowed. Without `lines`, only the lines that are known already are saved. The listener
 * gets the outcome of each snapshot. */
struct snapshots *snapshots_new(struct timeline *timeline, const char *activity,
				struct line_worker *lines, struct notice_listener listener);
/* Before the first snapshot: has machine code saved too, unless `code` is NULL. */
void snapshots_set_code(struct snapshots *snapshots, struct code_library *code);
/* Waits for the snapshots under way. */
void snapshots_free(struct snapshots *snapshots);
/* Fails if no snapshot could be written now. */
bool snapshots_check_folder(struct snapshots *snapshots, struct error *err);
/* Waits for the snapshots under way, and returns how many have failed so far. */
unsigned snapshots_wait(struct snapshots *snapshots);

/* Saves what the timeline has of the span by now. Returns at once. */
void snapshots_save(struct snapshots *snapshots, struct span span);
/* Saves the span once the sink has seen all of it, or has ended. `reason` goes into the notice. */
void snapshots_schedule(struct snapshots *snapshots, struct span span, const char *reason);
/* To be served after the timeline's own, and after any that schedules snapshots. */
struct sink snapshots_sink(struct snapshots *snapshots);
