#include "paint.h"

#include <curses.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/text.h"

enum { OWN = -1 }; /* the terminal's own colour */

/* Text stands on the terminal's own background, in colours that read on light and dark ones. Where
 * a background is set, the text colour is too. */
static const struct {
	short text, back;
	short rich_back; /* with 256 colours; 0: the same */
	attr_t with_colour, without_colour;
} inks[INK_COUNT] = {
	[INK_PLAIN] = { OWN, OWN },
	[INK_FAINT] = { OWN, OWN, 0, A_DIM, A_DIM },
	[INK_STRONG] = { OWN, OWN, 0, A_BOLD, A_BOLD },
	[INK_ACCENT] = { COLOR_CYAN, OWN },
	[INK_KEY] = { COLOR_CYAN, OWN, 0, A_BOLD, A_BOLD },
	[INK_HEADING] = { OWN, OWN, 0, A_REVERSE, A_UNDERLINE },
	[INK_SORTED] = { COLOR_BLACK, COLOR_GREEN, 114, 0, A_UNDERLINE | A_BOLD },
	[INK_SELECTED] = { COLOR_BLACK, COLOR_CYAN, 116, 0, A_REVERSE },
	[INK_GOOD] = { COLOR_GREEN, OWN },
	[INK_NOTICE] = { COLOR_MAGENTA, OWN },
	[INK_BAD] = { COLOR_RED, OWN, 0, A_BOLD, A_BOLD },
	[INK_LIVE] = { COLOR_GREEN, OWN, 0, A_BOLD, A_BOLD },
	[INK_HELD] = { COLOR_BLACK, COLOR_YELLOW, 221, 0, A_REVERSE },
	[INK_BOX_NEUTRAL] = { COLOR_BLACK, COLOR_WHITE, 250 },
	[INK_BOX_KERNEL] = { COLOR_BLACK, COLOR_CYAN, 152 },
	[INK_BOX_FOUND] = { COLOR_BLACK, COLOR_MAGENTA, 213, 0, A_BOLD | A_UNDERLINE },
	[INK_BOX_SELECTED] = { COLOR_WHITE, COLOR_BLUE, 19, A_BOLD, A_REVERSE },
	[INK_BOX_WARM] = { COLOR_BLACK, COLOR_YELLOW, 222 },
	{ COLOR_BLACK, COLOR_YELLOW, 216 },
	{ COLOR_BLACK, COLOR_YELLOW, 215 },
	[INK_BOX_HEAT] = { COLOR_BLACK, COLOR_CYAN, 75 },
	{ COLOR_BLACK, COLOR_GREEN, 151 },
	{ COLOR_BLACK, COLOR_WHITE, 230 },
	{ COLOR_BLACK, COLOR_YELLOW, 214 },
	{ COLOR_BLACK, COLOR_RED, 203 },
};

void canvas_init(struct canvas *canvas)
{
	const char *no_colour = getenv("NO_COLOR");

	/* Until it has once come back from endwin(), ncurses writes after every move of the cursor:
	 * hundreds of system calls, and of packets, for one refresh. With colours started, coming
	 * back would reset the terminal's palette. */
	endwin();
	canvas_end();
	canvas->unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	canvas->colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
			 use_default_colors() == OK;
	for (int ink = 0; ink < INK_COUNT; ink++) {
		bool rich = COLORS == 256 && inks[ink].rich_back;

		canvas->attributes[ink] =
			canvas->colour ? inks[ink].with_colour : inks[ink].without_colour;
		if (canvas->colour && inks[ink].text != OWN &&
		    init_pair(ink, inks[ink].text, rich ? inks[ink].rich_back : inks[ink].back) ==
			    OK)
			canvas->attributes[ink] |= COLOR_PAIR(ink);
	}
	canvas_repaint_all();
	getmaxyx(stdscr, canvas->height, canvas->width);
}

void canvas_begin(struct canvas *canvas)
{
	getmaxyx(stdscr, canvas->height, canvas->width);
	erase();
}

void canvas_end(void)
{
	bool resumed = isendwin();

	refresh();
	/* ncurses would wait for the next key, and so not know that one if it is an arrow. */
	if (resumed)
		keypad(stdscr, true);
}

void canvas_repaint_all(void)
{
	clearok(curscr, true);
}

const char *canvas_glyph(const struct canvas *canvas, enum glyph glyph)
{
	static const char *const glyphs[][2] = {
		[GLYPH_RULE] = { "-", "─" },        [GLYPH_EDGE] = { "|", "│" },
		[GLYPH_DOWN] = { "v", "▼" },        [GLYPH_UP] = { "^", "▲" },
		[GLYPH_PLUS_MINUS] = { "+-", "±" }, [GLYPH_GAP] = { "...", "···" },
	};

	return glyphs[glyph][canvas->unicode];
}

const char *canvas_bar(const struct canvas *canvas, double share)
{
	static const char *const bars[][2] = {
		{ "_", "▁" }, { ".", "▂" }, { ":", "▃" }, { "=", "▄" },
		{ "+", "▅" }, { "*", "▆" }, { "#", "▇" },
	};
	size_t top = ARRAY_SIZE(bars) - 1;

	if (!(share > 0))
		return " ";
	return bars[(size_t)(MIN(share, 1) * (double)top + 0.5)][canvas->unicode];
}

struct pen pen_at(const struct canvas *canvas, int y)
{
	bool inside = y >= 0 && y < canvas->height;

	return (struct pen){ canvas, y, 0, inside ? canvas->width : 0 };
}

struct pen pen_split(struct pen *pen, int width)
{
	struct pen part = *pen;

	part.end = pen->x = MIN(pen->x + MAX(width, 0), pen->end);
	return part;
}

static attr_t attributes_of(const struct pen *pen, enum ink ink)
{
	return pen->canvas->attributes[pen->selected ? INK_SELECTED : ink];
}

static void start_writing(const struct pen *pen, enum ink ink)
{
	attrset(attributes_of(pen, ink));
	move(pen->y, pen->x);
}

static bool is_plain(char character)
{
	return character >= ' ' && character <= '~';
}

/* Writes the ASCII that `text` begins with, all at once, and returns the rest. */
static const char *write_plain(struct pen *pen, enum ink ink, const char *text)
{
	chtype cells[128], attributes = attributes_of(pen, ink);
	int count = 0;

	while (count < MIN(pen_room(pen), (int)ARRAY_SIZE(cells)) && is_plain(*text))
		cells[count++] = (chtype)*text++ | attributes;
	mvaddchnstr(pen->y, pen->x, cells, count);
	pen->x += count;
	return text;
}

void pen_text(struct pen *pen, enum ink ink, const char *text)
{
	while (*text && pen->x < pen->end) {
		if (is_plain(*text)) {
			text = write_plain(pen, ink, text);
			continue;
		}
		uint32_t code = text_next(&text);
		int width = text_char_width(code);

		start_writing(pen, ink);
		if (width <= pen_room(pen) && pen->canvas->unicode)
			addnwstr(&(wchar_t){ (wchar_t)code }, 1);
		else
			addnstr(pen->canvas->unicode ? "  " : "??", MIN(width, pen_room(pen)));
		pen->x = MIN(pen->x + width, pen->end);
	}
}

void pen_format(struct pen *pen, enum ink ink, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);

	va_end(args);
	pen_text(pen, ink, text);
}

void pen_right(struct pen *pen, enum ink ink, const char *text)
{
	struct pen part = *pen;

	part.x = pen->end = MAX(pen->end - (int)text_width(text), pen->x);
	pen_text(&part, ink, text);
}

void pen_fill(struct pen *pen, enum ink ink, const char *character)
{
	wchar_t wide[] = { (wchar_t)text_next(&character), 0 };
	cchar_t cell;

	if (pen_room(pen) <= 0)
		return;
	start_writing(pen, ink);
	setcchar(&cell, wide, A_NORMAL, 0, NULL);
	hline_set(&cell, pen_room(pen));
	pen->x = pen->end;
}
