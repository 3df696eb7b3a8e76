#include "machine_code.h"

#include <sys/param.h>

/* How far into a function the set-up of a frame pointer is looked for; and how long a prologue is
 * that has it at the start. */
enum { MAX_SEARCH_BYTES = 2048, MAX_PROLOGUE_BYTES = 96 };

#define FIND(bytes, size, text) ((const uint8_t *)memmem(bytes, size, text, sizeof(text) - 1))

/* The length of x86's `call *OPERAND`, if these bytes begin one; else 0. */
static size_t x86_indirect_call_length(const uint8_t *bytes)
{
	enum { HAS_SIB = 4, NO_BASE = 5 };
	static const uint8_t displacements[] = { 0, 1, 4, 0 };
	unsigned mode = bytes[1] >> 6, base = bytes[1] & 7;
	bool has_sib = mode != 3 && base == HAS_SIB;

	if (bytes[0] != 0xff || (bytes[1] >> 3 & 7) != 2)
		return 0;
	if (has_sib)
		base = bytes[2] & 7;
	return 2 + has_sib + (mode == 0 && base == NO_BASE ? 4 : displacements[mode]);
}

static int32_t x86_call(const struct code_address *code)
{
	enum { LONGEST = 7, DIRECT_CALL = 0xe8 };
	uint8_t bytes[LONGEST + 1] = { 0 };
	int32_t distance;

	if (!binary_read(code->binary, code->offset + 1 - LONGEST, bytes, LONGEST))
		return CALL_INDIRECT;
	for (size_t length = 2; length <= LONGEST; length++)
		if (x86_indirect_call_length(bytes + LONGEST - length) == length)
			return CALL_INDIRECT;
	memcpy(&distance, bytes + LONGEST - sizeof distance, sizeof distance);
	return bytes[LONGEST - sizeof distance - 1] == DIRECT_CALL ? MAX(distance, CALL_NONE)
								   : CALL_NONE;
}

static int32_t arm64_call(const struct code_address *code)
{
	uint32_t instruction;

	/* blr, with or without a signature; then bl */
	if (!binary_read(code->binary, code->offset - 3, &instruction, sizeof instruction) ||
	    (instruction & 0xfeff0000) == 0xd63f0000)
		return CALL_INDIRECT;
	return instruction >> 26 == 0x25 ? (int32_t)(instruction << 6) / 16 - 4 : CALL_NONE;
}

int32_t machine_code_call(const struct code_address *code, enum machine machine)
{
	return machine == MACHINE_ARM64 ? arm64_call(code) : x86_call(code);
}

bool machine_code_ends_signal(const struct code_address *code, enum machine machine)
{
	/* mov $15, %rax; syscall. And mov x8, #139; svc #0. */
	static const char x86_64[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";
	static const char arm64[] = "\x68\x11\x80\xd2\x01\0\0\xd4";
	enum { BACK = 9, AHEAD = 10 };
	uint8_t bytes[BACK + AHEAD];

	if (!binary_read(code->binary, code->offset - BACK, bytes, sizeof bytes))
		return false;
	if (machine == MACHINE_ARM64)
		return FIND(bytes + 1, sizeof bytes - 3, arm64);
	return machine == MACHINE_X86_64 && FIND(bytes, sizeof bytes, x86_64);
}

static bool arm64_sets_up_frame(const uint8_t *bytes, size_t size)
{
	uint32_t instruction;

	for (size_t at = 0; at + sizeof instruction <= size; at += sizeof instruction) {
		memcpy(&instruction, bytes + at, sizeof instruction);
		/* add x29, sp, #N */
		if ((instruction & 0xffc003ff) == 0x910003fd)
			return true;
	}
	return false;
}

/* On x86 the push must come just before: alone, the move may take the address of a variable. */
static bool sets_up_frame(const uint8_t *bytes, size_t size, enum machine machine)
{
	if (machine == MACHINE_ARM64)
		return arm64_sets_up_frame(bytes, size);
	if (machine == MACHINE_I386)
		return FIND(bytes, size, "\x55\x89\xe5");
	return FIND(bytes, size, "\x55\x48\x89\xe5") || FIND(bytes, size, "\x55\x48\x8b\xec");
}

/* Reads the start of the function, up to the address. Returns how many bytes, or -1. */
static ssize_t read_from_start(const struct code_address *code, uint8_t *bytes, size_t most)
{
	uint64_t start;

	if (!binary_function_start(code->binary, code->offset, &start))
		return -1;
	size_t size = MIN(code->offset - start, most);

	return binary_read(code->binary, start, bytes, size) ? (ssize_t)size : -1;
}

static bool is_return(const struct code_address *code, enum machine machine)
{
	enum { X86_RETURN = 0xc3 };
	uint32_t instruction = 0;

	if (machine == MACHINE_ARM64)
		return binary_read(code->binary, code->offset, &instruction, sizeof instruction) &&
		       instruction == 0xd65f03c0;
	/* The address may also be the last byte of a call. */
	return binary_read(code->binary, code->offset, &instruction, 1) &&
	       instruction == X86_RETURN && x86_call(code) == CALL_NONE;
}

enum frame_state machine_code_frame_state(const struct code_address *code, enum machine machine)
{
	uint8_t bytes[MAX_SEARCH_BYTES];
	ssize_t size = read_from_start(code, bytes, sizeof bytes);

	if (is_return(code, machine))
		return FRAME_ABSENT;
	return size > 0 && sets_up_frame(bytes, (size_t)size, machine) ? FRAME_SET_UP
								       : FRAME_UNKNOWN;
}

/* sub %REGISTER, %rsp, as for alloca(), or clang's mov from any but %rbp; and $MASK, %rsp; or
 * cmp %r11, %rsp, which ends a loop that takes a page at a time. */
static bool moves_stack_freely(const uint8_t *text, size_t size)
{
	for (const uint8_t *at = text; at + 3 <= text + size; at++)
		if ((at[0] & ~4) == 0x48 &&
		    ((at[1] == 0x29 && (at[2] & 0xc7) == 0xc4) ||
		     (at[1] == 0x89 && (at[2] & 0xc7) == 0xc4 &&
		      (at[0] != 0x48 || at[2] != 0xec)) ||
		     ((at[1] & ~2) == 0x81 && at[2] == 0xe4) || (at[1] == 0x39 && at[2] == 0xdc)))
			return true;
	return false;
}

bool machine_code_local_bytes(const struct code_address *code, uint64_t *bytes)
{
	/* A large frame may be taken a page at a time. */
	enum { PAGE_BYTES = 4096, MAX_FUNCTION_BYTES = 16384, LONGEST = 7 };
	uint8_t text[MAX_FUNCTION_BYTES + LONGEST];
	ssize_t size = read_from_start(code, text, MAX_FUNCTION_BYTES);
	size_t prologue = (size_t)MIN(size, MAX_PROLOGUE_BYTES);
	const uint8_t *at = size > 0 ? FIND(text, prologue, "\x48\x89\xe5") : NULL;

	if (!at)
		return false;
	memset(text + size, 0, LONGEST);
	*bytes = 0;
	for (uint32_t step = PAGE_BYTES; step == PAGE_BYTES && at < text + prologue; at++) {
		/* sub $N, %rsp in both lengths, and add $-128, %rsp */
		if (memcmp(at, "\x48\x81\xec", 3) == 0)
			memcpy(&step, at + 3, sizeof step);
		else if (memcmp(at, "\x48\x83\xec", 3) == 0 ||
			 memcmp(at, "\x48\x83\xc4\x80", 4) == 0)
			step = at[3];
		else
			continue;
		*bytes += step;
	}
	return !moves_stack_freely(text, (size_t)size);
}
