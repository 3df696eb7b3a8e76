/* Totals are read some time after an interval's end. So they only bound what the interval is due,
 * and within those bounds its samples decide. */
#include "ledger.h"

#include <math.h>

#include "samptop/base/clock.h"

/* A total that is further ahead of the samples, in standard deviations, has work that they miss. */
#define CHANCE_DEVIATIONS 2.5
/* What is left of an interval's evidence after the next. */
#define MEMORY 0.9
/* So many periods wait for a sample, which then comes 19 times in 20. */
#define WAITING_PERIODS 3.0
/* A running thread's time lags by up to a tick. */
#define LONGEST_TICK_NS (10.0 * NS_PER_MS)
#define USUAL_LAG_NS (2.0 * NS_PER_MS)
/* Per nanosecond: work may set in at these rates between an interval's end and the reading. */
#define SUDDEN_TIME_RATE 1.0
#define SUDDEN_FAULT_RATE 4e-4
#define LONG_DELAY_NS (250.0 * NS_PER_MS)
/* Samples that stand for so many times the total are not of the same tasks. Less can be time that
 * a hypervisor or interrupts took. */
#define IMPLAUSIBLE_FACTOR 2.0
#define LEAST_DOUBT 0.01

void ledger_set_time(struct ledger *ledger, double time_ns, uint64_t read_ns)
{
	/* It may be read twice for one interval. */
	ledger->still = (ledger->still || !ledger->has_time) &&
			time_ns == ledger->balances[MEASURE_CPU_CLOCK].total;
	each_measure(measure) if (measure_is_time(measure)) ledger->balances[measure].total =
		time_ns;
	ledger->read_ns = read_ns;
	ledger->has_time = true;
}

void ledger_set_faults(struct ledger *ledger, double minor, double major)
{
	ledger->balances[MEASURE_FAULTS].total = minor + major;
	ledger->balances[MEASURE_MINOR_FAULTS].total = minor;
	ledger->balances[MEASURE_MAJOR_FAULTS].total = major;
	ledger->has_faults = true;
}

static bool was_read(const struct ledger *ledger, enum measure measure)
{
	return measure_is_time(measure) ? ledger->has_time : ledger->has_faults;
}

static double rounding_of(const struct ledger *ledger, enum measure measure)
{
	return measure_is_time(measure) ? ledger->rounding_ns : 0;
}

void ledger_write_off(struct ledger *ledger, enum measure measure, double sampled)
{
	struct balance *balance = &ledger->balances[measure];

	if (was_read(ledger, measure))
		balance->credited = balance->total + rounding_of(ledger, measure) / 2;
	else
		balance->credited += sampled;
}

void ledger_adopt(struct ledger *ledger)
{
	each_measure(measure) ledger_write_off(ledger, measure, 0);
	ledger->since_ns = ledger->read_ns;
	ledger->adopted = true;
}

void ledger_pass_on(const struct ledger *ledger, struct ledger *heir)
{
	each_measure(measure) heir->balances[measure].credited +=
		ledger->balances[measure].credited;
}

static double time_between(uint64_t from_ns, uint64_t to_ns)
{
	return to_ns > from_ns ? (double)(to_ns - from_ns) : 0;
}

bool ledger_is_late(const struct ledger *ledger, uint64_t end_ns)
{
	return time_between(end_ns, ledger->read_ns) > LONG_DELAY_NS;
}

/* The least and the most that the interval can be due, and what it probably is. */
struct due {
	double least, likely, most;
};

static struct due find_due(const struct ledger *ledger, enum measure measure,
			   const struct ledger_samples *samples)
{
	const struct balance *balance = &ledger->balances[measure];
	double open = balance->total - balance->credited, rounding = rounding_of(ledger, measure);
	double late_ns = time_between(samples->end_ns, ledger->read_ns);
	double owed_ns = time_between(ledger->since_ns, ledger->read_ns);
	double rate = fmax(open, 0) / fmax(owed_ns, 1);

	/* A last interval can be too short to tell a higher rate than that before it. */
	if (samples->last && owed_ns < NS_PER_S)
		rate = fmin(rate, fmax(open / NS_PER_S, balance->rate));
	double sudden = measure_is_time(measure) ? SUDDEN_TIME_RATE : SUDDEN_FAULT_RATE;
	struct due due = { .likely = open - late_ns * rate, .most = open + rounding };
	bool late = ledger_is_late(ledger, samples->end_ns);

	/* Work may then have set in on all the CPUs that it can use. */
	due.least = open - late_ns * (late ? fmax(rate, sudden * samples->most_cpus)
					   : fmax(2 * rate, sudden));
	/* What ran when a ring filled up is taken to have run on. */
	if (ledger->losing && samples->some_lost && late)
		due.least =
			fmax(due.least, fmin(open, balance->rate * time_between(samples->start_ns,
										samples->end_ns)));
	if (samples->last)
		due.least = due.likely = ledger->still ? open : due.likely;
	return due;
}

/* False if too little of the interval has been seen to go by. */
static bool allow_for_adoption(struct ledger *ledger, enum measure measure,
			       const struct ledger_samples *samples)
{
	struct balance *balance = &ledger->balances[measure];
	double before_ns = time_between(samples->start_ns, ledger->since_ns);

	if (!ledger->adopted)
		return true;
	if (before_ns >= time_between(ledger->since_ns, samples->end_ns))
		return false;
	balance->doubt = fmax(balance->total - balance->credited, 0) * before_ns /
			 fmax(time_between(ledger->since_ns, ledger->read_ns), 1);
	balance->credited -= balance->doubt;
	return true;
}

/* Whether chance explains that the total is so far ahead, here and in the intervals before. */
static bool is_chance(struct balance *balance, double ahead, const struct ledger_samples *samples,
		      double variance)
{
	double tolerated = samples->tolerance * samples->sampled;
	double beyond = ahead - fmax(-tolerated, fmin(ahead, tolerated));

	balance->variance = MEMORY * MEMORY * balance->variance + variance;
	double limit = CHANCE_DEVIATIONS * sqrt(balance->variance);

	balance->excess = fmax(-limit, fmin(MEMORY * balance->excess + beyond, 2 * limit + 1));
	return balance->excess <= limit && beyond <= CHANCE_DEVIATIONS * sqrt(variance);
}

struct settlement ledger_settle(struct ledger *ledger, enum measure measure,
				const struct ledger_samples *samples)
{
	struct balance *balance = &ledger->balances[measure];
	bool is_time = measure_is_time(measure);
	double sampled = samples->sampled, step = fmax(samples->per_sample - 1, 0);
	double variance = (sampled + step) * step, chance = CHANCE_DEVIATIONS * sqrt(variance);

	if (!was_read(ledger, measure) || !allow_for_adoption(ledger, measure, samples)) {
		ledger_write_off(ledger, measure, sampled);
		return (struct settlement){ 0 };
	}
	struct due due = find_due(ledger, measure, samples);

	/* The event page-faults also counts those that end in a signal, and the total does not. */
	if (is_time ? samples->raw > IMPLAUSIBLE_FACTOR * due.most + chance + LONGEST_TICK_NS
		    : samples->raw > due.most + 2 * chance) {
		ledger_write_off(ledger, measure, sampled);
		return (struct settlement){ 0 };
	}
	double rounding = rounding_of(ledger, measure);
	double wanted = sampled < due.least ? due.least + rounding / 2 : fmin(sampled, due.most);
	struct settlement settlement = { .known = true, .placed = fmax(fmin(sampled, wanted), 0) };

	if (is_chance(balance, wanted - sampled, samples, variance) && sampled > 0)
		settlement.placed = fmax(wanted, 0);
	else if (wanted - sampled > (samples->last ? 0 : WAITING_PERIODS * step))
		settlement.not_sampled = wanted - sampled;
	double given = settlement.placed + settlement.not_sampled;

	balance->credited += given;
	balance->rate = given / fmax(time_between(samples->start_ns, samples->end_ns), 1);
	balance->missed_rate = given ? balance->rate * settlement.not_sampled / given : 0;
	settlement.doubt = LEAST_DOUBT * given + fmin(given, step + rounding) / 4;
	settlement.start_doubt = balance->doubt;
	balance->doubt = (fabs(due.likely - given) + due.most - due.likely) / 2 +
			 (is_time ? fmin(balance->rate, 1) * USUAL_LAG_NS : 0);
	settlement.end_doubt = balance->doubt;
	return settlement;
}

void ledger_close_interval(struct ledger *ledger, uint64_t end_ns)
{
	/* Else it was written off up to the reading, as at its adoption. */
	bool settled = !ledger->adopted || ledger->since_ns < end_ns;

	ledger->adopted = !settled;
	if (settled && end_ns > ledger->since_ns)
		ledger->since_ns = end_ns;
	ledger->has_time = ledger->has_faults = false;
	ledger->sums = 0;
}
