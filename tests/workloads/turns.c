/* Three functions that cause page faults at different rates, and count their own.
 *
 *	turns SECONDS PERIOD_MS		they take turns, all three within each period
 *	turns SECONDS PERIOD_MS SEED	they come at random, for random times, with pauses between
 *
 * Prints "THREAD FUNCTION FAULTS" for each, and with `*` for the whole thread. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { PAGES = 64, FUNCTIONS = 3 };

struct page_pool {
	volatile char *bytes;
	size_t page_size;
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long faults_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt;
}

static inline __attribute__((always_inline)) void fault_until(struct page_pool arena, double end,
							      int spins)
{
	while (now() < end) {
		for (size_t page = 0; page < PAGES; page++) {
			arena.bytes[page * arena.page_size] = 1;
			for (volatile int spin = 0; spin < spins; spin++)
				continue;
		}
		madvise((void *)arena.bytes, PAGES * arena.page_size, MADV_DONTNEED);
	}
}

static __attribute__((noinline)) void fault_often(struct page_pool arena, double end)
{
	fault_until(arena, end, 1000);
}

static __attribute__((noinline)) void fault_some(struct page_pool arena, double end)
{
	fault_until(arena, end, 3000);
}

static __attribute__((noinline)) void fault_seldom(struct page_pool arena, double end)
{
	fault_until(arena, end, 6000);
}

static const struct {
	const char *name;
	void (*run)(struct page_pool arena, double end);
} functions[FUNCTIONS] = {
	{ "fault_often", fault_often },
	{ "fault_some", fault_some },
	{ "fault_seldom", fault_seldom },
};

/* Mostly short and now and then long, with a mean of 1. */
static double random_length(void)
{
	double unit = drand48();

	return 3 * unit * unit;
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: turns SECONDS PERIOD_MS [SEED]\n", stderr);
		return 2;
	}
	const char *thread = argc > 3 ? "bursts" : "rounds";
	struct page_pool arena = { .page_size = (size_t)sysconf(_SC_PAGESIZE) };
	double start = now(), end = start + strtod(argv[1], NULL);
	double turn = strtod(argv[2], NULL) / 1000 / FUNCTIONS;
	long counts[FUNCTIONS] = { 0 };

	arena.bytes = mmap(NULL, PAGES * arena.page_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (arena.bytes == MAP_FAILED)
		return 1;
	srand48(argc > 3 ? strtol(argv[3], NULL, 10) : 0);
	prctl(PR_SET_NAME, thread);
	long first = faults_so_far();

	for (long i = 0; now() < end; i++) {
		long which = i % FUNCTIONS, before = faults_so_far();
		double until = start + (double)(i + 1) * turn;

		if (argc > 3) {
			usleep((useconds_t)(1e6 * turn * random_length()));
			which = lrand48() % FUNCTIONS;
			until = now() + turn * random_length();
		}
		functions[which].run(arena, until < end ? until : end);
		counts[which] += faults_so_far() - before;
	}
	for (int i = 0; i < FUNCTIONS; i++)
		printf("%s %s %ld\n", thread, functions[i].name, counts[i]);
	printf("%s * %ld\n", thread, faults_so_far() - first);
	return 0;
}
