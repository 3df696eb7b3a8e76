/* Runs DWARF's call frame instructions, for the registers that calls preserve.
 *
 * libdw does this for all registers, with allocations and a tree of entries, and takes several
 * times as long. That counts where most addresses are new, as in a compiler. */
#include "samptop/unwind/cfi.h"

#include <dwarf.h>
#include <sys/param.h>

enum { MAX_REMEMBERED = 8 };
/* These instructions have an operand in their low bits. */
enum { SHORT_OPERAND_MASK = 0x3f };
/* They tell how Arm's return addresses are signed, and the unwinder drops signatures anyway. */
enum { CFA_SIGNED_WITH_PC = 0x2c, CFA_SIGNED = 0x2d };

/* Where the caller's value of a register is. The CFA is the caller's stack pointer. */
struct reg_location {
	enum reg_location_kind {
		UNCHANGED,
		UNDEFINED,
		IN_REGISTER, /* number `value` */
		AT_OFFSET,   /* stored at the CFA plus `value` */
		IS_OFFSET,   /* the CFA plus `value` */
		AT_EXPRESSION,
		IS_EXPRESSION,
	} kind;
	uint32_t size;
	union {
		uint64_t value;
		const uint8_t *expression; /* of `size` bytes */
	};
};

/* What holds at one address. The CFA is a register plus `cfa_offset`, or an expression. */
struct cfi_row {
	struct reg_location cfa, registers[REGISTER_COUNT];
	uint64_t cfa_offset;
};

struct cfi_state {
	const struct fde *fde;
	struct dwarf_context context;
	/* Of the row, from the address that is asked for. Its end is known on arrival. */
	struct cfi_extent extent;
	bool arrived;
	struct cfi_row row, first;
	struct cfi_row *remembered;
	size_t remembered_count;
};

static void advance(struct cfi_state *state, uint64_t units)
{
	uint64_t bytes = units * state->fde->cie.code_alignment;

	state->arrived = bytes > state->extent.back;
	if (state->arrived)
		state->extent.ahead = MIN(state->extent.ahead, bytes - state->extent.back);
	else
		state->extent.back -= bytes;
}

static void set(struct cfi_state *state, uint64_t number, struct reg_location location)
{
	if (number < REGISTER_COUNT)
		state->row.registers[number] = location;
}

static void restore(struct cfi_state *state, uint64_t number)
{
	if (number < REGISTER_COUNT)
		state->row.registers[number] = state->first.registers[number];
}

static uint64_t read_offset(const struct cfi_state *state, struct cursor *code, bool is_signed)
{
	return cursor_leb128(code, is_signed) * state->fde->cie.data_alignment;
}

static struct reg_location read_expression(struct cursor *code, enum reg_location_kind kind)
{
	struct cursor bytes = cursor_take(code, cursor_unsigned(code));

	return (struct reg_location){ kind, (uint32_t)(bytes.end - bytes.at),
				      .expression = bytes.at };
}

/* For the instructions that begin with a register's number. */
static bool move_register(struct cfi_state *state, uint8_t instruction, struct cursor *code)
{
	uint64_t number = cursor_unsigned(code);
	struct reg_location to = { UNCHANGED };

	switch (instruction) {
	case DW_CFA_restore_extended:
		restore(state, number);
		return true;
	case DW_CFA_same_value:
		break;
	case DW_CFA_undefined:
		to.kind = UNDEFINED;
		break;
	case DW_CFA_register:
		to = (struct reg_location){ IN_REGISTER, .value = cursor_unsigned(code) };
		break;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		to.kind = AT_OFFSET;
		to.value = read_offset(state, code, instruction == DW_CFA_offset_extended_sf);
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		to.kind = IS_OFFSET;
		to.value = read_offset(state, code, instruction == DW_CFA_val_offset_sf);
		break;
	case DW_CFA_expression:
		to = read_expression(code, AT_EXPRESSION);
		break;
	case DW_CFA_val_expression:
		to = read_expression(code, IS_EXPRESSION);
		break;
	default:
		return false;
	}
	set(state, number, to);
	return true;
}

/* False for an instruction that is unknown, or out of place. */
static bool execute(struct cfi_state *state, uint8_t instruction, struct cursor *code)
{
	struct reg_location *cfa = &state->row.cfa;
	uint8_t operand = instruction & SHORT_OPERAND_MASK;

	switch (instruction) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + SHORT_OPERAND_MASK:
		advance(state, operand);
		return true;
	case DW_CFA_advance_loc1:
		advance(state, cursor_next(code, uint8_t));
		return true;
	case DW_CFA_advance_loc2:
		advance(state, cursor_next(code, uint16_t));
		return true;
	case DW_CFA_advance_loc4:
		advance(state, cursor_next(code, uint32_t));
		return true;
	case DW_CFA_offset ... DW_CFA_offset + SHORT_OPERAND_MASK:
		set(state, operand,
		    (struct reg_location){ AT_OFFSET, .value = read_offset(state, code, false) });
		return true;
	case DW_CFA_restore ... DW_CFA_restore + SHORT_OPERAND_MASK:
		restore(state, operand);
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		*cfa = (struct reg_location){ IN_REGISTER, .value = cursor_unsigned(code) };
		state->row.cfa_offset = instruction == DW_CFA_def_cfa
						? cursor_unsigned(code)
						: read_offset(state, code, true);
		return true;
	case DW_CFA_def_cfa_register:
		cfa->value = cursor_unsigned(code);
		return cfa->kind == IN_REGISTER;
	case DW_CFA_def_cfa_offset:
		state->row.cfa_offset = cursor_unsigned(code);
		return cfa->kind == IN_REGISTER;
	case DW_CFA_def_cfa_offset_sf:
		state->row.cfa_offset = read_offset(state, code, true);
		return cfa->kind == IN_REGISTER;
	case DW_CFA_def_cfa_expression:
		*cfa = read_expression(code, IS_EXPRESSION);
		return true;
	case DW_CFA_remember_state:
		if (state->remembered_count == MAX_REMEMBERED)
			return false;
		state->remembered[state->remembered_count++] = state->row;
		return true;
	case DW_CFA_restore_state:
		if (!state->remembered_count)
			return false;
		state->row = state->remembered[--state->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_unsigned(code);
		return true;
	case DW_CFA_nop:
	case CFA_SIGNED_WITH_PC:
	case CFA_SIGNED:
		return true;
	default:
		return move_register(state, instruction, code);
	}
}

static bool execute_all(struct cfi_state *state, struct cursor code)
{
	while (!state->arrived && code.at < code.end)
		if (!execute(state, *code.at++, &code))
			return false;
	return !code.failed;
}

static struct reg_rule evaluate(struct cfi_state *state, const struct reg_location *location,
				const struct reg_rule *cfa)
{
	/* An expression may depend on the address. */
	state->extent = (struct cfi_extent){ 0, 1 };
	return dwarf_expr_reduce(&state->context, cursor_over(location->expression, location->size),
				 cfa);
}

static struct reg_rule find_cfa(struct cfi_state *state)
{
	const struct reg_location *cfa = &state->row.cfa;

	if (cfa->kind == IN_REGISTER)
		return reg_rule_plus(reg_rule_of_register(&state->context, cfa->value),
				     state->row.cfa_offset);
	return cfa->kind == IS_EXPRESSION ? evaluate(state, cfa, NULL) : (struct reg_rule){ 0 };
}

/* A register that the tables call undefined is still one that calls preserve. */
static struct reg_rule recover(struct cfi_state *state, uint64_t number, struct reg_rule cfa)
{
	const struct reg_location *location = &state->row.registers[number];

	switch (location->kind) {
	case IN_REGISTER:
		return reg_rule_of_register(&state->context, location->value);
	case AT_OFFSET:
		return reg_rule_load(reg_rule_plus(cfa, location->value));
	case IS_OFFSET:
		return reg_rule_plus(cfa, location->value);
	case AT_EXPRESSION:
		return reg_rule_load(evaluate(state, location, &cfa));
	case IS_EXPRESSION:
		return evaluate(state, location, &cfa);
	default:
		return reg_rule_of_register(&state->context, number);
	}
}

static void reduce_row(struct cfi_state *state, struct cfi_rule *rule)
{
	const struct machine_abi *abi = state->context.abi;
	const struct cie *cie = &state->fde->cie;

	if (state->row.registers[cie->return_register].kind == UNDEFINED) {
		*rule = (struct cfi_rule){ .flags = CFI_OUTERMOST };
		return;
	}
	*rule = (struct cfi_rule){ .sp = find_cfa(state),
				   .flags = cie->signal_frame ? CFI_SIGNAL : 0 };
	struct reg_rule cfa = rule->sp.kind == REG_RULE_LOAD || rule->sp.scale
				      ? reg_rule_sum(REG_CFA, 0)
				      : rule->sp;

	rule->fp = recover(state, abi->fp, cfa);
	rule->pc = recover(state, cie->return_register, cfa);
	for (uint64_t mask = machine_preserved_but_fp(abi); mask; mask &= mask - 1) {
		unsigned number = (unsigned)__builtin_ctzll(mask);

		if (state->row.registers[number].kind <= UNDEFINED)
			rule->kept_mask |= UINT64_C(1) << number;
		else
			cfi_rule_save(rule, number, recover(state, number, cfa));
	}
}

enum fde_answer cfi_find_rule(const struct fde *fde, struct cfi_rule *rule,
			      struct cfi_extent *extent)
{
	enum machine machine = machine_of_elf(fde->machine);
	struct cfi_row remembered[MAX_REMEMBERED];
	struct cfi_state state = {
		.fde = fde,
		.context = { &machine_abis[machine], fde->address },
		.extent = { fde->address - fde->start, fde->end - fde->address },
		.remembered = remembered,
	};

	if (machine == MACHINE_OTHER || fde->cie.return_register >= REGISTER_COUNT ||
	    !execute_all(&state, fde->cie.instructions))
		return FDE_UNREADABLE;
	state.first = state.row;
	if (!execute_all(&state, fde->instructions))
		return FDE_UNREADABLE;
	reduce_row(&state, rule);
	*extent = state.extent;
	return FDE_FOUND;
}
