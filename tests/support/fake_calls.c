/* The fake kernel's system calls, with the refusals of a real one. */
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "fake_pmu.h"
#include "samptop/base/mem.h"

/* A call that interrupts another CPU, and any other, as measured in a virtual machine. */
#define REMOTE_CALL_NS (18 * NS_PER_US)
#define LOCAL_CALL_NS (2 * NS_PER_US)

static struct fake *enter(struct kernel *kernel, uint64_t cost_ns)
{
	struct fake *fake = (struct fake *)kernel;

	pthread_mutex_lock(&fake->lock);
	fake->stats.calls_ns += cost_ns;
	if (cost_ns)
		fake_advance(fake, fake->now_ns + cost_ns);
	return fake;
}

static void leave(struct fake **fake)
{
	pthread_mutex_unlock(&(*fake)->lock);
}

static struct fake_event *event_of(const struct fake *fake, int fd)
{
	size_t index = (size_t)fd - FAKE_FIRST_FD;

	return index < fake->events.count ? fake->events.items[index] : NULL;
}

static int check_rights(const struct fake_machine *machine, const struct perf_event_attr *attr,
			pid_t pid)
{
	int allowed_up_to = pid < 0 ? 0 : attr->exclude_kernel ? 2 : 1;
	unsigned needed = attr->read_format & PERF_FORMAT_LOST ? 600
			  : attr->build_id                     ? 512
			  : attr->ksymbol                      ? 501
							       : 0;

	if (machine->refusal)
		return machine->refusal;
	if (machine->version < needed)
		return EINVAL;
	return machine->unprivileged && machine->paranoid > allowed_up_to ? EACCES : 0;
}

static int check_event(struct fake *fake, struct fake_event *event, pid_t pid)
{
	int refusal = check_rights(&fake->machine, &event->attr, pid);

	if (refusal)
		return refusal;
	if (fake->machine.file_limit && fake->stats.open_fds >= fake->machine.file_limit)
		return EMFILE;
	if (!event->leader || event->leader->cpu != event->cpu ||
	    event->leader->tid != event->tid || (pid < 0 && event->any_cpu))
		return EINVAL;
	if (pid < 0 && !event->cpu->online)
		return ENODEV;
	return event->hardware ? fake_pmu_accept(fake, event) : 0;
}

static int fake_open(struct kernel *kernel, const struct perf_event_attr *attr, pid_t pid, int cpu,
		     int group_fd)
{
	AUTO(leave) struct fake *fake = enter(kernel, REMOTE_CALL_NS);

	if (cpu >= (int)fake->machine.cpus)
		return -EINVAL;
	struct fake_event *event = mem_new(1, sizeof *event);
	enum fake_owner owner = pid < 0 ? FAKE_OF_CPU : pid ? FAKE_OF_THREAD : FAKE_OF_CALLER;
	struct fake_cpu *home =
		cpu < 0 ? fake_cpu_of(fake, owner, (uint32_t)pid) : &fake->cpus[cpu];

	*event = (struct fake_event){
		.attr = *attr,
		.id = fake->events.count + 1,
		.source = fake_find_source(fake, attr->type, attr->config),
		.hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT,
		.owner = owner,
		.tid = pid < 0 ? 0 : (uint32_t)pid,
		.cpu = home ? home : fake->cpus,
		.any_cpu = cpu < 0,
		.turn = ++fake->last_turn,
		.leader = group_fd < 0 ? event : event_of(fake, group_fd),
		.enabled = !attr->disabled,
		.left = (double)attr->sample_period,
	};
	int refusal = check_event(fake, event, pid);

	if (refusal) {
		free(event);
		return -refusal;
	}
	fake->stats.harmful_calls += attr->pinned || attr->sample_type & PERF_SAMPLE_PERIOD;
	fake->stats.open_fds++;
	fake_update_counts(event->cpu, fake->now_ns);
	vec_push(&event->cpu->events, event);
	fake_schedule(fake, event->cpu);
	vec_push(&fake->events, event);
	return FAKE_FIRST_FD + (int)fake->events.count - 1;
}

/* It costs no time, because it may be called from a thread that no test waits for. */
static void fake_close(struct kernel *kernel, int fd)
{
	AUTO(leave) struct fake *fake = enter(kernel, 0);
	struct fake_event *event = event_of(fake, fd);
	struct fake_cpu *cpu = event->cpu;

	fake->stats.open_fds--;
	fake->stats.slow_closes += event->attr.type == PERF_TYPE_TRACEPOINT &&
				   fake->stats.wake_ups &&
				   pthread_equal(fake->waiter, pthread_self());
	fake_update_counts(cpu, fake->now_ns);
	for (size_t i = cpu->events.count; i--;) {
		struct fake_event *child = cpu->events.items[i];

		if (child->parent == event) {
			fake_unlink(child);
			free(child);
		}
	}
	fake_unlink(event);
	fake_schedule(fake, cpu);
	free(TAKE(fake->events.items[fd - FAKE_FIRST_FD]));
}

static int control(struct fake *fake, struct fake_event *event, unsigned long request,
		   uintptr_t argument)
{
	switch (request) {
	case PERF_EVENT_IOC_ENABLE:
	case PERF_EVENT_IOC_DISABLE:
		fake->stats.switches++;
		fake->stats.harmful_calls += argument != 0;
		vec_each (other, &event->cpu->events)
			if (*other == event || (*other)->parent == event)
				(*other)->enabled = request == PERF_EVENT_IOC_ENABLE;
		return 0;
	case PERF_EVENT_IOC_PERIOD: {
		uint64_t period = *(const uint64_t *)argument;

		fake->stats.period_changes++;
		fake->stats.harmful_calls += event->running || period == event->attr.sample_period;
		event->attr.sample_period = period;
		event->left = (double)period;
		return period ? 0 : -EINVAL;
	}
	case PERF_EVENT_IOC_ID:
		*(uint64_t *)argument = event->id;
		return 0;
	case PERF_EVENT_IOC_SET_OUTPUT: {
		const struct fake_event *owner = event_of(fake, (int)argument);

		if (!owner || !owner->ring || owner->cpu != event->cpu ||
		    owner->attr.clockid != event->attr.clockid)
			return -EINVAL;
		event->ring = owner->ring;
		return 0;
	}
	default:
		return -ENOTTY;
	}
}

static int fake_ioctl(struct kernel *kernel, int fd, unsigned long request, uintptr_t argument)
{
	bool remote = request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE;
	AUTO(leave) struct fake *fake = enter(kernel, remote ? REMOTE_CALL_NS : LOCAL_CALL_NS);
	struct fake_event *event = event_of(fake, fd);

	if (!event) {
		fake->stats.harmful_calls++;
		return -EBADF;
	}
	fake_update_counts(event->cpu, fake->now_ns);
	int status = control(fake, event, request, argument);

	fake_schedule(fake, event->cpu);
	return status;
}

/* With what its living children have counted. */
static struct fake_event with_children(const struct fake_event *event)
{
	struct fake_event sum = *event;

	vec_each (child, &event->cpu->events) {
		if ((*child)->parent != event)
			continue;
		sum.count += (*child)->count;
		sum.enabled_ns += (*child)->enabled_ns;
		sum.running_ns += (*child)->running_ns;
	}
	return sum;
}

/* An idle CPU wakes up to be read. */
static void count_wake_up(const struct fake *fake, struct fake_event *event)
{
	enum fake_meaning meaning = event->source->meaning;

	if (event->running && !event->cpu->busy && fake->machine.fault != FAKE_COUNTS_NOTHING &&
	    (meaning == FAKE_CYCLES || meaning == FAKE_INSTRUCTIONS))
		event->count += 100 * event->source->gain;
}

static ssize_t fake_read(struct kernel *kernel, int fd, void *buffer, size_t size)
{
	AUTO(leave) struct fake *fake = enter(kernel, LOCAL_CALL_NS);
	const struct fake_event *event = event_of(fake, fd);
	uint64_t words[256];
	size_t count = 1;

	if (!event)
		return -EBADF;
	if (event->running) {
		fake->stats.calls_ns += REMOTE_CALL_NS;
		fake_advance(fake, fake->now_ns + REMOTE_CALL_NS);
	}
	fake_update_counts(event->cpu, fake->now_ns);
	vec_each (member, &event->cpu->events)
		if ((*member)->leader == event->leader)
			count_wake_up(fake, *member);
	uint64_t format = event->attr.read_format;
	bool group = format & PERF_FORMAT_GROUP;
	struct fake_event sum = with_children(group ? event->leader : event);

	words[0] = group ? 0 : (uint64_t)sum.count;
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		words[count++] = sum.enabled_ns;
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		words[count++] = sum.running_ns;
	vec_each (member, &event->cpu->events) {
		if (group ? (*member)->leader != event->leader : *member != event)
			continue;
		if (group) {
			words[0]++;
			words[count++] = (uint64_t)with_children(*member).count;
		}
		if (format & PERF_FORMAT_ID)
			words[count++] = (*member)->id;
		if (format & PERF_FORMAT_LOST)
			words[count++] = (*member)->lost;
	}
	if (count * sizeof *words > size)
		return -ENOSPC;
	memcpy(buffer, words, count * sizeof *words);
	return (ssize_t)(count * sizeof *words);
}

static int fake_map_ring(struct kernel *kernel, int fd, size_t size, void **memory)
{
	AUTO(leave) struct fake *fake = enter(kernel, LOCAL_CALL_NS);
	struct fake_event *owner = event_of(fake, fd);
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE), limit = fake->machine.lockable_bytes;

	if (size <= page_size || __builtin_popcountll(size - page_size) != 1)
		return -EINVAL;
	if (owner->any_cpu && owner->attr.inherit)
		return -EINVAL;
	if (limit && fake->stats.locked_bytes + size > limit)
		return -EPERM;
	fake->stats.locked_bytes += size;
	*memory = mem_new(1, size);
	owner->ring = mem_new(1, sizeof *owner->ring);
	*owner->ring = (struct fake_ring){ *memory, (char *)*memory + page_size, size - page_size,
					   owner->attr.wakeup_watermark };
	vec_push(&fake->rings, owner->ring);
	return 0;
}

static void fake_unmap_ring(struct kernel *kernel, void *memory, size_t size)
{
	AUTO(leave) struct fake *fake = enter(kernel, LOCAL_CALL_NS);

	fake->stats.locked_bytes -= size;
	vec_each (ring, &fake->rings)
		if ((*ring)->page == memory)
			free(TAKE((*ring)->page));
}

static int poll_rings(const struct fake *fake, struct pollfd *fds, size_t count)
{
	int ready = 0;

	for (size_t i = 0; i < count; i++) {
		const struct fake_event *event = event_of(fake, fds[i].fd);

		fds[i].revents = 0;
		if (event && event->ring && event->ring->wakes) {
			event->ring->wakes = false;
			fds[i].revents = POLLIN;
			ready++;
		}
	}
	return ready;
}

/* Sleeps until time may go on, or until the first descriptor, a real one, is readable. */
static int park(struct fake *fake, struct pollfd *real)
{
	struct pollfd fds[] = { *real, { fake->resume_fd, POLLIN } };
	eventfd_t count;

	eventfd_read(fake->resume_fd, &count);
	fake->parked = true;
	pthread_cond_signal(&fake->has_parked);
	pthread_mutex_unlock(&fake->lock);
	poll(fds, ARRAY_SIZE(fds), -1);
	pthread_mutex_lock(&fake->lock);
	real->revents = fds[0].revents;
	return real->revents != 0;
}

static int fake_wait(struct kernel *kernel, struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	AUTO(leave) struct fake *fake = enter(kernel, 0);
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool may_park = count && fds[0].fd < FAKE_FIRST_FD;
	int ready;

	if (may_park) {
		fake->waiter = pthread_self();
		fake->stats.wake_ups++;
	}
	while (!(ready = poll_rings(fake, fds, count)) && fake->now_ns < deadline_ns) {
		uint64_t until_ns = fake->now_ns + NS_PER_MS;

		if (until_ns > deadline_ns)
			until_ns = deadline_ns;
		if (may_park && until_ns > fake->run_until_ns)
			until_ns = fake->run_until_ns;
		if (until_ns > fake->now_ns)
			fake_advance(fake, until_ns);
		else if ((ready = park(fake, fds)))
			break;
	}
	fake->stats.simulation_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	return ready;
}

static uint64_t fake_now(struct kernel *kernel)
{
	AUTO(leave) struct fake *fake = enter(kernel, 0);

	return fake->now_ns;
}

static uint64_t fake_own_time(struct kernel *kernel)
{
	AUTO(leave) struct fake *fake = enter(kernel, 0);

	return fake->stats.calls_ns;
}

static uint64_t fake_raise_file_limit(struct kernel *kernel)
{
	unsigned limit = ((struct fake *)kernel)->machine.file_limit;

	return limit ? limit : UINT32_MAX;
}

static void move_caller(struct fake *fake, int cpu)
{
	fake_update_all(fake);
	fake->own_cpu = &fake->cpus[cpu];
	fake_schedule_all(fake);
}

static int fake_pin(struct kernel *kernel, const struct cpuset *cpus, struct cpuset *before)
{
	AUTO(leave) struct fake *fake = enter(kernel, LOCAL_CALL_NS);

	*before = (struct cpuset){ 0 };
	cpuset_add(before, fake->own_cpu->number);
	if (cpuset_has(cpus, fake->own_cpu->number))
		return fake->own_cpu->number;
	for (int cpu = 0; cpu < (int)fake->machine.cpus && !fake->machine.confined; cpu++) {
		if (cpuset_has(cpus, cpu) && fake->cpus[cpu].online) {
			move_caller(fake, cpu);
			return cpu;
		}
	}
	return -EINVAL;
}

static void fake_unpin(struct kernel *kernel, const struct cpuset *before)
{
	AUTO(leave) struct fake *fake = enter(kernel, LOCAL_CALL_NS);

	move_caller(fake, cpuset_next(before, -1));
}

static void fake_run_load(struct kernel *kernel, enum known_load_kind kind, uint64_t steps)
{
	AUTO(leave) struct fake *fake = enter(kernel, 0);
	struct fake_cpu *cpu = fake->own_cpu;
	enum known_load_kind before = cpu->load;
	uint64_t length_ns = (uint64_t)((double)steps * fake_step_ns(kind));

	fake_update_counts(cpu, fake->now_ns);
	cpu->load = kind;
	fake_schedule(fake, cpu);
	fake->stats.calls_ns += length_ns;
	fake_advance(fake, fake->now_ns + length_ns);
	fake_update_counts(cpu, fake->now_ns);
	cpu->load = before;
	fake_schedule(fake, cpu);
}

const struct kernel_ops fake_ops = {
	.open = fake_open,
	.close = fake_close,
	.ioctl = fake_ioctl,
	.read = fake_read,
	.map = fake_map_ring,
	.unmap = fake_unmap_ring,
	.wait = fake_wait,
	.now = fake_now,
	.own_time = fake_own_time,
	.raise_file_limit = fake_raise_file_limit,
	.pin = fake_pin,
	.unpin = fake_unpin,
	.run_load = fake_run_load,
};
