#include "drain.h"

#include "decode.h"
#include "samptop/base/clock.h"

/* The kernel lifts a throttle at the next tick. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)
/* Room for a record with a long path. */
enum { SIDE_BAND_BYTES = 1024 };

static const struct lane_id *find_lane(const struct rig *rig, uint64_t id)
{
	uint32_t slot = keyset_find(&rig->ids, &id);

	return slot == KEYSET_NONE ? NULL : keyset_item(&rig->ids, slot);
}

static void note_pace(struct tally *tally, uint64_t time_ns)
{
	uint64_t gap_ns = time_ns - tally->last_ns;

	if (tally->last_ns && time_ns > tally->last_ns)
		tally->gap_ns = tally->gap_ns ? (7 * tally->gap_ns + gap_ns) / 8 : gap_ns;
	tally->last_ns = time_ns;
}

/* A sample from between an interval's start and the change of its SAV has the wrong weight. Of
 * such samples, as many are kept as their events are worth. */
static bool is_surplus(struct tally *tally, uint64_t time_ns)
{
	if (time_ns >= tally->retuned_ns)
		return false;
	tally->credit += tally->old_period;
	if (tally->credit < tally->period)
		return true;
	tally->credit %= tally->period;
	return false;
}

static void add_cpu_time(struct interval *interval, const struct sample *sample, uint64_t time_ns)
{
	if (sample->raw->pid == 0)
		interval->outside_ns += time_ns;
	else if (sample->flags & SAMPLE_KERNEL)
		interval->kernel_ns += time_ns;
	else
		interval->user_ns += time_ns;
}

/* The resolver reads the tasks afresh once there is room for what follows. */
static void note_delivery(struct drain *drain)
{
	if (drain->owes_rescan)
		record_queue_add(drain->queue, RECORD_RESCAN, sizeof(struct record));
	drain->owes_rescan = false;
}

static bool is_repeat(const struct record_sample *record, const struct sample *sample, int cpu,
		      unsigned lane)
{
	return record->ip == sample->raw->ip && record->user_ip == sample->user_ip &&
	       record->tid == sample->raw->tid && record->pid == sample->raw->pid &&
	       record->cpu == cpu && record->lane == lane && record->flags == sample->flags;
}

/* False if the queue is full. */
static bool pass_on(struct drain *drain, const struct sample *sample, int cpu, unsigned lane)
{
	if (drain->rig->plan->stacks != STACKS_NONE)
		return decode_feed_sample(drain->queue, sample, cpu, lane);
	uint64_t hash = (sample->raw->ip + ((uint64_t)cpu << 32) + ((uint64_t)lane << 48)) *
			UINT64_C(0x9e3779b97f4a7c15);
	struct recent_sample *recent = &drain->recent[hash >> (64 - DRAIN_RECENT_BITS)];

	if (recent->round == record_queue_round(drain->queue) &&
	    is_repeat(recent->record, sample, cpu, lane)) {
		recent->record->repeats++;
		return true;
	}
	recent->record = decode_feed_sample(drain->queue, sample, cpu, lane);
	recent->round = recent->record ? record_queue_round(drain->queue) : 0;
	return recent->record;
}

static void take_sample(struct drain *drain, struct cpu *cpu, const struct raw_sample *raw)
{
	const struct rig *rig = drain->rig;
	struct sample sample;

	if (raw->id != cpu->last_source.id) {
		const struct lane_id *source = find_lane(rig, raw->id);

		if (!source)
			return;
		cpu->last_source = *source;
	}
	if (!decode_sample(&sample, raw, rig->plan->stacks, rig->host->max_frames))
		return;
	unsigned lane = cpu->last_source.lane;
	struct tally *tally = &cpu->tallies[lane];
	struct lane_stats *stats = &drain->interval->lanes[lane];

	note_pace(tally, raw->time_ns);
	/* The sample that brought a throttle on follows its record. Any later one disproves it. */
	if (raw->time_ns > tally->throttled_ns + tally->gap_ns / 2)
		tally->throttled_ns = 0;
	if (is_surplus(tally, raw->time_ns))
		return;
	tally->seen++;
	if (raw->pid == 0 && sample.flags & SAMPLE_KERNEL && !sample.user_ip &&
	    !(rig_event(rig, lane)->flags & EVENT_TIMER)) {
		tally->idle++;
		return;
	}
	if (rig->plan->lanes.items[lane].event == rig->plan->timer)
		add_cpu_time(drain->interval, &sample, stats->sav);
	if (pass_on(drain, &sample, cpu->number, lane)) {
		stats->taken++;
		note_delivery(drain);
	} else {
		stats->lost++;
		drain->refused = true;
	}
}

/* Adds the samples that a lane would have taken at its recent pace. */
static void end_throttle(struct tally *tally, const struct duty *duty, bool timer, uint64_t end_ns)
{
	uint64_t start_ns = tally->throttled_ns, gap_ns = timer ? tally->period : tally->gap_ns;

	tally->throttled_ns = 0;
	if (!start_ns || !gap_ns || end_ns <= start_ns)
		return;
	if (duty->off_ns > start_ns && duty->off_ns < end_ns)
		end_ns = duty->off_ns;
	if (end_ns > start_ns + LONGEST_TICK_NS)
		end_ns = start_ns + LONGEST_TICK_NS;
	if (start_ns > tally->last_ns + gap_ns && !timer)
		gap_ns = start_ns - tally->last_ns;
	uint64_t period = start_ns < tally->retuned_ns ? tally->old_period : tally->period;

	tally->throttled_events += (double)(end_ns - start_ns) / (double)gap_ns * (double)period;
	/* The pause is no part of the pace. */
	tally->last_ns += end_ns - start_ns;
}

/* Newer kernels stop a whole group in its leader's name, and older ones a single event. So a
 * leader's throttle is taken to hold for each member, until that member takes a sample. */
static void take_throttle(struct drain *drain, struct cpu *cpu, const struct raw_throttle *raw,
			  uint64_t time_ns)
{
	const struct lane_id *source = find_lane(drain->rig, raw->id);

	if (!source)
		return;
	const struct group *group = &drain->rig->groups.items[source->group];
	unsigned end = source->lane + (source->lane == group->first_lane ? group->lane_count : 1);

	for (unsigned lane = source->lane; lane < end; lane++) {
		if (raw->header.type == PERF_RECORD_THROTTLE)
			cpu->tallies[lane].throttled_ns = time_ns;
		else
			end_throttle(&cpu->tallies[lane], &cpu->duties[source->group],
				     rig_event(drain->rig, lane)->flags & EVENT_TIMER, time_ns);
	}
}

/* Before Linux 6.0 only a ring's total is known. It is shared out as its samples were of late. */
static void share_out_losses(const struct rig *rig, struct cpu *cpu, uint64_t count)
{
	double all = 0;

	for (size_t i = 0; i < rig->plan->lanes.count; i++)
		all += cpu->tallies[i].recent + (double)cpu->tallies[i].seen;
	for (size_t i = 0; i < rig->plan->lanes.count && all; i++) {
		struct tally *tally = &cpu->tallies[i];
		uint64_t period =
			cpu->full_ns < tally->retuned_ns ? tally->old_period : tally->period;

		tally->lost_events +=
			(double)(count * period) * (tally->recent + (double)tally->seen) / all;
	}
}

static bool watcher_lost_records(const struct host *host, struct cpu *cpu)
{
	struct reading reading;
	uint64_t before = cpu->watcher_lost;

	if (!host->counts_lost || !host->rights.whole_cpus ||
	    !host_read(host, cpu->ring.fd, &reading))
		return true;
	cpu->watcher_lost = reading.members[0].lost;
	return cpu->watcher_lost > before;
}

static void take_lost(struct drain *drain, struct cpu *cpu, const struct raw_lost *raw)
{
	const struct host *host = drain->rig->host;

	cpu->overflowed = true;
	if (!host->counts_lost)
		share_out_losses(drain->rig, cpu, raw->count);
	if (watcher_lost_records(host, cpu)) {
		drain->lost_track = drain->owes_rescan = true;
		if (!drain->refused)
			note_delivery(drain);
	}
}

/* A thread that execs may take over its process's id. */
static void follow_threads(struct threads *threads, const struct perf_event_header *header)
{
	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT)
		threads_cover(threads, ((const struct raw_task *)header)->tid,
			      header->type == PERF_RECORD_FORK);
	else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)
		threads_cover(threads, ((const struct raw_comm *)header)->tid, true);
}

static void take_record(struct drain *drain, struct cpu *cpu, uint64_t time_ns)
{
	const struct perf_event_header *header = ring_take(&cpu->ring, drain->scratch);
	const void *raw = header;

	follow_threads(drain->threads, header);
	if (time_ns <= drain->since_ns)
		return;
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(drain, cpu, raw);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		take_throttle(drain, cpu, raw, time_ns);
		break;
	case PERF_RECORD_LOST:
		take_lost(drain, cpu, raw);
		break;
	default:
		if (!decode_feed_side_band(drain->queue, header, time_ns))
			drain->owes_rescan = true;
	}
}

static void sift_down(struct pending *heap, size_t count, size_t at)
{
	struct pending moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns;
		if (heap[child].time_ns >= moving.time_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

/* The kernel reports a loss only once there is room again, which is too late for the intervals
 * that it concerns. */
static void look_at(const struct rig *rig, struct cpu *cpu)
{
	if (ring_refresh(&cpu->ring) >= host_sample_bytes(rig->plan->stacks) + SIDE_BAND_BYTES)
		return;
	cpu->overflowed = true;
	cpu->full_ns = ring_newest_time(&cpu->ring);
	cpu->relieved_ns = host_now(rig->host);
}

void drain_until(struct drain *drain, uint64_t limit_ns)
{
	drain->heap.count = 0;
	vec_each (cpu, &drain->rig->cpus) {
		look_at(drain->rig, cpu);
		vec_push(&drain->heap, (struct pending){ ring_next_time(&cpu->ring), cpu });
	}
	struct pending *heap = drain->heap.items;

	for (size_t i = drain->heap.count / 2; i--;)
		sift_down(heap, drain->heap.count, i);
	while (heap->time_ns <= limit_ns) {
		take_record(drain, heap->cpu, heap->time_ns);
		heap->time_ns = ring_next_time(&heap->cpu->ring);
		sift_down(heap, drain->heap.count, 0);
	}
	/* Not for each record: the kernel writes to the same cache line from another CPU. */
	vec_each (cpu, &drain->rig->cpus)
		ring_release(&cpu->ring);
}
