#include "host.h"

#include <time.h>

#include "samptop/model/record.h"

/* The user stack that a sample copies. Frame pointers need a little, to find the caller of a
 * function that has no frame. */
static const uint32_t stack_bytes[] = {
	[STACKS_NONE] = 0,
	[STACKS_FP] = 512,
	[STACKS_DWARF] = 16384,
};

/* All events of a ring share a clock, and lay out their records alike. PERF_SAMPLE_PERIOD is
 * left out: with it, software events ignore their period and sample every time. */
static struct perf_event_attr common_attr(const struct host *host)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING |
			       (host->counts_lost ? PERF_FORMAT_LOST : 0),
		.exclude_kernel = !host->rights.kernel_mode,
		.exclude_hv = !host->rights.kernel_mode,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

struct perf_event_attr host_dummy_attr(const struct host *host)
{
	struct perf_event_attr attr = common_attr(host);

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	return attr;
}

struct perf_event_attr host_watcher_attr(const struct host *host)
{
	struct perf_event_attr attr = host_dummy_attr(host);

	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	attr.ksymbol = host->reports_ksymbols;
	attr.build_id = host->reports_build_ids;
	return attr;
}

struct perf_event_attr host_event_attr(const struct host *host, const struct event *event,
				       const struct event_encoding *encoding, uint64_t sav,
				       enum stack_mode stacks)
{
	struct perf_event_attr attr = common_attr(host);

	attr.type = encoding->type;
	attr.config = encoding->config;
	attr.config1 = encoding->config1;
	attr.config2 = encoding->config2;
	attr.exclude_user = event->exclude_user;
	attr.exclude_kernel |= event->exclude_kernel;
	attr.exclude_guest = !!(event->flags & EVENT_HARDWARE);
	/* Only thus can a timer's idle time be told from tasks beyond our pid namespace. */
	attr.exclude_idle = !!(event->flags & EVENT_TIMER);
	attr.precise_ip = event->precise;
	/* Newer kernels refuse kernel frames without the right to them, even where there are none.
	 */
	attr.exclude_callchain_kernel = stacks == STACKS_NONE || !host->rights.kernel_mode;
	attr.sample_period = sav;
	attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
	if (stacks == STACKS_NONE) {
		/* A chain of one user frame tells where a task entered the kernel. */

		attr.sample_max_stack = host->max_frames > 0;
	} else if (USER_REGISTER_MASK) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = USER_REGISTER_MASK;
		attr.sample_stack_user = stack_bytes[stacks];
	}
	return attr;
}

size_t host_sample_bytes(enum stack_mode stacks)
{
	return stacks == STACKS_NONE ? 64 : 384 + stack_bytes[stacks];
}

void host_close(const struct host *host, int fd)
{
	if (fd >= 0)
		host->kernel->ops->close(host->kernel, fd);
}

bool host_read(const struct host *host, int leader_fd, struct reading *reading)
{
	uint64_t words[3 + 2 * PLAN_MAX_EVENTS];
	ssize_t size = host->kernel->ops->read(host->kernel, leader_fd, words, sizeof words);
	size_t stride = host->counts_lost ? 2 : 1;

	if (size < (ssize_t)(3 * sizeof *words) || words[0] > PLAN_MAX_EVENTS ||
	    (size_t)size != (3 + stride * words[0]) * sizeof *words)
		return false;
	reading->count = (unsigned)words[0];
	reading->enabled_ns = words[1];
	reading->running_ns = words[2];
	for (unsigned i = 0; i < reading->count; i++) {
		reading->members[i].value = words[3 + stride * i];
		reading->members[i].lost = host->counts_lost ? words[4 + stride * i] : 0;
	}
	return true;
}

void host_init(struct host *host, struct kernel *kernel, const struct rights *rights)
{
	*host = (struct host){
		.kernel = kernel,
		.rights = *rights,
		.max_frames = (unsigned)kernel_setting(kernel, "perf_event_max_stack",
						       PERF_MAX_STACK_DEPTH),
		.file_limit = kernel->ops->raise_file_limit(kernel),
	};
	bool *features[] = { &host->reports_ksymbols, &host->reports_build_ids,
			     &host->counts_lost };

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		*features[i] = true;
		struct perf_event_attr attr = host_watcher_attr(host);
		int fd = host_open(host, &attr, 0, -1, -1);

		*features[i] = fd >= 0;
		host_close(host, fd);
	}
}
