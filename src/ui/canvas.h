/* Drawing text in what the terminal has: colours or attributes, block characters or ASCII. */
#pragma once

#include <stdbool.h>

#include "samptop/base/mem.h"

enum { HEAT_LEVELS = 5, WARM_SHADES = 3 };

enum text_attr {
	ATTR_PLAIN,
	ATTR_FAINT,
	ATTR_STRONG,
	ATTR_ACCENT,
	ATTR_KEY,
	ATTR_HEADING,
	ATTR_SORTED,
	ATTR_SELECTED,
	ATTR_GOOD,
	ATTR_NOTICE,
	ATTR_BAD,
	ATTR_LIVE,
	ATTR_HELD,
	/* Boxes of the flame graph. */
	ATTR_BOX_NEUTRAL,
	ATTR_BOX_KERNEL,
	ATTR_BOX_FOUND,
	ATTR_BOX_SELECTED,
	ATTR_BOX_WARM,
	ATTR_BOX_HEAT = ATTR_BOX_WARM + WARM_SHADES,
	ATTR_COUNT = ATTR_BOX_HEAT + HEAT_LEVELS,
};

enum glyph { GLYPH_RULE, GLYPH_EDGE, GLYPH_DOWN, GLYPH_UP, GLYPH_PLUS_MINUS, GLYPH_GAP, GLYPH_DOT };

struct canvas {
	bool unicode, colour;
	unsigned attributes[ATTR_COUNT];
	int width, height;
};

/* Needs the terminal to be open. */
void canvas_init(struct canvas *canvas);
/* Reads the size again. */
void canvas_measure(struct canvas *canvas);
/* A frame lies between these. Only what changed is sent to the terminal. */
void canvas_begin(void);
void canvas_end(void);
void canvas_repaint_all(void);

const char *canvas_glyph(const struct canvas *canvas, enum glyph glyph);
/* One column of a bar chart. Blank for 0 or NAN, and never blank for more than 0. */
const char *canvas_bar(const struct canvas *canvas, double share);

/* Writes safe text along one row, and clips it at column `end`. */
struct row_writer {
	const struct canvas *canvas;
	int y, x, end;
	/* Everything is written in ATTR_SELECTED. */
	bool selected;
};

struct row_writer writer_at(const struct canvas *canvas, int y);
/* A writer for the next `width` columns, which `out` then steps over. */
struct row_writer writer_split(struct row_writer *out, int width);
void writer_text(struct row_writer *out, enum text_attr attr, const char *text);
void writer_format(struct row_writer *out, enum text_attr attr, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Writes at the writer's end, and moves the end to the text's start. */
void writer_right(struct row_writer *out, enum text_attr attr, const char *text);
/* Repeats a character up to the writer's end. */
void writer_fill(struct row_writer *out, enum text_attr attr, const char *character);

static inline int writer_room(const struct row_writer *out)
{
	return out->end - out->x;
}
