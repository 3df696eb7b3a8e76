/* The fake kernel's machine: its clock, its counters and the records that it writes. */
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fake_state.h"
#include "samptop/base/clock.h"
#include "samptop/os/cpuset.h"
#include "unit.h"

#define TICK_NS (4 * NS_PER_MS)
enum { SAMPLES_PER_TICK = 400, GROUP_THROTTLING_VERSION = 616, NEWEST_VERSION = 703 };

/* A record being made. */
struct fake_record {
	size_t count;
	uint64_t words[2200];
};

static void put(struct fake_record *record, uint64_t word)
{
	record->words[record->count++] = word;
}

static void put_pair(struct fake_record *record, uint32_t first, uint32_t second)
{
	memcpy(&record->words[record->count++], (uint32_t[]){ first, second }, 8);
}

static void put_blanks(struct fake_record *record, size_t count)
{
	memset(&record->words[record->count], 0, 8 * count);
	record->count += count;
}

static void put_text(struct fake_record *record, const char *text)
{
	void *start = &record->words[record->count];

	put_blanks(record, strlen(text) / 8 + 1);
	memcpy(start, text, strlen(text) + 1);
}

static void start_record(struct fake_record *record, uint32_t type, uint16_t misc)
{
	memcpy(record->words, &(struct perf_event_header){ type, misc }, 8);
	record->count = 1;
}

/* Ends a record other than a sample. */
static void put_source(struct fake_record *record, const struct fake_event *event, uint64_t time_ns)
{
	put_pair(record, 0, 0);
	put(record, time_ns);
	put(record, event->id);
}

static void copy_in(struct fake_ring *ring, const struct fake_record *record)
{
	uint64_t head = ring->page->data_head;
	struct perf_event_header header;

	memcpy(&header, record->words, sizeof header);
	header.size = (uint16_t)(8 * record->count);
	for (size_t i = 0; i < record->count; i++, head += 8)
		memcpy(ring->data + (head & (ring->size - 1)),
		       i ? (const void *)&record->words[i] : &header, 8);
	__atomic_store_n(&ring->page->data_head, head, __ATOMIC_RELEASE);
	if (head - ring->woken_at > ring->watermark) {
		ring->woken_at += ring->watermark;
		ring->wakes = true;
	}
}

/* A loss is reported only before the next record that fits. */
static void emit(struct fake_event *event, const struct fake_record *record, uint64_t time_ns)
{
	enum { LOST_BYTES = 48 };
	struct fake_ring *ring = event->ring;

	if (!ring || !ring->page)
		return;
	uint64_t used =
		ring->page->data_head - __atomic_load_n(&ring->page->data_tail, __ATOMIC_ACQUIRE);

	if (used + 8 * record->count + (ring->unreported_losses ? LOST_BYTES : 0) >= ring->size) {
		ring->unreported_losses++;
		event->lost++;
		return;
	}
	if (ring->unreported_losses) {
		struct fake_record lost;

		start_record(&lost, PERF_RECORD_LOST, 0);
		put(&lost, event->id);
		put(&lost, ring->unreported_losses);
		put_source(&lost, event, time_ns);
		copy_in(ring, &lost);
		ring->unreported_losses = 0;
	}
	copy_in(ring, record);
}

static void emit_sample(struct fake *fake, struct fake_event *event, uint64_t time_ns)
{
	const struct perf_event_attr *attr = &event->attr;
	int cpu = event->cpu->number;
	struct fake_sample place = { FAKE_PID + (uint32_t)cpu, FAKE_PID + (uint32_t)cpu, 0x401000 };
	struct fake_record record;

	if (fake->machine.locate)
		place = fake->machine.locate(fake->machine.context, cpu, time_ns);
	bool kernel_frame = place.user_ip && !attr->exclude_callchain_kernel;

	start_record(&record, PERF_RECORD_SAMPLE,
		     place.user_ip ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	put(&record, event->id);
	put(&record, place.ip);
	put_pair(&record, place.pid, place.tid);
	put(&record, time_ns);
	put(&record, kernel_frame ? 4 : 2);
	if (kernel_frame) {
		put(&record, (uint64_t)PERF_CONTEXT_KERNEL);
		put(&record, place.ip);
	}
	put(&record, (uint64_t)PERF_CONTEXT_USER);
	put(&record, place.user_ip ? place.user_ip : place.ip);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
		put(&record, PERF_SAMPLE_REGS_ABI_64);
		put_blanks(&record, (size_t)__builtin_popcountll(attr->sample_regs_user));
		put(&record, attr->sample_stack_user);
		put_blanks(&record, attr->sample_stack_user / 8);
		put(&record, attr->sample_stack_user / 2);
	}
	fake->stats.samples++;
	emit(event, &record, time_ns);
}

bool fake_is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

static bool is_timer(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

bool fake_is_atom(const struct fake *fake, const struct fake_cpu *cpu)
{
	return (unsigned)cpu->number >= fake->machine.cpus - fake->machine.atom_cpus;
}

static bool needs_general_counter(const struct fake_event *event)
{
	return fake_is_hardware(&event->attr) &&
	       (event->attr.type != PERF_TYPE_HARDWARE ||
		(uint32_t)event->attr.config != PERF_COUNT_HW_CPU_CYCLES);
}

bool fake_fits(const struct fake *fake, const struct fake_event *leader,
	       const struct fake_event *more, unsigned held)
{
	unsigned needed = more && needs_general_counter(more);
	unsigned counters = fake_is_atom(fake, leader->cpu) ? fake->machine.atom_counters
							    : fake->machine.counters;

	vec_each (member, &leader->cpu->events)
		needed += (*member)->leader == leader && (*member)->enabled &&
			  needs_general_counter(*member);
	return needed + held <= counters || (!needed && !fake_is_hardware(&leader->attr));
}

static struct fake_rate *find_rate(struct fake *fake, uint32_t type, uint64_t config)
{
	vec_each (rate, &fake->rates)
		if (rate->type == type && rate->config == config)
			return rate;
	vec_push(&fake->rates, (struct fake_rate){ type, config });
	return &fake->rates.items[fake->rates.count - 1];
}

static double rate_of(struct fake *fake, const struct fake_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (is_timer(attr))
		return 1;
	if (fake_is_hardware(attr) && fake->machine.fault == FAKE_COUNTS_NOTHING)
		return 0;
	/* A thread that looks at its own events is busy. */
	if (!event->cpu->busy && event->whole_cpu)
		return 0;
	return find_rate(fake, attr->type == FAKE_ATOM_PMU ? PERF_TYPE_RAW : attr->type,
			 (uint32_t)attr->config)
		->per_ns;
}

void fake_update_counts(struct fake_cpu *cpu, uint64_t time_ns)
{
	uint64_t step_ns = time_ns - cpu->updated_ns;

	cpu->updated_ns = time_ns;
	vec_each (each, &cpu->events) {
		struct fake_event *event = *each;

		if (event->enabled && event->leader->enabled && !event->detached)
			event->enabled_ns += step_ns;
		if (!event->running)
			continue;
		event->running_ns += step_ns;
		if (!event->throttled_until_ns) {
			event->count += event->rate * (double)step_ns;
			event->left -= event->rate * (double)step_ns;
		}
	}
}

static bool takes_samples(const struct fake *fake, const struct fake_event *event)
{
	return event->running && event->whole_cpu && event->attr.sample_period && event->rate &&
	       !(fake_is_hardware(&event->attr) && fake->machine.fault == FAKE_NEVER_INTERRUPTS);
}

static void find_next(const struct fake *fake, struct fake_cpu *cpu)
{
	cpu->next_ns = UINT64_MAX;
	vec_each (each, &cpu->events) {
		const struct fake_event *event = *each;
		uint64_t due_ns = event->throttled_until_ns;

		if (!due_ns && takes_samples(fake, event))
			due_ns = cpu->updated_ns +
				 (uint64_t)ceil(fmax(event->left, 0) / event->rate);
		if (due_ns && due_ns < cpu->next_ns)
			cpu->next_ns = due_ns;
	}
}

/* Of two groups that need the counters, the older one gets them. */
void fake_schedule(struct fake *fake, struct fake_cpu *cpu)
{
	bool taken = false;

	vec_each (each, &cpu->events) {
		struct fake_event *event = *each;
		bool hardware = fake_is_hardware(&event->attr);

		event->rate = rate_of(fake, event);
		event->running = event->enabled && !event->detached;
		if (event->leader != event) {
			event->running &= event->leader->running;
		} else if (event->running) {
			event->running =
				!(hardware && taken) && fake_fits(fake, event, NULL, cpu->held);
			taken |= hardware && event->running;
		}
	}
	find_next(fake, cpu);
}

static void emit_throttle(struct fake_event *event, uint32_t type, uint64_t time_ns)
{
	struct fake_record record;

	start_record(&record, type, 0);
	put(&record, time_ns);
	put(&record, event->id);
	put(&record, event->id);
	put_source(&record, event, time_ns);
	emit(event, &record, time_ns);
}

/* Only events that interrupt are throttled. */
static void throttle(struct fake *fake, struct fake_event *event, uint64_t time_ns)
{
	bool whole_group = fake->machine.version >= GROUP_THROTTLING_VERSION;

	if (event->tick != time_ns / TICK_NS)
		event->tick_samples = 0;
	event->tick = time_ns / TICK_NS;
	if (++event->tick_samples < SAMPLES_PER_TICK ||
	    !(fake_is_hardware(&event->attr) || is_timer(&event->attr)))
		return;
	vec_each (member, &event->cpu->events)
		if (*member == event || (whole_group && (*member)->leader == event->leader))
			(*member)->throttled_until_ns = (event->tick + 1) * TICK_NS;
	emit_throttle(whole_group ? event->leader : event, PERF_RECORD_THROTTLE, time_ns);
}

static void step(struct fake *fake, struct fake_cpu *cpu)
{
	uint64_t time_ns = cpu->next_ns;

	fake_update_counts(cpu, time_ns);
	vec_each (each, &cpu->events) {
		struct fake_event *event = *each;

		if (event->throttled_until_ns == time_ns) {
			event->throttled_until_ns = 0;
			if (event->leader == event ||
			    fake->machine.version < GROUP_THROTTLING_VERSION)
				emit_throttle(event, PERF_RECORD_UNTHROTTLE, time_ns);
		}
		if (event->throttled_until_ns || !takes_samples(fake, event) || event->left > 1e-6)
			continue;
		event->left += (double)event->attr.sample_period;
		throttle(fake, event, time_ns);
		if (cpu->busy)
			emit_sample(fake, event, time_ns);
	}
	find_next(fake, cpu);
}

void fake_advance(struct fake *fake, uint64_t until_ns)
{
	unsigned busy = 0;

	for (struct fake_cpu *cpu = fake->cpus; cpu < fake->cpus + fake->machine.cpus; cpu++) {
		busy += cpu->busy && cpu->online;
		while (cpu->next_ns <= until_ns)
			step(fake, cpu);
	}
	vec_each (rate, &fake->rates)
		rate->happened += rate->per_ns * (double)(until_ns - fake->now_ns) * busy;
	fake->now_ns = until_ns;
}

void fake_run(struct fake *fake, uint64_t length_ns)
{
	pthread_mutex_lock(&fake->lock);
	fake->run_until_ns = fake->now_ns + length_ns;
	fake->parked = false;
	eventfd_write(fake->resume_fd, 1);
	while (!fake->parked)
		pthread_cond_wait(&fake->has_parked, &fake->lock);
	pthread_mutex_unlock(&fake->lock);
}

void fake_stall(struct fake *fake, uint64_t length_ns)
{
	fake_run(fake, 0);
	pthread_mutex_lock(&fake->lock);
	fake_advance(fake, fake->now_ns + length_ns);
	pthread_mutex_unlock(&fake->lock);
}

static void begin_change(struct fake *fake)
{
	pthread_mutex_lock(&fake->lock);
	for (unsigned i = 0; i < fake->machine.cpus; i++)
		fake_update_counts(&fake->cpus[i], fake->now_ns);
}

static void end_change(struct fake *fake)
{
	for (unsigned i = 0; i < fake->machine.cpus; i++)
		fake_schedule(fake, &fake->cpus[i]);
	pthread_mutex_unlock(&fake->lock);
}

void fake_set_rate(struct fake *fake, uint32_t type, uint64_t config, double per_second)
{
	begin_change(fake);
	find_rate(fake, type, config)->per_ns = per_second / NS_PER_S;
	end_change(fake);
}

double fake_happened(struct fake *fake, uint32_t type, uint64_t config)
{
	pthread_mutex_lock(&fake->lock);
	double happened = find_rate(fake, type, config)->happened;

	pthread_mutex_unlock(&fake->lock);
	return happened;
}

void fake_set_busy(struct fake *fake, int cpu, bool busy)
{
	begin_change(fake);
	for (int i = 0; i < (int)fake->machine.cpus; i++)
		if (cpu < 0 || cpu == i)
			fake->cpus[i].busy = busy;
	end_change(fake);
}

void fake_hold_counters(struct fake *fake, int cpu, unsigned count)
{
	begin_change(fake);
	for (int i = 0; i < (int)fake->machine.cpus; i++)
		if (cpu < 0 || cpu == i)
			fake->cpus[i].held = count;
	end_change(fake);
}

void fake_set_online(struct fake *fake, int cpu, bool online)
{
	struct cpuset cpus = { 0 };

	begin_change(fake);
	for (int i = 0; i < (int)fake->machine.cpus; i++) {
		if (cpu < 0 || cpu == i)
			fake->cpus[i].online = online;
		if (fake->cpus[i].online)
			cpuset_add(&cpus, i);
		else
			vec_each (event, &fake->cpus[i].events)
				(*event)->detached = true;
	}
	end_change(fake);
	AUTO_FREE char *list = cpuset_format(&cpus);

	scratch_write(fake->sys, "devices/system/cpu/online", list);
}

static void report(struct fake *fake, int cpu, struct fake_record *record)
{
	size_t body = record->count;

	pthread_mutex_lock(&fake->lock);
	/* No two records of tasks have the same time. */
	fake_advance(fake, fake->now_ns + 1);
	vec_each (event, &fake->cpus[cpu].events) {
		if (!(*event)->attr.task || !(*event)->running)
			continue;
		record->count = body;
		put_source(record, *event, fake->now_ns);
		emit(*event, record, fake->now_ns);
	}
	pthread_mutex_unlock(&fake->lock);
}

void fake_fork(struct fake *fake, int cpu, uint32_t parent, uint32_t pid, uint32_t tid)
{
	struct fake_record record;

	start_record(&record, PERF_RECORD_FORK, 0);
	put_pair(&record, pid, parent);
	put_pair(&record, tid, parent);
	put_blanks(&record, 1);
	report(fake, cpu, &record);
}

void fake_name(struct fake *fake, int cpu, uint32_t pid, uint32_t tid, const char *name, bool exec)
{
	struct fake_record record;

	start_record(&record, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
	put_pair(&record, pid, tid);
	put_text(&record, name);
	report(fake, cpu, &record);
}

void fake_map(struct fake *fake, int cpu, uint32_t pid, uint64_t start, uint64_t length,
	      const char *path)
{
	struct stat info = { 0 };
	struct fake_record record;

	stat(path, &info);
	start_record(&record, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
	put_pair(&record, pid, pid);
	put(&record, start);
	put(&record, length);
	put_blanks(&record, 1);
	put_pair(&record, major(info.st_dev), minor(info.st_dev));
	put(&record, info.st_ino);
	put_blanks(&record, 2);
	put_text(&record, path);
	report(fake, cpu, &record);
}

static void describe_pmu(const struct fake *fake, const char *name, unsigned type, unsigned first,
			 unsigned end)
{
	AUTO_FREE char *type_path = str_format("bus/event_source/devices/%s/type", name);
	AUTO_FREE char *cpus_path = str_format("bus/event_source/devices/%s/cpus", name);
	AUTO_FREE char *number = str_format("%u\n", type);
	AUTO_FREE char *cpus = str_format("%u-%u\n", first, end - 1);

	scratch_write(fake->sys, type_path, number);
	if (fake->machine.atom_cpus)
		scratch_write(fake->sys, cpus_path, cpus);
}

struct fake *fake_new(const struct fake_machine *machine)
{
	struct fake *fake = mem_new(1, sizeof *fake);
	unsigned cores = machine->cpus - machine->atom_cpus;
	AUTO_FREE char *paranoid = str_format("%d\n", machine->paranoid);

	fake->machine = *machine;
	if (!machine->version)
		fake->machine.version = NEWEST_VERSION;
	fake->folder = scratch_new();
	fake->proc = str_format("%s/proc", fake->folder);
	fake->sys = str_format("%s/sys", fake->folder);
	fake->kernel = (struct kernel){ &fake_ops, fake->proc, fake->sys };
	scratch_write(fake->folder, "proc/sys/kernel/perf_event_paranoid", paranoid);
	scratch_write(fake->folder, "sys/devices/system/cpu/online", "");
	if (machine->counters)
		describe_pmu(fake, machine->atom_cpus ? "cpu_core" : "cpu", FAKE_CORE_PMU, 0,
			     cores);
	if (machine->atom_cpus)
		describe_pmu(fake, "cpu_atom", FAKE_ATOM_PMU, cores, machine->cpus);
	pthread_mutex_init(&fake->lock, NULL);
	pthread_cond_init(&fake->has_parked, NULL);
	fake->resume_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	fake->now_ns = 1000 * NS_PER_S;
	fake->cpus = mem_new(machine->cpus, sizeof *fake->cpus);
	for (unsigned i = 0; i < machine->cpus; i++)
		fake->cpus[i] = (struct fake_cpu){ .number = (int)i, .busy = true };
	fake_set_online(fake, -1, true);
	return fake;
}

void fake_free(struct fake *fake)
{
	if (!fake)
		return;
	vec_each (event, &fake->events)
		free(*event);
	vec_each (ring, &fake->rings) {
		free((*ring)->page);
		free(*ring);
	}
	for (unsigned i = 0; i < fake->machine.cpus; i++)
		vec_deinit(&fake->cpus[i].events);
	vec_deinit(&fake->events);
	vec_deinit(&fake->rings);
	vec_deinit(&fake->rates);
	free(fake->cpus);
	close(fake->resume_fd);
	pthread_cond_destroy(&fake->has_parked);
	pthread_mutex_destroy(&fake->lock);
	scratch_remove(&fake->folder);
	free(fake->proc);
	free(fake->sys);
	free(fake);
}

struct kernel *fake_kernel(struct fake *fake)
{
	return &fake->kernel;
}

struct fake_stats fake_stats(struct fake *fake)
{
	pthread_mutex_lock(&fake->lock);
	struct fake_stats stats = fake->stats;

	pthread_mutex_unlock(&fake->lock);
	return stats;
}
