/* A run of the sampler, as its thread sees it: the rig in use, and the interval being filled. */
#pragma once

#include "calibrator.h"
#include "drain.h"
#include "lookout.h"
#include "rotation.h"
#include "samptop/sample/sampler.h"

/* A rig, and what belongs to it. */
struct setup {
	struct rig *rig;
	struct threads threads;
	struct calibrator calibrator;
};

struct session {
	struct sampler_options options;
	struct host host;
	struct closer closer;
	struct constraints constraints;
	struct plan *request;

	struct setup setup;
	struct rotation rotation;
	struct lookout lookout;
	struct drain drain;

	/* Time 0 of the run, and the time from which intervals were last short. */
	uint64_t origin_ns, warm_up_ns;
	/* When the interval ends at the latest, and when the rings are next looked at. */
	uint64_t interval_due_ns, look_due_ns;
	uint64_t own_ns;
	/* No repair is tried before this time. The pause grows while repairs follow each other. */
	uint64_t repair_due_ns, repair_pause_ns;
	/* The samples that a hardware reference owes, or -1 once it has taken one. */
	double owed_samples;
};

/* Takes the reference to `request`. session_deinit() is due even if it fails. */
bool session_init(struct session *session, const struct sampler_options *options,
		  struct plan *request, struct record_queue *queue, struct error *err);
void session_deinit(struct session *session);
void session_start(struct session *session);
/* When session_work() is next due, unless a ring fills up first. */
uint64_t session_due_ns(const struct session *session);
/* May replace the rig. */
void session_work(struct session *session, bool ring_filling);
bool session_change(struct session *session, struct plan *request, struct error *err);
void session_stop(struct session *session);

/* Plans `request` for the CPUs that are online, and opens its events, all still off. What the
 * session's current setup has learnt carries over. */
bool setup_plan(struct setup *setup, struct session *session, const struct plan *request,
		struct error *err);
/* Opens the current plan's events once more, with the SAVs of `calibrator`. */
bool setup_reopen(struct setup *setup, struct session *session,
		  const struct calibrator *calibrator);
void setup_deinit(struct setup *setup);
/* Makes a layout that has only its CPUs set. */
bool setup_find_cpus(struct layout *layout, const struct sampler_options *options,
		     struct error *err);
