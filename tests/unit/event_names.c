/* Every way of naming an event, and what is said when one does not work. */
#include <stdlib.h>

#include "../support/fake_kernel.h"
#include "../support/fake_sysfs.h"
#include "../support/unit.h"

enum { SKYLAKE = 0x55, ALDER_LAKE = 0x97 };

static void expect_encoding(struct fake_sysfs *fake, const char *text, uint32_t type,
			    uint64_t config)
{
	const struct event *event = fake_sysfs_event(fake, text);

	assert_int_equal(event->encoding_count, 1);
	assert_string_equal(event->encodings[0].pmu, "");
	assert_int_equal(event->encodings[0].type, type);
	assert_int_equal(event->encodings[0].config, config);
}

static void expect_refusal(struct fake_sysfs *fake, const char *text, enum error_kind kind,
			   const char *message)
{
	fake_sysfs_plan(fake, text, NULL, NULL);
	assert_refused(fake, kind, message);
}

static void force_libpfm(const char *pmu)
{
#if !defined(__x86_64__) && !defined(__i386__)
	skip_because("libpfm4 has Intel's tables only on x86");
#endif
	setenv("LIBPFM_FORCE_PMU", pmu, 1);
}

static void generic_names_aliases_and_raw_codes_work_in_any_case(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, SKYLAKE);
	expect_encoding(fake, "BRANCH-misses", PERF_TYPE_HARDWARE, 5);
	expect_encoding(fake, "clockticks", PERF_TYPE_HARDWARE, 0);
	expect_encoding(fake, "CPU_CLK_UNHALTED.CORE", PERF_TYPE_HARDWARE, 0);
	expect_encoding(fake, "Instructions Retired", PERF_TYPE_HARDWARE, 1);
	expect_encoding(fake, "inst_retired:any", PERF_TYPE_HARDWARE, 1);
	expect_encoding(fake, "dtlb-store-misses", PERF_TYPE_HW_CACHE, 0x10103);
	expect_encoding(fake, "LLC-prefetches", PERF_TYPE_HW_CACHE, 0x00202);
	expect_encoding(fake, "Faults", PERF_TYPE_SOFTWARE, 2);
	expect_encoding(fake, "R00C0", PERF_TYPE_RAW, 0xc0);
	expect_encoding(fake, "r0x1000001a0", PERF_TYPE_RAW, 0x1000001a0);
	assert_string_equal(fake_sysfs_event(fake, "Faults")->name, "Faults");
}

static void flags_follow_from_the_encoding(void **state)
{
	struct fake_sysfs *fake = *state;
	unsigned in_kernel = EVENT_KERNEL_ONLY | EVENT_CHARGES_CALLER;

	fake_sysfs_set_intel(fake, SKYLAKE);
	fake_sysfs_mount_tracefs(fake, "sched/sched_switch");
	assert_int_equal(fake_sysfs_event(fake, "r1")->flags, EVENT_HARDWARE);
	assert_int_equal(fake_sysfs_event(fake, "task-clock")->flags, EVENT_TIMER);
	assert_int_equal(fake_sysfs_event(fake, "page-faults")->flags, 0);
	assert_int_equal(fake_sysfs_event(fake, "cs")->flags, in_kernel);
	assert_int_equal(fake_sysfs_event(fake, "sched:sched_switch")->flags, in_kernel);
}

static void modifiers_come_in_any_order(void **state)
{
	static const char *const spellings[] = { "branches:u:p:sa=5003", "branches:SA=5003:PU",
						 "branches : p : sa=0x138b : u",
						 "cpu/event=0xc4/up:sa=5003" };
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, SKYLAKE);
	fake->max_precise = 2;
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		const struct event *event = fake_sysfs_event(fake, spellings[i]);

		assert_true(event->exclude_kernel && !event->exclude_user);
		assert_int_equal(event->precise, 1);
		assert_int_equal(event->fixed_sav, 5003);
	}
	assert_string_equal(fake_sysfs_event(fake, "branches:sa=5003:k")->name, "branches:k");
	assert_true(fake_sysfs_event(fake, "branches:k")->exclude_user);
	assert_false(fake_sysfs_event(fake, "branches:uk")->exclude_user);
}

static void precision_steps_down_to_what_opens_and_says_so(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, SKYLAKE);
	fake->max_precise = 1;
	assert_int_equal(fake_sysfs_event(fake, "branches:ppp")->precise, 1);
	assert_contains(fake->plan->notes.items[0], "precision 1");
	fake_sysfs_set_amd(fake, 25, 1);
	assert_int_equal(fake_sysfs_event(fake, "cycles:p")->precise, 0);
}

static void arm_accepts_any_precision_to_no_effect_and_a_note_says_so(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_arm(fake, 0xd0c, 0, "");
	fake->max_precise = 3;
	const struct event *event = fake_sysfs_event(fake, "instructions:ppp");

	assert_false(event->precise || event->can_be_precise);
	assert_contains(fake->plan->notes.items[0], "its samples skid");
}

static void only_what_happens_as_an_instruction_completes_can_be_precise(void **state)
{
	static const char *const exact[] = { "cycles", "instructions", "branch-misses",
					     "MEM_LOAD_RETIRED.L3_MISS" };
	static const char *const others[] = { "cache-misses", "dTLB-load-misses", "page-faults",
					      "RESOURCE_STALLS.ANY", "cpu/event=0xc0,cmask=1/" };
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, SKYLAKE);
	for (size_t i = 0; i < ARRAY_SIZE(exact); i++)
		assert_true(fake_sysfs_event(fake, exact[i])->can_be_precise);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_false(fake_sysfs_event(fake, others[i])->can_be_precise);
	fake_sysfs_set_amd(fake, 25, 1);
	assert_false(fake_sysfs_event(fake, "cycles")->can_be_precise);
}

static void precise_cycles_are_the_reference_unless_plain_ones_are_named_too(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, SKYLAKE);
	fake->max_precise = 3;
	assert_events(fake_sysfs_plan(fake, "cycles:pp", NULL, NULL),
		      "cycles:pp cpu-clock instructions");
	assert_ratios(fake->plan, "CPI");
	assert_int_equal(fake->plan->events.items[PLAN_REFERENCE].precise, 2);
	assert_events(fake_sysfs_plan(fake, "Clockticks:p", NULL, NULL),
		      "Clockticks:p cpu-clock instructions");
	assert_events(fake_sysfs_plan(fake, "cycles:p,cycles", NULL, NULL),
		      "cycles cpu-clock cycles:p instructions");
	assert_events(fake_sysfs_plan(fake, "cycles:u:p", NULL, NULL),
		      "cycles cpu-clock cycles:u:p instructions");
}

static void events_are_common_by_their_name_their_code_or_their_section(void **state)
{
	static const char *const common[] = { "cache-misses", "dTLB-load-misses:u", "r37", "mine",
					      "l2d_cache_refill" };
	static const char *const rare[] = { "iTLB-load-misses", "LLC-store-misses", "r9", "seldom",
					    "page-faults" };
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_arm(fake, 0xd0c, 0, "l2d_cache_refill");
	assert_true(fake_sysfs_configure(fake, "[event mine]\ncode = r9\ncommon = on\n"
					       "[event seldom]\ncode = r37\ncommon = off\n"));
	for (size_t i = 0; i < ARRAY_SIZE(common); i++) {
		assert_true(fake_sysfs_event(fake, common[i])->common);
		assert_false(fake_sysfs_event(fake, rare[i])->common);
	}
}

static void big_and_little_cores_are_told_apart_by_cpu_where_a_config_cannot(void **state)
{
	struct fake *fake = fake_new(&(struct fake_machine){ .cpus = 2,
							     .vendor = FAKE_ARM,
							     .counters = 6,
							     .atom_cpus = 1,
							     .atom_counters = 6,
							     .no_extended_type = true });
	AUTO(registry_cleanup)
	struct registry *registry = registry_new(fake_kernel(fake), REGISTRY_NO_CONFIG, NULL);

	(void)state;
	fake_set_rate(fake, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 2e9);
	struct plan *plan = registry_plan(registry, &(struct event_spec){ 0 },
					  &(struct rights){ true, true }, NULL);
	const struct event *reference = &plan->events.items[PLAN_REFERENCE];

	assert_string_equal(reference->name, "cycles");
	assert_int_equal(reference->encoding_count, 2);
	assert_int_equal(reference->encodings[0].config | reference->encodings[1].config, 0);
	plan_unref(plan);
	fake_free(fake);
}

static void sysfs_terms_and_aliases_are_encoded_by_the_formats(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, SKYLAKE);
	expect_encoding(fake, "cpu/event=0x3c,UMASK=1,inv,cmask=2/", 4, 0x280013c);
	expect_encoding(fake, "cpu/config=0x1234/", 4, 0x1234);
	expect_encoding(fake, "MEM-LOADS", 4, 0x1cd);
	assert_int_equal(fake_sysfs_event(fake, "cpu/mem-loads/")->encodings[0].config1, 3);
	assert_int_equal(fake_sysfs_event(fake, "cpu/mem-loads,ldlat=64/")->encodings[0].config1,
			 64);
	expect_refusal(fake, "cpu/evnt=1/", ERROR_USAGE, "no term 'evnt'; it has config, cmask");
	expect_refusal(fake, "cpu/event=0x100/", ERROR_USAGE, "too large for event");
	expect_refusal(fake, "cpu/event=many/", ERROR_USAGE, "needs a number");
	expect_refusal(fake, "cpu/event=1", ERROR_USAGE, "pmu/term=value");
	expect_refusal(fake, "cpu/mem-load/", ERROR_USAGE, "did you mean 'cpu/mem-loads/'");
	expect_refusal(fake, "gpu/event=1/", ERROR_FAILURE, "no PMU 'gpu'");
	fake_sysfs_set_amd(fake, 25, 1);
	expect_encoding(fake, "cpu/event=0x1a0,umask=0x1e/", 4, 0x100001ea0);
}

static void hybrid_cores_each_get_their_own_encoding(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_hybrid(fake, ALDER_LAKE);
	const struct event *event = fake_sysfs_event(fake, "branches");

	assert_int_equal(event->encoding_count, 2);
	assert_string_equal(event->encodings[0].pmu, "cpu_atom");
	assert_int_equal(event->encodings[0].config, 0xa00000004);
	assert_string_equal(event->encodings[1].pmu, "cpu_core");
	assert_int_equal(event->encodings[1].config, 0x400000004);

	event = fake_sysfs_event(fake, "r00c0");
	assert_int_equal(event->encoding_count, 2);
	assert_int_equal(event->encodings[0].type, 10);

	event = fake_sysfs_event(fake, "cpu_atom/event=1/");
	assert_int_equal(event->encoding_count, 1);
	assert_string_equal(event->encodings[0].pmu, "cpu_atom");
	assert_int_equal(event->flags, EVENT_HARDWARE);

	event = fake_sysfs_event(fake, "mem-loads");
	assert_int_equal(event->encoding_count, 1);
	assert_string_equal(event->encodings[0].pmu, "cpu_core");
}

static void tracepoints_are_read_from_tracefs(void **state)
{
	struct fake_sysfs *fake = *state;

	expect_refusal(fake, "sched:sched_switch", ERROR_FAILURE, "sudo mount -t tracefs");
	expect_refusal(fake, "ext4:ext4_sync_fs", ERROR_USAGE, "sudo mount -t tracefs");
	fake_sysfs_mount_tracefs(fake, "sched/sched_switch, ext4/ext4_sync_fs");
	expect_encoding(fake, "SCHED:Sched_Switch", PERF_TYPE_TRACEPOINT, 100);
	expect_encoding(fake, "ext4:ext4_sync_fs:sa=1", PERF_TYPE_TRACEPOINT, 101);
	expect_refusal(fake, "sched:sched_swich", ERROR_USAGE, "mean 'sched:sched_switch'");
}

static void vendor_names_come_from_libpfm(void **state)
{
	struct fake_sysfs *fake = *state;

	force_libpfm("skl");
	fake_sysfs_set_intel(fake, SKYLAKE);
	expect_encoding(fake, "l2_rqsts.miss", PERF_TYPE_RAW, 0x3f24);
	expect_encoding(fake, "skl::L2_RQSTS:MISS:sa=1009:c=2:u", PERF_TYPE_RAW, 0x2003f24);
	expect_refusal(fake, "L2_RQSTS.MISSS", ERROR_USAGE, "mean 'L2_RQSTS.MISS'");
}

static void dtlb_misses_any_is_the_real_event_or_the_generic_one(void **state)
{
	struct fake_sysfs *fake = *state;

	force_libpfm("core");
	fake_sysfs_set_intel(fake, 0x0f);
	expect_encoding(fake, "DTLB_MISSES.ANY", PERF_TYPE_RAW, 0x108);
	force_libpfm("skl");
	fake_sysfs_set_intel(fake, SKYLAKE);
	expect_encoding(fake, "DTLB_MISSES.ANY", PERF_TYPE_HW_CACHE, 0x10003);
	assert_contains(fake->plan->notes.items[0], "stands for dTLB-load-misses");
}

static void a_cpu_that_libpfm_lacks_keeps_generic_and_sysfs_events(void **state)
{
	struct fake_sysfs *fake = *state;

	force_libpfm("no-such-cpu");
	fake_sysfs_set_intel(fake, 0xfe);
	expect_encoding(fake, "mem-loads", 4, 0x1cd);
	assert_ratios(fake_sysfs_plan(fake, NULL, NULL, NULL), "CPI BrMPKI LLCMPKI");
	expect_refusal(fake, "L2_RQSTS.MISS", ERROR_USAGE, "unknown event");
}

static void wrong_and_absent_events_are_told_apart(void **state)
{
	struct fake_sysfs *fake = *state;

	expect_refusal(fake, "cycles", ERROR_FAILURE, "no working PMU");
	expect_refusal(fake, "page-fautls", ERROR_USAGE, "did you mean 'page-faults'?");
	expect_refusal(fake, "\x1b[7m", ERROR_USAGE, "unknown event '\\x1b[7m'");
	expect_refusal(fake, "cycles:x", ERROR_USAGE, "unknown modifier ':x'");
	expect_refusal(fake, "faults:sa=0", ERROR_USAGE, "whole number above 0");
	expect_refusal(fake, "faults:sa=-1", ERROR_USAGE, "whole number above 0");
	expect_refusal(fake, "cpu-clock:sa=19999", ERROR_USAGE, "between 20000 and");
	expect_refusal(fake, "cs:u", ERROR_USAGE, "leave out :u");
	fake_sysfs_set_intel(fake, SKYLAKE);
	fake->refused_config = PERF_COUNT_HW_BUS_CYCLES;
	expect_refusal(fake, "bus-cycles", ERROR_FAILURE, "this CPU cannot sample it");
	expect_refusal(fake, "branches:sa=1", ERROR_USAGE, "between 128 and");
}

static void without_kernel_rights_its_events_are_unknown_not_zero(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, SKYLAKE);
	fake->rights = (struct rights){ .paranoid = 2 };
	assert_true(fake_sysfs_event(fake, "branches")->exclude_kernel);
	assert_string_equal(fake_sysfs_event(fake, "branches")->name, "branches");
	assert_int_equal(fake_sysfs_event(fake, "context-switches")->encoding_count, 0);
	assert_string_equal(fake->plan->notes.items[0], "only root can count context-switches");
	expect_refusal(fake, "page-faults:k", ERROR_FAILURE,
		       "needs the right to sample the kernel");
}

static void the_catalog_marks_what_does_not_open(void **state)
{
	struct fake_sysfs *fake = *state;
	AUTO(catalog_deinit) struct catalog catalog = { 0 };

	force_libpfm("skl");
	fake_sysfs_set_intel(fake, SKYLAKE);
	fake_sysfs_mount_tracefs(fake, "sched/sched_switch");
	fake->refused_config = PERF_COUNT_HW_BUS_CYCLES;
	assert_true(fake_sysfs_configure(fake, ""));
	registry_catalog(fake->registry, &fake->rights, NULL, &catalog);

	AUTO(strlist_deinit) struct strlist lines = { 0 };

	vec_each (entry, &catalog)
		strlist_format(&lines, "%s %s %s", entry->name, entry->source,
			       entry->problem ? entry->problem : "opens");
	assert_true(strlist_find(&lines, "cycles generic opens") >= 0);
	assert_true(strlist_find(&lines, "bus-cycles generic this CPU cannot sample it") >= 0);
	assert_true(strlist_find(&lines, "L2_RQSTS.MISS skl opens") >= 0);
	assert_true(strlist_find(&lines, "cpu/mem-loads/ cpu opens") >= 0);
	assert_true(strlist_find(&lines, "sched:sched_switch tracepoint opens") >= 0);

	catalog_deinit(&catalog);
	registry_catalog(fake->registry, &fake->rights, "WAITED FOR A DISK", &catalog);
	assert_int_equal(catalog.count, 1);
	assert_string_equal(catalog.items[0].name, "major-faults");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fake_sysfs_test(generic_names_aliases_and_raw_codes_work_in_any_case),
		fake_sysfs_test(flags_follow_from_the_encoding),
		fake_sysfs_test(modifiers_come_in_any_order),
		cmocka_unit_test(big_and_little_cores_are_told_apart_by_cpu_where_a_config_cannot),
		fake_sysfs_test(precision_steps_down_to_what_opens_and_says_so),
		fake_sysfs_test(arm_accepts_any_precision_to_no_effect_and_a_note_says_so),
		fake_sysfs_test(only_what_happens_as_an_instruction_completes_can_be_precise),
		fake_sysfs_test(precise_cycles_are_the_reference_unless_plain_ones_are_named_too),
		fake_sysfs_test(events_are_common_by_their_name_their_code_or_their_section),
		fake_sysfs_test(sysfs_terms_and_aliases_are_encoded_by_the_formats),
		fake_sysfs_test(hybrid_cores_each_get_their_own_encoding),
		fake_sysfs_test(tracepoints_are_read_from_tracefs),
		fake_sysfs_test(vendor_names_come_from_libpfm),
		fake_sysfs_test(dtlb_misses_any_is_the_real_event_or_the_generic_one),
		fake_sysfs_test(a_cpu_that_libpfm_lacks_keeps_generic_and_sysfs_events),
		fake_sysfs_test(wrong_and_absent_events_are_told_apart),
		fake_sysfs_test(without_kernel_rights_its_events_are_unknown_not_zero),
		fake_sysfs_test(the_catalog_marks_what_does_not_open),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
