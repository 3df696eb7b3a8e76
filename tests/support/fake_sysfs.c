/* A made-up computer for the event library. */
#include "fake_sysfs.h"

#include <errno.h>
#include <stdlib.h>

#include "unit.h"

enum { ONLY_FD = 1000, ATOM_TYPE = 10 };

static int open_event(struct kernel *kernel, const struct perf_event_attr *attr, pid_t pid, int cpu,
		      int group_fd)
{
	struct fake_sysfs *computer = (struct fake_sysfs *)kernel;
	uint64_t type = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE
				? attr->config >> 32
				: attr->type;

	(void)group_fd;
	/* Trying these costs time, and tells nothing. */
	assert_int_not_equal(attr->type, PERF_TYPE_TRACEPOINT);
	assert_int_not_equal(attr->type, PERF_TYPE_SOFTWARE);
	if ((pid < 0 && !computer->rights.whole_cpus) ||
	    (!attr->exclude_kernel && !computer->rights.kernel_mode))
		return -EACCES;
	if (!computer->has_pmu || (cpu >= 0 && (type == ATOM_TYPE) != (cpu >= 2)) ||
	    (computer->refused_config && (uint32_t)attr->config == computer->refused_config))
		return -ENOENT;
	if (attr->precise_ip > computer->max_precise)
		return -EOPNOTSUPP;
	computer->opened++;
	return ONLY_FD;
}

static void close_event(struct kernel *kernel, int fd)
{
	assert_int_equal(fd, ONLY_FD);
	((struct fake_sysfs *)kernel)->closed++;
}

static ssize_t read_event(struct kernel *kernel, int fd, void *buffer, size_t size)
{
	const uint64_t count_and_time[] = { ((struct fake_sysfs *)kernel)->counts ? 3000 : 0,
					    1000 };

	(void)fd;
	assert_int_equal(size, sizeof count_and_time);
	memcpy(buffer, count_and_time, size);
	return (ssize_t)size;
}

int fake_sysfs_setup(void **state)
{
	static const struct kernel_ops ops = { .open = open_event,
					       .close = close_event,
					       .read = read_event };
	struct fake_sysfs *computer = *state = mem_new(1, sizeof *computer);

	computer->root = scratch_new();
	computer->proc = str_format("%s/proc", computer->root);
	computer->sys = str_format("%s/sys", computer->root);
	computer->kernel = (struct kernel){ &ops, computer->proc, computer->sys };
	computer->rights = (struct rights){ .whole_cpus = true, .kernel_mode = true };
	scratch_write(computer->root, "sys/devices/system/cpu/online", "0-3\n");
	return 0;
}

static void stop_library(struct fake_sysfs *computer)
{
	plan_unref(TAKE(computer->plan));
	registry_free(TAKE(computer->registry));
}

int fake_sysfs_teardown(void **state)
{
	AUTO_FREE struct fake_sysfs *computer = *state;

	stop_library(computer);
	scratch_remove(&computer->root);
	free(computer->proc);
	free(computer->sys);
	return computer->opened != computer->closed;
}

static void write_pmu_file(struct fake_sysfs *computer, const char *pmu, const char *file,
			   const char *text)
{
	AUTO_FREE char *path = str_format("bus/event_source/devices/%s/%s", pmu, file);

	scratch_write(computer->sys, path, text);
}

/* Takes `cpuinfo`. */
static void fit(struct fake_sysfs *computer, char *cpuinfo)
{
	stop_library(computer);
	scratch_write(computer->root, "proc/cpuinfo", cpuinfo);
	computer->has_pmu = computer->counts = true;
	free(cpuinfo);
}

static void fit_x86(struct fake_sysfs *computer, const char *vendor, unsigned family,
		    unsigned model)
{
	fit(computer,
	    str_format("processor\t: 0\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\n"
		       "model name\t: Made up\n\nprocessor\t: 1\n",
		       vendor, family, model));
}

static void add_x86_pmu(struct fake_sysfs *computer, const char *pmu, const char *type)
{
	write_pmu_file(computer, pmu, "type", type);
	write_pmu_file(computer, pmu, "format/event", "config:0-7\n");
	write_pmu_file(computer, pmu, "format/umask", "config:8-15\n");
	write_pmu_file(computer, pmu, "format/inv", "config:23\n");
	write_pmu_file(computer, pmu, "format/cmask", "config:24-31\n");
}

static void add_big_core(struct fake_sysfs *computer, const char *pmu)
{
	add_x86_pmu(computer, pmu, "4\n");
	write_pmu_file(computer, pmu, "format/ldlat", "config1:0-15\n");
	write_pmu_file(computer, pmu, "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
	write_pmu_file(computer, pmu, "events/mem-loads.scale", "2\n");
}

void fake_sysfs_fit_intel(struct fake_sysfs *computer, unsigned model)
{
	fit_x86(computer, "GenuineIntel", 6, model);
	add_big_core(computer, "cpu");
}

void fake_sysfs_fit_hybrid(struct fake_sysfs *computer, unsigned model)
{
	fit_x86(computer, "GenuineIntel", 6, model);
	add_big_core(computer, "cpu_core");
	write_pmu_file(computer, "cpu_core", "cpus", "0-1\n");
	add_x86_pmu(computer, "cpu_atom", "10\n");
	write_pmu_file(computer, "cpu_atom", "cpus", "2-3\n");
}

void fake_sysfs_fit_amd(struct fake_sysfs *computer, unsigned family, unsigned model)
{
	fit_x86(computer, "AuthenticAMD", family, model);
	add_x86_pmu(computer, "cpu", "4\n");
	write_pmu_file(computer, "cpu", "format/event", "config:0-7,32-35\n");
}

void fake_sysfs_fit_arm(struct fake_sysfs *computer, unsigned part, unsigned revision,
			const char *aliases)
{
	static const char pmu[] = "armv8_pmuv3_0";
	AUTO(strlist_deinit) struct strlist names = { 0 };

	fit(computer, str_format("processor\t: 0\nCPU implementer\t: 0x41\nCPU variant\t: 0x0\n"
				 "CPU part\t: 0x%x\nCPU revision\t: %u\n\n",
				 part, revision));
	write_pmu_file(computer, pmu, "type", "8\n");
	write_pmu_file(computer, pmu, "cpus", "0-3\n");
	write_pmu_file(computer, pmu, "format/event", "config:0-15\n");
	strlist_split(&names, aliases, ',');
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *file = str_format("events/%s", names.items[i]);
		AUTO_FREE char *terms = str_format("event=0x%04zx\n", i + 1);

		write_pmu_file(computer, pmu, file, terms);
	}
}

void fake_sysfs_mount_tracefs(struct fake_sysfs *computer, const char *tracepoints)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	strlist_split(&names, tracepoints, ',');
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *file = str_format("kernel/tracing/events/%s/id", names.items[i]);
		AUTO_FREE char *id = str_format("%zu\n", 100 + i);

		scratch_write(computer->sys, file, id);
	}
}

bool fake_sysfs_configure(struct fake_sysfs *computer, const char *config)
{
	AUTO_FREE char *path = str_format("%s/my.ini", computer->root);

	stop_library(computer);
	scratch_write(computer->root, "my.ini", config);
	computer->registry = registry_new(&computer->kernel, path, &computer->err);
	return computer->registry;
}

static struct registry *registry_of(struct fake_sysfs *computer)
{
	if (!computer->registry && !fake_sysfs_configure(computer, ""))
		fail_msg("%s", computer->err.text);
	return computer->registry;
}

const struct plan *fake_sysfs_plan(struct fake_sysfs *computer, const char *events,
				   const char *groups, const char *ratio)
{
	struct registry *registry = registry_of(computer);
	struct event_spec wishes = { 0 };

	strlist_split(&wishes.events, events ? events : "", ',');
	strlist_split(&wishes.groups, groups ? groups : "", ',');
	if (ratio)
		strlist_add(&wishes.ratios, ratio);
	plan_unref(computer->plan);
	computer->plan = registry_plan(registry, &wishes, &computer->rights, &computer->err);
	strlist_deinit(&wishes.events);
	strlist_deinit(&wishes.groups);
	strlist_deinit(&wishes.ratios);
	return computer->plan;
}

const struct event *fake_sysfs_event(struct fake_sysfs *computer, const char *text)
{
	const struct plan *plan = fake_sysfs_plan(computer, text, NULL, NULL);

	if (!plan)
		fail_msg("%s", computer->err.text);
	assert_non_null(plan);
	int index = plan_find_event(plan, text);

	/* Modifiers may have changed the name; then it is the first after the clocks. */
	return &plan->events.items[index < 0 ? plan->timer + 1 : (size_t)index];
}

static void assert_names(const struct strlist *names, const char *expected)
{
	AUTO_FREE char *joined = strlist_join(names, " ");

	assert_string_equal(joined, expected);
}

void assert_events(const struct plan *plan, const char *expected)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	assert_non_null(plan);
	vec_each (event, &plan->events)
		strlist_add(&names, event->name);
	assert_names(&names, expected);
}

void assert_ratios(const struct plan *plan, const char *expected)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	assert_non_null(plan);
	vec_each (ratio, &plan->ratios)
		strlist_add(&names, ratio->name);
	assert_names(&names, expected);
}

void assert_usable_groups(struct fake_sysfs *computer, const char *expected)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	registry_usable_groups(registry_of(computer), &computer->rights, &names);
	assert_names(&names, expected);
}

void assert_refused(const struct fake_sysfs *computer, enum error_kind kind, const char *message)
{
	assert_null(computer->plan);
	assert_contains(computer->err.text, message);
	assert_int_equal(computer->err.kind, kind);
}
