#include "samptop/query/time_range.h"

#include <sys/param.h>

#include "samptop/base/clock.h"
#include "samptop/base/units.h"

/* A time of day for --from is the last such that has samples after it. One before them all is the
 * next day's if that is nearer, and so is past the end. */
static uint64_t find_from(const struct moment *from, struct span whole)
{
	if (from->kind == MOMENT_NONE || from->kind == MOMENT_ELAPSED)
		return whole.from_ns + from->elapsed_ns;
	uint64_t before_ns = moment_before(from, whole.to_ns - 1);
	uint64_t after_ns = moment_after(from, whole.to_ns - 1);

	return before_ns < whole.from_ns && after_ns - whole.to_ns < whole.from_ns - before_ns
		       ? after_ns
		       : before_ns;
}

/* A time of day for --to is the first such after --from; alone, it is found like that. */
static uint64_t find_to(const struct time_range *range, struct span whole, uint64_t from_ns)
{
	if (range->to.kind == MOMENT_NONE)
		return UINT64_MAX;
	return range->to.kind == MOMENT_TIME_OF_DAY && range->from.kind != MOMENT_NONE
		       ? moment_after(&range->to, from_ns)
		       : find_from(&range->to, whole);
}

static bool stop_at_first(void *found, struct interval *interval)
{
	(void)interval;
	*(bool *)found = true;
	return false;
}

static bool refuse(const struct time_range *range, const char *name, struct span whole,
		   struct span asked, struct error *err)
{
	AUTO_FREE char *length = units_format_time(span_length(whole));
	AUTO_FREE char *first = units_format_date(whole.from_ns);
	AUTO_FREE char *last = units_format_date(whole.to_ns);
	AUTO_FREE char *from = units_format_date(asked.from_ns);
	AUTO_FREE char *to = units_format_date(MIN(asked.to_ns, whole.to_ns));

	if (asked.from_ns >= whole.to_ns && range->from.kind == MOMENT_ELAPSED)
		return error_usage(err, "--from is past the end: %s is %s long", name, length);
	if (asked.from_ns >= whole.to_ns || asked.to_ns <= whole.from_ns)
		return error_usage(err, "%s: %s lasts from %s to %s",
				   asked.from_ns >= whole.to_ns ? "--from is past the end"
								: "--to is before the start",
				   name, first, last);
	if (asked.from_ns >= asked.to_ns)
		return error_usage(err, "--from must be less than --to");
	if (span_length(asked) > NS_PER_S)
		return error_usage(err, "%s has a gap from %s to %s; widen the span", name, from,
				   to);
	return error_usage(
		err,
		"--from and --to take whole intervals, of up to a second each, and %s has none there; widen the span",
		name);
}

bool time_range_span(const struct time_range *range, struct timeline *timeline, const char *name,
		     struct span *span, struct error *err)
{
	uint64_t origin_ns = timeline->run.start_unix_ns;
	struct span extent = timeline->ops->extent(timeline), asked;
	/* On the clock, as `asked` is. */
	struct span whole = { origin_ns + extent.from_ns, origin_ns + extent.to_ns };
	bool found = false;

	*span = SPAN_ALL;
	if (!range->from.kind && !range->to.kind)
		return true;
	if (!origin_ns && MAX(range->from.kind, range->to.kind) > MOMENT_ELAPSED)
		return error_usage(
			err,
			"%s does not say when it was recorded; give --from and --to in seconds from its start",
			name);
	asked.from_ns = find_from(&range->from, whole);
	asked.to_ns = find_to(range, whole, asked.from_ns);
	struct span inside = span_common(asked, whole);

	if (span_length(inside)) {
		*span = (struct span){ inside.from_ns - origin_ns, inside.to_ns - origin_ns };
		timeline->ops->each(timeline, *span, stop_at_first, &found);
	}
	return found || refuse(range, name, whole, asked, err);
}
