#include "samptop/selftest/selftest.h"

#include <string.h>

#include "judge.h"
#include "samptop/base/clock.h"
#include "samptop/base/rng.h"
#include "samptop/os/sysfs.h"
#include "samptop/ratio/formula.h"
#include "samptop/run/collection.h"
#include "skid.h"

#define SAMPLE_HZ 4000
/* The loads take turns that are short beside a slice, so that each set sees them all alike. */
#define MEAN_TURN_NS (2 * NS_PER_MS)
/* Shares of the time. Each topic alone gets one, but the first has every load to run. */
enum {
	FIRST_SHARES = 2,
	ROTATED_SHARES = 6,
	ALL_SHARES = FIRST_SHARES + TOPIC_COUNT - 1 + ROTATED_SHARES
};
enum { FIRST_STEPS = 100, LEAST_HARDWARE_SAV = 1009, TIMER_SAV = 501503 };

/* A topic, as one kind of core has it. */
struct core_topic {
	const char *ratio;
	struct formula *formula;
	/* NULL if it cannot be tested. */
	struct plan *request;
	struct error problem;
	struct load_total totals[LOAD_KIND_COUNT];
};

/* The test of one kind of core. */
struct core_test {
	const struct selftest_options *options;
	struct selftest_verdicts *verdicts;
	const char *pmu;
	struct cpuset cpu;
	struct target target;
	struct core_topic topics[TOPIC_COUNT];
	/* Each load's latest turn, which tells its speed. */
	struct load_total turns[LOAD_KIND_COUNT];
	struct rng rng;
};

#define each_answer(answer, topic)                                                                 \
	for (const struct known_answer *(answer) = selftest_topics[topic].answers;                 \
	     (answer)->quantity; (answer)++)

static void core_test_deinit(struct core_test *test)
{
	for (size_t i = 0; i < TOPIC_COUNT; i++) {
		formula_free(test->topics[i].formula);
		plan_unref(test->topics[i].request);
	}
	vec_deinit(&test->target.pids);
}

static struct plan *plan_ratios(const struct core_test *test, struct strlist ratios,
				struct error *err)
{
	struct plan *request =
		registry_plan(test->options->registry, &(struct event_spec){ .ratios = ratios },
			      &test->options->rights, err);

	/* Beside cycles, the timer would take too few samples to be judged. */
	if (request && request->timer != PLAN_REFERENCE &&
	    strlist_find(&ratios, selftest_topics[0].ratios[0]) >= 0)
		request->events.items[request->timer].fixed_sav = TIMER_SAV;
	return request;
}

static bool counts_on(const struct event *event, const char *pmu)
{
	for (unsigned i = 0; i < event->encoding_count; i++)
		if (!*pmu || !*event->encodings[i].pmu || strcmp(event->encodings[i].pmu, pmu) == 0)
			return true;
	return false;
}

static bool try_ratio(const struct core_test *test, struct core_topic *topic, const char *name,
		      struct error *err)
{
	AUTO(strlist_deinit) struct strlist ratios = { 0 };

	strlist_add(&ratios, name);
	struct plan *request = plan_ratios(test, ratios, err);

	if (!request)
		return false;
	vec_each (event, &request->events) {
		if (!counts_on(event, test->pmu)) {
			error_set(err, "this kind of core lacks %s", event->name);
			plan_unref(request);
			return false;
		}
	}
	topic->ratio = name;
	topic->request = request;
	topic->formula = formula_parse(ratio_list_find(&request->ratios, name)->formula, NULL);
	/* The sampler keeps this name, by which the topic's intervals are found. */
	free(request->group);
	request->group = str_dup(name);
	return true;
}

static void prepare_topic(struct core_test *test, size_t index)
{
	const char *const *names = selftest_topics[index].ratios;
	struct core_topic *topic = &test->topics[index];
	struct load_runner *runner = test->options->runner;

	topic->ratio = names[0];
	for (size_t i = 0; i < ARRAY_SIZE(selftest_topics->ratios) && names[i]; i++)
		if (try_ratio(test, topic, names[i], i ? NULL : &topic->problem))
			break;
	each_answer (answer, index)
		if (topic->request && !runner->prepare(runner, answer->load, &topic->problem))
			plan_unref(TAKE(topic->request));
}

/* A bit for each load that a topic needs. */
static unsigned loads_of(const struct core_test *test, size_t topic)
{
	unsigned loads = 0;

	each_answer (answer, topic)
		loads |= 1U << answer->load;
	return test->topics[topic].request ? loads : 0;
}

static unsigned all_loads(const struct core_test *test)
{
	unsigned loads = 0;

	for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
		loads |= loads_of(test, topic);
	return loads;
}

static double steps_per_ns(const struct core_test *test, enum known_load_kind load)
{
	return test->turns[load].steps / fmax(test->turns[load].cpu_ns, 1);
}

/* Turns differ in length, so that they keep step with no period. */
static void run_turn(struct core_test *test, enum known_load_kind load, struct load_total *total)
{
	struct load_runner *runner = test->options->runner;
	struct load_total *turn = &test->turns[load];
	uint64_t length_ns = MEAN_TURN_NS / 2 + rng_next(&test->rng) % MEAN_TURN_NS;
	double wanted = fmin(steps_per_ns(test, load) * (double)length_ns, 10 * turn->steps);

	turn->steps = fmax(round(wanted), FIRST_STEPS);
	turn->cpu_ns = (double)runner->run(runner, load, (uint64_t)turn->steps);
	total->steps += turn->steps;
	total->cpu_ns += turn->cpu_ns;
}

static void run_loads(struct core_test *test, unsigned loads, unsigned shares,
		      struct load_total *totals)
{
	struct kernel *kernel = test->options->kernel;
	uint64_t end_ns = kernel->ops->now(kernel) + test->options->length_ns * shares / ALL_SHARES;

	do {
		for (enum known_load_kind load = 0; load < LOAD_KIND_COUNT; load++)
			if (loads >> load & 1)
				run_turn(test, load, &totals[load]);
	} while (kernel->ops->now(kernel) < end_ns);
}

static const char *subject_name(const struct core_topic *topic, const struct known_answer *answer)
{
	return answer->subject <= SECOND_EVENT
		       ? formula_operand(topic->formula, answer->subject)->name
		       : topic->ratio;
}

static void fix_sav(const struct core_test *test, size_t topic, const char *name,
		    enum answer_quantity quantity)
{
	struct plan *request = test->topics[topic].request;
	int index = plan_find_event(request, name);
	unsigned loads = loads_of(test, topic);
	double per_ns = 0;

	if (index < 0 || !(request->events.items[index].flags & EVENT_HARDWARE))
		return;
	for (enum known_load_kind load = 0; load < LOAD_KIND_COUNT; load++)
		if (loads >> load & 1)
			per_ns += answer_per_step(quantity, load) * steps_per_ns(test, load);
	double sav = per_ns / __builtin_popcount(loads) * NS_PER_S / SAMPLE_HZ;

	if (!isnan(sav))
		request->events.items[index].fixed_sav =
			(uint64_t)fmax(sav, LEAST_HARDWARE_SAV) | 1;
}

/* A topic alone is over before calibration is, so its SAVs come from the known counts. */
static void fix_savs(const struct core_test *test, size_t topic)
{
	fix_sav(test, topic, "instructions", QUANTITY_INSTRUCTIONS);
	each_answer (answer, topic)
		if (answer->subject <= SECOND_EVENT)
			fix_sav(test, topic, subject_name(&test->topics[topic], answer),
				answer->quantity);
}

/* Takes the request. Threads begin before we are bound to the CPU, so that they are not. */
static struct collection *start_collection(struct core_test *test, struct plan *request,
					   unsigned counters, struct error *err)
{
	const struct selftest_options *options = test->options;
	char none[] = "";
	struct run_info run = { 0,    none, none,
				none, none, 1,
				none, none, !options->rights.whole_cpus };
	struct collection *collection = collection_new(
		&(struct collection_options){ .sampler = { options->kernel, options->rights,
							   &test->cpu, &test->target,
							   .hz = SAMPLE_HZ, .counters = counters,
							   .seed = rng_next(&test->rng) },
					      .run = &run,
					      .history_ns = 2 * options->length_ns + 600 * NS_PER_S,
					      .history_bytes = SIZE_MAX },
		request, err);

	if (collection)
		collection_start(collection);
	return collection;
}

static struct span span_of_group(struct timeline *timeline, const char *group)
{
	struct interval_header_list headers = { 0 };
	struct span span = { 0 };

	timeline->ops->headers(timeline, SPAN_ALL, &headers);
	vec_each (header, &headers)
		if (header->plan->group && strcmp(header->plan->group, group) == 0)
			span = (struct span){ span.to_ns ? span.from_ns : header->start_ns,
					      header->end_ns };
	vec_deinit(&headers);
	return span;
}

static struct selftest_check *add_check(const struct core_test *test, const char *name,
					bool rotated)
{
	struct selftest_check check = { .rotated = rotated,
					.name = str_dup(name),
					.expected = NAN,
					.least = NAN,
					.most = NAN,
					.measured = NAN,
					.verdict = VERDICT_UNAVAILABLE };

	snprintf(check.pmu, sizeof check.pmu, "%s", test->pmu);
	vec_push(&test->verdicts->checks, check);
	return &test->verdicts->checks.items[test->verdicts->checks.count - 1];
}

static void add_unavailable(const struct core_test *test, const char *name, const char *why)
{
	AUTO_FREE char *line = str_ndup(why, strcspn(why, "\n"));
	AUTO_FREE char *prefix = str_format("ratio %s: ", name);

	add_check(test, name, false)->why =
		text_safe(line + (text_starts_with(line, prefix) ? strlen(prefix) : 0));
}

static void add_skid(const struct core_test *test, const char *event, struct timeline *timeline,
		     struct span span)
{
	struct selftest_skid skid = { 0 };

	vec_each (known, &test->verdicts->skids)
		if (strcmp(known->event, event) == 0 && strcmp(known->pmu, test->pmu) == 0)
			return;
	if (!skid_measure(&skid, event, timeline, span))
		return;
	snprintf(skid.pmu, sizeof skid.pmu, "%s", test->pmu);
	skid.event = str_dup(event);
	vec_push(&test->verdicts->skids, skid);
}

static void judge_topic(const struct core_test *test, size_t index, bool rotated,
			const struct load_total *totals, struct timeline *timeline)
{
	const struct core_topic *topic = &test->topics[index];
	struct span span = rotated ? SPAN_ALL : span_of_group(timeline, topic->ratio);
	struct report *report =
		report_new(timeline, &(struct query){ .keys = BY_FUNCTION, .span = span }, NULL);

	each_answer (answer, index) {
		const char *name = subject_name(topic, answer);

		judge_answer(add_check(test, name, rotated), answer, &totals[answer->load], report);
		if (answer->load == LOAD_UNCACHED_CHASE && answer->subject == FIRST_EVENT)
			add_skid(test, name, timeline, span);
	}
	report_free(report);
}

/* The first topic runs every load, to learn their speeds. */
static void run_topics_alone(struct core_test *test, struct collection *collection)
{
	run_loads(test, all_loads(test), FIRST_SHARES, test->topics[0].totals);
	for (size_t i = 1; i < TOPIC_COUNT; i++) {
		struct core_topic *topic = &test->topics[i];

		if (!topic->request)
			continue;
		fix_savs(test, i);
		if (collection_change(collection, plan_copy_request(topic->request),
				      &topic->problem))
			run_loads(test, loads_of(test, i), 1, topic->totals);
		else
			plan_unref(TAKE(topic->request));
	}
}

static bool pin(const struct core_test *test, struct cpuset *before, struct error *err)
{
	struct kernel *kernel = test->options->kernel;
	int cpu = kernel->ops->pin(kernel, &test->cpu, before);

	return cpu >= 0 || error_set(err, "cannot stay on one CPU: %s", strerror(-cpu));
}

static void end_collection(struct collection **collection)
{
	if (*collection)
		collection_stop(*collection);
	collection_free(*collection);
}

static bool test_alone(struct core_test *test, struct error *err)
{
	struct kernel *kernel = test->options->kernel;
	struct cpuset before;

	if (!test->topics[0].request)
		return error_set(err, "%s", test->topics[0].problem.text);
	AUTO(end_collection)
	struct collection *collection =
		start_collection(test, plan_copy_request(test->topics[0].request), 0, err);

	if (!collection || !pin(test, &before, err))
		return false;
	run_topics_alone(test, collection);
	kernel->ops->unpin(kernel, &before);
	collection_stop(collection);
	add_skid(test, "cycles", collection_timeline(collection), SPAN_ALL);
	for (size_t i = 0; i < TOPIC_COUNT; i++) {
		const struct core_topic *topic = &test->topics[i];

		if (topic->request)
			judge_topic(test, i, false, topic->totals, collection_timeline(collection));
		else
			add_unavailable(test, topic->ratio, topic->problem.text);
	}
	return true;
}

static bool rotates(const struct core_test *test, size_t topic)
{
	return test->topics[topic].request && !selftest_topics[topic].only_alone;
}

/* A fault's sample costs about as much as the fault, in cycles that the reference counts. Taken
 * often, samples slow the load down while its faults are watched, and the estimate is too low. */
static void sample_faults_seldom(const struct core_test *test, struct plan *request)
{
	double sav = steps_per_ns(test, LOAD_PAGE_FAULTS) * NS_PER_S / SAMPLE_HZ;

	vec_each (event, &request->events)
		if (!(event->flags & (EVENT_HARDWARE | EVENT_TIMER)))
			event->fixed_sav = (uint64_t)sav | 1;
}

static bool test_rotated(struct core_test *test, struct error *err)
{
	struct kernel *kernel = test->options->kernel;
	AUTO(strlist_deinit) struct strlist ratios = { 0 };
	struct load_total totals[LOAD_KIND_COUNT] = { 0 };
	struct cpuset before;

	for (size_t i = 0; i < TOPIC_COUNT; i++)
		if (rotates(test, i))
			strlist_add(&ratios, test->topics[i].ratio);
	struct plan *request = plan_ratios(test, ratios, err);

	if (!request)
		return false;
	sample_faults_seldom(test, request);
	/* A ratio of hardware events needs two counters at once. */
	AUTO(end_collection)
	struct collection *collection =
		start_collection(test, request, request->timer == PLAN_REFERENCE ? 1 : 2, err);

	if (!collection || !pin(test, &before, err))
		return false;
	run_loads(test, all_loads(test), ROTATED_SHARES, totals);
	kernel->ops->unpin(kernel, &before);
	collection_stop(collection);
	for (size_t i = 0; i < TOPIC_COUNT; i++)
		if (rotates(test, i))
			judge_topic(test, i, true, totals, collection_timeline(collection));
	return true;
}

/* `pmu` is empty where cores are alike. */
static bool test_core(const struct selftest_options *options, const char *pmu,
		      struct selftest_verdicts *verdicts, struct error *err)
{
	AUTO(core_test_deinit) struct core_test test = { options, verdicts, pmu, .rng = { 1 } };
	struct kernel *kernel = options->kernel;
	struct cpuset cpus, before;

	if (!(*pmu && sysfs_pmu_cpus(kernel->sys, pmu, &cpus)) &&
	    !cpuset_read_online(&cpus, kernel->sys, err))
		return false;
	int cpu = kernel->ops->pin(kernel, &cpus, &before);

	if (cpu < 0) {
		add_unavailable(&test, "all", "samptop may not run on a CPU of this kind");
		return true;
	}
	kernel->ops->unpin(kernel, &before);
	cpuset_add(&test.cpu, cpu);
	vec_push(&test.target.pids, options->runner->pid);
	for (size_t i = 0; i < TOPIC_COUNT; i++)
		prepare_topic(&test, i);
	return test_alone(&test, err) && test_rotated(&test, err);
}

bool selftest_run(const struct selftest_options *options, struct selftest_verdicts *verdicts,
		  struct error *err)
{
	AUTO(strlist_deinit) struct strlist pmus = { 0 };

	sysfs_core_pmus(options->kernel->sys, &pmus);
	if (pmus.count < 2)
		return test_core(options, "", verdicts, err);
	vec_each (pmu, &pmus)
		if (!test_core(options, *pmu, verdicts, err))
			return false;
	return true;
}
