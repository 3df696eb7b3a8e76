/* DWARF expressions, reduced to register rules: how to compute a value from a frame's registers, in
 * at most one load. */
#pragma once

#include "samptop/base/cursor.h"

/* The registers that unwinding follows. The extra one is rbx on x86, which the dynamic linker
 * keeps its frame in, and the link register on Arm. */
enum reg { REG_SP, REG_FP, REG_EXTRA, REG_PC, REG_COUNT };

/* Zeroed, it stands for a value that cannot be computed. */
struct reg_rule {
	enum { REG_RULE_NONE, REG_RULE_SUM, REG_RULE_LOAD } kind : 8;
	enum reg base : 8;
	/* A sum is `base + offset`; a load is the word at that address, plus `addend`. */
	int16_t addend;
	int32_t offset;
};

/* Where an expression is evaluated. */
struct dwarf_context {
	/* DWARF's numbers for the registers, or -1. */
	const int *numbers;
	uint64_t address;
};

static inline struct reg_rule reg_rule_plus(struct reg_rule rule, uint64_t amount)
{
	bool overflow =
		rule.kind == REG_RULE_SUM
			? __builtin_add_overflow(rule.offset, (int64_t)amount, &rule.offset)
			: __builtin_add_overflow(rule.addend, (int64_t)amount, &rule.addend);

	return overflow || rule.kind == REG_RULE_NONE ? (struct reg_rule){ 0 } : rule;
}

static inline struct reg_rule reg_rule_load(struct reg_rule address)
{
	if (address.kind != REG_RULE_SUM)
		return (struct reg_rule){ 0 };
	address.kind = REG_RULE_LOAD;
	return address;
}

/* The register that DWARF gives this number. */
static inline struct reg_rule reg_rule_of_register(const struct dwarf_context *context,
						   uint64_t number)
{
	for (enum reg reg = 0; reg < REG_PC; reg++)
		if (number == (uint64_t)context->numbers[reg])
			return (struct reg_rule){ REG_RULE_SUM, reg };
	return (struct reg_rule){ 0 };
}

/* Reduces a DWARF expression, whose stack begins with `first` unless that is NULL. */
struct reg_rule dwarf_expr_reduce(const struct dwarf_context *context, struct cursor expression,
				  const struct reg_rule *first);
