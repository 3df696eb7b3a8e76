#include "samptop/query/focus.h"

#include "samptop/base/mem.h"
#include "samptop/base/vec.h"

void focus_add(struct focus *focus, struct frame_pattern pattern)
{
	vec_push(focus, (struct frame_pattern){ str_dup(pattern.function), str_dup(pattern.file),
						pattern.line });
}

void focus_extend(struct focus *focus, const struct focus *other, size_t count)
{
	for (size_t i = 0; i < count; i++)
		focus_add(focus, other->items[i]);
}

void focus_deinit(struct focus *focus)
{
	vec_each (pattern, focus) {
		free((char *)pattern->function);
		free((char *)pattern->file);
	}
	vec_deinit(focus);
}
