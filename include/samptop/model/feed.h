/* The bounded queue of records from the sampler's thread to the resolver's.
 *
 * Records travel in blocks, so that neither side locks or allocates per record, and only the
 * blocks ever in use at once take memory. The writer never waits. */
#pragma once

#include <stddef.h>

#include "samptop/model/record.h"

enum { FEED_MAX_RECORD = 96 * 1024 };

struct feed;

struct feed *feed_new(size_t limit_bytes);
void feed_free(struct feed *feed);

/* Appends a record of `size` bytes with its head set, for the writer to fill in before its next
 * call. The body is not zeroed. NULL if the feed is full, except for BEGIN, END and RESCAN. */
void *feed_add(struct feed *feed, enum record_type type, size_t size);
/* Changes when samples that were added can no longer be repeated: the reader may have them, or
 * another kind of record has followed. Never 0. */
uint64_t feed_round(const struct feed *feed);
/* Lets the reader see all that was added. It also gets to see what has piled up by itself. */
void feed_flush(struct feed *feed);
/* The share of its limit that the feed holds. */
double feed_load(struct feed *feed);
/* Flushes, and tells the reader that no more will come. */
void feed_close(struct feed *feed);

/* The next record, valid until the next call. NULL once the feed is closed and empty or, without
 * `wait`, if none is ready. */
const struct record *feed_next(struct feed *feed, bool wait);
