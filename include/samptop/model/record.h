/* The records that the sampler hands to the resolver, in the order of their times, which are
 * on the clock of the kernel's now(). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "samptop/model/registers.h"

enum record_type {
	RECORD_BEGIN,
	RECORD_END,
	RECORD_SAMPLE,
	RECORD_MAP,
	RECORD_COMM,
	RECORD_FORK,
	RECORD_EXIT,
	RECORD_KSYMBOL,
	/* No body: read the tasks from /proc. The first record, and again after side-band records
	 * were lost. */
	RECORD_RESCAN,
	RECORD_CGROUP,
};

/* Begins every record. `size` is that of the whole, a multiple of 8. */
struct record {
	uint32_t type, size;
};

/* BEGIN and END enclose an interval's samples, and are never dropped. At BEGIN the resolver may
 * read the plan and the lanes' SAVs. At END the interval, complete but for the resolver's part,
 * becomes the resolver's. */
struct record_interval {
	struct record head;
	struct interval *interval;
	/* Time 0 of the run. */
	uint64_t origin_ns;
	/* The run ends with this END. */
	bool last;
};

enum sample_flag {
	SAMPLE_KERNEL = 1 << 0,
	/* The kernel stopped at its limit of frames. */
	SAMPLE_CHAIN_CUT = 1 << 1,
	/* The task runs 32-bit code. */
	SAMPLE_ABI_32 = 1 << 2,
	/* A hypervisor's or a guest's address: no names of ours apply. */
	SAMPLE_FOREIGN = 1 << 3,
	/* See instant_source.h. */
	SAMPLE_INSTANT = 1 << 7,
	/* Of the idle task. Only an imported run has these. */
	SAMPLE_IDLE = 1 << 8,
	/* Its user frames are all there is, and are taken as they come. */
	SAMPLE_CHAIN_ONLY = 1 << 9,
};

/* Idle time yields no records. A timer sample with pid 0 is therefore of a task beyond our pid
 * namespace. The pid and tid of a task that is almost gone may be UINT32_MAX. */
struct record_sample {
	struct record head;
	uint64_t time_ns;
	uint64_t ip;
	/* With SAMPLE_KERNEL, where the task entered the kernel; 0 for a kernel thread. */
	uint64_t user_ip;
	/* The events that it stands for. 0 in all samples of a lane if that is the lane's SAV. */
	uint64_t weight;
	uint32_t pid, tid;
	uint16_t cpu, lane;
	uint16_t flags;
	/* `data` holds, in this order: kernel and user frames, innermost first, without context
	 * markers; the user registers of `register_mask`, lowest bit first; and a copy of the
	 * user stack from the stack pointer up. With STACKS_FP the copy is short. */
	uint16_t kernel_frames, user_frames;
	uint16_t machine; /* the kernel's `enum machine` */
	uint32_t stack_bytes;
	/* Bits of that kernel's `enum perf_event_*_regs`. */
	uint64_t register_mask;
	uint64_t data[];
};

enum { BUILD_ID_MAX = 20 };

/* An executable mapping. The kernel gives either a build id or a device and inode. */
struct record_map {
	struct record head;
	uint64_t time_ns;
	uint32_t pid, tid;
	uint64_t start, length, file_offset;
	uint32_t major, minor;
	uint64_t inode;
	uint8_t build_id_size;
	uint8_t build_id[BUILD_ID_MAX];
	char path[];
};

struct record_comm {
	struct record head;
	uint64_t time_ns;
	uint32_t pid, tid;
	bool exec;
	char name[16];
};

/* FORK and EXIT. */
struct record_task {
	struct record head;
	uint64_t time_ns;
	uint32_t pid, tid, parent_pid, parent_tid;
};

/* The cgroup that a thread is in from now on, where records tell that. */
struct record_cgroup {
	struct record head;
	uint32_t pid, tid;
	char path[];
};

/* Kernel code that came or went, such as a BPF program. */
struct record_ksymbol {
	struct record head;
	uint64_t start;
	uint32_t length;
	bool bpf, removed;
	char name[];
};
