/* A copy is one block: the stack, its frames, and then their strings. Its capacity is its size. */
#include <string.h>

#include "samptop/runtimes/runtime.h"

static const char *move_text(char **end, const char *text)
{
	char *start = *end;

	if (!text)
		return NULL;
	*end = stpcpy(start, text) + 1;
	return start;
}

struct script_stack *script_stack_copy(const struct script_stack *stack)
{
	size_t size = sizeof *stack + stack->count * sizeof *stack->items;

	vec_each (frame, stack)
		size += strlen(frame->function) + strlen(frame->module) +
			(frame->file ? strlen(frame->file) : 0) + 3;
	struct script_stack *copy = mem_resize(NULL, 1, size);
	struct script_frame *frames = (struct script_frame *)(copy + 1);
	char *end = (char *)(frames + stack->count);

	*copy = (struct script_stack){ frames, stack->count, size, stack->cut };
	for (size_t i = 0; i < stack->count; i++) {
		frames[i] = stack->items[i];
		frames[i].function = move_text(&end, frames[i].function);
		frames[i].module = move_text(&end, frames[i].module);
		frames[i].file = move_text(&end, frames[i].file);
	}
	return copy;
}

size_t script_stack_size(const struct script_stack *copy)
{
	return copy->capacity;
}
