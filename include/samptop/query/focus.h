/* A focus narrows a query to some frames of the stacks, inlined or not: those of one function, and
 * perhaps only where certain lines have led to it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* NULL and 0 stand for any, and "" for one that is unknown. */
struct frame_pattern {
	/* The frame's own name, which for an inlined one is not the symbol's. */
	const char *function;
	const char *file;
	uint32_t line;
};

/* Outermost first, and each calls the next directly. The last is the frame in focus. It owns its
 * texts. Zeroed, it is empty. */
struct focus {
	struct frame_pattern *items;
	size_t count, capacity;
};

/* These copy the texts. */
void focus_add(struct focus *focus, struct frame_pattern pattern);
/* Adds the first `count` patterns of another. */
void focus_extend(struct focus *focus, const struct focus *other, size_t count);
void focus_deinit(struct focus *focus);
