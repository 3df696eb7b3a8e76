/* The fake kernel's machine: its clock, its tasks and the records that it writes. */
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fake_pmu.h"
#include "samptop/os/cpuset.h"
#include "unit.h"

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
	if (event->parent)
		event = event->parent;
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
	struct fake_sample place = { event->cpu->pid, event->cpu->tid, 0x401000 };
	struct fake_record record;

	if (fake->machine.locate)
		place = fake->machine.locate(fake->machine.context, cpu, time_ns);
	if (place.user_ip ? attr->exclude_kernel : attr->exclude_user)
		return;
	if (event->hardware && (!attr->precise_ip || fake->machine.vendor == FAKE_ARM))
		place.ip += fake->machine.skid_bytes;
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

static bool is_timer(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

static enum fake_meaning generic_meaning(uint32_t type, uint64_t config)
{
	static const enum fake_meaning hardware[PERF_COUNT_HW_MAX] = {
		[PERF_COUNT_HW_CPU_CYCLES] = FAKE_CYCLES,
		[PERF_COUNT_HW_REF_CPU_CYCLES] = FAKE_CYCLES,
		[PERF_COUNT_HW_INSTRUCTIONS] = FAKE_INSTRUCTIONS,
		[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = FAKE_BRANCHES,
		[PERF_COUNT_HW_BRANCH_MISSES] = FAKE_BRANCH_MISSES,
		[PERF_COUNT_HW_CACHE_MISSES] = FAKE_CACHE_MISSES,
	};

	if (type == PERF_TYPE_HARDWARE && config < PERF_COUNT_HW_MAX)
		return hardware[config];
	if (type == PERF_TYPE_HW_CACHE && config >> 16 == PERF_COUNT_HW_CACHE_RESULT_MISS)
		return (uint8_t)config == PERF_COUNT_HW_CACHE_DTLB ? FAKE_TLB_MISSES
		       : (uint8_t)config == PERF_COUNT_HW_CACHE_L1D ||
				       (uint8_t)config == PERF_COUNT_HW_CACHE_LL
			       ? FAKE_CACHE_MISSES
			       : FAKE_UNRELATED;
	return type == PERF_TYPE_SOFTWARE && (config == PERF_COUNT_SW_PAGE_FAULTS ||
					      config == PERF_COUNT_SW_PAGE_FAULTS_MIN)
		       ? FAKE_PAGE_FAULTS
		       : FAKE_UNRELATED;
}

struct fake_source *fake_find_source(struct fake *fake, uint32_t type, uint64_t config)
{
	if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
		config = (uint32_t)config;
	if (type == FAKE_ATOM_PMU || type == FAKE_ARM_PMU)
		type = PERF_TYPE_RAW;
	vec_each (source, &fake->sources)
		if ((*source)->type == type && (*source)->config == config)
			return *source;
	struct fake_source *source = mem_new(1, sizeof *source);

	*source = (struct fake_source){ type, config, .gain = 1,
					.meaning = generic_meaning(type, config) };
	vec_push(&fake->sources, source);
	return source;
}

double fake_step_ns(enum known_load_kind kind)
{
	static const double step_ns[LOAD_KIND_COUNT + 1] = {
		[LOAD_COUNTED_LOOP] = 4,     [LOAD_PREDICTABLE_BRANCHES] = 3,
		[LOAD_RANDOM_BRANCHES] = 8,  [LOAD_CACHED_CHASE] = 8,
		[LOAD_UNCACHED_CHASE] = 100, [LOAD_FLUSHED_READS] = 150,
		[LOAD_PAGE_FAULTS] = 1000,   [LOAD_FRESH_READS] = 1000,
	};

	return step_ns[kind];
}

/* Per nanosecond, at 2 GHz. What a load leaves unknown comes once a step. */
static double rate_under_load(const struct fake *fake, const struct fake_event *event)
{
	enum known_load_kind kind = event->cpu->load;
	double cycles = 2 * fake_step_ns(kind);
	const struct known_counts *counts = known_load_counts(kind);
	const double per_step[] = {
		[FAKE_UNRELATED] = event->hardware,
		[FAKE_CYCLES] = cycles,
		[FAKE_SLOTS] = cycles * fake->machine.slots,
		[FAKE_STALLED_SLOTS] = cycles * fake->machine.slots - counts->instructions,
		[FAKE_INSTRUCTIONS] = counts->instructions,
		[FAKE_BRANCHES] = counts->branches,
		[FAKE_BRANCH_MISSES] = counts->branch_misses,
		[FAKE_CACHE_MISSES] = counts->cache_misses,
		[FAKE_TLB_MISSES] = counts->tlb_misses,
		[FAKE_PAGE_FAULTS] = counts->page_faults,
	};
	double count = per_step[event->source->meaning];

	return (isnan(count) ? 1 : count) / fake_step_ns(kind);
}

static double rate_of(const struct fake *fake, const struct fake_event *event)
{
	const struct fake_source *source = event->source;

	if (is_timer(&event->attr))
		return source->gain;
	if (event->hardware && fake->machine.fault == FAKE_COUNTS_NOTHING)
		return 0;
	if (event->cpu->load != LOAD_KIND_COUNT)
		return source->gain * rate_under_load(fake, event);
	return event->cpu->busy || event->owner == FAKE_OF_CALLER ? source->gain * source->per_ns
								  : 0;
}

struct fake_cpu *fake_cpu_of(const struct fake *fake, enum fake_owner owner, uint32_t tid)
{
	if (owner == FAKE_OF_CALLER)
		return fake->own_cpu;
	for (struct fake_cpu *cpu = fake->cpus; cpu < fake->cpus + fake->machine.cpus; cpu++)
		if (cpu->tid == tid && cpu->busy && cpu->online)
			return cpu;
	return NULL;
}

void fake_unlink(struct fake_event *event)
{
	struct fake_cpu *cpu = event->cpu;
	size_t kept = 0;

	vec_each (other, &cpu->events) {
		if ((*other)->leader == event)
			(*other)->leader = *other;
		if (*other != event)
			cpu->events.items[kept++] = *other;
	}
	cpu->events.count = kept;
}

void fake_update_counts(struct fake_cpu *cpu, uint64_t time_ns)
{
	uint64_t step_ns = time_ns - cpu->updated_ns;

	cpu->updated_ns = time_ns;
	vec_each (each, &cpu->events) {
		struct fake_event *event = *each;

		if (event->time_passes)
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
	return event->running && event->owner != FAKE_OF_CALLER && event->attr.sample_period &&
	       event->rate && !(event->hardware && fake->machine.fault == FAKE_NEVER_INTERRUPTS);
}

static void find_next(const struct fake *fake, struct fake_cpu *cpu)
{
	cpu->next_ns = cpu->rotate_ns;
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

void fake_schedule(struct fake *fake, struct fake_cpu *cpu)
{
	vec_each (each, &cpu->events) {
		struct fake_event *event = *each;
		const struct fake_cpu *place =
			event->owner == FAKE_OF_CPU ? cpu
						    : fake_cpu_of(fake, event->owner, event->tid);

		event->rate = rate_of(fake, event);
		event->time_passes =
			place && event->enabled && event->leader->enabled && !event->detached;
		event->wants_to_run = event->time_passes && (place == cpu || event->any_cpu);
	}
	fake_pmu_schedule(fake, cpu);
	find_next(fake, cpu);
}

void fake_update_all(struct fake *fake)
{
	for (unsigned i = 0; i < fake->machine.cpus; i++)
		fake_update_counts(&fake->cpus[i], fake->now_ns);
}

/* An inherited event stays with the one that it came from, so that reading finds it. */
static void follow_threads(const struct fake *fake, struct fake_cpu *cpu)
{
	size_t kept = 0;

	vec_each (each, &cpu->events) {
		struct fake_event *event = *each;
		struct fake_cpu *place = event->any_cpu && !event->attr.inherit
						 ? fake_cpu_of(fake, event->owner, event->tid)
						 : NULL;

		if (place && place != cpu) {
			event->cpu = place;
			vec_push(&place->events, event);
		} else {
			cpu->events.items[kept++] = event;
		}
	}
	cpu->events.count = kept;
}

void fake_schedule_all(struct fake *fake)
{
	for (unsigned i = 0; i < fake->machine.cpus; i++)
		follow_threads(fake, &fake->cpus[i]);
	for (unsigned i = 0; i < fake->machine.cpus; i++)
		fake_schedule(fake, &fake->cpus[i]);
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

	if (event->tick != time_ns / FAKE_TICK_NS)
		event->tick_samples = 0;
	event->tick = time_ns / FAKE_TICK_NS;
	if (++event->tick_samples < SAMPLES_PER_TICK ||
	    !(event->hardware || is_timer(&event->attr)))
		return;
	vec_each (member, &event->cpu->events)
		if (*member == event || (whole_group && (*member)->leader == event->leader))
			(*member)->throttled_until_ns = (event->tick + 1) * FAKE_TICK_NS;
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
	if (time_ns == cpu->rotate_ns)
		fake_pmu_rotate(fake, cpu);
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
	vec_each (source, &fake->sources)
		(*source)->happened += (*source)->per_ns * (double)(until_ns - fake->now_ns) * busy;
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
	fake_update_all(fake);
}

static void end_change(struct fake *fake)
{
	fake_schedule_all(fake);
	pthread_mutex_unlock(&fake->lock);
}

void fake_set_rate(struct fake *fake, uint32_t type, uint64_t config, double per_second)
{
	begin_change(fake);
	fake_find_source(fake, type, config)->per_ns = per_second / NS_PER_S;
	end_change(fake);
}

void fake_set_gain(struct fake *fake, uint32_t type, uint64_t config, double gain)
{
	begin_change(fake);
	fake_find_source(fake, type, config)->gain = gain;
	end_change(fake);
}

void fake_limit_counters(struct fake *fake, uint32_t type, uint64_t config, uint64_t counters)
{
	begin_change(fake);
	fake_find_source(fake, type, config)->counters = counters;
	end_change(fake);
}

void fake_forbid_precise(struct fake *fake, uint32_t type, uint64_t config)
{
	begin_change(fake);
	fake_find_source(fake, type, config)->never_precise = true;
	end_change(fake);
}

void fake_set_meaning(struct fake *fake, uint32_t type, uint64_t config, enum fake_meaning meaning)
{
	begin_change(fake);
	fake_find_source(fake, type, config)->meaning = meaning;
	end_change(fake);
}

double fake_set_load(struct fake *fake, int cpu, enum known_load_kind kind)
{
	begin_change(fake);
	fake->cpus[cpu].load = kind;
	end_change(fake);
	return fake_step_ns(kind);
}

double fake_happened(struct fake *fake, uint32_t type, uint64_t config)
{
	pthread_mutex_lock(&fake->lock);
	double happened = fake_find_source(fake, type, config)->happened;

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

void fake_add_process(struct fake *fake, uint32_t pid)
{
	AUTO_FREE char *process = str_format("%u/stat", pid);
	AUTO_FREE char *thread = str_format("%u/task/%u/stat", pid, pid);
	AUTO_FREE char *text = str_format(
		"%u (fake) R 1 %u %u 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 100 0 0\n", pid, pid, pid);

	scratch_write(fake->proc, process, text);
	scratch_write(fake->proc, thread, text);
}

static void take_off_cpu(struct fake *fake, uint32_t tid)
{
	struct fake_cpu *cpu = fake_cpu_of(fake, FAKE_OF_THREAD, tid);

	if (cpu) {
		cpu->pid = cpu->tid = 0;
		cpu->busy = false;
	}
}

void fake_switch(struct fake *fake, int cpu, uint32_t pid, uint32_t tid)
{
	begin_change(fake);
	take_off_cpu(fake, tid);
	fake->cpus[cpu].pid = pid;
	fake->cpus[cpu].tid = tid;
	fake->cpus[cpu].busy = true;
	end_change(fake);
}

/* `tid` is the thread that acts. */
static void report(struct fake *fake, int cpu, uint32_t tid, struct fake_record *record)
{
	size_t body = record->count;

	pthread_mutex_lock(&fake->lock);
	/* No two records of tasks have the same time. */
	fake_advance(fake, fake->now_ns + 1);
	vec_each (event, &fake->cpus[cpu].events) {
		if (!(*event)->attr.task || !(*event)->enabled || (*event)->detached ||
		    ((*event)->owner != FAKE_OF_CPU && (*event)->tid != tid))
			continue;
		record->count = body;
		put_source(record, *event, fake->now_ns);
		emit(*event, record, fake->now_ns);
	}
	pthread_mutex_unlock(&fake->lock);
}

static void inherit_events(struct fake *fake, struct fake_cpu *cpu, uint32_t parent, uint32_t tid)
{
	size_t count = cpu->events.count;

	for (size_t i = 0; i < count; i++) {
		struct fake_event *from = cpu->events.items[i];

		if (from->owner != FAKE_OF_THREAD || from->tid != parent || !from->attr.inherit)
			continue;
		struct fake_event *child = mem_new(1, sizeof *child);
		struct fake_event *first = from->parent ? from->parent : from;

		*child = (struct fake_event){
			.attr = first->attr,
			.id = first->id,
			.source = first->source,
			.hardware = first->hardware,
			.for_atom = first->for_atom,
			.owner = FAKE_OF_THREAD,
			.tid = tid,
			.cpu = cpu,
			.any_cpu = first->any_cpu,
			.leader = child,
			.parent = first,
			.turn = ++fake->last_turn,
			.enabled = from->enabled,
			.left = (double)first->attr.sample_period,
		};
		for (size_t j = count; j < cpu->events.count; j++)
			if (cpu->events.items[j]->parent == first->leader)
				child->leader = cpu->events.items[j];
		vec_push(&cpu->events, child);
	}
}

static void return_counts(struct fake_cpu *cpu, uint32_t tid)
{
	for (size_t i = cpu->events.count; i--;) {
		struct fake_event *child = cpu->events.items[i];

		if (!child->parent || child->tid != tid)
			continue;
		child->parent->count += child->count;
		child->parent->enabled_ns += child->enabled_ns;
		child->parent->running_ns += child->running_ns;
		fake_unlink(child);
		free(child);
	}
}

void fake_exit(struct fake *fake, int cpu, uint32_t pid, uint32_t tid)
{
	struct fake_record record;

	start_record(&record, PERF_RECORD_EXIT, 0);
	put_pair(&record, pid, 1);
	put_pair(&record, tid, 1);
	put_blanks(&record, 1);
	report(fake, cpu, tid, &record);
	begin_change(fake);
	take_off_cpu(fake, tid);
	for (unsigned i = 0; i < fake->machine.cpus; i++)
		return_counts(&fake->cpus[i], tid);
	end_change(fake);
}

void fake_fork(struct fake *fake, int cpu, uint32_t parent, uint32_t pid, uint32_t tid)
{
	struct fake_record record;

	start_record(&record, PERF_RECORD_FORK, 0);
	put_pair(&record, pid, parent);
	put_pair(&record, tid, parent);
	put_blanks(&record, 1);
	report(fake, cpu, parent, &record);
	begin_change(fake);
	for (unsigned i = 0; i < fake->machine.cpus; i++)
		inherit_events(fake, &fake->cpus[i], parent, tid);
	end_change(fake);
}

void fake_name(struct fake *fake, int cpu, uint32_t pid, uint32_t tid, const char *name, bool exec)
{
	struct fake_record record;

	start_record(&record, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
	put_pair(&record, pid, tid);
	put_text(&record, name);
	report(fake, cpu, tid, &record);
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
	report(fake, cpu, pid, &record);
}

static void describe_pmu(const struct fake *fake, const char *name, unsigned type, unsigned first,
			 unsigned end)
{
	AUTO_FREE char *type_path = str_format("bus/event_source/devices/%s/type", name);
	AUTO_FREE char *cpus_path = str_format("bus/event_source/devices/%s/cpus", name);
	AUTO_FREE char *number = str_format("%u\n", type);
	AUTO_FREE char *cpus = str_format("%u-%u\n", first, end - 1);

	scratch_write(fake->sys, type_path, number);
	if (fake->machine.atom_cpus || fake->machine.vendor == FAKE_ARM)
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
	scratch_write(fake->proc, "sys/kernel/nmi_watchdog", machine->watchdog ? "1\n" : "0\n");
	if (machine->vendor == FAKE_ARM)
		describe_pmu(fake, "armv8_pmuv3_0", FAKE_ARM_PMU, 0, cores);
	else if (machine->counters)
		describe_pmu(fake, machine->atom_cpus ? "cpu_core" : "cpu", FAKE_CORE_PMU, 0,
			     cores);
	if (machine->atom_cpus)
		describe_pmu(fake, machine->vendor == FAKE_ARM ? "armv8_pmuv3_1" : "cpu_atom",
			     FAKE_ATOM_PMU, cores, machine->cpus);
	if (machine->vendor == FAKE_AMD)
		scratch_write(fake->sys, "bus/event_source/devices/ibs_op/type", "11\n");
	if (machine->counters && machine->vendor != FAKE_ARM) {
		AUTO_FREE char *path = str_format("bus/event_source/devices/%s/caps/max_precise",
						  machine->atom_cpus ? "cpu_core" : "cpu");
		AUTO_FREE char *level = str_format("%u\n", machine->max_precise);

		scratch_write(fake->sys, path, level);
		if (machine->atom_cpus)
			scratch_write(fake->sys,
				      "bus/event_source/devices/cpu_atom/caps/max_precise", level);
	}
	pthread_mutex_init(&fake->lock, NULL);
	pthread_cond_init(&fake->has_parked, NULL);
	fake->resume_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	fake->now_ns = 1000 * NS_PER_S;
	fake->cpus = mem_new(machine->cpus, sizeof *fake->cpus);
	for (unsigned i = 0; i < machine->cpus; i++)
		fake->cpus[i] = (struct fake_cpu){ .number = (int)i,
						   .busy = true,
						   .pid = FAKE_PID + i,
						   .tid = FAKE_PID + i,
						   .load = LOAD_KIND_COUNT };
	fake->own_cpu = &fake->cpus[machine->own_cpu];
	fake_set_online(fake, -1, true);
	return fake;
}

void fake_free(struct fake *fake)
{
	if (!fake)
		return;
	vec_each (source, &fake->sources)
		free(*source);
	vec_each (ring, &fake->rings) {
		free((*ring)->page);
		free(*ring);
	}
	for (unsigned i = 0; i < fake->machine.cpus; i++) {
		vec_each (event, &fake->cpus[i].events)
			free(*event);
		vec_deinit(&fake->cpus[i].events);
	}
	vec_deinit(&fake->events);
	vec_deinit(&fake->rings);
	vec_deinit(&fake->sources);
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

int fake_own_cpu(struct fake *fake)
{
	pthread_mutex_lock(&fake->lock);
	int cpu = fake->own_cpu->number;

	pthread_mutex_unlock(&fake->lock);
	return cpu;
}

struct fake_stats fake_stats(struct fake *fake)
{
	pthread_mutex_lock(&fake->lock);
	struct fake_stats stats = fake->stats;

	pthread_mutex_unlock(&fake->lock);
	return stats;
}
