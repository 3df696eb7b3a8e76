/* Page faults that come slowly in calm(), and then about a thousand times as fast in surge().
 * Prints how many each function caused. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))

enum { CALM_FAULTS = 500, PAGES = 1000, SURGE_ROUNDS = 600 };

KEEP static void calm(volatile char *pages, size_t page_size)
{
	for (size_t i = 0; i < CALM_FAULTS; i++) {
		pages[i * page_size] = 1;
		usleep(2000);
	}
}

KEEP static void surge(volatile char *pages, size_t page_size)
{
	for (size_t i = 0; i < PAGES; i++)
		pages[i * page_size] = 2;
}

int main(void)
{
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = PAGES * page_size;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	madvise(pages, size, MADV_NOHUGEPAGE);
	calm(pages, page_size);
	for (int round = 0; round < SURGE_ROUNDS; round++) {
		madvise(pages, size, MADV_DONTNEED);
		surge(pages, page_size);
	}
	printf("calm %d\nsurge %d\n", CALM_FAULTS, SURGE_ROUNDS * PAGES);
	return 0;
}
