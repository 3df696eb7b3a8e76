/* A compact sorted table of the stretches of code in one file. A zeroed table is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "samptop/base/vec.h"

enum span_kind {
	SPAN_PLAIN,
	/* Its symbol has no size, so `size` is only the most that it can be. */
	SPAN_OPEN_ENDED,
	/* An ifunc: the code chooses which function goes by this name. */
	SPAN_CHOOSER,
};

struct span {
	uint32_t start; /* from the table's base */
	uint32_t size : 30, kind : 2;
	/* Where its name is found, or its entry in the unwind tables. */
	uint32_t name;
	/* For the table's user; at first 0. */
	uint32_t note;
};

struct spans {
	/* Set before adding. Code more than 4 GiB above it is left out. */
	uint64_t base;
	VEC(struct span) list;
	/* For each stretch of 2^shift bytes, and one more: the spans that start before it. */
	VEC(uint32_t) index;
	unsigned shift;
	/* Whether any span lies inside another. */
	bool nested;
};

void spans_add(struct spans *spans, uint64_t address, uint64_t size, enum span_kind kind,
	       uint32_t name);
/* Call after the last add. Spans with one start stay in the order in which they were added. */
void spans_sort(struct spans *spans);
void spans_deinit(struct spans *spans);

/* The last span that starts at or before `address`, or NULL. */
struct span *spans_before(const struct spans *spans, uint64_t address);
/* The innermost span that contains `address`, or NULL. Its aliases come just before it. */
struct span *spans_find(const struct spans *spans, uint64_t address);

/* Starts to fetch what a search for `address` will read. */
void spans_prefetch(const struct spans *spans, uint64_t address);

static inline uint64_t span_address(const struct spans *spans, const struct span *span)
{
	return spans->base + span->start;
}

static inline bool span_contains(const struct spans *spans, const struct span *span,
				 uint64_t address)
{
	return address - span_address(spans, span) < span->size;
}
