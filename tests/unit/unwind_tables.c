/* Unwind tables become rules: those of real files as libdw reads them, and hand-made ones. */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

#include "../../src/symbols/symbolizer.h"
#include "../support/unit.h"
#include "samptop/base/file.h"
#include "samptop/base/rng.h"
#include "samptop/unwind/rule_cache.h"

enum { START = 0x1000, SIZE = 200, RBX = 3, RBP = 6, RSP = 7, R9 = 9, RIP = 16 };
enum { TRIES = 20000 };

#define BYTES(...)                                                                                 \
	(const uint8_t[]){ __VA_ARGS__ }, sizeof(const uint8_t[])                                  \
	{                                                                                          \
		__VA_ARGS__                                                                        \
	}

static int format_register(char *text, const char *name, struct reg_rule rule)
{
	static const char *const names[REG_CFA + 1] = {
		[RBX] = "bx", [RBP] = "fp", [RSP] = "sp", [R9] = "r9", [REG_CFA] = "cfa"
	};
	bool load = rule.kind == REG_RULE_LOAD;

	if (rule.kind == REG_RULE_NONE)
		return 0;
	int length = sprintf(text, "%s=%s%s", name, load ? "[" : "", names[rule.base]);

	if (rule.scale)
		length += sprintf(text + length, "+%d*%s", rule.scale, names[rule.index]);
	length += sprintf(text + length, "%+d%s ", rule.offset, load ? "]" : "");
	return length + (rule.addend ? sprintf(text + length, "%+d ", rule.addend) : 0);
}

static const char *format_rule(const struct cfi_rule *rule)
{
	static char text[200];
	int length = format_register(text, "sp", rule->sp);

	length += format_register(text + length, "fp", rule->fp);
	/* It has the lowest number of those that are preserved. */
	length +=
		format_register(text + length, "bx",
				rule->kept_mask >> RBX & 1 ? reg_rule_sum(RBX, 0) : rule->saved[0]);
	length += format_register(text + length, "pc", rule->pc);
	sprintf(text + length, "%s", rule->flags & CFI_OUTERMOST ? "outermost" : "");
	return text;
}

/* The rule `offset` bytes into an x86-64 function with these instructions. */
static const char *rule_at(uint64_t offset, const uint8_t *own, size_t size)
{
	static const uint8_t common[] = { DW_CFA_def_cfa, RSP, 8, DW_CFA_offset + RIP, 1 };
	struct fde fde = { EM_X86_64,
			   START,
			   START + SIZE,
			   START + offset,
			   { 1, -UINT64_C(8), RIP, false, { common, common + sizeof common } },
			   { own, own + size } };
	struct cfi_rule rule;

	return cfi_find_rule(&fde, &rule, &(struct cfi_extent){ 0 }) == FDE_FOUND
		       ? format_rule(&rule)
		       : "unreadable";
}

static void a_rule_holds_from_its_address_to_the_next_one(void **state)
{
	static const uint8_t own[] = {
		DW_CFA_advance_loc + 1,
		DW_CFA_def_cfa_offset,
		16,
		DW_CFA_offset + RBP,
		2,
		DW_CFA_advance_loc + 3,
		DW_CFA_def_cfa_register,
		RBP,
		DW_CFA_advance_loc1,
		96,
		DW_CFA_remember_state,
		DW_CFA_restore + RBP,
		DW_CFA_def_cfa,
		RSP,
		8,
		DW_CFA_advance_loc + 1,
		DW_CFA_restore_state,
	};
	const char *bare = "sp=sp+8 fp=fp+0 bx=bx+0 pc=[sp+0] ";
	const char *framed = "sp=fp+16 fp=[fp+0] bx=bx+0 pc=[fp+8] ";

	(void)state;
	assert_string_equal(rule_at(0, own, sizeof own), bare);
	assert_string_equal(rule_at(3, own, sizeof own), "sp=sp+16 fp=[sp+0] bx=bx+0 pc=[sp+8] ");
	assert_string_equal(rule_at(4, own, sizeof own), framed);
	assert_string_equal(rule_at(99, own, sizeof own), framed);
	assert_string_equal(rule_at(100, own, sizeof own), bare);
	assert_string_equal(rule_at(101, own, sizeof own), framed);
	assert_string_equal(rule_at(0, BYTES(DW_CFA_undefined, RIP)), "outermost");
}

static void expressions_are_worked_out_ahead(void **state)
{
	/* A PLT stub has pushed a word from its eleventh byte on. */
	static const uint8_t stub[] = { DW_CFA_def_cfa_expression,
					11,
					DW_OP_breg0 + RSP,
					8,
					DW_OP_breg0 + RIP,
					0,
					DW_OP_lit15,
					DW_OP_and,
					DW_OP_lit11,
					DW_OP_ge,
					DW_OP_lit3,
					DW_OP_shl,
					DW_OP_plus };

	(void)state;
	assert_string_equal(rule_at(26, stub, sizeof stub), "sp=sp+8 fp=fp+0 bx=bx+0 pc=[sp+0] ");
	assert_string_equal(rule_at(27, stub, sizeof stub), "sp=sp+16 fp=fp+0 bx=bx+0 pc=[sp+8] ");
	/* A realigned stack. */
	assert_string_equal(rule_at(0, BYTES(DW_CFA_def_cfa_expression, 5, DW_OP_breg0 + RBP, 0x78,
					     DW_OP_deref, DW_OP_plus_uconst, 8, DW_CFA_expression,
					     RBP, 2, DW_OP_breg0 + RBP, 0)),
			    "sp=[fp-8] +8 fp=[fp+0] bx=bx+0 pc=[cfa-8] ");
	/* OpenSSL keeps the stack pointer behind an array, or in any register. */
	assert_string_equal(
		rule_at(0, BYTES(DW_CFA_def_cfa_expression, 10, DW_OP_breg0 + RSP, 8,
				 DW_OP_breg0 + R9, 0, DW_OP_lit8, DW_OP_mul, DW_OP_plus,
				 DW_OP_deref, DW_OP_plus_uconst, 8, DW_CFA_offset + RBX, 2)),
		"sp=[sp+8*r9+8] +8 fp=fp+0 bx=[cfa-16] pc=[cfa-8] ");
	assert_string_equal(rule_at(0, BYTES(DW_CFA_def_cfa_register, R9)),
			    "sp=r9+8 fp=fp+0 bx=bx+0 pc=[r9+0] ");
}

static void what_cannot_be_followed_is_unknown(void **state)
{
	enum { XMM0 = 17, UNKNOWN_INSTRUCTION = 0x3e, PUSH = DW_CFA_remember_state };

	(void)state;
	assert_string_equal(rule_at(0, BYTES(DW_CFA_def_cfa_register, XMM0)), "fp=fp+0 bx=bx+0 ");
	assert_string_equal(rule_at(0, BYTES(DW_CFA_register, RIP, XMM0)),
			    "sp=sp+8 fp=fp+0 bx=bx+0 ");
	assert_string_equal(rule_at(0, BYTES(DW_CFA_def_cfa_offset, 0x80, 0x80, 0x80, 0x80, 0x10)),
			    "fp=fp+0 bx=bx+0 ");
	assert_string_equal(rule_at(0, BYTES(UNKNOWN_INSTRUCTION, 0)), "unreadable");
	assert_string_equal(rule_at(0, BYTES(DW_CFA_def_cfa_offset, 0x80)), "unreadable");
	assert_string_equal(rule_at(0, BYTES(DW_CFA_def_cfa_expression, 9, 0)), "unreadable");
	assert_string_equal(rule_at(0, BYTES(DW_CFA_restore_state)), "unreadable");
	assert_string_equal(rule_at(0, BYTES(PUSH, PUSH, PUSH, PUSH, PUSH, PUSH, PUSH, PUSH, PUSH)),
			    "unreadable");
}

/* False for all but a register that is unchanged, or saved at an offset. */
static bool expect_register(Dwarf_Frame *frame, const struct dwarf_context *context, int number,
			    struct reg_rule cfa, struct reg_rule *expected)
{
	Dwarf_Op storage[3], *ops;
	size_t count;

	assert_int_equal(dwarf_frame_register(frame, number, storage, &ops, &count), 0);
	if (!count) {
		*expected = reg_rule_of_register(context, (uint64_t)number);
		return expected->kind != REG_RULE_NONE;
	}
	*expected = reg_rule_load(reg_rule_plus(cfa, count > 1 ? ops[1].number : 0));
	return ops[0].atom == DW_OP_call_frame_cfa &&
	       (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst));
}

static bool expect_rule(Dwarf_Frame *frame, struct cfi_rule *rule)
{
	struct dwarf_context context = { &machine_abis[HOST_MACHINE] };
	int return_register = dwarf_frame_info(frame, NULL, NULL, NULL);
	struct reg_rule saved;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx)
		return false;
	rule->sp = reg_rule_plus(reg_rule_of_register(&context, ops->number), ops->number2);
	for (unsigned number = 0; number < REGISTER_COUNT; number++) {
		if (!(machine_preserved_but_fp(context.abi) >> number & 1))
			continue;
		if (!expect_register(frame, &context, (int)number, rule->sp, &saved))
			return false;
		if (saved.kind == REG_RULE_SUM)
			rule->kept_mask |= UINT64_C(1) << number;
		else
			cfi_rule_save(rule, number, saved);
	}
	return expect_register(frame, &context, context.abi->fp, rule->sp, &rule->fp) &&
	       expect_register(frame, &context, return_register, rule->sp, &rule->pc);
}

static void check_same_rule(struct symbolizer *symbolizer, uint64_t address,
			    const struct cfi_rule *expected)
{
	struct fde fde;
	struct cfi_rule rule;

	assert_int_equal(symbolizer_find_fde(symbolizer, address, &fde), FDE_FOUND);
	assert_int_equal(cfi_find_rule(&fde, &rule, &(struct cfi_extent){ 0 }), FDE_FOUND);
	assert_memory_equal(&rule, expected, sizeof rule);
}

/* Says whether libdw's rule was plain enough to compare. */
static bool compare_at(struct symbolizer *symbolizer, Dwarf_CFI *theirs, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	struct cfi_rule ours, expected = { 0 };
	struct fde fde;
	struct cfi_extent extent;
	bool covered = dwarf_cfi_addrframe(theirs, address, &frame) == 0;

	assert_int_equal(symbolizer_find_fde(symbolizer, address, &fde),
			 covered ? FDE_FOUND : FDE_NOT_COVERED);
	if (!covered)
		return false;
	assert_int_equal(cfi_find_rule(&fde, &ours, &extent), FDE_FOUND);
	assert_true(extent.ahead > 0);
	check_same_rule(symbolizer, address - extent.back, &ours);
	check_same_rule(symbolizer, address + extent.ahead - 1, &ours);
	if (!expect_rule(frame, &expected) || ours.flags & CFI_OUTERMOST)
		return false;
	assert_memory_equal(&ours, &expected, offsetof(struct cfi_rule, flags));
	return true;
}

static struct elf_file *open_elf(const char *path)
{
	struct elf_file *file = elf_file_new(open(path, O_RDONLY));

	assert_non_null(file);
	if (file->machine != EM_X86_64 && file->machine != EM_AARCH64)
		skip_because("unwinding needs x86-64 or arm64");
	return file;
}

static uint64_t random_address(const struct elf_file *file, struct rng *rng)
{
	const struct elf_section *text = elf_file_section(file, ".text");

	assert_non_null(text);
	return text->address + rng_next(rng) % text->size;
}

static const char *file_of(const char *function)
{
	Dl_info info = { 0 };

	assert_true(dladdr(dlsym(RTLD_NEXT, function), &info));
	return info.dli_fname;
}

static void real_tables_give_the_rules_that_libdw_finds(void **state)
{
	const char *paths[] = { "/proc/self/exe", file_of("getppid"), file_of("dwarf_begin") };
	struct rng rng = { 1 };

	(void)state;
	elf_version(EV_CURRENT);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		AUTO(elf_file_cleanup) struct elf_file *file = open_elf(paths[i]);
		struct symbolizer *symbolizer = symbolizer_new(file, NULL, "file");
		Elf *elf = elf_begin(file->fd, ELF_C_READ, NULL);
		Dwarf_CFI *theirs = dwarf_getcfi_elf(elf);
		int compared = 0;

		for (int try = 0; try < TRIES; try++)
			compared += compare_at(symbolizer, theirs, random_address(file, &rng));
		assert_in_range(compared, TRIES / 2, TRIES);
		dwarf_cfi_end(theirs);
		elf_end(elf);
		symbolizer_free(symbolizer);
	}
}

/* How many of some addresses have each answer. */
static void count_answers(struct symbolizer *symbolizer, const struct elf_file *file, int counts[3])
{
	struct rng rng = { 2 };

	for (int try = 0; try < TRIES; try++) {
		struct fde fde;
		enum fde_answer answer =
			symbolizer_find_fde(symbolizer, random_address(file, &rng), &fde);

		counts[answer == FDE_FOUND ? cfi_find_rule(&fde, &(struct cfi_rule){ 0 },
							   &(struct cfi_extent){ 0 })
					   : answer]++;
	}
}

static struct elf_file *copy_of_libc(void)
{
	size_t size = 0;
	AUTO_FREE char *bytes = file_read(file_of("getppid"), SIZE_MAX, &size, NULL);

	elf_file_unref(open_elf(file_of("getppid")));
	return elf_file_from_memory(bytes, size);
}

static void a_file_that_is_cut_short_gives_no_guess(void **state)
{
	AUTO(elf_file_cleanup) struct elf_file *file = copy_of_libc();
	struct symbolizer *symbolizer = symbolizer_new(file, NULL, "file");
	int counts[3] = { 0 };

	(void)state;
	assert_int_equal(symbolizer_find_fde(symbolizer, 0, &(struct fde){ 0 }), FDE_NOT_COVERED);
	assert_int_equal(ftruncate(file->fd, file->info.st_size - 1), 0);
	count_answers(symbolizer, file, counts);
	assert_int_equal(counts[FDE_FOUND], 0);
	assert_in_range(counts[FDE_UNREADABLE], TRIES - 10, TRIES);
	assert_true(symbolizer_outdated(symbolizer));
	symbolizer_free(symbolizer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rule_holds_from_its_address_to_the_next_one),
		cmocka_unit_test(expressions_are_worked_out_ahead),
		cmocka_unit_test(what_cannot_be_followed_is_unknown),
		cmocka_unit_test(real_tables_give_the_rules_that_libdw_finds),
		cmocka_unit_test(a_file_that_is_cut_short_gives_no_guess),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
