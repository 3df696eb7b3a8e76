#include "evlist.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "perf_attr.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
/* For a CPU that is not sampled. */
#define UNSAMPLED_RING_SIZE (128 * KIB)

/* A ring holds so many copies of the stack, unless they are very large. */
enum { RING_SAMPLES = 512 };
/* The descriptors that are left to the rest of the program: at least, and if threads abound. */
enum { SPARE_FDS = 32, AMPLE_SPARE_FDS = 512 };

static void find_groups(struct evlist *evlist)
{
	const struct lane *lanes = evlist->plan->lanes.items;

	for (unsigned i = 0; i < evlist->plan->lanes.count; i++) {
		/* A timer stands alone, because the kernel may throttle its whole group. */
		bool leads = !i || lanes[i].set != lanes[i - 1].set ||
			     (lanes[i].set == SET_ALWAYS &&
			      evlist_event(evlist, i - 1)->flags & EVENT_TIMER);

		if (leads)
			vec_push(&evlist->groups, (struct perf_group){ .first_lane = i });
		evlist->groups.items[evlist->groups.count - 1].lane_count++;
	}
}

static void add_cpu(struct evlist *evlist, int number, const struct core_sets *kind)
{
	struct evlist_cpu cpu = {
		.number = number,
		.kind = kind,
		.clocks = mem_new(evlist->groups.count, sizeof *cpu.clocks),
		.lanes = mem_new(evlist->plan->lanes.count, sizeof *cpu.lanes),
	};

	for (size_t i = 0; i < evlist->groups.count; i++)
		cpu.clocks[i].share = 1;
	vec_push(&evlist->cpus, cpu);
}

static void add_cpus(struct evlist *evlist)
{
	static const struct core_sets unsampled;
	const struct placement *placement = &evlist->placement;

	for (int number = -1; (number = cpuset_next(&placement->cpus, number)) >= 0;)
		for (unsigned i = 0; i < placement->kind_count; i++)
			if (cpuset_has(&placement->kinds[i].cpus, number))
				add_cpu(evlist, number, &placement->kinds[i]);
	evlist->sampled_count = (unsigned)evlist->cpus.count;
	for (int number = -1; (number = cpuset_next(&placement->online, number)) >= 0;)
		if (!cpuset_has(&placement->cpus, number))
			add_cpu(evlist, number, &unsampled);
}

bool evlist_has_group(const struct evlist *evlist, const struct evlist_cpu *cpu, unsigned group)
{
	return group < evlist->plan->set_count ? group - cpu->kind->first_set < cpu->kind->set_count
					       : cpu < evlist->cpus.items + evlist->sampled_count;
}

/* The descriptors for one attachment on every CPU, with their tracking events. */
static size_t fds_per_attachment(const struct evlist *evlist)
{
	size_t count = evlist->cpus.count;

	vec_each (cpu, &evlist->cpus)
		for (unsigned i = 0; i < evlist->groups.count; i++)
			count += evlist_has_group(evlist, cpu, i)
					 ? evlist->groups.items[i].lane_count
					 : 0;
	return count;
}

static size_t fds_needed(const struct evlist *evlist)
{
	return fds_per_attachment(evlist) + SPARE_FDS +
	       (evlist->perf->rights.whole_cpus ? 0 : evlist->cpus.count);
}

static bool too_many_files(const struct evlist *evlist, size_t needed, struct error *err)
{
	errno = EMFILE;
	return error_set(err,
			 "sampling these events on %zu CPUs needs %zu open files, and the limit is "
			 "%" PRIu64
			 "\nRaise it with `ulimit -n %zu`, or ask for fewer events or CPUs (-C).",
			 evlist->cpus.count, needed, evlist->perf->file_limit, needed);
}

static bool cannot_open(const struct evlist *evlist, const char *name, int cpu, int cause,
			struct error *err)
{
	errno = cause;
	/* The old evlist is still open. */
	if (cause == EMFILE)
		return too_many_files(evlist, evlist->perf->file_limit + fds_needed(evlist), err);
	return error_set(err, "cannot sample %s on CPU %d: %s; `samptop doctor` may tell why", name,
			 cpu, strerror(cause));
}

/* Without root, all rings of a user share about 512 KiB for each CPU, and there are twice as many
 * while a plan changes. */
static size_t wanted_ring_size(const struct evlist *evlist)
{
	size_t size = evlist->stack_bytes ? 2 * MIB : 512 * KIB;

	while (size < RING_SAMPLES * (size_t)evlist->stack_bytes && size < 16 * MIB)
		size *= 2;
	if (evlist->cpus.count > 8 || !evlist->perf->rights.whole_cpus)
		size /= 2;
	while (size * evlist->sampled_count > 128 * MIB && size > 256 * KIB)
		size /= 2;
	return size;
}

/* 0, or a negative errno and the CPU that it concerns. */
static int try_rings(struct evlist *evlist, size_t size, int *failed_cpu)
{
	const struct perf_api *perf = evlist->perf;
	bool whole = perf->rights.whole_cpus;
	int status = 0;

	for (size_t i = 0; i < evlist->cpus.count && !status; i++) {
		*failed_cpu = evlist->cpus.items[i].number;
		status = ring_open(&evlist->cpus.items[i].ring, perf,
				   whole ? perf_attr_tracking(perf) : perf_attr_dummy(perf),
				   whole ? -1 : getpid(), *failed_cpu,
				   i < evlist->sampled_count || size < UNSAMPLED_RING_SIZE
					   ? size
					   : UNSAMPLED_RING_SIZE);
	}
	if (status)
		vec_each (cpu, &evlist->cpus)
			ring_close(&cpu->ring, perf);
	return status;
}

static bool open_rings(struct evlist *evlist, struct error *err)
{
	size_t size = wanted_ring_size(evlist);
	size_t least = MAX(2 * perf_attr_sample_bytes(evlist->stack_bytes), (size_t)getpagesize());
	int status, cpu = 0;

	while ((status = try_rings(evlist, size, &cpu)) == -ENOBUFS && size / 2 >= least)
		size /= 2;
	if (status == -ENOBUFS)
		return error_set(
			err,
			"cannot lock %zu KiB of memory for each of %zu CPUs' samples\n"
			"Raise the limit with `ulimit -l`, or end this user's other profilers.",
			size / KIB, evlist->cpus.count);
	if (status)
		return cannot_open(evlist, "tasks", cpu, -status, err);
	evlist->fd_count = evlist->cpus.count;
	return true;
}

struct evlist *evlist_new(const struct placement *placement, const struct perf_api *perf,
			  uint32_t stack_bytes, struct error *err)
{
	struct evlist *evlist = mem_new(1, sizeof *evlist);

	*evlist = (struct evlist){ perf, *placement, placement->plan, stack_bytes };
	keyset_init(&evlist->ids, sizeof(uint64_t), sizeof(struct lane_id));
	find_groups(evlist);
	add_cpus(evlist);
	if (fds_needed(evlist) > perf->file_limit)
		too_many_files(evlist, fds_needed(evlist), err);
	else if (open_rings(evlist, err))
		return evlist;
	evlist_free(evlist);
	return NULL;
}

bool evlist_set_note(struct evlist *evlist, const char *topic, const char *note)
{
	struct plan *old = evlist->plan;
	bool noted = false;

	vec_each (known, &old->notes)
		noted |= strstr(*known, topic) != NULL;
	if (noted == (note != NULL))
		return false;
	struct plan *plan = evlist->plan = evlist->placement.plan = plan_copy_request(old);

	plan->set_count = old->set_count;
	vec_each (lane, &old->lanes)
		vec_push(&plan->lanes, *lane);
	strlist_deinit(&plan->notes);
	if (note)
		strlist_add(&plan->notes, note);
	vec_each (known, &old->notes)
		if (!strstr(*known, topic))
			strlist_add(&plan->notes, *known);
	plan_unref(old);
	return true;
}

void evlist_preset_periods(struct evlist *evlist, const uint64_t *savs)
{
	vec_each (cpu, &evlist->cpus)
		for (size_t i = 0; i < evlist->plan->lanes.count; i++)
			cpu->lanes[i].period = savs[evlist->plan->lanes.items[i].event];
}

/* Members go before their leader, which would leave them running by themselves. */
static void close_attachment(struct evlist *evlist, struct attachment *attachment)
{
	for (unsigned lane = (unsigned)evlist->plan->lanes.count; lane--;) {
		int fd = attachment->lanes[lane].fd;

		if (fd < 0)
			continue;
		evlist->fd_count--;
		if (evlist_event(evlist, lane)->encodings[0].type == PERF_TYPE_TRACEPOINT) {
			perf_ioctl(evlist->perf, fd, PERF_EVENT_IOC_DISABLE, 0);
			async_close_add(evlist->perf->async_close, fd);
		} else {
			perf_close(evlist->perf, fd);
		}
	}
	evlist->fd_count -= attachment->tracking_fd >= 0;
	perf_close(evlist->perf, attachment->tracking_fd);
	free(attachment->lanes);
}

void evlist_free(struct evlist *evlist)
{
	if (!evlist)
		return;
	vec_each (cpu, &evlist->cpus) {
		vec_each (attachment, &cpu->attachments)
			close_attachment(evlist, attachment);
		vec_deinit(&cpu->attachments);
		ring_close(&cpu->ring, evlist->perf);
		free(cpu->clocks);
		free(cpu->lanes);
	}
	vec_deinit(&evlist->cpus);
	vec_deinit(&evlist->groups);
	keyset_deinit(&evlist->ids);
	plan_unref(evlist->plan);
	free(evlist);
}

/* Opens an event that writes to a CPU's ring. Returns 0 or a negative errno; `*fd` is set if the
 * event is open. */
static int open_into_ring(struct evlist *evlist, const struct evlist_cpu *cpu, pid_t tid,
			  struct perf_event_attr attr, int leader_fd, int *fd)
{
	attr.inherit = tid >= 0;
	int opened = perf_open(evlist->perf, &attr, tid, cpu->number, leader_fd);

	if (opened < 0)
		return opened;
	*fd = opened;
	evlist->fd_count++;
	return perf_ioctl(evlist->perf, opened, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)cpu->ring.fd);
}

static bool open_group(struct evlist *evlist, const struct evlist_cpu *cpu,
		       struct attachment *attachment, unsigned index, struct error *err)
{
	const struct perf_group *group = &evlist->groups.items[index];
	const int *leader_fd = &attachment->lanes[group->first_lane].fd;

	for (unsigned i = 0; i < group->lane_count; i++) {
		unsigned lane = group->first_lane + i;
		const struct event *event = evlist_event(evlist, lane);
		struct perf_event_attr attr =
			perf_attr_sampling(evlist->perf, event, planner_encoding(event, cpu->kind),
					   cpu->lanes[lane].period, evlist->stack_bytes);
		int *fd = &attachment->lanes[lane].fd;
		uint64_t id = 0;

		if (evlist->plan->stacks == STACKS_NONE)
			perf_attr_omit_callers(evlist->perf, &attr);
		/* Only the leader is ever switched: switching the members too loses events. */
		attr.disabled = i == 0;
		int status = open_into_ring(evlist, cpu, attachment->tid, attr, *leader_fd, fd);

		if (!status)
			status = perf_ioctl(evlist->perf, *fd, PERF_EVENT_IOC_ID, (uintptr_t)&id);
		if (status)
			return cannot_open(evlist, event->name, cpu->number, -status, err);
		uint32_t slot = keyset_add(&evlist->ids, &id, NULL);

		*(struct lane_id *)keyset_item(&evlist->ids, slot) =
			(struct lane_id){ id, lane, index };
	}
	if (cpu->clocks[index].on)
		perf_ioctl(evlist->perf, *leader_fd, PERF_EVENT_IOC_ENABLE, 0);
	return true;
}

/* Adds an attachment even if it fails. */
static bool open_attachment(struct evlist *evlist, struct evlist_cpu *cpu, pid_t tid,
			    struct error *err)
{
	vec_push(&cpu->attachments, (struct attachment){ tid, -1,
							 mem_new(evlist->plan->lanes.count,
								 sizeof(struct attached_event)) });
	struct attachment *attachment = &cpu->attachments.items[cpu->attachments.count - 1];

	for (size_t i = 0; i < evlist->plan->lanes.count; i++)
		attachment->lanes[i].fd = -1;
	int status = tid < 0 ? 0
			     : open_into_ring(evlist, cpu, tid, perf_attr_tracking(evlist->perf),
					      -1, &attachment->tracking_fd);

	if (status)
		return cannot_open(evlist, "tasks", cpu->number, -status, err);
	for (unsigned i = 0; i < evlist->groups.count; i++)
		if (evlist_has_group(evlist, cpu, i) &&
		    !open_group(evlist, cpu, attachment, i, err))
			return false;
	return true;
}

/* Every CPU has its attachments in the same order. */
static void remove_attachments(struct evlist *evlist, size_t index)
{
	vec_each (cpu, &evlist->cpus) {
		if (index >= cpu->attachments.count)
			continue;
		close_attachment(evlist, &cpu->attachments.items[index]);
		cpu->attachments.items[index] = cpu->attachments.items[--cpu->attachments.count];
	}
}

bool evlist_attach(struct evlist *evlist, pid_t tid, struct error *err)
{
	size_t index = evlist->cpus.items[0].attachments.count;
	size_t needed = 2 * (evlist->fd_count + fds_per_attachment(evlist)) + AMPLE_SPARE_FDS;

	/* Threads get half of the descriptors, so that the next evlist can be opened. */
	if (index && needed > evlist->perf->file_limit)
		return too_many_files(evlist, needed, err);
	vec_each (cpu, &evlist->cpus) {
		if (open_attachment(evlist, cpu, tid, err))
			continue;
		int cause = errno;

		remove_attachments(evlist, index);
		errno = cause;
		return false;
	}
	return true;
}

void evlist_release_dead(struct evlist *evlist)
{
	const struct evlist_cpu *cpu = evlist->cpus.items;
	size_t count = cpu->attachments.count;
	AUTO_FREE struct pollfd *polled = mem_new(count, sizeof *polled);

	for (size_t i = 0; i < count; i++)
		polled[i].fd = cpu->attachments.items[i].tracking_fd;
	if (evlist->perf->kernel->ops->wait(evlist->perf->kernel, polled, count, 0) <= 0)
		return;
	while (count--)
		if (polled[count].revents & POLLHUP)
			remove_attachments(evlist, count);
}
