/* Adds events, ratios and groups to a plan, as far as they work on this machine. */
#pragma once

#include "lookup.h"

/* What a group or a ratio comes to on this machine. */
struct availability {
	/* The events that it would collect, and the ratios that it would show. */
	struct strlist events, ratios;
	/* The events that it has to do without, and why, for the first of them. */
	struct strlist missing;
	const char *problem;
	/* The group that takes its place, or NULL. */
	const char *fallback;
	/* It names an event that does not exist. */
	bool mistaken;
};

void availability_deinit(struct availability *availability);

struct plan_builder {
	const struct lookup_context *context;
	const struct rights *rights;
	struct plan *plan;
	/* What the current group or ratio has come to so far. */
	struct availability availability;
	/* Events that were wanted, but that this user may not count. */
	struct strlist hidden;
	struct error *err;
};

/* Of an attempt to add something. What is SKIPPED is sound, but does not work here. */
enum add_outcome { ADDED, SKIPPED, FAILED };

struct lookups {
	struct lookup *items;
	size_t count, capacity;
};

void lookups_deinit(struct lookups *lookups);
/* By the event's name, or NULL. */
const struct lookup *lookups_find(const struct lookups *lookups, const char *name);

/* Starts the plan with the reference and the timer. `by_timer` makes them one even with a PMU. */
void builder_init(struct plan_builder *builder, const struct lookups *named, bool by_timer);
void builder_deinit(struct plan_builder *builder);

/* Notes what is missing, and tells whether the event can be part of the plan. A hidden one can, so
 * that it shows as unknown. */
enum add_outcome builder_note_lookup(struct plan_builder *builder, const struct lookup *found);
/* These fail only past a limit. */
bool builder_add_event(struct plan_builder *builder, const struct lookup *found);
bool builder_show_ratio(struct plan_builder *builder, const struct ratio *ratio);

/* Adds a ratio with all its events, or nothing. If an event is the cause, `position` becomes its
 * place in the formula. */
enum add_outcome builder_add_ratio(struct plan_builder *builder, const struct ratio *ratio,
				   size_t *position, struct error *err);
/* The same, with the place in the message. */
enum add_outcome builder_add_defined_ratio(struct plan_builder *builder,
					   const struct definition *definition, struct error *err);
/* Adds whatever of the group works here, or else of its fallback. Resets `availability`. */
enum add_outcome builder_add_group(struct plan_builder *builder, const struct definition *group);
