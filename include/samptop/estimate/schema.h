/* A timeline's events and ratios, and the channels in which their samples are added up.
 *
 * Each event has a channel of its own. A ratio takes its operands only from the sets, CPUs and
 * times that they share, so where that is less than all of an event, it has a channel for it. */
#pragma once

#include "samptop/estimate/event_mode.h"
#include "samptop/model/timeline.h"
#include "samptop/ratio/formula.h"

struct schema_event {
	const char *name;
	unsigned flags;
	/* The problem that some plan gives with EVENT_DEAD, or NULL. */
	const char *why_dead;
};

struct channel {
	int event;
	/* The ratio whose other operands limit it, or -1. */
	int ratio;
	/* It counts nanoseconds, from the samples of each plan's reference in place of `event`.
	 * Cycles are converted by the timer. */
	bool timed;
};

/* Where an operand's number comes from. `event` is the one that the formula names, or -1. */
struct operand_source {
	enum operand_kind kind;
	int event;
	enum event_mode mode;
	size_t channel;
};

struct parsed_ratio {
	struct formula *formula;
	VEC(struct operand_source) sources;
	bool needs_stacks;
	/* One of its events always goes to the function that entered the kernel. So must the rest.
	 */
	bool charges_caller;
};

/* The first two are events, and so their own channels. The others are the parts of `wait`. */
struct wait_channels {
	uint32_t wait, wall, blocked, queued;
};

struct schema {
	struct plan_list plans;
	VEC(struct schema_event) events;
	struct ratio_list ratios;
	/* The optional ones that lack an event, as the query has them. Only for messages. */
	struct strlist lacking_names, lacking_formulas;
	/* One per ratio. */
	VEC(struct parsed_ratio) parsed;
	/* The first ones are the events' own, in their order. */
	VEC(struct channel) channels;
	/* The channel that tells running time. */
	size_t time_channel;
	bool has_stacks, has_waits;
	struct wait_channels waits;
	/* Not all plans have the same reference. */
	bool reference_changes;
	/* References that differ only in precision, as `cycles` and `cycles:p`, are one event. */
	bool merges_cycles;
};

/* The channel of an event's Estimate: its own. But where the reference changes, a timer has the
 * time channel, which has plenty of samples on both sides of the change. */
static inline size_t schema_estimate_channel(const struct schema *schema, size_t event)
{
	return schema->reference_changes && schema->events.items[event].flags & EVENT_TIMER
		       ? schema->time_channel
		       : event;
}

/* The event whose samples a channel takes under a plan with this reference. */
static inline int schema_channel_event(const struct schema *schema, size_t channel, int reference)
{
	return schema->channels.items[channel].timed ? reference
						     : schema->channels.items[channel].event;
}

/* Takes the ratios of the timeline's plans, and those of two lists, either of which may be NULL.
 * One that lacks an event is wrong usage in the first list, and is left out from the second. */
bool schema_init(struct schema *schema, struct timeline *timeline, const struct ratio_list *ratios,
		 const struct ratio_list *optional_ratios, struct error *err);
void schema_deinit(struct schema *schema);
/* False, with the reason, if this names a ratio that was left out for lack of an event. */
bool schema_check_ratio(const struct schema *schema, const char *name, struct error *err);
/* The index of the event with this name or EventId; else -1, and wrong usage. Unless `mode` is
 * NULL, `EVENT:k` and `EVENT:u` also find EVENT. */
int schema_find_event(const struct schema *schema, const char *name, enum event_mode *mode,
		      struct error *err);
/* The schema's index for each of a plan's events, or -1. */
void schema_map_events(const struct schema *schema, const struct plan *plan,
		       int events[PLAN_MAX_EVENTS]);
