/* Threads that wait in known ways. `waits MODE [SECONDS [COUNT]]` prints `ready`, and at its end a
 * line for each site that timed itself: its function, and the nanoseconds that it waited. */
#include <alloca.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define SITE __attribute__((noinline)) static
#else
#define SITE __attribute__((noipa)) static
#endif
/* The barrier keeps a last call from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")
#define TIMED(...)                                                                                 \
	do {                                                                                       \
		static struct timed_site site = { __func__ };                                      \
		uint64_t before = begin(&site);                                                    \
		__VA_ARGS__;                                                                       \
		site.ns += time_off_cpu() - before;                                                \
	} while (0)

enum { MS = 1000000, MAX_SITES = 64 };

struct timed_site {
	const char *name;
	_Atomic uint64_t ns;
	atomic_flag listed;
};

static struct timed_site *_Atomic sites[MAX_SITES];
static atomic_uint site_count;
static atomic_bool ending;
static uint64_t run_ns;
static long count;
static int pipe_fds[2], client_fd, served_fd, listener_fd;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both;

static uint64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* A clock that stands still while this thread runs, in the kernel too. */
static uint64_t time_off_cpu(void)
{
	return now() - read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static uint64_t begin(struct timed_site *site)
{
	if (!atomic_flag_test_and_set(&site->listed))
		sites[site_count++] = site;
	return time_off_cpu();
}

static void check(long result, const char *what)
{
	if (result >= 0)
		return;
	perror(what);
	exit(1);
}

static pthread_t start(const char *name, void *(*run)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 * 1024);
	check(-pthread_create(&thread, &attributes, run, NULL), "pthread_create");
	pthread_setname_np(thread, name);
	return thread;
}

#define THREAD(name, ...)                                                                          \
	static void *name(void *unused)                                                            \
	{                                                                                          \
		while (!ending) {                                                                  \
			__VA_ARGS__;                                                               \
		}                                                                                  \
		return unused;                                                                     \
	}
#define START(name) start(#name, name)

/* Leaves the records of deeper calls where the next function will have its locals. */
SITE void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	STAY();
}

/* Waits that never end, one of each kind. */

SITE void take_mutex(void)
{
	pthread_mutex_lock(&first); /* LINE: take_mutex */
	STAY();
}

SITE void read_table(void)
{
	pthread_rwlock_rdlock(&table);
	STAY();
}

SITE void write_table(void)
{
	pthread_rwlock_wrlock(&table);
	STAY();
}

SITE void await_signal(void)
{
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&second);
	pthread_cond_wait(&never, &second);
	STAY();
}

SITE void read_pipe(void)
{
	char buffer[600];

	check(read(pipe_fds[0], buffer, sizeof buffer), "read"); /* LINE: read_pipe */
}

/* Its frame has no fixed size. */
SITE void read_reply(size_t size)
{
	check(read(client_fd, alloca(size), size), "read");
}

SITE void read_request(void)
{
	char buffer[40000];

	check(recv(served_fd, buffer, sizeof buffer, 0), "recv");
}

SITE void accept_client(void)
{
	check(accept(listener_fd, NULL, NULL), "accept");
}

SITE void poll_pipe(void)
{
	check(poll(&(struct pollfd){ pipe_fds[0], POLLIN }, 1, -1), "poll");
}

SITE void reap_child(void)
{
	wait(NULL);
	STAY();
}

SITE void doze(void)
{
	sleep(1000);
	STAY();
}

SITE void lock_file(void)
{
	check(flock(open("flock.lock", O_RDONLY), LOCK_EX), "flock");
}

SITE void lock_range(void)
{
	check(fcntl(open("range.lock", O_RDWR), F_SETLKW, &(struct flock){ .l_type = F_WRLCK }),
	      "fcntl");
}

THREAD(mutex, litter(50), take_mutex())
THREAD(reader, read_table())
THREAD(writer, write_table())
THREAD(condition, await_signal())
THREAD(piped, litter(50), read_pipe())
THREAD(client, litter(50), read_reply(500 + (size_t)count))
THREAD(server, litter(500), read_request())
THREAD(listener, accept_client())
THREAD(poller, poll_pipe())
THREAD(parent, reap_child())
THREAD(flocker, lock_file())
THREAD(ranger, lock_range())
THREAD(keeper, pthread_mutex_lock(&first), pthread_rwlock_wrlock(&table),
       pthread_barrier_wait(&both), doze())

static void connect_sockets(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	socklen_t size = sizeof address;

	listener_fd = socket(AF_INET, SOCK_STREAM, 0);
	client_fd = socket(AF_INET, SOCK_STREAM, 0);
	check(bind(listener_fd, (struct sockaddr *)&address, size), "bind");
	check(listen(listener_fd, 1), "listen");
	getsockname(listener_fd, (struct sockaddr *)&address, &size);
	check(connect(client_fd, (struct sockaddr *)&address, size), "connect");
	served_fd = accept(listener_fd, NULL, NULL);
}

static void fork_file_keeper(void)
{
	char byte = 0;

	if (fork()) {
		check(read(pipe_fds[0], &byte, 1), "read");
		return;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "file-keeper");
	check(flock(open("flock.lock", O_RDWR | O_CREAT, 0600), LOCK_EX), "flock");
	check(fcntl(open("range.lock", O_RDWR | O_CREAT, 0600), F_SETLK,
		    &(struct flock){ .l_type = F_WRLCK }),
	      "fcntl");
	check(write(pipe_fds[1], &byte, 1), "write");
	doze();
}

static void start_kinds(void)
{
	fork_file_keeper();
	connect_sockets();
	START(keeper);
	pthread_barrier_wait(&both);
	START(mutex), START(reader), START(writer), START(condition), START(piped), START(client);
	START(server), START(listener), START(poller), START(parent), START(flocker), START(ranger);
}

/* A deadlock, and a thread that only waits for it. */

SITE void take_both(pthread_mutex_t *one, pthread_mutex_t *other)
{
	pthread_mutex_lock(one);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(other);
	STAY();
}

THREAD(left, take_both(&first, &second))
THREAD(right, take_both(&second, &first))
THREAD(bystander, usleep(20000), take_mutex())
THREAD(idler, doze())

static void start_idlers(void)
{
	for (long i = 0; i < count; i++)
		START(idler);
}

static void start_deadlock(void)
{
	START(left), START(right), START(bystander);
	start_idlers();
}

/* Waits that time themselves. */

SITE void long_nap(void)
{
	TIMED(usleep(400000));
}

SITE void short_nap(void)
{
	TIMED(usleep(3000));
}

SITE void other_short_nap(void)
{
	TIMED(poll(NULL, 0, 3));
}

SITE void tiny_nap(void)
{
	TIMED(usleep(100));
}

SITE void rare_nap(void)
{
	TIMED(usleep(20000));
}

SITE void fill_buffer(uint64_t ns)
{
	for (uint64_t end = now() + ns; now() < end;)
		for (volatile int i = 0; i < 2000; i++)
			continue;
}

SITE void add_row(void)
{
	TIMED(pthread_mutex_lock(&first));
	pthread_mutex_unlock(&first);
}

SITE void sync_log(void)
{
	static const char block[256 * 1024] = { 1 };
	static int fd;

	fd = fd ? fd : open("log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	check(pwrite(fd, block, sizeof block, 0), "pwrite");
	TIMED(fdatasync(fd));
}

THREAD(mixed, long_nap(); for (int i = 0; i < 130 && !ending; i++) short_nap(); rare_nap())
THREAD(brief, other_short_nap(), tiny_nap())
THREAD(loader, pthread_mutex_lock(&first), fill_buffer(8 * MS), pthread_mutex_unlock(&first),
       usleep(2000))
THREAD(ingest, add_row(), usleep(1000))
THREAD(syncer, sync_log())
THREAD(spinner, fill_buffer(MS))
THREAD(napper, short_nap())

static void start_timed(void)
{
	START(mixed), START(brief);
}

static void start_contended(void)
{
	START(loader), START(ingest), START(ingest), START(ingest);
	start_idlers();
}

static void start_disk(void)
{
	START(syncer);
}

static void stay_on_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof cpus, &cpus);
}

static void start_spinners(void)
{
	stay_on_one_cpu();
	for (long i = 0; i < count; i++)
		START(spinner);
}

/* Ten active threads, among so many in all. */
static void start_crowd(void)
{
	count -= 10;
	start_idlers();
	for (int i = 0; i < 10; i++)
		START(napper);
}

SITE void *serve_request(void *unused)
{
	TIMED(usleep(20000));
	return unused;
}

THREAD(acceptor, pthread_detach(start("request", serve_request)), usleep(5000))

static void start_requests(void)
{
	START(acceptor);
}

/* A client that opens a connection for each request, to a slow server. */

SITE void fetch_page(void)
{
	struct sockaddr_in address;
	socklen_t size = sizeof address;
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char byte;

	getsockname(listener_fd, (struct sockaddr *)&address, &size);
	check(connect(fd, (struct sockaddr *)&address, size), "connect");
	TIMED(check(read(fd, &byte, 1), "read"));
	close(fd);
}

THREAD(fetcher, fetch_page())
THREAD(responder, int fd = accept(listener_fd, NULL, NULL); usleep(20000); close(fd))

static void start_fetching(void)
{
	connect_sockets();
	START(responder), START(fetcher);
}

/* Its "site" counts round trips. */

static int return_fds[2];

static void pass(int from, int to)
{
	char byte = 0;

	check(write(to, &byte, 1), "write");
	check(read(from, &byte, 1), "read");
}

static struct timed_site trips = { "trips" };
THREAD(ping, pass(return_fds[0], pipe_fds[1]), trips.ns++)
THREAD(pong, pass(pipe_fds[0], return_fds[1]))

static void start_ping_pong(void)
{
	stay_on_one_cpu();
	check(pipe(return_fds), "pipe");
	begin(&trips);
	START(ping), START(pong);
}

/* A thread whose stack can't be read: one of its pages waits for a handler that never comes. */

SITE void sleep_below_trap(void)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *room = alloca(3 * page), *trap = room + page - (uintptr_t)room % page;
	int fd = (int)syscall(SYS_userfaultfd, 0);

	if (fd < 0)
		exit(77);
	check(ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }), "UFFDIO_API");
	madvise(trap, page, MADV_DONTNEED);
	check(ioctl(fd, UFFDIO_REGISTER,
		    &(struct uffdio_register){
			    { (uintptr_t)trap, page }, UFFDIO_REGISTER_MODE_MISSING, 0 }),
	      "UFFDIO_REGISTER");
	pthread_barrier_wait(&both);
	doze();
}

THREAD(trapped, sleep_below_trap())

static void start_trap(void)
{
	START(trapped);
	pthread_barrier_wait(&both);
}

static void start_secret(void)
{
	start_timed();
	prctl(PR_SET_DUMPABLE, 0);
}

static const struct {
	const char *name;
	void (*start)(void);
} modes[] = {
	{ "kinds", start_kinds },         { "deadlock", start_deadlock },
	{ "timed", start_timed },         { "contended", start_contended },
	{ "disk", start_disk },           { "spin", start_spinners },
	{ "crowd", start_crowd },         { "requests", start_requests },
	{ "ping-pong", start_ping_pong }, { "trap", start_trap },
	{ "secret", start_secret },       { "fetch", start_fetching },
};

int main(int argc, char **argv)
{
	size_t mode = 0, mode_count = sizeof modes / sizeof *modes;

	while (argc > 1 && mode < mode_count && strcmp(modes[mode].name, argv[1]) != 0)
		mode++;
	if (argc < 2 || mode == mode_count)
		return 2;
	run_ns = (uint64_t)((argc > 2 ? atof(argv[2]) : 600) * 1e9);
	count = argc > 3 ? atol(argv[3]) : 0;
	check(pipe(pipe_fds), "pipe");
	pthread_barrier_init(&both, NULL, 2);
	modes[mode].start();
	puts("ready");
	fflush(stdout);
	nanosleep(&(struct timespec){ (time_t)(run_ns / 1000000000), (long)(run_ns % 1000000000) },
		  NULL);
	ending = 1;
	/* The longest wait that is timed ends meanwhile. */
	usleep(modes[mode].start == start_timed ? 450000 : 30000);
	for (unsigned i = 0; i < site_count; i++)
		printf("%s %llu\n", sites[i]->name, (unsigned long long)sites[i]->ns);
	return 0;
}
