/* A query's cells one by one, with the time that each stands for and its frames: for what rows
 * cannot hold. */
#pragma once

#include "samptop/estimate/tally.h"
#include "samptop/query/report.h"

struct timed_cell {
	const struct names *names;
	const struct cell *cell;
	bool waits;
	/* Nanoseconds run or waited. If the summary's timer is none, events of the reference. */
	struct tally time;
	/* The same, as far as waits were being collected. */
	double wall_ns;
	double page_faults;
	const struct run_info *run;
	uint32_t host; /* as in struct interval */

	struct cell_walk *walk;
};

/* Its texts live as long as the names. */
struct cell_frame {
	/* The symbol, and the frame's own name, which differs if it was inlined there. */
	uint32_t function;
	const char *name;
	bool inlined;
	/* NULL and 0 if they are unknown. */
	const char *file;
	uint32_t line;
};

/* Innermost first, the kernel's and the interpreter's too. False past the last. */
bool timed_cell_next_frame(const struct timed_cell *cell, struct cell_frame *out);

/* Returns whether it has counted the cell. */
typedef bool timed_cell_visitor(void *context, const struct timed_cell *cell);

/* Visits the cells of running time, waiting time and page faults that the query's span and
 * conditions select. The report is for its summary, and for timed_cells_cpus(). */
struct report *timed_cells_visit(struct timeline *timeline, const struct query *query,
				 timed_cell_visitor *visit, void *context, struct error *err);
/* How many CPUs the counted cells kept busy: all hosts' together, each in its own time. */
double timed_cells_cpus(const struct report *report);
