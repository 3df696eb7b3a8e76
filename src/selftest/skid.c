#include "skid.h"

#include "samptop/selftest/load_runner.h"

/* The read, what follows it, and the end of the loop. */
enum { PLACES = LOAD_SKID_ROOM + 2, LEAST_SAMPLES = 50 };

struct skid_histogram {
	const char *event;
	uint64_t read_address, samples[PLACES], total;
};

static bool add_interval(void *context, struct interval *interval)
{
	struct skid_histogram *histogram = context;
	int event = plan_find_event(interval->plan, histogram->event);

	for (const struct cell *cell = interval->cells;
	     cell < interval->cells + interval->cell_count; cell++) {
		const struct location *location = names_location(interval->names, cell->location);
		uint64_t place = (location->offset - histogram->read_address) / LOAD_SKID_STRIDE;

		if (interval->plan->lanes.items[cell->lane].event == event && place < PLACES &&
		    !names_in_kernel(interval->names, location->function)) {
			histogram->samples[place] += cell->samples;
			histogram->total += cell->samples;
		}
	}
	return true;
}

static unsigned percentile(const struct skid_histogram *histogram, unsigned percent)
{
	unsigned place = 0;

	for (uint64_t sum = histogram->samples[0]; 100 * sum < percent * histogram->total;)
		sum += histogram->samples[++place];
	return place;
}

bool skid_measure(struct selftest_skid *skid, const char *event, struct timeline *timeline,
		  struct span span)
{
	uintptr_t address = known_load_read_address(LOAD_UNCACHED_CHASE);
	struct skid_histogram histogram = { event, load_file_address(address) };

	if (address)
		timeline->ops->each(timeline, span, add_interval, &histogram);
	skid->samples = histogram.total;
	skid->median = percentile(&histogram, 50);
	skid->ninetieth = percentile(&histogram, 90);
	return histogram.total >= LEAST_SAMPLES;
}
