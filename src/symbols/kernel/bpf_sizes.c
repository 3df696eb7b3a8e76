#include "bpf_sizes.h"

#include <linux/bpf.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "samptop/base/mem.h"

/* The kernel's limit on the functions of one program. */
enum { MAX_FUNCTIONS = 256 };

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

/* Initializing a union clears only its first member, and the kernel checks every byte. */
static const union bpf_attr blank;

static void read_program(uint32_t id, struct kernel_programs *programs)
{
	uint64_t addresses[MAX_FUNCTIONS] = { 0 };
	uint32_t sizes[MAX_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = MAX_FUNCTIONS,
				      .nr_jited_func_lens = MAX_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)addresses,
				      .jited_func_lens = (uintptr_t)sizes };
	union bpf_attr by_id = blank, query = blank;

	by_id.prog_id = id;
	AUTO_CLOSE int fd = bpf(BPF_PROG_GET_FD_BY_ID, &by_id);

	query.info.bpf_fd = (uint32_t)fd;
	query.info.info_len = sizeof info;
	query.info.info = (uintptr_t)&info;
	if (fd < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &query) < 0)
		return;
	for (size_t i = 0; i < MIN(info.nr_jited_ksyms, MAX_FUNCTIONS); i++)
		vec_each (program, programs)
			if (program->address == addresses[i])
				program->size = sizes[i];
}

void bpf_read_sizes(struct kernel_programs *programs)
{
	union bpf_attr walk = blank;

	for (; programs->count && bpf(BPF_PROG_GET_NEXT_ID, &walk) == 0;
	     walk.start_id = walk.next_id)
		read_program(walk.next_id, programs);
}
