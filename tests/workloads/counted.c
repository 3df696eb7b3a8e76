/* A workload for hardware counters, and a rival for them.
 *
 *   counted spin SECONDS    spins in hot() for so much CPU time
 *   counted repeat COUNT    calls hot() so many times
 *   counted brief COUNT US  runs COUNT children in turn, each about US microseconds in brief()
 *   counted seize SECONDS   spins 3 to 1 in hot() and warm(); after SECONDS pins all counters of
 *                           CPU 0, and goes on for twice as long
 *   counted cpi             prints the CPI of hot(), by counters of its own; fails without a PMU
 *   counted hold SECONDS    leaves a child that waits so long, then pins a counter of CPU 0
 *   counted watchdog CMD... runs a command while a counter is pinned on each CPU
 */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, used))

enum { HOT_STEPS = 1000000, MOST_COUNTERS = 32, LARGEST_PAGE = 65536 };

__attribute__((always_inline)) static inline void multiply(long steps)
{
	uint64_t state = 1;

	for (long i = 0; i < steps; i++) {
		state = state * 1000003 + 1;
		__asm__ volatile("" : "+r"(state));
	}
}

FUNCTION static void hot(void)
{
	multiply(HOT_STEPS);
}

FUNCTION static void warm(void)
{
	multiply(HOT_STEPS / 3);
}

/* Ends in a page fault. An emulator notices an overflow only on entering the kernel, and would
 * otherwise give the last sample to _exit(). */
FUNCTION static void brief(long steps)
{
	static volatile char untouched[2 * LARGEST_PAGE];

	multiply(steps);
	untouched[LARGEST_PAGE] = untouched[LARGEST_PAGE] + 1;
}

static void spin(double seconds)
{
	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		hot();
}

static int repeat(long count)
{
	while (count-- > 0)
		hot();
	return 0;
}

static int run_brief_tasks(long count, double microseconds)
{
	clock_t start = clock();

	hot();
	double steps = HOT_STEPS * microseconds / 1e6 * CLOCKS_PER_SEC / (double)(clock() - start);

	for (long i = 0; i < count; i++) {
		pid_t child = fork();

		if (child == 0) {
			brief((long)steps);
			_exit(0);
		}
		if (child < 0 || wait(NULL) < 0)
			return 1;
	}
	return 0;
}

static int open_counter(uint64_t config, pid_t pid, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof attr,
		.type = PERF_TYPE_HARDWARE,
		.config = config,
		.pinned = 1,
		.exclude_kernel = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
}

static int print_cpi(void)
{
	int cycles_fd = open_counter(PERF_COUNT_HW_CPU_CYCLES, 0, -1);
	int instructions_fd = open_counter(PERF_COUNT_HW_INSTRUCTIONS, 0, -1);
	uint64_t cycles, instructions;

	spin(0.1);
	if (read(cycles_fd, &cycles, sizeof cycles) <= 0 ||
	    read(instructions_fd, &instructions, sizeof instructions) <= 0 || !instructions)
		return 1;
	printf("%.4f\n", (double)cycles / (double)instructions);
	return 0;
}

/* Without a delay, the counter is held by the time the parent ends. */
static int hold(double delay_seconds)
{
	if (delay_seconds > 0 &&
	    (daemon(0, 0) < 0 || usleep((useconds_t)(delay_seconds * 1e6)) < 0))
		return 1;
	if (open_counter(PERF_COUNT_HW_INSTRUCTIONS, -1, 0) < 0 || daemon(0, 0) < 0)
		return 1;
	return (int)sleep(60);
}

static void spin_unevenly(double seconds)
{
	while ((double)clock() < seconds * CLOCKS_PER_SEC) {
		hot();
		warm();
	}
}

/* Only cycles can use every counter. The events that get none do no harm. */
static int seize(double seconds)
{
	spin_unevenly(seconds);
	for (int i = 0; i < MOST_COUNTERS; i++)
		if (open_counter(PERF_COUNT_HW_CPU_CYCLES, -1, 0) < 0)
			return 1;
	spin_unevenly(3 * seconds);
	return 0;
}

/* Counts cycles, as the NMI watchdog does. The command inherits the descriptors. */
static int run_with_watchdog(char **command)
{
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		if (open_counter(PERF_COUNT_HW_CPU_CYCLES, -1, cpu) < 0) {
			perror("counted: cannot pin a counter");
			return 1;
		}
	}
	execvp(command[0], command);
	perror(command[0]);
	return 1;
}

int main(int argc, char **argv)
{
	double seconds = argc > 2 ? strtod(argv[2], NULL) : 0;

	if (argc > 1 && strcmp(argv[1], "cpi") == 0)
		return print_cpi();
	if (argc > 1 && strcmp(argv[1], "hold") == 0)
		return hold(seconds);
	if (argc > 2 && strcmp(argv[1], "repeat") == 0)
		return repeat(strtol(argv[2], NULL, 10));
	if (argc > 3 && strcmp(argv[1], "brief") == 0)
		return run_brief_tasks(strtol(argv[2], NULL, 10), strtod(argv[3], NULL));
	if (argc > 2 && strcmp(argv[1], "seize") == 0)
		return seize(seconds);
	if (argc > 2 && strcmp(argv[1], "watchdog") == 0)
		return run_with_watchdog(argv + 2);
	spin(seconds);
	return 0;
}
