/* Turns an event as the user wrote it into one that the sampler can open, or says why not. */
#pragma once

#include "definitions.h"
#include "event_status.h"
#include "pfm.h"
#include "probe.h"

/* Where names are looked up and tried. All borrowed. */
struct lookup_context {
	const struct processor *processor;
	const struct definitions *definitions;
	struct pfm *pfm;
	struct probe *probe;
};

/* What looking up one event found. */
struct lookup {
	enum event_status status;
	/* Has its name in any case, and encodings only if the status is OK. */
	struct event event;
	/* Unless it is OK: why not, in a few words. */
	const char *problem;
	/* How the event differs from what was asked for, or NULL. */
	char *note;
};

/* Looks up `NAME[:MODIFIER]...`, and tries whether it opens. Pass `err` only to show it: finding
 * the nearest name reads every source. */
struct lookup lookup_event(const struct lookup_context *context, const char *text,
			   const struct rights *rights, struct error *err);
void lookup_deinit(struct lookup *lookup);

/* Every event that some source knows, not yet tried. */
void lookup_list_events(const struct lookup_context *context, struct catalog *catalog);
