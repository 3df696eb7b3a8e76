/* Building a rig and taking it down. */
#include "rig.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
/* For a CPU that is not sampled. */
#define QUIET_RING_SIZE (128 * KIB)

/* The descriptors that are left to the rest of the program: at least, and if threads abound. */
enum { SPARE_FDS = 32, AMPLE_SPARE_FDS = 512 };

static void find_groups(struct rig *rig)
{
	const struct lane *lanes = rig->plan->lanes.items;

	for (unsigned i = 0; i < rig->plan->lanes.count; i++) {
		/* A timer stands alone, because the kernel may throttle its whole group. */
		bool leads =
			!i || lanes[i].set != lanes[i - 1].set ||
			(lanes[i].set == SET_ALWAYS && rig_event(rig, i - 1)->flags & EVENT_TIMER);

		if (leads)
			vec_push(&rig->groups, (struct group){ .first_lane = i });
		rig->groups.items[rig->groups.count - 1].lane_count++;
	}
}

static void add_cpu(struct rig *rig, int number, const struct core_kind *kind)
{
	struct cpu cpu = {
		.number = number,
		.kind = kind,
		.duties = mem_new(rig->groups.count, sizeof *cpu.duties),
		.tallies = mem_new(rig->plan->lanes.count, sizeof *cpu.tallies),
	};

	for (size_t i = 0; i < rig->groups.count; i++)
		cpu.duties[i].share = 1;
	vec_push(&rig->cpus, cpu);
}

static void add_cpus(struct rig *rig)
{
	static const struct core_kind unsampled;
	const struct layout *layout = &rig->layout;

	for (int number = -1; (number = cpuset_next(&layout->cpus, number)) >= 0;)
		for (unsigned i = 0; i < layout->kind_count; i++)
			if (cpuset_has(&layout->kinds[i].cpus, number))
				add_cpu(rig, number, &layout->kinds[i]);
	rig->sampled_count = (unsigned)rig->cpus.count;
	for (int number = -1; (number = cpuset_next(&layout->online, number)) >= 0;)
		if (!cpuset_has(&layout->cpus, number))
			add_cpu(rig, number, &unsampled);
}

bool rig_runs_on(const struct rig *rig, const struct cpu *cpu, unsigned group)
{
	return group < rig->plan->set_count ? group - cpu->kind->first_set < cpu->kind->set_count
					    : cpu < rig->cpus.items + rig->sampled_count;
}

/* The descriptors for one site on every CPU, with their watchers. */
static size_t fds_per_attachment(const struct rig *rig)
{
	size_t count = rig->cpus.count;

	vec_each (cpu, &rig->cpus)
		for (unsigned i = 0; i < rig->groups.count; i++)
			count += rig_runs_on(rig, cpu, i) ? rig->groups.items[i].lane_count : 0;
	return count;
}

static size_t fds_needed(const struct rig *rig)
{
	return fds_per_attachment(rig) + SPARE_FDS +
	       (rig->host->rights.whole_cpus ? 0 : rig->cpus.count);
}

static bool too_many_files(const struct rig *rig, size_t needed, struct error *err)
{
	errno = EMFILE;
	return error_set(err,
			 "sampling these events on %zu CPUs needs %zu open files, and the limit is "
			 "%" PRIu64
			 "\nRaise it with `ulimit -n %zu`, or ask for fewer events or CPUs (-C).",
			 rig->cpus.count, needed, rig->host->file_limit, needed);
}

static bool cannot_open(const struct rig *rig, const char *name, int cpu, int cause,
			struct error *err)
{
	errno = cause;
	/* The rig before this one is still open. */
	if (cause == EMFILE)
		return too_many_files(rig, rig->host->file_limit + fds_needed(rig), err);
	return error_set(err, "cannot sample %s on CPU %d: %s; `samptop doctor` may tell why", name,
			 cpu, strerror(cause));
}

/* Without root, all rings of a user share about 512 KiB for each CPU, and a second rig must fit. */
static size_t wanted_ring_size(const struct rig *rig)
{
	static const size_t sizes[] = {
		[STACKS_NONE] = 512 * KIB,
		[STACKS_FP] = 2 * MIB,
		[STACKS_DWARF] = 8 * MIB,
	};
	size_t size = sizes[rig->plan->stacks];

	if (rig->cpus.count > 8 || !rig->host->rights.whole_cpus)
		size /= 2;
	while (size * rig->sampled_count > 128 * MIB && size > 256 * KIB)
		size /= 2;
	return size;
}

/* 0, or a negative errno and the CPU that it concerns. */
static int try_rings(struct rig *rig, size_t size, int *failed_cpu)
{
	const struct host *host = rig->host;
	bool whole = host->rights.whole_cpus;
	int status = 0;

	for (size_t i = 0; i < rig->cpus.count && !status; i++) {
		*failed_cpu = rig->cpus.items[i].number;
		status = ring_open(
			&rig->cpus.items[i].ring, host,
			whole ? host_watcher_attr(host) : host_dummy_attr(host),
			whole ? -1 : getpid(), *failed_cpu,
			i < rig->sampled_count || size < QUIET_RING_SIZE ? size : QUIET_RING_SIZE);
	}
	if (status)
		vec_each (cpu, &rig->cpus)
			ring_close(&cpu->ring, host);
	return status;
}

static bool open_rings(struct rig *rig, struct error *err)
{
	size_t size = wanted_ring_size(rig);
	size_t least = 2 * host_sample_bytes(rig->plan->stacks);
	int status, cpu = 0;

	if (least < (size_t)sysconf(_SC_PAGESIZE))
		least = (size_t)sysconf(_SC_PAGESIZE);
	while ((status = try_rings(rig, size, &cpu)) == -ENOBUFS && size / 2 >= least)
		size /= 2;
	if (status == -ENOBUFS)
		return error_set(
			err,
			"cannot lock %zu KiB of memory for each of %zu CPUs' samples\n"
			"Raise the limit with `ulimit -l`, or end this user's other profilers.",
			size / KIB, rig->cpus.count);
	if (status)
		return cannot_open(rig, "tasks", cpu, -status, err);
	rig->fd_count = rig->cpus.count;
	return true;
}

struct rig *rig_new(const struct layout *layout, const struct host *host, struct closer *closer,
		    struct error *err)
{
	struct rig *rig = mem_new(1, sizeof *rig);

	*rig = (struct rig){ host, closer, *layout, layout->plan };
	keyset_init(&rig->ids, sizeof(uint64_t), sizeof(struct lane_id));
	find_groups(rig);
	add_cpus(rig);
	if (fds_needed(rig) > host->file_limit)
		too_many_files(rig, fds_needed(rig), err);
	else if (open_rings(rig, err))
		return rig;
	rig_free(rig);
	return NULL;
}

void rig_preset(struct rig *rig, const uint64_t *savs)
{
	vec_each (cpu, &rig->cpus)
		for (size_t i = 0; i < rig->plan->lanes.count; i++)
			cpu->tallies[i].period = savs[rig->plan->lanes.items[i].event];
}

/* Members go before their leader, which would leave them running by themselves. */
static void close_site(struct rig *rig, struct site *site)
{
	for (unsigned lane = (unsigned)rig->plan->lanes.count; lane--;) {
		int fd = site->lanes[lane].fd;

		if (fd < 0)
			continue;
		rig->fd_count--;
		if (rig_event(rig, lane)->encodings[0].type == PERF_TYPE_TRACEPOINT) {
			host_ioctl(rig->host, fd, PERF_EVENT_IOC_DISABLE, 0);
			closer_add(rig->closer, fd);
		} else {
			host_close(rig->host, fd);
		}
	}
	rig->fd_count -= site->watcher_fd >= 0;
	host_close(rig->host, site->watcher_fd);
	free(site->lanes);
}

void rig_free(struct rig *rig)
{
	if (!rig)
		return;
	vec_each (cpu, &rig->cpus) {
		vec_each (site, &cpu->sites)
			close_site(rig, site);
		vec_deinit(&cpu->sites);
		ring_close(&cpu->ring, rig->host);
		free(cpu->duties);
		free(cpu->tallies);
	}
	vec_deinit(&rig->cpus);
	vec_deinit(&rig->groups);
	keyset_deinit(&rig->ids);
	plan_unref(rig->plan);
	free(rig);
}

/* Opens an event that writes to a CPU's ring. Returns 0 or a negative errno; `*fd` is set if the
 * event is open. */
static int open_into_ring(struct rig *rig, const struct cpu *cpu, pid_t tid,
			  struct perf_event_attr attr, int leader_fd, int *fd)
{
	attr.inherit = tid >= 0;
	int opened = host_open(rig->host, &attr, tid, cpu->number, leader_fd);

	if (opened < 0)
		return opened;
	*fd = opened;
	rig->fd_count++;
	return host_ioctl(rig->host, opened, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)cpu->ring.fd);
}

static bool open_group(struct rig *rig, const struct cpu *cpu, struct site *site, unsigned index,
		       struct error *err)
{
	const struct group *group = &rig->groups.items[index];
	const int *leader_fd = &site->lanes[group->first_lane].fd;

	for (unsigned i = 0; i < group->lane_count; i++) {
		unsigned lane = group->first_lane + i;
		const struct event *event = rig_event(rig, lane);
		struct perf_event_attr attr =
			host_event_attr(rig->host, event, planner_encoding(event, cpu->kind),
					cpu->tallies[lane].period, rig->plan->stacks);
		int *fd = &site->lanes[lane].fd;
		uint64_t id = 0;

		/* Only the leader is ever switched: switching the members too loses events. */
		attr.disabled = i == 0;
		int status = open_into_ring(rig, cpu, site->tid, attr, *leader_fd, fd);

		if (!status)
			status = host_ioctl(rig->host, *fd, PERF_EVENT_IOC_ID, (uintptr_t)&id);
		if (status)
			return cannot_open(rig, event->name, cpu->number, -status, err);
		uint32_t slot = keyset_add(&rig->ids, &id, NULL);

		*(struct lane_id *)keyset_item(&rig->ids, slot) =
			(struct lane_id){ id, lane, index };
	}
	if (cpu->duties[index].on)
		host_ioctl(rig->host, *leader_fd, PERF_EVENT_IOC_ENABLE, 0);
	return true;
}

/* Adds a site even if it fails. */
static bool open_site(struct rig *rig, struct cpu *cpu, pid_t tid, struct error *err)
{
	vec_push(&cpu->sites,
		 (struct site){ tid, -1,
				mem_new(rig->plan->lanes.count, sizeof(struct site_lane)) });
	struct site *site = &cpu->sites.items[cpu->sites.count - 1];

	for (size_t i = 0; i < rig->plan->lanes.count; i++)
		site->lanes[i].fd = -1;
	int status = tid < 0 ? 0
			     : open_into_ring(rig, cpu, tid, host_watcher_attr(rig->host), -1,
					      &site->watcher_fd);

	if (status)
		return cannot_open(rig, "tasks", cpu->number, -status, err);
	for (unsigned i = 0; i < rig->groups.count; i++)
		if (rig_runs_on(rig, cpu, i) && !open_group(rig, cpu, site, i, err))
			return false;
	return true;
}

/* Every CPU has its sites in the same order. */
static void remove_sites(struct rig *rig, size_t index)
{
	vec_each (cpu, &rig->cpus) {
		if (index >= cpu->sites.count)
			continue;
		close_site(rig, &cpu->sites.items[index]);
		cpu->sites.items[index] = cpu->sites.items[--cpu->sites.count];
	}
}

bool rig_attach(struct rig *rig, pid_t tid, struct error *err)
{
	size_t index = rig->cpus.items[0].sites.count;
	size_t needed = 2 * (rig->fd_count + fds_per_attachment(rig)) + AMPLE_SPARE_FDS;

	/* Threads get half of the descriptors, so that the next rig can be built. */
	if (index && needed > rig->host->file_limit)
		return too_many_files(rig, needed, err);
	vec_each (cpu, &rig->cpus) {
		if (open_site(rig, cpu, tid, err))
			continue;
		int cause = errno;

		remove_sites(rig, index);
		errno = cause;
		return false;
	}
	return true;
}

void rig_release_dead(struct rig *rig)
{
	const struct cpu *cpu = rig->cpus.items;
	size_t count = cpu->sites.count;
	AUTO_FREE struct pollfd *watchers = mem_new(count, sizeof *watchers);

	for (size_t i = 0; i < count; i++)
		watchers[i].fd = cpu->sites.items[i].watcher_fd;
	if (rig->host->kernel->ops->wait(rig->host->kernel, watchers, count, 0) <= 0)
		return;
	while (count--)
		if (watchers[count].revents & POLLHUP)
			remove_sites(rig, count);
}
