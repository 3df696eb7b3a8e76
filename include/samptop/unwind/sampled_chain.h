/* The user frames of a sample that has a call chain, but no registers or stack to check it by. */
#pragma once

#include "samptop/unwind/unwinder.h"

/* Like unwind(), but takes each address of the chain on trust, up to one where no code is. */
void unwind_as_sampled(const struct unwinder *unwinder, const struct record_sample *sample,
		       struct call_chain *chain);
