/* The rules of code that DWARF's tables do not describe. */
#pragma once

#include "samptop/symbols/binary.h"
#include "samptop/unwind/cfi.h"

/* For a function whose frame pointer points at its record: its caller's frame pointer, with the
 * return address above. */
struct cfi_rule rule_with_frame(const struct machine_abi *abi);
/* For a function that has put `pushed` bytes on the stack, and changed no register. */
struct cfi_rule rule_without_frame(const struct machine_abi *abi, unsigned pushed);
/* For the code that a signal handler returns to, on a 64-bit machine. */
struct cfi_rule rule_of_signal(enum machine machine);
/* For a function of Go's, which is called `name`. */
struct cfi_rule rule_of_go(enum machine machine, const struct go_frame *frame, const char *name);

/* Whether `name` is that function: as it is, in Go's assembly, or told apart from a namesake. */
bool is_function_named(const char *name, const char *function);
