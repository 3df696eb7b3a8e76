/*
 * Loads for benchmarks, the soak and checks of an installation. Each runs for SECONDS.
 *
 *   load busy THREADS SECONDS    threads that spin in hot_spin()
 *   load idle THREADS SECONDS    threads that sleep, beside two busy ones
 *   load forks RATE SECONDS      RATE children a second, each busy for about a millisecond
 *   load execs RATE SECONDS      the same, but each child first runs this program afresh
 *   load timed THREADS SECONDS   busy threads; prints work per second, and the share of time lost
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS 1000000000ULL
/* A step of timed work takes a fraction of this, unless something interrupts it. */
#define INTERRUPTED_NS 2000

static const char *program;
static uint64_t end_ns;
static atomic_ullong steps_done, lost_ns;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static void sleep_until(uint64_t ns)
{
	struct timespec until = { .tv_sec = ns / SECOND_NS, .tv_nsec = ns % SECOND_NS };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

__attribute__((noinline)) void hot_spin(unsigned rounds)
{
	uint64_t state = rounds;

	for (unsigned i = 0; i < rounds; i++) {
		state = state * 6364136223846793005 + 1;
		__asm__ volatile("" : "+r"(state));
	}
}

__attribute__((noinline)) void spin_until(uint64_t ns)
{
	while (now_ns() < ns)
		hot_spin(50000);
}

static void *be_busy(void *unused)
{
	spin_until(end_ns);
	return unused;
}

static void *be_idle(void *unused)
{
	sleep_until(end_ns);
	return unused;
}

static void *be_timed(void *unused)
{
	uint64_t steps = 0, lost = 0;

	for (uint64_t before = now_ns(), after; before < end_ns; before = after, steps++) {
		hot_spin(200);
		after = now_ns();
		if (after - before > INTERRUPTED_NS)
			lost += after - before;
	}
	steps_done += steps;
	lost_ns += lost;
	return unused;
}

/* Runs `count` threads, and `meanwhile` if there is one, until all have ended. */
static void run_threads(void *(*body)(void *), long count, void (*meanwhile)(void))
{
	pthread_t *threads = calloc(count, sizeof *threads);
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	for (long i = 0; i < count; i++) {
		if (!threads || pthread_create(&threads[i], &small, body, NULL)) {
			fputs("load: cannot start a thread\n", stderr);
			exit(1);
		}
	}
	if (meanwhile)
		meanwhile();
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void run_two_busy(void)
{
	run_threads(be_busy, 2, NULL);
}

static void run_forks(long rate, bool execs)
{
	for (uint64_t due = now_ns(); now_ns() < end_ns; due += SECOND_NS / rate) {
		sleep_until(due);
		if (fork() == 0) {
			if (execs)
				execl(program, program, "child", NULL);
			spin_until(now_ns() + SECOND_NS / 1000);
			_exit(0);
		}
		/* A machine that cannot keep up gets fewer children, not ever more at once. */
		if (now_ns() > due + SECOND_NS) {
			while (wait(NULL) > 0)
				;
			due = now_ns();
		}
		while (waitpid(-1, NULL, WNOHANG) > 0)
			;
	}
}

int main(int argc, char **argv)
{
	long count = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
	double seconds = argc == 4 ? strtod(argv[3], NULL) : 0;
	const char *mode = count > 0 && seconds > 0 ? argv[1] : "";

	end_ns = now_ns() + (uint64_t)(seconds * SECOND_NS);
	program = argv[0];
	if (argc == 2 && strcmp(argv[1], "child") == 0) {
		spin_until(now_ns() + SECOND_NS / 1000);
	} else if (strcmp(mode, "busy") == 0) {
		run_threads(be_busy, count, NULL);
	} else if (strcmp(mode, "idle") == 0) {
		run_threads(be_idle, count, run_two_busy);
	} else if (strcmp(mode, "forks") == 0 || strcmp(mode, "execs") == 0) {
		run_forks(count, strcmp(mode, "execs") == 0);
	} else if (strcmp(mode, "timed") == 0) {
		run_threads(be_timed, count, NULL);
		printf("%.0f %.6f\n", steps_done / seconds,
		       lost_ns / (seconds * SECOND_NS * count));
	} else {
		fputs("usage: load busy|idle|forks|execs|timed COUNT SECONDS\n", stderr);
		return 2;
	}
	return 0;
}
