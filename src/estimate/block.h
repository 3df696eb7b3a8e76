/* A block: a few intervals under one plan, with how much of each CPU's time each channel saw.
 *
 * Estimates are made block by block and added up, so a long run takes no more memory than a short
 * one, and no estimate reaches into the time of another plan. */
#pragma once

#include "samptop/estimate/schema.h"
#include "samptop/estimate/span_stats.h"
#include "schedule.h"

enum { BLOCK_MAX_INTERVALS = 16 };

/* The CPUs that ran the same sets. There is more than one kind where cores differ. */
struct cpu_kind {
	struct set_mask running;
	/* Each set's part of the time that any ran. */
	double set_weights[PLAN_MAX_SETS];
	/* One per channel. */
	struct schedule *schedules;
};

struct block_cpu {
	uint32_t kind;
	/* The share of its time for which each set, and each channel, had the counters. */
	double *set_coverages, *channel_coverages;
};

struct block {
	const struct schema *schema;
	const struct plan *plan;
	/* The schema's index for each of the plan's events, or -1. */
	int events[PLAN_MAX_EVENTS];
	struct interval *intervals[BLOCK_MAX_INTERVALS];
	size_t count;
	uint64_t length_ns;
	/* By lane: it took no samples because of a fault, so its numbers are unknown. */
	bool silent[PLAN_MAX_LANES];

	/* The rest is made by block_prepare(). */
	VEC(struct cpu_kind) kinds;
	/* The schema's index of the plan's reference; or if that is silent, of its timer. */
	int reference;
	/* By the kernel's number, up to the highest one watched. */
	struct block_cpu *cpus;
	unsigned cpu_limit;
	double *coverages;
	/* [interval][lane]: by how much lost and throttled samples raise those that were taken,
	 * where an interval does not say on which CPUs they were. */
	double *loss_factors;
	bool rotated;
	/* By channel: on some kind of core, its ratio's events have no set in common. */
	bool *apart;
};

/* Whether the interval can join the block. It always can join an empty one. */
bool block_fits(const struct block *block, const struct interval *interval);
void block_add(struct block *block, struct interval *interval);
void block_prepare(struct block *block);
/* For a prepared block. */
void block_add_stats(const struct block *block, struct span_stats *stats);
/* Makes it empty again. */
void block_clear(struct block *block);

/* The event whose samples a channel takes in a prepared block. */
static inline int block_channel_event(const struct block *block, size_t channel)
{
	return schema_channel_event(block->schema, channel, block->reference);
}

/* Whether running time has to be worked out from cycles. */
static inline bool block_counts_cycles(const struct block *block)
{
	return !(block->schema->events.items[block->reference].flags & EVENT_TIMER);
}

/* NULL for a CPU that was not watched. */
static inline const struct block_cpu *block_cpu(const struct block *block, unsigned cpu)
{
	return cpu < block->cpu_limit && block->cpus[cpu].set_coverages ? &block->cpus[cpu] : NULL;
}

/* By how much a cell's events fall short: for samples that were lost, or never came to be. */
static inline double block_loss_factor(const struct block *block, size_t interval,
				       const struct cell *cell)
{
	double factor =
		block->intervals[interval]->losses.count
			? interval_loss_factor(block->intervals[interval], cell)
			: block->loss_factors[interval * block->plan->lanes.count + cell->lane];

	return cell->unfinished && cell->samples
		       ? factor + cell->unfinished /
					  (double)cell_events(block->intervals[interval], cell)
		       : factor;
}

/* By how much the variance of a cell's events exceeds that of as many equal samples. */
static inline double cell_unevenness(const struct cell *cell)
{
	if (!cell->deviation || !cell->weight)
		return 1;
	double relative = (double)cell->deviation * cell->samples / (double)cell->weight;

	return 1 + relative * relative;
}

/* What each of a cell's samples stands for, on average. */
static inline double cell_sav(const struct interval *interval, const struct cell *cell)
{
	return cell->weight && cell->samples ? (double)cell->weight / cell->samples
					     : (double)interval->lanes[cell->lane].sav;
}
