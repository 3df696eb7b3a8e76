/* Two functions cause page faults, `touch_many` three times as many as `touch_few`, while a third
 * only computes.
 *
 * usage: faults COUNT    faults in touch_many; 0 runs until killed
 * Prints how many each function caused. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))

enum { FEW = 251, MANY = 3 * FEW };

KEEP static void touch_many(volatile char *pages, size_t page_size)
{
	for (size_t i = 0; i < MANY; i++)
		pages[i * page_size] = 1;
}

KEEP static void touch_few(volatile char *pages, size_t page_size)
{
	for (size_t i = 0; i < FEW; i++)
		pages[i * page_size] = 2;
}

KEEP static void compute(void)
{
	uint64_t state = 1;

	for (int i = 0; i < 2000000; i++) {
		state = state * 1000003 + 1;
		__asm__ volatile("" : "+r"(state));
	}
}

int main(int argc, char **argv)
{
	long wanted = argc > 1 ? strtol(argv[1], NULL, 10) : 0, rounds = 0;
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = (MANY + FEW) * page_size;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	madvise(pages, size, MADV_NOHUGEPAGE);
	for (; wanted == 0 || rounds * MANY < wanted; rounds++) {
		touch_many(pages, page_size);
		touch_few(pages + MANY * page_size, page_size);
		compute();
		madvise(pages, size, MADV_DONTNEED);
	}
	printf("touch_many %ld\ntouch_few %ld\n", rounds * MANY, rounds * FEW);
	return 0;
}
