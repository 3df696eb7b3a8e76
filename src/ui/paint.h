/* Drawing text in what the terminal has: colours or attributes, block characters or ASCII. */
#pragma once

#include <stdbool.h>

#include "samptop/base/mem.h"

enum { HEAT_LEVELS = 5, WARM_SHADES = 3 };

enum ink {
	INK_PLAIN,
	INK_FAINT,
	INK_STRONG,
	INK_ACCENT,
	INK_KEY,
	INK_HEADING,
	INK_SORTED,
	INK_SELECTED,
	INK_GOOD,
	INK_NOTICE,
	INK_BAD,
	INK_LIVE,
	INK_HELD,
	/* Boxes of the flame graph. */
	INK_BOX_NEUTRAL,
	INK_BOX_KERNEL,
	INK_BOX_FOUND,
	INK_BOX_SELECTED,
	INK_BOX_WARM,
	INK_BOX_HEAT = INK_BOX_WARM + WARM_SHADES,
	INK_COUNT = INK_BOX_HEAT + HEAT_LEVELS,
};

enum glyph { GLYPH_RULE, GLYPH_EDGE, GLYPH_DOWN, GLYPH_UP, GLYPH_PLUS_MINUS, GLYPH_GAP };

struct canvas {
	bool unicode, colour;
	unsigned attributes[INK_COUNT];
	int width, height;
};

/* Needs the terminal to be open. */
void canvas_init(struct canvas *canvas);
/* A frame lies between these. Only what changed is sent to the terminal. */
void canvas_begin(struct canvas *canvas);
void canvas_end(void);
void canvas_repaint_all(void);

const char *canvas_glyph(const struct canvas *canvas, enum glyph glyph);
/* One column of a bar chart. Blank for 0 or NAN, and never blank for more than 0. */
const char *canvas_bar(const struct canvas *canvas, double share);

/* Writes safe text along one row, and clips it at column `end`. */
struct pen {
	const struct canvas *canvas;
	int y, x, end;
	/* Everything is written in INK_SELECTED. */
	bool selected;
};

struct pen pen_at(const struct canvas *canvas, int y);
/* A pen for the next `width` columns, which `pen` then steps over. */
struct pen pen_split(struct pen *pen, int width);
void pen_text(struct pen *pen, enum ink ink, const char *text);
void pen_format(struct pen *pen, enum ink ink, const char *format, ...) PRINTF_LIKE(3, 4);
/* Writes at the pen's end, and moves the end to the text's start. */
void pen_right(struct pen *pen, enum ink ink, const char *text);
/* Repeats a character up to the pen's end. */
void pen_fill(struct pen *pen, enum ink ink, const char *character);

static inline int pen_room(const struct pen *pen)
{
	return pen->end - pen->x;
}
