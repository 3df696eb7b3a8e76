/* The trail of places: going down and back, and the query that the current place stands for. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "screen.h"

/* Windows whose lengths differ by more than this are compared per second. */
#define SAME_LENGTH 0.03

static void unload(struct ui *ui)
{
	grid_deinit(&ui->grid);
	grid_deinit(&ui->callees);
	ui->listing.lines.count = 0;
	ui->flame.boxes.count = 0;
	ui->failure.kind = ERROR_NONE;
	ui->lines_pending = false;
}

void place_reset(struct ui *ui)
{
	unload(ui);
	report_free(TAKE(ui->old_report));
	ratio_list_deinit(&ui->ratios);
	trend_clear(&ui->trend);
	seating_forget(&ui->seating);
	hottest_clear(&ui->hottest);
	listing_clear(&ui->listing);
	ui->stale = true;
}

/* All are optional, since the window may move to where a ratio's events were not collected. */
static void gather_ratios(struct ui *ui)
{
	/* Live, the plan has every ratio that its events allow. */
	const struct ratio_list *const lists[] = { ui->options.live ? NULL
								    : ui->options.optional_ratios,
						   ui->options.ratios };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (size_t j = 0; lists[i] && j < lists[i]->count; j++)
			ratio_list_add(&ui->ratios, &lists[i]->items[j]);
}

void place_freshen(struct ui *ui)
{
	if (!ui->stale)
		return;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	unload(ui);
	if (!ui->ratios.count)
		gather_ratios(ui);
	current_place(ui)->pane->load(ui);
	const struct report_summary *summary = place_summary(ui);

	if (summary && ui->wanted_group && summary->plan->group &&
	    strcasecmp(summary->plan->group, ui->wanted_group) == 0)
		free(TAKE(ui->wanted_group));
	ui->lines_pending = summary && summary->lines_pending;
	if (ui->lines_pending)
		place_ask_for_lines(ui, NULL);
	ui->hottest.fresh = ui->stale = false;
	ui->dirty = true;
	current_place(ui)->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

const struct report_summary *place_summary(const struct ui *ui)
{
	const struct report_summary *summary =
		ui->grid.report ? report_summary(ui->grid.report) : NULL;

	return summary && summary->plan ? summary : NULL;
}

struct query place_query(const struct ui *ui)
{
	const struct place *place = current_place(ui);
	unsigned keys = place->view ? place->view->keys : BY_FUNCTION;
	bool table = place->pane == &table_pane;

	return (struct query){
		.keys = keys,
		.span = window_span(&ui->window),
		.kernel = ui->options.kernel,
		.where = &place->where,
		.search = table ? place->search : NULL,
		.optional_ratios = &ui->ratios,
		.totals = table && !ui->baseline && (keys & (BY_FUNCTION | BY_LINE)) == BY_FUNCTION,
		.by_name = table && ui->baseline,
	};
}

bool place_lengths_differ(const struct ui *ui)
{
	if (!ui->baseline)
		return false;
	double ratio = (double)span_length(window_span(&ui->window)) /
		       (double)span_length(ui->baseline->span);

	return fabs(ratio - 1) > SAME_LENGTH;
}

/* Two whole results are taken for the same work, which a fix makes shorter: their totals compare.
 */
bool place_compares_rates(const struct ui *ui)
{
	bool both_whole = ui->baseline_is_whole && window_is_whole(&ui->window);

	return place_lengths_differ(ui) && both_whole == ui->rates_toggled;
}

struct grid_spec place_spec(const struct ui *ui)
{
	return (struct grid_spec){
		.view = current_place(ui)->view,
		.sorting = &ui->sorting,

		.totals = place_query(ui).totals,
	};
}

struct lines_wanted {
	struct ui *ui;
	const char *module;
	const struct names *last;
};

static bool ask_for_lines(void *context, struct interval *interval)
{
	struct lines_wanted *wanted = context;

	if (interval->names != wanted->last)
		screen_ask(wanted->ui, (struct ui_command){ UI_NEED_LINES, wanted->module,
							    .names = names_ref(interval->names) });
	wanted->last = interval->names;
	return true;
}

void place_ask_for_lines(struct ui *ui, const char *module)
{
	if (ui->options.live)
		ui->timeline->ops->each(ui->timeline, window_span(&ui->window), ask_for_lines,
					&(struct lines_wanted){ ui, module });
}

void place_deinit(struct place *place)
{
	free(place->label);
	strlist_deinit(&place->where);
	free(place->search);
	free(place->function);
	free(place->module);
}

struct place *place_push(struct ui *ui, const struct pane *pane, const struct view *view)
{
	struct place place = { pane, view, .cost_ns = current_place(ui)->cost_ns };

	strlist_extend(&place.where, &current_place(ui)->where);
	vec_push(&ui->trail, place);
	return current_place(ui);
}

static bool same_column(const char *condition, const char *other)
{
	return strncasecmp(condition, other, strcspn(other, "=") + 1) == 0;
}

static void drop_conditions(struct strlist *where, const char *like)
{
	size_t kept = 0;

	for (size_t i = 0; i < where->count; i++)
		if (same_column(where->items[i], like))
			free(where->items[i]);
		else
			where->items[kept++] = where->items[i];
	where->count = kept;
}

/* Conditions on one column are alternatives, so the row's must replace any others. */
void narrow_conditions(struct strlist *where, struct selection selection)
{
	AUTO(strlist_deinit) struct strlist conditions = { 0 };
	size_t row;
	const struct report *report = grid_source(selection.grid, selection.row, &row);

	report_row_conditions(report, row, &conditions);
	for (size_t i = 0; i < conditions.count; i++)
		drop_conditions(where, conditions.items[i]);
	strlist_extend(where, &conditions);
}

void place_narrow(struct ui *ui, struct selection selection)
{
	struct place *place = current_place(ui);
	struct row_info info = grid_row(selection.grid, selection.row);

	narrow_conditions(&place->where, selection);
	place->label = row_label(&info);
	place->function = str_dup(info.function);
	place->module = str_dup(info.module);
}

void place_widen(struct place *place, bool to_function)
{
	drop_conditions(&place->where, "File=");
	drop_conditions(&place->where, "Line=");
	if (to_function)
		return;
	drop_conditions(&place->where, "Function=");
	drop_conditions(&place->where, "Module=");
}

static void pop(struct ui *ui)
{
	place_deinit(current_place(ui));
	ui->trail.count--;
}

void place_leave_stacks(struct ui *ui)
{
	while (current_place(ui)->pane->context & (IN_CALLS | IN_FLAME))
		pop(ui);
}

void show_view(struct ui *ui, long key)
{
	place_leave_stacks(ui);
	struct place *place = current_place(ui);

	place->pane = &table_pane;
	place->view = view_for_key((int)key);
	place->cursor = (struct cursor){ 0 };
	ui->overlay = NULL;
	place_reset(ui);
}

void go_back(struct ui *ui, long unused)
{
	(void)unused;
	if (ui->overlay) {
		ui->overlay = NULL;
		return;
	}
	if (current_place(ui)->search)
		free(TAKE(current_place(ui)->search));
	else if (ui->trail.count == 1 ||
		 (current_place(ui)->pane == &flame_pane && flame_zoom_out(ui)))
		return;
	else
		pop(ui);
	place_reset(ui);
}

void cycle_kernel_mode(struct ui *ui, long unused)
{
	static const char *const meanings[] = {
		[KERNEL_SHOW] = "Kernel functions have rows of their own.",
		[KERNEL_CALLER] = "Kernel samples go to the user function that entered the kernel.",
		[KERNEL_HIDE] = "Kernel samples are left out.",
	};

	(void)unused;
	ui->options.kernel = (ui->options.kernel + 1) % ARRAY_SIZE(meanings);
	ui_tell(ui, UI_NEWS, meanings[ui->options.kernel]);
	place_reset(ui);
}

static void set_baseline(struct ui *ui)
{
	char time[TIME_TEXT_SIZE];
	struct error err;

	ui->baseline = baseline_new(ui->timeline, window_span(&ui->window), &err);
	if (!ui->baseline) {
		ui_tell(ui, UI_PROBLEM, err.text);
		return;
	}
	clock_text(time, ui->timeline->run.start_unix_ns + ui->baseline->span.to_ns, false);
	ui->baseline_is_whole = ui->title && window_is_whole(&ui->window);
	ui->baseline_title = str_dup(ui->baseline_is_whole ? ui->title : time);
	ui->rates_toggled = false;
	ui_tell(ui, UI_NEWS,
		ui->options.live ? "This window is the baseline, Old. ? marks a change that is "
				   "inside the noise. Press b again to stop comparing."
				 : "This window is the baseline, Old. Move in time with [ ], or to "
				   "another result with { }. Press b again to stop comparing.");
}

void toggle_baseline(struct ui *ui, long unused)
{
	(void)unused;
	place_reset(ui);
	if (ui->baseline) {
		baseline_free(TAKE(ui->baseline));
		free(TAKE(ui->baseline_title));
	} else {
		set_baseline(ui);
	}
	sorting_set(&ui->sorting, NULL, ui->sorting.event, ui->sorting.ratio);
	current_place(ui)->cursor = (struct cursor){ 0 };
	free(ui->flame.colouring);
	ui->flame.colouring = str_dup(ui->baseline ? FLAME_BY_CHANGE : NULL);
}

void toggle_rates(struct ui *ui, long unused)
{
	(void)unused;
	if (!place_lengths_differ(ui)) {
		ui_tell(ui, UI_NEWS,
			"B applies to a baseline (b) and a window of different lengths.");
		return;
	}
	ui->rates_toggled = !ui->rates_toggled;
	ui->stale = true;
}
