/* The `name: value` lines of a file in /proc, such as cpuinfo or a task's status. */
#pragma once

#include "samptop/base/strings.h"

/* Appends names and values in turn, as safe text. Stops at the first line that has none, so of
 * cpuinfo only the first processor is read: on a large machine the rest is slow. */
void fields_read(struct strlist *fields, const char *folder, const char *file);
/* "" if there is none. */
const char *fields_get(const struct strlist *fields, const char *name);
