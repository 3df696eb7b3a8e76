/* A ledger: one of the kernel's running totals for some tasks, and how much of it intervals have
 * been given. What an interval leaves open goes to a later one, so no error adds up over time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The events that have a total. The first three divide CPU time, each by itself. */
enum measure {
	MEASURE_CYCLES,
	MEASURE_CPU_CLOCK,
	MEASURE_TASK_CLOCK,
	MEASURE_FAULTS,
	MEASURE_MINOR_FAULTS,
	MEASURE_MAJOR_FAULTS,
	MEASURE_COUNT,
};

#define each_measure(measure)                                                                      \
	for (enum measure(measure) = 0; (measure) < MEASURE_COUNT; (measure)++)

static inline bool measure_is_time(enum measure measure)
{
	return measure < MEASURE_FAULTS;
}

struct balance {
	double total, credited;
	/* Of late, the older counting less: by how much the total ran ahead of the samples, and the
	 * variance of that if samples fell at random. */
	double excess, variance;
	/* Per nanosecond of the last interval: what it was given, and of that without samples. */
	double rate, missed_rate;
	/* The standard deviation of `credited`. */
	double doubt;
};

struct ledger {
	struct balance balances[MEASURE_COUNT];
	/* Its time may be so much more than the total says. */
	double rounding_ns;
	/* On the records' clock: when the totals held, and from when on they are owed to intervals.
	 */
	uint64_t read_ns, since_ns;
	/* Its tasks ran before `since_ns` too, at a rate that is taken to be the same. */
	bool adopted;
	/* It ran on a CPU that has been losing samples ever since. */
	bool losing;
	/* Its time has not grown since the reading before. */
	bool still;
	/* Which totals were read for this interval. */
	bool has_time, has_faults;
	/* For the user: where it keeps its sums for this interval, or 0. */
	uint32_t sums;
};

/* What an interval has of one measure of one ledger. */
struct ledger_samples {
	uint64_t start_ns, end_ns;
	/* In the total's unit: what the samples stand for, as taken and with losses allowed for;
	 * and what one stands for. `raw` is 0 where that is only roughly known. */
	double raw, sampled, per_sample;
	/* The share by which that may be off for other reasons than chance. */
	double tolerance;
	/* On how many CPUs at once its tasks can have run. */
	unsigned most_cpus;
	/* No later interval will take what stays open. */
	bool last;
	/* Some of this event's samples were lost, whoever's they were. */
	bool some_lost;
};

struct settlement {
	/* Else the samples must stand alone, and nothing else is set. */
	bool known;
	/* For the samples to divide, and beside them. */
	double placed, not_sampled;
	/* As in an account. */
	double doubt, start_doubt, end_doubt;
};

void ledger_set_time(struct ledger *ledger, double time_ns, uint64_t read_ns);
void ledger_set_faults(struct ledger *ledger, double minor, double major);
/* Owes nothing of what it has read so far. */
void ledger_adopt(struct ledger *ledger);
/* For tasks whose totals have become a part of those of `heir`. */
void ledger_pass_on(const struct ledger *ledger, struct ledger *heir);

/* Whether it was read long after an interval's end, as when samptop was stopped. */
bool ledger_is_late(const struct ledger *ledger, uint64_t end_ns);
/* Gives an interval its part of one total. */
struct settlement ledger_settle(struct ledger *ledger, enum measure measure,
				const struct ledger_samples *samples);
/* Lets the samples stand alone, and owes nothing of what it has read of that total. */
void ledger_write_off(struct ledger *ledger, enum measure measure, double sampled);
/* After the interval's measures are settled or written off. */
void ledger_close_interval(struct ledger *ledger, uint64_t end_ns);
