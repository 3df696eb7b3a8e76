#include "window.h"

#include <string.h>
#include <sys/param.h>

#include "samptop/base/units.h"
#include "time_text.h"

void window_deinit(struct window *window)
{
	vec_deinit(&window->headers);
}

struct span window_extent(const struct window *window)
{
	const struct interval_header_list *list = &window->headers;

	if (!list->count)
		return (struct span){ 0 };
	return (struct span){ list->items[0].start_ns, list->items[list->count - 1].end_ns };
}

size_t window_find(const struct window *window, uint64_t time_ns)
{
	size_t low = 0, high = window->headers.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct interval_header *header = &window->headers.items[middle];

		if (span_holds((struct span){ 0, time_ns }, header->start_ns, header->end_ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool window_update(struct window *window, struct timeline *timeline)
{
	struct interval_header_list *list = &window->headers;
	struct span extent = timeline->ops->extent(timeline);
	uint64_t known_ns = window_extent(window).to_ns;
	size_t gone = window_find(window, extent.from_ns);

	if (gone) {
		list->count -= gone;
		memmove(list->items, list->items + gone, list->count * sizeof *list->items);
	}
	if (extent.to_ns <= known_ns)
		return false;
	timeline->ops->headers(timeline, (struct span){ known_ns, UINT64_MAX }, list);
	return true;
}

struct span window_span(const struct window *window)
{
	struct span extent = window_extent(window);
	uint64_t length_ns = MIN(window->length_ns, span_length(extent));
	uint64_t end_ns = MIN(window->end_ns, extent.to_ns);

	/* One that was held before the timeline was as long as it must not grow with that. */
	if (end_ns <= extent.from_ns)
		end_ns = extent.from_ns + length_ns;
	return (struct span){ end_ns - MIN(length_ns, end_ns - extent.from_ns), end_ns };
}

bool window_is_whole(const struct window *window)
{
	return span_equal(window_span(window), window_extent(window));
}

const struct plan *window_plan(const struct window *window)
{
	for (size_t i = window_find(window, window_span(window).to_ns); i-- > 0;)
		if (window->headers.items[i].plan)
			return window->headers.items[i].plan;
	return NULL;
}

double window_stack_share(const struct window *window)
{
	struct span span = window_span(window);
	size_t end = window_find(window, span.to_ns);
	uint64_t all_ns = 0, stacks_ns = 0;

	for (size_t i = window_find(window, span.from_ns); i < end; i++) {
		const struct interval_header *header = &window->headers.items[i];

		all_ns += header->end_ns - header->start_ns;
		if (header->plan && header->plan->stacks)
			stacks_ns += header->end_ns - header->start_ns;
	}
	return (double)stacks_ns / (double)MAX(all_ns, 1);
}

void window_to_end(struct window *window)
{
	window->end_ns = window_extent(window).to_ns;
}

void window_seek(struct window *window, plan_test *test, const char *name, uint64_t most_ns)
{
	struct span found = { 0 };

	vec_each (header, &window->headers) {
		bool passes = header->plan && test(header->plan, name);

		if (found.to_ns && (!passes || span_length(found) >= most_ns))
			break;
		if (passes)
			found = (struct span){ found.to_ns ? found.from_ns : header->start_ns,
					       header->end_ns };
	}
	if (!found.to_ns)
		return;
	window->end_ns = found.to_ns;
	window->length_ns = span_length(found);
}

static void end_at(struct window *window, int64_t end_ns)
{
	struct span extent = window_extent(window);

	end_ns = MAX(end_ns, (int64_t)(extent.from_ns + window->length_ns));
	window->end_ns = MIN((uint64_t)end_ns, extent.to_ns);
	window->following = false;
}

void window_shift(struct window *window, int64_t step_ns)
{
	end_at(window, (int64_t)window_span(window).to_ns + step_ns);
}

void window_centre(struct window *window, uint64_t time_ns)
{
	end_at(window, (int64_t)(time_ns + window->length_ns / 2));
}

uint64_t round_length(uint64_t least_ns)
{
	static const unsigned seconds[] = { 1,   2,   5,    10,   20,   30,   60,    120,
					    300, 600, 1200, 1800, 3600, 7200, 21600, 43200 };
	uint64_t length_ns = DAY_S * NS_PER_S;

	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++)
		if (seconds[i] * NS_PER_S >= least_ns)
			return seconds[i] * NS_PER_S;
	return (least_ns + length_ns - 1) / length_ns * length_ns;
}

void window_resize(struct window *window, int direction)
{
	uint64_t shorter_ns = NS_PER_S;

	while (round_length(shorter_ns + 1) < window->length_ns)
		shorter_ns = round_length(shorter_ns + 1);
	window->length_ns = direction > 0 ? round_length(window->length_ns + 1) : shorter_ns;
	if (!window->following)
		window_shift(window, 0);
}

uint64_t window_peak(const struct window *window)
{
	const struct interval_header *items = window->headers.items;
	uint64_t busy_ns = 0, most_ns = 0, peak_ns = 0;

	for (size_t first = 0, last = 0; last < window->headers.count; last++) {
		uint64_t end_ns = items[last].end_ns;
		struct span span = { end_ns - MIN(window->length_ns, end_ns), end_ns };

		busy_ns += items[last].selected_ns;
		while (first < last &&
		       !span_holds(span, items[first].start_ns, items[first].end_ns))
			busy_ns -= items[first++].selected_ns;
		if (busy_ns >= most_ns) {
			most_ns = busy_ns;
			peak_ns = span.from_ns + span_length(span) / 2;
		}
	}
	return peak_ns;
}

/* The time from the latest moment with that reading of the clock until a run's `end_ns`. */
static bool parse_clock(const char *text, uint64_t start_unix_ns, uint64_t end_ns, uint64_t *ago_ns)
{
	time_t now = (time_t)((start_unix_ns + end_ns) / NS_PER_S);
	struct tm then = clock_reading(start_unix_ns, end_ns);

	then.tm_sec = 0;
	then.tm_isdst = -1;
	const char *rest = strptime(text, "%H:%M", &then);

	if (rest && *rest)
		rest = strptime(rest, ":%S", &then);
	if (!rest || *rest)
		return false;
	time_t seconds = now - (start_unix_ns ? mktime : timegm)(&then);

	*ago_ns = (uint64_t)(seconds < 0 ? seconds + DAY_S : seconds) * NS_PER_S;
	return true;
}

bool window_parse_time(const struct window *window, uint64_t start_unix_ns, const char *text,
		       uint64_t *time_ns, struct error *err)
{
	struct span extent = window_extent(window);
	bool on_clock = strchr(text, ':');
	char from[TIME_TEXT_SIZE], to[TIME_TEXT_SIZE];
	uint64_t offset_ns = 0;

	if (on_clock ? !parse_clock(text, start_unix_ns, extent.to_ns, &offset_ns)
		     : !units_parse_time(text + (*text == '-' || *text == '+'), &offset_ns, NULL))
		return error_usage(err, "That is no time. Try -20s, -1m30s, +90s or 14:02:31.");
	if (offset_ns > span_length(extent) + NS_PER_S)
		return error_usage(err, "There are samples only from %s to %s.",
				   clock_text(from, start_unix_ns, extent.from_ns),
				   clock_text(to, start_unix_ns, extent.to_ns));
	uint64_t within_ns = MIN(offset_ns, span_length(extent));

	*time_ns = on_clock || *text == '-' ? extent.to_ns - within_ns : extent.from_ns + within_ns;
	return true;
}
