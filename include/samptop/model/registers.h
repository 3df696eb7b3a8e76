/* A thread's user registers, by the numbers that DWARF gives them on its machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An instruction set. MACHINE_OTHER has a program counter, but can't be unwound. */
enum machine { MACHINE_OTHER, MACHINE_X86_64, MACHINE_I386, MACHINE_ARM64 };

/* This machine, and its general registers as bits of the kernel's `enum perf_event_*_regs`. */
#if defined(__x86_64__)
#define HOST_MACHINE ((enum machine)MACHINE_X86_64)
#define USER_REGISTER_MASK UINT64_C(0xff01ff)
#elif defined(__aarch64__)
#define HOST_MACHINE ((enum machine)MACHINE_ARM64)
#define USER_REGISTER_MASK UINT64_C(0x1ffffffff)
#else
#define HOST_MACHINE ((enum machine)MACHINE_OTHER)
#define USER_REGISTER_MASK UINT64_C(0)
#endif

enum { REGISTER_COUNT = 33 };

struct machine_abi {
	uint8_t word_size;
	uint8_t sp, fp, pc;
	/* The register in which a call leaves its return address; 0 if it pushes that. */
	uint8_t link;
	/* A bit for each register that a function must leave as it found it. */
	uint64_t preserved;
	/* The bits of a return address that are not a signature. */
	uint64_t address_mask;
};

/* By `enum machine`. */
extern const struct machine_abi machine_abis[];

static inline uint64_t machine_preserved_but_fp(const struct machine_abi *abi)
{
	return abi->preserved & ~(UINT64_C(1) << abi->fp);
}

/* The machine that ELF gives this number. */
enum machine machine_of_elf(unsigned elf_machine);

struct registers {
	enum machine machine;
	uint64_t known; /* a bit each */
	uint64_t values[REGISTER_COUNT];
};

static inline const struct machine_abi *registers_abi(const struct registers *registers)
{
	return &machine_abis[registers->machine];
}

static inline bool registers_know(const struct registers *registers, unsigned number)
{
	return registers->known >> number & 1;
}

/* 0 if it is not known. */
static inline uint64_t registers_get(const struct registers *registers, unsigned number)
{
	return registers_know(registers, number) ? registers->values[number] : 0;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT64_C(1) << number;
}

/* Takes registers as the kernel of `machine` samples them: a value for each bit of `mask`, lowest
 * first. `narrow` says that the task runs 32-bit code. */
void registers_from_perf(struct registers *registers, enum machine machine, bool narrow,
			 uint64_t mask, const uint64_t *values);
