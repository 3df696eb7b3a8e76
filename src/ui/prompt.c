/* The prompt on the last row: a line editor, and what each kind of prompt does with its text. */
#include <curses.h>
#include <limits.h>
#include <string.h>

#include "samptop/base/ellipsize.h"
#include "screen.h"

#define CONTROL(letter) ((letter)&0x1f)

enum { PROMPT_MAX_BYTES = 1100 };

struct prompt_kind {
	const char *label;
	/* The keys to show beside it. */
	const char *keys;
	void (*submit)(struct ui *ui);
	/* These may be NULL. */
	char *(*hint)(const struct ui *ui);
	void (*changed)(struct ui *ui);
};

static void prompt_open(struct ui *ui, const struct prompt_kind *kind, const char *text)
{
	strbuf_deinit(&ui->prompt.text);
	ui->prompt = (struct prompt){ kind, .caret = strlen(text) };
	strbuf_add(&ui->prompt.text, text);
}

void prompt_close(struct ui *ui)
{
	ui->prompt.kind = NULL;
	ui->overlay = NULL;
	ui->dirty = true;
}

void prompt_succeeded(struct ui *ui, const struct ui_command *command)
{
	const char *text = command->text, *comma = strrchr(text, ',');
	bool is_ratio = command->action == UI_ADD_RATIO;
	AUTO_FREE char *name =
		is_ratio ? str_ndup(text, strcspn(text, "=")) : str_dup(comma ? comma + 1 : text);
	char *sav = strstr(name, ":sa=");

	if (sav)
		*sav = '\0';
	prompt_close(ui);
	place_reset(ui);
	if (ui->options.live)
		go_live(ui, 0);
	free(TAKE(ui->wanted_group));
	if (is_ratio && current_place(ui)->pane == &flame_pane) {
		free(ui->flame.colouring);
		ui->flame.colouring = str_dup(text_trim(name));
	}
	(is_ratio ? sort_by_ratio : sort_by_event)(ui, text_trim(name));
}

static void apply_search(struct ui *ui)
{
	struct place *place = current_place(ui);

	free(place->search);
	place->search = ui->prompt.text.length ? text_safe(ui->prompt.text.data) : NULL;
	if (place->pane != &table_pane)
		return;
	place->cursor = (struct cursor){ 0 };
	place_reset(ui);
}

void prompt_for_search(struct ui *ui, long unused)
{
	static const char keys[] = "Enter:Keep Esc:Clear";
	static const struct prompt_kind filter = { "Filter", keys, prompt_close, NULL,
						   apply_search };
	static const struct prompt_kind find = { "Highlight", keys, prompt_close, NULL,
						 apply_search };
	const struct place *place = current_place(ui);

	(void)unused;
	prompt_open(ui, place->pane == &flame_pane ? &find : &filter,
		    place->search ? place->search : "");
}

static char *ratio_hint(const struct ui *ui)
{
	const struct report_summary *summary = place_summary(ui);
	struct strbuf hint = { 0 };

	strbuf_add(&hint, "A ratio's name, or NAME=FORMULA with numbers, + - * / ( ) min max, and "
			  "events in brackets:");
	for (size_t i = 0; summary && i < summary->plan->events.count; i++)
		strbuf_format(&hint, " [%s]", summary->plan->events.items[i].name);
	strbuf_add(&hint, " [window:seconds]");
	return strbuf_take(&hint);
}

/* A formula without a name gets one, which shows in the prompt so that a fault's position holds. */
static void submit_ratio(struct ui *ui)
{
	const char *text = strbuf_text(&ui->prompt.text);

	if (!*text) {
		prompt_close(ui);
		return;
	}
	if (!strchr(text, '=') && strchr(text, '[')) {
		AUTO_FREE char *named = str_format("ratio%u=%s", ++ui->unnamed_ratios, text);

		prompt_open(ui, ui->prompt.kind, named);
	}
	screen_ask(ui, (struct ui_command){ UI_ADD_RATIO, ui->prompt.text.data });
}

void prompt_for_ratio(struct ui *ui, long unused)
{
	static const struct prompt_kind kind = { "Ratio", "Enter:Add Esc:Cancel", submit_ratio,
						 ratio_hint };

	(void)unused;
	prompt_open(ui, &kind, "");
}

static char *time_hint(const struct ui *ui)
{
	return str_format(
		"-20s or -1m30s before %s, +90s after the start, or 14:02:31 on the clock",
		ui->options.live ? "now" : "the end");
}

static void submit_time(struct ui *ui)
{
	AUTO_FREE char *text = str_dup(strbuf_text(&ui->prompt.text));
	struct error err;
	uint64_t time_ns;

	if (!window_parse_time(&ui->window, ui->timeline->run.start_unix_ns, text_trim(text),
			       &time_ns, &err)) {
		ui_tell(ui, UI_PROBLEM, err.text);
		return;
	}
	go_to_time(ui, (long)(time_ns / NS_PER_MS));
	prompt_close(ui);
}

void prompt_for_time(struct ui *ui, long unused)
{
	static const struct prompt_kind kind = { "Go to", "Enter:Go Esc:Cancel", submit_time,
						 time_hint };

	(void)unused;
	prompt_open(ui, &kind, "");
}

void prompt_for_event(struct ui *ui)
{
	static const struct prompt_kind kinds[] = {
		{ "Search", "Enter:Sort by it Esc:Cancel", picker_submit, picker_hint,
		  picker_filter },
		{ "Search", "Space:Tick Enter:Collect Esc:Cancel", picker_submit, picker_hint,
		  picker_filter },
	};

	prompt_open(ui, &kinds[ui->options.live], "");
}

/* Replaces the bytes from `from` up to `to`, and leaves the caret after the new ones. */
static void replace(struct ui *ui, size_t from, size_t to, const char *bytes)
{
	struct prompt *prompt = &ui->prompt;
	AUTO_FREE char *rest = str_dup(strbuf_text(&prompt->text) + to);

	strbuf_truncate(&prompt->text, from);
	strbuf_format(&prompt->text, "%s%s", bytes, rest);
	prompt->caret = from + strlen(bytes);
	if (prompt->kind->changed)
		prompt->kind->changed(ui);
}

bool prompt_key(struct ui *ui, int key)
{
	struct prompt *prompt = &ui->prompt;
	const char *text = strbuf_text(&prompt->text), *after = text + prompt->caret;
	size_t previous = prompt->caret ? text_clip(text, prompt->caret - 1) : 0;

	text_next(&after);
	if (key == '\n') {
		prompt->kind->submit(ui);
	} else if (key == KEY_ESCAPE) {
		replace(ui, 0, prompt->text.length, "");
		prompt_close(ui);
	} else if (ui->overlay == &picker_pane && (key == ' ' || key == '\t')) {
		picker_toggle(ui, 0);
	} else if (key == KEY_BACKSPACE || key == CONTROL('U')) {
		replace(ui, key == KEY_BACKSPACE ? previous : 0, prompt->caret, "");
	} else if (key == KEY_DC) {
		replace(ui, prompt->caret, after - text, "");
	} else if (key == KEY_LEFT || key == KEY_RIGHT) {
		prompt->caret = key == KEY_LEFT ? previous : (size_t)(after - text);
	} else if (key == KEY_HOME || key == CONTROL('A')) {
		prompt->caret = 0;
	} else if (key == KEY_END || key == CONTROL('E')) {
		prompt->caret = prompt->text.length;
	} else if (key >= ' ' && key <= UCHAR_MAX) {
		if (prompt->text.length < PROMPT_MAX_BYTES)
			replace(ui, prompt->caret, prompt->caret, (char[]){ (char)key, '\0' });
	} else {
		return false;
	}
	return true;
}

void prompt_draw(struct ui *ui, int y)
{
	const struct prompt *prompt = &ui->prompt;
	const char *text = strbuf_text(&prompt->text);
	struct pen pen = pen_at(&ui->canvas, y);
	AUTO_FREE char *typed = str_ndup(text, prompt->caret), *before = text_safe(typed);
	AUTO_FREE char *after = text_safe(text + prompt->caret);
	const char *rest = after;

	pen_format(&pen, INK_KEY, "%s: ", prompt->kind->label);
	if (pen_room(&pen) >
	    (int)(text_width(before) + text_width(after) + strlen(prompt->kind->keys) + 2))
		pen_right(&pen, INK_FAINT, prompt->kind->keys);
	AUTO_FREE char *visible = ellipsize_start(before, pen_room(&pen) - 2);

	text_next(&rest);
	pen_text(&pen, INK_PLAIN, visible);
	pen_format(&pen, INK_SELECTED, "%1.*s", (int)(rest - after), after);
	pen_text(&pen, INK_PLAIN, rest);
}

char *prompt_hint(const struct ui *ui)
{
	return ui->prompt.kind && ui->prompt.kind->hint ? ui->prompt.kind->hint(ui) : NULL;
}
