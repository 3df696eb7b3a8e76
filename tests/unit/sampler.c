/* The sampler's intervals, SAVs and losses, and how it copes with the machine's limits. */
#include <unistd.h>

#include "../support/sampler_fixture.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"

static void set_faults(struct sampler_fixture *fixture, double per_second)
{
	fake_set_rate(fixture->fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, per_second);
}

/* Runs page faults at some rate for a while, and returns how many there were. */
static double run_faults(struct sampler_fixture *fixture, double per_second, double seconds)
{
	double before = fake_happened(fixture->fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);

	set_faults(fixture, per_second);
	sampler_fixture_run(fixture, seconds);
	set_faults(fixture, 0);
	return fake_happened(fixture->fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS) - before;
}

static bool is_prime(uint64_t number)
{
	for (uint64_t divisor = 2; divisor < number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

static void the_first_intervals_are_short(void **state)
{
	static const unsigned ends_ms[] = { 100, 250, 500, 1000, 2000, 3000 };
	SAMPLER_FIXTURE(fixture, .cpus = 2);

	(void)state;
	sampler_fixture_start(fixture, "cpu-clock");
	sampler_fixture_run(fixture, 0.101);
	assert_int_equal(fixture->intervals.count, 1);
	sampler_fixture_run(fixture, 3);
	assert_int_equal(fixture->intervals.count, ARRAY_SIZE(ends_ms));
	for (size_t i = 0; i < ARRAY_SIZE(ends_ms); i++)
		assert_int_equal(fixture->intervals.items[i]->end_ns, ends_ms[i] * NS_PER_MS);
}

static struct fake_sample by_cpu(void *context, int cpu, uint64_t time_ns)
{
	static const struct fake_sample places[] = {
		{ 10, 11, 0x1000 },
		{ 20, 21, 0xffff0000, 0x2000 },
		{ 0, 0, 0x3000 },
		{ 0 },
	};

	(void)context, (void)time_ns;
	return places[cpu];
}

static void keep_kernel_sample(void *context, const struct record *record)
{
	const struct record_sample *sample = (const void *)record;

	if (record->type == RECORD_SAMPLE && sample->flags & SAMPLE_KERNEL)
		*(struct record_sample *)context = *sample;
}

static void time_is_told_apart_as_user_kernel_outside_and_idle(void **state)
{
	struct record_sample sample = { 0 };
	SAMPLER_FIXTURE(fixture, .cpus = 4, .locate = by_cpu);

	(void)state;
	fixture->observe = keep_kernel_sample;
	fixture->context = &sample;
	fake_set_busy(fixture->fake, 3, false);
	sampler_fixture_start(fixture, "cpu-clock");
	sampler_fixture_run(fixture, 2.01);
	assert_near(sampler_fixture_last(fixture)->user_ns, 1e9, 2e6);
	assert_near(sampler_fixture_last(fixture)->kernel_ns, 1e9, 2e6);
	assert_near(sampler_fixture_last(fixture)->outside_ns, 1e9, 2e6);
	assert_int_equal(fixture->cpu_samples[3], 0);
	assert_int_equal(sample.tid, 21);
	assert_int_equal(sample.ip, 0xffff0000);
	assert_int_equal(sample.user_ip, 0x2000);
	assert_int_equal(sample.user_frames, 0);
}

static struct fake_sample at_its_time(void *context, int cpu, uint64_t time_ns)
{
	(void)context, (void)cpu;
	return (struct fake_sample){ FAKE_PID, FAKE_PID, time_ns };
}

static void check_order(void *context, const struct record *record)
{
	uint64_t *last_ns = context, time_ns = *last_ns;

	if (record->type == RECORD_SAMPLE)
		time_ns = ((const struct record_sample *)record)->ip;
	if (record->type == RECORD_FORK)
		time_ns = ((const struct record_task *)record)->time_ns;
	if (record->type == RECORD_MAP) {
		time_ns = ((const struct record_map *)record)->time_ns;
		assert_string_equal(((const struct record_map *)record)->path, "/bin/program");
	}
	assert_true(time_ns >= *last_ns);
	*last_ns = time_ns;
}

static void records_of_all_cpus_come_in_order_also_across_a_change(void **state)
{
	uint64_t last_ns = 0;
	SAMPLER_FIXTURE(fixture, .cpus = 5, .locate = at_its_time, .lockable_bytes = 400000);

	(void)state;
	fixture->observe = check_order;
	fixture->context = &last_ns;
	sampler_fixture_start(fixture, "cpu-clock");
	for (uint32_t i = 0; i < 1000; i++) {
		fake_fork(fixture->fake, (int)(i * 3 % 5), 1, 100 + i, 100 + i);
		fake_map(fixture->fake, (int)(i % 5), 100 + i, 0x1000, 0x1000, "/bin/program");
		sampler_fixture_run(fixture, 0.003);
		if (i == 900)
			assert_true(sampler_change(fixture->sampler,
						   sampler_fixture_request(fixture, "cpu-clock"),
						   &fixture->err));
	}
	sampler_fixture_stop(fixture);
	assert_int_equal(fixture->records[RECORD_FORK], 1000);
	assert_int_equal(fixture->records[RECORD_MAP], 1000);
	assert_int_equal(fixture->records[RECORD_RESCAN], 1);
}

static void count_phases(void *context, const struct record *record)
{
	const struct record_sample *sample = (const void *)record;

	if (record->type == RECORD_SAMPLE)
		((unsigned *)context)[sample->ip % NS_PER_MS * 10 / NS_PER_MS]++;
}

static void a_lone_timer_does_not_keep_step_with_work_that_repeats(void **state)
{
	unsigned phases[10] = { 0 };
	SAMPLER_FIXTURE(fixture, .cpus = 1, .locate = at_its_time);

	(void)state;
	fixture->observe = count_phases;
	fixture->context = phases;
	fixture->options.hz = 1000;
	sampler_fixture_start(fixture, "cpu-clock");
	sampler_fixture_run(fixture, 2);
	for (size_t i = 0; i < ARRAY_SIZE(phases); i++)
		assert_in_range(phases[i], 160, 240);
}

static void savs_settle_on_primes_and_then_stay(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4);

	(void)state;
	set_faults(fixture, 3e4);
	fake_set_rate(fixture->fake, PERF_TYPE_RAW, 1, 2e6);
	sampler_fixture_start(fixture, "cycles,r1,page-faults");
	sampler_fixture_run(fixture, 1.1);
	unsigned changes = fake_stats(fixture->fake).period_changes;

	for (int i = 0; i < 10; i++)
		run_faults(fixture, i % 2 ? 2e4 : 4e4, 2);
	assert_int_equal(fake_stats(fixture->fake).period_changes, changes);
	for (size_t lane = 0; lane < sampler_fixture_last(fixture)->plan->lanes.count; lane++)
		assert_true(is_prime(sampler_fixture_last(fixture)->lanes[lane].sav));
	assert_near(sampler_fixture_totals(fixture, "cycles", 1).samples / 2 / 20, 1000, 300);
	assert_near(sampler_fixture_totals(fixture, "r1", 1).samples / 2 / 20, 800, 240);
	assert_near(sampler_fixture_totals(fixture, "page-faults", 1).samples / 2 / 20, 1000, 300);
}

static void the_default_rate_falls_while_many_cpus_are_busy(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 16);

	(void)state;
	sampler_fixture_start(fixture, "cpu-clock");
	sampler_fixture_run(fixture, 2.01);
	assert_near(sampler_fixture_last(fixture)->lanes[0].taken, 3000, 100);
	assert_near(sampler_fixture_last(fixture)->user_ns, 16e9, 0.1e9);
	fake_set_busy(fixture->fake, -1, false);
	fake_set_busy(fixture->fake, 5, true);
	sampler_fixture_run(fixture, 2);
	assert_near(sampler_fixture_last(fixture)->lanes[0].taken, 1000, 10);
}

static void a_fixed_sav_and_a_chosen_rate_are_kept(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1);

	(void)state;
	fixture->options.hz = 20000;
	sampler_fixture_start(fixture, "cpu-clock,page-faults:sa=10");
	double faults = run_faults(fixture, 1e5, 3.001);
	struct event_totals totals = sampler_fixture_totals(fixture, "page-faults", 0);

	assert_int_equal(totals.last_sav, 10);
	assert_int_equal(totals.sav_changes, 0);
	assert_near(totals.events, faults, faults / 1000);
	assert_near(sampler_fixture_totals(fixture, "cpu-clock", 0).samples, 60000, 400);
}

static void a_timer_faster_than_the_kernel_can_be_is_refused(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1);

	(void)state;
	assert_false(sampler_fixture_try(fixture,
					 sampler_fixture_request(fixture, "cpu-clock:sa=1000")));
	assert_int_equal(fixture->err.kind, ERROR_USAGE);
	assert_contains(fixture->err.text, "20000");
}

static void a_thousandfold_jump_brings_no_flood_and_totals_hold(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2);

	(void)state;
	sampler_fixture_start(fixture, "cpu-clock,page-faults");
	double faults = run_faults(fixture, 1e3, 3.3) + run_faults(fixture, 1e6, 3);

	assert_in_range(sampler_fixture_totals(fixture, "page-faults", 0).last_sav, 500, 2000);
	faults += run_faults(fixture, 1e3, 8);
	sampler_fixture_stop(fixture);
	struct event_totals totals = sampler_fixture_totals(fixture, "page-faults", 0);

	assert_in_range(totals.last_sav, 1, 3);
	assert_near(totals.events, faults, faults / 200);
	assert_true(totals.samples < 2 * 14300 * 1.5);
	assert_true(totals.lost == 0);
	assert_in_range(totals.sav_changes, 2, 5);
}

static void bursts_of_any_size_are_counted_well(void **state)
{
	(void)state;
	for (unsigned micros = 30; micros < 1000000; micros *= 3) {
		SAMPLER_FIXTURE(fixture, .cpus = 1);

		sampler_fixture_start(fixture, "cpu-clock,page-faults");
		sampler_fixture_run(fixture, 1.7);
		double faults = run_faults(fixture, 1e6, micros / 1e6);

		sampler_fixture_run(fixture, 1);
		assert_near(sampler_fixture_totals(fixture, "page-faults", 0).events, faults,
			    1 + faults * 0.015);
	}
}

static void after_a_stop_intervals_stay_short_and_losses_are_placed(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2);

	(void)state;
	fixture->options.hz = 5000;
	sampler_fixture_start(fixture, "cpu-clock");
	sampler_fixture_run(fixture, 2.05);
	fake_stall(fixture->fake, 5 * NS_PER_S);
	sampler_fixture_run(fixture, 2);
	assert_true(sampler_fixture_totals(fixture, "cpu-clock", 0).lost > 30000);
	assert_int_equal(fixture->intervals.count, 12);
	for (size_t i = 4; i < fixture->intervals.count; i++) {
		const struct interval *interval = fixture->intervals.items[i];

		assert_near(interval->lanes[0].taken + interval->lanes[0].lost, 9970, 20);
		assert_near(interval->user_ns, 2e9, 0.01e9);
		assert_near(*interval_running(interval, 0, 0), 1e9, 1e6);
	}
	assert_int_equal(fixture->records[RECORD_RESCAN], 1);
}

static void lost_records_of_tasks_bring_a_rescan(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1);

	(void)state;
	sampler_fixture_start(fixture, "cpu-clock");
	fake_stall(fixture->fake, 20 * NS_PER_S);
	fake_fork(fixture->fake, 0, 1, 5, 5);
	sampler_fixture_run(fixture, 1);
	assert_int_equal(fixture->records[RECORD_FORK], 0);
	assert_int_equal(fixture->records[RECORD_RESCAN], 2);
}

static void linux_4_18_samples_and_accounts_for_losses(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .counters = 4, .version = 418);

	(void)state;
	set_faults(fixture, 3e4);
	sampler_fixture_start(fixture, "cycles,instructions,page-faults:sa=10");
	sampler_fixture_run(fixture, 2.05);
	fake_stall(fixture->fake, 5 * NS_PER_S);
	sampler_fixture_run(fixture, 2);
	struct event_totals cycles = sampler_fixture_totals(fixture, "cycles", 0);

	assert_true(cycles.lost > 1000);
	assert_near(cycles.events, 2 * 9 * 2e9, 1e9);
	assert_near(sampler_fixture_totals(fixture, "page-faults", 0).events, 2 * 9 * 3e4, 1.5e4);
	assert_true(fixture->records[RECORD_RESCAN] > 1);
}

static void throttled_samples_are_accounted_for_on_old_and_new_kernels(void **state)
{
	static const unsigned versions[] = { 612, 703 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		SAMPLER_FIXTURE(fixture, .cpus = 1, .counters = 4, .version = versions[i]);

		fake_set_rate(fixture->fake, PERF_TYPE_RAW, 1, 2e8);
		sampler_fixture_start(fixture, "cycles:sa=200003,r1:sa=1009");
		sampler_fixture_run(fixture, 1.001);
		struct event_totals flood = sampler_fixture_totals(fixture, "r1", 0);
		struct event_totals cycles = sampler_fixture_totals(fixture, "cycles", 0);

		assert_near(flood.throttled, flood.samples, flood.samples / 20);
		assert_near(flood.events, 2e8, 0.04e8);
		assert_near(cycles.events, 2e9, 0.1e9);
		assert_int_equal(cycles.throttled > 0, versions[i] == 703);
	}
}

static void a_full_queue_counts_as_lost_and_lowers_the_rate(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2);

	(void)state;
	fixture->queue_bytes = 1 << 20;
	sampler_fixture_start(fixture, "cpu-clock");
	fake_run(fixture->fake, 4 * NS_PER_S);
	fake_fork(fixture->fake, 0, 1, 5, 5);
	sampler_fixture_run(fixture, 3.01);
	struct event_totals totals = sampler_fixture_totals(fixture, "cpu-clock", 0);

	assert_true(totals.lost > 0);
	assert_true(totals.last_sav >= 4 * NS_PER_MS);
	assert_near(totals.events, 14e9, 0.5e9);
	sampler_fixture_run(fixture, 80);
	assert_near(sampler_fixture_totals(fixture, "cpu-clock", 0).last_sav, 1e6, 1e4);
}

static void dwarf_lowers_its_rate_rather_than_lose_samples(void **state)
{
	struct record_sample sample = { 0 };
	SAMPLER_FIXTURE(fixture, .cpus = 2, .locate = by_cpu);
	struct plan *request = sampler_fixture_request(fixture, "cpu-clock");

	(void)state;
	if (!USER_REGISTER_MASK)
		skip_because("no unwinding on this architecture");
	fixture->observe = keep_kernel_sample;
	fixture->context = &sample;
	fixture->options.hz = 4000;
	request->stacks = STACKS_DWARF;
	request->stack_bytes = 16384;
	assert_true(sampler_fixture_try(fixture, request));
	/* The reader comes only twice a second, by when the queue would be nearly full. */
	for (int i = 0; i < 6; i++) {
		fake_run(fixture->fake, 400 * NS_PER_MS);
		sampler_fixture_run(fixture, 0.1);
	}
	struct event_totals totals = sampler_fixture_totals(fixture, "cpu-clock", 0);

	assert_true(totals.lost == 0);
	assert_true(totals.last_sav > 490 * NS_PER_US);
	assert_int_equal(sample.kernel_frames, 1);
	assert_int_equal(sample.user_frames, 1);
	assert_int_equal(sample.register_mask, USER_REGISTER_MASK);
	assert_int_equal(sample.stack_bytes, 8192);
}

static void the_stack_s_copy_follows_the_need_and_loses_no_time(void **state)
{
	struct record_sample sample = { 0 };
	struct stack_sizes sizes = { .bytes = { [STACKS_FP] = STACK_COPY_LEAST } };
	SAMPLER_FIXTURE(fixture, .cpus = 2, .locate = by_cpu);
	struct plan *request = sampler_fixture_request(fixture, "cpu-clock");

	(void)state;
	if (!USER_REGISTER_MASK)
		skip_because("no unwinding on this architecture");
	fixture->observe = keep_kernel_sample;
	fixture->context = &sample;
	fixture->options.stack_sizes = &sizes;
	request->stacks = STACKS_FP;
	assert_true(sampler_fixture_try(fixture, request));
	sampler_fixture_run(fixture, 1.5);
	assert_int_equal(sample.stack_bytes, STACK_COPY_LEAST / 2);
	atomic_store(&sizes.bytes[STACKS_FP], 16384);
	sampler_fixture_run(fixture, 1.55);
	struct event_totals totals = sampler_fixture_totals(fixture, "cpu-clock", 0);

	assert_int_equal(sample.stack_bytes, 16384 / 2);
	assert_true(totals.lost == 0);
	assert_near(totals.last_sav, 4e6, 1e5);
	assert_near(totals.events, 2 * (double)sampler_fixture_last(fixture)->end_ns, 2e7);
}

static void a_cpu_that_leaves_and_returns_is_followed(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 4);

	(void)state;
	fake_set_online(fixture->fake, 1, false);
	sampler_fixture_start(fixture, "cpu-clock,page-faults");
	sampler_fixture_run(fixture, 1.5);
	assert_int_equal(sampler_fixture_last(fixture)->cpu_count, 3);
	assert_memory_equal(sampler_fixture_last(fixture)->cpus, ((uint16_t[]){ 0, 2, 3 }), 6);
	fake_set_online(fixture->fake, 3, false);
	sampler_fixture_run(fixture, 2);
	assert_int_equal(sampler_fixture_last(fixture)->cpu_count, 2);
	fake_set_online(fixture->fake, -1, true);
	sampler_fixture_run(fixture, 3);
	assert_int_equal(sampler_fixture_last(fixture)->cpu_count, 4);
	assert_near(sampler_fixture_last(fixture)->user_ns, 4e9, 0.01e9);
	assert_true(fixture->records[RECORD_RESCAN] > 1);
}

static void a_cpu_that_was_gone_for_a_moment_is_sampled_again(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2);

	(void)state;
	sampler_fixture_start(fixture, "cpu-clock");
	sampler_fixture_run(fixture, 1.5);
	fake_set_online(fixture->fake, 1, false);
	sampler_fixture_run(fixture, 0.1);
	fake_set_online(fixture->fake, 1, true);
	sampler_fixture_run(fixture, 2.5);
	assert_near(*interval_running(fixture->intervals.items[4], 1, 0), 0.5e9, 0.01e9);
	assert_near(sampler_fixture_last(fixture)->user_ns, 2e9, 0.01e9);
}

static void only_chosen_cpus_are_sampled_but_tasks_are_followed_on_all(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 4);
	struct cpuset cpus;

	(void)state;
	cpuset_parse(&cpus, "1,3");
	fixture->options.cpus = &cpus;
	sampler_fixture_start(fixture, "cpu-clock,page-faults");
	fake_fork(fixture->fake, 0, 1, 5, 5);
	run_faults(fixture, 100, 1.1);
	assert_memory_equal(sampler_fixture_last(fixture)->cpus, ((uint16_t[]){ 1, 3 }), 4);
	assert_int_equal(fixture->cpu_samples[0] + fixture->cpu_samples[2], 0);
	assert_true(fixture->cpu_samples[3] > 1000);
	assert_int_equal(fixture->records[RECORD_FORK], 1);
}

static void too_few_descriptors_name_the_number_needed(void **state)
{
	SAMPLER_FIXTURE(few, .cpus = 16, .file_limit = 40);
	SAMPLER_FIXTURE(enough, .cpus = 16, .file_limit = 80);

	(void)state;
	assert_false(
		sampler_fixture_try(few, sampler_fixture_request(few, "cpu-clock,page-faults")));
	assert_contains(few->err.text, "ulimit -n 80");
	sampler_fixture_start(enough, "cpu-clock,page-faults");
}

static void rings_shrink_to_the_memory_that_may_be_locked(void **state)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	SAMPLER_FIXTURE(little, .cpus = 4, .lockable_bytes = 4 * 3 * page);
	SAMPLER_FIXTURE(none, .cpus = 4, .lockable_bytes = 4 * page);

	(void)state;
	sampler_fixture_start(little, "cpu-clock");
	sampler_fixture_run(little, 2.01);
	assert_near(sampler_fixture_totals(little, "cpu-clock", 0).samples, 7976, 8);
	assert_false(sampler_fixture_try(none, sampler_fixture_request(none, "cpu-clock")));
	assert_contains(none->err.text, "ulimit -l");
}

static void a_change_of_plan_loses_no_time_and_waits_for_no_tracepoint(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2);

	(void)state;
	fake_set_rate(fixture->fake, PERF_TYPE_TRACEPOINT, 7, 500);
	sampler_fixture_start(fixture, "cpu-clock,tp:7");
	sampler_fixture_run(fixture, 1.5);
	assert_true(sampler_change(fixture->sampler,
				   sampler_fixture_request(fixture, "cpu-clock,page-faults"),
				   &fixture->err));
	sampler_fixture_run(fixture, 0.101);
	assert_int_equal(plan_find_event(sampler_fixture_last(fixture)->plan, "page-faults"), 1);
	assert_near(sampler_fixture_totals(fixture, "tp:7", 0).events, 1500, 4);
	assert_near(sampler_fixture_totals(fixture, "cpu-clock", 0).events, 3.2e9, 5e6);
	assert_int_equal(fake_stats(fixture->fake).slow_closes, 0);
}

static void a_change_that_fails_leaves_the_old_plan_running(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 8, .counters = 4, .file_limit = 70);

	(void)state;
	sampler_fixture_start(fixture, "cycles,instructions");
	sampler_fixture_run(fixture, 1.5);
	assert_false(sampler_change(fixture->sampler,
				    sampler_fixture_request(fixture, "cycles,r1,r2,r3,r4"),
				    &fixture->err));
	assert_contains(fixture->err.text, "open files");
	sampler_fixture_run(fixture, 2);
	assert_near(sampler_fixture_totals(fixture, "instructions", 2).events, 8e9, 0.1e9);
}

static void without_the_kernel_its_events_are_unknown_and_a_note_says_so(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 2, .unprivileged = true, .paranoid = 2);

	(void)state;
	assert_false(fixture->options.rights.whole_cpus || fixture->options.rights.kernel_mode);
	sampler_fixture_start(fixture, "cpu-clock,context-switches,page-faults");
	sampler_fixture_run(fixture, 0.2);
	const struct plan *plan = sampler_fixture_last(fixture)->plan;

	assert_int_equal(plan->lanes.count, 2);
	assert_int_equal(plan->lanes.items[1].event, 2);
	assert_contains(plan->notes.items[0], "hidden: run with sudo");
}

static void a_pid_namespace_is_noted_as_a_partial_view(void **state)
{
	SAMPLER_FIXTURE(fixture, .cpus = 1);
	AUTO_FREE char *link = str_format("%s/self/ns/pid", fixture->options.kernel->proc);

	(void)state;
	scratch_write(fixture->options.kernel->proc, "self/ns/net", "");
	assert_int_equal(symlink("pid:[4026532777]", link), 0);
	sampler_fixture_start(fixture, "cpu-clock");
	sampler_fixture_run(fixture, 0.2);
	assert_contains(sampler_fixture_last(fixture)->plan->notes.items[0], "Partial view");
}

static struct fake_sample in_thread(void *context, int cpu, uint64_t time_ns)
{
	(void)cpu, (void)time_ns;
	return (struct fake_sample){ *(uint32_t *)context, *(uint32_t *)context, 0x1000 };
}

/* Whether the resolver gets any sample within the next look at the rings. */
static bool samples_come(struct sampler_fixture *fixture)
{
	uint64_t before = fixture->records[RECORD_SAMPLE];

	sampler_fixture_run(fixture, 0.101);
	return fixture->records[RECORD_SAMPLE] > before;
}

static void samples_wait_for_the_interval_unless_proc_must_be_read(void **state)
{
	uint32_t tid = 50;
	SAMPLER_FIXTURE(fixture, .cpus = 2, .locate = in_thread, .context = &tid);

	(void)state;
	sampler_fixture_start(fixture, "cpu-clock");
	sampler_fixture_run(fixture, 2.01);
	assert_false(samples_come(fixture));
	tid = 51;
	assert_true(samples_come(fixture));
	assert_false(samples_come(fixture));

	/* A child needs nothing but its parent's, unless it runs for a while. */
	fake_fork(fixture->fake, 1, 51, 52, 52);
	tid = 52;
	sampler_fixture_run(fixture, 0.002);
	tid = 51;
	assert_false(samples_come(fixture));
	tid = 52;
	assert_true(samples_come(fixture));
	assert_false(samples_come(fixture));

	fake_name(fixture->fake, 0, 52, 52, "program", true);
	assert_true(samples_come(fixture));
	assert_true(samples_come(fixture));
}

static void count_around_exec(void *context, const struct record *record)
{
	unsigned *counts = context;

	if (record->type == RECORD_COMM)
		counts[1] = counts[0];
	counts[0] += record->type == RECORD_SAMPLE;
}

static void samples_keep_their_side_of_an_exec(void **state)
{
	unsigned counts[2] = { 0 };
	uint32_t tid = 50;
	SAMPLER_FIXTURE(fixture, .cpus = 1, .locate = in_thread, .context = &tid);

	(void)state;
	fixture->observe = count_around_exec;
	fixture->context = counts;
	sampler_fixture_start(fixture, "cpu-clock:sa=1000000");
	sampler_fixture_run(fixture, 2.03);
	fake_name(fixture->fake, 0, tid, tid, "program", true);
	sampler_fixture_run(fixture, 0.05);
	sampler_fixture_stop(fixture);
	assert_near(counts[0], 2080, 1);
	assert_near(counts[1], 2030, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_intervals_are_short),
		cmocka_unit_test(time_is_told_apart_as_user_kernel_outside_and_idle),
		cmocka_unit_test(records_of_all_cpus_come_in_order_also_across_a_change),
		cmocka_unit_test(a_lone_timer_does_not_keep_step_with_work_that_repeats),
		cmocka_unit_test(savs_settle_on_primes_and_then_stay),
		cmocka_unit_test(the_default_rate_falls_while_many_cpus_are_busy),
		cmocka_unit_test(a_fixed_sav_and_a_chosen_rate_are_kept),
		cmocka_unit_test(a_timer_faster_than_the_kernel_can_be_is_refused),
		cmocka_unit_test(a_thousandfold_jump_brings_no_flood_and_totals_hold),
		cmocka_unit_test(bursts_of_any_size_are_counted_well),
		cmocka_unit_test(after_a_stop_intervals_stay_short_and_losses_are_placed),
		cmocka_unit_test(lost_records_of_tasks_bring_a_rescan),
		cmocka_unit_test(linux_4_18_samples_and_accounts_for_losses),
		cmocka_unit_test(throttled_samples_are_accounted_for_on_old_and_new_kernels),
		cmocka_unit_test(a_full_queue_counts_as_lost_and_lowers_the_rate),
		cmocka_unit_test(dwarf_lowers_its_rate_rather_than_lose_samples),
		cmocka_unit_test(the_stack_s_copy_follows_the_need_and_loses_no_time),
		cmocka_unit_test(a_cpu_that_leaves_and_returns_is_followed),
		cmocka_unit_test(a_cpu_that_was_gone_for_a_moment_is_sampled_again),
		cmocka_unit_test(only_chosen_cpus_are_sampled_but_tasks_are_followed_on_all),
		cmocka_unit_test(too_few_descriptors_name_the_number_needed),
		cmocka_unit_test(rings_shrink_to_the_memory_that_may_be_locked),
		cmocka_unit_test(a_change_of_plan_loses_no_time_and_waits_for_no_tracepoint),
		cmocka_unit_test(a_change_that_fails_leaves_the_old_plan_running),
		cmocka_unit_test(without_the_kernel_its_events_are_unknown_and_a_note_says_so),
		cmocka_unit_test(a_pid_namespace_is_noted_as_a_partial_view),
		cmocka_unit_test(samples_wait_for_the_interval_unless_proc_must_be_read),
		cmocka_unit_test(samples_keep_their_side_of_an_exec),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
