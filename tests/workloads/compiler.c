/* compiler STEP...: makes code at run time, as a JIT compiler does, and names it in several ways.
 * The steps work on one loop, at the address in use.
 *
 *   anonymous, memfd, shm, file   put the loop into such memory, and use that address
 *   run             spin in it for 0.15 s of CPU time
 *   map NAME        call it NAME in the perf map
 *   load NAME       call it NAME in the jitdump
 *   move            copy it to new anonymous memory, and say so in the jitdump
 *   hold            keep the jitdump's records in memory until the exit
 *   sleep           for 1.5 s, which is longer than an interval
 *   fork            go on in a child, and wait for it
 *   user UID        become that user
 *   exec            go on as a new program, which has no loop yet
 *
 * It prints the path of each perf map that it writes. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 65536, CODE_LOAD = 0, CODE_MOVE = 1 };

/* Counts down from 65535, and returns. */
#if defined(__aarch64__)
static const uint32_t loop[] = { 0x529fffe0, 0x71000400, 0x54ffffe1, 0xd65f03c0 };
#else
static const uint8_t loop[] = { 0xb8, 0xff, 0xff, 0, 0, 0xff, 0xc8, 0x75, 0xfc, 0xc3 };
#endif

static char *code;
static FILE *dump;
static int holding;

static void check(int good, const char *what)
{
	if (!good) {
		perror(what);
		exit(1);
	}
}

static uint64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* -1 is anonymous memory. */
static void place(int fd)
{
	int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;

	check(fd < 0 || ftruncate(fd, PAGE) == 0, "ftruncate");
	char *writable = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);

	check(writable != MAP_FAILED, "mmap");
	memcpy(writable, loop, sizeof loop);
	code = fd < 0 ? writable : mmap(NULL, PAGE, PROT_READ, flags, fd, 0);
	check(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0, "mprotect");
	__builtin___clear_cache(code, code + sizeof loop);
	close(fd);
}

static int open_memory(const char *kind)
{
	char name[64];
	int fd = -1;

	snprintf(name, sizeof name, "/samptop-test-%d", getpid());
	if (strcmp(kind, "memfd") == 0) {
		fd = memfd_create("code", 0);
	} else if (strcmp(kind, "file") == 0) {
		fd = open("code.bin", O_CREAT | O_RDWR, 0600);
	} else if (strcmp(kind, "shm") == 0) {
		fd = shm_open(name, O_CREAT | O_EXCL | O_RDWR, 0600);
		shm_unlink(name);
	}
	check(fd >= 0 || strcmp(kind, "anonymous") == 0, kind);
	return fd;
}

static void add_to_map(const char *name)
{
	char path[64];

	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");

	check(map != NULL, path);
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof loop, name);
	fclose(map);
	check(puts(path) >= 0 && fflush(stdout) == 0, "stdout");
}

static void open_dump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof header, 0, 0, (uint32_t)getpid() };
	char path[64];

	snprintf(path, sizeof path, "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	check(dump && mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) !=
			      MAP_FAILED,
	      path);
	fwrite(header, sizeof header, 1, dump);
}

/* `from` is NULL for a load, and `name` for a move. */
static void add_to_dump(const char *name, const char *from)
{
	size_t rest = name ? strlen(name) + 1 + sizeof loop : sizeof(uint64_t);
	const uint32_t head[] = { name ? CODE_LOAD : CODE_MOVE, 56 + (uint32_t)rest };
	const uint64_t start[] = { now_ns(CLOCK_MONOTONIC), 0, (uintptr_t)code };
	const uint64_t places[] = { (uintptr_t)from, (uintptr_t)code, sizeof loop, 0 };

	if (!dump)
		open_dump();
	fwrite(head, sizeof head, 1, dump);
	fwrite(start, sizeof start, 1, dump);
	fwrite(name ? places + 1 : places, sizeof *places, name ? 3 : 4, dump);
	if (name) {
		fwrite(name, strlen(name) + 1, 1, dump);
		fwrite(loop, sizeof loop, 1, dump);
	}
	if (!holding)
		fflush(dump);
}

static void run(void)
{
	check(code != NULL, "run");
	for (uint64_t end = now_ns(CLOCK_THREAD_CPUTIME_ID) + 150000000;
	     now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
		((void (*)(void))code)();
}

int main(int argc, char **argv)
{
	(void)argc;
	for (char **step = argv + 1; *step; step++) {
		char *from = code;

		if (strcmp(*step, "run") == 0) {
			run();
		} else if (strcmp(*step, "map") == 0) {
			add_to_map(*++step);
		} else if (strcmp(*step, "load") == 0) {
			add_to_dump(*++step, NULL);
		} else if (strcmp(*step, "move") == 0) {
			place(-1);
			add_to_dump(NULL, from);
		} else if (strcmp(*step, "hold") == 0) {
			holding = 1;
		} else if (strcmp(*step, "sleep") == 0) {
			nanosleep(&(struct timespec){ 1, 500000000 }, NULL);
		} else if (strcmp(*step, "fork") == 0) {
			if (fork() != 0)
				return wait(NULL) < 0;
		} else if (strcmp(*step, "user") == 0) {
			check(setuid((uid_t)atoi(*++step)) == 0, "setuid");
		} else if (strcmp(*step, "exec") == 0) {
			check(execv("/proc/self/exe", step) == 0, "exec");
		} else {
			place(open_memory(*step));
		}
	}
	return 0;
}
