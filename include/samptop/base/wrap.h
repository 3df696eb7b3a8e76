/* Word wrapping. */
#pragma once

#include "samptop/base/strings.h"

/* Appends the lines of safe text, broken at its newlines and, where that is possible, at spaces. */
void text_wrap(const char *text, int width, struct strlist *lines);
