/* A workload for hardware counters, and a rival for them.
 *
 *   counted spin SECONDS    spins in hot() for so much CPU time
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
#include <time.h>
#include <unistd.h>

__attribute__((noinline, used)) static void hot(void)
{
	uint64_t state = 1;

	for (int i = 0; i < 1000000; i++) {
		state = state * 1000003 + 1;
		__asm__ volatile("" : "+r"(state));
	}
}

static void spin(double seconds)
{
	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		hot();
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
	if (argc > 2 && strcmp(argv[1], "watchdog") == 0)
		return run_with_watchdog(argv + 2);
	spin(seconds);
	return 0;
}
