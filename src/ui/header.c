#include "header.h"

#include <string.h>

#include "event_keys.h"
#include "findings_pane.h"
#include "history_bar.h"
#include "samptop/base/ellipsize.h"
#include "samptop/base/hash_index.h"
#include "samptop/present/widths.h"
#include "time_text.h"

/* For so long a note has a line. Then the first row only counts it, and the help has it. */
#define NOTE_NS (10 * NS_PER_S)

enum { MAX_PHRASES = 24 };
/* On a screen of 24 rows, these leave 15 for the table. */
enum { USUAL_MOST_ROWS = 4, USUAL_HEIGHT = 24 };

/* A row of phrases, of which the least important give way when room is short. */
struct phrases {
	struct width_request widths[MAX_PHRASES];
	char *texts[MAX_PHRASES];
	enum text_attr attrs[MAX_PHRASES];
	size_t count;
	/* The phrases from this one on stand at the right edge. */
	size_t right;
};

PRINTF_LIKE(4, 5)
static struct width_request *add(struct phrases *row, int rank, enum text_attr attr,
				 const char *format, ...)
{
	va_list args;

	va_start(args, format);
	row->texts[row->count] = str_vformat(format, args);
	va_end(args);
	int width = (int)text_width(row->texts[row->count]);

	row->attrs[row->count] = attr;
	row->widths[row->count] = (struct width_request){ width, width, rank };
	return &row->widths[row->count++];
}

/* Frees the phrases, and leaves the writer with the room between the two sides. */
static void draw_phrases(struct phrases *row, struct row_writer *out)
{
	widths_share(row->widths, row->count, writer_room(out));
	for (size_t i = 0; i < row->count; i++) {
		size_t index = i < row->right ? i : row->count - 1 - (i - row->right);
		AUTO_FREE char *whole = row->texts[index];
		AUTO_FREE char *text = ellipsize_middle(whole, row->widths[index].width);

		(i < row->right ? writer_text : writer_right)(out, row->attrs[index], text);
	}
}

static void add_load(struct phrases *row, const struct run_info *run,
		     const struct report_summary *summary)
{
	double busy = summary->user_percent + summary->kernel_percent;

	if (!run->partial && summary->plan && !plan_has_timer(summary->plan))
		return;
	if (run->partial || isnan(busy)) {
		add(row, 2, ATTR_NOTICE, "partial view ");
		return;
	}
	if (summary->outside_percent > 0)
		busy += summary->outside_percent;
	add(row, 2, ATTR_STRONG, "busy %.0f%% ", busy);
	if (summary->outside_percent >= 0.5)
		add(row, 3, ATTR_NOTICE, "(%.0f outside) ", summary->outside_percent);
	else
		add(row, 6, ATTR_PLAIN, "(usr %.0f sys %.0f) ", summary->user_percent,
		    summary->kernel_percent);
}

static void add_time(struct phrases *row, const struct screen *screen)
{
	const struct window *window = &screen->window;
	uint64_t end_ns = screen_span(screen).to_ns, length_ns = span_length(screen_span(screen));
	uint64_t gaps_ns = length_ns - window_recorded_ns(window, screen_span(screen));
	uint64_t behind_s = (window_extent(window).to_ns - end_ns + NS_PER_S / 2) / NS_PER_S;
	char time[TIME_TEXT_SIZE], length[TIME_TEXT_SIZE];
	uint64_t start_unix_ns = screen->timeline->run.start_unix_ns;
	struct tm reading = clock_reading(start_unix_ns, end_ns);

	if (screen->options.live && window->following)
		add(row, 0, screen->ended ? ATTR_HELD : ATTR_LIVE,
		    screen->ended ? "ENDED" : "LIVE");
	else
		add(row, 0, ATTR_HELD,
		    screen->options.live ? "PAUSED"
		    : screen->playing    ? "PLAYING"
					 : "REPLAY");
	if (screen->title && !screen->options.live)
		add(row, 1, ATTR_STRONG, " %s", basename(screen->title))->least =
			MIN(strlen(basename(screen->title)) + 1, 16);
	if (!screen->options.live && start_unix_ns && strftime(time, sizeof time, "%F", &reading))
		add(row, 9, ATTR_PLAIN, " %s", time);
	add(row, 1, ATTR_PLAIN, " %s", clock_text(time, start_unix_ns, end_ns));
	if (screen->options.live && (!window->following || behind_s > 1))
		add(row, 1, ATTR_PLAIN, " (-%s)", duration_text(length, behind_s * NS_PER_S));
	add(row, 1, ATTR_PLAIN, "  %s %s",
	    !screen->options.live && window_is_whole(window) ? "whole" : "window",
	    duration_text(length, length_ns));
	if (gaps_ns >= NS_PER_S)
		add(row, 1, ATTR_NOTICE, ", gaps %s", duration_text(length, gaps_ns));
	if (screen->options.live && length_ns + NS_PER_S / 2 < window->length_ns)
		add(row, 1, ATTR_PLAIN, " of %s", duration_text(length, window->length_ns));
}

/* Total and the graphs count only the time with stacks, and so may be less than a row's own. */
static void add_stacks(struct phrases *row, const struct screen *screen, int usual_rank)
{
	static const char *const stacks[] = { [STACKS_FP] = "fp", [STACKS_DWARF] = "dwarf" };
	const struct plan *plan = window_plan(&screen->window);
	double share = window_stack_share(&screen->window);
	uint64_t recorded_ns = window_recorded_ns(&screen->window, screen_span(screen));
	char length[TIME_TEXT_SIZE];

	if (plan && plan->stacks && recorded_ns && share < 1)
		add(row, 2, ATTR_NOTICE, "  stacks %s for %s", stacks[plan->stacks],
		    duration_text(length, (uint64_t)(share * (double)recorded_ns)));
	else if (plan && plan->stacks)
		add(row, plan->stacks == STACKS_DWARF ? 3 : usual_rank, ATTR_PLAIN, "  stacks %s",
		    stacks[plan->stacks]);
}

static void add_sampling(struct phrases *row, const struct screen *screen, size_t unseen_notes)
{
	const struct report_summary *summary = screen_summary(screen);
	const struct plan *plan = window_plan(&screen->window);
	char number[TEXT_NUMBER_SIZE];

	if (!plan)
		return;
	const struct event *reference = &plan->events.items[PLAN_REFERENCE];

	add(row, 4, ATTR_PLAIN, " %s", reference->flags & EVENT_TIMER ? "timer" : reference->name);
	if (plan->set_count > 1)
		add(row, 5, ATTR_PLAIN, "  %u sets", plan->set_count);
	if (!(screen_pane(screen)->ops->kind & IN_STACKS))
		add_stacks(row, screen, 11);
	if (summary && summary->lost)
		add(row, 1, ATTR_BAD, "  lost %s", text_si(number, (double)summary->lost));
	if (summary && summary->throttled)
		add(row, 1, ATTR_BAD, "  throttled %s",
		    text_si(number, (double)summary->throttled));
	if (unseen_notes)
		add(row, 3, ATTR_NOTICE, "  %zu note%s: ?", unseen_notes,
		    unseen_notes > 1 ? "s" : "");
	if (summary && !isnan(summary->own_percent))
		add(row, 10, ATTR_PLAIN, "  cost %.1f%%", summary->own_percent);
}

static void draw_status(struct screen *screen, size_t unseen_notes, int y)
{
	const struct report_summary *summary = screen_summary(screen);
	const struct run_info *run = &screen->timeline->run;
	unsigned cpus = summary ? summary->cpu_count : run->cpu_count;
	struct row_writer out = writer_at(&screen->canvas, y);
	struct phrases row = { 0 };
	AUTO_FREE char *host = ellipsize_middle(run->host, MAX(screen->canvas.width / 6, 12));
	AUTO_FREE char *scope = ellipsize_middle(command_without_folder(run->scope),
						 MAX(screen->canvas.width / 5, 12));

	add(&row, 8, ATTR_KEY, "samptop  ");
	add(&row, *scope ? 7 : 4, ATTR_STRONG, "%s  ", host);
	if (*scope)
		add(&row, 3, ATTR_STRONG, "%s  ", scope);
	add(&row, 5, ATTR_PLAIN, "%u CPU%s  ", cpus, cpus == 1 ? "" : "s");
	if (summary)
		add_load(&row, run, summary);
	add_sampling(&row, screen, unseen_notes);
	add(&row, 0, ATTR_PLAIN, "  ");
	row.right = row.count;
	add_time(&row, screen);
	draw_phrases(&row, &out);
}

/* The list starts later if the current group would be out of view. */
static void draw_groups(struct screen *screen, struct row_writer *out)
{
	const char *current = current_group(screen);
	int index = current ? strlist_find(&screen->collecting.groups, current) : -1,
	    first = MAX(index, 0);

	if (index < 0 && current)
		writer_format(out, ATTR_KEY, "[%s] ", current);
	bool is_last = index + 1 == (int)screen->collecting.groups.count;

	for (int width = (int)strlen(is_last ? "[]" : "[].."); index >= 0 && first >= 0; first--)
		if ((width += (int)text_width(screen->collecting.groups.items[first]) + 1) >
		    writer_room(out))
			break;
	first = index < 0 ? 0 : MIN(first + 1, index);
	for (int i = first; i < (int)screen->collecting.groups.count; i++) {
		int x = out->x;

		if (i > index &&
		    (int)text_width(screen->collecting.groups.items[i]) + 1 > writer_room(out)) {
			writer_text(out, ATTR_FAINT, "..");
			break;
		}
		writer_format(out, i == index ? ATTR_KEY : ATTR_PLAIN, i == index ? "[%s] " : "%s ",
			      screen->collecting.groups.items[i]);
		screen_on_click(screen, out, x, choose_group, i);
	}
}

/* The groups take what they need, up to half of the row. */
static void draw_groups_and_history(struct screen *screen, int y)
{
	struct row_writer out = writer_at(&screen->canvas, y);
	int width = strlen("[]  ");

	vec_each (group, &screen->collecting.groups)
		width += (int)text_width(*group) + 1;
	if (!screen->collecting.groups.count)
		width = screen->canvas.width;
	struct row_writer groups = writer_split(&out, MIN(width, screen->canvas.width / 2));

	groups.end--;
	draw_groups(screen, &groups);
	history_bar_draw(screen, out);
}

static void draw_note(struct screen *screen, const struct strlist *notes, int y)
{
	struct row_writer out = writer_at(&screen->canvas, y);
	AUTO_FREE char *more = str_format(" (+%zu: ?)", notes->count - 1);

	if (notes->count > 1)
		writer_right(&out, ATTR_FAINT, more);
	if ((int)text_width(notes->items[0]) > writer_room(&out))
		writer_right(&out, ATTR_FAINT, notes->count > 1 ? ".." : ".. (?)");
	writer_text(&out, ATTR_NOTICE, notes->items[0]);
}

static char *breadcrumb_text(const struct screen *screen)
{
	const struct pane *pane = screen_pane(screen);
	const char *scope = command_without_folder(screen->timeline->run.scope);
	AUTO_FREE char *root =
		ellipsize_middle(*scope ? scope : "All", MAX(screen->canvas.width / 4, 12));
	struct strbuf text = { 0 };

	strbuf_add(&text, root);
	for (size_t i = 0; i < screen->stack.items[0]->where.count; i++) {
		AUTO_FREE char *condition = text_safe(screen->stack.items[0]->where.items[i]);

		strbuf_format(&text, ", %s", condition);
	}
	vec_each (step, &screen->stack)
		if ((*step)->label)
			strbuf_format(&text, " > %s", (*step)->label);
	strbuf_format(&text, " > %s", pane->title);
	if (pane->search)
		strbuf_format(&text, " /%s", pane->search);
	if (screen->overlay)
		strbuf_format(&text, " > %s", screen->overlay->title);
	return strbuf_take(&text);
}

static void add_subject(struct phrases *row, const struct screen *screen, const struct grid *grid)
{
	const struct report_event *event = grid->event;
	char number[TEXT_NUMBER_SIZE];

	if (grid->diff) {
		bool is_count = grid->compared.new_column.ratio < 0;

		add(row, 1, ATTR_KEY, "  %s", grid->subject);
		if (is_count && screen_lengths_differ(screen))
			add(row, 1, ATTR_PLAIN,
			    screen->load->per_second ? " per second" : " in all");
		add(row, 1, ATTR_PLAIN, " vs %s", basename(screen->baseline->title));
		return;
	}
	if (event->flags & EVENT_TIMER && event->collected && !grid->ratios_of_totals &&
	    !screen->sorting.event)
		return;
	add(row, 1, ATTR_KEY, "  %s", event->name);
	if (grid->ratios_of_totals)
		add(row, 2, ATTR_NOTICE, ", ratios with callees");
	if (!event->collected)
		add(row, 2, ATTR_NOTICE, ", not collected");
	else if (event->flags & EVENT_WAIT)
		add(row, 3, ATTR_PLAIN, "%s",
		    screen_pane(screen)->ops->kind != IN_TABLE &&
				    strlist_find(&screen_pane(screen)->where, "Idle=yes") < 0
			    ? ", without idle threads"
		    : screen->options.time == TIME_BOTH ? ": running and waiting"
							: ": time off the CPU");
	else if (event->flags & EVENT_TIMER && event->sav > 0)
		add(row, 3, ATTR_PLAIN, ", 1 sample = %.2g ms", event->sav / (double)NS_PER_MS);
	else if (event->sav > 0)
		add(row, 3, ATTR_PLAIN, ", 1 sample = %s", text_si(number, round(event->sav)));
}

static void draw_breadcrumb(struct screen *screen, int y)
{
	struct row_writer out = writer_at(&screen->canvas, y), right = out;
	struct phrases row = { 0 };
	AUTO_FREE char *path = breadcrumb_text(screen);

	if (screen_pane(screen)->ops->kind & IN_STACKS)
		add_stacks(&row, screen, 4);
	if (screen->options.kernel != KERNEL_CALLER)
		add(&row, 2, ATTR_NOTICE, "  kernel: %s",
		    screen->options.kernel == KERNEL_HIDE ? "hidden" : "shown");
	if (screen->options.interpreter == INTERPRETER_SHOW)
		add(&row, 2, ATTR_NOTICE, "  interpreter: shown");
	/* To a graph without stacks, no event was collected. */
	if (screen_grid(screen) &&
	    (screen_summary(screen)->has_stacks || !(screen_pane(screen)->ops->kind & IN_STACKS)))
		add_subject(&row, screen, screen_grid(screen));
	writer_split(&right, MIN((int)text_width(path), screen->canvas.width * 11 / 20));
	draw_phrases(&row, &right);
	out.end = right.end;
	AUTO_FREE char *shortened = ellipsize_start(path, writer_room(&out));

	writer_text(&out, ATTR_STRONG, shortened);
}

/* Whether it would say more than the other rows do. */
static bool needs_breadcrumb(const struct screen *screen)
{
	const struct ui_options *options = &screen->options;
	const struct pane *pane = screen_pane(screen);

	return screen->stack.count > 1 || screen->overlay || pane->where.count || pane->search ||
	       !pane->view->key || screen->baseline || screen->sorting.event ||
	       options->time != TIME_RUNNING || options->kernel != KERNEL_CALLER ||
	       options->interpreter != INTERPRETER_CALLER ||
	       (screen_grid(screen) && screen_grid(screen)->ratios_of_totals);
}

/* Appends the notes that the first row does not tell, and returns whether they deserve a line. */
static bool find_notes(struct screen *screen, struct strlist *notes)
{
	const struct plan *plan = window_plan(&screen->window);
	AUTO_FREE char *skid = screen_grid(screen) ? grid_skid_note(screen_grid(screen)) : NULL;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), hash = 0;

	if (skid)
		strlist_add(notes, skid);
	for (size_t i = 0; plan && i < plan->notes.count; i++)
		if (!strstr(plan->notes.items[i], NOTE_BY_TIMER)) {
			strlist_add(notes, plan->notes.items[i]);
			hash += hash_text(plan->notes.items[i]);
		}
	if (hash != screen->note_hash)
		screen->note_ns = now_ns;
	screen->note_hash = hash;
	return skid || (notes->count && now_ns < screen->note_ns + NOTE_NS);
}

/* A low screen gives up rows, the least needed first. */
int header_draw(struct screen *screen)
{
	int height = screen->canvas.height, y = height >= 3;
	AUTO(strlist_deinit) struct strlist notes = { 0 };
	bool has_breadcrumb = height >= 7 && needs_breadcrumb(screen);
	bool has_note = find_notes(screen, &notes) && height >= 16 && !screen->overlay;

	if (height >= 12 && !screen->overlay)
		draw_groups_and_history(screen, y++);
	if (height >= 16 && !screen->overlay)
		y += draw_top_finding(screen, y);
	has_note &= height > USUAL_HEIGHT || y + has_breadcrumb < USUAL_MOST_ROWS;
	if (has_note)
		draw_note(screen, &notes, y++);
	if (has_breadcrumb)
		draw_breadcrumb(screen, y++);
	if (height >= 3)
		draw_status(screen, has_note ? 0 : notes.count, 0);
	return y;
}
