/* A made-up machine for the event registry. */
#include "fake_sysfs.h"

#include <errno.h>
#include <stdlib.h>

#include "unit.h"

enum { ONLY_FD = 1000, ATOM_TYPE = 10, LOW_POWER_TYPE = 11 };

static int open_event(struct kernel *kernel, const struct perf_event_attr *attr, pid_t pid, int cpu,
		      int group_fd)
{
	struct fake_sysfs *fake = (struct fake_sysfs *)kernel;
	uint64_t type = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE
				? attr->config >> 32
				: attr->type;

	(void)group_fd;
	/* Trying these costs time, and tells nothing. */
	assert_int_not_equal(attr->type, PERF_TYPE_TRACEPOINT);
	assert_int_not_equal(attr->type, PERF_TYPE_SOFTWARE);
	if ((pid < 0 && !fake->rights.whole_cpus) ||
	    (!attr->exclude_kernel && !fake->rights.kernel_mode))
		return -EACCES;
	if (!fake->has_pmu ||
	    (cpu >= 0 && (type == ATOM_TYPE || type == LOW_POWER_TYPE) != (cpu >= 2)) ||
	    (fake->refused_config && (uint32_t)attr->config == fake->refused_config))
		return -ENOENT;
	if (attr->precise_ip > fake->max_precise ||
	    (fake->needs_exclude_guest && !attr->exclude_guest))
		return -EOPNOTSUPP;
	fake->opened++;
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
	struct fake_sysfs *fake = *state = mem_new(1, sizeof *fake);

	fake->root = scratch_new();
	fake->proc = str_format("%s/proc", fake->root);
	fake->sys = str_format("%s/sys", fake->root);
	fake->kernel = (struct kernel){ &ops, fake->proc, fake->sys };
	fake->rights = (struct rights){ .whole_cpus = true, .kernel_mode = true };
	scratch_write(fake->root, "sys/devices/system/cpu/online", "0-3\n");
	return 0;
}

static void free_registry(struct fake_sysfs *fake)
{
	plan_unref(TAKE(fake->plan));
	registry_free(TAKE(fake->registry));
}

int fake_sysfs_teardown(void **state)
{
	AUTO_FREE struct fake_sysfs *fake = *state;

	free_registry(fake);
	scratch_remove(&fake->root);
	free(fake->proc);
	free(fake->sys);
	return fake->opened != fake->closed;
}

static void write_pmu_file(struct fake_sysfs *fake, const char *pmu, const char *file,
			   const char *text)
{
	AUTO_FREE char *path = str_format("bus/event_source/devices/%s/%s", pmu, file);

	scratch_write(fake->sys, path, text);
}

/* Takes `cpuinfo`. */
static void set_cpu(struct fake_sysfs *fake, char *cpuinfo)
{
	free_registry(fake);
	scratch_write(fake->root, "proc/cpuinfo", cpuinfo);
	fake->has_pmu = fake->counts = true;
	free(cpuinfo);
}

static void set_x86(struct fake_sysfs *fake, const char *vendor, unsigned family, unsigned model)
{
	set_cpu(fake,
		str_format("processor\t: 0\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\n"
			   "model name\t: Made up\n\nprocessor\t: 1\n",
			   vendor, family, model));
}

static void add_x86_pmu(struct fake_sysfs *fake, const char *pmu, const char *type)
{
	write_pmu_file(fake, pmu, "type", type);
	write_pmu_file(fake, pmu, "format/event", "config:0-7\n");
	write_pmu_file(fake, pmu, "format/umask", "config:8-15\n");
	write_pmu_file(fake, pmu, "format/edge", "config:18\n");
	write_pmu_file(fake, pmu, "format/inv", "config:23\n");
	write_pmu_file(fake, pmu, "format/cmask", "config:24-31\n");
}

static void add_big_core(struct fake_sysfs *fake, const char *pmu)
{
	add_x86_pmu(fake, pmu, "4\n");
	write_pmu_file(fake, pmu, "format/ldlat", "config1:0-15\n");
	write_pmu_file(fake, pmu, "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
	write_pmu_file(fake, pmu, "events/mem-loads.scale", "2\n");
}

void fake_sysfs_set_intel(struct fake_sysfs *fake, unsigned model)
{
	set_x86(fake, "GenuineIntel", 6, model);
	add_big_core(fake, "cpu");
}

void fake_sysfs_set_hybrid(struct fake_sysfs *fake, unsigned model)
{
	set_x86(fake, "GenuineIntel", 6, model);
	add_big_core(fake, "cpu_core");
	write_pmu_file(fake, "cpu_core", "cpus", "0-1\n");
	add_x86_pmu(fake, "cpu_atom", "10\n");
	write_pmu_file(fake, "cpu_atom", "cpus", "2-3\n");
}

void fake_sysfs_add_low_power_core(struct fake_sysfs *fake)
{
	free_registry(fake);
	write_pmu_file(fake, "cpu_atom", "cpus", "2\n");
	add_x86_pmu(fake, "cpu_lowpower", "11\n");
	write_pmu_file(fake, "cpu_lowpower", "cpus", "3\n");
}

void fake_sysfs_set_amd(struct fake_sysfs *fake, unsigned family, unsigned model)
{
	set_x86(fake, "AuthenticAMD", family, model);
	add_x86_pmu(fake, "cpu", "4\n");
	write_pmu_file(fake, "cpu", "format/event", "config:0-7,32-35\n");
}

void fake_sysfs_set_arm(struct fake_sysfs *fake, unsigned part, unsigned revision,
			const char *aliases)
{
	static const char pmu[] = "armv8_pmuv3_0";
	AUTO(strlist_deinit) struct strlist names = { 0 };

	set_cpu(fake, str_format("processor\t: 0\nCPU implementer\t: 0x41\nCPU variant\t: 0x0\n"
				 "CPU part\t: 0x%x\nCPU revision\t: %u\n\n",
				 part, revision));
	write_pmu_file(fake, pmu, "type", "8\n");
	write_pmu_file(fake, pmu, "cpus", "0-3\n");
	write_pmu_file(fake, pmu, "format/event", "config:0-15\n");
	strlist_split(&names, aliases, ',');
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *file = str_format("events/%s", names.items[i]);
		AUTO_FREE char *terms = str_format("event=0x%04zx\n", i + 1);

		write_pmu_file(fake, pmu, file, terms);
	}
}

void fake_sysfs_set_smt(struct fake_sysfs *fake, bool active)
{
	free_registry(fake);
	scratch_write(fake->sys, "devices/system/cpu/smt/active", active ? "1\n" : "0\n");
}

void fake_sysfs_mount_tracefs(struct fake_sysfs *fake, const char *tracepoints)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	strlist_split(&names, tracepoints, ',');
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *file = str_format("kernel/tracing/events/%s/id", names.items[i]);
		AUTO_FREE char *id = str_format("%zu\n", 100 + i);

		scratch_write(fake->sys, file, id);
	}
}

bool fake_sysfs_configure(struct fake_sysfs *fake, const char *config)
{
	AUTO_FREE char *path = str_format("%s/my.ini", fake->root);

	free_registry(fake);
	scratch_write(fake->root, "my.ini", config);
	fake->registry = registry_new(&fake->kernel, path, &fake->err);
	return fake->registry;
}

static struct registry *registry_of(struct fake_sysfs *fake)
{
	if (!fake->registry && !fake_sysfs_configure(fake, ""))
		fail_msg("%s", fake->err.text);
	return fake->registry;
}

const struct plan *fake_sysfs_plan(struct fake_sysfs *fake, const char *events, const char *groups,
				   const char *ratio)
{
	struct registry *registry = registry_of(fake);
	struct event_spec spec = { 0 };

	strlist_split(&spec.events, events ? events : "", ',');
	strlist_split(&spec.groups, groups ? groups : "", ',');
	if (ratio)
		strlist_add(&spec.ratios, ratio);
	plan_unref(fake->plan);
	fake->plan = registry_plan(registry, &spec, &fake->rights, &fake->err);
	strlist_deinit(&spec.events);
	strlist_deinit(&spec.groups);
	strlist_deinit(&spec.ratios);
	return fake->plan;
}

const struct event *fake_sysfs_event(struct fake_sysfs *fake, const char *text)
{
	const struct plan *plan = fake_sysfs_plan(fake, text, NULL, NULL);

	if (!plan)
		fail_msg("%s", fake->err.text);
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

void assert_usable_groups(struct fake_sysfs *fake, const char *expected)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	registry_usable_groups(registry_of(fake), &fake->rights, &names);
	assert_names(&names, expected);
}

void assert_refused(const struct fake_sysfs *fake, enum error_kind kind, const char *message)
{
	assert_null(fake->plan);
	assert_contains(fake->err.text, message);
	assert_int_equal(fake->err.kind, kind);
}
