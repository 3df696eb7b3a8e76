/* The features of a perf.data: what it says of the machine, the events and the builds. They follow
 * a file's records, or are records themselves in a pipe. */
#pragma once

#include "recording.h"

enum { MAX_FEATURE_BYTES = 64 << 20, MAX_BUILD_IDS = 1 << 18 };

bool feature_is_needed(uint64_t feature);
/* Fails only for one that means that the records would be misread. */
bool feature_take(struct recording *recording, uint64_t feature, struct cursor bytes,
		  struct error *err);
/* An entry of the table of build ids. */
void feature_take_build_id(struct recording *recording, struct file_record record);
/* An entry of the oldest files' table of names: a tracepoint's number, then its name. */
void feature_take_event_type(struct recording *recording, struct cursor entry);
