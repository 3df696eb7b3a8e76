/* Turns the fields of a file's sample into the resolver's record. */
#pragma once

#include "record_fields.h"
#include "recording.h"

/* Room for the largest record: a file's, and the frames that are added to it. */
enum { BUILT_SAMPLE_BYTES = sizeof(struct record_sample) + RECORD_MAX_BYTES + 64 };

/* The machine whose registers the samples have. */
enum machine recording_machine(const struct recording *recording);

/* Fills in all but the lane and the weight. `user_chain`, unless NULL, has the user frames that
 * the sample left for later; they take room besides. Returns the cookie by which such frames will
 * come, or 0. */
uint64_t sample_build(struct record_sample *out, const struct sample_head *head,
		      const struct sample_tail *tail, unsigned mode, enum machine machine,
		      const struct cursor *user_chain);
