/* The machine as the sampler sees it, and how to ask its kernel for an event. */
#pragma once

#include "samptop/model/plan.h"
#include "samptop/os/kernel.h"
#include "samptop/os/rights.h"

struct host {
	struct kernel *kernel;
	struct rights rights;
	/* What Linux 4.18 lacks. */
	bool reports_ksymbols, reports_build_ids, counts_lost;
	/* The kernel's limit on the frames of a call chain. */
	unsigned max_frames;
	uint64_t file_limit;
};

void host_init(struct host *host, struct kernel *kernel, const struct rights *rights);

static inline uint64_t host_now(const struct host *host)
{
	return host->kernel->ops->now(host->kernel);
}

static inline int host_open(const struct host *host, const struct perf_event_attr *attr, pid_t pid,
			    int cpu, int group_fd)
{
	return host->kernel->ops->open(host->kernel, attr, pid, cpu, group_fd);
}

static inline int host_ioctl(const struct host *host, int fd, unsigned long request,
			     uintptr_t argument)
{
	return host->kernel->ops->ioctl(host->kernel, fd, request, argument);
}

/* Takes -1 too. */
void host_close(const struct host *host, int fd);

/* An event that counts nothing, to own a ring. */
struct perf_event_attr host_dummy_attr(const struct host *host);
/* A dummy that reports tasks and their mappings. */
struct perf_event_attr host_watcher_attr(const struct host *host);
/* An enabled event that samples every `sav` counts, or with 0 only counts. */
struct perf_event_attr host_event_attr(const struct host *host, const struct event *event,
				       const struct event_encoding *encoding, uint64_t sav,
				       enum stack_mode stacks);
/* About how much of a ring one sample takes. */
size_t host_sample_bytes(enum stack_mode stacks);

/* A group's totals since it was opened. */
struct reading {
	uint64_t enabled_ns, running_ns;
	unsigned count;
	struct {
		uint64_t value, lost;
	} members[PLAN_MAX_EVENTS];
};

bool host_read(const struct host *host, int leader_fd, struct reading *reading);
