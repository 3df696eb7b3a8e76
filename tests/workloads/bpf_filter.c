/* Loads a BPF program named `samptop_spin`, attaches it to nothing, and has the kernel run it for
 * as many CPU milliseconds as the argument says. Exits with 77 if the kernel will not. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 2000, CANNOT = 77 };

static int load(void)
{
	static struct bpf_insn code[STEPS + 2];
	union bpf_attr attr;

	code[0] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	for (int i = 1; i <= STEPS; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 77 };
	code[STEPS + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	memset(&attr, 0, sizeof attr);
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = STEPS + 2;
	attr.license = (uintptr_t) "";
	snprintf(attr.prog_name, sizeof attr.prog_name, "samptop_spin");
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
}

int main(int argc, char **argv)
{
	long ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	int program = load();
	char packet[64] = { 0 };
	union bpf_attr attr;

	if (program < 0)
		return CANNOT;
	puts("running");
	fflush(stdout);
	do {
		memset(&attr, 0, sizeof attr);
		attr.test.prog_fd = (uint32_t)program;
		attr.test.data_in = (uintptr_t)packet;
		attr.test.data_size_in = sizeof packet;
		attr.test.repeat = 1000;
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof attr) < 0)
			return CANNOT;
	} while (clock() / (CLOCKS_PER_SEC / 1000) < ms);
	return 0;
}
