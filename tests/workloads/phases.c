/* Works in parse(), then in render(), then sleeps in settle(): for comparing versions of a program.
 *
 * usage: phases PARSE RENDER SETTLE         milliseconds each, of CPU time for the first two
 *        phases --steps PARSE RENDER SETTLE   the first two as fixed work, of about that long */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))

static bool by_steps;

static double cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Each has a constant of its own, so that the compiler cannot merge them. */
#define WORKER(name, factor)                                                                       \
	KEEP static void name(int ms)                                                              \
	{                                                                                          \
		double end = cpu_ms() + ms;                                                        \
		uint64_t state = 1;                                                                \
                                                                                                   \
		for (int step = 0; by_steps ? step < 2 * ms : cpu_ms() < end; step++) {            \
			for (int i = 0; i < 400000; i++) {                                         \
				state = state * (factor) + 1;                                      \
				__asm__ volatile("" : "+r"(state));                                \
			}                                                                          \
		}                                                                                  \
	}

WORKER(parse, 6364136223846793005U)
WORKER(render, 2862933555777941757U)

KEEP static void settle(int ms)
{
	usleep((useconds_t)ms * 1000);
	__asm__ volatile("");
}

static int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
	by_steps = argc > 1 && strcmp(argv[1], "--steps") == 0;
	if (argc != 4 + by_steps)
		return 2;
	parse(number(argv[1 + by_steps]));
	render(number(argv[2 + by_steps]));
	settle(number(argv[3 + by_steps]));
	return 0;
}
