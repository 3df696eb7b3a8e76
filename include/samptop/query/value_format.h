/* A value as text. */
#pragma once

#include "samptop/query/report.h"

/* The text, or the number in `out` without its marks, or `-`. */
const char *value_format(char out[TEXT_NUMBER_SIZE], const struct value *value,
			 enum number_style style);
/* Nanoseconds with their bounds, like `465 ms (424-510)`, for the caller to free. */
char *value_format_time(const struct value *ns);
