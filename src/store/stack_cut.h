/* Cuts the stacks of a result that are deeper than NAMES_MAX_STACK_DEPTH. */
#pragma once

#include "samptop/model/names.h"

/* For sealed names that no other thread has yet. Adds a cut stack for each that is too deep, and
 * empties the original. Returns, for each former stack, the number to use in its place, in an
 * array for the caller to free; NULL if none was too deep. */
uint32_t *cut_deep_stacks(struct names *names);
