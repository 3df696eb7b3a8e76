/* What a set of results needs of the reader, beyond result.h. */
#pragma once

#include "index.h"
#include "samptop/store/result.h"

/* Like result_open(), but unpacks nothing, and so may give a result without a sound interval. */
struct result *result_open_unchecked(const char *path, struct error *err);
/* Before the first walk, a plan may be replaced with an equal one, or with NULL. */
struct plan_list *result_plans(struct result *result);
/* Whether its only flaw is that it is still being written. */
bool result_is_growing(const struct result *result);
