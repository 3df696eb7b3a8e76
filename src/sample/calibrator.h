/* The calibrator: chooses each event's SAV, so that it takes about as many samples as wanted. */
#pragma once

#include "evlist.h"
#include "samptop/model/interval.h"

/* What is known of one event. */
struct sav_state {
	/* Samples to aim for, per second of one busy CPU in which the event is on. */
	double hz;
	/* More, while tasks are so short that they would end before they have a few; else 0. */
	double short_task_hz;
	uint64_t least_sav;
	/* Whether a much smaller SAV would do, since when, and the largest wanted since. */
	bool low;
	uint64_t low_since_ns;
	double low_peak;
	/* Hardware events and the busy time in which they came, until that is enough to go by. */
	double events, busy_ns;
	bool has_rate;
};

struct calibrator {
	uint64_t savs[PLAN_MAX_EVENTS];
	struct sav_state states[PLAN_MAX_EVENTS];
	/* All rates are divided by this, while samples come faster than they can be handled. */
	unsigned overload_divisor;
	uint64_t divisor_changed_ns;
	/* Default rates are divided by this too, while many CPUs are busy. 0 with -F. */
	double busy_divisor;
};

/* Refuses a fixed SAV that the kernel cannot keep. */
bool calibrator_check_request(const struct plan *request, struct error *err);
/* `hz` is -F, or 0. */
void calibrator_init(struct calibrator *calibrator, const struct evlist *evlist, double hz,
		     bool sparing);
/* Goes on from what another calibrator had found for the events that both plans have. */
void calibrator_inherit(struct calibrator *calibrator, const struct plan *plan,
			const struct calibrator *old, const struct plan *old_plan);
/* Whether an event takes so many samples that its SAV should not wait for the interval's end. */
bool calibrator_flooded(const struct calibrator *calibrator, const struct evlist *evlist,
			uint64_t elapsed_ns);
/* Halves all rates, unless that was just done. Returns whether it did. */
bool calibrator_back_off(struct calibrator *calibrator, uint64_t now_ns);
/* Learns from the lanes' counts of a finished interval. Returns whether a SAV changed. */
bool calibrator_update(struct calibrator *calibrator, const struct evlist *evlist,
		       const struct interval *interval, uint64_t now_ns, bool warming_up);
