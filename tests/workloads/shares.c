/* Two threads, `alpha` and `beta`, split their CPU time 60/30/10 over three functions.
 *
 * usage: shares SECONDS    CPU time per thread; 0 runs until killed
 * Prints the CPU seconds that each function really took, by the threads' own clocks. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline, used))

/* Each has a constant of its own, so that the compiler cannot merge them. */
#define SPINNER(name, factor)                                                                      \
	KEEP static void name(void)                                                                \
	{                                                                                          \
		uint64_t state = 1;                                                                \
                                                                                                   \
		for (int i = 0; i < 200000; i++) {                                                 \
			state = state * (factor) + 1;                                              \
			__asm__ volatile("" : "+r"(state));                                        \
		}                                                                                  \
	}

SPINNER(never_called, 1000003)
SPINNER(sixty, 1000033)
SPINNER(thirty, 1000037)
SPINNER(ten, 1000039)

enum { PART_COUNT = 3 };

static const struct {
	const char *name;
	void (*spin)(void);
	double share;
} parts[PART_COUNT] = { { "sixty", sixty, 0.6 }, { "thirty", thirty, 0.3 }, { "ten", ten, 0.1 } };

struct job {
	const char *name;
	double seconds, taken[PART_COUNT];
};

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *work(void *argument)
{
	struct job *job = argument;
	const double round_seconds = 0.0917;
	double before = cpu_seconds();

	pthread_setname_np(pthread_self(), job->name);
	for (long round = 1; job->seconds == 0 || before < job->seconds; round++) {
		for (int i = 0; i < PART_COUNT; i++) {
			while (job->taken[i] < (double)round * round_seconds * parts[i].share) {
				parts[i].spin();
				double now = cpu_seconds();

				job->taken[i] += now - before;
				before = now;
			}
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
	struct job jobs[] = { { .name = "alpha", .seconds = seconds },
			      { .name = "beta", .seconds = seconds } };
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, work, &jobs[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < PART_COUNT; i++)
		printf("%s %.3f\n", parts[i].name, jobs[0].taken[i] + jobs[1].taken[i]);
	return 0;
}
