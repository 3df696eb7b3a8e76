/* What one pass over a result's headers finds: the run, the plans, and where each interval lies. */
#pragma once

#include "frame.h"

struct indexed_interval {
	uint64_t start_ns, end_ns, selected_ns;
	uint64_t offset; /* of its frame */
	uint16_t plan;
};

/* The intervals that share one set of names. */
struct result_segment {
	uint32_t number;
	/* Its frames lie in [begin, end), among late ones of the segment before and early ones of
	 * the next. */
	uint64_t begin, end;
	VEC(struct indexed_interval) intervals;
};

struct result_index {
	struct run_info run;
	char *rotation; /* NULL until a run frame was read */
	/* By number; NULL for one that is lost. */
	struct plan_list plans;
	size_t plan_bytes;
	VEC(struct result_segment) segments;
	/* Sorted, and from bodies of so many bytes. */
	struct late_names late_names;
	size_t late_name_bytes;
	struct span extent;
	bool finished;
	/* A section that the file requires and we don't know, as safe text; or NULL. */
	char *unknown_required;
};

void index_scan(struct result_index *index, struct frame_file *file);
/* Like index_scan(), but reads only the ending of a finished file, and so finds no segments. */
void index_scan_ending(struct result_index *index, struct frame_file *file);
void index_deinit(struct result_index *index);
/* NULL if it is lost. */
struct plan *index_plan(const struct result_index *index, size_t number);

/* What a rotating recorder's file holds to show that it is no copy: "a0/r7.samptop". */
const char *rotation_name(const char *path);
/* Whether a writer holds the file's lock. */
bool file_is_being_written(int fd);
