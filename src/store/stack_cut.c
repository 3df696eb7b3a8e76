/* To keep exactly the limit would take a copy of that many frames for every deep stack. Instead,
 * depths are divided into bands of half the limit, and a stack keeps the frames of its own band
 * and of the one before. Cut stacks then share their callers, and each costs two entries. */
#include "stack_cut.h"

#include "samptop/base/mem.h"

/* Two bands and the root fit the limit. The first band is the last that needs no cut. */
enum {
	BAND = (NAMES_MAX_STACK_DEPTH - 1) / 2,
	FIRST_BAND_START = NAMES_MAX_STACK_DEPTH - BAND + 1,
};

/* NULL if no stack is too deep. */
static uint32_t *find_depths(const struct names *names, uint32_t count)
{
	AUTO_FREE uint32_t *depths = mem_new(count, sizeof *depths);
	bool too_deep = false;

	for (uint32_t id = 1; id < count; id++) {
		depths[id] = depths[names_stack(names, id)->caller] + 1;
		too_deep |= depths[id] > NAMES_MAX_STACK_DEPTH;
	}
	return too_deep ? TAKE(depths) : NULL;
}

static uint32_t add_root(struct names *names)
{
	struct function marker = { .name = names_add_string(names, "[cut off]"),
				   .flags = FUNCTION_CUT_OFF };

	return names_add_stack(names,
			       &(struct stack){ .function = names_add_function(names, &marker) });
}

uint32_t *cut_deep_stacks(struct names *names)
{
	uint32_t count = names_count(names, NAMES_STACKS);
	AUTO_FREE uint32_t *depths = find_depths(names, count);

	if (!depths)
		return NULL;
	/* For each stack, the one with the frames of only its own band, and of both. */
	AUTO_FREE uint32_t *one_band = mem_new(count, sizeof *one_band);
	uint32_t *two_bands = mem_new(count, sizeof *two_bands);
	uint32_t root = add_root(names);

	for (uint32_t id = 1; id < count; id++) {
		struct stack *stack = (struct stack *)names_stack(names, id), copy = *stack;

		two_bands[id] = id;
		if (depths[id] < FIRST_BAND_START)
			continue;
		bool begins_band = (depths[id] - FIRST_BAND_START) % BAND == 0;

		copy.caller = one_band[stack->caller];
		one_band[id] = names_add_stack(
			names, begins_band ? &(struct stack){ root, copy.function } : &copy);
		if (depths[id] <= NAMES_MAX_STACK_DEPTH)
			continue;
		if (!begins_band)
			copy.caller = two_bands[stack->caller];
		two_bands[id] = names_add_stack(names, &copy);
		*stack = (struct stack){ 0 };
	}
	return two_bands;
}
