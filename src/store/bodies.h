/* The bodies of run, plan and interval frames. Decoders take untrusted bytes, and pass over any
 * that follow what they know, which is where later releases may add fields. */
#pragma once

#include "samptop/model/timeline.h"
#include "wire.h"

enum { MAX_PLANS = 4096, MAX_PLAN_BYTES = 16 << 20, MAX_NOTES = 256, MAX_CELLS = 1 << 21 };

/* About 146 years: sums and differences of times fit a signed number. */
#define MAX_TIME_NS (UINT64_C(1) << 62)

extern const struct shape cell_shape;

/* `rotation` is the name under which a rotating recorder made the file, or "". */
void put_run(struct strbuf *out, const struct run_info *run, const char *rotation);
/* Fills in `run` and `rotation`, for the caller to free, only on success. */
bool get_run(struct cursor *cursor, struct run_info *run, char **rotation);

void put_plan(struct strbuf *out, const struct plan *plan);
struct plan *get_plan(struct cursor *cursor);

/* Writes all but the times. `cells` stands for the interval's own. */
void put_interval(struct strbuf *out, const struct interval *interval, const struct cell *cells);
/* The cells' numbers are not yet checked against `names`. */
struct interval *get_interval(struct cursor *cursor, const struct interval_header *header,
			      struct plan *plan, struct names *names);
struct interval_header interval_header_of(const struct interval *interval);
