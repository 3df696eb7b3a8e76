/* The rows above the pane: the machine and the time, the groups, a note, and the breadcrumb. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "fit.h"
#include "samptop/base/ellipsize.h"
#include "screen.h"

enum { MAX_PHRASES = 12 };

/* A row of phrases, of which the least important give way when room is short. */
struct phrases {
	struct slot slots[MAX_PHRASES];
	char *texts[MAX_PHRASES];
	enum ink inks[MAX_PHRASES];
	size_t count;
	/* The phrases from this one on stand at the right edge. */
	size_t right;
};

PRINTF_LIKE(4, 5)
static struct slot *add(struct phrases *row, int rank, enum ink ink, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	row->texts[row->count] = str_vformat(format, args);
	va_end(args);
	int width = (int)text_width(row->texts[row->count]);

	row->inks[row->count] = ink;
	row->slots[row->count] = (struct slot){ width, width, rank };
	return &row->slots[row->count++];
}

/* Frees the phrases, and leaves the pen with the room between the two sides. */
static void draw_phrases(struct phrases *row, struct pen *pen)
{
	fit_slots(row->slots, row->count, pen_room(pen));
	for (size_t i = 0; i < row->count; i++) {
		size_t index = i < row->right ? i : row->count - 1 - (i - row->right);
		AUTO_FREE char *whole = row->texts[index];
		AUTO_FREE char *text = ellipsize_middle(whole, row->slots[index].width);

		(i < row->right ? pen_text : pen_right)(pen, row->inks[index], text);
	}
}

static void add_load(struct phrases *row, const struct run_info *run,
		     const struct report_summary *summary)
{
	double busy = summary->user_percent + summary->kernel_percent;

	if (run->partial || isnan(busy)) {
		add(row, 2, INK_NOTICE, "partial view  ");
		return;
	}
	if (summary->outside_percent > 0)
		busy += summary->outside_percent;
	add(row, 2, INK_STRONG, "busy %.0f%% ", busy);
	if (summary->outside_percent >= 0.5)
		add(row, 3, INK_NOTICE, "(%.0f outside) ", summary->outside_percent);
	else
		add(row, 7, INK_PLAIN, "(usr %.0f sys %.0f) ", summary->user_percent,
		    summary->kernel_percent);
}

static void add_time(struct phrases *row, const struct ui *ui)
{
	const struct window *window = &ui->window;
	uint64_t end_ns = window_span(window).to_ns;
	uint64_t length_ns = window->following && ui->options.live
				     ? window->length_ns
				     : span_length(window_span(window));
	char time[TIME_TEXT_SIZE], length[TIME_TEXT_SIZE];
	const char *clock =
		strchr(clock_text(time, ui->timeline->run.start_unix_ns + end_ns, true), ' ');

	if (ui->options.live && window->following)
		add(row, 0, ui->ended ? INK_HELD : INK_LIVE, ui->ended ? "ENDED" : "LIVE");
	else
		add(row, 0, INK_HELD,
		    ui->options.live ? "PAUSED"
		    : ui->playing    ? "PLAYING"
				     : "REPLAY");
	if (ui->title && !ui->options.live)
		add(row, 1, INK_STRONG, " %s", basename(ui->title))->least =
			MIN(strlen(basename(ui->title)) + 1, 16);
	if (!ui->options.live)
		add(row, 9, INK_PLAIN, " %.*s", (int)(clock - time), time);
	add(row, 1, INK_PLAIN, "%s", clock);
	if (ui->options.live && !window->following)
		add(row, 3, INK_PLAIN, " (-%s)",
		    duration_text(length, (window_extent(window).to_ns - end_ns + NS_PER_S / 2) /
						  NS_PER_S * NS_PER_S));
	add(row, 1, INK_PLAIN, "  %s %s",
	    !ui->options.live && window_is_whole(window) ? "whole" : "window",
	    duration_text(length, length_ns));
}

static void draw_status(struct ui *ui, int y)
{
	const struct report_summary *summary = place_summary(ui);
	const struct run_info *run = &ui->timeline->run;
	unsigned cpus = summary ? summary->cpu_count : run->cpu_count;
	struct pen pen = pen_at(&ui->canvas, y);
	struct phrases row = { 0 };
	AUTO_FREE char *host = ellipsize_middle(run->host, MAX(ui->canvas.width / 6, 12));

	add(&row, 6, INK_KEY, "samptop  ");
	add(&row, 4, INK_STRONG, "%s  ", host);
	add(&row, 5, INK_PLAIN, "%u CPU%s  ", cpus, cpus == 1 ? "" : "s");
	if (summary)
		add_load(&row, run, summary);
	row.right = row.count;
	add_time(&row, ui);
	draw_phrases(&row, &pen);
}

/* The list starts later if the current group would be out of view. */
static void draw_groups(struct ui *ui, struct pen *pen)
{
	const char *current = current_group(ui);
	int index = current ? strlist_find(&ui->groups, current) : -1, first = MAX(index, 0);

	if (index < 0 && place_summary(ui))
		pen_format(pen, INK_KEY, "[%s] ", current ? current : "events");
	for (int width = 4; index >= 0 && first >= 0; first--)
		if ((width += (int)text_width(ui->groups.items[first]) + 1) > pen_room(pen))
			break;
	first = index < 0 ? 0 : MIN(first + 1, index);
	for (int i = first; i < (int)ui->groups.count; i++) {
		int x = pen->x;

		if (i > index && (int)text_width(ui->groups.items[i]) + 1 > pen_room(pen)) {
			pen_text(pen, INK_FAINT, "..");
			break;
		}
		pen_format(pen, i == index ? INK_KEY : INK_PLAIN, i == index ? "[%s] " : "%s ",
			   ui->groups.items[i]);
		add_hotspot(ui, pen, x, choose_group, i);
	}
}

static void draw_collection(struct ui *ui, int y)
{
	static const char *const stacks[] = { [STACKS_FP] = "fp", [STACKS_DWARF] = "dwarf" };
	const struct report_summary *summary = place_summary(ui);
	struct pen pen = pen_at(&ui->canvas, y), right = pen;
	struct phrases row = { 0 };
	char number[TEXT_NUMBER_SIZE];

	if (summary) {
		if (summary->plan->stacks)
			add(&row, 4, INK_PLAIN, "  stacks %s", stacks[summary->plan->stacks]);
		if (summary->plan->set_count > 1)
			add(&row, 2, INK_PLAIN, "  %u sets", summary->plan->set_count);
		add(&row, 1, summary->lost ? INK_BAD : INK_PLAIN, "  lost %s",
		    text_si(number, (double)summary->lost));
		if (summary->throttled)
			add(&row, 1, INK_BAD, "  throttled %s",
			    text_si(number, (double)summary->throttled));
		if (!isnan(summary->own_percent))
			add(&row, 3, INK_PLAIN, "  samptop %.1f%%", summary->own_percent);
	}
	pen_split(&right, ui->canvas.width * 2 / 5);
	draw_phrases(&row, &right);
	pen.end = right.end;
	draw_groups(ui, &pen);
}

static void draw_note(struct ui *ui, const struct strlist *notes, int y)
{
	struct pen pen = pen_at(&ui->canvas, y);
	AUTO_FREE char *more = str_format(" (+%zu: ?)", notes->count - 1);

	if (notes->count > 1)
		pen_right(&pen, INK_FAINT, more);
	if ((int)text_width(notes->items[0]) > pen_room(&pen))
		pen_right(&pen, INK_FAINT, notes->count > 1 ? ".." : ".. (?)");
	pen_text(&pen, INK_NOTICE, notes->items[0]);
}

static const char *without_program_folder(const char *command)
{
	const char *slash = memrchr(command, '/', strcspn(command, " "));

	return slash ? slash + 1 : command;
}

static char *trail_text(const struct ui *ui)
{
	const struct place *place = current_place(ui);
	const char *scope = without_program_folder(ui->timeline->run.scope);
	AUTO_FREE char *root =
		ellipsize_middle(*scope ? scope : "All", MAX(ui->canvas.width / 4, 12));
	struct strbuf text = { 0 };

	strbuf_add(&text, root);
	for (size_t i = 0; i < ui->trail.items[0].where.count; i++) {
		AUTO_FREE char *condition = text_safe(ui->trail.items[0].where.items[i]);

		strbuf_format(&text, ", %s", condition);
	}
	vec_each (step, &ui->trail)
		if (step->label)
			strbuf_format(&text, " > %s", step->label);
	strbuf_format(&text, " > %s", place->view ? place->view->name : "flame graph");
	if (place->search)
		strbuf_format(&text, " /%s", place->search);
	if (ui->overlay)
		strbuf_format(&text, " > %s",
			      ui->overlay == &page_pane ? ui->page.title : "events");
	return strbuf_take(&text);
}

static void add_subject(struct phrases *row, const struct ui *ui)
{
	const struct report_event *event = ui->grid.event;
	const struct field *first = ui->grid.fields.items;
	char number[TEXT_NUMBER_SIZE];

	if (ui->grid.diff) {
		add(row, 1, INK_KEY, "  %s",
		    first->column.ratio >= 0 ? ui->sorting.ratio : event->name);
		if (first->column.ratio < 0 && event->flags & EVENT_TIMER)
			add(row, 2, INK_PLAIN, " ns");
		if (first->column.ratio < 0 && place_lengths_differ(ui))
			add(row, 1, INK_PLAIN,
			    place_compares_rates(ui) ? " per second" : " in all");
		add(row, 1, INK_PLAIN, " vs %s", basename(ui->baseline_title));
		return;
	}
	add(row, 1, INK_KEY, "  %s", event->name);
	if (ui->grid.ratios_of_totals)
		add(row, 2, INK_NOTICE, ", ratios with callees");
	if (!event->collected)
		add(row, 2, INK_NOTICE, ", not collected");
	else if (event->flags & EVENT_TIMER && event->sav > 0)
		add(row, 3, INK_PLAIN, ", 1 sample = %.2g ms", event->sav / (double)NS_PER_MS);
	else if (event->sav > 0)
		add(row, 3, INK_PLAIN, ", 1 sample = %s", text_si(number, round(event->sav)));
}

static void draw_breadcrumb(struct ui *ui, int y)
{
	struct pen pen = pen_at(&ui->canvas, y), right = pen;
	struct phrases row = { 0 };
	AUTO_FREE char *trail = trail_text(ui);

	if (ui->options.kernel != KERNEL_SHOW)
		add(&row, 2, INK_NOTICE, "  kernel: %s",
		    ui->options.kernel == KERNEL_HIDE ? "hidden" : "caller");
	if (ui->grid.fields.count)
		add_subject(&row, ui);
	pen_split(&right, MIN((int)text_width(trail), ui->canvas.width * 11 / 20));
	draw_phrases(&row, &right);
	pen.end = right.end;
	AUTO_FREE char *folded = ellipsize_start(trail, pen_room(&pen));

	pen_text(&pen, INK_STRONG, folded);
}

/* A low screen gives up rows, the least needed first. */
int header_draw(struct ui *ui)
{
	const struct report_summary *summary = place_summary(ui);
	int height = ui->canvas.height, y = 0;

	if (height >= 3)
		draw_status(ui, y++);
	if (height >= 12 && !ui->overlay)
		draw_collection(ui, y++);
	if (height >= 16 && !ui->overlay && summary && summary->plan->notes.count)
		draw_note(ui, &summary->plan->notes, y++);
	if (height >= 14 && !ui->overlay)
		strip_draw(ui, y++);
	if (height >= 7)
		draw_breadcrumb(ui, y++);
	return y;
}
