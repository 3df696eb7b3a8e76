/* Writes synthetic results for the screen's tests. They show what a machine without a PMU cannot,
 * and hold numbers that a test can compare exactly. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "samptop/store/result.h"
#include "synthetic_run.h"

/* 2026-01-01 14:00:00 UTC */
#define START_UNIX_NS (UINT64_C(1767276000) * NS_PER_S)

static const char index_add[] = "acme::Index<std::string, long>::add(std::string const&, long)";

/* `spot.samples` of cycles in each of the two sets, and the other events to match. */
static void add_work(struct synthetic_run *run, struct spot spot, double cpi, double branch_mpki)
{
	double cycles = spot.samples, instructions = cycles / cpi;
	const struct {
		const char *event;
		unsigned set;
		double samples;
	} parts[] = {
		{ "cycles", 0, cycles },
		{ "cycles", 1, cycles },
		{ "cpu-clock", 0, 2 * cycles },
		{ "instructions", 0, instructions },
		{ "instructions", 1, instructions },
		{ "branch-misses", 0, instructions * branch_mpki / 10 },
		{ "cache-misses", 1, cycles / 10 },
	};

	spot.process = spot.process ? spot.process : "db";
	spot.cgroup = spot.cgroup ? spot.cgroup : "/system.slice/db.service";
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		spot.event = parts[i].event;
		spot.set = parts[i].set;
		spot.samples = (uint32_t)parts[i].samples;
		if (spot.samples)
			synthetic_add(run, &spot);
	}
}

static void plan_pmu(struct synthetic_run *run)
{
	synthetic_plan(run,
		       "cycles,cpu-clock|instructions,branch-misses|instructions,cache-misses");
	run->plan->group = str_dup("general");
	run->plan->stacks = STACKS_FP;
	synthetic_ratio(run, "CPI", "[cycles] / [instructions]", 4);
	synthetic_ratio(run, "BrMPKI", "1000 * [branch-misses] / [instructions]", 10);
	synthetic_lane(run, "instructions", 0)->sav = synthetic_lane(run, "instructions", 1)->sav =
		2000000;
	synthetic_lane(run, "branch-misses", 0)->sav = 20000;
}

static void add_database(struct synthetic_run *run, unsigned second, uint32_t hashing)
{
	struct spot hash = { .thread = "hasher",
			     .tid = 101,
			     .function = "hash_rows",
			     .stack = "main;scan",
			     .file = "/src/db/hash.c",
			     .line = 70,
			     .samples = hashing };
	struct spot copy = { .thread = "hasher",
			     .tid = 101,
			     .function = "memcpy",
			     .module = "libc.so.6",
			     .stack = "main;scan",
			     .samples = 60 };

	if (!second)
		plan_pmu(run);
	add_work(run, hash, 2, 1);
	hash.line = 12;
	hash.samples = hashing / 3;
	add_work(run, hash, 2, 1);
	add_work(run, copy, 1, 0);
	copy.stack = "main;load";
	copy.samples = 20;
	add_work(run, copy, 1, 0);
	for (uint32_t tid = 110; tid < 114; tid++)
		add_work(run,
			 (struct spot){ .thread = "ingest",
					.tid = tid,
					.function = index_add,
					.cpu = 1,
					.stack = "main;load",
					.file = "/src/db/index.h",
					.line = 88,
					.samples = 40 },
			 5, 15);
	add_work(run,
		 (struct spot){ .process = "backup",
				.pid = 200,
				.cgroup = "/user.slice",
				.cpu = 1,
				.function = "clear_page_erms",
				.kernel = true,
				.caller = "load_table",
				.stack = "main;load_table",
				.samples = 50 },
		 1, 0);
	if (second >= 20 && second < 25)
		add_work(run,
			 (struct spot){
				 .function = "vacuum", .stack = "main", .cpu = 1, .samples = 250 },
			 1, 0);
}

/* A database whose `vacuum` runs only from second 20 to 25. */
static void add_before(struct synthetic_run *run, unsigned second)
{
	add_database(run, second, 300);
}

/* The same, with `hash_rows` made twice as fast. */
static void add_after(struct synthetic_run *run, unsigned second)
{
	add_database(run, second, 150);
}

static void add_groups(struct synthetic_run *run, unsigned second)
{
	const char *event = second < 5 ? "page-faults" : "context-switches";

	if (second % 5 == 0) {
		AUTO_FREE char *events = str_format("cpu-clock,%s", event);

		synthetic_plan(run, events);
		run->plan->group = str_dup(second < 5 ? "memory" : "scheduler");
	}
	synthetic_add(run, &(struct spot){ .samples = 100 });
	synthetic_add(run,
		      &(struct spot){ .function = second < 5 ? "touch" : "doze", .samples = 20 });
	synthetic_add(run,
		      &(struct spot){ .function = second < 5 ? "touch" : "doze", .event = event });
}

static void add_odd_names(struct synthetic_run *run, unsigned second)
{
	static const char *const names[] = { "a) R (b c", "x\ny",           "\033[7mrev",
					     "=1+1",      "日本語日本\xe8", "100%s%n" };

	(void)second;
	for (uint32_t i = 0; i < ARRAY_SIZE(names); i++)
		synthetic_add(run, &(struct spot){ .thread = names[i],
						   .tid = 100 + i,
						   .function = "work",
						   .samples = 100 - i });
}

static void add_crowd(struct synthetic_run *run, unsigned second)
{
	for (uint32_t i = 0; i < 1000; i++) {
		AUTO_FREE char *name = str_format("function_%u", second * 1000 + i);

		synthetic_add(run,
			      &(struct spot){ .function = name, .samples = i ? 1 : 100 - second });
	}
}

static const struct result_scenario {
	const char *name;
	unsigned seconds;
	void (*add)(struct synthetic_run *run, unsigned second);
} scenarios[] = {
	{ "before", 60, add_before }, { "after", 60, add_after },   { "short", 10, add_after },
	{ "hour", 3600, add_before }, { "groups", 10, add_groups }, { "names", 5, add_odd_names },
	{ "crowd", 100, add_crowd },
};

static bool write_result(const struct result_scenario *scenario, const char *path,
			 char *const *when_and_where, struct error *err)
{
	struct synthetic_run *run = synthetic_new("cpu-clock");
	struct run_info info = synthetic_timeline(run)->run;

	info.start_unix_ns = START_UNIX_NS;
	if (when_and_where[0]) {
		info.start_unix_ns += strtoull(when_and_where[0], NULL, 10) * NS_PER_S;
		info.host = when_and_where[1];
	}
	struct result_writer *writer = result_writer_new(
		open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644), path, &info, 0, err);
	bool done = writer;

	for (unsigned second = 0; done && second < scenario->seconds; second++) {
		scenario->add(run, second);
		struct interval *interval = synthetic_take(run);

		done = result_writer_add(writer, interval, err);
		interval_unref(interval);
	}
	done = done && result_writer_finish(writer, err);
	synthetic_free(run);
	return done;
}

int main(int argc, char **argv)
{
	struct error err = { .text = "usage: make_result SCENARIO FILE [SECONDS_LATER HOST]" };

	for (size_t i = 0; (argc == 3 || argc == 5) && i < ARRAY_SIZE(scenarios); i++)
		if (strcmp(argv[1], scenarios[i].name) == 0 &&
		    write_result(&scenarios[i], argv[2], argv + 3, &err))
			return EXIT_SUCCESS;
	fprintf(stderr, "make_result: %s\n", err.text);
	return EXIT_FAILURE;
}
