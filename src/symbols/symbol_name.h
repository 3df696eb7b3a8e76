/* From the name of a symbol to the name that people know. */
#pragma once

#include <stdbool.h>

/* Without its version and hashes, and demangled if it is C++ or Rust. To be freed.
 * `demangler_hung` is kept per file: a symbol that hangs the demangler sets it, and then no other
 * is tried. */
char *symbol_name_readable(const char *symbol, bool *demangler_hung);
/* Of two names for the same code, whether the first is the more familiar. */
bool symbol_name_is_better(const char *name, const char *other);
