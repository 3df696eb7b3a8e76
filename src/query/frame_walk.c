#include "frame_walk.h"

#include <string.h>

static bool matches(const struct dimension_input *input, const struct frame *frame,
		    const struct frame_pattern *pattern)
{
	const struct names *names = input->names;
	const char *name = frame_name(names, frame);

	if (pattern->function && strcmp(pattern->function, name) != 0 &&
	    !(input->query->merge_clones && function_is_named(pattern->function, name)))
		return false;
	struct source_line line = frame_line(names, frame_line_id(frame));

	return (!pattern->line || pattern->line == line.line) &&
	       (!pattern->file || strcmp(pattern->file, line.file ? line.file : "") == 0);
}

static bool is_in_focus(struct frame_walk walk, const struct focus *focus)
{
	for (size_t i = focus->count; i--;)
		if (!matches(&walk.keys->input, &walk.frame, &focus->items[i]) ||
		    (i && !frame_walk_next(&walk)))
			return false;
	return true;
}

bool frame_walk_select(const struct frame_walk *walk, const struct focus *focus,
		       struct row_keys *keys)
{
	return key_cache_frame(walk->keys, walk->frame.function, keys) &&
	       (!focus || is_in_focus(*walk, focus)) &&
	       (!walk->keys->needs_places || key_cache_place(walk->keys, &walk->frame, keys));
}
