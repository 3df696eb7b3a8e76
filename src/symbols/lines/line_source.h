/* Where the source lines of one module come from: its DWARF, or else Go's own table. Nothing
 * large is read until a line is asked for. For one thread. */
#pragma once

#include "samptop/model/names.h"
#include "samptop/symbols/binary_cache.h"

struct line_source;

/* Never NULL: a source without files knows no lines. */
struct line_source *line_source_new(struct binary_cache *cache, const struct names *names,
				    const struct module *module);
void line_source_free(struct line_source *source);
/* The memory that it takes once in use, roughly. */
uint64_t line_source_cost(const struct line_source *source);
/* Sets the line and the inlined calls of one of the module's locations. */
void line_source_answer(struct line_source *source, struct names *names, uint32_t location);
