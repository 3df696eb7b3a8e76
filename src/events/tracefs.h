/* Tracepoints, by the numbers that tracefs gives them. */
#pragma once

#include "event_status.h"
#include "processor.h"
#include "samptop/base/error.h"

/* The `events` folder of tracefs; or NULL, with the remedy in `err`. */
char *tracefs_find(const struct processor *processor, enum event_status *status, struct error *err);
/* `subsystem:name`. Sets `err` if tracefs is out of reach. */
enum event_status tracefs_encode(const struct processor *processor, const char *name,
				 struct event *event, struct error *err);
/* Whether the name is surely a tracepoint's, even where tracefs cannot say so. */
bool tracefs_claims(const char *name);
void tracefs_list(const struct processor *processor, struct catalog *catalog);
