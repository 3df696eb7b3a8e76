/* Names for addresses in the kernel, its modules and BPF programs. For one thread. */
#pragma once

#include "samptop/symbols/binary.h"

struct kernel_symbols;

/* Starts reading at once, on a thread of its own. The first search waits for it. */
struct kernel_symbols *kernel_symbols_new(const struct kernel *kernel);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* The answer's strings last until the next call. */
void kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address, struct symbol *out);
void kernel_symbols_note(struct kernel_symbols *symbols, const struct record_ksymbol *record);
uint32_t kernel_symbols_version(const struct kernel_symbols *symbols);
/* Now and then, looks whether modules came or went. */
void kernel_symbols_tidy(struct kernel_symbols *symbols, uint64_t now_ns);
