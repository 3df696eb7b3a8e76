/* Joins kernel and user frames, marks what is cut off, and finds known stacks without a lock. */
#include "stacks.h"

#include <string.h>

#include "samptop/base/mem.h"
#include "unwind.h"

enum { PATH_STEPS = 64, PATH_COUNT = 8 };

struct known_stack {
	struct stack stack;
	uint32_t id;
};

/* The stacks that a CPU's last sample went through, from the root on. The next sample mostly begins
 * with the same, which saves a search for each of those frames. */
struct path {
	struct known_stack steps[PATH_STEPS];
};

struct stacks {
	struct locator *locator;
	struct rules *rules;
	struct names *names;
	struct keyset known;
	uint32_t cut_root;
	struct trace trace;
	struct path paths[PATH_COUNT];
	/* Of the sample that is being added. */
	struct path *path;
	size_t depth;
};

/* New frames come in runs, so most stacks directly follow their caller's in the names. Only the
 * others are in `known`. */
static uint32_t find(struct stacks *stacks, uint32_t caller, uint32_t function)
{
	struct stack stack = { caller, function };

	if (caller + 1 == names_count(stacks->names, NAMES_STACKS))
		return names_append(stacks->names, NAMES_STACKS, &stack, 1);
	const struct stack *next = names_stack(stacks->names, caller + 1);

	if (next->caller == caller && next->function == function)
		return caller + 1;
	bool added;
	uint32_t index = keyset_add(&stacks->known, &stack, &added);
	struct known_stack *known = keyset_item(&stacks->known, index);

	if (added)
		known->id = names_append(stacks->names, NAMES_STACKS, &stack, 1);
	return known->id;
}

static uint32_t push(struct stacks *stacks, uint32_t caller, uint32_t function)
{
	if (stacks->depth == PATH_STEPS)
		return find(stacks, caller, function);
	struct known_stack *step = &stacks->path->steps[stacks->depth++];

	if (!step->id || step->stack.caller != caller || step->stack.function != function)
		*step = (struct known_stack){ { caller, function },
					      find(stacks, caller, function) };
	return step->id;
}

uint32_t stacks_cut_root(struct stacks *stacks)
{
	if (!stacks->cut_root) {
		struct function marker = { .name = names_add_string(stacks->names, "[cut off]"),
					   .flags = FUNCTION_CUT_OFF };

		stacks->cut_root = find(stacks, 0, names_add_function(stacks->names, &marker));
	}
	return stacks->cut_root;
}

static uint32_t add_user_frames(struct stacks *stacks, const struct record_sample *sample,
				struct thread *thread)
{
	struct trace *trace = &stacks->trace;

	if (!thread)
		return stacks_cut_root(stacks);
	unwind(&(struct unwinder){ stacks->locator, stacks->rules }, sample, thread, trace);
	uint32_t stack = trace->whole ? 0 : stacks_cut_root(stacks);

	for (size_t i = trace->count; i-- > 0;)
		stack = push(stacks, stack, trace->functions[i]);
	return stack;
}

static uint32_t add_kernel_sample(struct stacks *stacks, const struct record_sample *sample,
				  struct thread *thread, uint32_t function)
{
	const uint64_t *frames = sample->data;
	uint32_t stack = 0;

	/* The kernel's frames come first, so it is they that are cut if no others follow. */
	if (!sample->kernel_frames || (sample->flags & SAMPLE_CHAIN_CUT && !sample->user_frames))
		stack = stacks_cut_root(stacks);
	else if (sample->user_ip)
		stack = add_user_frames(stacks, sample, thread);
	for (size_t i = sample->kernel_frames; i-- > 1;)
		stack = push(stacks, stack,
			     locator_kernel(stacks->locator, frames[i] - 1)->function);
	/* The chain of a tracepoint can begin at its caller. */
	if (sample->kernel_frames && frames[0] != sample->ip) {
		uint32_t first = locator_kernel(stacks->locator, frames[0] - 1)->function;

		if (first != function)
			stack = push(stacks, stack, first);
	}
	return push(stacks, stack, function);
}

uint32_t stacks_add(struct stacks *stacks, const struct record_sample *sample,
		    struct thread *thread, uint32_t function)
{
	stacks->path = &stacks->paths[sample->cpu % PATH_COUNT];
	stacks->depth = 0;
	if (!(sample->flags & SAMPLE_FOREIGN)) {
		if (sample->flags & SAMPLE_KERNEL)
			return add_kernel_sample(stacks, sample, thread, function);
		uint32_t stack = add_user_frames(stacks, sample, thread);

		/* A precise event's address can be in another function than the registers'. */
		if (function && names_stack(stacks->names, stack)->function == function)
			return stack;
	}
	return push(stacks, stacks_cut_root(stacks), function);
}

void stacks_use_names(struct stacks *stacks, struct names *names)
{
	stacks->names = names;
	stacks->cut_root = 0;
	memset(stacks->paths, 0, sizeof stacks->paths);
	keyset_deinit(&stacks->known);
	rules_use_names(stacks->rules, names);
}

size_t stacks_bytes(const struct stacks *stacks)
{
	return stacks->known.count * sizeof(struct known_stack);
}

struct stacks *stacks_new(struct locator *locator)
{
	struct stacks *stacks = mem_new(1, sizeof *stacks);

	stacks->locator = locator;
	stacks->rules = rules_new();
	keyset_init(&stacks->known, sizeof(struct stack), sizeof(struct known_stack));
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	rules_free(stacks->rules);
	keyset_deinit(&stacks->known);
	free(stacks);
}
