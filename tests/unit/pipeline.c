/* Sampler, resolver, history and query together, on a fake kernel that knows what really ran. */
#include "../support/fake_models.h"
#include "../support/fake_program.h"
#include "../support/sampler_fixture.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"
#include "samptop/events/registry.h"
#include "samptop/query/report.h"
#include "samptop/resolve/resolver.h"
#include "samptop/store/history.h"

/* Each CPU has a process of its own, FAKE_PID + CPU, and all run the same function at any time. */
enum { CPUS = 2, FUNCTIONS = 3 };
enum known_event { CYCLES, INSTRUCTIONS, MISSES, FAULTS, KNOWN_EVENTS };

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
	double per_second[FUNCTIONS];
} events[KNOWN_EVENTS] = {
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, { 2e9, 2e9, 2e9 } },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, { 4e9, 5e8, 2e9 } },
	{ "r7", PERF_TYPE_RAW, 7, { 2e6, 8e6, 0 } },
	{ "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, { 0, 1e4, 3e4 } },
};

struct known_run {
	struct sampler_fixture *fixture;
	char *program;
	struct target target;
	struct binary_cache *binaries;
	struct resolver *resolver;
	struct history *history;

	unsigned function;
	bool in_kernel;
	/* The truth, on all CPUs together. */
	double happened[FUNCTIONS][KNOWN_EVENTS];
};

static struct fake_sample locate(void *context, int cpu, uint64_t time_ns)
{
	const struct known_run *run = context;
	uint32_t pid = FAKE_PID + (uint32_t)cpu;
	uint64_t ip = fake_program_address(run->function);

	(void)time_ns;
	return run->in_kernel ? (struct fake_sample){ pid, pid, UINT64_C(0xffffffff81000000), ip }
			      : (struct fake_sample){ pid, pid, ip };
}

static void resolve(void *context, const struct record *record)
{
	/* The fixture and the resolver each drop a reference. */
	if (record->type == RECORD_BEGIN)
		interval_ref(((const struct record_interval *)record)->interval);
	resolver_take(context, record);
}

static void deliver(void *context, struct interval *interval)
{
	history_append(context, interval);
}

static void known_run_init(struct known_run *run, struct fake_machine machine)
{
	char empty[] = "";
	struct run_info info = { 0, empty, empty, empty, empty, CPUS, empty, empty };

	machine.cpus = CPUS;
	machine.locate = locate;
	machine.context = run;
	*run = (struct known_run){ sampler_fixture_new(&machine) };
	struct kernel *kernel = run->fixture->options.kernel;

	run->program = str_format("%s/server", kernel->proc);
	fake_program_write(run->program, FUNCTIONS);
	run->binaries = binary_cache_new(&(struct binary_cache_options){ kernel });
	run->history = history_new(&info, 600 * NS_PER_S, 64 << 20);
	run->resolver = resolver_new(&(struct resolver_options){ .kernel = kernel,
								 .target = &run->target,
								 .binaries = run->binaries,
								 .deliver = deliver,
								 .context = run->history });
	run->fixture->observe = resolve;
	run->fixture->context = run->resolver;
}

static void known_run_deinit(struct known_run *run)
{
	sampler_fixture_stop(run->fixture);
	resolver_free(run->resolver);
	history_free(run->history);
	binary_cache_free(run->binaries);
	sampler_fixture_free(&run->fixture);
	free(run->program);
}

static void exec_program(struct known_run *run, int cpu, const char *name)
{
	uint32_t pid = FAKE_PID + (uint32_t)cpu;

	fake_name(run->fixture->fake, cpu, pid, pid, name, true);
	fake_program_map(run->fixture->fake, cpu, pid, run->program, FUNCTIONS);
}

static void start(struct known_run *run, struct plan *request)
{
	assert_true(sampler_fixture_try(run->fixture, request));
	for (int cpu = 0; cpu < CPUS; cpu++) {
		uint32_t pid = FAKE_PID + (uint32_t)cpu;

		fake_fork(run->fixture->fake, cpu, 1, pid, pid);
		exec_program(run, cpu, cpu ? "second" : "first");
	}
}

static void run_function(struct known_run *run, unsigned function, double seconds)
{
	struct fake *fake = run->fixture->fake;

	run->function = function;
	for (size_t i = 0; i < KNOWN_EVENTS; i++) {
		fake_set_rate(fake, events[i].type, events[i].config,
			      events[i].per_second[function]);
		run->happened[function][i] -= fake_happened(fake, events[i].type, events[i].config);
	}
	sampler_fixture_run(run->fixture, seconds);
	for (size_t i = 0; i < KNOWN_EVENTS; i++)
		run->happened[function][i] += fake_happened(fake, events[i].type, events[i].config);
}

/* The functions take 50%, 30% and 20% of the time, in turns that are about as long as a slice. */
static void run_mix(struct known_run *run, double seconds)
{
	for (long round = lround(seconds / 0.05); round; round--) {
		run_function(run, 0, 0.025);
		run_function(run, 1, 0.015);
		run_function(run, 2, 0.010);
	}
}

static struct report *report_of(struct known_run *run, struct query query)
{
	struct error err;

	sampler_fixture_stop(run->fixture);
	if (!query.span.to_ns)
		query.span = SPAN_ALL;
	struct report *report = report_new(history_timeline(run->history), &query, &err);

	if (!report)
		fail_msg("%s", err.text);
	return report;
}

/* From the row of this function or, where rows have none, of this thread. */
static double number(const struct report *report, const char *name, const char *spelling)
{
	struct column column;
	struct error err;

	if (!report_column(report, spelling, &column, &err))
		fail_msg("%s", err.text);
	for (size_t row = 0; row < report_row_count(report); row++) {
		struct row_info info = report_row(report, row);

		if (strcmp(info.function ? info.function : info.thread, name) == 0)
			return report_value(report, row, &column).number;
	}
	fail_msg("no row %s", name);
	return NAN;
}

static double of_function(const struct report *report, unsigned function, const char *spelling)
{
	AUTO_FREE char *name = str_format("handle_request_of_kind_%u", function);

	return number(report, name, spelling);
}

/* Each function's estimate is within a share of the truth, and its bounds hold the truth. */
static void assert_estimates(const struct known_run *run, const struct report *report,
			     enum known_event event, double tolerance)
{
	AUTO_FREE char *estimate = str_format("Estimate[%s]", events[event].name);
	AUTO_FREE char *low = str_format("%s:low", estimate);
	AUTO_FREE char *high = str_format("%s:high", estimate);

	for (unsigned function = 0; function < FUNCTIONS; function++) {
		double truth = run->happened[function][event];

		assert_near(of_function(report, function, estimate), truth, truth * tolerance);
		assert_true(of_function(report, function, low) <= truth);
		assert_true(of_function(report, function, high) >= truth);
	}
}

static void assert_mix(const struct report *report, double tolerance)
{
	assert_int_equal(report_row_count(report), FUNCTIONS);
	assert_string_equal(report_row(report, 0).function, "handle_request_of_kind_0");
	assert_near(of_function(report, 0, "%CPU"), CPUS * 50, tolerance);
	assert_near(of_function(report, 1, "%CPU"), CPUS * 30, tolerance);
	assert_near(of_function(report, 2, "%CPU"), CPUS * 20, tolerance);
}

static void the_timer_gives_each_function_its_time_and_faults(void **state)
{
	AUTO(known_run_deinit) struct known_run run;

	(void)state;
	known_run_init(&run, (struct fake_machine){ 0 });
	start(&run, sampler_fixture_request(run.fixture, "cpu-clock,page-faults"));
	run_mix(&run, 5);
	struct report *report = report_of(&run, (struct query){ .keys = BY_FUNCTION });

	assert_mix(report, 1);
	assert_estimates(&run, report, FAULTS, 0.02);
	assert_near(report_summary(report)->user_percent, 100, 0.5);
	report_free(report);
}

static void rotated_events_and_their_ratio_come_out_per_function(void **state)
{
	static const double cpi[FUNCTIONS] = { 0.5, 4, 1 };
	AUTO(known_run_deinit) struct known_run run;

	(void)state;
	known_run_init(&run, (struct fake_machine){ .counters = 1 });
	struct plan *request =
		sampler_fixture_request(run.fixture, "cycles,instructions,r7,r8,page-faults");

	ratio_list_add(
		&request->ratios,
		&(struct ratio){ (char *)"CPI", (char *)"[cycles] / [instructions]", NULL, NAN });
	start(&run, request);
	run_mix(&run, 20);
	struct report *report = report_of(&run, (struct query){ .keys = BY_FUNCTION });

	assert_int_equal(report_summary(report)->plan->set_count, 3);
	assert_mix(report, 2);
	for (enum known_event event = 0; event < KNOWN_EVENTS; event++)
		assert_estimates(&run, report, event, 0.05);
	for (unsigned function = 0; function < FUNCTIONS; function++)
		assert_near(of_function(report, function, "CPI"), cpi[function],
			    cpi[function] * 0.05);
	report_free(report);
}

static void estimates_hold_across_a_change_of_plan(void **state)
{
	AUTO(known_run_deinit) struct known_run run;

	(void)state;
	known_run_init(&run, (struct fake_machine){ .counters = 1 });
	start(&run, sampler_fixture_request(run.fixture, "cycles,instructions"));
	run_mix(&run, 4.5);
	assert_true(sampler_change(run.fixture->sampler,
				   sampler_fixture_request(run.fixture, "cycles,r7,instructions"),
				   &run.fixture->err));
	run_mix(&run, 4.5);
	struct report *report = report_of(&run, (struct query){ .keys = BY_FUNCTION });

	assert_mix(report, 2);
	assert_estimates(&run, report, INSTRUCTIONS, 0.05);
	report_free(report);
}

static void lost_samples_are_made_up_for(void **state)
{
	AUTO(known_run_deinit) struct known_run run;

	(void)state;
	known_run_init(&run, (struct fake_machine){ 0 });
	run.fixture->options.hz = 5000;
	start(&run, sampler_fixture_request(run.fixture, "cpu-clock"));
	run_function(&run, 1, 2);
	/* The rings fill up within the last second of this. */
	fake_stall(run.fixture->fake, 1900 * NS_PER_MS);
	run_function(&run, 1, 2.1);
	struct report *report = report_of(&run, (struct query){ .keys = BY_FUNCTION });

	assert_true(report_summary(report)->lost > 1000);
	assert_near(of_function(report, 1, "Estimate[cpu-clock]"), CPUS * 6e9, 0.02e9);
	report_free(report);
}

static void time_follows_an_exec_and_the_kernels_goes_to_its_caller(void **state)
{
	AUTO(known_run_deinit) struct known_run run;

	(void)state;
	known_run_init(&run, (struct fake_machine){ 0 });
	start(&run, sampler_fixture_request(run.fixture, "cpu-clock"));
	run_function(&run, 0, 1.5);
	exec_program(&run, 1, "third");
	fake_set_busy(run.fixture->fake, 0, false);
	/* Until a new program has run, its time in the kernel is that of the exec. */
	run_function(&run, 2, 0.5);
	run.in_kernel = true;
	run_function(&run, 2, 2);
	struct report *threads = report_of(&run, (struct query){ .keys = BY_THREAD_NAME });
	struct report *callers =
		report_of(&run, (struct query){ .keys = BY_FUNCTION, .kernel = KERNEL_CALLER });

	assert_near(number(threads, "first", "Estimate[cpu-clock]"), 1.5e9, 5e6);
	assert_near(number(threads, "second", "Estimate[cpu-clock]"), 1.5e9, 5e6);
	assert_near(number(threads, "third", "Estimate[cpu-clock]"), 2.5e9, 5e6);
	assert_int_equal(report_row_count(callers), 2);
	assert_near(of_function(callers, 0, "Estimate[cpu-clock]"), 3e9, 5e6);
	assert_near(of_function(callers, 2, "Estimate[cpu-clock]"), 2.5e9, 5e6);
	assert_near(report_summary(callers)->kernel_percent, 100.0 * 2 / (CPUS * 4), 0.2);
	report_free(threads);
	report_free(callers);
}

/* What the three functions do in a cycle, and where their issue slots go. */
#define IPC                                                                                        \
	{                                                                                          \
		2, 0.25, 1                                                                         \
	}
#define BRANCH_MISSES                                                                              \
	{                                                                                          \
		0.002, 0.001, 0.02                                                                 \
	}
#define LAST_LEVEL_MISSES                                                                          \
	{                                                                                          \
		0.001, 0.01, 0.002                                                                 \
	}
#define SLOTS(width, ...)                                                                          \
	{                                                                                          \
		SLOTS_OF(width, __VA_ARGS__)                                                       \
	}
#define SLOTS_OF(width, a, b, c) (width) * (a), (width) * (b), (width) * (c)
#define FRONT 0.2, 0.1, 0.3
#define BACK 0.2, 0.8, 0.2
#define RETIRING 0.5, 0.05, 0.25
/* Retiring, and lost to wrong guesses. */
#define ISSUED 0.6, 0.1, 0.5
#define CYCLES_PER_S 2e9

struct model_event {
	uint32_t type;
	uint64_t config;
	double per_cycle[FUNCTIONS];
};

#define COMMON_EVENTS                                                                              \
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, { 1, 1, 1 } },                             \
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, IPC },                           \
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, BRANCH_MISSES },                \
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, { 0.004, 0.02, 0.004 } },        \
	{                                                                                          \
		PERF_TYPE_HW_CACHE,                                                                \
			PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_RESULT_MISS << 16,           \
		{                                                                                  \
			0.02, 0.03, 0.01                                                           \
		}                                                                                  \
	}

/* By the codes of the vendors' manuals. */
static const struct model_event model_events[FAKE_MODEL_COUNT][16] = {
	[FAKE_ALDER_LAKE] = {
		COMMON_EVENTS,
		{ PERF_TYPE_RAW, 0x10d1, { 0.004, 0.02, 0.004 } },
		{ PERF_TYPE_RAW, 0x20d1, LAST_LEVEL_MISSES },
		{ PERF_TYPE_RAW, 0x01a4, SLOTS(6, 1, 1, 1) },
		/* With the dropped micro-operations of the next. */
		{ PERF_TYPE_RAW, 0x019c, SLOTS(6, 0.25, 0.15, 0.35) },
		{ PERF_TYPE_RAW, 0x10ad, SLOTS(6, 0.05, 0.05, 0.05) },
		{ PERF_TYPE_RAW, 0x02a4, SLOTS(6, BACK) },
		{ PERF_TYPE_RAW, 0x02c2, SLOTS(6, RETIRING) },
		{ PERF_TYPE_RAW, 0x71, SLOTS(5, FRONT) },
		{ PERF_TYPE_RAW, 0x74, SLOTS(5, BACK) },
		{ PERF_TYPE_RAW, 0xc2, SLOTS(5, RETIRING) },
	},
	[FAKE_ZEN4] = {
		COMMON_EVENTS,
		{ PERF_TYPE_RAW, 0x4843, LAST_LEVEL_MISSES },
		{ PERF_TYPE_RAW, 0x1000001a0, SLOTS(6, FRONT) },
		{ PERF_TYPE_RAW, 0x100001ea0, SLOTS(6, BACK) },
		{ PERF_TYPE_RAW, 0x07aa, SLOTS(6, ISSUED) },
		{ PERF_TYPE_RAW, 0xc1, SLOTS(6, RETIRING) },
	},
	/* Each branch miss stalls the front end for a cycle, and the back end for three. */
	[FAKE_NEOVERSE_V2] = {
		COMMON_EVENTS,
		{ PERF_TYPE_RAW, FAKE_L2D_CACHE_REFILL, { 0.004, 0.02, 0.004 } },
		{ PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, LAST_LEVEL_MISSES },
		{ PERF_TYPE_RAW, FAKE_STALL_SLOT_FRONTEND, SLOTS(8, 0.202, 0.101, 0.32) },
		{ PERF_TYPE_RAW, FAKE_STALL_SLOT_BACKEND, SLOTS(8, 0.206, 0.803, 0.26) },
		{ PERF_TYPE_RAW, FAKE_STALL_SLOT, SLOTS(8, 0.408, 0.904, 0.58) },
		{ PERF_TYPE_RAW, FAKE_OP_SPEC, SLOTS(8, 0.592, 0.096, 0.42) },
		{ PERF_TYPE_RAW, FAKE_OP_RETIRED, SLOTS(8, RETIRING) },
	},
};

/* The same on every model: within a share of the value, or within some points. */
static const struct model_answer {
	const char *column;
	double values[FUNCTIONS], share, points;
	bool e_cores;
} model_answers[] = {
	{ "%CPU", { CPUS * 50, CPUS * 30, CPUS * 20 }, 0.05 },
	{ "CPI", { 0.5, 4, 1 }, 0.1 },
	{ "BrMPKI", { 1, 4, 20 }, 0.15 },
	{ "L1dMPKI", { 10, 120, 10 }, 0.15 },
	{ "L2MPKI", { 2, 80, 4 }, 0.15 },
	{ "LLCMPKI", { 0.5, 40, 2 }, 0.15 },
	{ "%Front", { 20, 10, 30 }, 0, 4 },
	{ "%BadSpec", { 10, 5, 25 }, 0, 4 },
	{ "%Back", { 20, 80, 20 }, 0, 4 },
	{ "%Retire", { 50, 5, 25 }, 0, 4 },
	{ "%FrontE", { 20, 10, 30 }, 0, 4, true },
	{ "%BadSpecE", { 10, 5, 25 }, 0, 4, true },
	{ "%BackE", { 20, 80, 20 }, 0, 4, true },
	{ "%RetireE", { 50, 5, 25 }, 0, 4, true },
};

static void run_model_function(struct known_run *run, enum fake_model model, unsigned function,
			       double seconds)
{
	run->function = function;
	for (const struct model_event *event = model_events[model]; event->per_cycle[0]; event++)
		fake_set_rate(run->fixture->fake, event->type, event->config,
			      event->per_cycle[function] * CYCLES_PER_S);
	sampler_fixture_run(run->fixture, seconds);
}

static struct plan *plan_groups(struct known_run *run, const char *groups)
{
	const struct sampler_options *options = &run->fixture->options;
	AUTO(strlist_deinit) struct strlist names = { 0 };
	struct error err;
	AUTO(registry_cleanup)
	struct registry *registry = registry_new(options->kernel, REGISTRY_NO_CONFIG, &err);

	strlist_split(&names, groups, ',');
	struct plan *request =
		registry ? registry_plan(registry, &(struct event_spec){ .groups = names },
					 &options->rights, &err)
			 : NULL;

	if (!request)
		fail_msg("%s", err.text);
	return request;
}

/* It must also be within twice its 95% bounds, as all but one number in 10,000 should. */
static bool is_right(const struct report *report, const struct model_answer *answer,
		     unsigned function)
{
	AUTO_FREE char *low_column = str_format("%s:low", answer->column);
	AUTO_FREE char *high_column = str_format("%s:high", answer->column);
	double truth = answer->values[function],
	       value = of_function(report, function, answer->column);
	double low = of_function(report, function, low_column),
	       high = of_function(report, function, high_column);
	bool right = fabs(value - truth) <= truth * answer->share + answer->points &&
		     2 * low - value <= truth && 2 * high - value >= truth;

	if (!right)
		print_message("%s of function %u is %g (%g to %g), not %g\n", answer->column,
			      function, value, low, high, truth);
	return right;
}

static unsigned count_wrong_ratios(const struct report *report, bool hybrid)
{
	unsigned wrong = 0;

	for (size_t i = 0; i < ARRAY_SIZE(model_answers); i++)
		for (unsigned function = 0; function < FUNCTIONS; function++)
			if (hybrid || !model_answers[i].e_cores)
				wrong += !is_right(report, &model_answers[i], function);
	return wrong;
}

static void check_model(enum fake_model model, bool root)
{
	enum { ROUNDS = 300 };
	AUTO(known_run_deinit) struct known_run run;
	static const double seconds[FUNCTIONS] = { 0.025, 0.015, 0.010 };

	known_run_init(&run, fake_model_machine(model, root));
	fake_model_describe(run.fixture->fake, model);
	run.fixture->options.target = &run.target;
	/* At the default rate, chance alone would move a top-down ratio by more than is allowed. */
	run.fixture->options.hz = 5000;
	for (uint32_t cpu = 0; cpu < CPUS; cpu++)
		fake_add_process(run.fixture->fake, FAKE_PID + cpu);
	start(&run, plan_groups(&run, "general,cache,topdown"));
	for (unsigned turn = 0; turn < ROUNDS * FUNCTIONS; turn++)
		run_model_function(&run, model, turn % FUNCTIONS, seconds[turn % FUNCTIONS]);
	struct report *report = report_of(&run, (struct query){ .keys = BY_FUNCTION });

	assert_true(report_summary(report)->rotated);
	assert_int_equal(count_wrong_ratios(report, model == FAKE_ALDER_LAKE), 0);
	for (unsigned function = 0; function < FUNCTIONS; function++) {
		double cycles = CPUS * ROUNDS * seconds[function] * CYCLES_PER_S;
		double instructions = cycles * (double[])IPC[function];

		assert_near(of_function(report, function, "Estimate[cycles]"), cycles,
			    cycles * 0.05);
		assert_near(of_function(report, function, "Estimate[instructions]"), instructions,
			    instructions * 0.1);
	}
	assert_int_equal(fake_stats(run.fixture->fake).ibs_requests, 0);
	report_free(report);
}

#define MODEL_TEST(name, model, root)                                                              \
	static void name(void **state)                                                             \
	{                                                                                          \
		(void)state;                                                                       \
		check_model(model, root);                                                          \
	}

MODEL_TEST(an_intel_hybrid_gives_the_known_ratios, FAKE_ALDER_LAKE, true)
MODEL_TEST(an_intel_hybrid_gives_the_known_ratios_without_root, FAKE_ALDER_LAKE, false)
MODEL_TEST(a_zen_gives_the_known_ratios, FAKE_ZEN4, true)
MODEL_TEST(a_zen_gives_the_known_ratios_without_root, FAKE_ZEN4, false)
MODEL_TEST(a_neoverse_gives_the_known_ratios, FAKE_NEOVERSE_V2, true)
MODEL_TEST(a_neoverse_gives_the_known_ratios_without_root, FAKE_NEOVERSE_V2, false)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_timer_gives_each_function_its_time_and_faults),
		cmocka_unit_test(rotated_events_and_their_ratio_come_out_per_function),
		cmocka_unit_test(estimates_hold_across_a_change_of_plan),
		cmocka_unit_test(lost_samples_are_made_up_for),
		cmocka_unit_test(time_follows_an_exec_and_the_kernels_goes_to_its_caller),
		cmocka_unit_test(an_intel_hybrid_gives_the_known_ratios),
		cmocka_unit_test(an_intel_hybrid_gives_the_known_ratios_without_root),
		cmocka_unit_test(a_zen_gives_the_known_ratios),
		cmocka_unit_test(a_zen_gives_the_known_ratios_without_root),
		cmocka_unit_test(a_neoverse_gives_the_known_ratios),
		cmocka_unit_test(a_neoverse_gives_the_known_ratios_without_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
