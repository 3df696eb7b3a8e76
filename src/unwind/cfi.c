/* Runs DWARF's call frame instructions, for the few registers that unwinding follows.
 *
 * libdw does this for all registers, with allocations and a tree of entries, and takes several
 * times as long. That counts where most addresses are new, as in a compiler. */
#include "samptop/unwind/cfi.h"

#include <dwarf.h>
#include <elf.h>
#include <sys/param.h>

#include "samptop/base/mem.h"

enum { MAX_REMEMBERED = 8 };
/* These instructions have an operand in their low bits. */
enum { SHORT_OPERAND_MASK = 0x3f };
/* They tell how Arm's return addresses are signed, and the unwinder drops signatures anyway. */
enum { CFA_SIGNED_WITH_PC = 0x2c, CFA_SIGNED = 0x2d };

/* DWARF's numbers for the registers, or -1. */
static const struct machine {
	unsigned elf_machine;
	int numbers[REG_COUNT];
} machines[] = {
	{ EM_X86_64, { [REG_SP] = 7, [REG_FP] = 6, [REG_EXTRA] = 3, [REG_PC] = 16 } },
	{ EM_386, { [REG_SP] = 4, [REG_FP] = 5, [REG_EXTRA] = 3, [REG_PC] = 8 } },
	{ EM_AARCH64, { [REG_SP] = 31, [REG_FP] = 29, [REG_EXTRA] = 30, [REG_PC] = -1 } },
};

/* Where the caller's value of a register is. The CFA is the caller's stack pointer. */
struct whereabouts {
	enum whereabouts_kind {
		UNCHANGED,
		UNDEFINED,
		IN_REGISTER,   /* number `value` */
		AT_OFFSET,     /* stored at the CFA plus `value` */
		IS_OFFSET,     /* the CFA plus `value` */
		AT_EXPRESSION, /* `value` is the expression's size */
		IS_EXPRESSION,
	} kind;
	uint64_t value;
	const uint8_t *expression;
};

/* What holds at one address. The CFA is at REG_SP: a register plus `cfa_offset`, or an expression.
 */
struct row {
	struct whereabouts registers[REG_COUNT];
	uint64_t cfa_offset;
};

struct run {
	const struct fde *entry;
	struct recipe_site site;
	/* DWARF's number for what each of a row's registers comes from. */
	uint64_t numbers[REG_COUNT];
	/* Of the row, from the address that is asked for. Its end is known on arrival. */
	struct cfi_reach reach;
	bool arrived;
	struct row row, first;
	struct row remembered[MAX_REMEMBERED];
	size_t remembered_count;
};

static void advance(struct run *run, uint64_t units)
{
	uint64_t bytes = units * run->entry->cie.code_alignment;

	run->arrived = bytes > run->reach.back;
	if (run->arrived)
		run->reach.ahead = MIN(run->reach.ahead, bytes - run->reach.back);
	else
		run->reach.back -= bytes;
}

static void set(struct run *run, uint64_t number, struct whereabouts whereabouts)
{
	for (enum reg reg = REG_FP; reg < REG_COUNT; reg++)
		if (run->numbers[reg] == number)
			run->row.registers[reg] = whereabouts;
}

static void restore(struct run *run, uint64_t number)
{
	for (enum reg reg = REG_FP; reg < REG_COUNT; reg++)
		if (run->numbers[reg] == number)
			run->row.registers[reg] = run->first.registers[reg];
}

static uint64_t read_offset(const struct run *run, struct cursor *code, bool is_signed)
{
	return cursor_leb128(code, is_signed) * run->entry->cie.data_alignment;
}

static struct whereabouts read_expression(struct cursor *code, enum whereabouts_kind kind)
{
	struct cursor bytes = cursor_take(code, cursor_unsigned(code));

	return (struct whereabouts){ kind, (uint64_t)(bytes.end - bytes.at), bytes.at };
}

/* For the instructions that begin with a register's number. */
static bool move_register(struct run *run, uint8_t instruction, struct cursor *code)
{
	uint64_t number = cursor_unsigned(code);
	struct whereabouts to = { UNCHANGED };

	switch (instruction) {
	case DW_CFA_restore_extended:
		restore(run, number);
		return true;
	case DW_CFA_same_value:
		break;
	case DW_CFA_undefined:
		to.kind = UNDEFINED;
		break;
	case DW_CFA_register:
		to = (struct whereabouts){ IN_REGISTER, cursor_unsigned(code) };
		break;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		to.kind = AT_OFFSET;
		to.value = read_offset(run, code, instruction == DW_CFA_offset_extended_sf);
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		to.kind = IS_OFFSET;
		to.value = read_offset(run, code, instruction == DW_CFA_val_offset_sf);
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
	set(run, number, to);
	return true;
}

/* False for an instruction that is unknown, or out of place. */
static bool execute(struct run *run, uint8_t instruction, struct cursor *code)
{
	struct whereabouts *cfa = &run->row.registers[REG_SP];
	uint8_t operand = instruction & SHORT_OPERAND_MASK;

	switch (instruction) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + SHORT_OPERAND_MASK:
		advance(run, operand);
		return true;
	case DW_CFA_advance_loc1:
		advance(run, cursor_next(code, uint8_t));
		return true;
	case DW_CFA_advance_loc2:
		advance(run, cursor_next(code, uint16_t));
		return true;
	case DW_CFA_advance_loc4:
		advance(run, cursor_next(code, uint32_t));
		return true;
	case DW_CFA_offset ... DW_CFA_offset + SHORT_OPERAND_MASK:
		set(run, operand, (struct whereabouts){ AT_OFFSET, read_offset(run, code, false) });
		return true;
	case DW_CFA_restore ... DW_CFA_restore + SHORT_OPERAND_MASK:
		restore(run, operand);
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		*cfa = (struct whereabouts){ IN_REGISTER, cursor_unsigned(code) };
		run->row.cfa_offset = instruction == DW_CFA_def_cfa ? cursor_unsigned(code)
								    : read_offset(run, code, true);
		return true;
	case DW_CFA_def_cfa_register:
		cfa->value = cursor_unsigned(code);
		return cfa->kind == IN_REGISTER;
	case DW_CFA_def_cfa_offset:
		run->row.cfa_offset = cursor_unsigned(code);
		return cfa->kind == IN_REGISTER;
	case DW_CFA_def_cfa_offset_sf:
		run->row.cfa_offset = read_offset(run, code, true);
		return cfa->kind == IN_REGISTER;
	case DW_CFA_def_cfa_expression:
		*cfa = read_expression(code, IS_EXPRESSION);
		return true;
	case DW_CFA_remember_state:
		if (run->remembered_count == MAX_REMEMBERED)
			return false;
		run->remembered[run->remembered_count++] = run->row;
		return true;
	case DW_CFA_restore_state:
		if (!run->remembered_count)
			return false;
		run->row = run->remembered[--run->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_unsigned(code);
		return true;
	case DW_CFA_nop:
	case CFA_SIGNED_WITH_PC:
	case CFA_SIGNED:
		return true;
	default:
		return move_register(run, instruction, code);
	}
}

static bool execute_all(struct run *run, struct cursor code)
{
	while (!run->arrived && code.at < code.end)
		if (!execute(run, *code.at++, &code))
			return false;
	return !code.failed;
}

static struct recipe evaluate(const struct run *run, const struct whereabouts *whereabouts,
			      const struct recipe *cfa)
{
	return recipe_of_expression(&run->site,
				    cursor_over(whereabouts->expression, whereabouts->value), cfa);
}

static struct recipe find_cfa(const struct run *run)
{
	const struct whereabouts *cfa = &run->row.registers[REG_SP];

	if (cfa->kind == IN_REGISTER)
		return recipe_plus(recipe_of_register(&run->site, cfa->value), run->row.cfa_offset);
	return cfa->kind == IS_EXPRESSION ? evaluate(run, cfa, NULL) : (struct recipe){ 0 };
}

/* A register that the tables call undefined is still one that calls preserve. */
static struct recipe recover(const struct run *run, enum reg reg, struct recipe cfa)
{
	const struct whereabouts *whereabouts = &run->row.registers[reg];

	switch (whereabouts->kind) {
	case IN_REGISTER:
		return recipe_of_register(&run->site, whereabouts->value);
	case AT_OFFSET:
		return recipe_load(recipe_plus(cfa, whereabouts->value));
	case IS_OFFSET:
		return recipe_plus(cfa, whereabouts->value);
	case AT_EXPRESSION:
		return recipe_load(evaluate(run, whereabouts, &cfa));
	case IS_EXPRESSION:
		return evaluate(run, whereabouts, &cfa);
	default:
		return recipe_of_register(&run->site, run->numbers[reg]);
	}
}

/* Leaves alone what is written before it is read, which is most of it. */
static void start_run(struct run *run, const struct fde *entry, const int *numbers)
{
	run->entry = entry;
	run->site = (struct recipe_site){ numbers, entry->address };
	for (enum reg reg = 0; reg < REG_COUNT; reg++) {
		run->numbers[reg] =
			reg == REG_PC ? entry->cie.return_register : (uint64_t)numbers[reg];
		run->row.registers[reg] = (struct whereabouts){ UNCHANGED };
	}
	run->row.cfa_offset = 0;
	run->first = run->row;
	run->reach =
		(struct cfi_reach){ entry->address - entry->start, entry->end - entry->address };
	run->arrived = false;
	run->remembered_count = 0;
}

enum fde_answer cfi_find_rule(const struct fde *entry, struct cfi_rule *rule,
			      struct cfi_reach *reach)
{
	const struct machine *machine = machines;
	struct run run;

	while (machine->elf_machine != entry->machine)
		if (++machine == machines + ARRAY_SIZE(machines))
			return FDE_NOT_COVERED;
	start_run(&run, entry, machine->numbers);
	if (!execute_all(&run, entry->cie.instructions))
		return FDE_UNREADABLE;
	run.first = run.row;
	if (!execute_all(&run, entry->instructions))
		return FDE_UNREADABLE;
	*reach = run.reach;
	/* An expression may depend on the address. */
	for (enum reg reg = 0; reg < REG_COUNT; reg++)
		if (run.row.registers[reg].expression)
			*reach = (struct cfi_reach){ 0, 1 };
	if (run.row.registers[REG_PC].kind == UNDEFINED) {
		*rule = (struct cfi_rule){ .flags = CFI_OUTERMOST };
		return FDE_FOUND;
	}
	struct recipe cfa = find_cfa(&run);

	rule->recipes[REG_SP] = cfa;
	for (enum reg reg = REG_FP; reg < REG_COUNT; reg++)
		rule->recipes[reg] = recover(&run, reg, cfa);
	rule->flags = entry->cie.signal_frame ? CFI_SIGNAL : 0;
	return FDE_FOUND;
}
