/* The second reading of a recording's records, in the order of time: works out what each sample
 * stands for, and feeds the resolver. */
#pragma once

#include "recording.h"
#include "samptop/resolve/resolver.h"

struct record_feed;

/* Borrows all three. */
struct record_feed *record_feed_new(const struct recording *recording, struct plan *plan,
				    struct resolver *resolver);
void record_feed_take(struct record_feed *feed, const struct file_record *record, uint64_t time_ns);
/* Ends the last interval, appends what the user should know, and frees the feed. */
void record_feed_finish(struct record_feed *feed, struct strlist *notes);
