#include "reading.h"

#include "samptop/base/clock.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/units.h"
#include "say.h"

#define PROGRESS_PERIOD_NS (250 * NS_PER_MS)
/* Intervals that are unpacked, and wait for the visitor. A query takes 16 at a time. */
enum { READ_AHEAD = 24 };

/* The timeline is the first member. */
static struct timeline *inner(struct timeline *timeline)
{
	return result_timeline(((struct reading *)timeline)->result);
}

static struct span extent(struct timeline *timeline)
{
	return inner(timeline)->ops->extent(inner(timeline));
}

static void headers(struct timeline *timeline, struct span span, struct interval_header_list *out)
{
	inner(timeline)->ops->headers(inner(timeline), span, out);
}

static void plans(struct timeline *timeline, struct plan_list *out)
{
	inner(timeline)->ops->plans(inner(timeline), out);
}

/* Unpacking a result takes about as long as adding it up, so the visitor has its own thread. */
struct walk {
	struct reading *reading;
	interval_visitor *visit;
	void *context;
	struct job_queue *visitor;
	atomic_bool ended;
};

static void visit_job(void *context, void *interval)
{
	struct walk *walk = context;

	if (!walk->ended && !walk->visit(walk->context, interval))
		walk->ended = true;
	interval_unref(interval);
}

static bool visit_with_progress(void *context, struct interval *interval)
{
	struct walk *walk = context;
	struct reading *reading = walk->reading;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns >= reading->next_progress_ns) {
		struct span whole = extent(&reading->timeline);

		reading->next_progress_ns = now_ns + PROGRESS_PERIOD_NS;
		say_progress("reading %s: %.0f%%", reading->place.name,
			     100.0 * (double)(interval->end_ns - whole.from_ns) /
				     (double)(whole.to_ns - whole.from_ns));
	}
	if (span_holds(reading->asked, interval->start_ns, interval->end_ns))
		reading->lost += interval_lost(interval);
	interval_origins(interval);
	job_queue_add(walk->visitor, visit_job, interval_ref(interval));
	return !walk->ended;
}

static void each(struct timeline *timeline, struct span span, interval_visitor *visit,
		 void *context)
{
	struct walk walk = { (struct reading *)timeline, visit, context };

	walk.reading->lost = 0;
	walk.visitor = job_queue_new("samptop-query", READ_AHEAD, &walk);
	inner(timeline)->ops->each(inner(timeline), span, visit_with_progress, &walk);
	job_queue_free(walk.visitor);
}

bool reading_open(struct reading *reading, const struct options *options, const char *argument,
		  struct error *err)
{
	static const struct timeline_ops ops = { extent, each, headers, plans };
	/* A file needs no results folder, so the lack of one must not stand in its way. */
	AUTO_FREE char *folder = folder_default(argument ? NULL : err);

	*reading = (struct reading){ .next_progress_ns =
					     clock_ns(CLOCK_MONOTONIC) + PROGRESS_PERIOD_NS,
				     .asked = SPAN_ALL };
	if (!folder && !argument)
		return false;
	if (!folder_find(folder ? folder : ".", options->activity, argument, &reading->place, err))
		return false;
	reading->result = result_open(reading->place.path, err);
	if (reading->result)
		reading->timeline =
			(struct timeline){ &ops, result_timeline(reading->result)->run };
	return reading->result;
}

void reading_close(struct reading *reading)
{
	result_free(TAKE(reading->result));
	result_place_deinit(&reading->place);
}

void reading_deinit(struct reading *reading)
{
	AUTO_FREE char *warning = reading->result ? result_warning(reading->result) : NULL;

	say_progress_end();
	if (warning)
		say("warning: %s", warning);
	if (reading->lost)
		say("warning: %llu samples were lost in %s. Estimates allow for that; Samples and Events do not",
		    (unsigned long long)reading->lost, reading->place.name);
	reading_close(reading);
}

bool reading_span(struct reading *reading, const struct options *options, struct span *span,
		  struct error *err)
{
	struct span whole = extent(&reading->timeline), asked = options->span;
	uint64_t length_ns = whole.to_ns - whole.from_ns;
	AUTO_FREE char *length = units_format_time(length_ns);

	if (asked.from_ns >= length_ns)
		return error_usage(err, "--from is past the end: %s is %s long",
				   reading->place.name, length);
	span->from_ns = whole.from_ns + asked.from_ns;
	span->to_ns = asked.to_ns < length_ns ? whole.from_ns + asked.to_ns : UINT64_MAX;
	reading->asked = *span;
	return true;
}
