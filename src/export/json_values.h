/* What the writers of JSON share. */
#pragma once

#include <jansson.h>

#include "samptop/findings/diagnosis.h"

static inline json_t *json_known(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

/* What `report --format json` prints, or NULL. */
json_t *diagnosis_to_json(const struct diagnosis *diagnosis, struct error *err);
