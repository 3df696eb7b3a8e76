/* The sizes of BPF programs. Code without a symbol, such as seccomp filters, lies between them,
 * so that one does not end where the next begins. */
#pragma once

#include "kallsyms.h"

/* Fills in those that the kernel tells, which needs CAP_SYS_ADMIN. */
void bpf_read_sizes(struct kernel_programs *programs);
