/* The same program, which module.am builds without frame pointers. */
#include "waits.c" /* NOLINT(bugprone-suspicious-include) */
