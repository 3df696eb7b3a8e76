/* The self-test on the fake kernel: it passes healthy machines, and catches faulty counters. */
#include "samptop/selftest/selftest.h"

#include <sys/param.h>

#include "../support/fake_models.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/base/text.h"

/* A process of the fake kernel that has this program's mappings, and runs the loads. */
struct fake_runner {
	struct load_runner runner;
	struct fake *fake;
	_Atomic uintptr_t ip;
	/* What each sample takes from the load that has page faults. */
	uint64_t sample_cost_ns;
	struct selftest_verdicts verdicts;
};

static bool prepare(struct load_runner *runner, enum known_load_kind kind, struct error *err)
{
	(void)runner, (void)kind, (void)err;
	return true;
}

static uint64_t run_steps(const struct fake_runner *test, int cpu, enum known_load_kind kind,
			  uint64_t steps)
{
	uint64_t samples = fake_stats(test->fake).samples;
	uint64_t length_ns = (uint64_t)(fake_set_load(test->fake, cpu, kind) * (double)steps);

	fake_run(test->fake, length_ns);
	fake_set_load(test->fake, cpu, LOAD_KIND_COUNT);
	uint64_t cost_ns = (fake_stats(test->fake).samples - samples) * test->sample_cost_ns;

	if (kind != LOAD_PAGE_FAULTS || !cost_ns)
		return length_ns;
	fake_run(test->fake, cost_ns);
	return length_ns + cost_ns;
}

static uint64_t run_load(struct load_runner *runner, enum known_load_kind kind, uint64_t steps)
{
	struct fake_runner *test = (struct fake_runner *)runner;
	int cpu = fake_own_cpu(test->fake);
	uintptr_t read = known_load_read_address(kind);

	test->ip = read ? read : known_load_address(kind);
	fake_switch(test->fake, cpu, FAKE_PID, FAKE_PID);
	uint64_t length_ns = 0,
		 part = test->sample_cost_ns && kind == LOAD_PAGE_FAULTS ? 200 : steps;

	for (uint64_t done = 0; done < steps; done += part)
		length_ns += run_steps(test, cpu, kind, MIN(part, steps - done));
	fake_set_busy(test->fake, cpu, false);
	return length_ns;
}

static struct fake_sample locate(void *context, int cpu, uint64_t time_ns)
{
	(void)cpu, (void)time_ns;
	return (struct fake_sample){ FAKE_PID, FAKE_PID, ((struct fake_runner *)context)->ip };
}

static void fake_runner_init(struct fake_runner *test, struct fake_machine machine)
{
	AUTO_FREE char *maps = file_read("/proc/self/maps", 1 << 24, NULL, NULL);

	if (!known_load_read_address(LOAD_CACHED_CHASE))
		skip_because("the loads' counts are not known on this architecture");
	machine.locate = locate;
	machine.context = test;
	*test = (struct fake_runner){ { FAKE_PID, prepare, run_load }, fake_new(&machine) };
	fake_set_busy(test->fake, -1, false);
	fake_set_rate(test->fake, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 2e9);
	fake_set_rate(test->fake, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 1e9);
	fake_add_process(test->fake, FAKE_PID);
	scratch_write(fake_kernel(test->fake)->proc, "1000/maps", maps);
	scratch_write(fake_kernel(test->fake)->proc, "1000/task/1000/maps", maps);
}

static void fake_runner_deinit(struct fake_runner *test)
{
	selftest_verdicts_deinit(&test->verdicts);
	fake_free(test->fake);
}

static void init_model(struct fake_runner *test, enum fake_model model, bool root)
{
	struct fake_machine machine = fake_model_machine(model, root);

	machine.skid_bytes = 7 * LOAD_SKID_STRIDE;
	fake_runner_init(test, machine);
	fake_model_describe(test->fake, model);
}

static void run_selftest(struct fake_runner *test)
{
	struct selftest_options options = { fake_kernel(test->fake), .runner = &test->runner,
					    .length_ns = 15 * NS_PER_S };
	struct error err;
	AUTO(registry_cleanup)
	struct registry *registry = registry_new(options.kernel, REGISTRY_NO_CONFIG, &err);

	options.registry = registry;
	if (!registry || !rights_probe(&options.rights, options.kernel, &err) ||
	    !selftest_run(&options, &test->verdicts, &err))
		fail_msg("%s", err.text);
}

/* The names that have a check with this verdict, in one of the two runs. */
static void assert_verdicts(const struct fake_runner *test, enum verdict verdict, bool rotated,
			    const char *expected)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	vec_each (check, &test->verdicts.checks)
		if (check->verdict == verdict && check->rotated == rotated &&
		    strlist_find(&names, check->name) < 0)
			strlist_add(&names, check->name);
	AUTO_FREE char *joined = strlist_join(&names, " ");

	if (strcmp(joined, expected) != 0)
		vec_each (check, &test->verdicts.checks)
			if (check->verdict == verdict && check->rotated == rotated)
				print_message("%s %s, %s: %g for %g: %s\n", check->pmu, check->name,
					      check->load ? check->load : "", check->measured,
					      check->expected, check->why ? check->why : "");
	assert_string_equal(joined, expected);
}

static void healthy_machines_pass_with_and_without_root(void **state)
{
	static const char *const lacking[] = { "L2MPKI LLCMPKI", "CacheMPKI", "CacheMPKI" };
	static const size_t right[] = { 120, 60, 60 };

	(void)state;
	for (unsigned i = 0; i < 2 * FAKE_MODEL_COUNT; i++) {
		AUTO(fake_runner_deinit) struct fake_runner test;

		init_model(&test, i / 2, i % 2);
		run_selftest(&test);
		assert_verdicts(&test, VERDICT_WRONG, false, "");
		assert_verdicts(&test, VERDICT_WRONG, true, "");
		assert_verdicts(&test, VERDICT_UNAVAILABLE, false, lacking[i / 2]);
		assert_verdicts(&test, VERDICT_UNAVAILABLE, true, "");
		assert_int_equal(selftest_count(&test.verdicts, VERDICT_RIGHT), right[i / 2]);
	}
}

static void a_counter_that_is_off_by_half_is_wrong_with_its_ratio(void **state)
{
	static const double gains[] = { 1.5, 1 / 1.5 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(gains); i++) {
		AUTO(fake_runner_deinit) struct fake_runner test;

		init_model(&test, FAKE_ZEN4, i);
		fake_set_gain(test.fake, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, gains[i]);
		fake_set_gain(test.fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN,
			      gains[i]);
		run_selftest(&test);
		assert_verdicts(&test, VERDICT_WRONG, false,
				"minor-faults branch-misses BrMPKI %BrMiss");
	}
}

static void a_dead_event_that_is_shown_as_unknown_is_named(void **state)
{
	AUTO(fake_runner_deinit) struct fake_runner test;
	unsigned caught = 0;

	(void)state;
	init_model(&test, FAKE_ZEN4, true);
	fake_set_gain(test.fake, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0);
	run_selftest(&test);
	vec_each (check, &test.verdicts.checks) {
		if (strcmp(check->name, "branches") == 0) {
			assert_int_equal(check->verdict, VERDICT_UNAVAILABLE);
			assert_contains(check->why, "never counts");
			caught++;
		}
	}
	assert_int_equal(caught, 4);
}

static void a_dead_event_that_is_shown_as_zero_is_wrong(void **state)
{
	AUTO(fake_runner_deinit) struct fake_runner test;

	(void)state;
	fake_runner_init(&test, (struct fake_machine){ .cpus = 1 });
	fake_set_gain(test.fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, 0);
	run_selftest(&test);
	assert_verdicts(&test, VERDICT_WRONG, false, "minor-faults");
	assert_verdicts(&test, VERDICT_WRONG, true, "minor-faults");
	assert_verdicts(&test, VERDICT_RIGHT, true, "cpu-clock page-faults Faults/ms");
}

static void the_cost_of_samples_does_not_lower_the_faults_in_rotation(void **state)
{
	AUTO(fake_runner_deinit) struct fake_runner test;
	unsigned checked = 0;

	(void)state;
	init_model(&test, FAKE_NEOVERSE_V2, true);
	test.sample_cost_ns = 3 * NS_PER_US;
	run_selftest(&test);
	vec_each (check, &test.verdicts.checks) {
		if (check->rotated && text_ends_with(check->name, "-faults") && check->expected) {
			assert_near(check->measured, 1, 0.05);
			checked++;
		}
	}
	assert_int_equal(checked, 2);
}

static void skid_is_measured_in_instructions(void **state)
{
	AUTO(fake_runner_deinit) struct fake_runner test;

	(void)state;
	init_model(&test, FAKE_NEOVERSE_V2, true);
	run_selftest(&test);
	assert_true(test.verdicts.skids.count >= 4);
	vec_each (skid, &test.verdicts.skids) {
		assert_int_equal(skid->median, 7);
		assert_int_equal(skid->ninetieth, 7);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(healthy_machines_pass_with_and_without_root),
		cmocka_unit_test(a_counter_that_is_off_by_half_is_wrong_with_its_ratio),
		cmocka_unit_test(a_dead_event_that_is_shown_as_unknown_is_named),
		cmocka_unit_test(a_dead_event_that_is_shown_as_zero_is_wrong),
		cmocka_unit_test(the_cost_of_samples_does_not_lower_the_faults_in_rotation),
		cmocka_unit_test(skid_is_measured_in_instructions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
