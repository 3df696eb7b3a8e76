/* Evaluates DWARF's expressions ahead of time, as far as that can be done without the registers. */
#include "samptop/unwind/dwarf_expr.h"

#include <dwarf.h>

enum { MAX_DEPTH = 8 };

/* A constant, a rule, or a multiple of a register. */
struct dwarf_value {
	bool constant;
	uint64_t value;
	struct reg_rule rule;
	uint8_t index, scale;
};

struct dwarf_evaluation {
	const struct dwarf_context *context;
	struct dwarf_value stack[MAX_DEPTH];
	size_t depth;
};

static bool push(struct dwarf_evaluation *state, struct dwarf_value value)
{
	if (state->depth == MAX_DEPTH)
		return false;
	state->stack[state->depth++] = value;
	return true;
}

static bool push_constant(struct dwarf_evaluation *state, uint64_t value)
{
	return push(state, (struct dwarf_value){ true, value });
}

static bool push_register(struct dwarf_evaluation *state, uint64_t number, struct cursor *operands)
{
	const struct dwarf_context *context = state->context;
	uint64_t offset = cursor_signed(operands);

	/* PLT stubs are told apart by the low bits of the address, which loading keeps. */
	if (number == context->abi->pc)
		return push_constant(state, context->address + offset);
	return push(state,
		    (struct dwarf_value){
			    .rule = reg_rule_plus(reg_rule_of_register(context, number), offset) });
}

/* Replaces `left` with the result of an operator on it and a constant. */
static bool combine(struct dwarf_value *left, uint8_t atom, uint64_t right)
{
	struct reg_rule rule = left->rule;

	if (atom == DW_OP_plus && !left->constant) {
		*left = (struct dwarf_value){ .rule = reg_rule_plus(rule, right) };
		return true;
	}
	if (atom == DW_OP_mul) {
		*left = (struct dwarf_value){ .index = rule.base, .scale = (uint8_t)right };
		return rule.kind == REG_RULE_SUM && rule.base != REG_CFA && !rule.offset &&
		       !rule.scale && right <= UINT8_MAX;
	}
	if (atom == DW_OP_plus)
		left->value += right;
	else if (atom == DW_OP_and)
		left->value &= right;
	else if (atom == DW_OP_ge)
		left->value = (int64_t)left->value >= (int64_t)right;
	else if (atom == DW_OP_shl && right < 64)
		left->value <<= right;
	else
		return false;
	return left->constant;
}

static bool add_multiple(struct reg_rule *sum, const struct dwarf_value *multiple)
{
	if (sum->kind != REG_RULE_SUM || sum->scale)
		return false;
	sum->index = multiple->index;
	sum->scale = multiple->scale;
	return true;
}

static bool apply_to_top(struct dwarf_evaluation *state, uint8_t atom, struct cursor *operands)
{
	if (!state->depth)
		return false;
	struct dwarf_value *top = &state->stack[state->depth - 1];

	switch (atom) {
	case DW_OP_deref:
		*top = (struct dwarf_value){ .rule = reg_rule_load(top->rule) };
		return true;
	case DW_OP_plus_uconst:
		return combine(top, DW_OP_plus, cursor_unsigned(operands));
	default:
		if (atom == DW_OP_plus && top->scale)
			return --state->depth && add_multiple(&top[-1].rule, top);
		return top->constant && --state->depth && combine(top - 1, atom, top->value);
	}
}

/* Knows the operators that compilers, linkers, C libraries and OpenSSL use in unwind tables. */
static bool apply(struct dwarf_evaluation *state, uint8_t atom, struct cursor *operands)
{
	switch (atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push_constant(state, atom - DW_OP_lit0);
	case DW_OP_const1u:
		return push_constant(state, cursor_next(operands, uint8_t));
	case DW_OP_const1s:
		return push_constant(state, (uint64_t)cursor_next(operands, int8_t));
	case DW_OP_const2u:
		return push_constant(state, cursor_next(operands, uint16_t));
	case DW_OP_const2s:
		return push_constant(state, (uint64_t)cursor_next(operands, int16_t));
	case DW_OP_const4u:
		return push_constant(state, cursor_next(operands, uint32_t));
	case DW_OP_const4s:
		return push_constant(state, (uint64_t)cursor_next(operands, int32_t));
	case DW_OP_const8u:
	case DW_OP_const8s:
		return push_constant(state, cursor_next(operands, uint64_t));
	case DW_OP_constu:
	case DW_OP_consts:
		return push_constant(state, cursor_leb128(operands, atom == DW_OP_consts));
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(state, atom - DW_OP_breg0, operands);
	case DW_OP_bregx:
		return push_register(state, cursor_unsigned(operands), operands);
	default:
		return apply_to_top(state, atom, operands);
	}
}

struct reg_rule dwarf_expr_reduce(const struct dwarf_context *context, struct cursor expression,
				  const struct reg_rule *first)
{
	struct dwarf_evaluation state = { context };

	if (first)
		push(&state, (struct dwarf_value){ .rule = *first });
	while (expression.at < expression.end)
		if (!apply(&state, cursor_next(&expression, uint8_t), &expression))
			return (struct reg_rule){ 0 };
	return state.depth && !expression.failed ? state.stack[state.depth - 1].rule
						 : (struct reg_rule){ 0 };
}
