/* Adds to the list of known events. */
#pragma once

#include "samptop/model/event.h"

/* Appends an entry, with its text made safe. */
void catalog_add(struct catalog *catalog, const char *name, const char *source,
		 const char *description);
