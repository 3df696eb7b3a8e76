/* Kernel names from a made-up /proc: modules and their gaps, BPF programs, hidden addresses. */
#include <stdlib.h>

#include "../support/unit.h"
#include "samptop/base/clock.h"
#include "samptop/model/names.h"
#include "samptop/symbols/kernel_symbolizer.h"

#define HIGH(low) (UINT64_C(0xffffffff00000000) | (low))
#define CORE                                                                                       \
	"0000000000000000 A fixed_percpu_data\n"                                                   \
	"ffffffff81000000 T _stext\n"                                                              \
	"ffffffff81000000 T __sched_text_start\n"                                                  \
	"ffffffff81000000 T _s\n"                                                                  \
	"ffffffff81000100 t __pfx_schedule\n"                                                      \
	"ffffffff81000110 T schedule\n"                                                            \
	"ffffffff81000200 W _RNvCs1_6kernel4init\n"                                                \
	"ffffffff81000300 T _etext\n"                                                              \
	"ffffffff82000000 D jiffies\n"

struct kallsyms_fixture {
	char *proc;
	struct kernel_symbolizer *symbols;
};

static int set_up(void **state)
{
	struct kallsyms_fixture *fixture = *state = mem_new(1, sizeof *fixture);

	fixture->proc = scratch_new();
	return 0;
}

static int tear_down(void **state)
{
	struct kallsyms_fixture *fixture = *state;

	kernel_symbolizer_free(fixture->symbols);
	scratch_remove(&fixture->proc);
	free(fixture);
	return 0;
}

static void start(struct kallsyms_fixture *fixture, const char *kallsyms)
{
	scratch_write(fixture->proc, "kallsyms", kallsyms);
	fixture->symbols = kernel_symbolizer_new(&(struct kernel){ .proc = fixture->proc });
}

/* `expected` is `module function+offset`. */
static struct symbol check(const struct kallsyms_fixture *fixture, uint32_t low,
			   const char *expected)
{
	struct symbol symbol;

	kernel_symbolizer_find(fixture->symbols, HIGH(low), &symbol);
	AUTO_FREE char *found =
		str_format("%s %s+%x", symbol.module.name, symbol.name, (unsigned)symbol.offset);

	assert_string_equal(found, expected);
	assert_int_equal(symbol.module.flags, MODULE_KERNEL);
	return symbol;
}

static void check_unnamed(const struct kallsyms_fixture *fixture, uint32_t low)
{
	assert_true(check(fixture, low, "[kernel] [kernel]+0").unnamed);
}

static void functions_end_where_the_kernels_code_does(void **state)
{
	start(*state, CORE);
	check_unnamed(*state, 0x80ffffff);
	assert_null(check(*state, 0x81000000, "[kernel] _s+0").module.advice);
	check(*state, 0x810001ff, "[kernel] schedule+ef");
	check(*state, 0x81000200, "[kernel] kernel::init+0");
	check_unnamed(*state, 0x81000300);
	check_unnamed(*state, 0xc0000000);
}

static void a_module_takes_no_code_beyond_its_end(void **state)
{
	struct kallsyms_fixture *fixture = *state;

	scratch_write(fixture->proc, "modules",
		      "ext4 4096 1 - Live 0xffffffffc0002000\n"
		      "tun 4096 0 a,b, Live 0xffffffffc0000000 (E)\n");
	start(fixture, CORE "ffffffffc0002100 t ext4_write\t[ext4]\n"
			    "ffffffffc0900000 d ext4_table\t[ext4]\n"
			    "ffffffffc0002000 t ext4_read\t[ext4]\n"
			    "ffffffffc0000000 T tun_open\t[tun]\n"
			    "ffffffffc0004000 t bpf_prog_0123_old\t[bpf]\n");
	check(fixture, 0xc00020ff, "[ext4] ext4_read+ff");
	check(fixture, 0xc0002fff, "[ext4] ext4_write+eff");
	check(fixture, 0xc0000010, "[tun] tun_open+10");
	check_unnamed(fixture, 0xc0001000);
	check_unnamed(fixture, 0xc0003000);
	check_unnamed(fixture, 0xc0005000);
}

static void a_module_that_takes_the_place_of_another_is_noticed(void **state)
{
	struct kallsyms_fixture *fixture = *state;

	scratch_write(fixture->proc, "modules", "tun 4096 0 - Live 0xffffffffc0000000\n");
	start(fixture, CORE "ffffffffc0000000 T tun_open\t[tun]\n");
	check(fixture, 0xc0000010, "[tun] tun_open+10");
	uint32_t version = kernel_symbolizer_version(fixture->symbols);

	scratch_write(fixture->proc, "modules", "tun 4096 7 - Live 0xffffffffc0000000\n");
	kernel_symbolizer_tidy(fixture->symbols, 10 * NS_PER_S);
	assert_int_equal(kernel_symbolizer_version(fixture->symbols), version);

	scratch_write(fixture->proc, "modules", "xfs 4096 0 - Live 0xffffffffc0000000\n");
	scratch_write(fixture->proc, "kallsyms", CORE "ffffffffc0000000 T xfs_open\t[xfs]\n");
	kernel_symbolizer_tidy(fixture->symbols, 20 * NS_PER_S);
	assert_int_not_equal(kernel_symbolizer_version(fixture->symbols), version);
	check(fixture, 0xc0000010, "[xfs] xfs_open+10");
}

static void send_ksymbol(const struct kallsyms_fixture *fixture, uint32_t low, const char *name,
			 bool removed)
{
	AUTO_FREE struct record_ksymbol *record = mem_new(1, sizeof *record + strlen(name) + 1);

	*record = (struct record_ksymbol){
		.start = HIGH(low), .length = 0x100, .bpf = true, .removed = removed
	};
	memcpy(record->name, name, strlen(name) + 1);
	kernel_symbolizer_apply(fixture->symbols, record);
}

static void bpf_programs_come_and_go(void **state)
{
	start(*state, CORE);
	send_ksymbol(*state, 0xc0000000, "first", false);
	check(*state, 0xc00000ff, "[bpf] first+ff");
	check_unnamed(*state, 0xc0000100);
	send_ksymbol(*state, 0xc0000080, "second", false);
	check_unnamed(*state, 0xc0000000);
	check(*state, 0xc00000ff, "[bpf] second+7f");
	send_ksymbol(*state, 0xc0000080, "second", true);
	check_unnamed(*state, 0xc00000ff);
}

static void hidden_addresses_give_one_name_and_the_remedy(void **state)
{
	struct kallsyms_fixture *fixture = *state;

	start(fixture, "0000000000000000 T _stext\n0000000000000000 T schedule\n");
	assert_contains(check(fixture, 0x81000110, "[kernel] [kernel]+0").module.advice,
			"CAP_SYSLOG");
	kernel_symbolizer_free(fixture->symbols);
	scratch_write(fixture->proc, "sys/kernel/kptr_restrict", "2\n");
	start(fixture, "0000000000000000 T _stext\n");
	assert_contains(check(fixture, 0, "[kernel] [kernel]+0").module.advice, "kptr_restrict=1");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(functions_end_where_the_kernels_code_does),
		TEST(a_module_takes_no_code_beyond_its_end),
		TEST(a_module_that_takes_the_place_of_another_is_noticed),
		TEST(bpf_programs_come_and_go),
		TEST(hidden_addresses_give_one_name_and_the_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
