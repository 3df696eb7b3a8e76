/* The same program, built without frame pointers. */
#include "callers.c" // NOLINT(bugprone-suspicious-include)
