#include "trial.h"

#include "samptop/base/clock.h"
#include "samptop/sample/sampler.h"

/* The kernel shares the counters among those who don't pin them, a tick at a time. */
#define TICK_NS (4 * NS_PER_MS)
enum { PATIENT_TICKS = 3 };

static enum verdict watch(struct trial *trial, const struct host *host, int leader)
{
	struct reading before, after;

	/* The leader ran by itself while the others were being opened. */
	host_ioctl(host, leader, PERF_EVENT_IOC_DISABLE, 0);
	if (!host_read(host, leader, &before))
		return VERDICT_STARVES;
	host_ioctl(host, leader, PERF_EVENT_IOC_ENABLE, 0);
	/* A large group can be split, but with the smallest an event is at stake. */
	for (int ticks = trial->count <= 2 ? PATIENT_TICKS : 0;; ticks--) {
		if (host_read(host, leader, &after) && after.running_ns > before.running_ns) {
			trial->silent = after.members[0].value == 0;
			return VERDICT_RUNS;
		}
		if (!ticks)
			return VERDICT_STARVES;
		host->kernel->ops->wait(host->kernel, NULL, 0, host_now(host) + TICK_NS);
	}
}

enum verdict trial_run(struct trial *trial, const struct host *host)
{
	int fds[PLAN_MAX_EVENTS];
	size_t opened = 0;

	trial->refusal = 0;
	trial->silent = false;
	/* All are opened enabled, because the kernel's check leaves disabled events out. */
	while (opened < trial->count && !trial->refusal) {
		int fd = host_open(host, &trial->attrs[opened], trial->cpu < 0 ? 0 : -1, trial->cpu,
				   opened ? fds[0] : -1);

		if (fd < 0)
			trial->refusal = -fd;
		else
			fds[opened++] = fd;
	}
	enum verdict verdict =
		trial->refusal || !opened ? VERDICT_REFUSED : watch(trial, host, fds[0]);

	while (opened)
		host_close(host, fds[--opened]);
	return verdict;
}

static struct perf_event_attr generic_attr(const struct host *host, uint64_t config)
{
	return host_event_attr(
		host, &(struct event){ .flags = EVENT_HARDWARE },
		&(struct event_encoding){ .type = PERF_TYPE_HARDWARE, .config = config }, 0,
		STACKS_NONE);
}

unsigned sampler_count_counters(struct kernel *kernel, const struct rights *rights)
{
	/* Instructions come last, as they may have a fixed counter besides the general ones. */
	static const uint64_t fillers[] = { PERF_COUNT_HW_BRANCH_MISSES,
					    PERF_COUNT_HW_INSTRUCTIONS };
	struct trial trial = { .cpu = -1 };
	struct host host;
	unsigned counters = 0;

	host_init(&host, kernel, rights);
	trial.attrs[0] = generic_attr(&host, PERF_COUNT_HW_CPU_CYCLES);
	for (size_t i = 0; i < ARRAY_SIZE(fillers) && !counters; i++) {
		for (; counters + 1 < PLAN_MAX_EVENTS; counters++) {
			trial.attrs[counters + 1] = generic_attr(&host, fillers[i]);
			trial.count = counters + 2;
			if (trial_run(&trial, &host) != VERDICT_RUNS)
				break;
		}
	}
	return counters;
}
