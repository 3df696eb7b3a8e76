/* What the files behind library.h share. */
#pragma once

#include "definitions.h"
#include "samptop/base/keyset.h"
#include "samptop/events/registry.h"
#include "sources.h"

struct registry {
	struct machine machine;
	/* The user's file, which need not exist; NULL if there is no home to look in. */
	char *config;
	struct definitions definitions;
	struct ratio_list portable_ratios;
	struct pfm *pfm;
	/* What trying has shown so far. */
	enum pmu_state pmu;
	struct keyset trials;
};

/* What looking up one event found. */
struct lookup {
	enum verdict verdict;
	/* Has its name in any case, and encodings only if the verdict is OK. */
	struct event event;
	/* Unless it is OK: why not, in a few words. */
	const char *problem;
	/* How the event differs from what was asked for, or NULL. */
	char *note;
};

/* Looks up `NAME[:MODIFIER]...`, and tries whether it opens. Pass `err` only to show it: finding
 * the nearest name reads every source. */
struct lookup lookup_event(struct registry *registry, const char *text, const struct rights *rights,
			   struct error *err);
void lookup_deinit(struct lookup *lookup);

void probe_init(struct registry *registry);
/* Whether `cycles` opens and counts. */
enum pmu_state probe_pmu(struct registry *registry, const struct rights *rights);
/* Drops the encodings that do not open for sampling, and lowers the precision until one does.
 * Returns 0, or the errno if none is left. */
int probe_event(struct registry *registry, const struct rights *rights, struct event *event);

/* Every event that some source knows, not yet tried. */
void catalog_collect(struct registry *registry, struct catalog *catalog);

/* Borrows the definition's strings. */
struct ratio definition_ratio(const struct definition *definition);

/* What a group or a ratio comes to on this machine. */
struct offer {
	/* The events that it would collect, and the ratios that it would show. */
	struct strlist events, ratios;
	/* The events that it has to do without, and why, for the first of them. */
	struct strlist missing;
	const char *problem;
	/* It names an event that does not exist. */
	bool mistaken;
};

/* False if it has nothing to offer. `err` is set for a mistake. */
bool offer_try(struct registry *registry, const struct definition *definition,
	       const struct rights *rights, struct offer *offer, struct error *err);
void offer_deinit(struct offer *offer);
