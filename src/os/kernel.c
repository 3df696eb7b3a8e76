/* The real kernel. */
#include "samptop/os/kernel.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/base/file.h"

static long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

static int real_open(struct kernel *kernel, const struct perf_event_attr *attr, pid_t pid, int cpu,
		     int group_fd)
{
	/* The kernel writes to an attribute whose size it refuses. */
	struct perf_event_attr copy = *attr;

	(void)kernel;
	copy.size = sizeof copy;
	return (int)or_errno(
		syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC));
}

static void real_close(struct kernel *kernel, int fd)
{
	(void)kernel;
	close(fd);
}

static int real_ioctl(struct kernel *kernel, int fd, unsigned long request, uintptr_t argument)
{
	(void)kernel;
	return (int)or_errno(ioctl(fd, request, argument));
}

static ssize_t real_read(struct kernel *kernel, int fd, void *buffer, size_t size)
{
	(void)kernel;
	return or_errno(read(fd, buffer, size));
}

static int real_map(struct kernel *kernel, int fd, size_t size, void **ring)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	(void)kernel;
	if (memory == MAP_FAILED)
		return -errno;
	*ring = memory;
	return 0;
}

static void real_unmap(struct kernel *kernel, void *ring, size_t size)
{
	(void)kernel;
	munmap(ring, size);
}

static uint64_t real_now(struct kernel *kernel)
{
	return clock_ns(CLOCK_MONOTONIC) - kernel->clock_offset_ns;
}

static int real_wait(struct kernel *kernel, struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	uint64_t now_ns = real_now(kernel);
	uint64_t left_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
	struct timespec timeout = { (time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S) };

	return (int)or_errno(ppoll(fds, count, &timeout, NULL));
}

static uint64_t real_own_time(struct kernel *kernel)
{
	(void)kernel;
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static uint64_t real_raise_file_limit(struct kernel *kernel)
{
	struct rlimit limit = { 0 };

	(void)kernel;
	getrlimit(RLIMIT_NOFILE, &limit);
	struct rlimit raised = { limit.rlim_max, limit.rlim_max };

	return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

/* A cpuset is laid out as the kernel's mask is. */
static int set_affinity(const struct cpuset *cpus)
{
	return (int)or_errno(sched_setaffinity(0, sizeof *cpus, (const cpu_set_t *)cpus));
}

static int real_pin(struct kernel *kernel, const struct cpuset *cpus, struct cpuset *before)
{
	struct cpuset allowed = *cpus, only = { 0 };

	(void)kernel;
	if (sched_getaffinity(0, sizeof *before, (cpu_set_t *)before) < 0)
		return -errno;
	/* The scheduler chooses among them, and avoids a CPU that a real-time task holds. */
	cpuset_intersect(&allowed, before);
	int status = set_affinity(cpuset_count(&allowed) ? &allowed : cpus);
	int cpu = status ? status : (int)or_errno(sched_getcpu());

	if (cpu >= 0)
		cpuset_add(&only, cpu);
	if (cpu >= 0 && (status = set_affinity(&only)))
		cpu = status;
	if (cpu < 0)
		set_affinity(before);
	return cpu;
}

static void real_unpin(struct kernel *kernel, const struct cpuset *before)
{
	(void)kernel;
	set_affinity(before);
}

static void real_run_load(struct kernel *kernel, enum known_load_kind kind, uint64_t steps)
{
	struct known_load *load = known_load_new(kind, NULL);

	(void)kernel;
	if (load)
		known_load_run(load, steps);
	known_load_free(load);
}

static uint64_t read_clock_offset(void)
{
	AUTO_FREE char *text = file_read("/proc/self/timens_offsets", 256, NULL, NULL);
	char *rest = text ? strchr(text, ' ') : NULL;
	struct stat own, of_children;

	/* The file tells of our children's namespace. Before Linux 6.1, exec does not enter it. */
	if (!rest || stat("/proc/self/ns/time", &own) < 0 ||
	    stat("/proc/self/ns/time_for_children", &of_children) < 0 ||
	    own.st_ino != of_children.st_ino)
		return 0;
	uint64_t seconds = (uint64_t)strtoll(rest, &rest, 10);

	return seconds * NS_PER_S + strtoull(rest, NULL, 10);
}

void kernel_init_real(struct kernel *kernel)
{
	static const struct kernel_ops ops = {
		.open = real_open,
		.close = real_close,
		.ioctl = real_ioctl,
		.read = real_read,
		.map = real_map,
		.unmap = real_unmap,
		.wait = real_wait,
		.now = real_now,
		.own_time = real_own_time,
		.raise_file_limit = real_raise_file_limit,
		.pin = real_pin,
		.unpin = real_unpin,
		.run_load = real_run_load,
	};

	*kernel = (struct kernel){ .ops = &ops, .proc = "/proc", .sys = "/sys" };
	kernel->clock_offset_ns = read_clock_offset();
}

long kernel_setting(const struct kernel *kernel, const char *name, long fallback)
{
	AUTO_FREE char *path = str_format("%s/sys/kernel/%s", kernel->proc, name);
	AUTO_FREE char *text = file_read(path, 64, NULL, NULL);
	char *end = NULL;
	long value = text ? strtol(text, &end, 10) : 0;

	return end == text ? fallback : value;
}

/* The numbers on the first line of /proc/stat. */
enum cpu_state {
	STAT_USER,
	STAT_NICE,
	STAT_SYSTEM,
	STAT_IDLE,
	STAT_IOWAIT,
	STAT_IRQ,
	STAT_SOFTIRQ,
	STAT_STEAL,
	STAT_GUEST,
	STAT_GUEST_NICE,
	STAT_COUNT,
};

static void read_cpu_ticks(const struct kernel *kernel, uint64_t ticks[STAT_COUNT])
{
	AUTO_FREE char *path = str_format("%s/stat", kernel->proc);
	AUTO_FCLOSE FILE *stream = fopen(path, "re");
	char line[256], *rest = line + strlen("cpu");

	if (!stream || !fgets(line, sizeof line, stream) || strncmp(line, "cpu ", 4) != 0)
		return;
	for (int state = 0; state < STAT_COUNT; state++)
		ticks[state] = strtoull(rest, &rest, 10);
}

struct cpu_times kernel_cpu_times(const struct kernel *kernel)
{
	uint64_t ticks[STAT_COUNT] = { 0 }, tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);

	read_cpu_ticks(kernel, ticks);
	return (struct cpu_times){ (ticks[STAT_USER] + ticks[STAT_NICE] + ticks[STAT_SYSTEM] +
				    ticks[STAT_IRQ] + ticks[STAT_SOFTIRQ]) *
					   tick_ns,
				   ticks[STAT_STEAL] * tick_ns };
}

uint64_t kernel_guest_ticks(const struct kernel *kernel)
{
	AUTO_FREE char *module = str_format("%s/module/kvm", kernel->sys);
	uint64_t ticks[STAT_COUNT] = { 0 };

	if (access(module, F_OK) == 0)
		read_cpu_ticks(kernel, ticks);
	return ticks[STAT_GUEST] + ticks[STAT_GUEST_NICE];
}

bool kernel_hides_tasks(const struct kernel *kernel)
{
	/* The first pid namespace has this number on every kernel. */
	static const char first[] = "pid:[4026531836]";
	AUTO_FREE char *path = str_format("%s/self/ns/pid", kernel->proc);
	char name[64] = "";

	return readlink(path, name, sizeof name - 1) > 0 && strcmp(name, first) != 0;
}
