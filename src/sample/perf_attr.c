#include "perf_attr.h"

#include <time.h>

#include "samptop/model/record.h"

/* All events of a ring share a clock, and lay out their records alike. PERF_SAMPLE_PERIOD is
 * left out: with it, software events ignore their period and sample every time. */
static struct perf_event_attr common_attr(const struct perf_api *perf)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       (perf_reads_groups(perf) ? PERF_FORMAT_GROUP : 0) |
			       (perf->counts_lost ? PERF_FORMAT_LOST : 0),
		.exclude_kernel = !perf->rights.kernel_mode,
		.exclude_hv = !perf->rights.kernel_mode,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

struct perf_event_attr perf_attr_dummy(const struct perf_api *perf)
{
	struct perf_event_attr attr = common_attr(perf);

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	return attr;
}

struct perf_event_attr perf_attr_tracking(const struct perf_api *perf)
{
	struct perf_event_attr attr = perf_attr_dummy(perf);

	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	attr.ksymbol = perf->has_ksymbols;
	attr.build_id = perf->has_build_ids;
	return attr;
}

/* A chain of one user frame tells where a task entered the kernel. */
void perf_attr_omit_callers(const struct perf_api *perf, struct perf_event_attr *attr)
{
	attr->exclude_callchain_kernel = 1;
	attr->sample_max_stack = perf->max_frames > 0;
}

struct perf_event_attr perf_attr_sampling(const struct perf_api *perf, const struct event *event,
					  const struct event_encoding *encoding, uint64_t sav,
					  uint32_t stack_bytes)
{
	struct perf_event_attr attr = common_attr(perf);

	attr.type = encoding->type;
	attr.config = encoding->config;
	attr.config1 = encoding->config1;
	attr.config2 = encoding->config2;
	attr.exclude_user = event->exclude_user;
	attr.exclude_kernel |= event->exclude_kernel;
	attr.exclude_guest = event->flags & EVENT_HARDWARE && !event->with_guests;
	/* Only thus can a timer's idle time be told from tasks beyond our pid namespace. */
	attr.exclude_idle = !!(event->flags & EVENT_TIMER);
	attr.precise_ip = event->precise;
	/* Newer kernels refuse kernel frames without the right to them, even if none come. */
	attr.exclude_callchain_kernel = !perf->rights.kernel_mode;
	attr.sample_period = sav;
	attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
	if (!stack_bytes) {
		perf_attr_omit_callers(perf, &attr);
	} else if (USER_REGISTER_MASK) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = USER_REGISTER_MASK;
		attr.sample_stack_user = stack_bytes;
	}
	return attr;
}

size_t perf_attr_sample_bytes(uint32_t stack_bytes)
{
	return stack_bytes ? 512 + stack_bytes : 64;
}
