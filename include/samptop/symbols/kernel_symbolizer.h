/* Names for addresses in the kernel, its modules and BPF programs. For one thread. */
#pragma once

#include "samptop/model/record.h"
#include "samptop/os/kernel.h"
#include "samptop/symbols/binary.h"

struct kernel_symbolizer;
struct recorded_files;

/* Starts reading at once, on a thread of its own. The first search waits for it. */
struct kernel_symbolizer *kernel_symbolizer_new(const struct kernel *kernel);
/* For the kernel of a recording. */
struct kernel_symbolizer *kernel_symbolizer_new_recorded(const struct kernel *running,
							 const struct recorded_files *files);
void kernel_symbolizer_free(struct kernel_symbolizer *symbolizer);

/* The answer's strings last until the next call. */
void kernel_symbolizer_find(struct kernel_symbolizer *symbolizer, uint64_t address,
			    struct symbol *out);
/* Learns that a BPF program, or other code that the kernel made, came or went. */
void kernel_symbolizer_apply(struct kernel_symbolizer *symbolizer,
			     const struct record_ksymbol *record);
/* Changes when kernel code came or went. */
uint32_t kernel_symbolizer_version(const struct kernel_symbolizer *symbolizer);
/* Now and then, looks whether modules came or went. */
void kernel_symbolizer_tidy(struct kernel_symbolizer *symbolizer, uint64_t now_ns);
