/* The results folder, where `a0::r0` is the file a0/r0.samptop. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "samptop/base/error.h"

/* Where a result is. `name` is `a0::r0`, or the path for a file outside the folder. */
struct result_place {
	char *name, *path;
};

void result_place_deinit(struct result_place *place);

struct result_places {
	struct result_place *items;
	size_t count, capacity;
};

void result_places_deinit(struct result_places *places);

/* $SAMPTOP_DIR, or `samptop` in the XDG data folder. */
char *folder_default(struct error *err);
bool folder_check_activity(const char *activity, struct error *err);

/* Creates the activity's next result, mode 0600, and returns its descriptor or -1. Never takes a
 * number that is in use, also when two samptops save at once. */
int folder_create(const char *folder, const char *activity, struct result_place *place,
		  struct error *err);
/* Lets a group list an activity, and reach those of its results that the group may read. A results
 * folder that exists is not changed, and must let the group through. */
bool folder_share(const char *folder, const char *activity, gid_t group, struct error *err);
/* Finds a RESULT argument: a file, `a0::r0`, or NULL for the newest (of `activity`, if that is
 * not NULL). */
bool folder_find(const char *folder, const char *activity, const char *argument,
		 struct result_place *place, struct error *err);
/* The same, but a name that is no file's may also be an activity's, and gives all its results. */
bool folder_find_all(const char *folder, const char *activity, const char *argument,
		     struct result_places *out, struct error *err);
/* The results of an activity, or with NULL of all, by activity and number. */
bool folder_list(const char *folder, const char *activity, struct result_places *out,
		 struct error *err);

/* How much a rotating `record` keeps. 0 sets no limit. */
struct retention {
	size_t count;
	uint64_t bytes;
};

/* Deletes the activity's oldest results with the mark RESULT_ROTATING until those left are within
 * the limits. Other files neither count nor go. The newest, and any still being written, count but
 * always stay. */
bool folder_prune(const char *folder, const char *activity, struct retention keep,
		  struct error *err);
