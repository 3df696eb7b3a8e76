#include "fixed_rules.h"

#include "samptop/base/text.h"

struct cfi_rule rule_with_frame(const struct machine_abi *abi)
{
	struct cfi_rule rule = { .fp = reg_rule_at(abi->fp, 0),
				 .pc = reg_rule_at(abi->fp, abi->word_size) };

	/* Arm's frame records can be anywhere in a frame. */
	if (!abi->link)
		rule.sp = reg_rule_sum(abi->fp, 2 * abi->word_size);
	return rule;
}

struct cfi_rule rule_without_frame(const struct machine_abi *abi, unsigned pushed)
{
	return (struct cfi_rule){
		.kept_mask = machine_preserved_but_fp(abi),
		.sp = reg_rule_sum(abi->sp, (int32_t)pushed + (abi->link ? 0 : abi->word_size)),
		.fp = reg_rule_sum(abi->fp, 0),
		.pc = abi->link ? reg_rule_sum(abi->link, 0)
				: reg_rule_at(abi->sp, (int32_t)pushed),
	};
}

/* Where the kernel's frame of a signal has an interrupted register. */
static struct reg_rule signal_slot(enum machine machine, unsigned number)
{
	enum { X86_64_START = 40, ARM64_START = 312 };
	static const uint8_t x86_64_order[] = { 13, 12, 14, 11, 9, 8, 10, 15, 0,
						1,  2,  3,  4,  5, 6, 7,  16 };

	return reg_rule_at(machine_abis[machine].sp,
			   machine == MACHINE_ARM64 ? ARM64_START + 8 * (int32_t)number
						    : X86_64_START + 8 * x86_64_order[number]);
}

struct cfi_rule rule_of_signal(enum machine machine)
{
	const struct machine_abi *abi = &machine_abis[machine];
	uint64_t saved = machine_preserved_but_fp(abi) | (abi->link ? UINT64_C(1) << abi->link : 0);
	struct cfi_rule rule = { .sp = signal_slot(machine, abi->sp),
				 .fp = signal_slot(machine, abi->fp),
				 .pc = signal_slot(machine, abi->pc),
				 .flags = CFI_SIGNAL };

	for (unsigned number = 0; number < abi->pc; number++)
		if (saved >> number & 1)
			cfi_rule_save(&rule, number, signal_slot(machine, number));
	return rule;
}

bool is_function_named(const char *name, const char *function)
{
	if (!text_starts_with(name, function))
		return false;
	name += strlen(function);
	return !*name || strcmp(name, ".abi0") == 0 || text_starts_with(name, " [");
}

/* Go's calls preserve no register but the frame pointer, and 32-bit code has none. */
static struct cfi_rule rule_of_go_frame(enum machine machine, uint32_t size)
{
	const struct machine_abi *abi = &machine_abis[machine];
	struct cfi_rule rule = rule_without_frame(abi, size);

	rule.kept_mask = 0;
	if (!size || machine == MACHINE_I386)
		return rule;
	/* On Arm the record lies half below the stack pointer. */
	rule.fp = reg_rule_at(abi->sp, (abi->link ? 0 : (int32_t)size) - abi->word_size);
	rule.pc = reg_rule_at(abi->sp, rule.fp.offset + abi->word_size);
	rule.flags = CFI_FRAME_SET_UP;
	return rule;
}

struct cfi_rule rule_of_go(enum machine machine, const struct go_frame *frame, const char *name)
{
	const struct machine_abi *abi = &machine_abis[machine];
	struct cfi_rule rule = rule_of_go_frame(machine, frame->size);

	/* The first runs on a stack of its own, and the second before its caller has a frame. */
	if (is_function_named(name, "runtime.sigtramp") ||
	    is_function_named(name, "runtime.morestack"))
		return (struct cfi_rule){ 0 };
	if (frame->switches_stack) {
		rule = rule_with_frame(abi);
		rule.flags =
			CFI_GUESSED | CFI_SWITCHES_STACK | (frame->size ? CFI_FRAME_SET_UP : 0);
	}
	/* Go preempts a goroutine by making it seem to call this from wherever it is. On Arm it
	 * first pushes the link register. */
	if (is_function_named(name, "runtime.asyncPreempt")) {
		rule.flags |= CFI_SIGNAL;
		if (abi->link) {
			cfi_rule_save(&rule, abi->link, reg_rule_load(rule.sp));
			rule.sp = reg_rule_plus(rule.sp, 16);
		}
	}
	return rule;
}
