/* Programs that are slow for a known cause: `slow NAME`. Each does a fixed amount of work by its
 * own CPU clock, so that a busy machine only makes it take longer. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define NAMED __attribute__((noinline)) static
#else
#define NAMED __attribute__((noipa)) static
#endif
#define INLINED __attribute__((always_inline)) static inline
#define for_cpu_ms(ms) for (double until = cpu_ms() + (ms); cpu_ms() < until;)
#define spin(steps)                                                                                \
	for (int step = 0; step < (steps); step++)                                                 \
	(sink = sink * 31 + 7)
#define compute(ms) for_cpu_ms(ms) spin(100000)

enum { WORKERS = 4 };

static _Thread_local volatile unsigned long sink;
static _Atomic bool done;
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static struct sockaddr_in address = { .sin_family = AF_INET };

static void require(bool ok)
{
	if (!ok) {
		perror("slow");
		exit(1);
	}
}

static double cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static pthread_t start(const char *name, void *(*body)(void *))
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, body, NULL));
	pthread_setname_np(thread, name);
	return thread;
}

static void start_workers(void *(*body)(void *))
{
	for (int i = 0; i < WORKERS; i++)
		start("worker", body);
}

NAMED void hash_rows(double ms)
{
	compute(ms); /* the hot line */
}

NAMED void parse_header(double ms)
{
	compute(ms);
}

static void hot(void)
{
	parse_header(20);
	hash_rows(500);
}

INLINED void mix_bits(void)
{
	spin(100000);
}

NAMED void digest(void)
{
	for_cpu_ms(500) mix_bits();
}

NAMED void build_message(void)
{
	static char text[1 << 20];
	size_t (*volatile length_of)(const char *) = strlen;

	memset(text, 'x', sizeof text - 1);
	for_cpu_ms(500) for (int i = 0; i < 20; i++) sink += length_of(text);
}

#define STEP(name)                                                                                 \
	NAMED void name(void)                                                                      \
	{                                                                                          \
		spin(50000);                                                                       \
	}
#define STEPS(name) STEP(name##1) STEP(name##2) STEP(name##3) STEP(name##4) struct name
#define CALL_STEPS(name) name##1(), name##2(), name##3(), name##4()
STEPS(lex);
STEPS(check);
STEPS(merge);
STEPS(store);

NAMED void reload_config(void)
{
	CALL_STEPS(lex), CALL_STEPS(check), CALL_STEPS(merge), CALL_STEPS(store);
	sink++;
}

static void spread(void)
{
	for_cpu_ms(600) reload_config();
	parse_header(30);
}

NAMED void fill_buffer(double ms)
{
	enum { BYTES = 1 << 20 };

	for_cpu_ms(ms)
	{
		volatile char *buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		for (int i = 0; i < BYTES; i += 4096)
			buffer[i] = 1;
		munmap((void *)buffer, BYTES);
	}
}

static void faults(void)
{
	fill_buffer(600);
}

NAMED void log_bytes(void)
{
	int fd = fileno(tmpfile());

	for_cpu_ms(600) for (int i = 0; i < 1000; i++) require(pwrite(fd, "x", 1, i) == 1);
}

static void hot_and_faults(void)
{
	for (int i = 0; i < 10; i++) {
		hash_rows(40);
		fill_buffer(50);
	}
}

NAMED void save_record(void)
{
	static char record[1 << 16];
	int fd = open("records", O_WRONLY | O_CREAT, 0600);

	for (time_t end = time(NULL) + 2; time(NULL) < end;)
		require(pwrite(fd, record, sizeof record, 0) > 0 && fsync(fd) == 0);
}

NAMED void add_row(void)
{
	pthread_mutex_lock(&table); /* the contended line */
	sink++;
	pthread_mutex_unlock(&table);
}

static void *add_rows(void *unused)
{
	for (;; usleep(500))
		add_row();
	return unused;
}

static void *load_table(void *unused)
{
	for (int i = 0; i < 10; i++, usleep(1000)) {
		pthread_mutex_lock(&table);
		hash_rows(60);
		pthread_mutex_unlock(&table);
	}
	return unused;
}

static void contended(void)
{
	start_workers(add_rows);
	pthread_join(start("loader", load_table), NULL);
}

NAMED void refresh_cache(void)
{
	pthread_mutex_lock(&table);
	usleep(100000);
	pthread_mutex_unlock(&table);
}

static void sleeping_holder(void)
{
	start_workers(add_rows);
	for (int i = 0; i < 8; i++, usleep(1000))
		refresh_cache();
}

INLINED void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(second);
}

static void *debit(void *unused)
{
	lock_both(&table, &journal);
	return unused;
}

static void *credit(void *unused)
{
	lock_both(&journal, &table);
	return unused;
}

static void deadlock(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	start("payer", debit);
	start("payee", credit);
	usleep(1200000);
}

NAMED void lock_spool(int operation)
{
	require(flock(open("spool", O_RDONLY | O_CREAT, 0600), operation) == 0);
}

static void file_lock(void)
{
	lock_spool(LOCK_EX);
	if (fork()) {
		sleep(1);
		return;
	}
	closefrom(3);
	lock_spool(LOCK_SH);
}

static int listen_on_loopback(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	require(bind(fd, &address, sizeof address) == 0 && listen(fd, 8) == 0 &&
		getsockname(fd, &address, &(socklen_t){ sizeof address }) == 0);
	return fd;
}

static int connect_to_slow_server(void)
{
	int listener = listen_on_loopback();
	char byte;

	if (!fork()) {
		for (int peer = accept(listener, NULL, NULL); read(peer, &byte, 1) == 1;)
			require(usleep(60000) == 0 && write(peer, &byte, 1) == 1);
		exit(0);
	}
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	require(connect(fd, &address, sizeof address) == 0);
	return fd;
}

NAMED void fetch_price(int fd)
{
	char byte = 0;

	require(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1);
}

static void replies(void)
{
	int fd = connect_to_slow_server();

	for (int i = 0; i < 15; i++)
		fetch_price(fd);
}

static void hot_and_replies(void)
{
	int fd = connect_to_slow_server();

	for (int i = 0; i < 10; i++) {
		fetch_price(fd);
		hash_rows(50);
	}
}

static void *take_turns(void *unused)
{
	for (;; parse_header(0.5))
		pthread_barrier_wait(&barrier);
	return unused;
}

static void serial(void)
{
	pthread_barrier_init(&barrier, NULL, WORKERS + 1);
	start_workers(take_turns);
	for (int i = 0; i < 10; i++) {
		hash_rows(60);
		pthread_barrier_wait(&barrier);
	}
}

static void *crunch(void *unused)
{
	hash_rows(100);
	pthread_barrier_wait(&barrier);
	return unused;
}

static void crowd(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	require(sched_setaffinity(0, sizeof one, &one) == 0);
	pthread_barrier_init(&barrier, NULL, 2 * WORKERS + 1);
	start_workers(crunch);
	start_workers(crunch);
	pthread_barrier_wait(&barrier);
}

static void *await_work(void *unused)
{
	for (pthread_mutex_lock(&journal); !done;)
		pthread_cond_wait(&work_ready, &journal);
	return unused;
}

static void *await_timeouts(void *unused)
{
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	for (pthread_mutex_lock(&own); !done;) {
		struct timespec due;

		clock_gettime(CLOCK_REALTIME, &due);
		due.tv_nsec += 50000000;
		due.tv_sec += due.tv_nsec / 1000000000;
		due.tv_nsec %= 1000000000;
		pthread_cond_timedwait(&never, &own, &due);
	}
	return unused;
}

static void *await_clients(void *unused)
{
	accept(listen_on_loopback(), NULL, NULL);
	return unused;
}

static void start_idle_threads(void)
{
	start_workers(await_work);
	start_workers(await_timeouts);
	start("listener", await_clients);
}

static void hot_beside_idle_threads(void)
{
	start_idle_threads();
	hash_rows(600);
}

static void idle(void)
{
	start_idle_threads();
	for (int i = 0; i < 20; i++)
		poll(NULL, 0, 50);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} programs[] = {
		{ "hot", hot },
		{ "inlined", digest },
		{ "library", build_message },
		{ "spread", spread },
		{ "faults", faults },
		{ "small-writes", log_bytes },
		{ "hot-and-faults", hot_and_faults },
		{ "sync", save_record },
		{ "contended", contended },
		{ "sleeping-holder", sleeping_holder },
		{ "deadlock", deadlock },
		{ "file-lock", file_lock },
		{ "replies", replies },
		{ "hot-and-replies", hot_and_replies },
		{ "serial", serial },
		{ "crowd", crowd },
		{ "hot-beside-idle-threads", hot_beside_idle_threads },
		{ "idle", idle },
	};

	for (size_t i = 0; argc == 2 && i < sizeof programs / sizeof *programs; i++) {
		if (strcmp(argv[1], programs[i].name) == 0) {
			programs[i].run();
			return 0;
		}
	}
	fputs("usage: slow NAME\n", stderr);
	return 2;
}
