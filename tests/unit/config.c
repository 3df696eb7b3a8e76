/* The user's config: what it can define, the forms in which people save it, and its errors. */
#include <stdlib.h>

#include "../support/fake_sysfs.h"
#include "../support/unit.h"

static void expect_sample(struct fake_sysfs *fake, const char *config)
{
	if (!fake_sysfs_configure(fake, config))
		fail_msg("%s", fake->err.text);
	const struct plan *plan = fake_sysfs_plan(fake, NULL, "mine", NULL);

	assert_events(plan, "cpu-clock minor-faults alignment-faults");
	assert_ratios(plan, "MinFlt/ms odd");
	assert_int_equal(plan->events.items[1].fixed_sav, 7);
	assert_string_equal(plan->ratios.items[1].formula, "[alignment-faults] / [minor-faults]");
	assert_string_equal(plan->ratios.items[1].help, "Odd ones; few = good.");
	assert_near(plan->ratios.items[1].warn_above, 0.5, 0);
}

static void a_file_as_people_save_it_reads_as_the_clean_one(void **state)
{
	expect_sample(*state, "[group mine]\nevents = minor-faults:sa=7, alignment-faults\n\n"
			      "[ratio odd]\nformula = [alignment-faults] / [minor-faults]\n"
			      "warn_above = 0.5\nhelp = Odd ones; few = good.\n");
	expect_sample(*state,
		      "\xef\xbb\xbf# mine\r\n\r\n [ GROUP \t Mine ]  ; note\r\n"
		      "\tEvents=minor-faults:SA=7 ,,\u00a0alignment-faults, # two\r\n \r\n\r\n"
		      "[Ratio odd]\r\n  FORMULA : \"[alignment-faults] /\t[minor-faults]\"\r"
		      "    Warn_Above\t=\t.5 ; half\r\n      help = 'Odd ones; few = good.'");
}

/* inih's own buffer ends at 200 bytes. */
static void long_lines_and_their_comments_read_as_short_ones(void **state)
{
	static const int lengths[] = { 1, 189, 190, 191, 192, 193, 197, 198, 199, 200, 201, 4000 };
	struct fake_sysfs *fake = *state;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		int length = lengths[i];
		AUTO_FREE char *help = str_format("%0*d#a;b", length, 0);
		AUTO_FREE char *config = str_format(
			"#%0*d\n[ratio r]\nhelp = %s # c ; d\nformula%*s=%*s1 ; e\nwarn_above = %*s7\n",
			length, 0, help, length, "", 9, "", length, "");
		AUTO_FREE char *wrong =
			str_format("[ratio r]\nhelp = %s\nformula =%*s?\n", help, length, "");
		AUTO_FREE char *place = str_format("my.ini:3:%d: expected a number", 10 + length);

		assert_true(fake_sysfs_configure(fake, config));
		const struct ratio *ratio = ratio_list_find(registry_ratios(fake->registry), "r");

		assert_string_equal(ratio->help, help);
		assert_string_equal(ratio->formula, "1");
		assert_near(ratio->warn_above, 7, 0);
		assert_false(fake_sysfs_configure(fake, wrong));
		assert_refused(fake, ERROR_USAGE, place);
	}
}

static void a_mistake_gets_its_line_column_and_nearest_name(void **state)
{
	static const char *const cases[][2] = {
		{ "\n[grup x]", ":2:2: unknown section 'grup'; did you mean 'group'?" },
		{ "[tlb]", ":1:2: expected [group NAME]" },
		{ "[group]", ":1:7: expected [group NAME]" },
		{ "[group x", ":1:9: a section's heading ends with ']'" },
		{ "[ratio Samples]", ":1:8: Samples is a column already" },
		{ "events = cs", ":1:1: expected [group NAME] or [ratio NAME] first" },
		{ "[group x]\n  evnts = cs", ":2:3: unknown key 'evnts'; did you mean 'events'?" },
		{ "[group x]\nformula = 1", ":2:1: unknown key 'formula'; [group] takes events," },
		{ "[group x]\nevents = cs,\n  faults", ":3:1: expected 'key = value' on one line" },
		{ "[group x]\nevents = cs\nevents = faults",
		  ":3:1: events was already set in line 2" },
		{ "[group x]\nevents =", ":2:9: events needs a value" },
		{ "[group x]\n[group y]\nevents = cs",
		  ":1:1: [group x] needs a line 'events = ...'" },
		{ "[ratio x]\nhelp = none", ":1:1: [ratio x] needs a line 'formula = ...'" },
		{ "[ratio x]\r\n formula = [cs] / / 2", ":2:19: expected a number" },
		{ "[ratio x]\nformula = 1\nwarn_above = 0,5", ":3:14: expected a number such as" },
		{ "[group x]\nratios = CPI, CP", ":2:15: unknown ratio 'CP'; did you mean 'CPI'?" },
		{ "[group x]\nratios = CPI\ncpu = zen, skylak",
		  ":3:12: unknown cpu 'skylak'; did you" },
		{ "[group x]\nratios = CPI\nfallback = oz", ":3:12: unknown group 'oz'" },
		{ "[group x]\nratios = CPI\nfallback = os, sched",
		  ":3:12: unknown group 'os, sched'" },
		{ "[group x]\nratios = CPI\nsmt = no", ":3:7: expected on or off, not 'no'" },
		{ "[ratio x]\nformula = 1\nsmt = 1", ":3:7: expected on or off" },
		{ "[event x]\ncode = cs\n[group y]\nevents = ,", ":4:10: events needs a value" },
	};
	struct fake_sysfs *fake = *state;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *message = str_format("my.ini%s", cases[i][1]);

		assert_false(fake_sysfs_configure(fake, cases[i][0]));
		assert_refused(fake, ERROR_USAGE, message);
	}
}

static void a_misspelt_event_fails_its_use_and_is_noted_otherwise(void **state)
{
	static const char in_ratio[] = "my.ini:4:15: unknown event 'minor-fault'; did you mean";
	struct fake_sysfs *fake = *state;

	assert_true(fake_sysfs_configure(fake, "[group g]\nevents = page-faults, page-fault\n"
					       "[ratio r]\nformula = 2 * [minor-fault]\n"));
	fake_sysfs_plan(fake, NULL, "g", NULL);
	assert_refused(fake, ERROR_USAGE, "my.ini:2:23: unknown event 'page-fault'; did you mean");
	fake_sysfs_plan(fake, NULL, NULL, "r");
	assert_refused(fake, ERROR_USAGE, in_ratio);
	assert_contains(fake_sysfs_plan(fake, "cpu-clock", NULL, NULL)->notes.items[0], in_ratio);
	assert_usable_groups(fake, "general faults sched");
}

static void a_tracepoint_that_cannot_be_checked_is_no_mistake(void **state)
{
	struct fake_sysfs *fake = *state;

	assert_true(fake_sysfs_configure(fake, "[group g]\nevents = faults, ext4:ext4_sync_fs\n"));
	assert_events(fake_sysfs_plan(fake, NULL, "g", NULL), "cpu-clock faults");
	assert_string_equal(fake->plan->notes.items[1],
			    "g lacks ext4:ext4_sync_fs: tracefs is not mounted");
}

static void the_user_can_replace_what_is_built_in(void **state)
{
	struct fake_sysfs *fake = *state;

	assert_true(fake_sysfs_configure(fake, "[group general]\nratios = faults/ms\n"
					       "[ratio Faults/ms]\nformula = [minor-faults]\n"
					       "[group last]\nevents = cs\n"));
	assert_events(fake_sysfs_plan(fake, NULL, NULL, NULL), "cpu-clock minor-faults");
	assert_null(fake->plan->ratios.items[0].help);
	assert_string_equal(ratio_list_find(registry_ratios(fake->registry), "Faults/ms")->formula,
			    "[minor-faults]");
	assert_usable_groups(fake, "general os faults sched last");
}

static void one_file_serves_several_cpus(void **state)
{
	static const char config[] =
		"[cpu lab]\nids = genuineintel-6-5?\n"
		"[event divides]\ncpu = lab\ncode = cpu/event=0x14,umask=1/\n"
		"[event divides]\ncpu = zen\ncode = rd4\n"
		"[group math]\nevents = divides:u, cpu/event=1,umask=2/, page-faults\n";
	struct fake_sysfs *fake = *state;

	assert_true(fake_sysfs_configure(fake, config));
	assert_events(fake_sysfs_plan(fake, NULL, "math", NULL), "cpu-clock page-faults");
	fake_sysfs_set_intel(fake, 0x55);
	assert_true(fake_sysfs_configure(fake, config));
	assert_int_equal(fake_sysfs_event(fake, "divides")->encodings[0].config, 0x114);
	assert_events(fake_sysfs_plan(fake, NULL, "math", NULL),
		      "cycles cpu-clock divides:u cpu/event=1,umask=2/ page-faults instructions");
	fake_sysfs_set_amd(fake, 25, 1);
	assert_true(fake_sysfs_configure(fake, config));
	assert_int_equal(fake_sysfs_event(fake, "divides")->encodings[0].config, 0xd4);
}

static void a_section_can_depend_on_smt(void **state)
{
	static const char config[] = "[ratio r]\nsmt = ON\nformula = 1\n";
	struct fake_sysfs *fake = *state;

	assert_true(fake_sysfs_configure(fake, config));
	fake_sysfs_plan(fake, NULL, NULL, "r");
	assert_refused(fake, ERROR_FAILURE, "is for other CPUs, such as any with SMT ON");
	fake_sysfs_set_smt(fake, true);
	assert_true(fake_sysfs_configure(fake, config));
	assert_ratios(fake_sysfs_plan(fake, NULL, NULL, "r"), "r");
	assert_null(ratio_list_find(registry_ratios(fake->registry), "r"));
}

static void a_file_past_a_limit_is_refused(void **state)
{
	struct fake_sysfs *fake = *state;
	AUTO_FREE char *longest = str_format("[group g]\nevents = cs\nhelp = %04089d\r\n", 0);
	AUTO_FREE char *too_long = str_format("[group g]\nevents = cs\nhelp = %04090d\r\n", 0);
	AUTO_FREE char *too_big = str_format("%*s", 256 * 1024 + 1, "");
	AUTO(strbuf_deinit) struct strbuf many = { 0 };

	assert_true(fake_sysfs_configure(fake, longest));
	assert_false(fake_sysfs_configure(fake, too_long));
	assert_refused(fake, ERROR_USAGE, "my.ini:3:1: a line may be at most 4096 bytes");
	assert_false(fake_sysfs_configure(fake, too_big));
	assert_refused(fake, ERROR_FAILURE, "limit of 256 KiB");
	for (int i = 0; i < 200; i++)
		strbuf_format(&many, "[ratio r%d]\nformula = %d\n", i, i);
	assert_true(fake_sysfs_configure(fake, many.data));
	assert_non_null(ratio_list_find(&fake_sysfs_plan(fake, NULL, NULL, NULL)->ratios, "r199"));
	strbuf_add(&many, "[ratio more]\n");
	assert_false(fake_sysfs_configure(fake, many.data));
	assert_refused(fake, ERROR_USAGE, "at most 200 sections");
}

static void only_the_default_file_may_be_missing(void **state)
{
	struct fake_sysfs *fake = *state;

	setenv("XDG_CONFIG_HOME", "relative", 1);
	setenv("HOME", fake->root, 1);
	AUTO_FREE char *path = registry_default_config();
	AUTO(registry_cleanup)
	struct registry *without = registry_new(&fake->kernel, NULL, NULL);

	assert_non_null(without);
	assert_null(registry_new(&fake->kernel, path, &fake->err));
	assert_refused(fake, ERROR_FAILURE, "/.config/samptop/config.ini: No such file");

	scratch_write(fake->root, "samptop/config.ini", "[ratio r]\nformula = 1\nhelp = \x1b[7m");
	setenv("XDG_CONFIG_HOME", fake->root, 1);
	AUTO(registry_cleanup) struct registry *with = registry_new(&fake->kernel, NULL, NULL);

	assert_string_equal(ratio_list_find(registry_ratios(with), "r")->help, "\\x1b[7m");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fake_sysfs_test(a_file_as_people_save_it_reads_as_the_clean_one),
		fake_sysfs_test(long_lines_and_their_comments_read_as_short_ones),
		fake_sysfs_test(a_mistake_gets_its_line_column_and_nearest_name),
		fake_sysfs_test(a_misspelt_event_fails_its_use_and_is_noted_otherwise),
		fake_sysfs_test(a_tracepoint_that_cannot_be_checked_is_no_mistake),
		fake_sysfs_test(the_user_can_replace_what_is_built_in),
		fake_sysfs_test(one_file_serves_several_cpus),
		fake_sysfs_test(a_section_can_depend_on_smt),
		fake_sysfs_test(a_file_past_a_limit_is_refused),
		fake_sysfs_test(only_the_default_file_may_be_missing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
