/* Runs a busy thread under each of the names given, for a tenth of a second of CPU time.
 *
 * usage: odd_threads NAME...    the kernel cuts each to 15 bytes, in mid-character if need be */
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>

static void *spin(void *name)
{
	struct timespec used = { 0 };

	prctl(PR_SET_NAME, name);
	while (!used.tv_sec && used.tv_nsec < 100000000) {
		for (volatile int i = 0; i < 100000; i++)
			;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, spin, argv[i]) != 0)
			return 1;
		pthread_join(thread, NULL);
	}
	return 0;
}
