#include "samptop/unwind/sampled_chain.h"

void unwind_as_sampled(const struct unwinder *unwinder, const struct record_sample *sample,
		       struct call_chain *chain)
{
	const uint64_t *frames = sample->data + sample->kernel_frames;
	const struct code_finder *finder = &unwinder->finder;
	size_t count = 0;

	for (; count < sample->user_frames; count++) {
		/* What follows a call may be another function, if the call never returns. */
		struct code_address *code = finder->find(finder->context, frames[count] - !!count);

		if (!code->function || !call_chain_add(chain, code))
			break;
	}
	chain->whole = count && count == sample->user_frames && !(sample->flags & SAMPLE_CHAIN_CUT);
	if (chain->whole || !count)
		return;
	/* Beyond the code that starts a thread, a chain is noise. */
	struct code_address *last = finder->find(finder->context, frames[count - 1] - (count > 1));

	chain->whole = rule_cache_get(unwinder->rules, last, sample->machine)->flags &
		       (CFI_OUTERMOST | CFI_LIKELY_OUTERMOST);
}
