/* What every unit test includes: cmocka, a few more assertions, and scratch folders. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "samptop/base/error.h"

#define assert_near(value, expected, tolerance)                                                    \
	unit_check_near((value), (expected), (tolerance), __FILE__, __LINE__)
#define assert_contains(text, part) unit_check_contains((text), (part), __FILE__, __LINE__)

/* Skips the test, and says why. */
#define skip_because(reason)                                                                       \
	do {                                                                                       \
		print_message("skipped: %s\n", (reason));                                          \
		skip();                                                                            \
	} while (0)

#ifdef __clang_analyzer__
/* A failed assertion does not return, which the analyzer cannot see in cmocka's header. */
#undef assert_non_null
#define assert_non_null(pointer) ((pointer) ? (void)0 : __builtin_trap())
#undef assert_true
#define assert_true(condition) ((condition) ? (void)0 : __builtin_trap())
#endif

void unit_check_near(double value, double expected, double tolerance, const char *file, int line);
void unit_check_contains(const char *text, const char *part, const char *file, int line);

/* A new empty folder. scratch_remove() deletes it with its contents, and frees the path. */
char *scratch_new(void);
void scratch_remove(char **folder);
/* Writes a file below `folder`, and makes the folders on the way. */
void scratch_write(const char *folder, const char *relative, const char *text);
