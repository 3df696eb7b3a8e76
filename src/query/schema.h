/* A timeline's events and ratios, and the channels in which their samples are added up.
 *
 * Each event has a channel of its own. A ratio takes its operands only from the sets, CPUs and
 * times that they share, so where that is less than all of an event, it has a channel for it. */
#pragma once

#include "samptop/query/report.h"
#include "samptop/ratio/formula.h"

/* The channel, and the event, of the reference. */
enum { REFERENCE = PLAN_REFERENCE };

/* Some of a plan's sets. */
struct sets {
	uint64_t words[PLAN_MAX_SETS / 64];
};

static inline bool sets_have(struct sets sets, unsigned set)
{
	return sets.words[set / 64] >> set % 64 & 1;
}

static inline void sets_add(struct sets *sets, unsigned set)
{
	sets->words[set / 64] |= UINT64_C(1) << set % 64;
}

static inline struct sets sets_common(struct sets a, struct sets b)
{
	return (struct sets){ { a.words[0] & b.words[0], a.words[1] & b.words[1] } };
}

static inline bool sets_equal(struct sets a, struct sets b)
{
	return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

static inline unsigned sets_count(struct sets sets)
{
	return (unsigned)(__builtin_popcountll(sets.words[0]) +
			  __builtin_popcountll(sets.words[1]));
}

/* When something has a counter under one plan. Zeroed, never. */
struct schedule {
	bool always;
	struct sets sets;
};

struct channel {
	int event;
	/* The ratio whose other operands limit it, or -1. */
	int ratio;
	/* It counts nanoseconds: the reference's cycles, converted by the timer. */
	bool timed;

	/* What the scan found. How long it was collected, and of that with stacks: */
	double seconds, stack_seconds;
	/* Integrals over that time: the share that was watched, and the events per sample. */
	double watched_seconds, sav_seconds;
	uint64_t taken, missed;
	/* At some time, its ratio's events had no set in common. */
	bool apart;
};

/* Where an operand's number comes from. `event` is the one that the formula names, or -1. */
struct source {
	enum operand_kind kind;
	int event;
	enum event_mode mode;
	size_t channel;
};

struct bound_ratio {
	struct formula *formula;
	VEC(struct source) sources;
	bool needs_stacks;
};

struct schema {
	struct plan_list plans;
	VEC(struct report_event) events;
	struct ratio_list ratios;
	/* The optional ones that lack an event, as the query has them. Only for messages. */
	struct strlist lacking_names, lacking_formulas;
	/* One per ratio. */
	VEC(struct bound_ratio) bound;
	/* The first ones are the events' own, in their order. */
	VEC(struct channel) channels;
	/* The channel that tells running time. */
	size_t time_channel;
	bool has_stacks;
};

bool schema_init(struct schema *schema, struct timeline *timeline, const struct query *query,
		 struct error *err);
void schema_deinit(struct schema *schema);
/* False, with the reason, if this names a ratio that was left out for lack of an event. */
bool schema_check_ratio(const struct schema *schema, const char *name, struct error *err);
/* As report_find_event(), but `EVENT:k` and `EVENT:u` also find EVENT. */
int schema_find_event(const struct schema *schema, const char *name, enum event_mode *mode,
		      struct error *err);

/* A schema's channels under one plan. */
struct binding {
	struct plan *plan;
	/* The schema's number for each of the plan's events, or -1. */
	int events[PLAN_MAX_EVENTS];
	/* By the schema's numbers. */
	struct schedule *event_schedules;
};

void binding_init(struct binding *binding, const struct schema *schema, struct plan *plan);
void binding_deinit(struct binding *binding);
/* When a channel counts, on a CPU that runs the sets `running`. `apart` may be NULL. */
struct schedule binding_schedule(const struct binding *binding, const struct schema *schema,
				 const struct channel *channel, struct sets running, bool *apart);
