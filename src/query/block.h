/* A block: a few intervals under one plan, with how much of each CPU's time each channel saw.
 *
 * Estimates are made block by block and added up, so a long run takes no more memory than a short
 * one, and no estimate reaches into the time of another plan. */
#pragma once

#include "schema.h"

enum { BLOCK_MAX_INTERVALS = 16 };

/* The CPUs that ran the same sets. There is more than one kind where cores differ. */
struct core_kind {
	struct sets running;
	/* Each set's part of the time that any ran. */
	double set_weights[PLAN_MAX_SETS];
	/* One per channel. */
	struct schedule *schedules;
};

struct block_cpu {
	uint32_t kind;
	/* The share of its time for which each set, and each channel, had the counters. */
	double *set_shares, *channel_shares;
};

struct block {
	struct schema *schema;
	struct binding binding;
	struct interval *intervals[BLOCK_MAX_INTERVALS];
	size_t count;

	/* The rest is made by block_prepare(). */
	uint64_t length_ns;
	VEC(struct core_kind) kinds;
	/* By the kernel's number, up to the highest one watched. */
	struct block_cpu *cpus;
	unsigned cpu_limit;
	double *shares;
	/* [interval][lane]: by how much lost and throttled samples raise those that were taken. */
	double *loss_factors;
	bool rotated;
};

/* Whether the interval can join the block. It always can join an empty one. */
bool block_fits(const struct block *block, const struct interval *interval);
void block_add(struct block *block, struct interval *interval);
/* Works out the shares, and notes the block's time in the schema's channels and events. */
void block_prepare(struct block *block);
/* Makes it empty again. */
void block_clear(struct block *block);

/* NULL for a CPU that was not watched. */
static inline const struct block_cpu *block_cpu(const struct block *block, unsigned cpu)
{
	return cpu < block->cpu_limit && block->cpus[cpu].set_shares ? &block->cpus[cpu] : NULL;
}

static inline double block_loss_factor(const struct block *block, size_t interval, unsigned lane)
{
	return block->loss_factors[interval * block->binding.plan->lanes.count + lane];
}

static inline bool schedule_has(struct schedule schedule, unsigned set)
{
	return set == SET_ALWAYS ? schedule.always : sets_have(schedule.sets, set);
}
