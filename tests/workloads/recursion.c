/*
 * recursion THREADS DEPTH SECONDS: threads that go down a random path of calls, work a little and
 * come back. Nearly every sample has a stack of its own.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long depth;

typedef uint64_t step(uint64_t random, long left);
static step north, south, east, west;

static inline __attribute__((always_inline)) uint64_t go_on(uint64_t random, long left)
{
	static step *const steps[] = { north, south, east, west };

	random = random * 6364136223846793005 + 1442695040888963407;
	if (left)
		return steps[random >> 62](random, left - 1);
	for (volatile int i = 0; i < 20000; i++)
		;
	return random;
}

/* Each does something of its own after the call, so that none is merged or becomes a jump. */
#define STEP(name, addend)                                                                         \
	__attribute__((noinline)) static uint64_t name(uint64_t random, long left)                 \
	{                                                                                          \
		return go_on(random, left) + (addend);                                             \
	}

STEP(north, 1)
STEP(south, 2)
STEP(east, 3)
STEP(west, 4)

static void *wander(void *seed)
{
	for (volatile uint64_t random = (uintptr_t)seed;;)
		random = north(random, depth);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 4) {
		fputs("usage: recursion THREADS DEPTH SECONDS\n", stderr);
		return 2;
	}
	depth = strtol(argv[2], NULL, 10);
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
		if (pthread_create(&thread, NULL, wander, (void *)i))
			return 1;
	sleep(strtol(argv[3], NULL, 10));
	return 0;
}
