/* The work of the sampler's thread: cuts time into intervals, and between them changes SAVs and
 * plans. For one thread at a time. */
#pragma once

#include "samptop/model/plan.h"
#include "samptop/model/record_queue.h"
#include "samptop/sample/options.h"

struct sampler_session;

/* Takes the reference to `request`, even if it fails. */
struct sampler_session *session_new(const struct sampler_options *options, struct plan *request,
				    struct record_queue *queue, struct error *err);
void session_free(struct sampler_session *session);
void session_start(struct sampler_session *session);
/* Drains, rotates and ends intervals as each falls due, until `wake_fd` is readable. */
void session_run(struct sampler_session *session, int wake_fd);
/* Takes the reference to `request`. On failure the old plan stays. */
bool session_change(struct sampler_session *session, struct plan *request, struct error *err);
void session_stop(struct sampler_session *session);
