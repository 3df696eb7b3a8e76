#include "window.h"

#include <string.h>
#include <sys/param.h>

#include "samptop/base/moment.h"
#include "time_text.h"

/* Four and a half hours of seconds. */
enum { MOST_HEADERS = 16384 };

void window_deinit(struct window *window)
{
	vec_deinit(&window->headers);
	window->known_ns = window->grain_ns = 0;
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

static struct span span_of(const struct interval_header *header)
{
	return (struct span){ header->start_ns, header->end_ns };
}

static double busy_cpus(const struct interval_header *header)
{
	return (double)header->selected_ns / (double)MAX(span_length(span_of(header)), 1);
}

static void add_header(struct window *window, struct interval_header header)
{
	struct interval_header_list *list = &window->headers;
	struct interval_header *last = list->count ? &list->items[list->count - 1] : NULL;

	if (!window->grain_ns || !last || last->plan != header.plan ||
	    last->end_ns < header.start_ns ||
	    last->start_ns / window->grain_ns != header.start_ns / window->grain_ns) {
		vec_push(list, header);
		return;
	}
	double busiest = MAX(busy_cpus(last), busy_cpus(&header));

	last->end_ns = MAX(last->end_ns, header.end_ns);
	last->selected_ns = (uint64_t)MIN(busiest * (double)span_length(span_of(last)), 0x1p62);
}

static void take_header(void *context, const struct interval_header *header)
{
	struct window *window = context;
	struct interval_header_list *list = &window->headers;

	if (list->count == MOST_HEADERS && !window->grain_ns) {
		struct span extent = window->timeline->ops->extent(window->timeline);

		window->grain_ns = round_length(2 * span_length(extent) / MOST_HEADERS);
		list->count = 0;
		for (size_t i = 0; i < MOST_HEADERS; i++)
			add_header(window, list->items[i]);
	}
	add_header(window, *header);
}

bool window_update(struct window *window, struct timeline *timeline)
{
	struct interval_header_list *list = &window->headers;
	struct span extent = timeline->ops->extent(timeline);
	size_t gone = window_find(window, extent.from_ns);

	window->timeline = timeline;
	if (gone) {
		list->count -= gone;
		memmove(list->items, list->items + gone, list->count * sizeof *list->items);
	}
	if (extent.to_ns <= window->known_ns)
		return false;
	timeline_each_header(timeline, (struct span){ window->known_ns, extent.to_ns }, take_header,
			     window);
	window->known_ns = extent.to_ns;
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

/* The indexes of a span's headers. One that was joined counts if the span has any of it. */
static size_t first_in(const struct window *window, struct span span)
{
	size_t first = window_find(window, span.from_ns);

	return first - (window->grain_ns && first &&
			window->headers.items[first - 1].end_ns > span.from_ns);
}

static size_t end_in(const struct window *window, struct span span)
{
	size_t end = window_find(window, span.to_ns);

	return end + (window->grain_ns && end < window->headers.count &&
		      window->headers.items[end].start_ns < span.to_ns);
}

uint64_t window_recorded_ns(const struct window *window, struct span span)
{
	size_t first = first_in(window, span), end = end_in(window, span);
	uint64_t recorded_ns = 0;

	/* The neighbours may reach into it. */
	for (size_t i = first - (first > 0); i < MIN(end + 1, window->headers.count); i++) {
		struct span part = span_common(span, span_of(&window->headers.items[i]));

		recorded_ns += span_length(part);
		span.from_ns = span_length(part) ? part.to_ns : span.from_ns;
	}
	return recorded_ns;
}

const struct plan *window_plan(const struct window *window)
{
	for (size_t i = end_in(window, window_span(window)); i-- > 0;)
		if (window->headers.items[i].plan)
			return window->headers.items[i].plan;
	return NULL;
}

double window_stack_share(const struct window *window)
{
	struct span span = window_span(window);
	size_t end = end_in(window, span);
	uint64_t all_ns = 0, stacks_ns = 0;

	for (size_t i = first_in(window, span); i < end; i++) {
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
	struct span span = window_span(window);
	size_t next = first_in(window, span);

	if (next < end_in(window, span) || !next || next == window->headers.count)
		return;
	const struct interval_header *after = &window->headers.items[next];

	if (after[-1].end_ns < after->start_ns)
		end_at(window, (int64_t)(step_ns > 0 ? after->start_ns + window->length_ns
						     : after[-1].end_ns));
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

struct peak_search {
	uint64_t length_ns;
	/* Those from `first` on are in the stretch that ends with the last. */
	struct interval_header_list recent;
	size_t first;
	uint64_t busy_ns, most_ns, peak_ns;
};

static void slide(void *context, const struct interval_header *header)
{
	struct peak_search *search = context;
	struct interval_header_list *recent = &search->recent;
	struct span span = { header->end_ns - MIN(search->length_ns, header->end_ns),
			     header->end_ns };

	while (search->first < recent->count &&
	       !span_holds(span, recent->items[search->first].start_ns,
			   recent->items[search->first].end_ns))
		search->busy_ns -= recent->items[search->first++].selected_ns;
	if (search->first > recent->count / 2) {
		recent->count -= search->first;
		memmove(recent->items, recent->items + search->first,
			recent->count * sizeof *header);
		search->first = 0;
	}
	vec_push(recent, *header);
	search->busy_ns += header->selected_ns;
	if (search->busy_ns >= search->most_ns) {
		search->most_ns = search->busy_ns;
		search->peak_ns = span.from_ns + span_length(span) / 2;
	}
}

uint64_t window_peak(const struct window *window)
{
	struct peak_search search = { window->length_ns };

	timeline_each_header(window->timeline, window_extent(window), slide, &search);
	vec_deinit(&search.recent);
	return search.peak_ns;
}

/* The time from the last such moment until a run's `end_ns`. One that is later wraps round. */
static uint64_t time_since(const struct moment *moment, uint64_t start_unix_ns, uint64_t end_ns)
{
	const struct tm *clock = &moment->clock;

	if (start_unix_ns)
		return start_unix_ns + end_ns - moment_before(moment, start_unix_ns + end_ns);
	return end_ns -
	       (clock->tm_hour * HOUR_S + clock->tm_min * MINUTE_S + clock->tm_sec) * NS_PER_S;
}

bool window_parse_time(const struct window *window, uint64_t start_unix_ns, const char *text,
		       uint64_t *time_ns, struct error *err)
{
	struct span extent = window_extent(window);
	bool has_sign = *text == '-' || *text == '+';
	char from[TIME_TEXT_SIZE], to[TIME_TEXT_SIZE];
	struct moment moment;

	if (!moment_parse(text + has_sign, &moment, NULL) ||
	    (has_sign && moment.kind != MOMENT_ELAPSED))
		return error_usage(err, "That is no time. Try -20s, -1m30s, +90s or 14:02:31.");
	bool on_clock = moment.kind != MOMENT_ELAPSED;
	uint64_t offset_ns =
		on_clock ? time_since(&moment, start_unix_ns, extent.to_ns) : moment.elapsed_ns;

	if (offset_ns > span_length(extent) + NS_PER_S)
		return error_usage(err, "There are samples only from %s to %s.",
				   clock_text(from, start_unix_ns, extent.from_ns),
				   clock_text(to, start_unix_ns, extent.to_ns));
	uint64_t within_ns = MIN(offset_ns, span_length(extent));

	*time_ns = on_clock || *text == '-' ? extent.to_ns - within_ns : extent.from_ns + within_ns;
	return true;
}
