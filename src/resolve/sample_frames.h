/* A sample's kernel and user frames, joined into one chain. */
#pragma once

#include "address_cache.h"
#include "samptop/unwind/unwinder.h"

/* Fills in `chain`, which begins with `code`, where the sample was taken. Without `thread`, the
 * user frames are unknown. */
void sample_frames_find(struct address_cache *addresses, struct unwinder *unwinder,
			const struct record_sample *sample, struct sampled_thread *thread,
			const struct code_address *code, struct call_chain *chain);
