/* What one pass over a result's headers finds: the run, the plans, and where each stretch lies.
 * It takes memory per stretch, not per interval. */
#pragma once

#include "frame.h"

/* The intervals that share one set of names. */
struct stretch {
	uint32_t number;
	/* Its frames lie in [begin, end), among late ones of the stretch before and early ones of
	 * the next. */
	uint64_t begin, end;
	/* Of its intervals. Without any, it is empty and keeps the stretches in order. */
	struct span extent;
};

struct index {
	struct run_info run;
	char *rotation; /* NULL until a run frame was read */
	/* By number; NULL for one that is lost. */
	struct plan_list plans;
	size_t plan_bytes;
	VEC(struct stretch) stretches;
	struct span extent;
	bool finished;
};

void index_scan(struct index *index, struct frame_file *file);
/* Like index_scan(), but may leave out the stretches, which saves reading a finished file. */
void index_skim(struct index *index, struct frame_file *file);
void index_deinit(struct index *index);

/* Whether an interval's times make sense and lie within [from_ns, to_ns]. */
bool outline_fits(const struct interval_header *header, uint64_t from_ns, uint64_t to_ns);
/* What a rotating recorder's file holds to show that it is no copy: "a0/r7.samptop". */
const char *rotation_name(const char *path);
/* Whether a writer holds the file's lock. */
bool file_is_being_written(int fd);
