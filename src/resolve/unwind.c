/* Walks a thread's frames. There are two sources: the copy of the top of its stack, and the chain
 * of return addresses that the kernel found by following frame pointers. That chain skips the
 * caller of every function without a frame, and is noise once a function has used the register for
 * something else, so each of its links is taken only where the unwind tables vouch for it. */
#include "unwind.h"

#include <string.h>

/* Where the followed registers are among a sample's, and the bits of a return address that are not
 * a signature. */
#if defined(__aarch64__)
static const unsigned sampled_index[REG_COUNT] = { 2, 0, 1, 3 };
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#else
static const unsigned sampled_index[REG_COUNT] = { 2, 1, 0, 3 };
#define ADDRESS_MASK UINT64_MAX
#endif

struct frame {
	uint64_t values[REG_COUNT];
	unsigned known; /* a bit each */
};

static bool knows(const struct frame *frame, enum reg reg)
{
	return frame->known >> reg & 1;
}

static void learn(struct frame *frame, enum reg reg, uint64_t value)
{
	frame->values[reg] = value;
	frame->known |= 1U << reg;
}

struct walk {
	const struct unwinder *unwinder;
	struct thread *thread;
	struct frame frame;
	/* The frame was stopped at any instruction, rather than at a call. */
	bool interrupted;
	unsigned word_size;
	const unsigned char *stack;
	uint64_t stack_start, stack_size;
	/* The rest of the kernel's chain, while it starts at this frame's frame pointer. */
	const uint64_t *chain, *chain_end;
};

static inline bool load(const struct walk *walk, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - walk->stack_start;
	uint32_t half;

	if (offset >= walk->stack_size || walk->stack_size - offset < walk->word_size)
		return false;
	if (walk->word_size == sizeof *value) {
		memcpy(value, walk->stack + offset, sizeof *value);
	} else {
		memcpy(&half, walk->stack + offset, sizeof half);
		*value = half;
	}
	return true;
}

static inline bool follow(const struct walk *walk, struct recipe recipe, uint64_t *value)
{
	if (recipe.kind == RECIPE_NONE || !knows(&walk->frame, recipe.base))
		return false;
	*value = walk->frame.values[recipe.base] + (uint64_t)recipe.offset;
	if (recipe.kind == RECIPE_LOAD && !load(walk, *value, value))
		return false;
	*value += (uint64_t)recipe.addend;
	return true;
}

/* Whether the caller has this frame's value of a register. In an epilogue, tables go on naming the
 * slot that it was popped from, which is by then below the stack pointer. */
static bool is_unchanged(struct recipe recipe, enum reg reg)
{
	if (recipe.kind == RECIPE_LOAD)
		return recipe.base == REG_SP && recipe.offset < 0;
	return recipe.kind == RECIPE_SUM && recipe.base == reg && !recipe.offset;
}

/* Whether the frame pointer points at this frame's record of its caller's frame pointer and return
 * address. */
static bool has_frame_record(const struct walk *walk, const struct cfi_rule *rule)
{
	struct recipe fp = rule->recipes[REG_FP], pc = rule->recipes[REG_PC];
	const struct frame *frame = &walk->frame;

	if (fp.kind != RECIPE_LOAD)
		return false;
	if (fp.base == REG_FP)
		return fp.offset == 0;
	if (fp.base != REG_SP || pc.kind != RECIPE_LOAD || pc.base != REG_SP ||
	    pc.offset != (int64_t)fp.offset + walk->word_size)
		return false;
	/* Arm's tables say where the record is, but not whether the register points there. Its
	 * calling convention asks for that by the time of a call. */
	if (knows(frame, REG_SP) && knows(frame, REG_FP))
		return frame->values[REG_FP] == frame->values[REG_SP] + (uint64_t)fp.offset;
	return HAS_LINK_REGISTER && !walk->interrupted;
}

static inline __attribute__((always_inline)) void recover(const struct walk *walk,
							  const struct cfi_rule *rule,
							  bool recorded, enum reg reg,
							  struct frame *caller)
{
	struct recipe recipe = rule->recipes[reg];
	uint64_t value;

	if ((reg == REG_FP || reg == REG_EXTRA) && is_unchanged(recipe, reg))
		recipe = (struct recipe){ RECIPE_SUM, reg };
	/* A function that realigns its stack keeps a copy of the return address there. */
	if (recorded && (reg == REG_FP || reg == REG_PC))
		recipe = recipe_from_record(reg, walk->word_size);
	if (follow(walk, recipe, &value))
		learn(caller, reg, value);
}

/* Not in a loop: with each register spelled out, most tests fall away, and so does memory. */
static struct frame find_caller(const struct walk *walk, const struct cfi_rule *rule, bool recorded)
{
	struct frame caller = { 0 };

	recover(walk, rule, recorded, REG_SP, &caller);
	recover(walk, rule, recorded, REG_FP, &caller);
	recover(walk, rule, recorded, REG_PC, &caller);
	if (!HAS_LINK_REGISTER || rule->flags & CFI_SIGNAL)
		recover(walk, rule, recorded, REG_EXTRA, &caller);
	return caller;
}

/* Moves on to the caller's frame, if there is a sure way. */
static bool step(struct walk *walk, const struct cfi_rule *rule)
{
	struct frame *frame = &walk->frame;
	struct recipe saved_fp = rule->recipes[REG_FP];
	bool recorded = has_frame_record(walk, rule);

	if (recorded && saved_fp.base == REG_SP && knows(frame, REG_FP))
		learn(frame, REG_SP, frame->values[REG_FP] - (uint64_t)saved_fp.offset);
	if (recorded && knows(frame, REG_FP) && knows(frame, REG_SP) &&
	    frame->values[REG_FP] < frame->values[REG_SP])
		return false;
	struct frame caller = find_caller(walk, rule, recorded);

	if (recorded && walk->chain < walk->chain_end) {
		learn(&caller, REG_PC, *walk->chain++);
	} else if (!is_unchanged(saved_fp, REG_FP) &&
		   !(knows(&caller, REG_FP) && knows(frame, REG_FP) &&
		     caller.values[REG_FP] == frame->values[REG_FP])) {
		walk->chain = walk->chain_end;
	}
	caller.values[REG_PC] &= ADDRESS_MASK;
	walk->interrupted = rule->flags & CFI_SIGNAL;
	/* Stacks grow down, but a signal handler may have one of its own. */
	if (!walk->interrupted && knows(&caller, REG_SP) && knows(frame, REG_SP) &&
	    caller.values[REG_SP] < frame->values[REG_SP])
		return false;
	*frame = caller;
	return knows(&caller, REG_PC);
}

/* Sets each member by itself, which is much quicker than clearing them all. */
static void start_walk(struct walk *walk, const struct record_sample *sample)
{
	const uint64_t *chain = sample->data + sample->kernel_frames;
	const uint64_t *registers = chain + sample->user_frames;
	bool narrow = sample->flags & SAMPLE_ABI_32;

	walk->frame = (struct frame){
		.values[REG_PC] = sample->flags & SAMPLE_KERNEL ? sample->user_ip : sample->ip,
	};
	walk->interrupted = true;
	walk->word_size = narrow ? 4 : 8;
	walk->stack = (const unsigned char *)(registers + sample->registers);
	walk->stack_start = walk->stack_size = 0;
	walk->chain = chain;
	walk->chain_end = registers;
	/* The chain begins with the address of the sample itself. */
	if (sample->user_frames)
		walk->frame.values[REG_PC] = *walk->chain++;
	/* 32-bit Arm has other registers, and other tables. */
	if (narrow && HAS_LINK_REGISTER) {
		walk->chain = walk->chain_end;
	} else if (sample->registers > sampled_index[REG_PC]) {
		for (enum reg reg = 0; reg < REG_COUNT; reg++)
			learn(&walk->frame, reg, registers[sampled_index[reg]]);
		walk->stack_start = walk->frame.values[REG_SP];
		walk->stack_size = sample->stack_bytes;
	}
}

static struct place *locate(const struct walk *walk, uint64_t address)
{
	return locator_user(walk->unwinder->locator, walk->thread, address, false);
}

static struct place *locate_frame(const struct walk *walk)
{
	uint64_t address = walk->frame.values[REG_PC];

	/* A handler returns to the very start of the code that ends a signal. */
	if (HAS_LINK_REGISTER && !walk->interrupted) {
		struct place *place = locate(walk, address);

		if (rules_get(walk->unwinder->rules, place, walk->word_size)->flags & CFI_SIGNAL)
			return place;
	}
	/* What follows a call may be another function, if the call never returns. */
	return locate(walk, address - !walk->interrupted);
}

/* The function that is called just before a return address; 0 if the code does not say. */
static uint32_t called_before(const struct walk *walk, uint64_t address)
{
	int32_t distance = rules_call_distance(walk->unwinder->rules, locate(walk, address - 1));

	return distance ? locate(walk, address + (uint64_t)distance)->function : 0;
}

/* A function without tables, such as Go's or a JIT compiler's, may have been stopped where it has
 * no frame. Corrects the guess that it has one, and returns false if there is no telling. */
static bool check_guess(const struct walk *walk, uint32_t function, struct cfi_rule *rule)
{
	const uint64_t *registers = walk->frame.values;
	uint64_t recorded = 0, top = 0;

	if (!knows(&walk->frame, REG_SP))
		return false;
	if (walk->chain < walk->chain_end)
		recorded = *walk->chain;
	else
		follow(walk, rule->recipes[REG_PC], &recorded);
	if (HAS_LINK_REGISTER) {
		uint64_t link = registers[REG_EXTRA] & ADDRESS_MASK;

		/* Unless it was saved, or set by a call made here, it is all there is. */
		if (link != (recorded & ADDRESS_MASK) &&
		    locate(walk, link - 1)->function != function)
			*rule = rule_without_frame(walk->word_size, 0);
		return true;
	}
	uint32_t recorded_callee = called_before(walk, recorded);

	if (recorded_callee == function || registers[REG_FP] == registers[REG_SP])
		return true;
	load(walk, registers[REG_SP], &top);
	unsigned pushed = top == registers[REG_FP] ? walk->word_size : 0;

	load(walk, registers[REG_SP] + pushed, &top);
	if (called_before(walk, top) != function)
		return !recorded_callee && !locate(walk, top - 1)->function;
	*rule = rule_without_frame(walk->word_size, pushed);
	return true;
}

void unwind(const struct unwinder *unwinder, const struct record_sample *sample,
	    struct thread *thread, struct trace *trace)
{
	struct walk walk;

	start_walk(&walk, sample);
	walk.unwinder = unwinder;
	walk.thread = thread;
	trace->count = 0;
	trace->whole = false;
	while (trace->count < TRACE_MAX_FRAMES) {
		struct place *place = locate_frame(&walk);
		uint32_t function = place->function;

		if (!function)
			return;
		const struct cfi_rule *rule = rules_get(unwinder->rules, place, walk.word_size);
		struct cfi_rule guess;

		trace->functions[trace->count++] = function;
		trace->whole = rule->flags & CFI_OUTERMOST;
		if (trace->whole)
			return;
		if (rule->flags & CFI_GUESSED && walk.interrupted) {
			guess = *rule;
			rule = &guess;
			if (!check_guess(&walk, function, &guess))
				return;
		}
		if (!step(&walk, rule))
			return;
	}
}
