/* Works out each instruction's rule once, and knows the code that tables do not describe. */
#include "samptop/unwind/rule_cache.h"

#include <string.h>

#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"
#include "samptop/base/vec.h"

/* Arm's return from a signal has no unwind table. These are the offsets in the kernel's frame. */
static const struct cfi_rule arm_signal_rule = {
	.regs = { [REG_FP] = { REG_RULE_LOAD, REG_SP, .offset = 544 },
		  [REG_EXTRA] = { REG_RULE_LOAD, REG_SP, .offset = 552 },
		  [REG_SP] = { REG_RULE_LOAD, REG_SP, .offset = 560 },
		  [REG_PC] = { REG_RULE_LOAD, REG_SP, .offset = 568 } },
	.flags = CFI_SIGNAL,
};

/* A stack that gets as far as one of these lacks nothing of the program's. */
static const char *const outermost_functions[] = {
	"main",
	"_start",
	"__libc_start_main",
	"__libc_start_call_main",
	"start_thread",
	"clone",
	"clone3",
	"thread_start",
	"runtime.goexit",
	"runtime.rt0_go",
	"runtime.mstart",
	"_dl_start_user",
};

/* In a stripped glibc, what calls main and what calls a thread's function have no names, but lie
 * just before these. */
static const char *const after_outermost_functions[] = { "__libc_start_main", "pthread_create" };
enum { OUTERMOST_SEARCH_BYTES = 1024, FUNCTION_ALIGNMENT = 16 };

/* What a function's instructions have in common. Zeroed, nothing is known. */
struct function_rule {
	/* The longest range of its file that was found to have one rule: mostly its body. */
	uint64_t start;
	uint32_t size, rule;
	/* No instruction in it can be outermost. */
	bool ordinary;
};

struct rule_cache {
	const struct names *names;
	/* A code_address's `rule` is an index here. */
	struct keyset distinct;
	/* By function. */
	VEC(struct function_rule) function_rules;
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

static bool lies_before_outermost(const struct code_address *code, const char *name)
{
	struct symbol next;

	for (uint64_t ahead = 0; ahead < OUTERMOST_SEARCH_BYTES; ahead += FUNCTION_ALIGNMENT) {
		binary_symbol(code->binary, (code->offset | (FUNCTION_ALIGNMENT - 1)) + 1 + ahead,
			      &next);
		if (strcmp(next.name, name) != 0)
			return is_one_of(next.name, after_outermost_functions,
					 ARRAY_SIZE(after_outermost_functions));
	}
	return false;
}

static bool is_outermost(const struct names *names, const struct code_address *code,
			 struct function_rule *common)
{
	if (common->ordinary)
		return false;
	const struct function *function = names_function(names, code->function);
	const char *name = names_string(names, function->name);
	const char *module = names_string(names, names_module(names, function->module)->name);

	if (!(function->flags & FUNCTION_UNNAMED)) {
		common->ordinary =
			!is_one_of(name, outermost_functions, ARRAY_SIZE(outermost_functions));
		return !common->ordinary;
	}
	common->ordinary =
		!text_starts_with(module, "libc.so") && !text_starts_with(module, "libpthread");
	return !common->ordinary && lies_before_outermost(code, name);
}

static bool is_in(const struct names *names, const struct code_address *code, const char *function)
{
	return is_one_of(names_string(names, names_function(names, code->function)->name),
			 &function, 1);
}

struct cfi_rule rule_with_frame(unsigned word_size)
{
	int32_t word = (int32_t)word_size;
	struct cfi_rule rule = { .regs = { [REG_FP] = reg_rule_from_record(REG_FP, word_size),
					   [REG_PC] = reg_rule_from_record(REG_PC, word_size) } };

	/* Arm's frame records can be anywhere in a frame. */
	if (!HAS_LINK_REGISTER)
		rule.regs[REG_SP] = (struct reg_rule){ REG_RULE_SUM, REG_FP, .offset = 2 * word };
	return rule;
}

struct cfi_rule rule_without_frame(unsigned word_size, unsigned pushed)
{
	struct cfi_rule rule = { .regs = { [REG_FP] = { REG_RULE_SUM, REG_FP },
					   [REG_PC] = { REG_RULE_SUM, REG_EXTRA } } };

	if (!HAS_LINK_REGISTER) {
		rule.regs[REG_PC] =
			(struct reg_rule){ REG_RULE_LOAD, REG_SP, .offset = (int32_t)pushed };
		rule.regs[REG_SP] = (struct reg_rule){ REG_RULE_SUM, REG_SP,
						       .offset = (int32_t)(pushed + word_size) };
	}
	return rule;
}

static enum fde_answer find_in_tables(const struct code_address *code, struct cfi_rule *rule,
				      struct cfi_extent *extent)
{
	struct fde fde;

	if (!code->binary)
		return FDE_NOT_COVERED;
	enum fde_answer answer = binary_find_fde(code->binary, code->offset, &fde);

	return answer == FDE_FOUND ? cfi_find_rule(&fde, rule, extent) : answer;
}

static struct cfi_rule guess_rule(const struct names *names, const struct code_address *code,
				  unsigned word_size)
{
	struct cfi_rule rule = rule_with_frame(word_size);

	/* Go's signal handler: frame pointers lead past the function that it interrupted. */
	if (is_in(names, code, "runtime.sigtramp"))
		return (struct cfi_rule){ 0 };
	/* Go preempts a goroutine by making it seem to call this from wherever it is. */
	rule.flags = CFI_GUESSED | (is_in(names, code, "runtime.asyncPreempt") ? CFI_SIGNAL : 0);
	return rule;
}

static uint32_t find_rule(struct rule_cache *cache, const struct code_address *code,
			  unsigned word_size)
{
	while (cache->function_rules.count <= code->function)
		vec_push(&cache->function_rules, (struct function_rule){ 0 });
	struct function_rule *common = &cache->function_rules.items[code->function];
	/* Where the file can't be read, there is no way on. */
	struct cfi_rule rule = { 0 };
	struct cfi_extent extent = { 0 };

	if (code->offset - common->start < common->size)
		return common->rule;
	if (HAS_LINK_REGISTER && is_in(cache->names, code, "__kernel_rt_sigreturn"))
		rule = arm_signal_rule;
	else if (find_in_tables(code, &rule, &extent) == FDE_NOT_COVERED)
		rule = guess_rule(cache->names, code, word_size);
	if (code->binary && is_outermost(cache->names, code, common))
		rule.flags |= CFI_OUTERMOST;
	uint32_t number = keyset_add(&cache->distinct, &rule, NULL);

	if (common->ordinary && extent.back + extent.ahead > common->size)
		*common = (struct function_rule){ code->offset - extent.back,
						  (uint32_t)(extent.back + extent.ahead), number,
						  true };
	return number;
}

const struct cfi_rule *rule_cache_get(struct rule_cache *cache, struct code_address *code,
				      unsigned word_size)
{
	if (code->rule == RULE_NONE)
		code->rule = find_rule(cache, code, word_size);
	return keyset_item(&cache->distinct, code->rule);
}

struct rule_cache *rule_cache_new(const struct names *names)
{
	struct rule_cache *cache = mem_new(1, sizeof *cache);

	cache->names = names;
	keyset_init(&cache->distinct, sizeof(struct cfi_rule), sizeof(struct cfi_rule));
	return cache;
}

void rule_cache_free(struct rule_cache *cache)
{
	keyset_deinit(&cache->distinct);
	vec_deinit(&cache->function_rules);
	free(cache);
}
