#include "canvas.h"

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
} attrs[ATTR_COUNT] = {
	[ATTR_PLAIN] = { OWN, OWN },
	[ATTR_FAINT] = { OWN, OWN, 0, A_DIM, A_DIM },
	[ATTR_STRONG] = { OWN, OWN, 0, A_BOLD, A_BOLD },
	[ATTR_ACCENT] = { COLOR_CYAN, OWN },
	[ATTR_KEY] = { COLOR_CYAN, OWN, 0, A_BOLD, A_BOLD },
	[ATTR_HEADING] = { OWN, OWN, 0, A_REVERSE, A_UNDERLINE },
	[ATTR_SORTED] = { COLOR_BLACK, COLOR_GREEN, 114, 0, A_UNDERLINE | A_BOLD },
	[ATTR_SELECTED] = { COLOR_BLACK, COLOR_CYAN, 116, 0, A_REVERSE },
	[ATTR_GOOD] = { COLOR_GREEN, OWN },
	[ATTR_NOTICE] = { COLOR_MAGENTA, OWN },
	[ATTR_BAD] = { COLOR_RED, OWN, 0, A_BOLD, A_BOLD },
	[ATTR_LIVE] = { COLOR_GREEN, OWN, 0, A_BOLD, A_BOLD },
	[ATTR_HELD] = { COLOR_BLACK, COLOR_YELLOW, 221, 0, A_REVERSE },
	[ATTR_BOX_NEUTRAL] = { COLOR_BLACK, COLOR_WHITE, 250 },
	[ATTR_BOX_KERNEL] = { COLOR_BLACK, COLOR_CYAN, 152 },
	[ATTR_BOX_FOUND] = { COLOR_BLACK, COLOR_MAGENTA, 213, 0, A_BOLD | A_UNDERLINE },
	[ATTR_BOX_SELECTED] = { COLOR_WHITE, COLOR_BLUE, 19, A_BOLD, A_REVERSE },
	[ATTR_BOX_WARM] = { COLOR_BLACK, COLOR_YELLOW, 222 },
	{ COLOR_BLACK, COLOR_YELLOW, 216 },
	{ COLOR_BLACK, COLOR_YELLOW, 215 },
	[ATTR_BOX_HEAT] = { COLOR_BLACK, COLOR_CYAN, 75 },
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
	for (int attr = 0; attr < ATTR_COUNT; attr++) {
		bool rich = COLORS == 256 && attrs[attr].rich_back;

		canvas->attributes[attr] =
			canvas->colour ? attrs[attr].with_colour : attrs[attr].without_colour;
		if (canvas->colour && attrs[attr].text != OWN &&
		    init_pair(attr, attrs[attr].text,
			      rich ? attrs[attr].rich_back : attrs[attr].back) == OK)
			canvas->attributes[attr] |= COLOR_PAIR(attr);
	}
	canvas_repaint_all();
	canvas_measure(canvas);
}

void canvas_measure(struct canvas *canvas)
{
	getmaxyx(stdscr, canvas->height, canvas->width);
}

void canvas_begin(void)
{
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
		[GLYPH_DOT] = { ".", "·" },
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

struct row_writer writer_at(const struct canvas *canvas, int y)
{
	bool inside = y >= 0 && y < canvas->height;

	return (struct row_writer){ canvas, y, 0, inside ? canvas->width : 0 };
}

struct row_writer writer_split(struct row_writer *out, int width)
{
	struct row_writer part = *out;

	part.end = out->x = MIN(out->x + MAX(width, 0), out->end);
	return part;
}

static attr_t attributes_of(const struct row_writer *out, enum text_attr attr)
{
	return out->canvas->attributes[out->selected ? ATTR_SELECTED : attr];
}

static void start_writing(const struct row_writer *out, enum text_attr attr)
{
	attrset(attributes_of(out, attr));
	move(out->y, out->x);
}

static bool is_plain(char character)
{
	return character >= ' ' && character <= '~';
}

/* Writes the ASCII that `text` begins with, all at once, and returns the rest. */
static const char *write_plain(struct row_writer *out, enum text_attr attr, const char *text)
{
	chtype cells[128], attributes = attributes_of(out, attr);
	int count = 0;

	while (count < MIN(writer_room(out), (int)ARRAY_SIZE(cells)) && is_plain(*text))
		cells[count++] = (chtype)*text++ | attributes;
	mvaddchnstr(out->y, out->x, cells, count);
	out->x += count;
	return text;
}

void writer_text(struct row_writer *out, enum text_attr attr, const char *text)
{
	while (*text && out->x < out->end) {
		if (is_plain(*text)) {
			text = write_plain(out, attr, text);
			continue;
		}
		uint32_t code = text_next(&text);
		int width = text_char_width(code);

		start_writing(out, attr);
		if (width <= writer_room(out) && out->canvas->unicode)
			addnwstr(&(wchar_t){ (wchar_t)code }, 1);
		else
			addnstr(out->canvas->unicode ? "  " : "??", MIN(width, writer_room(out)));
		out->x = MIN(out->x + width, out->end);
	}
}

void writer_format(struct row_writer *out, enum text_attr attr, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);

	va_end(args);
	writer_text(out, attr, text);
}

void writer_right(struct row_writer *out, enum text_attr attr, const char *text)
{
	struct row_writer part = *out;

	part.x = out->end = MAX(out->end - (int)text_width(text), out->x);
	writer_text(&part, attr, text);
}

void writer_fill(struct row_writer *out, enum text_attr attr, const char *character)
{
	wchar_t wide[] = { (wchar_t)text_next(&character), 0 };
	cchar_t cell;

	if (writer_room(out) <= 0)
		return;
	start_writing(out, attr);
	setcchar(&cell, wide, A_NORMAL, 0, NULL);
	hline_set(&cell, writer_room(out));
	out->x = out->end;
}
