/* What is planned for each request on each kind of machine, and the vendors' encodings. */
#include <dlfcn.h>
#include <stdlib.h>

#include "../support/fake_sysfs.h"
#include "../support/unit.h"
#include "samptop/ratio/formula.h"

/* On a Zen 3, where topdown falls back on stalls. */
#define HARDWARE_GROUPS "general cpi branch cache icache tlb stalls"
#define TOPDOWN "%Front %BadSpec %Back %Retire"
#define NEOVERSE_N1 "br_retired, br_mis_pred_retired, l2d_cache_refill"
#define NEOVERSE_V1                                                                                \
	NEOVERSE_N1 ", op_retired, op_spec, stall_slot, stall_slot_frontend, stall_slot_backend"

static const struct plan *plan_group(struct fake_sysfs *fake, const char *groups)
{
	return fake_sysfs_plan(fake, NULL, groups, NULL);
}

static void without_a_pmu_the_timer_and_the_os_events_stand_in(void **state)
{
	const struct plan *plan = plan_group(*state, NULL);

	assert_events(plan, "cpu-clock page-faults context-switches major-faults cpu-migrations");
	assert_ratios(plan, "Faults/ms CSw/ms %Kernel MajFlt/ms Migr/ms");
	assert_string_equal(plan->group, "general");
	assert_int_equal(plan->timer, PLAN_REFERENCE);
	assert_int_equal(plan->events.items[0].flags, EVENT_TIMER);
	assert_int_equal(plan->notes.count, 1);
	assert_contains(plan->notes.items[0], "no PMU");
}

static void a_pmu_that_never_counts_is_no_pmu(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, 0x55);
	fake->counts = false;
	assert_string_equal(plan_group(fake, NULL)->events.items[0].name, "cpu-clock");
	assert_contains(fake->plan->notes.items[0], "counts nothing");
}

static void a_pmu_that_cannot_count_in_guests_is_found(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_arm(fake, 0x022, 0, "");
	fake->needs_exclude_guest = true;
	assert_events(plan_group(fake, "cpi"), "cycles cpu-clock instructions");
}

static void with_a_pmu_cycles_lead_and_the_timer_runs_beside_them(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, 0x55);
	const struct plan *plan = plan_group(fake, NULL);

	assert_events(plan, "cycles cpu-clock instructions branch-misses MEM_LOAD_RETIRED.L3_MISS");
	assert_int_equal(plan->timer, 1);
	assert_int_equal(plan->events.items[1].flags, EVENT_TIMER | EVENT_AUXILIARY);
	assert_int_equal(plan->notes.count, 0);
	assert_int_equal(plan->ratio_groups.count, 2);
	assert_string_equal(plan->ratios.items[plan->ratio_groups.items[1].ratio].name, "LLCMPKI");
	assert_int_equal(plan->ratio_groups.items[1].events, 1 << 2 | 1 << 4);
}

static void naming_a_clock_sets_its_spelling_and_sav(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, 0x55);
	assert_events(fake_sysfs_plan(fake, "cpu-clock:sa=50000", NULL, NULL), "cpu-clock");
	assert_int_equal(fake->plan->events.items[0].fixed_sav, 50000);
	assert_ratios(fake->plan, "");

	const struct plan *plan =
		fake_sysfs_plan(fake, "cpu-clock,Clockticks:sa=2000003", NULL, NULL);

	assert_events(plan, "Clockticks cpu-clock instructions");
	assert_int_equal(plan->events.items[0].fixed_sav, 2000003);
	assert_int_equal(plan->events.items[1].flags, EVENT_TIMER);
	assert_null(plan->group);
	assert_events(fake_sysfs_plan(fake, "cycles:u", NULL, NULL),
		      "cycles cpu-clock cycles:u instructions");
}

static void ratios_appear_when_their_events_are_collected_and_only_then(void **state)
{
	struct fake_sysfs *fake = *state;

	assert_ratios(fake_sysfs_plan(fake, "faults", NULL, NULL), "Faults/ms");
	assert_ratios(fake_sysfs_plan(fake, "alignment-faults", NULL, NULL), "");
	fake_sysfs_set_intel(fake, 0x55);
	assert_ratios(fake_sysfs_plan(fake, "branches", NULL, NULL), "CPI");
	assert_ratios(fake_sysfs_plan(fake, "branches,branch-misses", NULL, NULL),
		      "CPI BrMPKI %BrMiss");
}

static void a_ratio_brings_its_events(void **state)
{
	struct fake_sysfs *fake = *state;

	assert_events(fake_sysfs_plan(fake, NULL, NULL, "migr/MS"), "cpu-clock cpu-migrations");
	assert_events(fake_sysfs_plan(fake, NULL, NULL, "%Kernel"), "cpu-clock");
	assert_events(
		fake_sysfs_plan(fake, "faults", NULL, "x=[os:page-faults]/[cs]/[window:seconds]"),
		"cpu-clock faults cs");
	assert_ratios(fake->plan, "x Faults/ms CSw/ms");
	assert_int_equal(fake->plan->ratio_groups.items[0].events, 1 << 1 | 1 << 2);
}

static void requests_that_cannot_be_met_say_why(void **state)
{
	static const struct {
		const char *group, *ratio;
		enum error_kind kind;
		const char *message;
	} cases[] = {
		{ "cahce", NULL, ERROR_USAGE, "unknown group 'cahce'; did you mean 'cache'?" },
		{ "zzz", NULL, ERROR_USAGE, "there are general, cpi," },
		{ "cache", NULL, ERROR_FAILURE, "Groups that work here: general, faults, sched" },
		{ "io", NULL, ERROR_FAILURE, "sudo mount -t tracefs" },
		{ NULL, "CPJ", ERROR_USAGE, "did you mean 'CPI'?" },
		{ NULL, "CPI", ERROR_FAILURE, "ratio CPI: cycles does not open here" },
		{ NULL, "%Front", ERROR_FAILURE, "is for other CPUs" },
		{ NULL, "x=[cycles]/[pgae-faults]", ERROR_USAGE,
		  "ratio x: position 10: unknown event 'pgae-faults'; did you mean 'page-faults'?" },
		{ NULL, "x=[faults:sa=5]", ERROR_USAGE, "not in a formula" },
	};
	struct fake_sysfs *fake = *state;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		fake_sysfs_plan(fake, NULL, cases[i].group, cases[i].ratio);
		assert_refused(fake, cases[i].kind, cases[i].message);
	}
}

static void too_many_events_are_refused(void **state)
{
	struct fake_sysfs *fake = *state;
	AUTO(strbuf_deinit) struct strbuf events = { 0 };

	fake_sysfs_set_intel(fake, 0x55);
	for (int i = 0; i < PLAN_MAX_EVENTS - 2; i++)
		strbuf_format(&events, "r%x,", i + 1);
	assert_non_null(fake_sysfs_plan(fake, events.data, NULL, NULL));
	assert_int_equal(fake->plan->events.count, PLAN_MAX_EVENTS);
	strbuf_add(&events, "faults");
	fake_sysfs_plan(fake, events.data, NULL, NULL);
	assert_refused(fake, ERROR_USAGE, "at most 64 events");
}

static void a_group_collects_what_opens_and_says_what_does_not(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, 0x55);
	fake->refused_config = PERF_COUNT_HW_CACHE_ITLB | PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
	assert_ratios(plan_group(fake, "TLB"), "dTLB-MPKI CPI");
	assert_string_equal(fake->plan->notes.items[0],
			    "tlb lacks iTLB-load-misses: this CPU cannot sample it");
	assert_string_equal(plan_group(fake, "tlb,cpi,tlb")->group, "tlb,cpi");
}

static void the_usable_groups_follow_the_machine_and_the_rights(void **state)
{
	struct fake_sysfs *fake = *state;

	assert_usable_groups(fake, "general faults sched");
	fake_sysfs_mount_tracefs(fake, "raw_syscalls/sys_enter, block/block_bio_queue");
	assert_usable_groups(fake, "general faults sched syscalls io");
	assert_ratios(plan_group(fake, "io"), "BlkIO/ms");
	fake_sysfs_set_amd(fake, 25, 1);
	assert_usable_groups(fake, HARDWARE_GROUPS " os faults sched syscalls io");
	fake->rights = (struct rights){ .paranoid = 2 };
	assert_usable_groups(fake, HARDWARE_GROUPS " os faults");
	assert_ratios(plan_group(fake, "os"), "Faults/ms CSw/ms MajFlt/ms Migr/ms CPI");
	assert_int_equal(fake->plan->notes.count, 1);
	assert_string_equal(fake->plan->notes.items[0],
			    "only root can count context-switches, cpu-clock:k, cpu-migrations");
	/* Loading it would cost every start time and memory. */
	assert_null(dlopen("libpfm.so.4", RTLD_NOW | RTLD_NOLOAD));
}

static const char *formula_of(const struct plan *plan, const char *name)
{
	const struct ratio *ratio = ratio_list_find(&plan->ratios, name);

	assert_non_null(ratio);
	return ratio->formula;
}

static void generic_cache_misses_are_labelled_with_their_level(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, 0x55);
	assert_ratios(fake_sysfs_plan(fake, "cache-misses", NULL, NULL), "CPI LLCMPKI");
	assert_contains(ratio_list_find(&fake->plan->ratios, "LLCMPKI")->help, "with prefetches");
	assert_ratios(fake_sysfs_plan(fake, "cache-misses", "general", NULL),
		      "CPI BrMPKI LLCMPKI CacheMPKI");
	assert_contains(ratio_list_find(&fake->plan->ratios, "LLCMPKI")->help, "Each waits");
	fake_sysfs_set_amd(fake, 25, 0x11);
	assert_ratios(fake_sysfs_plan(fake, "ls_any_fills_from_sys.all_dram_io", NULL, NULL),
		      "CPI LLCMPKI");
	fake_sysfs_set_intel(fake, 0x2d);
	assert_ratios(fake_sysfs_plan(fake, "cache-misses", NULL, NULL), "CPI LLCMPKI");
	assert_contains(ratio_list_find(&fake->plan->ratios, "LLCMPKI")->help, "with prefetches");
	fake_sysfs_set_amd(fake, 23, 0x31);
	assert_ratios(fake_sysfs_plan(fake, "cache-misses", NULL, NULL), "CPI L2MPKI");
	fake_sysfs_set_amd(fake, 21, 2);
	assert_ratios(fake_sysfs_plan(fake, "cache-misses", NULL, NULL), "CPI CacheMPKI");
	/* A result from another machine must not get this one's label. */
	assert_non_null(ratio_list_find(registry_ratios(fake->registry), "CPI"));
	vec_each (ratio, registry_ratios(fake->registry))
		assert_null(strstr(ratio->formula, "[cache-misses]"));
}

static void an_arm_core_gets_only_the_events_that_its_driver_lists(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_arm(fake, 0xd07, 0, "");
	assert_ratios(plan_group(fake, NULL), "CPI BrMPKI");
	fake_sysfs_set_arm(fake, 0xd0c, 1, NEOVERSE_N1);
	assert_ratios(plan_group(fake, NULL), "CPI BrMPKI L2MPKI");
	assert_ratios(plan_group(fake, "topdown"), "%StallFE %StallBE CPI");
	assert_contains(formula_of(plan_group(fake, "branch"), "%BrMiss"), "[br_retired]");
	assert_true(ratio_list_find(&fake->plan->ratios, "%BrMiss")->warn_above == 5);
}

struct event_count {
	const char *event;
	double value;
};

/* Over 1000 cycles, with `counts` for the other events: 20% front end, 10% wasted, 30% back end
 * and 40% retired. */
static void expect_topdown(struct fake_sysfs *fake, const char *suffix,
			   const struct event_count *counts)
{
	static const struct event_count shares[] = {
		{ "%Front", 20 }, { "%BadSpec", 10 }, { "%Back", 30 }, { "%Retire", 40 }
	};
	const struct plan *plan = plan_group(fake, "topdown");

	assert_non_null(plan);
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
		AUTO_FREE char *name = str_format("%s%s", shares[i].event, suffix);
		AUTO(formula_cleanup)
		struct formula *formula = formula_parse(formula_of(plan, name), NULL);
		double values[FORMULA_MAX_OPERANDS];

		for (size_t j = 0; j < formula_operand_count(formula); j++) {
			const char *event = formula_operand(formula, j)->name;

			values[j] = strcmp(event, "cycles") == 0 ? 1000 : NAN;
			for (const struct event_count *count = counts; count->event; count++)
				if (strstr(event, count->event))
					values[j] = count->value;
		}
		assert_near(formula_evaluate(formula, values), shares[i].value, 1e-9);
	}
}

#define COUNTS(...) ((const struct event_count[]){ __VA_ARGS__, { NULL } })

static const struct event_count skymont_counts[] = {
	{ "FE_", 1600 }, { "BAD", 800 }, { "BE_", 2400 }, { "RETIRING", 3200 }, { NULL }
};
static const struct event_count crestmont_counts[] = {
	{ "FE_", 1200 }, { "BAD", 600 }, { "BE_", 1800 }, { "RETIRING", 2400 }, { NULL }
};

static void topdown_divides_all_slots_on_x86(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, 0x55);
	expect_topdown(
		fake, "",
		COUNTS({ "IDQ", 800 }, { "ISSUED", 1800 }, { "RETIRE", 1600 }, { "RECOVERY", 50 }));
	fake_sysfs_set_intel(fake, 0x8f);
	expect_topdown(fake, "",
		       COUNTS({ "SLOTS_P", 6000 }, { "IDQ", 1500 }, { "DROPPING", 300 },
			      { "BACKEND", 1800 }, { "RETIRED", 2400 }));
	fake_sysfs_set_intel(fake, 0x6a);
	expect_topdown(fake, "",
		       COUNTS({ "SLOTS_P", 5000 }, { "IDQ", 1300 }, { "DROPPING", 300 },
			      { "BACKEND", 1400 }, { "CLEARS", 20 }, { "RETIRED", 2000 }));
	fake_sysfs_set_intel(fake, 0xdd);
	expect_topdown(fake, "E", skymont_counts);
	fake_sysfs_set_intel(fake, 0xbe);
	expect_topdown(fake, "E", COUNTS({ "FE_", 1000 }, { "BE_", 1500 }, { "RETIRING", 2000 }));
	fake_sysfs_set_intel(fake, 0xaf);
	expect_topdown(fake, "E", crestmont_counts);
	fake_sysfs_set_amd(fake, 25, 0x11);
	expect_topdown(fake, "",
		       COUNTS({ "frontend", 1200 }, { "src_op", 3000 }, { "backend", 1800 },
			      { "ret_ops", 2400 }));
	fake_sysfs_set_amd(fake, 26, 2);
	expect_topdown(fake, "",
		       COUNTS({ "frontend", 1600 }, { "src_op", 4000 }, { "backend", 2400 },
			      { "ret_ops", 3200 }));
}

static void expect_neoverse(struct fake_sysfs *fake, double stalls, double front, double back)
{
	expect_topdown(fake, "",
		       COUNTS({ "stall_slot", stalls }, { "frontend", front }, { "backend", back },
			      { "op_retired", 4000 }, { "op_spec", 4600 }, { "branch-misses", 10 },
			      { "flush", 40 }));
}

static void topdown_divides_all_slots_on_neoverse(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_arm(fake, 0xd40, 1, NEOVERSE_V1);
	expect_neoverse(fake, 8 * 540, 8 * 240, 8 * 300);
	fake_sysfs_set_arm(fake, 0xd4f, 1, NEOVERSE_V1);
	expect_neoverse(fake, 8 * 540, 8 * 210, 8 * 330);
	fake_sysfs_set_arm(fake, 0xd49, 3, NEOVERSE_V1);
	expect_neoverse(fake, 5 * 540, 5 * 210, 5 * 330);
	fake_sysfs_set_arm(fake, 0xd49, 0, NEOVERSE_V1);
	expect_neoverse(fake, 5 * 540 + 1000, 5 * 210 + 1000, 5 * 330);
	fake_sysfs_set_arm(fake, 0xd8e, 0, NEOVERSE_V1);
	expect_neoverse(fake, 5 * 540, 5 * 240, 5 * 300);
	fake_sysfs_set_arm(fake, 0xd84, 0, NEOVERSE_V1);
	expect_neoverse(fake, 10 * 540, 10 * 240, 10 * 300);
	assert_int_equal(fake_sysfs_event(fake, "stall_frontend_flush")->encodings[0].config,
			 0x8162);
}

static void expect_on_core(struct fake_sysfs *fake, const char *name, const char *pmu,
			   uint64_t config)
{
	const struct event *event = fake_sysfs_event(fake, name);

	assert_int_equal(event->encoding_count, 1);
	assert_string_equal(event->encodings[0].pmu, pmu);
	assert_int_equal(event->encodings[0].config, config);
}

static void lunar_arrow_and_panther_lake_have_topdown_on_every_core(void **state)
{
	static const unsigned models[] = { 0xbd, 0xc6, 0xcc, 0xd5, 0xe5, 0xc5 };
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_hybrid(fake, 0xb5);
	expect_topdown(fake, "E", crestmont_counts);
	expect_on_core(fake, "INT_MISC.UOP_DROPPING", "cpu_core", 0x10ad);
	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		fake_sysfs_set_hybrid(fake, models[i]);
		if (models[i] == 0xc5)
			fake_sysfs_add_low_power_core(fake);
		expect_topdown(fake, "",
			       COUNTS({ "SLOTS_P", 8000 }, { "IDQ", 1600 }, { "BACKEND", 2400 },
				      { "RETIRED", 3200 }));
		expect_topdown(fake, "E", skymont_counts);
		expect_on_core(fake, "TOPDOWN_FE_BOUND.ALL_P", "cpu_atom", 0x019c);
		expect_on_core(fake, "TOPDOWN_BAD_SPECULATION.ALL_P", "cpu_atom", 0x73);
		expect_on_core(fake, "TOPDOWN_BE_BOUND.ALL_P", "cpu_atom", 0x02a4);
		expect_on_core(fake, "TOPDOWN_RETIRING.ALL_P", "cpu_atom", 0x02c2);
	}
	expect_topdown(fake, "LP", crestmont_counts);
	expect_on_core(fake, "TOPDOWN_FE_BOUND.ALL", "cpu_lowpower", 0x71);
	assert_int_equal(fake_sysfs_event(fake, "cycles")->encoding_count, 3);
}

static void skylake_shares_its_slots_with_a_busy_sibling(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, 0x55);
	fake_sysfs_set_smt(fake, true);
	/* Alone for none, half and all of the time. */
	for (int slots = 2; slots <= 4; slots++)
		expect_topdown(fake, "",
			       COUNTS({ "IDQ", 200 * slots }, { "ISSUED", 460 * slots },
				      { "RETIRE", 400 * slots }, { "RECOVERY", 10 * slots },
				      { "XCLK", 10 }, { "ONE_THREAD", 5 * (slots - 2) }));
	fake_sysfs_set_smt(fake, false);
	assert_int_equal(plan_find_event(plan_group(fake, "topdown"), "CPU_CLK_UNHALTED.REF_XCLK"),
			 -1);
}

static void topdown_and_stalls_have_cpi_too(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_intel(fake, 0x8f);
	assert_ratios(plan_group(fake, "topdown"), TOPDOWN " CPI");
	assert_true(plan_find_event(fake->plan, "instructions") >= 0);
	assert_ratios(plan_group(fake, "stalls"), "%StallFE %StallBE CPI");
	assert_true(plan_find_event(fake->plan, "instructions") >= 0);
}

static void llc_misses_leave_out_prefetches_where_the_cpu_can(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_hybrid(fake, 0x97);
	assert_ratios(plan_group(fake, NULL), "CPI BrMPKI LLCMPKI CacheMPKI");
	assert_contains(formula_of(fake->plan, "LLCMPKI"), "[MEM_LOAD_RETIRED.L3_MISS]");
	expect_on_core(fake, "MEM_LOAD_RETIRED.L3_MISS", "cpu_core", 0x20d1);
	fake_sysfs_set_intel(fake, 0xbe);
	assert_ratios(plan_group(fake, NULL), "CPI BrMPKI LLCMPKI");
	assert_contains(formula_of(fake->plan, "LLCMPKI"), "DRAM_HIT");
	fake_sysfs_set_amd(fake, 25, 0x11);
	assert_contains(formula_of(plan_group(fake, "cache"), "LLCMPKI"), "ls_dmnd_fills");
}

/* The fake opens both generic events, as Linux 6.1 does. */
static void stalls_on_zen_do_not_depend_on_the_kernels_table(void **state)
{
	static const unsigned cpus[][2] = {
		{ 23, 0x31 }, { 23, 0x71 }, { 25, 1 }, { 25, 0x11 }, { 26, 2 }
	};
	struct fake_sysfs *fake = *state;

	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++) {
		fake_sysfs_set_amd(fake, cpus[i][0], cpus[i][1]);
		assert_ratios(plan_group(fake, "stalls"), "%StallFE CPI");
		assert_contains(fake->plan->notes.items[0], "stalls lacks stalled-cycles-backend");
		expect_on_core(fake, "idle-cycles-frontend:u", "", 0xa9);
		fake_sysfs_plan(fake, "stalled-cycles-backend", NULL, NULL);
		assert_refused(fake, ERROR_FAILURE, "this CPU cannot sample it");
	}
	fake_sysfs_set_amd(fake, 23, 1);
	assert_ratios(plan_group(fake, "stalls"), "%StallFE %StallBE CPI");
	expect_on_core(fake, "stalled-cycles-frontend", "", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND);
}

static void on_a_hybrid_cpu_each_kind_of_core_has_its_own_topdown(void **state)
{
	struct fake_sysfs *fake = *state;

	fake_sysfs_set_hybrid(fake, 0x97);
	assert_ratios(plan_group(fake, "topdown"),
		      TOPDOWN " %FrontE %BadSpecE %BackE %RetireE CPI");
	unsigned checked = 0;

	vec_each (event, &fake->plan->events) {
		if (!strchr(event->name, '.'))
			continue;
		checked++;
		assert_int_equal(event->encoding_count, 1);
		assert_string_equal(event->encodings[0].pmu,
				    strstr(event->name, ".ALL") ? "cpu_atom" : "cpu_core");
	}
	assert_int_equal(checked, 8);
}

static uint64_t code_of(struct fake_sysfs *fake, const char *name)
{
	return fake_sysfs_event(fake, name)->encodings[0].config;
}

static void need_all_x86_tables(void)
{
#if !defined(__x86_64__) && !defined(__i386__)
	skip_because("libpfm4 has these tables only on x86");
#endif
	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
}

static void intel_encodings_agree_with_libpfm(void **state)
{
	static const struct {
		unsigned model;
		const char *table;
	} cpus[] = { { 0x3a, "ivb" }, { 0x3f, "hsw_ep" }, { 0x4f, "bdw_ep" }, { 0x5e, "skl" },
		     { 0x55, "skx" }, { 0x7e, "icl" },    { 0x6a, "icx" },    { 0x8f, "spr" } };
	struct fake_sysfs *fake = *state;

	need_all_x86_tables();
	fake_sysfs_set_smt(fake, true);
	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++) {
		AUTO(strlist_deinit) struct strlist names = { 0 };

		fake_sysfs_set_intel(fake, cpus[i].model);
		assert_non_null(plan_group(fake, "cache,stalls,topdown"));
		vec_each (event, &fake->plan->events)
			if (strchr(event->name, '.'))
				strlist_add(&names, event->name);
		assert_true(names.count >= 7);
		vec_each (name, &names) {
			AUTO_FREE char *theirs = str_format("%s::%s", cpus[i].table, *name);

			/* libpfm 4.13 gives this one event code 0; Intel defines it as 0xa4. */
			if (strcmp(*name, "TOPDOWN.BACKEND_BOUND_SLOTS") == 0)
				assert_int_equal(code_of(fake, *name),
						 code_of(fake, theirs) | 0xa4);
			else
				assert_int_equal(code_of(fake, *name), code_of(fake, theirs));
		}
	}
}

static void amd_encodings_agree_with_libpfm(void **state)
{
	static const char *const names[][2] = {
		{ "ex_ret_ops", "RETIRED_OPS" },
		{ "ls_dmnd_fills_from_sys.dram_io_all",
		  "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR" },
		{ "de_src_op_disp.all",
		  "OPS_SOURCE_DISPATCHED_FROM_DECODER:DECODER:OPCACHE:LOOP_BUFFER" },
		{ "de_no_dispatch_per_slot.no_ops_from_frontend", "DISPATCH_STALLS_1:FE_NO_OPS" },
		{ "de_no_dispatch_per_slot.backend_stalls", "DISPATCH_STALLS_1:BE_STALLS" },
		{ "ls_any_fills_from_sys.all_dram_io",
		  "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR" },
	};
	struct fake_sysfs *fake = *state;

	need_all_x86_tables();
	fake_sysfs_set_amd(fake, 25, 0x11);
	if (!fake_sysfs_plan(fake, "amd64_fam19h_zen4::RETIRED_OPS", NULL, NULL))
		skip_because("this libpfm4 has no table for Zen 4");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *theirs = str_format("amd64_fam19h_zen4::%s", names[i][1]);

		assert_int_equal(code_of(fake, names[i][0]), code_of(fake, theirs));
	}
	assert_int_equal(code_of(fake, "stalled-cycles-frontend"),
			 code_of(fake, "amd64_fam17h_zen2::UOPS_QUEUE_EMPTY"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fake_sysfs_test(without_a_pmu_the_timer_and_the_os_events_stand_in),
		fake_sysfs_test(a_pmu_that_never_counts_is_no_pmu),
		fake_sysfs_test(a_pmu_that_cannot_count_in_guests_is_found),
		fake_sysfs_test(with_a_pmu_cycles_lead_and_the_timer_runs_beside_them),
		fake_sysfs_test(naming_a_clock_sets_its_spelling_and_sav),
		fake_sysfs_test(ratios_appear_when_their_events_are_collected_and_only_then),
		fake_sysfs_test(a_ratio_brings_its_events),
		fake_sysfs_test(requests_that_cannot_be_met_say_why),
		fake_sysfs_test(too_many_events_are_refused),
		fake_sysfs_test(a_group_collects_what_opens_and_says_what_does_not),
		fake_sysfs_test(the_usable_groups_follow_the_machine_and_the_rights),
		fake_sysfs_test(generic_cache_misses_are_labelled_with_their_level),
		fake_sysfs_test(an_arm_core_gets_only_the_events_that_its_driver_lists),
		fake_sysfs_test(topdown_divides_all_slots_on_x86),
		fake_sysfs_test(topdown_divides_all_slots_on_neoverse),
		fake_sysfs_test(lunar_arrow_and_panther_lake_have_topdown_on_every_core),
		fake_sysfs_test(skylake_shares_its_slots_with_a_busy_sibling),
		fake_sysfs_test(topdown_and_stalls_have_cpi_too),
		fake_sysfs_test(llc_misses_leave_out_prefetches_where_the_cpu_can),
		fake_sysfs_test(stalls_on_zen_do_not_depend_on_the_kernels_table),
		fake_sysfs_test(on_a_hybrid_cpu_each_kind_of_core_has_its_own_topdown),
		fake_sysfs_test(intel_encodings_agree_with_libpfm),
		fake_sysfs_test(amd_encodings_agree_with_libpfm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
