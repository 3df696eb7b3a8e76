/* A program for the fake kernel's processes: an ELF file with symbols, and only room for code. */
#pragma once

#include "fake_kernel.h"

/* Function N is called handle_request_of_kind_N. */
void fake_program_write(const char *path, unsigned functions);
void fake_program_map(struct fake *fake, int cpu, uint32_t pid, const char *path,
		      unsigned functions);
/* Where a function is in each process that has mapped the program. */
uint64_t fake_program_address(unsigned function);
