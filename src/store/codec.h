/* The bodies of run, plan and interval frames. Decoders take untrusted bytes, and pass over any
 * that follow what they know, which is where later releases may add fields. */
#pragma once

#include "row_layout.h"
#include "samptop/model/timeline.h"

enum { MAX_PLANS = 4096, MAX_PLAN_BYTES = 16 << 20, MAX_NOTES = 256, MAX_CELLS = 1 << 21 };

/* About 146 years: sums and differences of times fit a signed number. */
#define MAX_TIME_NS (UINT64_C(1) << 62)

extern const struct row_layout cell_layout;

/* `rotation` is the name under which a rotating recorder made the file, or "". */
void put_run(struct body_writer *body, const struct run_info *run, const char *rotation);
/* Fills in `run` and `rotation`, for the caller to free, only on success. */
bool get_run(struct body_reader *body, struct run_info *run, char **rotation);

void put_plan(struct body_writer *body, const struct plan *plan);
struct plan *get_plan(struct body_reader *body);

/* Writes all but the times. `cells` stands for the interval's own. */
void put_interval(struct body_writer *body, const struct interval *interval,
		  const struct cell *cells);
/* It has no names yet, so the cells' numbers are not checked. */
struct interval *get_interval(struct body_reader *body, const struct interval_header *header,
			      struct plan *plan);

/* A copy in the order that compresses best, for the caller to free. */
struct cell *cells_sorted(const struct cell *cells, size_t count);
