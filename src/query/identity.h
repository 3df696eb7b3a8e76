/* Identities: hashes of rows' keys that are the same for the same row in another report. */
#pragma once

#include "rows.h"
#include "samptop/query/calls.h"

/* By string of `rows`: whether some of the `others` lacks it, as after a program was renamed. The
 * caller frees it. */
bool *identity_find_renamed(const struct rows *rows, const struct rows *const *others,
			    size_t count);
/* Goes on from `hash`, which starts at 0, with one dimension's key. Unless `renamed` is NULL, the
 * programs that it marks make no difference. */
uint64_t identity_add(uint64_t hash, const struct rows *rows, unsigned dimension, uint32_t key,
		      const bool *renamed);
/* By row, for the caller to free. In a tree, which has `nodes`, those of the whole paths. */
uint64_t *identities_new(const struct rows *rows, const struct call_node *nodes,
			 const bool *renamed);
