/* CPU lists, and what the probe for rights finds and advises. */
#include <errno.h>

#include "../support/fake_kernel.h"
#include "../support/unit.h"
#include "samptop/os/cpuset.h"
#include "samptop/os/rights.h"

static void cpu_lists_are_read_in_any_form_and_written_in_one(void **state)
{
	static const char *const cases[][2] = {
		{ "0,2-3\n", "0,2-3" },
		{ " 5 , 1 - 2,3", "1-3,5" },
		{ "63-64,8191", "63-64,8191" },
		{ "7-7,7", "7" },
		{ "\n", "" },
	};
	struct cpuset cpus;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(cpuset_parse(&cpus, cases[i][0]));
		AUTO_FREE char *text = cpuset_format(&cpus);

		assert_string_equal(text, cases[i][1]);
	}
}

static void what_is_no_cpu_list_is_refused(void **state)
{
	static const char *const cases[] = {
		"a", "1,", ",1", "3-1", "-1", "1--2", "1 2", "8192", "1-", "0-99999999999999999999"
	};
	struct cpuset cpus;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_false(cpuset_parse(&cpus, cases[i]));
}

static void rights_follow_the_paranoia_level(void **state)
{
	(void)state;
	for (int level = -1; level <= 4; level++) {
		struct fake *fake = fake_new(&(struct fake_machine){
			.cpus = 2, .unprivileged = true, .paranoid = level });
		struct rights rights;
		struct error err;

		fake_set_online(fake, 0, false);
		assert_int_equal(rights_probe(&rights, fake_kernel(fake), &err), level <= 2);
		assert_int_equal(rights.paranoid, level);
		assert_int_equal(rights.whole_cpus, level <= 0);
		assert_int_equal(rights.kernel_mode, level <= 1);
		if (level > 2)
			assert_contains(err.text, "sudo sysctl kernel.perf_event_paranoid=2");
		fake_free(fake);
	}
}

static void a_refusal_names_who_refuses(void **state)
{
	static const struct {
		int refusal;
		const char *status, *advice;
	} cases[] = {
		{ EPERM, "Name:\tsamptop\nSeccomp:\t2\n", "--cap-add PERFMON" },
		{ EACCES, "Name:\tsamptop\nSeccomp:\t0\n", "SELinux" },
		{ ENOSYS, "", "CONFIG_PERF_EVENTS" },
		{ EMFILE, "", "ulimit -n" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct fake *fake =
			fake_new(&(struct fake_machine){ .cpus = 1, .refusal = cases[i].refusal });
		struct rights rights;
		struct error err;

		scratch_write(fake_kernel(fake)->proc, "self/status", cases[i].status);
		assert_false(rights_probe(&rights, fake_kernel(fake), &err));
		assert_contains(err.text, cases[i].advice);
		fake_free(fake);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpu_lists_are_read_in_any_form_and_written_in_one),
		cmocka_unit_test(what_is_no_cpu_list_is_refused),
		cmocka_unit_test(rights_follow_the_paranoia_level),
		cmocka_unit_test(a_refusal_names_who_refuses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
