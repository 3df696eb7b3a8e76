/* Recipes: how to compute a value from a frame's registers, in at most one load. */
#pragma once

#include "samptop/base/cursor.h"

/* The registers that unwinding follows. The extra one is rbx on x86, which the dynamic linker
 * keeps its frame in, and the link register on Arm. */
enum reg { REG_SP, REG_FP, REG_EXTRA, REG_PC, REG_COUNT };

/* Zeroed, it stands for a value that cannot be computed. */
struct recipe {
	enum { RECIPE_NONE, RECIPE_SUM, RECIPE_LOAD } kind : 8;
	enum reg base : 8;
	/* A sum is `base + offset`; a load is the word at that address, plus `addend`. */
	int16_t addend;
	int32_t offset;
};

/* Where an expression is evaluated. */
struct recipe_site {
	/* DWARF's numbers for the registers, or -1. */
	const int *numbers;
	uint64_t address;
};

static inline struct recipe recipe_plus(struct recipe recipe, uint64_t amount)
{
	bool overflow =
		recipe.kind == RECIPE_SUM
			? __builtin_add_overflow(recipe.offset, (int64_t)amount, &recipe.offset)
			: __builtin_add_overflow(recipe.addend, (int64_t)amount, &recipe.addend);

	return overflow || recipe.kind == RECIPE_NONE ? (struct recipe){ 0 } : recipe;
}

static inline struct recipe recipe_load(struct recipe address)
{
	if (address.kind != RECIPE_SUM)
		return (struct recipe){ 0 };
	address.kind = RECIPE_LOAD;
	return address;
}

/* The register that DWARF gives this number. */
static inline struct recipe recipe_of_register(const struct recipe_site *site, uint64_t number)
{
	for (enum reg reg = 0; reg < REG_PC; reg++)
		if (number == (uint64_t)site->numbers[reg])
			return (struct recipe){ RECIPE_SUM, reg };
	return (struct recipe){ 0 };
}

/* Boils down a DWARF expression, whose stack begins with `first` unless that is NULL. */
struct recipe recipe_of_expression(const struct recipe_site *site, struct cursor expression,
				   const struct recipe *first);
