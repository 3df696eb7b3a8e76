#include "samptop/model/registers.h"

#include <elf.h>

#include "samptop/base/mem.h"

const struct machine_abi machine_abis[] = {
	[MACHINE_OTHER] = { 8, .sp = 1, .fp = 2, .pc = 0, .address_mask = UINT64_MAX },
	/* rbx, rbp and r12 to r15 */
	[MACHINE_X86_64] = { 8, .sp = 7, .fp = 6, .pc = 16, .preserved = 0xf048, UINT64_MAX },
	/* ebx, ebp, esi and edi */
	[MACHINE_I386] = { 4, .sp = 4, .fp = 5, .pc = 8, .preserved = 0xe8, UINT32_MAX },
	/* x19 to x29 */
	[MACHINE_ARM64] = { 8, .sp = 31, .fp = 29, .pc = 32, .link = 30, .preserved = 0x3ff80000,
			    (UINT64_C(1) << 48) - 1 },
};

enum machine machine_of_elf(unsigned elf_machine)
{
	return elf_machine == EM_X86_64    ? MACHINE_X86_64
	       : elf_machine == EM_386     ? MACHINE_I386
	       : elf_machine == EM_AARCH64 ? MACHINE_ARM64
					   : MACHINE_OTHER;
}

/* Negative for a register that is of no use, such as the flags. */
static int dwarf_number(enum machine machine, unsigned perf_number)
{
	static const int8_t x86_64[] = { 0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
					 -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15 };
	static const int8_t x86_32[] = { 0, 3, 1, 2, 6, 7, 5, 4, 8 };

	if (machine == MACHINE_X86_64 && perf_number < ARRAY_SIZE(x86_64))
		return x86_64[perf_number];
	if (machine == MACHINE_I386 && perf_number < ARRAY_SIZE(x86_32))
		return x86_32[perf_number];
	return machine == MACHINE_ARM64 && perf_number < REGISTER_COUNT ? (int)perf_number : -1;
}

void registers_from_perf(struct registers *registers, enum machine machine, bool narrow,
			 uint64_t mask, const uint64_t *values)
{
	/* 32-bit Arm has other registers, and other tables. */
	if (narrow)
		machine = machine == MACHINE_X86_64 || machine == MACHINE_I386 ? MACHINE_I386
									       : MACHINE_OTHER;
	*registers = (struct registers){ machine };
	for (; mask; mask &= mask - 1, values++) {
		int number = dwarf_number(machine, (unsigned)__builtin_ctzll(mask));

		if (number >= 0)
			registers_set(registers, (unsigned)number,
				      machine == MACHINE_I386 ? (uint32_t)*values : *values);
	}
}
