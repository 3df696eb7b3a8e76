#include "sampler_fixture.h"

#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/base/text.h"
#include "unit.h"

static const struct {
	const char *prefix;
	unsigned flags;
	uint32_t type;
	uint64_t config;
} kinds[] = {
	{ "cycles", EVENT_HARDWARE, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", EVENT_HARDWARE, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cpu-clock", EVENT_TIMER, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "page-faults", 0, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "context-switches", EVENT_KERNEL_ONLY, PERF_TYPE_SOFTWARE,
	  PERF_COUNT_SW_CONTEXT_SWITCHES },
	/* A number follows these. */
	{ "r", EVENT_HARDWARE, PERF_TYPE_RAW },
	{ "tp:", EVENT_KERNEL_ONLY, PERF_TYPE_TRACEPOINT },
};

struct sampler_fixture *sampler_fixture_new(const struct fake_machine *machine)
{
	struct sampler_fixture *fixture = mem_new(1, sizeof *fixture);

	fixture->fake = fake_new(machine);
	fixture->options = (struct sampler_options){ fake_kernel(fixture->fake), .seed = 1 };
	fixture->queue_bytes = 64 << 20;
	assert_true(rights_probe(&fixture->options.rights, fixture->options.kernel, &fixture->err));
	fake_set_rate(fixture->fake, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 2e9);
	fake_set_rate(fixture->fake, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 1e9);
	return fixture;
}

void sampler_fixture_free(struct sampler_fixture **variable)
{
	struct sampler_fixture *fixture = *variable;

	sampler_fixture_stop(fixture);
	sampler_free(fixture->sampler);
	struct fake_stats stats = fake_stats(fixture->fake);

	vec_each (interval, &fixture->intervals)
		interval_unref(*interval);
	vec_deinit(&fixture->intervals);
	record_queue_free(fixture->queue);
	fake_free(fixture->fake);
	free(fixture);
	assert_int_equal(stats.open_fds, 0);
	assert_int_equal(stats.locked_bytes, 0);
	assert_int_equal(stats.harmful_calls, 0);
}

/* On a hybrid machine, generic events have an encoding for each kind of core, and raw ones are
 * for the large cores alone. */
static void encode_hybrid(struct event *event)
{
	struct event_encoding *core = &event->encodings[0], *atom = &event->encodings[1];

	*core = (struct event_encoding){ "cpu_core", core->type, core->config };
	if (core->type != PERF_TYPE_HARDWARE)
		return;
	*atom = (struct event_encoding){ "cpu_atom", core->type,
					 core->config | (uint64_t)FAKE_ATOM_PMU << 32 };
	core->config |= (uint64_t)FAKE_CORE_PMU << 32;
	event->encoding_count = 2;
}

static void add_event(struct plan *plan, char *name, bool hybrid)
{
	char *sav = strstr(name, ":sa=");
	size_t kind = 0;

	while (!text_starts_with(name, kinds[kind].prefix))
		assert_true(++kind < ARRAY_SIZE(kinds));
	uint64_t number = strtoull(name + strlen(kinds[kind].prefix), NULL, 10);
	struct event event = {
		.name = name,
		.flags = kinds[kind].flags,
		.fixed_sav = sav ? strtoull(sav + 4, NULL, 10) : 0,
		.precise = strstr(name, ":p") ? 3 : 0,
		.encoding_count = 1,
		.encodings = { { "", kinds[kind].type, kinds[kind].config + number } },
	};

	if (sav)
		*sav = '\0';
	if (hybrid && event.flags & EVENT_HARDWARE)
		encode_hybrid(&event);
	plan_add_event(plan, &event);
}

struct plan *sampler_fixture_request(const struct sampler_fixture *fixture, const char *events)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };
	AUTO_FREE char *atom =
		str_format("%s/bus/event_source/devices/cpu_atom", fixture->options.kernel->sys);
	struct plan *plan = plan_new();
	bool cycles = text_starts_with(events, "cycles");

	strlist_split(&names, events, ',');
	if (cycles)
		strlist_add(&names, "cpu-clock");
	vec_each (name, &names)
		add_event(plan, *name, access(atom, F_OK) == 0);
	if (cycles) {
		plan->timer = plan->events.count - 1;
		plan->events.items[plan->timer].flags |= EVENT_AUXILIARY;
	}
	return plan;
}

void sampler_fixture_add_ratio(struct plan *request, const char *name, const char *events)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };
	struct ratio_group group = { request->ratios.count };

	strlist_split(&names, events, ',');
	vec_each (event, &names) {
		int index = plan_find_event(request, *event);

		assert_true(index >= 0);
		group.events |= UINT64_C(1) << index;
	}
	ratio_list_add(&request->ratios, &(struct ratio){ (char *)name, (char *)"1", NULL, NAN });
	vec_push(&request->ratio_groups, group);
}

bool sampler_fixture_try(struct sampler_fixture *fixture, struct plan *request)
{
	fixture->queue = record_queue_new(fixture->queue_bytes);
	fixture->sampler = sampler_new(&fixture->options, request, fixture->queue, &fixture->err);
	if (fixture->sampler)
		sampler_start(fixture->sampler);
	return fixture->sampler;
}

void sampler_fixture_start(struct sampler_fixture *fixture, const char *events)
{
	if (!sampler_fixture_try(fixture, sampler_fixture_request(fixture, events)))
		fail_msg("%s", fixture->err.text);
}

static void take_interval(struct sampler_fixture *fixture, struct interval *interval)
{
	uint64_t length_ns = interval->end_ns - interval->start_ns;

	assert_ptr_equal(interval, TAKE(fixture->open));
	assert_int_equal(interval->start_ns,
			 fixture->intervals.count ? sampler_fixture_last(fixture)->end_ns : 0);
	assert_in_range(length_ns, 1, NS_PER_S);
	for (size_t lane = 0; lane < interval->plan->lanes.count; lane++)
		assert_int_equal(interval->lanes[lane].taken, fixture->lane_samples[lane]);
	memset(fixture->lane_samples, 0, sizeof fixture->lane_samples);
	for (unsigned cpu = 0; cpu < interval->cpu_count; cpu++) {
		uint64_t running_ns = 0;

		for (unsigned set = 0; set < interval->plan->set_count; set++)
			running_ns += *interval_running(interval, cpu, set);
		assert_true(running_ns <= length_ns);
	}
	vec_push(&fixture->intervals, interval);
}

static void collect(struct sampler_fixture *fixture)
{
	for (const struct record *record; (record = record_queue_next(fixture->queue, false));) {
		const struct record_sample *sample = (const void *)record;
		const struct record_interval *edge = (const void *)record;

		fixture->records[record->type]++;
		assert_true(fixture->records[RECORD_RESCAN] > 0);
		if (fixture->observe)
			fixture->observe(fixture->context, record);
		if (record->type == RECORD_BEGIN) {
			assert_null(fixture->open);
			fixture->open = edge->interval;
		} else if (record->type == RECORD_END) {
			take_interval(fixture, edge->interval);
		} else if (record->type == RECORD_SAMPLE) {
			assert_non_null(fixture->open);
			assert_true(sample->lane < fixture->open->plan->lanes.count);
			fixture->lane_samples[sample->lane]++;
			fixture->cpu_samples[sample->cpu]++;
		}
	}
}

void sampler_fixture_run(struct sampler_fixture *fixture, double seconds)
{
	const uint64_t step_ns = 100 * NS_PER_MS;

	for (uint64_t left_ns = (uint64_t)(seconds * NS_PER_S), run_ns; left_ns;
	     left_ns -= run_ns) {
		run_ns = left_ns < step_ns ? left_ns : step_ns;
		fake_run(fixture->fake, run_ns);
		collect(fixture);
	}
}

void sampler_fixture_stop(struct sampler_fixture *fixture)
{
	if (!fixture->sampler)
		return;
	sampler_stop(fixture->sampler);
	collect(fixture);
	assert_null(fixture->open);
}

const struct interval *sampler_fixture_last(const struct sampler_fixture *fixture)
{
	assert_true(fixture->intervals.count > 0);
	return fixture->intervals.items[fixture->intervals.count - 1];
}

char *sampler_fixture_notes(const struct sampler_fixture *fixture)
{
	return strlist_join(&sampler_fixture_last(fixture)->plan->notes, "\n");
}

static double watched_ns(const struct interval *interval, unsigned set)
{
	double total_ns = 0;

	for (unsigned cpu = 0; cpu < interval->cpu_count; cpu++)
		total_ns += (double)(set == SET_ALWAYS ? interval->end_ns - interval->start_ns
						       : *interval_running(interval, cpu, set));
	return total_ns;
}

static void add_lane(struct event_totals *totals, const struct lane_stats *stats)
{
	totals->samples += (double)stats->taken;
	totals->lost += (double)stats->lost;
	totals->throttled += (double)stats->throttled;
	totals->events += (double)((stats->taken + stats->lost + stats->throttled) * stats->sav);
	totals->sav_changes += totals->last_sav && totals->last_sav != stats->sav;
	totals->last_sav = stats->sav;
}

struct event_totals sampler_fixture_totals(const struct sampler_fixture *fixture, const char *event,
					   double from_seconds)
{
	struct event_totals totals = { 0 };
	double on_ns = 0, all_ns = 0;

	vec_each (each, &fixture->intervals) {
		const struct interval *interval = *each;
		const struct plan *plan = interval->plan;
		int index = plan_find_event(plan, event);

		if ((double)interval->start_ns < from_seconds * NS_PER_S || index < 0)
			continue;
		all_ns += watched_ns(interval, SET_ALWAYS);
		for (size_t lane = 0; lane < plan->lanes.count; lane++) {
			if (plan->lanes.items[lane].event != index)
				continue;
			add_lane(&totals, &interval->lanes[lane]);
			on_ns += watched_ns(interval, plan->lanes.items[lane].set);
		}
	}
	totals.coverage = on_ns / all_ns;
	totals.estimate = totals.events / totals.coverage;
	return totals;
}
