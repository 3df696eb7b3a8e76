/* The perf_event_attr of each kind of event that the sampler opens. */
#pragma once

#include "perf_api.h"

/* An event that counts nothing, to own a ring. */
struct perf_event_attr perf_attr_dummy(const struct perf_api *perf);
/* A dummy that reports tasks and their mappings. */
struct perf_event_attr perf_attr_tracking(const struct perf_api *perf);
/* An enabled event that samples every `sav` counts, or with 0 only counts. It collects stacks
 * unless `stack_bytes`, the size of its copy, is 0. */
struct perf_event_attr perf_attr_sampling(const struct perf_api *perf, const struct event *event,
					  const struct event_encoding *encoding, uint64_t sav,
					  uint32_t stack_bytes);
/* Leaves it the copy, but no call chain. */
void perf_attr_omit_callers(const struct perf_api *perf, struct perf_event_attr *attr);
/* About how much of a ring one sample takes. */
size_t perf_attr_sample_bytes(uint32_t stack_bytes);
