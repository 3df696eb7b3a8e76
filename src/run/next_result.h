/* The next result of an activity, in the user's results folder. */
#pragma once

#include "samptop/store/folder.h"

/* Returns its descriptor, or -1. */
static inline int create_next_result(const char *activity, struct result_place *place,
				     struct error *err)
{
	AUTO_FREE char *folder = folder_default(err);

	return folder ? folder_create(folder, activity, place, err) : -1;
}
