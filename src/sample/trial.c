#include "trial.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "perf_attr.h"
#include "samptop/base/clock.h"
#include "samptop/os/sysfs.h"

/* The kernel shares the counters among those who don't pin them, a tick at a time. */
#define TICK_NS (4 * NS_PER_MS)
enum { WAITED_TICKS = 3, LONGER_LOAD = 8 };

/* Some tens of microseconds each. */
static const struct {
	enum known_load_kind kind;
	uint64_t steps;
} loads[] = {
	{ LOAD_COUNTED_LOOP, 10000 },
	{ LOAD_RANDOM_BRANCHES, 5000 },
	{ LOAD_FLUSHED_READS, 100 },
	{ LOAD_FRESH_READS, 10 },
};

void trial_site_enter(struct trial_site *site, const struct perf_api *perf, const char *pmu,
		      int cpu, bool only_there)
{
	struct kernel *kernel = perf->kernel;
	struct cpuset cpus = { 0 };

	*site = (struct trial_site){ perf, cpu };
	if (only_there)
		cpuset_add(&cpus, cpu);
	else if (!*pmu || !sysfs_pmu_cpus(kernel->sys, pmu, &cpus))
		cpuset_read_online(&cpus, kernel->sys, NULL);
	int pinned_cpu = kernel->ops->pin(kernel, &cpus, &site->affinity);

	site->pinned = pinned_cpu >= 0;
	site->thread_cpu = site->pinned ? pinned_cpu : *pmu ? cpu : -1;
}

void trial_site_leave(struct trial_site *site)
{
	if (site->pinned)
		site->perf->kernel->ops->unpin(site->perf->kernel, &site->affinity);
	site->pinned = false;
}

static bool runs(const struct perf_api *perf, int leader, int ticks)
{
	struct group_reading before, after;

	/* The leader ran by itself while the others were being opened. */
	perf_ioctl(perf, leader, PERF_EVENT_IOC_DISABLE, 0);
	if (!perf_read(perf, leader, &before))
		return false;
	perf_ioctl(perf, leader, PERF_EVENT_IOC_ENABLE, 0);
	for (;; ticks--) {
		if (perf_read(perf, leader, &after) && after.running_ns > before.running_ns)
			return true;
		if (!ticks)
			return false;
		perf->kernel->ops->wait(perf->kernel, NULL, 0, perf_now(perf) + TICK_NS);
	}
}

int trial_fit(const struct trial_site *site, const struct perf_event_attr *attrs, size_t count)
{
	const struct perf_api *perf = site->perf;
	bool whole = perf->rights.whole_cpus;
	int fds[PLAN_MAX_EVENTS], refusal = 0;
	size_t opened = 0;

	/* All are opened enabled, because the kernel's check leaves disabled events out. */
	while (opened < count && !refusal) {
		int fd =
			perf_open(perf, &attrs[opened], whole ? -1 : 0,
				  whole ? site->whole_cpu : site->thread_cpu, opened ? fds[0] : -1);

		if (fd < 0)
			refusal = -fd;
		else
			fds[opened++] = fd;
	}
	/* Where this thread cannot go, that a group opens is all there is to know. */
	bool can_tell = whole || site->pinned || site->thread_cpu < 0;

	/* A large group can be split, but with the smallest an event is at stake. */
	if (opened && !refusal && can_tell && !runs(perf, fds[0], count <= 2 ? WAITED_TICKS : 0))
		refusal = EBUSY;
	while (opened)
		perf_close(perf, fds[--opened]);
	return refusal;
}

static double rate_under_loads(const struct perf_api *perf, int fd, unsigned length)
{
	struct group_reading reading;

	for (size_t i = 0; i < ARRAY_SIZE(loads); i++)
		perf->kernel->ops->run_load(perf->kernel, loads[i].kind, length * loads[i].steps);
	if (!perf_read(perf, fd, &reading) || !reading.running_ns)
		return NAN;
	/* It may have been off during the very load that causes it. */
	if (!reading.members[0].value && reading.running_ns < reading.enabled_ns)
		return NAN;
	return (double)reading.members[0].value * NS_PER_S / (double)reading.running_ns;
}

double trial_rate(const struct trial_site *site, struct perf_event_attr attr, bool insist)
{
	attr.exclude_user = false;
	int fd = perf_open(site->perf, &attr, 0, site->thread_cpu, -1);

	if (fd < 0)
		return NAN;
	double rate = rate_under_loads(site->perf, fd, 1);

	if (rate == 0 && insist)
		rate = rate_under_loads(site->perf, fd, LONGER_LOAD);
	perf_close(site->perf, fd);
	return rate;
}

static struct perf_event_attr generic_attr(const struct perf_api *perf, uint64_t config)
{
	return perf_attr_sampling(
		perf, &(struct event){ .flags = EVENT_HARDWARE },
		&(struct event_encoding){ .type = PERF_TYPE_HARDWARE, .config = config }, 0, 0);
}

/* `pmu_bits` are those of a generic event's config that name the PMU. */
static unsigned count_counters(const struct trial_site *site, uint64_t pmu_bits)
{
	/* Instructions come last, as they may have a fixed counter besides the general ones. */
	static const uint64_t fillers[] = { PERF_COUNT_HW_BRANCH_MISSES,
					    PERF_COUNT_HW_INSTRUCTIONS };
	struct perf_event_attr attrs[PLAN_MAX_EVENTS];
	unsigned counters = 0;

	attrs[0] = generic_attr(site->perf, pmu_bits | PERF_COUNT_HW_CPU_CYCLES);
	for (size_t i = 0; i < ARRAY_SIZE(fillers) && !counters; i++) {
		for (; counters + 1 < PLAN_MAX_EVENTS; counters++) {
			attrs[counters + 1] = generic_attr(site->perf, pmu_bits | fillers[i]);
			if (trial_fit(site, attrs, counters + 2))
				break;
		}
	}
	return counters;
}

unsigned trial_count_counters(const struct perf_api *perf)
{
	const char *sys = perf->kernel->sys;
	AUTO(strlist_deinit) struct strlist pmus = { 0 };
	unsigned fewest = PLAN_MAX_EVENTS;

	sysfs_core_pmus(sys, &pmus);
	if (pmus.count < 2) {
		strlist_deinit(&pmus);
		strlist_add(&pmus, "");
	}
	vec_each (pmu, &pmus) {
		struct cpuset online = { 0 }, own;
		struct trial_site site;
		uint32_t type = 0;

		cpuset_read_online(&online, sys, NULL);
		if (**pmu && sysfs_pmu_type(sys, *pmu, &type) && sysfs_pmu_cpus(sys, *pmu, &own))
			cpuset_intersect(&online, &own);
		if (!cpuset_count(&online))
			continue;
		trial_site_enter(&site, perf, *pmu, cpuset_next(&online, -1), false);
		unsigned counters = count_counters(&site, (uint64_t)type << GENERIC_PMU_SHIFT);

		/* Arm's driver before Linux 6.6 goes by the CPU alone. */
		if (!counters && type)
			counters = count_counters(&site, 0);
		trial_site_leave(&site);
		fewest = MIN(fewest, counters);
	}
	return fewest == PLAN_MAX_EVENTS ? 0 : fewest;
}
