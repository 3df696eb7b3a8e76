/* One number or name of a table, with how sure it is. */
#pragma once

#include <math.h>

enum value_mark {
	VALUE_THIN = 1 << 0,  /* too few samples to trust: `~` */
	VALUE_OVER = 1 << 1,  /* past the ratio's threshold: `!` */
	VALUE_APART = 1 << 2, /* a ratio whose events were not measured together */
	VALUE_NOISE = 1 << 3, /* a change that is inside the noise */
};

/* Unknown, if `text` is NULL and `number` is NAN. */
struct value {
	const char *text;
	double number;
	double low, high; /* the 95% bounds, or NAN */
	unsigned marks;
};

/* Without bounds or marks. NAN, or NULL, is unknown. */
static inline struct value value_of(double number)
{
	return (struct value){ .number = number, .low = NAN, .high = NAN };
}

static inline struct value value_of_text(const char *text)
{
	return (struct value){ .text = text, .number = NAN, .low = NAN, .high = NAN };
}

/* The number and its bounds, times a positive factor. */
static inline struct value value_scale(struct value value, double factor)
{
	value.number *= factor;
	value.low *= factor;
	value.high *= factor;
	return value;
}
