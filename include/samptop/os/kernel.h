/* The kernel behind one table of operations, and /proc and /sys behind a root each. */
#pragma once

#include <linux/perf_event.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "samptop/os/cpuset.h"
#include "samptop/os/known_load.h"

/* Where a generic event's config names the PMU, if cores differ. */
enum { GENERIC_PMU_SHIFT = 32 };

struct kernel;

/* Failures are returned as a negative errno. */
struct kernel_ops {
	int (*open)(struct kernel *kernel, const struct perf_event_attr *attr, pid_t pid, int cpu,
		    int group_fd);
	void (*close)(struct kernel *kernel, int fd);
	int (*ioctl)(struct kernel *kernel, int fd, unsigned long request, uintptr_t argument);
	ssize_t (*read)(struct kernel *kernel, int fd, void *buffer, size_t size);
	int (*map)(struct kernel *kernel, int fd, size_t size, void **ring);
	void (*unmap)(struct kernel *kernel, void *ring, size_t size);
	/* Like poll, until `deadline_ns` on the clock of now(). */
	int (*wait)(struct kernel *kernel, struct pollfd *fds, size_t count, uint64_t deadline_ns);
	/* The clock of the records: CLOCK_MONOTONIC, as it is outside any time namespace. */
	uint64_t (*now)(struct kernel *kernel);
	/* The CPU time that this process has taken. */
	uint64_t (*own_time)(struct kernel *kernel);
	/* Raises the limit on open descriptors as far as it goes, and returns it. */
	uint64_t (*raise_file_limit)(struct kernel *kernel);
	/* Binds the calling thread to one of `cpus`, even against taskset, and returns which. It
	 * stays where it is if it can. `before` is for unpin(), which is not due after a failure.
	 */
	int (*pin)(struct kernel *kernel, const struct cpuset *cpus, struct cpuset *before);
	void (*unpin)(struct kernel *kernel, const struct cpuset *before);
	/* Runs a load on the calling thread. It does nothing if there is no memory for it. */
	void (*run_load)(struct kernel *kernel, enum known_load_kind kind, uint64_t steps);
};

struct kernel {
	const struct kernel_ops *ops;
	const char *proc, *sys;
	/* How far our time namespace's CLOCK_MONOTONIC is ahead, modulo 2^64. */
	uint64_t clock_offset_ns;
};

void kernel_init_real(struct kernel *kernel);
/* The number in /proc/sys/kernel/`name`, or `fallback`. */
long kernel_setting(const struct kernel *kernel, const char *name, long fallback);
/* Whether some tasks are beyond our pid namespace. */
bool kernel_hides_tasks(const struct kernel *kernel);

/* Of all CPUs together, since boot. */
struct cpu_times {
	uint64_t busy_ns, stolen_ns;
};

/* Zeros if /proc/stat cannot be read. */
struct cpu_times kernel_cpu_times(const struct kernel *kernel);
/* For how many clock ticks all CPUs together have run virtual machines. Cheap without KVM. */
uint64_t kernel_guest_ticks(const struct kernel *kernel);
