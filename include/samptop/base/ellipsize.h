/* Makes safe text fit a number of terminal columns. The caller frees what these return. */
#pragma once

#include "samptop/base/strings.h"

/* Keeps both ends, with `..` for the middle. */
char *ellipsize_middle(const char *text, int width);
/* Keeps the end, as suits a path. */
char *ellipsize_start(const char *text, int width);
/* Keeps the beginning, as suits a command line. */
char *ellipsize_end(const char *text, int width);
/* Gives up arguments, then template arguments, then outer scopes, so that the function's own name
 * is the last to go: `Index<..>::add`. */
char *ellipsize_function(const char *name, int width);
