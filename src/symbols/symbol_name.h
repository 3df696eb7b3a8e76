/* From the name of a symbol to the name that people know. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Without its version and hashes, and demangled if it is C++ or Rust. To be freed.
 * `demangler_hung` is kept per file: a symbol that hangs the demangler sets it, and then no other
 * is tried. */
char *symbol_name_readable(const char *symbol, bool *demangler_hung);
/* Less the suffix of `name@@VERSION`, or of `name.llvm.123`, which changes with every build. */
size_t symbol_name_length_without_suffix(const char *symbol);
/* Of two names for the same code, whether the first is the more familiar. */
bool symbol_name_is_better(const char *name, const char *other);
