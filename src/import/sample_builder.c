#include "sample_builder.h"

enum { WORD = sizeof(uint64_t), USUAL_CHAIN_LIMIT = 127, FEWEST_BRANCH_RECORDS = 16 };

enum machine recording_machine(const struct recording *recording)
{
	static const struct {
		const char *arch;
		uint64_t registers; /* those that perf asks for */
		enum machine machine;
	} known[] = {
		{ "x86_64", 0xff0fff, MACHINE_X86_64 },
		{ "aarch64", 0x1ffffffff, MACHINE_ARM64 },
		{ "arm64", 0x1ffffffff, MACHINE_ARM64 },
		{ "i686", 0, MACHINE_I386 },
		{ "i586", 0, MACHINE_I386 },
		{ "i386", 0, MACHINE_I386 },
		{ "x86", 0, MACHINE_I386 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (recording->arch && strcmp(recording->arch, known[i].arch) == 0)
			return known[i].machine;
		/* A file that was cut short has lost its features. */
		vec_each (event, &recording->events.list)
			if (!recording->arch && known[i].registers &&
			    event->attr.sample_regs_user == known[i].registers)
				return known[i].machine;
	}
	return MACHINE_OTHER;
}

/* A task that is almost gone has lost its ids: to -1, or in old kernels to 0. */
static void set_task(struct record_sample *out, const struct sample_head *head, unsigned mode)
{
	out->pid = head->pid ? head->pid : UINT32_MAX;
	out->tid = head->tid ? head->tid : UINT32_MAX;
	if (!head->pid && !head->tid && mode != PERF_RECORD_MISC_USER)
		out->flags |= SAMPLE_IDLE;
}

/* Appends the frames that follow a context's markers, and returns how many. The chain is in
 * context `current` until it has a marker. */
static uint16_t copy_frames(uint64_t *to, struct cursor chain, uint64_t current, uint64_t wanted)
{
	uint16_t count = 0;

	for (uint64_t word; chain.at < chain.end; chain.at += WORD) {
		memcpy(&word, chain.at, WORD);
		if (word >= (uint64_t)PERF_CONTEXT_MAX)
			current = word;
		else if (current == wanted)
			to[count++] = word;
	}
	return count;
}

/* The hardware's stack of calls has the address of each call, where a chain has the next one. */
static uint16_t copy_calls(uint64_t *to, struct cursor branches)
{
	uint16_t count = 0;

	while (cursor_left(&branches)) {
		struct cursor branch = cursor_take(&branches, 3 * (size_t)WORD);

		to[count++] = cursor_next(&branch, uint64_t) + 1;
	}
	return count;
}

/* 0 if there is none. */
static uint64_t find_cookie(struct cursor chain)
{
	cursor_take(&chain, cursor_left(&chain) - 2 * (size_t)WORD);
	return cursor_next(&chain, uint64_t) == CONTEXT_USER_DEFERRED
		       ? cursor_next(&chain, uint64_t)
		       : 0;
}

static void add_frames(struct record_sample *out, const struct perf_event_attr *attr,
		       const struct sample_tail *tail, const struct cursor *user_chain)
{
	const uint64_t kernel = PERF_CONTEXT_KERNEL, user = PERF_CONTEXT_USER;
	bool in_kernel = out->flags & SAMPLE_KERNEL;
	uint64_t first = in_kernel ? kernel : user;
	uint16_t kernel_frames = in_kernel ? copy_frames(out->data, tail->chain, first, kernel) : 0;

	/* A precise sample has its own address, and its chain that of the interrupt. */
	if (in_kernel && (!kernel_frames || attr->precise_ip))
		out->data[0] = out->ip;
	out->kernel_frames = kernel_frames ? kernel_frames : in_kernel;
	uint64_t *frames = out->data + out->kernel_frames;
	uint16_t count = user_chain ? copy_frames(frames, *user_chain, user, user)
				    : copy_frames(frames, tail->chain, first, user);
	bool cut = kernel_frames + count ==
		   (attr->sample_max_stack ? attr->sample_max_stack : USUAL_CHAIN_LIMIT);

	if (!in_kernel && (!count || attr->precise_ip))
		frames[0] = out->ip;
	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
	    cursor_left(&tail->branches) && (count || !in_kernel)) {
		uint16_t calls = copy_calls(frames + 1, tail->branches);

		count = calls + 1;
		cut = calls % FEWEST_BRANCH_RECORDS == 0;
	}
	out->user_frames = count;
	out->user_ip = in_kernel && count ? frames[0] : 0;
	out->flags |= cut ? SAMPLE_CHAIN_CUT : 0;
}

static void add_user_state(struct record_sample *out, const struct perf_event_attr *attr,
			   const struct sample_tail *tail)
{
	uint64_t *values = out->data + out->kernel_frames + out->user_frames;
	size_t size = cursor_left(&tail->registers);
	struct registers registers;

	out->register_mask = attr->sample_regs_user;
	out->stack_bytes = (uint32_t)cursor_left(&tail->stack);
	out->flags |= tail->runs_32_bit ? SAMPLE_ABI_32 : 0;
	memcpy(mempcpy(values, tail->registers.at, size), tail->stack.at, out->stack_bytes);
	if (!(out->flags & SAMPLE_KERNEL) || out->user_ip)
		return;
	registers_from_perf(&registers, out->machine, tail->runs_32_bit, out->register_mask,
			    values);
	out->user_ip = registers_get(&registers, registers_abi(&registers)->pc);
}

uint64_t sample_build(struct record_sample *out, const struct sample_head *head,
		      const struct sample_tail *tail, unsigned mode, enum machine machine,
		      const struct cursor *user_chain)
{
	const struct perf_event_attr *attr = &head->event->attr;
	bool has_registers = cursor_left(&tail->registers);

	*out = (struct record_sample){ { RECORD_SAMPLE },
				       .time_ns = head->time_ns,
				       .ip = head->ip,
				       .cpu = sample_cpu(head),
				       .machine = machine };
	if (mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN)
		out->flags = mode == PERF_RECORD_MISC_KERNEL ? SAMPLE_KERNEL : SAMPLE_FOREIGN;
	set_task(out, head, mode);
	if (!(attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))) {
		out->flags |= SAMPLE_CHAIN_ONLY;
		return 0;
	}
	uint64_t cookie = user_chain ? 0 : find_cookie(tail->chain);

	add_frames(out, attr, tail, user_chain);
	if (has_registers && (cursor_left(&tail->stack) || !out->user_frames))
		add_user_state(out, attr, tail);
	else
		out->flags |= SAMPLE_CHAIN_ONLY;
	/* Having no user part does not make it a kernel thread's, if that was not recorded. */
	if (!out->user_ip && !out->user_frames && !(out->flags & SAMPLE_IDLE) &&
	    (cookie || has_registers ||
	     (attr->exclude_callchain_user && !(attr->sample_type & PERF_SAMPLE_REGS_USER))))
		out->flags |= SAMPLE_CHAIN_CUT;
	return cookie;
}
