/* Walks a thread's frames. There are two sources: the copy of the top of its stack, and the chain
 * of return addresses that the kernel found by following frame pointers. That chain skips the
 * caller of every function without a frame, and is noise once a function has used the register for
 * something else, so each of its links is taken only where the unwind tables vouch for it. */
#include "unwind.h"

#include <string.h>

#include "cfi.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"

/* Where the followed registers are among a sample's, and the bits of a return address that are not
 * a signature. */
#if defined(__aarch64__)
static const unsigned sampled_index[REG_COUNT] = { 31, 29, 30, 32 };
static const bool has_link_register = true;
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#else
static const unsigned sampled_index[REG_COUNT] = { 7, 6, 1, 8 };
static const bool has_link_register = false;
#define ADDRESS_MASK UINT64_MAX
#endif

/* Arm's return from a signal has no unwind table. These are the places in the kernel's frame. */
static const struct cfi_rule arm_signal_rule = {
	.recipes = { [REG_FP] = { RECIPE_LOAD, REG_SP, .offset = 544 },
		     [REG_EXTRA] = { RECIPE_LOAD, REG_SP, .offset = 552 },
		     [REG_SP] = { RECIPE_LOAD, REG_SP, .offset = 560 },
		     [REG_PC] = { RECIPE_LOAD, REG_SP, .offset = 568 } },
	.flags = CFI_SIGNAL,
};

/* A stack that gets as far as one of these lacks nothing of the program's. */
static const char *const outermost_functions[] = {
	"main",           "_start", "__libc_start_main", "__libc_start_call_main", "start_thread",
	"clone",          "clone3", "thread_start",      "runtime.goexit",         "runtime.rt0_go",
	"runtime.mstart",
};

/* In a stripped glibc, what calls main and what calls a thread's function have no names, but lie
 * just before these. */
static const char *const after_outermost_functions[] = { "__libc_start_main", "pthread_create" };
enum { OUTERMOST_SEARCH_BYTES = 1024, FUNCTION_ALIGNMENT = 16 };

struct unwinder {
	struct locator *locator;
	const struct names *names;
	struct cfi_tables *tables;
	/* A place's `rule` is an index here, plus one. */
	struct keyset rules;
};

struct frame {
	uint64_t values[REG_COUNT];
	bool known[REG_COUNT];
};

struct walk {
	struct frame frame;
	/* The frame was stopped at any instruction, rather than at a call. */
	bool interrupted;
	unsigned word_size;
	const unsigned char *stack;
	uint64_t stack_start, stack_size;
	/* The rest of the kernel's chain, while it starts at this frame's frame pointer. */
	const uint64_t *chain, *chain_end;
};

static bool is_one_of(const char *name, const char *const *list, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t length = strlen(list[i]);

		/* Go's assembly functions end in `.abi0`. */
		if (strncmp(name, list[i], length) == 0 &&
		    (!name[length] || strcmp(name + length, ".abi0") == 0))
			return true;
	}
	return false;
}

static bool is_outermost(const struct names *names, const struct place *place)
{
	const struct function *function = names_function(names, place->function);
	const char *name = names_string(names, function->name);
	const char *module = names_string(names, names_module(names, function->module)->name);
	struct symbol next;

	if (!(function->flags & FUNCTION_UNNAMED))
		return is_one_of(name, outermost_functions, ARRAY_SIZE(outermost_functions));
	if (!text_starts_with(module, "libc.so") && !text_starts_with(module, "libpthread"))
		return false;
	for (uint64_t ahead = 0; ahead < OUTERMOST_SEARCH_BYTES; ahead += FUNCTION_ALIGNMENT) {
		binary_symbol(place->binary,
			      (place->key.offset | (FUNCTION_ALIGNMENT - 1)) + 1 + ahead, &next);
		if (strcmp(next.name, name) != 0)
			return is_one_of(next.name, after_outermost_functions,
					 ARRAY_SIZE(after_outermost_functions));
	}
	return false;
}

static struct cfi_rule guess_rule(unsigned word_size)
{
	struct cfi_rule rule = {
		.recipes = { [REG_FP] = { RECIPE_LOAD, REG_FP },
			     [REG_PC] = { RECIPE_LOAD, REG_FP, .offset = (int32_t)word_size } },
		.flags = CFI_GUESSED,
	};

	/* Arm's frame records can be anywhere in a frame. */
	if (!has_link_register)
		rule.recipes[REG_SP] =
			(struct recipe){ RECIPE_SUM, REG_FP, .offset = 2 * (int32_t)word_size };
	return rule;
}

static bool is_arm_signal_return(const struct names *names, const struct place *place)
{
	return has_link_register &&
	       strcmp(names_string(names, names_function(names, place->function)->name),
		      "__kernel_rt_sigreturn") == 0;
}

static const struct cfi_rule *rule_of(struct unwinder *unwinder, struct place *place,
				      unsigned word_size)
{
	if (!place->rule) {
		struct cfi_rule rule;

		if (is_arm_signal_return(unwinder->names, place))
			rule = arm_signal_rule;
		else if (!place->binary ||
			 !cfi_find_rule(unwinder->tables, place->binary, place->key.offset, &rule))
			rule = guess_rule(word_size);
		if (place->binary && is_outermost(unwinder->names, place))
			rule.flags |= CFI_OUTERMOST;
		place->rule = keyset_add(&unwinder->rules, &rule, NULL) + 1;
	}
	return keyset_item(&unwinder->rules, place->rule - 1);
}

static bool load(const struct walk *walk, uint64_t address, uint64_t *value)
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

static bool follow(const struct walk *walk, struct recipe recipe, uint64_t *value)
{
	if (recipe.kind == RECIPE_NONE || !walk->frame.known[recipe.base])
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
	if (frame->known[REG_SP] && frame->known[REG_FP])
		return frame->values[REG_FP] == frame->values[REG_SP] + (uint64_t)fp.offset;
	return has_link_register && !walk->interrupted;
}

static struct frame find_caller(const struct walk *walk, const struct cfi_rule *rule, bool recorded)
{
	struct frame caller = { 0 };

	for (enum reg reg = 0; reg < REG_COUNT; reg++) {
		struct recipe recipe = rule->recipes[reg];

		if ((reg == REG_FP || reg == REG_EXTRA) && is_unchanged(recipe, reg))
			recipe = (struct recipe){ RECIPE_SUM, reg };
		/* A function that realigns its stack keeps a copy of the return address there. */
		if (recorded && (reg == REG_FP || reg == REG_PC))
			recipe = guess_rule(walk->word_size).recipes[reg];
		caller.known[reg] = follow(walk, recipe, &caller.values[reg]);
	}
	if (has_link_register && !(rule->flags & CFI_SIGNAL))
		caller.known[REG_EXTRA] = false;
	return caller;
}

/* Moves on to the caller's frame, if there is a sure way. */
static bool step(struct walk *walk, const struct cfi_rule *rule)
{
	struct frame *frame = &walk->frame;
	struct recipe saved_fp = rule->recipes[REG_FP];
	bool recorded = has_frame_record(walk, rule);

	if (recorded && saved_fp.base == REG_SP && frame->known[REG_FP]) {
		frame->values[REG_SP] = frame->values[REG_FP] - (uint64_t)saved_fp.offset;
		frame->known[REG_SP] = true;
	}
	if (recorded && frame->known[REG_FP] && frame->known[REG_SP] &&
	    frame->values[REG_FP] < frame->values[REG_SP])
		return false;
	struct frame caller = find_caller(walk, rule, recorded);

	if (recorded && walk->chain < walk->chain_end) {
		caller.values[REG_PC] = *walk->chain++;
		caller.known[REG_PC] = true;
	} else if (!is_unchanged(saved_fp, REG_FP) &&
		   !(caller.known[REG_FP] && frame->known[REG_FP] &&
		     caller.values[REG_FP] == frame->values[REG_FP])) {
		walk->chain = walk->chain_end;
	}
	caller.values[REG_PC] &= ADDRESS_MASK;
	walk->interrupted = rule->flags & CFI_SIGNAL;
	/* Stacks grow down, but a signal handler may have one of its own. */
	if (!walk->interrupted && caller.known[REG_SP] && frame->known[REG_SP] &&
	    caller.values[REG_SP] < frame->values[REG_SP])
		return false;
	*frame = caller;
	return caller.known[REG_PC];
}

static struct walk start_walk(const struct record_sample *sample)
{
	const uint64_t *chain = sample->data + sample->kernel_frames;
	const uint64_t *registers = chain + sample->user_frames;
	bool narrow = sample->flags & SAMPLE_ABI_32;
	struct walk walk = {
		.frame.values[REG_PC] =
			sample->flags & SAMPLE_KERNEL ? sample->user_ip : sample->ip,
		.interrupted = true,
		.word_size = narrow ? 4 : 8,
		/* The chain begins with the address of the sample itself. */
		.chain = sample->user_frames ? chain + 1 : chain,
		.chain_end = registers,
	};

	if (sample->user_frames)
		walk.frame.values[REG_PC] = *chain;
	/* 32-bit Arm has other registers, and other tables. */
	if (narrow && has_link_register) {
		walk.chain = walk.chain_end;
	} else if (sample->registers > sampled_index[REG_PC]) {
		for (enum reg reg = 0; reg < REG_COUNT; reg++) {
			walk.frame.values[reg] = registers[sampled_index[reg]];
			walk.frame.known[reg] = true;
		}
		walk.stack = (const unsigned char *)(registers + sample->registers);
		walk.stack_start = walk.frame.values[REG_SP];
		walk.stack_size = sample->stack_bytes;
	}
	return walk;
}

/* Code without tables may have been stopped where it has no frame. That shows as a return address
 * on top of the stack, or just under the frame pointer that it has pushed. */
static bool may_lack_frame(const struct walk *walk, const struct thread *thread)
{
	const struct frame *frame = &walk->frame;
	uint64_t top;

	if (has_link_register || !frame->known[REG_SP] || !load(walk, frame->values[REG_SP], &top))
		return false;
	if (frame->values[REG_FP] == frame->values[REG_SP])
		return false;
	return top == frame->values[REG_FP] || space_find(thread->process->space, top);
}

static struct place *locate_frame(struct unwinder *unwinder, const struct walk *walk,
				  struct thread *thread)
{
	uint64_t address = walk->frame.values[REG_PC];

	/* A handler returns to the very start of the code that ends a signal. */
	if (has_link_register && !walk->interrupted) {
		struct place *place = locator_user(unwinder->locator, thread, address, false);

		if (rule_of(unwinder, place, walk->word_size)->flags & CFI_SIGNAL)
			return place;
	}
	/* What follows a call may be another function, if the call never returns. */
	return locator_user(unwinder->locator, thread, address - !walk->interrupted, false);
}

void unwinder_trace(struct unwinder *unwinder, const struct record_sample *sample,
		    struct thread *thread, struct trace *trace)
{
	struct walk walk = start_walk(sample);

	trace->count = 0;
	trace->whole = false;
	while (trace->count < TRACE_MAX_FRAMES) {
		struct place *place = locate_frame(unwinder, &walk, thread);

		if (!place->function)
			break;
		const struct cfi_rule *rule = rule_of(unwinder, place, walk.word_size);

		trace->functions[trace->count++] = place->function;
		trace->whole |= rule->flags & CFI_OUTERMOST;
		if (rule->flags & CFI_GUESSED && walk.interrupted && may_lack_frame(&walk, thread))
			break;
		if (trace->whole || !step(&walk, rule))
			break;
	}
}

void unwinder_use_names(struct unwinder *unwinder, const struct names *names)
{
	unwinder->names = names;
	keyset_clear(&unwinder->rules);
}

void unwinder_tidy(struct unwinder *unwinder)
{
	cfi_tables_tidy(unwinder->tables);
}

struct unwinder *unwinder_new(struct locator *locator)
{
	struct unwinder *unwinder = mem_new(1, sizeof *unwinder);

	unwinder->locator = locator;
	unwinder->tables = cfi_tables_new();
	keyset_init(&unwinder->rules, sizeof(struct cfi_rule), sizeof(struct cfi_rule));
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	cfi_tables_free(unwinder->tables);
	keyset_deinit(&unwinder->rules);
	free(unwinder);
}
