/* The vendors' event names, from libpfm4. Merely linking that library costs every run start-up
 * time and megabytes of relocated tables, so it is loaded when a name first needs it. */
#pragma once

#include "processor.h"

/* libpfm4's state belongs to the process, so only one may be in use at a time. */
struct pfm;

struct pfm *pfm_new(void);
void pfm_free(struct pfm *pfm);
bool pfm_encode(struct pfm *pfm, const struct processor *processor, const char *name,
		struct event *event);
void pfm_list(struct pfm *pfm, struct catalog *catalog);
/* What its tables call this CPU, "" if they lack it, or NULL if libpfm4 cannot be loaded. */
const char *pfm_cpu_name(struct pfm *pfm);
