#include "drain.h"

#include "decode.h"
#include "perf_attr.h"
#include "samptop/base/clock.h"

/* The kernel lifts a throttle at the next tick. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)
/* Room for a record with a long path. */
enum { SIDE_BAND_BYTES = 1024 };
/* A loss whose size is only guessed upsets the audit of its own interval, and of the next two. */
enum { ROUGH_AUDITS = 3 };

static const struct lane_id *find_lane(const struct evlist *evlist, uint64_t id)
{
	uint32_t slot = keyset_find(&evlist->ids, &id);

	return slot == KEYSET_NONE ? NULL : keyset_item(&evlist->ids, slot);
}

static void note_gap(struct lane_state *state, uint64_t time_ns)
{
	uint64_t gap_ns = time_ns - state->last_ns;

	if (state->last_ns && time_ns > state->last_ns)
		state->gap_ns = state->gap_ns ? (7 * state->gap_ns + gap_ns) / 8 : gap_ns;
	state->last_ns = time_ns;
}

/* A sample from between an interval's start and the change of its SAV has the wrong weight. Of
 * such samples, as many are kept as their events are worth. */
static bool is_surplus(struct lane_state *state, uint64_t time_ns)
{
	if (time_ns >= state->changed_ns)
		return false;
	state->credit += state->old_period;
	if (state->credit < state->period)
		return true;
	state->credit %= state->period;
	return false;
}

static void add_cpu_time(struct interval *interval, const struct decoded_sample *sample,
			 uint64_t time_ns)
{
	if (sample->raw->pid == 0)
		interval->outside_ns += time_ns;
	else if (sample->flags & SAMPLE_KERNEL)
		interval->kernel_ns += time_ns;
	else
		interval->user_ns += time_ns;
}

/* The resolver reads the tasks afresh once there is room for what follows. */
static void send_rescan_if_needed(struct drain *drain)
{
	if (drain->needs_rescan)
		record_queue_add(drain->queue, RECORD_RESCAN, sizeof(struct record));
	drain->needs_rescan = false;
}

static void take_sample(struct drain *drain, struct evlist_cpu *cpu, const struct raw_sample *raw)
{
	const struct evlist *evlist = drain->evlist;
	const struct lane_id *source = find_lane(evlist, raw->id);
	struct decoded_sample sample;

	if (!source || !decode_sample(&sample, raw, evlist->plan->stacks, evlist->perf->max_frames))
		return;
	unsigned lane = source->lane;
	struct lane_state *state = &cpu->lanes[lane];
	struct lane_stats *stats = &drain->interval->lanes[lane];
	uint64_t events = raw->time_ns < state->changed_ns ? state->old_period : state->period;

	state->sampled += events;
	state->sampled_at_audit += raw->time_ns <= evlist->audit_ns ? events : 0;
	if (raw->time_ns <= drain->since_ns)
		return;
	note_gap(state, raw->time_ns);
	/* The sample that brought a throttle on follows its record. Any later one disproves it. */
	if (raw->time_ns > state->throttled_ns + state->gap_ns / 2)
		state->throttled_ns = 0;
	if (is_surplus(state, raw->time_ns))
		return;
	state->seen++;
	if (raw->pid == 0 && sample.flags & SAMPLE_KERNEL && !sample.user_ip &&
	    !(evlist_event(evlist, lane)->flags & EVENT_TIMER)) {
		state->idle++;
		return;
	}
	if (evlist->plan->lanes.items[lane].event == evlist->plan->timer)
		add_cpu_time(drain->interval, &sample, stats->sav);
	if (decode_queue_sample(drain->queue, &sample, cpu->number, lane)) {
		stats->taken++;
		send_rescan_if_needed(drain);
	} else {
		state->refused++;
		drain->refused = true;
	}
}

/* Adds the samples that a lane would have taken at its recent rate. */
static void end_throttle(struct lane_state *state, const struct group_clock *clock, bool timer,
			 uint64_t end_ns)
{
	uint64_t start_ns = state->throttled_ns, gap_ns = timer ? state->period : state->gap_ns;

	state->throttled_ns = 0;
	if (!start_ns || !gap_ns || end_ns <= start_ns)
		return;
	if (clock->off_ns > start_ns && clock->off_ns < end_ns)
		end_ns = clock->off_ns;
	if (end_ns > start_ns + LONGEST_TICK_NS)
		end_ns = start_ns + LONGEST_TICK_NS;
	if (start_ns > state->last_ns + gap_ns && !timer)
		gap_ns = start_ns - state->last_ns;
	uint64_t period = start_ns < state->changed_ns ? state->old_period : state->period;

	state->throttled_events += (double)(end_ns - start_ns) / (double)gap_ns * (double)period;
	/* The pause does not count as a gap between samples. */
	state->last_ns += end_ns - start_ns;
}

/* Newer kernels stop a whole group in its leader's name, and older ones a single event. So a
 * leader's throttle is taken to hold for each member, until that member takes a sample. */
static void take_throttle(struct drain *drain, struct evlist_cpu *cpu,
			  const struct raw_throttle *raw, uint64_t time_ns)
{
	const struct lane_id *source = find_lane(drain->evlist, raw->id);

	if (!source)
		return;
	cpu->rough_audits = ROUGH_AUDITS;
	const struct perf_group *group = &drain->evlist->groups.items[source->group];
	unsigned end = source->lane + (source->lane == group->first_lane ? group->lane_count : 1);

	for (unsigned lane = source->lane; lane < end; lane++) {
		if (raw->header.type == PERF_RECORD_THROTTLE)
			cpu->lanes[lane].throttled_ns = time_ns;
		else
			end_throttle(&cpu->lanes[lane], &cpu->clocks[source->group],
				     evlist_event(drain->evlist, lane)->flags & EVENT_TIMER,
				     time_ns);
	}
}

/* Before Linux 6.0 only a ring's total is known. It is shared out as its samples were of late. */
static void share_out_losses(const struct evlist *evlist, struct evlist_cpu *cpu, uint64_t count)
{
	double all = 0;

	for (size_t i = 0; i < evlist->plan->lanes.count; i++)
		all += cpu->lanes[i].recent + (double)cpu->lanes[i].seen;
	for (size_t i = 0; i < evlist->plan->lanes.count && all; i++) {
		struct lane_state *state = &cpu->lanes[i];
		uint64_t period =
			cpu->full_ns < state->changed_ns ? state->old_period : state->period;

		state->lost_events +=
			(double)(count * period) * (state->recent + (double)state->seen) / all;
	}
}

static bool lost_task_records(const struct perf_api *perf, struct evlist_cpu *cpu)
{
	struct group_reading reading;
	uint64_t before = cpu->tracking_lost;

	if (!perf->counts_lost || !perf->rights.whole_cpus ||
	    !perf_read(perf, cpu->ring.fd, &reading))
		return true;
	cpu->tracking_lost = reading.members[0].lost;
	return cpu->tracking_lost > before;
}

static void take_lost(struct drain *drain, struct evlist_cpu *cpu, const struct raw_lost *raw)
{
	const struct perf_api *perf = drain->evlist->perf;

	cpu->overflowed = true;
	if (!perf->counts_lost) {
		share_out_losses(drain->evlist, cpu, raw->count);
		cpu->rough_audits = ROUGH_AUDITS;
	}
	if (lost_task_records(perf, cpu)) {
		drain->lost_tasks = drain->needs_rescan = true;
		if (!drain->refused)
			send_rescan_if_needed(drain);
	}
}

/* A thread that execs may take over its process's id. */
static void follow_threads(struct attach_state *attach, const struct perf_event_header *header)
{
	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT)
		attach_mark(attach, ((const struct raw_task *)header)->tid,
			    header->type == PERF_RECORD_FORK);
	else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)
		attach_mark(attach, ((const struct raw_comm *)header)->tid, true);
}

static void take_record(struct drain *drain, struct evlist_cpu *cpu, uint64_t time_ns)
{
	const struct perf_event_header *header = ring_take(&cpu->ring, drain->scratch);
	const void *raw = header;

	follow_threads(drain->attach, header);
	if (time_ns <= drain->since_ns && header->type != PERF_RECORD_SAMPLE)
		return;
	if (header->type == PERF_RECORD_EXIT && !drain->evlist->perf->rights.whole_cpus &&
	    planner_uses_pmu(drain->evlist->plan))
		vec_push(&drain->interval->ended_tids, ((const struct raw_task *)raw)->tid);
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
		if (!decode_queue_side_band(drain->queue, header, time_ns))
			drain->needs_rescan = true;
	}
}

static void sift_down(struct next_record *heap, size_t count, size_t at)
{
	struct next_record moving = heap[at];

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
static void refresh_ring(const struct evlist *evlist, struct evlist_cpu *cpu, uint64_t limit_ns)
{
	size_t room = perf_attr_sample_bytes(evlist->stack_bytes);

	if (ring_refresh(&cpu->ring) >= room + SIDE_BAND_BYTES)
		return;
	cpu->overflowed = true;
	if (!evlist->perf->counts_lost)
		cpu->rough_audits = ROUGH_AUDITS;
	/* It may fill up again while the intervals of an earlier loss are still being ended. */
	if (cpu->found_full_ns <= limit_ns)
		cpu->full_ns = ring_time_when_full(&cpu->ring, room);
	cpu->found_full_ns = perf_now(evlist->perf);
}

void drain_until(struct drain *drain, uint64_t limit_ns)
{
	drain->heap.count = 0;
	vec_each (cpu, &drain->evlist->cpus) {
		refresh_ring(drain->evlist, cpu, limit_ns);
		vec_push(&drain->heap, (struct next_record){ ring_next_time(&cpu->ring), cpu });
	}
	struct next_record *heap = drain->heap.items;

	for (size_t i = drain->heap.count / 2; i--;)
		sift_down(heap, drain->heap.count, i);
	while (heap->time_ns <= limit_ns) {
		take_record(drain, heap->cpu, heap->time_ns);
		heap->time_ns = ring_next_time(&heap->cpu->ring);
		sift_down(heap, drain->heap.count, 0);
	}
	/* Not for each record: the kernel writes to the same cache line from another CPU. */
	vec_each (cpu, &drain->evlist->cpus)
		ring_release(&cpu->ring);
}
