#include "recorded_plan.h"

#include <sys/param.h>

#include "event_labels.h"
#include "samptop/base/clock.h"
#include "samptop/base/text.h"

/* Every PMU has counters for so many events. */
enum { FEWEST_COUNTERS = 2 };

struct chosen_events {
	struct file_event **items;
	size_t count, capacity;
};

/* The event of a hardware trace has a PMU of its own, and a period that means nothing. */
static bool is_trace(const struct file_event *event)
{
	return event->attr.type >= PERF_TYPE_MAX && !event->samples && !event->attr.freq &&
	       event->attr.sample_period == 1;
}

/* Its true task, period and frames are wrapped in raw data. */
static bool is_wrapped_off_cpu(const struct file_event *event)
{
	return event->name && text_starts_with(event->name, "offcpu-time") &&
	       file_event_has(event, PERF_SAMPLE_RAW);
}

static bool is_of_use(const struct file_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool is_dummy = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;

	return !is_wrapped_off_cpu(event) &&
	       (event->samples || (attr->sample_period && !is_dummy && !is_trace(event)));
}

static int by_place(const void *left, const void *right)
{
	const struct file_event *const *a = left, *const *b = right;

	return (*a > *b) - (*a < *b);
}

static int by_most_samples(const void *left, const void *right)
{
	const struct file_event *const *a = left, *const *b = right;

	return (*a)->samples != (*b)->samples ? ((*a)->samples < (*b)->samples ? 1 : -1)
					      : by_place(left, right);
}

static void keep_busiest(struct chosen_events *chosen, struct strlist *notes)
{
	size_t events = 0, samples = 0;

	qsort(chosen->items, chosen->count, sizeof(struct file_event *), by_most_samples);
	for (; chosen->count > PLAN_MAX_EVENTS; chosen->count--) {
		events += chosen->items[chosen->count - 1]->samples > 0;
		samples += chosen->items[chosen->count - 1]->samples;
	}
	qsort(chosen->items, chosen->count, sizeof(struct file_event *), by_place);
	if (events)
		strlist_format(
			notes,
			"only the %d events with most samples are shown: %zu more, with %zu samples, are left out",
			PLAN_MAX_EVENTS, events, samples);
}

/* Without times of samples, a timer's nanoseconds are no share of anything. */
static bool tells_time(const struct recording *recording, const struct file_event *event)
{
	return file_event_is_timer(event) && recording->first_ns;
}

/* Of the cycles of several kinds of core, those where most ran are best. */
static uint64_t fitness_as_reference(const struct recording *recording,
				     const struct file_event *event)
{
	bool cycles = event->attr.type == PERF_TYPE_HARDWARE &&
		      (uint32_t)event->attr.config == PERF_COUNT_HW_CPU_CYCLES;

	if (!event->samples)
		return 0;
	return tells_time(recording, event) ? UINT64_MAX : cycles ? 1 + event->samples : 1;
}

static void put_reference_first(const struct recording *recording, struct chosen_events *chosen)
{
	size_t best = 0;

	for (size_t i = 1; i < chosen->count; i++)
		if (fitness_as_reference(recording, chosen->items[i]) >
		    fitness_as_reference(recording, chosen->items[best]))
			best = i;
	struct file_event *reference = chosen->items[best];

	memmove(chosen->items + 1, chosen->items, best * sizeof(struct file_event *));
	chosen->items[PLAN_REFERENCE] = reference;
}

static bool may_rotate(const struct recording *recording, const struct file_event *event)
{
	return file_event_is_hardware(event) &&
	       !recording->events.list.items[event->leader].attr.pinned &&
	       (!event->times_read || event->was_off);
}

static unsigned flags_of(const struct recording *recording, const struct file_event *event)
{
	unsigned flags = event->with_idle ? EVENT_WITH_IDLE : 0;

	if (file_event_is_hardware(event))
		flags |=
			EVENT_HARDWARE | (event->attr.precise_ip > 1 ? EVENT_PRECISE : EVENT_SKIDS);
	return flags | (tells_time(recording, event) ? EVENT_TIMER : 0) |
	       (may_rotate(recording, event) ? EVENT_MAY_ROTATE : 0);
}

static bool is_taken(const struct plan *plan, const char *name)
{
	vec_each (event, &plan->events)
		if (event_same_name(event->name, name))
			return true;
	return false;
}

static void add_event(struct plan *plan, const struct recording *recording,
		      struct file_event *event)
{
	AUTO_FREE char *label = file_event_label(event);
	AUTO_FREE char *name = str_dup(label);

	/* Events of one name would be added up. */
	for (unsigned number = 2; is_taken(plan, name); number++) {
		free(name);
		name = str_format("%s#%u", label, number);
	}
	event->lane =
		(int)plan_add_event(plan, &(struct event){ name, flags_of(recording, event) });
	vec_push(&plan->lanes, (struct lane){ (uint16_t)event->lane, SET_ALWAYS });
	if (event->samples && file_event_has(event, PERF_SAMPLE_CALLCHAIN))
		plan->stacks = MAX(plan->stacks, STACKS_FP);
	if (event->samples && file_event_has(event, PERF_SAMPLE_STACK_USER))
		plan->stacks = STACKS_DWARF;
}

/* Where cores differ, each kind has counters of its own. */
static bool share_counters(const struct file_event *a, const struct file_event *b)
{
	bool a_generic = a->attr.type < PERF_TYPE_RAW, b_generic = b->attr.type < PERF_TYPE_RAW;
	uint64_t a_pmu = a_generic ? a->attr.config >> 32 : a->attr.type;
	uint64_t b_pmu = b_generic ? b->attr.config >> 32 : b->attr.type;

	return a_pmu == b_pmu || !a_pmu || !b_pmu;
}

static void note_rotation(const struct recording *recording, const struct chosen_events *chosen,
			  struct strlist *notes)
{
	bool was_off = false, crowded = false;

	vec_each (event, chosen) {
		size_t rivals = 0;
		bool apart = false;

		vec_each (other, chosen) {
			if (may_rotate(recording, *other) && share_counters(*event, *other)) {
				rivals++;
				apart |= (*other)->leader != (*event)->leader;
			}
		}
		was_off |= (*event)->was_off;
		crowded |= may_rotate(recording, *event) && apart && rivals > FEWEST_COUNTERS;
	}
	if (was_off)
		strlist_add(
			notes,
			"its events took turns on the counters, so their counts are too low; ratios within a group hold");
	else if (crowded)
		strlist_add(
			notes,
			"its events may have taken turns on the counters, which perf does not record: then counts are too low, and ratios rough");
}

static void note_omissions(const struct recording *recording, struct strlist *notes)
{
	AUTO(strlist_deinit) struct strlist skipped = { 0 };
	bool trace = recording->has_trace, branches = false, addresses = false, off_cpu = false;

	vec_each (event, &recording->events.list) {
		trace |= is_trace(event);
		off_cpu |= is_wrapped_off_cpu(event);
		if (!event->samples)
			continue;
		branches |= file_event_has(event, PERF_SAMPLE_BRANCH_STACK) &&
			    !(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
		addresses |= file_event_has(event, PERF_SAMPLE_WEIGHT | SAMPLED_WEIGHT_STRUCT);
	}
	if (trace)
		strlist_add(&skipped, "the hardware trace");
	if (branches)
		strlist_add(&skipped, "branch records");
	if (addresses)
		strlist_add(&skipped, "latencies");
	if (off_cpu)
		strlist_add(&skipped, "the event offcpu-time");
	if (recording->unknown_record)
		strlist_format(&skipped, "records of the unknown type %u",
			       recording->unknown_record);
	AUTO_FREE char *list = strlist_join(&skipped, ", ");

	if (skipped.count)
		strlist_format(notes, "skipped, as samptop has no use for them: %s", list);
}

static void note_unknowns(const struct recording *recording, const struct chosen_events *chosen,
			  struct plan *plan)
{
	if (!recording->first_ns)
		strlist_add(
			&plan->notes,
			"its samples have no times, so its length and all rates are unknown; record with -T");
	vec_each (slot, chosen) {
		const struct file_event *event = *slot;

		if (event->samples && event->attr.freq && !file_event_is_timer(event) &&
		    !file_event_has(event, PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)) {
			strlist_add(
				&plan->notes,
				"its samples have no periods, so only Samples can be trusted; record with -P");
			return;
		}
	}
}

struct plan *recorded_plan_new(struct recording *recording, struct registry *registry)
{
	struct chosen_events chosen = { 0 };
	bool has_samples = false;

	vec_each (event, &recording->events.list) {
		if (is_of_use(event)) {
			vec_push(&chosen, event);
			has_samples |= event->samples > 0;
		}
	}
	struct plan *plan = has_samples ? plan_new() : NULL;

	if (plan) {
		strlist_extend(&plan->notes, &recording->warnings);
		keep_busiest(&chosen, &plan->notes);
		put_reference_first(recording, &chosen);
		vec_each (event, &chosen)
			add_event(plan, recording, *event);
		note_unknowns(recording, &chosen, plan);
		note_rotation(recording, &chosen, &plan->notes);
		note_omissions(recording, &plan->notes);
	}
	if (plan && registry)
		add_recorded_ratios(plan, chosen.items, registry, recording->cpu_id);
	vec_deinit(&chosen);
	return plan;
}

/* A timer's first sample stands for the time before it. */
uint64_t recorded_origin_ns(const struct recording *recording, const struct plan *plan)
{
	uint64_t lead_ns = 0;

	vec_each (event, &recording->events.list)
		if (event->lane == PLAN_REFERENCE && plan_has_timer(plan))
			lead_ns = MIN(file_event_period(event), NS_PER_S);
	return recording->first_ns - MIN(lead_ns, recording->first_ns);
}

static char *or_unknown(const char *text)
{
	return str_dup(text ? text : "-");
}

void recorded_run_init(struct run_info *run, const struct recording *recording,
		       const struct plan *plan)
{
	uint64_t start_ns = recorded_origin_ns(recording, plan) + recording->wall_clock_shift_ns;
	bool has_start = recording->has_wall_clock && recording->first_ns && start_ns <= INT64_MAX;

	*run = (struct run_info){
		.start_unix_ns = has_start ? start_ns : 0,
		.host = or_unknown(recording->host),
		.kernel = or_unknown(recording->release),
		.arch = or_unknown(recording->arch),
		.cpu_model = or_unknown(recording->cpu_model),
		.cpu_count = recording->cpu_count,
		.scope = str_dup(recording->command ? recording->command : "perf record"),
		.version = str_dup(PACKAGE_VERSION),
		.partial = !recording->system_wide,
		.imported = true,
	};
	vec_each (event, &recording->events.list)
		run->cpus_unknown |= event->samples && !file_event_has(event, PERF_SAMPLE_CPU);
}
