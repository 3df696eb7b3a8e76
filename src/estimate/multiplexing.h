/* Corrects for multiplexing: improves scaling by time with what the reference saw of one thread or
 * function.
 *
 * If a set ran for a quarter of the time but got a third of a function's reference samples, its
 * events are multiplied by three, not four. That holds only if every set saw the function: one
 * that a set missed altogether is made up for by those that it saw too much of. So the correction
 * is trusted as far as the least lucky set saw the function. samptop-method(7) has the formulas. */
#pragma once

#include "block.h"

/* Events are scaled up for losses and by the time that the lane ran. */
struct lane_evidence {
	unsigned lane, set;
	/* The schema's number. */
	int event;
	double samples, user_samples, total;
	/* The events times their SAV. */
	double variance;
	double by_interval[BLOCK_MAX_INTERVALS];
};

/* The samples of one thread, or of one function in it, on one kind of core. */
struct evidence {
	const struct block *block;
	const struct cpu_kind *kind;
	/* Only those with samples, which are mostly few. */
	VEC(struct lane_evidence) lanes;
	/* By the plan's lane, its index in `lanes`. Stale unless the entry there is that lane's. */
	uint32_t *indexes;
};

void evidence_init(struct evidence *evidence, const struct block *block);
void evidence_deinit(struct evidence *evidence);
/* Empties it for another thread or function. */
void evidence_start(struct evidence *evidence, const struct cpu_kind *kind);
void evidence_add(struct evidence *evidence, unsigned lane, size_t interval, double samples,
		  bool in_user_mode, double sav, double events);

/* For one channel. */
struct correction {
	/* Multiplies what scaling by time gives. */
	float factor;
	/* What each estimated event adds to a tally's variances, beyond Poisson's law. */
	float counting, scaling;
	/* The share of Poisson's variance that the intervals rule out. It holds for all of a
	 * function's samples in user mode together, and not for some of them. */
	float steadiness;
};

#define CORRECTION_NEUTRAL ((struct correction){ .factor = 1 })

/* Fills in `out`, by channel. `fallback` serves as far as the evidence is too weak. */
void multiplexing_correct(const struct evidence *evidence, const struct correction *fallback,
			  struct correction *out);
