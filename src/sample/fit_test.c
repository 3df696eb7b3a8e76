#include "fit_test.h"

#include "perf_attr.h"
#include "samptop/base/clock.h"

/* The kernel shares the counters among those who don't pin them, a tick at a time. */
#define TICK_NS (4 * NS_PER_MS)
enum { WAITED_TICKS = 3 };

static enum fit_result watch(struct fit_test *test, const struct perf_api *perf, int leader)
{
	struct group_reading before, after;

	/* The leader ran by itself while the others were being opened. */
	perf_ioctl(perf, leader, PERF_EVENT_IOC_DISABLE, 0);
	if (!perf_read(perf, leader, &before))
		return FIT_STARVES;
	perf_ioctl(perf, leader, PERF_EVENT_IOC_ENABLE, 0);
	/* A large group can be split, but with the smallest an event is at stake. */
	for (int ticks = test->count <= 2 ? WAITED_TICKS : 0;; ticks--) {
		if (perf_read(perf, leader, &after) && after.running_ns > before.running_ns) {
			test->silent = after.members[0].value == 0;
			return FIT_RUNS;
		}
		if (!ticks)
			return FIT_STARVES;
		perf->kernel->ops->wait(perf->kernel, NULL, 0, perf_now(perf) + TICK_NS);
	}
}

enum fit_result fit_test_run(struct fit_test *test, const struct perf_api *perf)
{
	int fds[PLAN_MAX_EVENTS];
	size_t opened = 0;

	test->refusal = 0;
	test->silent = false;
	/* All are opened enabled, because the kernel's check leaves disabled events out. */
	while (opened < test->count && !test->refusal) {
		int fd = perf_open(perf, &test->attrs[opened], test->cpu < 0 ? 0 : -1, test->cpu,
				   opened ? fds[0] : -1);

		if (fd < 0)
			test->refusal = -fd;
		else
			fds[opened++] = fd;
	}
	enum fit_result result = test->refusal || !opened ? FIT_REFUSED : watch(test, perf, fds[0]);

	while (opened)
		perf_close(perf, fds[--opened]);
	return result;
}

static struct perf_event_attr generic_attr(const struct perf_api *perf, uint64_t config)
{
	return perf_attr_sampling(
		perf, &(struct event){ .flags = EVENT_HARDWARE },
		&(struct event_encoding){ .type = PERF_TYPE_HARDWARE, .config = config }, 0,
		STACKS_NONE);
}

unsigned fit_test_count_counters(const struct perf_api *perf)
{
	/* Instructions come last, as they may have a fixed counter besides the general ones. */
	static const uint64_t fillers[] = { PERF_COUNT_HW_BRANCH_MISSES,
					    PERF_COUNT_HW_INSTRUCTIONS };
	struct fit_test test = { .cpu = -1 };
	unsigned counters = 0;

	test.attrs[0] = generic_attr(perf, PERF_COUNT_HW_CPU_CYCLES);
	for (size_t i = 0; i < ARRAY_SIZE(fillers) && !counters; i++) {
		for (; counters + 1 < PLAN_MAX_EVENTS; counters++) {
			test.attrs[counters + 1] = generic_attr(perf, fillers[i]);
			test.count = counters + 2;
			if (fit_test_run(&test, perf) != FIT_RUNS)
				break;
		}
	}
	return counters;
}
