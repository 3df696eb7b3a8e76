/* History: the recent intervals of a live run, within a memory cap. Safe from any thread. */
#pragma once

#include "samptop/model/timeline.h"

struct history;

/* Keeps `keep_ns` of intervals, or fewer if they and their names would pass `limit_bytes`. The
 * newest always stays. */
struct history *history_new(const struct run_info *run, uint64_t keep_ns, size_t limit_bytes);
void history_free(struct history *history);
/* Takes a reference of its own. For one thread at a time. */
void history_append(struct history *history, struct interval *interval);
/* The memory that counts against the limit. For the thread that appends. */
size_t history_bytes(const struct history *history);
struct timeline *history_timeline(struct history *history);
