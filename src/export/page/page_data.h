/* The parts of a page's data, as JSON for its scripts. Each is NULL if its query fails. */
#pragma once

#include <jansson.h>

#include "samptop/findings/diagnosis.h"

/* These keep a page small whatever it is of. */
enum { PAGE_NAME_WIDTH = 300 };

json_t *page_timeline(const struct diagnosis *diagnosis, struct error *err);
json_t *page_flame(const struct diagnosis *diagnosis, struct error *err);
json_t *page_tables(const struct diagnosis *diagnosis, struct error *err);
