/* The trigger: has the window saved in which some row passes a value, with the 2 seconds after it.
 * It fires again only after all rows fell back, and a gap has gone by. Its queries run on a thread
 * of its own. */
#pragma once

#include "samptop/query/query.h"
#include "samptop/run/snapshots.h"

/* What it points to must outlive the trigger. */
struct trigger_options {
	/* `COL>VALUE` or `COL>=VALUE`. */
	const char *condition;
	/* What a row is. Its span is not used. */
	struct query query;
	uint64_t window_ns, gap_ns;
	struct timeline *timeline;
	/* Has the events that will be collected, to check the condition against. */
	struct timeline *preview;
	struct snapshots *snapshots;
};

struct trigger;

struct trigger *trigger_new(const struct trigger_options *options, struct error *err);
void trigger_free(struct trigger *trigger);
/* To be served after the timeline's own. */
struct sink trigger_sink(struct trigger *trigger);
