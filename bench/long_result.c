/* Writes a long synthetic result: two busy CPUs at 1 kHz and 200 page faults a second, from 64
 * threads in 5000 functions of 64 instructions each, with lines. Names start afresh every minute.
 *
 * usage: long_result SECONDS FILE [HOST] */
#include <fcntl.h>
#include <string.h>

#include "../tests/support/synthetic_run.h"
#include "samptop/base/text.h"
#include "samptop/store/result.h"

enum { THREADS = 64, FUNCTIONS = 5000, OFFSETS = 64, TIMER_CELLS = 2000, FAULT_CELLS = 200 };

/* The numbers of what the current names already hold, or 0. */
struct known_names {
	uint32_t tasks[THREADS];
	uint32_t functions[FUNCTIONS];
	uint32_t locations[FUNCTIONS][OFFSETS];
};

/* In [0, bound). Half of all draws fall in the first sixteenth. */
static unsigned skewed(struct rng *rng, unsigned bound)
{
	double unit = rng_unit(rng);

	return (unsigned)(unit * unit * unit * unit * bound);
}

static uint32_t add_numbered(struct names *names, const char *stem, unsigned number)
{
	AUTO_FREE char *text = str_format("%s%u", stem, number);

	return names_add_string(names, text);
}

static uint32_t task_of(struct known_names *known, struct names *names, unsigned thread)
{
	if (!known->tasks[thread])
		known->tasks[thread] = names_add_task(
			names, &(struct task){ .pid = 1000 + thread / 8 * 8,
					       .tid = 1000 + thread,
					       .process = add_numbered(names, "server", thread / 8),
					       .thread = add_numbered(names, "worker", thread) });
	return known->tasks[thread];
}

static uint32_t function_of(struct known_names *known, struct names *names, unsigned number)
{
	if (!known->functions[number]) {
		AUTO_FREE char *name = str_format("acme::Store%u<long>::lookup%u(acme::Key const&)",
						  number % 97, number);
		struct module module = { .name = add_numbered(names, "libacme.so.", number % 20) };

		known->functions[number] = names_add_function(
			names, &(struct function){ .module = names_add_module(names, &module),
						   .name = names_add_string(names, name) });
	}
	return known->functions[number];
}

static uint32_t location_of(struct known_names *known, struct names *names, unsigned function,
			    unsigned offset)
{
	uint32_t *id = &known->locations[function][offset];

	if (!*id) {
		AUTO_FREE char *file = str_format("/src/acme/storage/store%u.cc", function % 97);

		*id = names_add_location(names,
					 &(struct location){ function * 512 + offset * 5,
							     function_of(known, names, function) });
		names_set_line(names, *id, file, function / 97 * 30 + offset / 4 + 1);
	}
	return *id;
}

static void fill(struct synthetic_run *run, struct known_names *known)
{
	struct interval *interval = run->interval;
	struct lane_stats *timer = synthetic_lane(run, "cpu-clock", 0);
	struct lane_stats *faults = synthetic_lane(run, "page-faults", 0);

	interval->cell_count = TIMER_CELLS + FAULT_CELLS;
	interval->cells = mem_new(interval->cell_count, sizeof *interval->cells);
	interval->user_ns = TIMER_CELLS * timer->sav;
	for (size_t i = 0; i < interval->cell_count; i++) {
		struct lane_stats *lane = i < TIMER_CELLS ? timer : faults;
		unsigned function = skewed(&run->rng, FUNCTIONS);
		unsigned offset = skewed(&run->rng, OFFSETS);
		/* A function runs in two threads at most, as in most servers. */
		unsigned thread = (function + rng_below(&run->rng, 2)) % THREADS;

		interval->cells[i] = (struct cell){
			.task = task_of(known, run->names, thread),
			.location = location_of(known, run->names, function, offset),
			.cpu = i % 2,
			.lane = (uint16_t)(lane - interval->lanes),
			.samples = 1,
		};
		lane->taken++;
	}
}

static bool generate(uint64_t seconds, const char *path, char *host, struct error *err)
{
	AUTO_FREE struct known_names *known = mem_new(1, sizeof *known);
	struct synthetic_run *run = synthetic_new("cpu-clock,page-faults");
	struct run_info info = synthetic_timeline(run)->run;

	info.host = host ? host : info.host;
	struct result_writer *writer = result_writer_new(
		open(path, O_WRONLY | O_CREAT | O_EXCL, 0600), path, &info, 0, err);

	synthetic_ratio(run, "Faults/ms", "1e6 * [page-faults] / [cpu-clock]", 100);
	for (uint64_t second = 0; writer && second < seconds; second++) {
		if (second % 60 == 0) {
			synthetic_fresh_names(run);
			memset(known, 0, sizeof *known);
		}
		fill(run, known);
		struct interval *interval = synthetic_take(run);

		result_writer_add(writer, interval, err);
		interval_unref(interval);
	}
	synthetic_free(run);
	return writer && result_writer_finish(writer, err);
}

int main(int argc, char **argv)
{
	struct error err;
	uint64_t seconds;

	if (argc < 3 || argc > 4 || !text_to_u64(argv[1], &seconds)) {
		fputs("usage: long_result SECONDS FILE [HOST]\n", stderr);
		return ERROR_USAGE;
	}
	if (generate(seconds, argv[2], argv[3], &err))
		return 0;
	fprintf(stderr, "long_result: %s\n", err.text);
	return ERROR_FAILURE;
}
