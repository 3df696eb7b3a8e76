/* Draws the jumps of an assembly listing in columns beside it. Those to one target share one. */
#pragma once

#include "samptop/present/assembly.h"

/* Sets the `lanes` of the lines from their targets, and returns how many are in use. */
int jump_lanes_draw(struct assembly_line *lines, size_t count);
char *jump_lanes_text(const struct assembly_line *lines, size_t index, int lane_count,
		      bool unicode);
