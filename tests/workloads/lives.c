/* lives STEP...: does the things that change a task's identity, one step after another.
 *
 *   first, second   spin for 0.2 s of CPU time in the function of that name
 *   forever         spin in first()
 *   wait            print a line, and wait for one
 *   name TEXT       rename the thread
 *   user UID        become that user
 *   exec PROGRAM    go on as that program
 *   vfork PROGRAM   the same in a child
 *   fork, thread    go on in a child or a new thread, and wait for it
 *   leave           go on in a new thread, and end the main one
 *   storm           fork 500 children that spin in second() for a millisecond each
 *   naps            sleep 300 times in nap()
 *   plugin LIBRARY  load a library, call its run(), print where that was, and unload it
 *   jit NAME        spin in generated code, which the perf map calls NAME from now on */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline))

static volatile unsigned first_rounds, second_rounds;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

FUNCTION static void first(void)
{
	for (int i = 0; i < 100000; i++)
		first_rounds++;
}

FUNCTION static void second(void)
{
	for (int i = 0; i < 100000; i++)
		second_rounds++;
}

static void spin(void (*function)(void), double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		function();
}

/* Makes the system call itself, so that it is the function that enters the kernel. */
FUNCTION static void nap(void)
{
	struct timespec length = { 0, 200000 };
#if defined(__x86_64__)
	long number = SYS_nanosleep;

	__asm__ volatile("syscall" : "+a"(number) : "D"(&length), "S"(0) : "rcx", "r11", "memory");
#elif defined(__aarch64__)
	__asm__ volatile("mov x0, %0; mov x1, #0; mov x8, %1; svc #0"
			 :
			 : "r"(&length), "i"(SYS_nanosleep)
			 : "x0", "x1", "x8", "memory");
#else
	nanosleep(&length, NULL);
#endif
}

static void check(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

static void storm(void)
{
	for (int i = 0; i < 500; i++) {
		if (fork() == 0) {
			spin(second, 0.001);
			_exit(0);
		}
		wait(NULL);
	}
}

static void plugin(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	check(library != NULL, path);
	void *run = dlsym(library, "run");

	spin((void (*)(void))run, 0.2);
	printf("%p\n", run);
	dlclose(library);
}

static void jit(const char *name)
{
	/* Counts down from 65535, and returns. */
#if defined(__aarch64__)
	static const uint32_t loop[] = { 0x529fffe0, 0x71000400, 0x54ffffe1, 0xd65f03c0 };
#else
	static const uint8_t loop[] = { 0xb8, 0xff, 0xff, 0, 0, 0xff, 0xc8, 0x75, 0xfc, 0xc3 };
#endif
	static char *code;
	char path[64];

	if (!code) {
		code = mmap(NULL, sizeof loop, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		check(code != MAP_FAILED, "mmap");
		memcpy(code, loop, sizeof loop);
		__builtin___clear_cache(code, code + sizeof loop);
	}
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");

	check(map != NULL, path);
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof loop, name);
	fclose(map);
	spin((void (*)(void))code, 0.6);
}

static void *take_steps(void *steps);

/* Returns where the remaining steps are taken by this thread. */
static void move_on(char **step)
{
	pthread_t thread;

	if (strcmp(*step, "fork") == 0) {
		if (fork() == 0)
			return;
	} else if (strcmp(*step, "vfork") == 0) {
		// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
		if (vfork() == 0) {
			execv(step[1], step + 1);
			_exit(1);
		}
	} else {
		check(pthread_create(&thread, NULL, take_steps, step + 1) == 0, "thread");
		if (strcmp(*step, "leave") == 0)
			pthread_exit(NULL);
		pthread_join(thread, NULL);
	}
	wait(NULL);
	exit(0);
}

static void *take_steps(void *steps)
{
	for (char **step = steps; *step; step++) {
		if (strcmp(*step, "first") == 0 || strcmp(*step, "second") == 0) {
			spin(**step == 'f' ? first : second, 0.2);
		} else if (strcmp(*step, "forever") == 0) {
			spin(first, 1e9);
		} else if (strcmp(*step, "wait") == 0) {
			check(puts("waiting") >= 0 && fflush(stdout) == 0 && getchar() != EOF,
			      "wait");
		} else if (strcmp(*step, "name") == 0) {
			prctl(PR_SET_NAME, *++step);
		} else if (strcmp(*step, "user") == 0) {
			check(setuid((uid_t)atoi(*++step)) == 0, "setuid");
		} else if (strcmp(*step, "exec") == 0) {
			check(execv(step[1], step + 1) == 0, step[1]);
		} else if (strcmp(*step, "storm") == 0) {
			storm();
		} else if (strcmp(*step, "naps") == 0) {
			for (int i = 0; i < 300; i++)
				nap();
		} else if (strcmp(*step, "plugin") == 0) {
			plugin(*++step);
		} else if (strcmp(*step, "jit") == 0) {
			jit(*++step);
		} else {
			move_on(step);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	(void)argc;
	take_steps(argv + 1);
	return 0;
}
