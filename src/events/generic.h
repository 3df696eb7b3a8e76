/* The events that the kernel defines for every CPU, by perf's names, and raw codes. */
#pragma once

#include "processor.h"

bool generic_encode(const struct processor *processor, const char *name, struct event *event);
/* NULL if there is none. */
const char *generic_name(uint32_t type, uint64_t config);
/* Whether this is the name of a generic event that is `common`. */
bool generic_is_common(const char *name);
void generic_list(struct catalog *catalog);
