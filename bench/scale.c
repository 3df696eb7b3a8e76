/* Growth: the real sampler, resolver, history and report, fed by the fake kernel as a machine of
 * 256 CPUs, 20,000 threads and 100,000 functions, and as one of a tenth of that.
 *
 * Every CPU is busy, four sets rotate, and all threads and functions are equally hot, which is the
 * worst case: hardly any two samples share a row. Each machine runs in a process of its own. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../tests/support/fake_program.h"
#include "../tests/support/sampler_fixture.h"
#include "../tests/support/unit.h"
#include "samptop/base/clock.h"
#include "samptop/base/rng.h"
#include "samptop/query/report.h"
#include "samptop/resolve/resolver.h"
#include "samptop/store/history.h"

enum { SECONDS = 10, WINDOW_SECONDS = 5, QUERY_ROUNDS = 3, THREADS_PER_PROCESS = 20 };
enum { FIRST_PID = 100000, SCREEN_ROWS = 40 };
#define MIB (1024.0 * 1024)

struct machine_size {
	unsigned cpus, threads, functions;
};

enum scale_figure {
	SAMPLES,
	LOST,
	CALLS,
	SAMPLER,
	RESOLVER,
	HISTORY,
	REFRESH,
	TOTAL,
	MEMORY,
	ROWS,
	OVERVIEW,
	FUNCTIONS,
	THREADS,
	FIGURE_COUNT
};

static const struct {
	const char *name;
	/* On the large machine; 0 for no target. */
	double limit;
} figures[FIGURE_COUNT] = {
	[SAMPLES] = { "samples a second" },
	[LOST] = { "samples lost", 0.5 },
	[CALLS] = { "kernel calls (modelled), ms/s" },
	[SAMPLER] = { "sampler, ms/s" },
	[RESOLVER] = { "resolver, ms/s" },
	[HISTORY] = { "history, ms/s" },
	[REFRESH] = { "one overview a second, ms/s" },
	[TOTAL] = { "all together, ms/s", 100 },
	[MEMORY] = { "peak memory with rings, MiB" },
	[ROWS] = { "rows in the overview" },
	[OVERVIEW] = { "key: overview, ms", 50 },
	[FUNCTIONS] = { "key: functions, ms", 50 },
	[THREADS] = { "key: threads, ms", 50 },
};

struct scale_run {
	struct machine_size size;
	struct rng rng;
	struct history *history;
	uint64_t history_ns, samples, lost;
};

static uint64_t thread_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Each thread has functions of its own, and runs them on any CPU. */
static struct fake_sample locate(void *context, int cpu, uint64_t time_ns)
{
	struct scale_run *pipeline = context;
	uint32_t function = rng_below(&pipeline->rng, pipeline->size.functions);
	uint32_t thread = function % pipeline->size.threads;

	(void)cpu, (void)time_ns;
	return (struct fake_sample){ FIRST_PID + thread - thread % THREADS_PER_PROCESS,
				     FIRST_PID + thread, fake_program_address(function) };
}

static void start_threads(struct fake *fake, struct machine_size size, const char *program)
{
	for (uint32_t i = 0; i < size.threads; i++) {
		uint32_t tid = FIRST_PID + i, pid = tid - i % THREADS_PER_PROCESS;
		int cpu = (int)(i % size.cpus);
		AUTO_FREE char *name = str_format("worker-%u", i);

		fake_fork(fake, cpu, tid == pid ? 1 : pid, pid, tid);
		fake_name(fake, cpu, pid, tid, name, tid == pid);
		if (tid == pid)
			fake_program_map(fake, cpu, pid, program, size.functions);
	}
}

static void deliver(void *context, struct interval *interval)
{
	struct scale_run *pipeline = context;
	uint64_t start_ns = thread_ns();

	history_append(pipeline->history, interval);
	pipeline->history_ns += thread_ns() - start_ns;
	pipeline->lost += interval_lost(interval);
	for (size_t i = 0; i < interval->plan->lanes.count; i++)
		pipeline->samples += interval->lanes[i].taken;
}

/* The cost before drawing: a report of the window, and a screenful of its values. */
static double query_ms(struct timeline *timeline, unsigned keys, double *rows)
{
	uint64_t end_ns = timeline->ops->extent(timeline).to_ns, best_ns = UINT64_MAX;
	struct query query = { keys, { end_ns - WINDOW_SECONDS * NS_PER_S, end_ns } };

	for (int round = 0; round < QUERY_ROUNDS; round++) {
		uint64_t start_ns = thread_ns();
		struct report *report = report_new(timeline, &query, NULL);
		struct column column;

		assert_true(report_column(report, "Estimate[r1]", &column, NULL));
		for (size_t row = 0; row < SCREEN_ROWS && row < report_row_count(report); row++)
			report_value(report, row, &column);
		/* Unless the functions have their names, the job is easier than it claims to be. */
		if (keys & BY_FUNCTION)
			assert_contains(report_row(report, 0).function, "handle_request");
		*rows = (double)report_row_count(report);
		report_free(report);
		if (thread_ns() - start_ns < best_ns)
			best_ns = thread_ns() - start_ns;
	}
	return (double)best_ns / NS_PER_MS;
}

/* Returns the CPU time that the resolver took, history's included. */
static uint64_t run_for(struct sampler_fixture *fixture, struct resolver *resolver,
			unsigned seconds)
{
	uint64_t resolver_ns = 0;

	for (unsigned step = 0; step < 10 * seconds; step++) {
		fake_run(fixture->fake, NS_PER_S / 10);
		uint64_t start_ns = thread_ns();

		for (const struct record *record;
		     (record = record_queue_next(fixture->queue, false));)
			resolver_take(resolver, record);
		resolver_ns += thread_ns() - start_ns;
	}
	return resolver_ns;
}

static double per_second(uint64_t time_ns)
{
	return (double)time_ns / NS_PER_MS / SECONDS;
}

/* The first window, in which every name is new, is left out. */
static void time_stages(struct sampler_fixture *fixture, struct resolver *resolver,
			struct scale_run *pipeline, double *values)
{
	run_for(fixture, resolver, WINDOW_SECONDS);
	struct fake_stats before = fake_stats(fixture->fake);
	uint64_t others_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - thread_ns();

	pipeline->history_ns = pipeline->samples = 0;
	uint64_t resolver_ns = run_for(fixture, resolver, SECONDS);
	struct fake_stats after = fake_stats(fixture->fake);

	others_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - thread_ns() - others_ns;
	values[SAMPLES] = (double)pipeline->samples / SECONDS;
	values[LOST] = (double)pipeline->lost;
	values[CALLS] = per_second(after.calls_ns - before.calls_ns);
	values[SAMPLER] = per_second(others_ns - (after.simulation_ns - before.simulation_ns));
	values[RESOLVER] = per_second(resolver_ns - pipeline->history_ns);
	values[HISTORY] = per_second(pipeline->history_ns);
}

static void time_keys(struct timeline *timeline, double *values)
{
	double rows;

	values[REFRESH] = values[OVERVIEW] =
		query_ms(timeline, BY_THREAD_NAME | BY_FUNCTION, &values[ROWS]);
	values[FUNCTIONS] = query_ms(timeline, BY_FUNCTION, &rows);
	values[THREADS] = query_ms(timeline, BY_THREAD, &rows);
}

/* Leaves what it made to the end of the process. */
static void measure(struct machine_size size, double *values)
{
	char empty[] = "";
	struct run_info run = { 0, empty, empty, empty, empty, size.cpus, empty, empty };
	struct scale_run pipeline = { size,
				      .history = history_new(&run, 600 * NS_PER_S, 64 << 20) };
	struct sampler_fixture *fixture = sampler_fixture_new(&(struct fake_machine){
		size.cpus, .counters = 2, .locate = locate, .context = &pipeline });
	struct kernel *kernel = fixture->options.kernel;
	AUTO_FREE char *program = str_format("%s/program", kernel->proc);
	struct resolver *resolver = resolver_new(&(struct resolver_options){
		kernel, &(struct target){ 0 },
		binary_cache_new(&(struct binary_cache_options){ kernel }), deliver, &pipeline });
	struct rusage usage;

	fake_program_write(program, size.functions);
	for (unsigned i = 1; i <= 7; i++)
		fake_set_rate(fixture->fake, PERF_TYPE_RAW, i, i * 1e6);
	fake_set_rate(fixture->fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 1e4);
	sampler_fixture_start(fixture, "cycles,instructions,r1,r2,r3,r4,r5,r6,r7,page-faults");
	start_threads(fixture->fake, size, program);
	time_stages(fixture, resolver, &pipeline, values);
	time_keys(history_timeline(pipeline.history), values);
	for (int stage = CALLS; stage < TOTAL; stage++)
		values[TOTAL] += values[stage];
	getrusage(RUSAGE_SELF, &usage);
	values[MEMORY] = (double)usage.ru_maxrss * 1024 / MIB;
	sampler_free(fixture->sampler);
	fake_free(fixture->fake);
}

static bool print_figure(enum scale_figure figure, double small, double large)
{
	double limit = figures[figure].limit;
	/* Ten times the machine may cost ten times as much. */
	bool grows = figure >= TOTAL && figure != ROWS && large > 10 * small;
	bool missed = grows || (limit && large > limit);

	printf("%-32s %10.1f %10.1f %7.1fx", figures[figure].name, small, large,
	       small ? large / small : 1);
	if (limit)
		printf(" %6.0f", limit);
	puts(missed ? "  MISSED" : "");
	return !missed;
}

int main(void)
{
	static const struct machine_size sizes[] = { { 26, 2000, 10000 }, { 256, 20000, 100000 } };
	double(*values)[FIGURE_COUNT] =
		mmap(NULL, sizeof(double[2][FIGURE_COUNT]), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	bool met = true;

	mem_keep_freed();
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		int status = 1;

		if (fork() == 0) {
			measure(sizes[i], values[i]);
			_exit(0);
		}
		if (wait(&status) < 0 || status) {
			fputs("the run failed\n", stderr);
			return 1;
		}
	}
	printf("%-32s %10u %10u %8s %6s\n", "CPUs", sizes[0].cpus, sizes[1].cpus, "growth",
	       "limit");
	printf("%-32s %10u %10u\n", "threads", sizes[0].threads, sizes[1].threads);
	printf("%-32s %10u %10u\n", "functions", sizes[0].functions, sizes[1].functions);
	for (enum scale_figure figure = 0; figure < FIGURE_COUNT; figure++)
		met &= print_figure(figure, values[0][figure], values[1][figure]);
	return !met;
}
