/* The calibrator: chooses each event's SAV, so that it takes about as many samples as wanted. */
#pragma once

#include "rig.h"
#include "samptop/base/clock.h"
#include "samptop/model/interval.h"

/* Below this, the kernel's timer silently takes fewer samples than it should. */
#define LEAST_TIMER_SAV (20 * NS_PER_US)

struct gauge {
	/* Samples to aim for, per second of one busy CPU in which the event is on. */
	double hz;
	uint64_t least_sav;
	/* Since when a much smaller SAV would have done, or 0, and the largest wanted since. */
	uint64_t low_since_ns;
	double low_peak;
	/* Hardware events and the busy time in which they came, until that is enough to go by. */
	double events, busy_ns;
	bool measured;
};

struct calibrator {
	uint64_t savs[PLAN_MAX_EVENTS];
	struct gauge gauges[PLAN_MAX_EVENTS];
	/* All rates are divided by this, while samples come faster than they can be handled. */
	unsigned relief;
	uint64_t relieved_ns;
	/* Default rates are divided by this too, while many CPUs are busy. 0 with -F. */
	double crowding;
};

/* `hz` is -F, or 0. */
void calibrator_init(struct calibrator *calibrator, const struct rig *rig, double hz);
/* Goes on from what another calibrator had found for the events that both plans have. */
void calibrator_inherit(struct calibrator *calibrator, const struct plan *plan,
			const struct calibrator *old, const struct plan *old_plan);
/* Whether an event takes so many samples that its SAV should not wait for the interval's end. */
bool calibrator_flooded(const struct calibrator *calibrator, const struct rig *rig,
			uint64_t elapsed_ns);
/* Halves all rates, unless that was just done. Returns whether it did. */
bool calibrator_relieve(struct calibrator *calibrator, uint64_t now_ns);
/* Learns from the rig's tallies of a finished interval. Returns whether a SAV changed. */
bool calibrator_update(struct calibrator *calibrator, const struct rig *rig,
		       const struct interval *interval, uint64_t now_ns, bool warming_up);
