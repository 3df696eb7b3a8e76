/* The conditions of --where. */
#pragma once

#include "dimensions.h"

struct where_condition {
	unsigned dimension;
	/* Empty for "unknown", and `number` is then NUMBER_UNKNOWN. */
	char *text;
	uint32_t number;
};

struct where {
	VEC(struct where_condition) conditions;
	/* The mask of those that have a condition. */
	unsigned dimensions;
	/* The values for Event and EventId. */
	struct strlist events;
};

/* `texts` may be NULL. */
bool where_parse(struct where *where, const struct strlist *texts, struct error *err);
void where_deinit(struct where *where);
/* For a dimension that has conditions. Of `text` and `number`, it looks at that of its kind. */
bool where_allows(const struct where *where, unsigned dimension, const char *text, uint32_t number);
