/* With the right to whole CPUs, instant events watch those: they then miss no short-lived thread,
 * and their number does not grow with the threads. Without it they go with each thread. */
#include "samptop/sample/instant_sampler.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "instant_reader.h"
#include "perf_attr.h"
#include "samptop/base/clock.h"
#include "samptop/os/procfs.h"

/* Each sample stops its thread for some 30 us. */
#define DEFAULT_HZ 250.0
#define MOST_HZ 1000.0
/* Keeps the timer out of step with the plan's, and with the tick. */
#define DETUNING 1.013
/* Of any other event, one sample in so many is instant. A reader causes a few context switches and
 * system calls itself, which must not be enough to wake it again. */
enum { THINNING = 16, RARE_THINNING = 8 };
/* Events that go with threads are opened afresh if their periods are off by this factor. */
enum { TOLERANCE = 4 };
/* Enough of the stack to reach the innermost script frame, and most others. */
enum { FLAT_STACK_BYTES = 8192, WHOLE_STACK_BYTES = 16384 };
/* Readers remember each event that they ever had, until they are started afresh. */
enum { MAX_OPENED = 1 << 18 };

struct open_event {
	int fd;
	unsigned event;
	uint32_t pid; /* 0 for a whole CPU */
};

struct instant_sampler {
	struct instant_source source;
	struct perf_api perf;
	uint64_t timer_ns;
	struct instant_handler handler;
	/* By the plan's events. The period is 0 for those that are not sampled. */
	struct perf_event_attr attrs[PLAN_MAX_EVENTS];
	struct cpuset cpus;

	struct id_list pids;
	VEC(struct instant_reader *) readers;
	VEC(struct open_event) events;
	size_t opened;
};

/* False if descriptors have run out. Half of them are left to the plan's own events. */
static bool open_events(struct instant_sampler *sampler, uint32_t pid, pid_t tid)
{
	vec_each (reader, &sampler->readers)
		for (unsigned event = 0; event < PLAN_MAX_EVENTS; event++) {
			struct perf_event_attr attr = sampler->attrs[event];

			if (!attr.sample_period)
				continue;
			if (sampler->events.count >= sampler->perf.file_limit / 2)
				return false;
			attr.context_switch &= !instant_reader_is_realtime(*reader);
			attr.inherit = attr.inherit_thread = tid >= 0;
			int fd = instant_reader_open(*reader, &attr, tid, event);

			/* Before Linux 5.13, child processes inherit events too. */
			attr.inherit_thread = 0;
			if (fd == -EINVAL && tid >= 0)
				fd = instant_reader_open(*reader, &attr, tid, event);
			if (fd == -EMFILE)
				return false;
			if (fd >= 0)
				vec_push(&sampler->events, (struct open_event){ fd, event, pid });
			sampler->opened++;
		}
	return true;
}

/* Those of one process, or with 0 all. */
static void close_events(struct instant_sampler *sampler, uint32_t pid)
{
	size_t kept = 0;

	vec_each (event, &sampler->events) {
		if (!pid || event->pid == pid)
			perf_close(&sampler->perf, event->fd);
		else
			sampler->events.items[kept++] = *event;
	}
	sampler->events.count = kept;
}

static bool open_process(struct instant_sampler *sampler, uint32_t pid)
{
	struct id_list tids = { 0 };
	bool whole = true;

	procfs_list_threads(procfs_for_our_pids(sampler->perf.kernel->proc), pid, &tids);
	vec_each (tid, &tids)
		whole = whole && open_events(sampler, pid, (pid_t)*tid);
	vec_deinit(&tids);
	return whole;
}

static void stop(struct instant_source *source)
{
	struct instant_sampler *sampler = (struct instant_sampler *)source;

	close_events(sampler, 0);
	vec_each (reader, &sampler->readers)
		instant_reader_free(*reader);
	sampler->readers.count = sampler->opened = 0;
}

static bool start(struct instant_sampler *sampler)
{
	bool whole = true;

	for (int cpu = -1; whole && (cpu = cpuset_next(&sampler->cpus, cpu)) >= 0;) {
		struct instant_reader *reader =
			instant_reader_new(&sampler->perf, cpu, sampler->handler);

		whole = reader;
		if (reader)
			vec_push(&sampler->readers, reader);
	}
	if (whole && sampler->perf.rights.whole_cpus)
		whole = open_events(sampler, 0, -1);
	else
		vec_each (pid, &sampler->pids)
			whole = whole && open_process(sampler, *pid);
	if (!whole)
		stop(&sampler->source);
	return whole;
}

static void unwatch(struct instant_source *source, uint32_t pid)
{
	struct instant_sampler *sampler = (struct instant_sampler *)source;

	vec_each (watched, &sampler->pids)
		if (*watched == pid)
			*watched = sampler->pids.items[--sampler->pids.count];
	close_events(sampler, pid);
	if (!sampler->pids.count)
		stop(source);
}

static bool watch(struct instant_source *source, uint32_t pid)
{
	struct instant_sampler *sampler = (struct instant_sampler *)source;

	vec_push(&sampler->pids, pid);
	if (!sampler->readers.count ? start(sampler)
				    : sampler->perf.rights.whole_cpus || open_process(sampler, pid))
		return true;
	unwatch(source, pid);
	return false;
}

static void make_attrs(const struct instant_sampler *sampler, const struct interval *interval,
		       struct perf_event_attr *attrs)
{
	const struct plan *plan = interval->plan;

	for (size_t lane = 0; lane < plan->lanes.count; lane++) {
		size_t index = plan->lanes.items[lane].event;
		const struct event *event = &plan->events.items[index];
		uint64_t sav = interval->lanes[lane].sav;

		if (instant_event_for(plan, index) != (int)index || !event->encoding_count)
			continue;
		attrs[index] =
			perf_attr_sampling(&sampler->perf, event, event->encodings,
					   index == plan->timer ? sampler->timer_ns
					   : sav > 1            ? sav * THINNING
								: RARE_THINNING,
					   plan->stacks ? WHOLE_STACK_BYTES : FLAT_STACK_BYTES);
		attrs[index].context_switch = index == plan->timer;
		attrs[index].wakeup_events = 1;
	}
}

static bool follow(struct instant_source *source, const struct interval *interval,
		   struct instant_handler handler)
{
	struct instant_sampler *sampler = (struct instant_sampler *)source;
	struct perf_event_attr attrs[PLAN_MAX_EVENTS] = { 0 };
	struct cpuset cpus = { 0 };
	bool whole_cpus = sampler->perf.rights.whole_cpus, other_events = false, far_off = false;

	make_attrs(sampler, interval, attrs);
	for (unsigned i = 0; i < interval->cpu_count; i++)
		cpuset_add(&cpus, interval->cpus[i]);
	for (size_t i = 0; i < PLAN_MAX_EVENTS; i++) {
		struct perf_event_attr old = sampler->attrs[i];
		uint64_t had = old.sample_period, wanted = attrs[i].sample_period;

		old.sample_period = wanted;
		other_events |= memcmp(&old, &attrs[i], sizeof old) != 0;
		far_off |= !whole_cpus && MAX(had, wanted) > TOLERANCE * MIN(had, wanted);
	}
	bool afresh = other_events || far_off || sampler->opened > MAX_OPENED ||
		      memcmp(&cpus, &sampler->cpus, sizeof cpus) != 0;

	vec_each (open, &sampler->events)
		if (whole_cpus && !afresh &&
		    attrs[open->event].sample_period != sampler->attrs[open->event].sample_period)
			perf_ioctl(&sampler->perf, open->fd, PERF_EVENT_IOC_PERIOD,
				   (uintptr_t)&attrs[open->event].sample_period);
	if (afresh)
		stop(source);
	if (afresh || whole_cpus)
		memcpy(sampler->attrs, attrs, sizeof attrs);
	sampler->cpus = cpus;
	sampler->handler = handler;
	if (afresh && sampler->pids.count)
		start(sampler);
	return other_events;
}

struct instant_source *instant_sampler_new(const struct sampler_options *options)
{
	static const struct instant_source_ops ops = { follow, watch, unwatch, stop };
	struct instant_sampler *sampler = mem_new(1, sizeof *sampler);

	sampler->source = (struct instant_source){ &ops, options->rights.whole_cpus };
	sampler->timer_ns = (uint64_t)(DETUNING * NS_PER_S /
				       (options->hz ? fmin(options->hz, MOST_HZ) : DEFAULT_HZ));
	perf_api_init(&sampler->perf, options->kernel, &options->rights);
	return &sampler->source;
}

void instant_sampler_free(struct instant_source *source)
{
	struct instant_sampler *sampler = (struct instant_sampler *)source;

	if (!sampler)
		return;
	stop(source);
	perf_api_deinit(&sampler->perf);
	vec_deinit(&sampler->pids);
	vec_deinit(&sampler->readers);
	vec_deinit(&sampler->events);
	free(sampler);
}
