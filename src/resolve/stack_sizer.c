#include "stack_sizer.h"

#include <sys/param.h>

#include "samptop/base/clock.h"

/* For how long less must do before the copy shrinks, and by how many samples that is judged. */
#define SHRINK_AFTER_NS (5 * NS_PER_S)
enum { MAX_DOUBLINGS = 6, LEAST_SAMPLES = 100 };
/* So few in an interval may be chance. */
enum { LEAST_TOO_SHORT = 20 };

static const struct size_policy {
	uint32_t least, most;
	/* The percentage of stacks that may be cut off for the sake of a smaller copy. */
	unsigned cut_percent;
} policies[] = {
	[STACKS_FP] = { STACK_COPY_LEAST, STACK_COPY_SMALL, 10 },
	[STACKS_DWARF] = { STACK_COPY_SMALL, STACK_COPY_MOST, 0 },
};

static uint32_t class_bytes(unsigned size_class)
{
	return MIN((uint32_t)STACK_COPY_LEAST << size_class, (uint32_t)STACK_COPY_MOST);
}

static unsigned class_of(uint64_t bytes)
{
	unsigned size_class = 0;

	while (size_class + 1 < STACK_SIZE_CLASSES && class_bytes(size_class) < bytes)
		size_class++;
	return size_class;
}

static uint32_t current_bytes(const struct stack_sizer *sizer)
{
	return stack_sizes_get(sizer->sizes, sizer->mode);
}

static void grow(struct stack_sizer *sizer, uint32_t bytes)
{
	if (bytes <= current_bytes(sizer))
		return;
	atomic_store(&sizer->sizes->bytes[sizer->mode], bytes);
	sizer->growths++;
}

static void shrink(struct stack_sizer *sizer, uint64_t samples)
{
	const struct size_policy *policy = &policies[sizer->mode];
	unsigned size_class = STACK_SIZE_CLASSES - 1;

	for (uint64_t cut = 0; size_class; size_class--) {
		cut += sizer->needs[size_class];
		if (100 * cut > policy->cut_percent * samples)
			break;
	}
	/* Where no stack may be cut off, there is room for deeper ones than were seen. */
	uint32_t bytes = MIN(class_bytes(size_class + !policy->cut_percent), policy->most);

	bytes = MAX(MAX(bytes, policy->least), sizer->asked_bytes);
	if (bytes < current_bytes(sizer))
		atomic_store(&sizer->sizes->bytes[sizer->mode], bytes);
}

static void start_over(struct stack_sizer *sizer, enum stack_mode mode, uint64_t now_ns)
{
	*sizer = (struct stack_sizer){ sizer->sizes, mode, .since_ns = now_ns,
				       .growths = sizer->growths,
				       .without_runtime = sizer->without_runtime };
}

void stack_sizer_begin(struct stack_sizer *sizer, enum stack_mode mode, uint64_t now_ns)
{
	enum { RUNTIME_GONE_INTERVALS = 60 };
	uint64_t samples = 0;

	if (sizer->sizes && ++sizer->without_runtime == RUNTIME_GONE_INTERVALS)
		atomic_store(&sizer->sizes->bytes[STACKS_NONE], 0);
	if (!sizer->sizes || mode != sizer->mode || mode == STACKS_NONE) {
		start_over(sizer, sizer->sizes ? mode : STACKS_NONE, now_ns);
		return;
	}
	if (sizer->too_short >= LEAST_TOO_SHORT &&
	    100 * (uint64_t)sizer->too_short >
		    policies[mode].cut_percent * (uint64_t)sizer->samples)
		grow(sizer, policies[mode].most);
	sizer->samples = sizer->too_short = 0;
	for (unsigned i = 0; i < STACK_SIZE_CLASSES; i++)
		samples += sizer->needs[i];
	if (samples < LEAST_SAMPLES ||
	    now_ns - sizer->since_ns < SHRINK_AFTER_NS << MIN(sizer->growths, MAX_DOUBLINGS))
		return;
	shrink(sizer, samples);
	start_over(sizer, mode, now_ns);
}

void stack_sizer_serve_runtime(struct stack_sizer *sizer)
{
	sizer->without_runtime = 0;
	if (sizer->sizes)
		atomic_store(&sizer->sizes->bytes[STACKS_NONE], STACK_COPY_LEAST);
}

void stack_sizer_note(struct stack_sizer *sizer, const struct call_chain *chain)
{
	if (sizer->mode == STACKS_NONE)
		return;
	bool served =
		sizer->mode == STACKS_DWARF || !sizer->sizes->frugal || chain->has_frame_pointers;
	uint32_t needed_bytes = served ? chain->needed_bytes : 0;
	bool too_short = needed_bytes > current_bytes(sizer);

	sizer->samples++;
	sizer->too_short += too_short;
	sizer->needs[class_of(needed_bytes)]++;
	if (too_short && !policies[sizer->mode].cut_percent)
		grow(sizer, policies[sizer->mode].most);
	if (chain->asked_bytes)
		stack_sizer_ask(sizer, chain->asked_bytes);
}

void stack_sizer_ask(struct stack_sizer *sizer, uint32_t bytes)
{
	if (sizer->mode == STACKS_NONE)
		return;
	sizer->asked_bytes = MAX(sizer->asked_bytes, class_bytes(class_of(bytes)));
	grow(sizer, sizer->asked_bytes);
}
