#include "prompt.h"

#include <curses.h>
#include <limits.h>
#include <string.h>

#include "samptop/base/ellipsize.h"
#include "terminal.h"

#define CONTROL(letter) ((letter)&0x1f)

enum { PROMPT_MAX_BYTES = 1100 };

struct prompt {
	const struct prompt_kind *kind;
	struct strbuf text;
	size_t caret;
};

void prompt_open(struct screen *screen, const struct prompt_kind *kind, const char *text)
{
	if (!screen->prompt)
		screen->prompt = mem_new(1, sizeof *screen->prompt);
	strbuf_deinit(&screen->prompt->text);
	*screen->prompt = (struct prompt){ kind, .caret = strlen(text) };
	strbuf_add(&screen->prompt->text, text);
}

void prompt_close(struct screen *screen)
{
	if (screen->prompt)
		strbuf_deinit(&screen->prompt->text);
	free(TAKE(screen->prompt));
	screen_set_overlay(screen, NULL);
}

const char *prompt_text(const struct screen *screen)
{
	return strbuf_text(&screen->prompt->text);
}

/* Replaces the bytes from `from` up to `to`, and leaves the caret after the new ones. */
static void replace(struct screen *screen, size_t from, size_t to, const char *bytes)
{
	struct prompt *prompt = screen->prompt;
	AUTO_FREE char *rest = str_dup(strbuf_text(&prompt->text) + to);

	strbuf_truncate(&prompt->text, from);
	strbuf_format(&prompt->text, "%s%s", bytes, rest);
	prompt->caret = from + strlen(bytes);
	if (prompt->kind->changed)
		prompt->kind->changed(screen);
}

bool prompt_key(struct screen *screen, int key)
{
	struct prompt *prompt = screen->prompt;
	const char *text = strbuf_text(&prompt->text), *after = text + prompt->caret;
	size_t previous = prompt->caret ? text_clip(text, prompt->caret - 1) : 0;

	text_next(&after);
	if (key == '\n') {
		prompt->kind->submit(screen);
	} else if (key == KEY_ESCAPE) {
		replace(screen, 0, prompt->text.length, "");
		prompt_close(screen);
	} else if (prompt->kind->toggle && (key == ' ' || key == '\t')) {
		prompt->kind->toggle(screen);
	} else if (key == KEY_BACKSPACE || key == CONTROL('U')) {
		replace(screen, key == KEY_BACKSPACE ? previous : 0, prompt->caret, "");
	} else if (key == KEY_DC) {
		replace(screen, prompt->caret, after - text, "");
	} else if (key == KEY_LEFT || key == KEY_RIGHT) {
		prompt->caret = key == KEY_LEFT ? previous : (size_t)(after - text);
	} else if (key == KEY_HOME || key == CONTROL('A')) {
		prompt->caret = 0;
	} else if (key == KEY_END || key == CONTROL('E')) {
		prompt->caret = prompt->text.length;
	} else if (key >= ' ' && key <= UCHAR_MAX) {
		if (prompt->text.length < PROMPT_MAX_BYTES)
			replace(screen, prompt->caret, prompt->caret, (char[]){ (char)key, '\0' });
	} else {
		return false;
	}
	return true;
}

void prompt_draw(struct screen *screen, int y)
{
	const struct prompt *prompt = screen->prompt;
	const char *text = strbuf_text(&prompt->text);
	struct row_writer out = writer_at(&screen->canvas, y);
	AUTO_FREE char *typed = str_ndup(text, prompt->caret), *before = text_safe(typed);
	AUTO_FREE char *after = text_safe(text + prompt->caret);
	const char *rest = after;

	writer_format(&out, ATTR_KEY, "%s: ", prompt->kind->label);
	if (writer_room(&out) >
	    (int)(text_width(before) + text_width(after) + strlen(prompt->kind->keys) + 2))
		writer_right(&out, ATTR_FAINT, prompt->kind->keys);
	AUTO_FREE char *visible = ellipsize_start(before, writer_room(&out) - 2);

	text_next(&rest);
	writer_text(&out, ATTR_PLAIN, visible);
	writer_format(&out, ATTR_SELECTED, "%1.*s", (int)(rest - after), after);
	writer_text(&out, ATTR_PLAIN, rest);
}

char *prompt_hint(const struct screen *screen)
{
	return screen->prompt->kind->hint ? screen->prompt->kind->hint(screen) : NULL;
}
