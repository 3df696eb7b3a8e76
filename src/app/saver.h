/* Snapshots: saves spans of a timeline as the activity's next results, in the background. */
#pragma once

#include "samptop/model/timeline.h"
#include "samptop/store/folder.h"
#include "samptop/symbols/line_worker.h"
#include "samptop/ui/ui.h"

/* A disk may stall for a minute. */
enum { SAVE_MAX_JOBS = 64 };

struct saver;

/* Without `lines`, only the lines that are known already are saved. The outcome of each snapshot
 * goes to the screen or, while there is none, to stderr. */
struct saver *saver_new(struct timeline *timeline, const char *activity, struct line_worker *lines);
/* Waits for the snapshots under way. */
void saver_free(struct saver *saver);
void saver_set_screen(struct saver *saver, struct ui *screen);
/* Once the screen has closed, repeats on stderr the last outcomes that were told there. */
void saver_recap(struct saver *saver);
/* From any thread. `reason` may be NULL. */
void saver_save(struct saver *saver, struct span span, const char *reason);

static inline const char *activity_or_default(const char *activity)
{
	return activity ? activity : "a0";
}

/* Creates the next result of an activity, and returns its descriptor or -1. */
int create_next_result(const char *activity, struct result_place *place, struct error *err);
