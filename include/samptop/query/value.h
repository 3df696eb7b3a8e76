/* One number or name of a table, with how sure it is. */
#pragma once

#include "samptop/base/text.h"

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
	double low, high; /* the 95% interval, or NAN */
	unsigned marks;
};

enum number_style { STYLE_INTEGER, STYLE_HEX, STYLE_SI, STYLE_PERCENT, STYLE_RATIO };

/* The text, or the number in `out` without its marks, or `-`. */
const char *value_format(char out[TEXT_NUMBER_SIZE], const struct value *value,
			 enum number_style style);
