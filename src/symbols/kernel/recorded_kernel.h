/* Names for addresses in another machine's kernel: from a kallsyms or a vmlinux of the same build,
 * moved to where the kernel was then. They are looked for on first need. */
#pragma once

#include "../find/find_recorded.h"
#include "samptop/os/kernel.h"

struct recorded_kernel;

/* Borrows `files`. `running` says where this machine's /proc and /sys are. */
struct recorded_kernel *recorded_kernel_new(const struct recorded_files *files,
					    const struct kernel *running);
void recorded_kernel_free(struct recorded_kernel *kernel);
/* Always an answer, whose strings last until the next call. */
void recorded_kernel_find(struct recorded_kernel *kernel, uint64_t address, struct symbol *out);
