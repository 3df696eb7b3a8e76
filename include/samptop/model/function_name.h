/* The parts of a function's name. Besides what its language makes of it, a name may have the suffix
 * of a compiler's clone, `parse.isra.0`; the file of a static function that has a namesake,
 * `step [one.c]`; or several names whose code the linker folded, `rare | used_often`. */
#pragma once

#include <stdbool.h>

#define FOLDED_NAMES_SEPARATOR " | "

/* The name without the suffixes of clones, to be freed; NULL if it has none. */
char *function_name_of_original(const char *name);
/* Whether `wanted` names a function: whole, or without its parameters or any of those parts. After
 * a leading `=`, only the whole name will do. */
bool function_is_named(const char *wanted, const char *name);
