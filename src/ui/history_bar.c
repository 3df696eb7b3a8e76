#include "history_bar.h"

#include <float.h>
#include <string.h>

#include "time_keys.h"
#include "time_text.h"

/* A quieter run is not drawn at full height. In CPUs. */
#define LEAST_SCALE 0.25
/* A spike is so many times as high as its neighbours. */
#define SPIKE 1.2

/* The time of column `i` is from `from_ns + i * step_ns`, which may be before the run. */
struct time_axis {
	int64_t from_ns, step_ns;
	int columns;
};

/* Live, a column is a second, or as much more as keeps the window in view. */
static struct time_axis make_axis(const struct screen *screen, int columns)
{
	struct span extent = window_extent(&screen->window);

	if (!screen->options.live)
		return (struct time_axis){ (int64_t)extent.from_ns,
					   (int64_t)(span_length(extent) / columns + 1), columns };
	uint64_t step_ns =
		round_length((extent.to_ns - window_span(&screen->window).from_ns) / columns);
	/* Longer columns end on round times, so that their heights hold as they move. */
	uint64_t end_ns = step_ns > NS_PER_S ? roundup(extent.to_ns, step_ns) : extent.to_ns;

	return (struct time_axis){ (int64_t)end_ns - (int64_t)step_ns * columns, (int64_t)step_ns,
				   columns };
}

/* The CPUs in use in a column's busiest interval, so that no spike is averaged away. */
static double busiest(const struct window *window, int64_t from_ns, int64_t to_ns)
{
	size_t first = window_find(window, MAX(from_ns, 0)),
	       end = window_find(window, MAX(to_ns, 0));
	int64_t middle_ns = from_ns + (to_ns - from_ns) / 2;
	double most = 0;

	for (size_t i = first - (first > 0); i < MIN(end + 1, window->headers.count); i++) {
		const struct interval_header *header = &window->headers.items[i];
		bool covers = (int64_t)header->start_ns <= middle_ns &&
			      middle_ns < (int64_t)header->end_ns;

		if (covers || (i >= first && i < end))
			most = MAX(most, (double)header->selected_ns /
						 (double)MAX(header->end_ns - header->start_ns, 1));
	}
	return most;
}

/* An idle time is blank, so one that was not recorded must not be. A gap within a column is a cut,
 * unless that would hide a spike. NULL for a plain bar. */
static const char *gap_mark(const struct screen *screen, const struct time_axis *axis,
			    const double *heights, int column)
{
	uint64_t step_ns = (uint64_t)axis->step_ns, from_ns = axis->from_ns + column * step_ns;
	uint64_t recorded_ns =
		window_recorded_ns(&screen->window, (struct span){ from_ns, from_ns + step_ns });
	double before = column ? heights[column - 1] : 0;
	double after = column + 1 < axis->columns ? heights[column + 1] : 0;

	if (!recorded_ns)
		return screen->canvas.unicode ? "╌" : "-";
	if (step_ns - recorded_ns > NS_PER_S && before > 0 && after > 0 &&
	    heights[column] <= SPIKE * MAX(before, after))
		return screen->canvas.unicode ? "╎" : "|";
	return NULL;
}

static int column_of(const struct time_axis *axis, uint64_t time_ns)
{
	int64_t column = ((int64_t)time_ns - axis->from_ns + axis->step_ns / 2) / axis->step_ns;

	return (int)MIN(MAX(column, 0), axis->columns);
}

static void draw_columns(struct screen *screen, const struct time_axis *axis,
			 struct row_writer *out)
{
	AUTO_FREE double *heights = mem_new(axis->columns, sizeof *heights);
	struct span span = window_span(&screen->window);
	int first = MIN(column_of(axis, span.from_ns), axis->columns - 1);
	int end = MAX(column_of(axis, span.to_ns), first + 1);
	const struct plan *plan = window_plan(&screen->window);
	/* Without a timer, the heights are those of some other event. */
	double scale = plan && !plan_has_timer(plan) ? DBL_MIN : LEAST_SCALE;

	for (int i = 0; i < axis->columns; i++) {
		int64_t from_ns = axis->from_ns + i * axis->step_ns;

		heights[i] = busiest(&screen->window, from_ns, from_ns + axis->step_ns);
		scale = MAX(scale, heights[i]);
	}
	for (int i = 0; i < axis->columns; i++) {
		int64_t middle_ns = axis->from_ns + i * axis->step_ns + axis->step_ns / 2;
		const char *gap = screen->options.live ? NULL : gap_mark(screen, axis, heights, i);
		int x = out->x;

		if (i == first)
			writer_text(out, ATTR_STRONG, "[");
		if (gap)
			writer_text(out, ATTR_FAINT, gap);
		else
			writer_text(out, i >= first && i < end ? ATTR_GOOD : ATTR_ACCENT,
				    canvas_bar(&screen->canvas, heights[i] / scale));
		if (i == end - 1)
			writer_text(out, ATTR_STRONG, "]");
		if (middle_ns >= 0)
			screen_on_click(screen, out, x, go_to_time,
					(long)(middle_ns / (int64_t)NS_PER_MS));
	}
}

/* A time of day says too little on a timeline of several days. */
static char *end_text(char out[TIME_TEXT_SIZE], const struct screen *screen, uint64_t time_ns)
{
	struct tm reading = clock_reading(screen->timeline->run.start_unix_ns, time_ns);
	bool days = span_length(window_extent(&screen->window)) > DAY_S * NS_PER_S;

	strftime(out, TIME_TEXT_SIZE, days ? "%b %d" : "%T", &reading);
	return out;
}

void history_bar_draw(struct screen *screen, struct row_writer out)
{
	struct span extent = window_extent(&screen->window);
	struct row_writer label =
		writer_split(&out, screen->options.live ? strlen("-10m30s") : strlen("14:02:31 "));
	char text[TIME_TEXT_SIZE];

	writer_right(&out, ATTR_FAINT,
		     screen->options.live ? "now" : end_text(text, screen, extent.to_ns));
	writer_right(&out, ATTR_PLAIN, " ");
	if (writer_room(&out) < 4)
		return;
	struct time_axis axis = make_axis(screen, writer_room(&out) - 2);

	if (screen->options.live && axis.step_ns == NS_PER_S)
		writer_format(&label, ATTR_FAINT, "-%ds", axis.columns);
	else if (screen->options.live)
		writer_format(&label, ATTR_FAINT, "-%s",
			      duration_text(text, axis.step_ns * axis.columns));
	else
		writer_text(&label, ATTR_FAINT, end_text(text, screen, extent.from_ns));
	draw_columns(screen, &axis, &out);
}
