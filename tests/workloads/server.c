/* Loads that samples miss, as on servers. Each runs for SECONDS.
 *
 *	server busy SECONDS		one thread that never sleeps
 *	server wakers SECONDS		two threads on two CPUs that wake each other
 *	server timer SECONDS		a little work each millisecond
 *	server requests SECONDS		a thread for each request of 0.7 ms
 *	server pool SECONDS		2,000 threads that each work 0.3 ms a second
 *	server forks SECONDS		children that touch some memory and end
 *	server shell SECONDS		a shell loop of sed and grep
 *	server run COMMAND...
 *
 * With `held` before the mode, it begins at the first line of its input, and ends with that input.
 * Prints "time NANOSECONDS" and "faults COUNT" of itself and its children: when held, of the work
 * alone. The wakers also print the time of each thread. */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { POOL_THREADS = 2000, US = 1000, MS = 1000000, SECOND = 1000000000 };

static int64_t end_ns;
static int pipes[2][2];
static char **arguments;

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

static bool goes_on(void)
{
	return read_clock(CLOCK_MONOTONIC) < end_ns;
}

static void sleep_until(int64_t ns)
{
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ ns / SECOND, ns % SECOND }, NULL);
}

static __attribute__((noinline)) void work(int64_t ns)
{
	for (int64_t until = read_clock(CLOCK_MONOTONIC) + ns; read_clock(CLOCK_MONOTONIC) < until;)
		for (volatile int spin = 0; spin < 2000; spin++)
			continue;
}

static __attribute__((noinline)) void touch(size_t pages)
{
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = pages * page_size;
	volatile char *bytes =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t at = 0; at < size; at += page_size)
		bytes[at] = 1;
	munmap((void *)bytes, size);
}

static pthread_t start_thread(void *(*body)(void *), intptr_t argument)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	if (pthread_create(&thread, &small, body, (void *)argument)) {
		fputs("server: cannot start a thread\n", stderr);
		exit(1);
	}
	return thread;
}

static void busy(void)
{
	while (goes_on()) {
		work(MS);
		touch(8);
	}
}

static void bind_to_nth_cpu(int nth)
{
	cpu_set_t allowed, one;

	sched_getaffinity(0, sizeof allowed, &allowed);
	CPU_ZERO(&one);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && !nth--)
			CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof one, &one);
}

static void *wake_the_other(void *argument)
{
	int side = (int)(intptr_t)argument;
	const char *name = side ? "pong" : "ping";
	char byte = 0;

	prctl(PR_SET_NAME, name);
	bind_to_nth_cpu(side);
	while ((!side || read(pipes[side][0], &byte, 1) == 1) && goes_on()) {
		work(side ? 2 * US : 20 * US);
		if (write(pipes[!side][1], &byte, 1) != 1 ||
		    (!side && read(pipes[0][0], &byte, 1) != 1))
			break;
	}
	close(pipes[!side][1]);
	printf("%s %lld\n", name, (long long)read_clock(CLOCK_THREAD_CPUTIME_ID));
	return NULL;
}

static void wakers(void)
{
	if (pipe(pipes[0]) || pipe(pipes[1]))
		exit(1);
	pthread_t ping = start_thread(wake_the_other, 0), pong = start_thread(wake_the_other, 1);

	pthread_join(ping, NULL);
	pthread_join(pong, NULL);
}

static void timer(void)
{
	for (int64_t due = read_clock(CLOCK_MONOTONIC); goes_on(); due += MS) {
		sleep_until(due);
		work(50 * US);
		touch(1);
	}
}

static void *serve_request(void *unused)
{
	prctl(PR_SET_NAME, "request");
	work(700 * US);
	touch(8);
	return unused;
}

static void requests(void)
{
	while (goes_on())
		pthread_join(start_thread(serve_request, 0), NULL);
}

static void *work_now_and_then(void *index)
{
	prctl(PR_SET_NAME, "pool");
	for (int64_t due = read_clock(CLOCK_MONOTONIC) + (intptr_t)index * SECOND / POOL_THREADS;
	     due < end_ns; due += SECOND) {
		sleep_until(due);
		work(300 * US);
		touch(2);
	}
	return NULL;
}

static void pool(void)
{
	static pthread_t threads[POOL_THREADS];

	for (int i = 0; i < POOL_THREADS; i++)
		threads[i] = start_thread(work_now_and_then, i);
	for (int i = 0; i < POOL_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void forks(void)
{
	while (goes_on()) {
		if (fork() == 0) {
			touch(32);
			_exit(0);
		}
		wait(NULL);
	}
}

static void shell(void)
{
	while (goes_on())
		if (system("for i in 1 2 3 4 5 6 7 8; do echo $i | sed s/./x/ | grep -q x; done"))
			exit(1);
}

static void run(void)
{
	int status;

	if (fork() == 0) {
		execvp(arguments[0], arguments);
		_exit(127);
	}
	if (wait(&status) < 0 || status)
		exit(1);
}

struct usage {
	long long ns, faults;
};

static struct usage read_usage(void)
{
	struct usage sum = { 0 };
	struct rusage both[2];

	getrusage(RUSAGE_SELF, &both[0]);
	getrusage(RUSAGE_CHILDREN, &both[1]);
	for (struct rusage *one = both; one < both + 2; one++) {
		sum.ns += (long long)(one->ru_utime.tv_sec + one->ru_stime.tv_sec) * SECOND +
			  (long long)(one->ru_utime.tv_usec + one->ru_stime.tv_usec) * US;
		sum.faults += one->ru_minflt + one->ru_majflt;
	}
	return sum;
}

static void report(void (*load)(void), bool held)
{
	struct usage before = { 0 };

	if (held) {
		puts("ready");
		fflush(stdout);
		getchar();
		before = read_usage();
	}
	end_ns = read_clock(CLOCK_MONOTONIC) + (int64_t)(strtod(arguments[0], NULL) * SECOND);
	load();
	struct usage after = read_usage();

	printf("time %lld\nfaults %lld\n", after.ns - before.ns, after.faults - before.faults);
	fflush(stdout);
	while (held && getchar() != EOF)
		continue;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} loads[] = {
		{ "busy", busy },         { "wakers", wakers }, { "timer", timer },
		{ "requests", requests }, { "pool", pool },     { "forks", forks },
		{ "shell", shell },       { "run", run },
	};
	bool held = argc > 1 && strcmp(argv[1], "held") == 0;

	arguments = argv + 2 + held;
	for (size_t i = 0; argc > 2 + held && i < sizeof loads / sizeof *loads; i++) {
		if (strcmp(argv[1 + held], loads[i].name) == 0) {
			report(loads[i].run, held);
			return 0;
		}
	}
	fputs("usage: server [held] busy|wakers|timer|requests|pool|forks|shell SECONDS\n"
	      "       server [held] run COMMAND...\n",
	      stderr);
	return 2;
}
