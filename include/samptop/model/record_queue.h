/* The bounded queue of records from the sampler's thread to the resolver's.
 *
 * Records travel in blocks, so that neither side locks or allocates per record, and only the
 * blocks ever in use at once take memory. The writer never waits. */
#pragma once

#include <stddef.h>

#include "samptop/model/record.h"

enum { RECORD_QUEUE_MAX_RECORD = 96 * 1024 };

struct record_queue;

struct record_queue *record_queue_new(size_t limit_bytes);
void record_queue_free(struct record_queue *queue);

/* Appends a record of `size` bytes with its head set, for the writer to fill in before its next
 * call. The body is not zeroed. NULL if the queue is full, except for BEGIN, END and RESCAN. */
void *record_queue_add(struct record_queue *queue, enum record_type type, size_t size);
/* Lets the reader see all that was added. It also gets to see what has piled up by itself. */
void record_queue_flush(struct record_queue *queue);
/* The share of its limit that the queue holds. */
double record_queue_load(struct record_queue *queue);
/* Flushes, and tells the reader that no more will come. */
void record_queue_close(struct record_queue *queue);

/* The next record, valid until the next call. NULL once the queue is closed and empty or, without
 * `wait`, if none is ready. */
const struct record *record_queue_next(struct record_queue *queue, bool wait);
