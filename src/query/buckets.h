/* Buckets keep a row's samples apart by how they belong to it, and by user and kernel mode. */
#pragma once

#include <stdbool.h>

/* A row's own samples are told apart by whether stacks were being collected. */
enum self_or_callee { SELF_WITHOUT_STACKS, SELF_WITH_STACKS, CALLEE };

enum { BUCKET_COUNT = 6 };
/* Apart from those: kernel samples that a function entered, but that are not charged to it. */
enum { BUCKET_ENTERED = BUCKET_COUNT };

static inline unsigned bucket_of(enum self_or_callee whose, bool kernel)
{
	return 2 * whose + kernel;
}

/* Where a sample counts for its callers. */
static inline unsigned bucket_for_callers(unsigned bucket)
{
	return bucket_of(CALLEE, bucket % 2);
}

/* Choices of buckets, a bit each. */
enum {
	BUCKETS_OWN = 0x0f,
	BUCKETS_SELF = 0x0c, /* the row's own, in the time with stacks */
	BUCKETS_TOTAL = 0x3c,
	BUCKETS_USER = 0x15,
	BUCKETS_KERNEL = 0x2a,
	BUCKETS_ALL = 0x3f,
	BUCKETS_ENTERED = 1 << BUCKET_ENTERED,
};
