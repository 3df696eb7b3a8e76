/* Call stacks: a sample's kernel and user frames, joined into one entry of the names. */
#pragma once

#include "locator.h"

struct stacks;

struct stacks *stacks_new(struct locator *locator);
void stacks_free(struct stacks *stacks);
/* Goes with locator_use_names(). */
void stacks_use_names(struct stacks *stacks, struct names *names);
size_t stacks_bytes(const struct stacks *stacks);

/* The stack of a sample that was taken in `function`. Without `thread`, its user frames are
 * unknown. */
uint32_t stacks_add(struct stacks *stacks, const struct record_sample *sample,
		    struct thread *thread, uint32_t function);
/* The stack that stands for callers that are not known. */
uint32_t stacks_cut_root(struct stacks *stacks);
