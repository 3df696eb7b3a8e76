/* Sorting rows by their values, in linear time where these are numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "samptop/estimate/value.h"

/* Only the text, the number and VALUE_THIN matter. */
typedef struct value sort_reader(const void *context, uint32_t id);

/* The numbers from 0 up, for the caller to free. */
uint32_t *sort_ids_new(size_t count);
/* Numbers go from large to small and names from A to Z, unless `reverse`. Either way thin values
 * follow the others, and unknown ones come last. Equal ones keep their order. */
void sort_by_value(uint32_t *ids, size_t count, sort_reader *read, const void *context,
		   bool reverse);
