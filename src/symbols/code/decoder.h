/* Decodes one instruction at a time: x86 with Zydis, arm64 with capstone. A library is loaded when
 * its machine is first needed. For one thread at a time. */
#pragma once

#include <stdint.h>

#include "samptop/base/error.h"

enum { MAX_INSTRUCTION_BYTES = 15 };

struct decoded_instruction {
	unsigned size;
	/* How it uses `target`. TARGET_DATA is memory that it reads, writes or points to. */
	enum { TARGET_NONE, TARGET_JUMP, TARGET_CALL, TARGET_DATA } use;
	uint64_t target;
	char text[200];
};

struct decoder;

struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);
/* Makes `machine`, ELF's number, the one whose instructions follow. */
bool decoder_select(struct decoder *decoder, uint16_t machine, struct error *err);
/* Takes at least one of the bytes. What is no instruction is shown as a number. */
void decoder_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
		    struct decoded_instruction *out);
