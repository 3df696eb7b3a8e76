/* That the fake kernel does as Linux does, where other tests rely on it. */
#include "../support/fake_kernel.h"

#include <errno.h>

#include "../support/unit.h"
#include "samptop/base/clock.h"

#define RAW(number) .type = PERF_TYPE_RAW, .config = (number)
#define CYCLES_OF(pmu) .config = (uint64_t)(pmu) << 32
#define OPEN(pid, cpu, leader, ...)                                                                \
	open_attr(fake, (struct perf_event_attr){ __VA_ARGS__ }, pid, cpu, leader)
#define FAKE(...)                                                                                  \
	AUTO(free_fake) struct fake *fake = fake_new(&(struct fake_machine){ __VA_ARGS__ })

struct counter_reading {
	uint64_t count, enabled_ns, running_ns;
};

static void free_fake(struct fake **fake)
{
	fake_free(*fake);
}

static int open_attr(struct fake *fake, struct perf_event_attr attr, pid_t pid, int cpu, int leader)
{
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return fake_kernel(fake)->ops->open(fake_kernel(fake), &attr, pid, cpu, leader);
}

static struct counter_reading read_after(struct fake *fake, unsigned ms, int fd)
{
	struct kernel *kernel = fake_kernel(fake);
	struct counter_reading reading;

	kernel->ops->wait(kernel, NULL, 0, kernel->ops->now(kernel) + ms * NS_PER_MS);
	assert_int_equal(kernel->ops->read(kernel, fd, &reading, sizeof reading), sizeof reading);
	return reading;
}

static void events_keep_to_the_counters_that_they_can_use(void **state)
{
	FAKE(.cpus = 1, .vendor = FAKE_INTEL, .counters = 2);
	int leader = OPEN(-1, 0, -1, RAW(1));

	(void)state;
	fake_limit_counters(fake, PERF_TYPE_RAW, 2, 0x1);
	assert_true(OPEN(-1, 0, leader, RAW(2)) >= 0);
	assert_int_equal(OPEN(-1, 0, leader, RAW(3)), -EINVAL);
	assert_true(OPEN(-1, 0, leader, .config = PERF_COUNT_HW_CPU_CYCLES) >= 0);
	assert_true(OPEN(-1, 0, leader, .config = PERF_COUNT_HW_INSTRUCTIONS) >= 0);
	assert_true(read_after(fake, 10, leader).running_ns >= 10 * NS_PER_MS);
	assert_int_equal(OPEN(-1, 0, OPEN(-1, 0, -1, RAW(2)), RAW(2)), -EINVAL);
}

static void beside_the_watchdog_a_full_group_opens_and_never_runs(void **state)
{
	FAKE(.cpus = 1, .counters = 1, .watchdog = true);
	int leader = OPEN(-1, 0, -1, .config = PERF_COUNT_HW_CPU_CYCLES);

	(void)state;
	assert_true(OPEN(-1, 0, leader, RAW(1)) >= 0);
	assert_true(read_after(fake, 100, leader).running_ns < NS_PER_MS);
}

static void groups_that_do_not_fit_together_rotate(void **state)
{
	FAKE(.cpus = 1, .counters = 2);
	int fds[] = { OPEN(-1, 0, -1, RAW(1)), OPEN(-1, 0, -1, RAW(2)), OPEN(-1, 0, -1, RAW(3)) };

	(void)state;
	read_after(fake, 1200, fds[0]);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		assert_near(read_after(fake, 0, fds[i]).running_ns, 0.8e9, 5e6);
}

static void a_threads_event_waits_for_its_kind_of_core(void **state)
{
	FAKE(.cpus = 2, .counters = 2, .atom_cpus = 1, .atom_counters = 2);
	int fd = OPEN(FAKE_PID, -1, -1, CYCLES_OF(FAKE_ATOM_PMU));

	(void)state;
	assert_int_equal(OPEN(FAKE_PID, 0, -1, CYCLES_OF(FAKE_ATOM_PMU)), -ENOENT);
	assert_int_equal(read_after(fake, 10, fd).running_ns, 0);
	fake_switch(fake, 1, FAKE_PID, FAKE_PID);
	struct counter_reading reading = read_after(fake, 10, fd);

	assert_near(reading.running_ns, 10e6, 0.1e6);
	assert_near(reading.enabled_ns, 20e6, 0.1e6);
}

static void without_the_extended_type_the_cpu_chooses_the_pmu(void **state)
{
	FAKE(.cpus = 2, .vendor = FAKE_ARM, .counters = 2, .atom_cpus = 1, .atom_counters = 2,
	     .no_extended_type = true);

	(void)state;
	assert_int_equal(OPEN(-1, 1, -1, CYCLES_OF(FAKE_ATOM_PMU)), -ENOENT);
	assert_true(read_after(fake, 1, OPEN(-1, 1, -1, CYCLES_OF(0))).running_ns > 0);
}

static void each_child_starts_a_whole_period_and_returns_its_count(void **state)
{
	FAKE(.cpus = 1, .counters = 1);
	int fd = OPEN(50, 0, -1, RAW(1), .sample_period = 1000, .inherit = 1);

	(void)state;
	fake_set_rate(fake, PERF_TYPE_RAW, 1, 1.5e6);
	for (uint32_t child = 51; child <= 60; child++) {
		fake_fork(fake, 0, 50, child, child);
		fake_switch(fake, 0, child, child);
		read_after(fake, 1, fd);
		fake_exit(fake, 0, child, child);
	}
	assert_int_equal(fake_stats(fake).samples, 10);
	assert_near(read_after(fake, 5, fd).count, 15000, 50);
}

static void a_load_is_counted_as_the_gain_says(void **state)
{
	FAKE(.cpus = 1, .counters = 2);
	int branches = OPEN(0, -1, -1, .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	int filtered = OPEN(0, -1, -1, RAW(1));

	(void)state;
	fake_set_gain(fake, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 1.5);
	fake_set_gain(fake, PERF_TYPE_RAW, 1, 0);
	fake_kernel(fake)->ops->run_load(fake_kernel(fake), LOAD_COUNTED_LOOP, 1000);
	assert_near(read_after(fake, 0, branches).count, 1500, 1);
	assert_int_equal(read_after(fake, 0, filtered).count, 0);
}

static void each_vendor_answers_a_precise_event_in_its_way(void **state)
{
	(void)state;
	for (enum fake_vendor vendor = FAKE_INTEL; vendor <= FAKE_ARM; vendor++) {
		FAKE(.cpus = 1, .vendor = vendor, .counters = 2, .max_precise = 2);

		assert_int_equal(OPEN(-1, 0, -1, .precise_ip = 3, .sample_period = 1600) ==
					 -EOPNOTSUPP,
				 vendor != FAKE_ARM);
		assert_true(OPEN(-1, 0, -1, .precise_ip = 2, .sample_period = 1600) >= 0);
		assert_int_equal(fake_stats(fake).ibs_requests, vendor == FAKE_AMD);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_keep_to_the_counters_that_they_can_use),
		cmocka_unit_test(beside_the_watchdog_a_full_group_opens_and_never_runs),
		cmocka_unit_test(groups_that_do_not_fit_together_rotate),
		cmocka_unit_test(a_threads_event_waits_for_its_kind_of_core),
		cmocka_unit_test(without_the_extended_type_the_cpu_chooses_the_pmu),
		cmocka_unit_test(each_child_starts_a_whole_period_and_returns_its_count),
		cmocka_unit_test(a_load_is_counted_as_the_gain_says),
		cmocka_unit_test(each_vendor_answers_a_precise_event_in_its_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
