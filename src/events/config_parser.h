/* Reads INI text into definitions. */
#pragma once

#include "definitions.h"

/* With no more sections than this, a plan has room for every ratio. */
enum { CONFIG_MAX_BYTES = 256 * 1024, CONFIG_MAX_LINE = 4096, CONFIG_MAX_SECTIONS = 200 };

/* Appends the sections of `text`. `file` must outlive them. */
bool config_parse(struct definitions *all, const char *text, const char *file, struct error *err);
