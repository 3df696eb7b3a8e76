/* The kernel's perf_event calls, and what this kernel offers and allows. */
#pragma once

#include "async_close.h"
#include "samptop/model/plan.h"
#include "samptop/os/kernel.h"
#include "samptop/os/rights.h"

struct perf_api {
	struct kernel *kernel;
	struct rights rights;
	/* What Linux 4.18 lacks. */
	bool has_ksymbols, has_build_ids, counts_lost;
	/* The kernel's limit on the frames of a call chain. */
	unsigned max_frames;
	uint64_t file_limit;
	struct async_close *async_close;
};

void perf_api_init(struct perf_api *perf, struct kernel *kernel, const struct rights *rights);
/* Waits for the descriptors that are still being closed. */
void perf_api_deinit(struct perf_api *perf);

static inline uint64_t perf_now(const struct perf_api *perf)
{
	return perf->kernel->ops->now(perf->kernel);
}

static inline int perf_open(const struct perf_api *perf, const struct perf_event_attr *attr,
			    pid_t pid, int cpu, int group_fd)
{
	return perf->kernel->ops->open(perf->kernel, attr, pid, cpu, group_fd);
}

static inline int perf_ioctl(const struct perf_api *perf, int fd, unsigned long request,
			     uintptr_t argument)
{
	return perf->kernel->ops->ioctl(perf->kernel, fd, request, argument);
}

/* Takes -1 too. */
void perf_close(const struct perf_api *perf, int fd);

/* A group's totals since it was opened. */
struct group_reading {
	uint64_t enabled_ns, running_ns;
	unsigned count;
	struct {
		uint64_t value, lost;
	} members[PLAN_MAX_EVENTS];
};

/* Else each event is read by itself. While an inherited event has a living child, the reading of
 * its group says that it has lost nothing. */
static inline bool perf_reads_groups(const struct perf_api *perf)
{
	return perf->rights.whole_cpus || !perf->counts_lost;
}

/* Of a leader's whole group, or of that one event. */
bool perf_read(const struct perf_api *perf, int fd, struct group_reading *reading);
