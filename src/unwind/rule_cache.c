/* Works out each instruction's rule once. */
#include "samptop/unwind/rule_cache.h"

#include <elf.h>
#include <string.h>

#include "fixed_rules.h"
#include "machine_code.h"
#include "outermost.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/base/vec.h"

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

static bool saves_return_above_frame(const struct cfi_rule *rule)
{
	unsigned sp = machine_abis[MACHINE_ARM64].sp;

	return rule->sp.kind == REG_RULE_SUM && rule->sp.base == sp &&
	       rule->pc.kind == REG_RULE_LOAD && rule->pc.base == sp &&
	       rule->pc.offset >= rule->sp.offset && !(rule->flags & CFI_SIGNAL);
}

/* glibc's table for _dl_runtime_resolve on arm64 leaves the PLT's push out of the frame, and tells
 * of the return address there only from the second instruction on. */
static void add_push_of_plt(struct fde *fde, struct cfi_rule *rule, struct cfi_extent *extent)
{
	enum { INSTRUCTION_BYTES = 4 };
	struct cfi_extent unused;
	struct cfi_rule next;

	if (fde->address == fde->start) {
		fde->address += INSTRUCTION_BYTES;
		if (fde->address < fde->end && cfi_find_rule(fde, &next, &unused) == FDE_FOUND &&
		    saves_return_above_frame(&next)) {
			*rule = next;
			*extent = (struct cfi_extent){ 0 };
		}
	}
	if (saves_return_above_frame(rule))
		rule->sp = reg_rule_plus(reg_rule_sum(rule->sp.base, rule->pc.offset),
					 sizeof(uint64_t));
}

static enum fde_answer find_in_tables(const struct code_address *code, struct cfi_rule *rule,
				      struct cfi_extent *extent)
{
	struct fde fde;

	if (!code->binary)
		return FDE_NOT_COVERED;
	enum fde_answer answer = binary_find_fde(code->binary, code->offset, &fde);

	if (answer == FDE_FOUND)
		answer = cfi_find_rule(&fde, rule, extent);
	if (answer == FDE_FOUND && fde.machine == EM_AARCH64)
		add_push_of_plt(&fde, rule, extent);
	return answer;
}

static struct cfi_rule find_without_tables(const struct code_address *code, const char *name,
					   enum machine machine)
{
	const struct machine_abi *abi = &machine_abis[machine];
	struct cfi_rule rule = rule_with_frame(abi);
	struct go_frame go;

	rule.flags = CFI_GUESSED;
	if (!code->binary)
		return rule;
	if (machine_code_ends_signal(code, machine))
		return rule_of_signal(machine);
	if (binary_go_frame(code->binary, code->offset, &go))
		return rule_of_go(machine, &go, name);
	switch (machine_code_frame_state(code, machine)) {
	case FRAME_ABSENT:
		return rule_without_frame(abi, 0);
	case FRAME_SET_UP:
		rule.flags |= CFI_FRAME_SET_UP;
		return rule;
	default:
		return rule;
	}
}

static uint32_t find_rule(struct rule_cache *cache, const struct code_address *code,
			  enum machine machine)
{
	while (cache->function_rules.count <= code->function)
		vec_push(&cache->function_rules, (struct function_rule){ 0 });
	struct function_rule *common = &cache->function_rules.items[code->function];
	/* Where the file can't be read, there is no way on. */
	struct cfi_rule rule = { 0 };
	struct cfi_extent extent = { 0 };

	if (code->offset - common->start < common->size)
		return common->rule;
	const char *name =
		names_string(cache->names, names_function(cache->names, code->function)->name);

	/* Where it has a table, that lacks the interrupted address. */
	if (machine == MACHINE_ARM64 && strcmp(name, "__kernel_rt_sigreturn") == 0)
		rule = rule_of_signal(machine);
	else if (machine != MACHINE_OTHER &&
		 find_in_tables(code, &rule, &extent) == FDE_NOT_COVERED)
		rule = find_without_tables(code, name, machine);
	if (code->binary && !common->ordinary)
		rule.flags |= outermost_flags(cache->names, code, &common->ordinary);
	uint32_t number = keyset_add(&cache->distinct, &rule, NULL);

	if (common->ordinary && extent.back + extent.ahead > common->size)
		*common = (struct function_rule){ code->offset - extent.back,
						  (uint32_t)(extent.back + extent.ahead), number,
						  true };
	return number;
}

const struct cfi_rule *rule_cache_get(struct rule_cache *cache, struct code_address *code,
				      enum machine machine)
{
	if (code->rule == RULE_NONE)
		code->rule = find_rule(cache, code, machine);
	return keyset_item(&cache->distinct, code->rule);
}

const struct names *rule_cache_names(const struct rule_cache *cache)
{
	return cache->names;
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
