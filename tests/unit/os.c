/* CPU lists, tasks and cgroups in /proc, and what the probe for rights finds and advises. */
#include <errno.h>
#include <unistd.h>

#include "../support/fake_kernel.h"
#include "../support/unit.h"
#include "samptop/base/strings.h"
#include "samptop/os/cgroup.h"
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
		{ EPERM, "Name:\tsamptop\nUid:\t0\t0\nSeccomp:\t2\n", "--cap-add PERFMON" },
		{ EACCES, "Name:\tsamptop\nUid:\t0\t0\nSeccomp:\t0\n", "SELinux" },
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

static void status_tells_users_process_and_capabilities(void **state)
{
	AUTO(scratch_remove) char *proc = scratch_new();
	struct proc_status status;

	(void)state;
	scratch_write(proc, "12/status",
		      "Name:\tUid: 9\nTgid:\t10\nUid:\t5\t6\t7\t8\nNStgid:\t10\t4\t1\n"
		      "CapPrm:\t00ff\nCapEff:\t0000004000000002\n");
	assert_true(procfs_status(proc_process(proc, 12), &status));
	assert_int_equal(status.pid, 10);
	assert_int_equal(status.inner_pid, 1);
	assert_int_equal(status.real_uid, 5);
	assert_int_equal(status.effective_uid, 6);
	assert_int_equal(status.capabilities, UINT64_C(1) << 38 | 2);
	assert_false(status.seccomp_filter);
	assert_false(procfs_status(proc_process(proc, 13), &status));

	assert_true(procfs_own_status("/proc", &status));
	assert_int_equal(status.inner_pid, getpid());
	assert_int_equal(status.effective_uid, geteuid());
}

static void of_several_cgroups_the_wanted_or_most_telling_is_taken(void **state)
{
	static const char *const cases[][3] = {
		{ "3:memory:/m\n2:cpu,cpuacct:/c\n0::/\n", NULL, "/c" },
		{ "3:memory:/m\n2:cpu,cpuacct:/c\n0::/u:v\n", NULL, "/u:v" },
		{ "3:memory:/m/n\n0::/u\n", "/m/", "/m/n" },
		{ "3:memory:/mn\n0::/u\n", "/m", "/u" },
		{ "", NULL, "" },
	};
	AUTO(scratch_remove) char *proc = scratch_new();

	(void)state;
	assert_null(cgroup_of_task(proc_process(proc, 1), NULL));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scratch_write(proc, "1/cgroup", cases[i][0]);
		AUTO_FREE char *path = cgroup_of_task(proc_process(proc, 1), cases[i][1]);

		assert_string_equal(path, cases[i][2]);
	}
}

static void a_cgroup_is_found_by_folder_or_path_within_its_hierarchy(void **state)
{
	AUTO(scratch_remove) char *scratch = scratch_new();
	AUTO_FREE char *root = realpath(scratch, NULL);
	AUTO_FREE char *mounts =
		str_format("tmpfs %s tmpfs rw 0 0\nnone %s/v2 cgroup2 rw 0 0\n", root, root);
	AUTO_FREE char *folder = str_format("%s/v2/a/b", root);

	(void)state;
	scratch_write(root, "self/mounts", mounts);
	scratch_write(root, "v2/a/b/cgroup.procs", "");
	AUTO_FREE char *by_folder = cgroup_find(root, folder);
	AUTO_FREE char *by_path = cgroup_find(root, "a/b/");

	assert_string_equal(by_folder, "/a/b");
	assert_string_equal(by_path, "/a/b");
	assert_null(cgroup_find(root, "a/b/cgroup.procs"));
	assert_null(cgroup_find(root, "../self"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(status_tells_users_process_and_capabilities),
		cmocka_unit_test(of_several_cgroups_the_wanted_or_most_telling_is_taken),
		cmocka_unit_test(a_cgroup_is_found_by_folder_or_path_within_its_hierarchy),
		cmocka_unit_test(cpu_lists_are_read_in_any_form_and_written_in_one),
		cmocka_unit_test(what_is_no_cpu_list_is_refused),
		cmocka_unit_test(rights_follow_the_paranoia_level),
		cmocka_unit_test(a_refusal_names_who_refuses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
