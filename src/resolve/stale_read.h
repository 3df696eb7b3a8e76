/* A stale read: one of the task source that came after a change of which a record tells only now.
 * The samples before that record were named from the task's future, and lose those names. */
#pragma once

#include <stdint.h>

struct stale_read {
	enum stale_kind {
		STALE_NOTHING,
		STALE_NAME,    /* the name of thread `id` */
		STALE_CODE,    /* the mappings of process `id`, also where they were inherited */
		STALE_PROGRAM, /* those processes' names as well */
	} kind;
	uint32_t id;
};
