/* Reads `.eh_frame` with libdw, and evaluates its expressions ahead of time. */
#include "cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "samptop/base/mem.h"
#include "samptop/base/vec.h"

enum {
	/* Tables are read whole. Larger ones are ignored. */
	MAX_TABLE_BYTES = 64 << 20,
	/* For how many intervals without use a table stays open: fewer, past these bytes in all.
	 * One in use always stays, since reading a large one again takes tens of milliseconds. */
	KEPT_BYTES = 6 << 20,
	KEPT_INTERVALS = 10,
	CROWDED_INTERVALS = 3,
	MAX_EXPRESSION_DEPTH = 8,
};

/* DWARF's numbers for the registers, or -1. */
static const struct machine {
	unsigned elf_machine;
	int numbers[REG_COUNT];
} machines[] = {
	{ EM_X86_64, { [REG_SP] = 7, [REG_FP] = 6, [REG_EXTRA] = 3, [REG_PC] = 16 } },
	{ EM_386, { [REG_SP] = 4, [REG_FP] = 5, [REG_EXTRA] = 3, [REG_PC] = 8 } },
	{ EM_AARCH64, { [REG_SP] = 31, [REG_FP] = 29, [REG_EXTRA] = 30, [REG_PC] = -1 } },
};

struct table {
	struct binary *binary;
	uint32_t version;
	Elf *elf;
	Dwarf_CFI *cfi; /* NULL if the binary has none that we can use */
	const struct machine *machine;
	size_t bytes;
	unsigned idle_intervals;
};

struct cfi_tables {
	/* The most recently used is last. */
	VEC(struct table) open;
	size_t bytes;
};

/* A value while an expression is evaluated: a constant, or a recipe. */
struct term {
	bool constant;
	int64_t value;
	struct recipe recipe;
};

struct evaluation {
	const struct machine *machine;
	uint64_t address;
	struct recipe cfa;
	struct term stack[MAX_EXPRESSION_DEPTH];
	size_t depth;
};

static struct recipe recipe_plus(struct recipe recipe, int64_t amount)
{
	bool overflow = recipe.kind == RECIPE_SUM
				? __builtin_add_overflow(recipe.offset, amount, &recipe.offset)
				: __builtin_add_overflow(recipe.addend, amount, &recipe.addend);

	return overflow || recipe.kind == RECIPE_NONE ? (struct recipe){ 0 } : recipe;
}

static struct recipe recipe_load(struct recipe address)
{
	if (address.kind != RECIPE_SUM)
		return (struct recipe){ 0 };
	address.kind = RECIPE_LOAD;
	return address;
}

static struct term register_term(const struct evaluation *state, uint64_t number, uint64_t offset)
{
	for (enum reg reg = 0; reg < REG_COUNT; reg++) {
		if (number != (uint64_t)state->machine->numbers[reg])
			continue;
		/* PLT stubs are told apart by the low bits of the address, which loading keeps. */
		if (reg == REG_PC)
			return (struct term){ true, (int64_t)(state->address + offset) };
		return (struct term){ .recipe = recipe_plus((struct recipe){ RECIPE_SUM, reg },
							    (int64_t)offset) };
	}
	return (struct term){ 0 };
}

static bool push(struct evaluation *state, struct term term)
{
	if (state->depth == MAX_EXPRESSION_DEPTH)
		return false;
	state->stack[state->depth++] = term;
	return true;
}

/* Replaces `left` with the result of an operator on it and a constant. */
static bool combine(struct term *left, uint8_t atom, uint64_t right)
{
	if (atom == DW_OP_plus && !left->constant) {
		left->recipe = recipe_plus(left->recipe, (int64_t)right);
		return true;
	}
	if (atom == DW_OP_plus)
		left->value = (int64_t)((uint64_t)left->value + right);
	else if (atom == DW_OP_and)
		left->value &= (int64_t)right;
	else if (atom == DW_OP_ge)
		left->value = left->value >= (int64_t)right;
	else if (atom == DW_OP_shl && right < 64)
		left->value = (int64_t)((uint64_t)left->value << right);
	else
		return false;
	return left->constant;
}

/* Knows the operators that compilers, linkers and C libraries use in unwind tables. */
static bool apply(struct evaluation *state, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(state, (struct term){ true, op->atom - DW_OP_lit0 });
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(state, (struct term){ true, (int64_t)op->number });
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push(state, register_term(state, op->atom - DW_OP_breg0, op->number));
	if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return push(state, register_term(state, op->number,
						 op->atom == DW_OP_bregx ? op->number2 : 0));
	if (op->atom == DW_OP_call_frame_cfa)
		return push(state, (struct term){ .recipe = state->cfa });
	if (!state->depth)
		return false;
	struct term *top = &state->stack[state->depth - 1];

	switch (op->atom) {
	case DW_OP_stack_value:
		return true;
	case DW_OP_deref:
		*top = (struct term){ .recipe = recipe_load(top->recipe) };
		return true;
	case DW_OP_plus_uconst:
		return combine(top, DW_OP_plus, op->number);
	default:
		return top->constant && --state->depth &&
		       combine(top - 1, op->atom, (uint64_t)top->value);
	}
}

static struct recipe evaluate(struct evaluation *state, const Dwarf_Op *ops, size_t count)
{
	state->depth = 0;
	for (size_t i = 0; i < count; i++) {
		if (!apply(state, &ops[i]))
			return (struct recipe){ 0 };
	}
	return state->depth ? state->stack[state->depth - 1].recipe : (struct recipe){ 0 };
}

/* `undefined` is set if the table says that the caller has no such value, or says nothing. */
static struct recipe recover(struct evaluation *state, Dwarf_Frame *frame, int number,
			     bool *undefined)
{
	Dwarf_Op storage[3], *ops;
	size_t count;

	*undefined = false;
	if (dwarf_frame_register(frame, number, storage, &ops, &count) != 0)
		return (struct recipe){ 0 };
	if (!count) {
		*undefined = ops;
		return register_term(state, (uint64_t)number, 0).recipe;
	}
	struct recipe recipe = evaluate(state, ops, count);
	uint8_t last = ops[count - 1].atom;

	return last == DW_OP_stack_value || last == DW_OP_regx ? recipe : recipe_load(recipe);
}

static bool make_rule(struct evaluation *state, Dwarf_Frame *frame, struct cfi_rule *rule)
{
	bool signal, undefined;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &signal);
	Dwarf_Op *ops;
	size_t count;

	if (return_register < 0 || dwarf_frame_cfa(frame, &ops, &count) != 0)
		return false;
	state->cfa = evaluate(state, ops, count);
	*rule = (struct cfi_rule){ .recipes[REG_SP] = state->cfa,
				   .flags = signal ? CFI_SIGNAL : 0 };
	/* These two are preserved by calls, whatever libdw's defaults say. */
	for (enum reg reg = REG_FP; reg <= REG_EXTRA; reg++)
		rule->recipes[reg] =
			recover(state, frame, state->machine->numbers[reg], &undefined);
	rule->recipes[REG_PC] = recover(state, frame, return_register, &undefined);
	if (undefined)
		*rule = (struct cfi_rule){ .flags = CFI_OUTERMOST };
	return true;
}

/* The most that libdw will read: two sections or, if it can't find them by name, the whole file. */
static uint64_t table_bytes(Elf *elf, uint64_t file_size)
{
	uint64_t index_bytes = 0;
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return file_size;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (name && strcmp(name, ".eh_frame_hdr") == 0)
			index_bytes = MIN(header.sh_size, file_size);
		if (name && strcmp(name, ".eh_frame") == 0)
			return index_bytes + MIN(header.sh_size, file_size);
	}
	return file_size;
}

/* The file is read, not mapped: its owner could truncate it under us. */
static struct table open_table(struct binary *binary)
{
	struct table table = { .binary = binary_ref(binary), .version = binary_version(binary) };
	AUTO_CLOSE int fd = binary_open(binary);
	struct stat info;
	GElf_Ehdr header;

	if (fd < 0 || fstat(fd, &info) < 0)
		return table;
	table.elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(table.elf, &header))
		return table;
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		if (machines[i].elf_machine == header.e_machine)
			table.machine = &machines[i];
	}
	uint64_t bytes = table_bytes(table.elf, (uint64_t)info.st_size);

	if (table.machine && bytes <= MAX_TABLE_BYTES)
		table.cfi = dwarf_getcfi_elf(table.elf);
	table.bytes = table.cfi ? bytes : 0;
	elf_cntl(table.elf, ELF_C_FDDONE);
	return table;
}

static struct table take_table(struct cfi_tables *tables, size_t index)
{
	struct table *at = &tables->open.items[index], table = *at;

	memmove(at, at + 1, (--tables->open.count - index) * sizeof *at);
	tables->bytes -= table.bytes;
	return table;
}

static void close_table(struct table table)
{
	if (table.cfi)
		dwarf_cfi_end(table.cfi);
	elf_end(table.elf);
	binary_unref(table.binary);
}

static const struct table *use_table(struct cfi_tables *tables, struct binary *binary)
{
	struct table table = { 0 };

	for (size_t i = tables->open.count; !table.binary && i-- > 0;) {
		if (tables->open.items[i].binary == binary)
			table = take_table(tables, i);
	}
	/* A file that could not be found may have turned up. */
	if (table.binary && !table.cfi && table.version != binary_version(binary)) {
		close_table(table);
		table.binary = NULL;
	}
	if (!table.binary)
		table = open_table(binary);
	while (tables->open.count && tables->bytes + table.bytes > MAX_TABLE_BYTES)
		close_table(take_table(tables, 0));
	table.idle_intervals = 0;
	tables->bytes += table.bytes;
	vec_push(&tables->open, table);
	return &tables->open.items[tables->open.count - 1];
}

enum cfi_answer cfi_find_rule(struct cfi_tables *tables, struct binary *binary,
			      uint64_t file_offset, struct cfi_rule *rule)
{
	const struct table *table = use_table(tables, binary);
	struct evaluation state = { .machine = table->machine };
	AUTO_FREE Dwarf_Frame *frame = NULL;

	if (!table->elf || !binary_address(binary, file_offset, &state.address))
		return CFI_UNREADABLE;
	if (!table->cfi || dwarf_cfi_addrframe(table->cfi, state.address, &frame) != 0)
		return CFI_NOT_COVERED;
	return make_rule(&state, frame, rule) ? CFI_FOUND : CFI_UNREADABLE;
}

void cfi_tables_tidy(struct cfi_tables *tables)
{
	vec_each (table, &tables->open)
		table->idle_intervals++;
	while (tables->open.count &&
	       tables->open.items[0].idle_intervals >
		       (tables->bytes > KEPT_BYTES ? CROWDED_INTERVALS : KEPT_INTERVALS))
		close_table(take_table(tables, 0));
}

struct cfi_tables *cfi_tables_new(void)
{
	elf_version(EV_CURRENT);
	return mem_new(1, sizeof(struct cfi_tables));
}

void cfi_tables_free(struct cfi_tables *tables)
{
	if (!tables)
		return;
	vec_each (table, &tables->open)
		close_table(*table);
	vec_deinit(&tables->open);
	free(tables);
}
