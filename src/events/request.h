/* A plan while it is being put together. */
#pragma once

#include "internal.h"

struct request {
	struct registry *registry;
	const struct rights *rights;
	struct plan *plan;
	/* What the current group or ratio has come to so far. */
	struct offer offer;
	/* Events that were wanted, but that this user may not count. */
	struct strlist hidden;
	struct error *err;
};

/* Of an attempt to add something. What is SKIPPED is sound, but does not work here. */
enum outcome { ADDED, SKIPPED, FAILED };

struct lookups {
	struct lookup *items;
	size_t count, capacity;
};

void lookups_deinit(struct lookups *lookups);
/* By the event's name, or NULL. */
const struct lookup *lookups_find(const struct lookups *lookups, const char *name);

/* Starts the plan with the reference and the timer. `by_timer` makes them one even with a PMU. */
void request_init(struct request *request, const struct lookups *wished, bool by_timer);
void request_deinit(struct request *request);

/* Whether the event can be part of the plan. A hidden one can, so that it shows as unknown. */
enum outcome request_judge(struct request *request, const struct lookup *found);
/* These fail only past a limit. */
bool request_add_event(struct request *request, const struct lookup *found);
bool request_show_ratio(struct request *request, const struct ratio *ratio);

/* Adds a ratio with all its events, or nothing. If an event is to blame, `position` becomes its
 * place in the formula. */
enum outcome request_add_ratio(struct request *request, const struct ratio *ratio, size_t *position,
			       struct error *err);
/* The same, with the place in the message. */
enum outcome request_add_defined_ratio(struct request *request, const struct definition *definition,
				       struct error *err);
/* Adds whatever of the group works here, or else of its fallback. Starts the offer afresh. */
enum outcome request_add_group(struct request *request, const struct definition *group);
