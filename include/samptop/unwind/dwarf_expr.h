/* DWARF expressions, reduced to register rules: how to compute a value from a frame's registers, in
 * at most one load. */
#pragma once

#include "samptop/base/cursor.h"
#include "samptop/model/registers.h"

/* As a rule's base: the caller's stack pointer, DWARF's canonical frame address. */
enum { REG_CFA = REGISTER_COUNT };

/* Zeroed, it stands for a value that cannot be computed. Has no padding. */
struct reg_rule {
	enum { REG_RULE_NONE, REG_RULE_SUM, REG_RULE_LOAD } kind : 8;
	/* A sum is the register `base`, plus `scale` times the register `index`, plus `offset`. A
	 * load is the word at that address, plus `addend`. */
	uint8_t base, index, scale;
	int32_t offset, addend;
};

/* Where an expression is evaluated. */
struct dwarf_context {
	const struct machine_abi *abi;
	uint64_t address;
};

static inline struct reg_rule reg_rule_sum(unsigned base, int32_t offset)
{
	return (struct reg_rule){ REG_RULE_SUM, (uint8_t)base, .offset = offset };
}

static inline struct reg_rule reg_rule_at(unsigned base, int32_t offset)
{
	return (struct reg_rule){ REG_RULE_LOAD, (uint8_t)base, .offset = offset };
}

static inline struct reg_rule reg_rule_plus(struct reg_rule rule, uint64_t amount)
{
	int32_t *sum = rule.kind == REG_RULE_SUM ? &rule.offset : &rule.addend;

	return rule.kind == REG_RULE_NONE || __builtin_add_overflow(*sum, (int64_t)amount, sum)
		       ? (struct reg_rule){ 0 }
		       : rule;
}

static inline struct reg_rule reg_rule_load(struct reg_rule address)
{
	if (address.kind != REG_RULE_SUM)
		return (struct reg_rule){ 0 };
	address.kind = REG_RULE_LOAD;
	return address;
}

/* The general register that DWARF gives this number. */
static inline struct reg_rule reg_rule_of_register(const struct dwarf_context *context,
						   uint64_t number)
{
	return number < context->abi->pc ? reg_rule_sum((unsigned)number, 0)
					 : (struct reg_rule){ 0 };
}

/* Reduces a DWARF expression, whose stack begins with `first` unless that is NULL. */
struct reg_rule dwarf_expr_reduce(const struct dwarf_context *context, struct cursor expression,
				  const struct reg_rule *first);
