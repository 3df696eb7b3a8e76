/* callers WAY SECONDS: spends three quarters of its time under often() and a quarter under
 * seldom(), which both reach the hot code in the same way. Prints the share that often() had by
 * the thread's own clock. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION __attribute__((noipa))
#endif
/* After a call, keeps it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

enum { DEPTH = 1500, ITEMS = 64 };

static void (*way)(void);
static double seconds;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Needs no stack, so gcc gives it no frame even when asked for frame pointers. */
FUNCTION static void hot(int rounds)
{
	for (int i = 0; i < rounds; i++)
		STAY();
}

FUNCTION static void direct(void)
{
	hot(200000);
	STAY();
}

FUNCTION static void tiny(void)
{
	hot(0);
	STAY();
}

/* Most of the time goes into prologues and epilogues. */
FUNCTION static void prologues(void)
{
	for (int i = 0; i < 30000; i++)
		tiny();
}

FUNCTION static int compare(const void *a, const void *b)
{
	hot(1000);
	return *(const int *)a - *(const int *)b;
}

FUNCTION static void sort(void)
{
	int items[ITEMS];

	for (int i = 0; i < ITEMS; i++)
		items[i] = i * 37 % ITEMS;
	qsort(items, ITEMS, sizeof *items, compare);
	STAY();
}

FUNCTION static void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		hot(1000000);
	STAY();
}

FUNCTION static void deep(void)
{
	recurse(DEPTH);
	STAY();
}

FUNCTION static void handler(int number)
{
	(void)number;
	hot(400000);
	STAY();
}

FUNCTION static void signals(void)
{
	raise(SIGUSR1);
	STAY();
}

FUNCTION static void vdso(void)
{
	struct timespec now;

	for (int i = 0; i < 3000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

FUNCTION static void kernel(void)
{
	for (int i = 0; i < 1000; i++)
		syscall(SYS_getppid);
}

FUNCTION static void buffer(void)
{
	/* The kernel's copy of a stack would end at a page that was never used. */
	char bytes[24 << 10] = "";

	hot(200000);
	__asm__ volatile("" : : "r"(bytes) : "memory");
}

FUNCTION static void format(void)
{
	char text[40];

	for (int i = 0; i < 1000; i++)
		snprintf(text, sizeof text, "%d %s", i, "text");
	__asm__ volatile("" : : "r"(text) : "memory");
}

/* glibc has one of this name. */
FUNCTION static void start_thread(void)
{
	hot(200000);
	STAY();
}

FUNCTION static void impostor(void)
{
	start_thread();
	STAY();
}

FUNCTION static void often(void)
{
	way();
	STAY();
}

FUNCTION static void seldom(void)
{
	way();
	STAY();
}

FUNCTION __attribute__((noreturn)) static void alternate(void)
{
	double start = cpu_seconds(), now = start, in_often = 0;

	while (now - start < seconds) {
		/* At random, so that no sampling period can fall in step. */
		int is_often = rand() % 4 != 0;
		double before = now;

		if (is_often)
			often();
		else
			seldom();
		now = cpu_seconds();
		in_often += is_often ? now - before : 0;
	}
	printf("%f\n", 100 * in_often / (now - start));
	exit(0);
}

/* Its last instruction is a call, so the return address lies outside it. */
FUNCTION static void *run(void *unused)
{
	(void)unused;
	alternate();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*function)(void);
	} ways[] = { { "direct", direct },    { "prologues", prologues }, { "sort", sort },
		     { "deep", deep },        { "signals", signals },     { "vdso", vdso },
		     { "kernel", kernel },    { "buffer", buffer },       { "format", format },
		     { "impostor", impostor } };
	pthread_t thread;

	for (size_t i = 0; argc == 3 && i < sizeof ways / sizeof *ways; i++) {
		if (strcmp(argv[1], ways[i].name) == 0)
			way = ways[i].function;
	}
	if (!way)
		return 2;
	seconds = atof(argv[2]);
	signal(SIGUSR1, handler);
	return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
}
