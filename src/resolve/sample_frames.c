#include "sample_frames.h"

struct thread_code {
	struct address_cache *addresses;
	struct sampled_thread *thread;
};

static struct code_address *find_user_code(void *context, uint64_t address)
{
	const struct thread_code *code = context;

	return address_cache_user(code->addresses, code->thread, address, false);
}

/* Appends the callers of the chain's one frame, and returns whether those are all in the kernel. */
static bool add_kernel_callers(struct address_cache *addresses, const struct record_sample *sample,
			       struct call_chain *chain)
{
	const uint64_t *frames = sample->data;

	if (!sample->kernel_frames)
		return false;
	/* The kernel's chain of a tracepoint can begin at its caller. */
	if (frames[0] != sample->ip) {
		const struct code_address *first = address_cache_kernel(addresses, frames[0] - 1);

		if (first->function != chain->frames[0].function)
			call_chain_add(chain, first);
	}
	for (size_t i = 1; i < sample->kernel_frames; i++) {
		if (!call_chain_add(chain, address_cache_kernel(addresses, frames[i] - 1)))
			return false;
	}
	/* The kernel's frames come first, so it is they that are cut if no others follow. */
	return !(sample->flags & SAMPLE_CHAIN_CUT) || sample->user_frames;
}

static void start_chain(struct call_chain *chain, const struct code_address *code)
{
	chain->count = 0;
	chain->whole = false;
	call_chain_add(chain, code);
}

void sample_frames_find(struct address_cache *addresses, struct unwinder *unwinder,
			const struct record_sample *sample, struct sampled_thread *thread,
			const struct code_address *code, struct call_chain *chain)
{
	struct code_finder finder = { find_user_code, &(struct thread_code){ addresses, thread } };

	start_chain(chain, code);
	if (sample->flags & SAMPLE_FOREIGN)
		return;
	if (sample->flags & SAMPLE_KERNEL) {
		if (!add_kernel_callers(addresses, sample, chain))
			return;
		/* A kernel thread has no user frames. */
		chain->whole = !sample->user_ip;
		if (sample->user_ip && thread)
			unwind(unwinder, sample, finder, chain);
	} else if (thread) {
		chain->count = 0;
		unwind(unwinder, sample, finder, chain);
		/* A precise event's address can be in another function than the registers'. */
		if (!chain->count || chain->frames[0].function != code->function)
			start_chain(chain, code);
	}
}
