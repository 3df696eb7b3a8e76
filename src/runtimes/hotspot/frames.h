/* Steps from a frame of generated x86-64 code to its caller's. */
#pragma once

#include "sites.h"

/* As a runtime's step(). */
bool hotspot_step(struct site_table *sites, struct unwind_frame *frame,
		  const struct stack_copy *stack, struct script_stack *out);
