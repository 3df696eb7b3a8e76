/* The places that know event names. Each turns a name without modifiers into encodings, and
 * lists the names it has. None opens an event. */
#pragma once

#include "machine.h"
#include "samptop/base/error.h"

enum verdict {
	VERDICT_OK,
	/* Nobody knows the name. */
	VERDICT_UNKNOWN,
	/* Spelled in a way that can never work. */
	VERDICT_MALFORMED,
	/* Known, but this machine lacks it. */
	VERDICT_ABSENT,
	/* This user may not sample it. */
	VERDICT_FORBIDDEN,
	/* It would open, but counts nothing for a user who may not sample the kernel. */
	VERDICT_HIDDEN,
};

/* Appends an entry, with its text made safe. */
void catalog_add(struct catalog *catalog, const char *name, const char *source,
		 const char *description);

/* The events that the kernel defines for every CPU, and raw codes. */
bool generic_encode(const struct machine *machine, const char *name, struct event *event);
void generic_list(struct catalog *catalog);

/* `pmu/term=value,alias/`, or an alias of a core PMU by itself. Sets `err` unless it is fine. */
enum verdict sysfs_encode(const struct machine *machine, const char *name, struct event *event,
			  struct error *err);
void sysfs_list(const struct machine *machine, struct catalog *catalog);

/* The `events` folder of tracefs; or NULL, with the remedy in `err`. */
char *tracefs_find(const struct machine *machine, enum verdict *verdict, struct error *err);
/* `subsystem:name`. Sets `err` if tracefs is out of reach. */
enum verdict tracefs_encode(const struct machine *machine, const char *name, struct event *event,
			    struct error *err);
/* Whether the name is surely a tracepoint's, even where tracefs cannot say so. */
bool tracefs_claims(const char *name);
void tracefs_list(const struct machine *machine, struct catalog *catalog);

/* libpfm4, which is loaded when one of these first needs it. Its state belongs to the process,
 * so only one may be in use at a time. */
struct pfm;

struct pfm *pfm_new(void);
void pfm_free(struct pfm *pfm);
bool pfm_encode(struct pfm *pfm, const struct machine *machine, const char *name,
		struct event *event);
void pfm_list(struct pfm *pfm, struct catalog *catalog);
/* What its tables call this CPU, "" if they lack it, or NULL if libpfm4 cannot be loaded. */
const char *pfm_cpu_name(struct pfm *pfm);
