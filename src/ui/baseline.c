#include "baseline.h"

#define BASELINE_MAX_BYTES ((size_t)128 << 20)

static bool keep(void *context, struct interval *interval)
{
	struct baseline *baseline = context;
	size_t count = baseline->names.count;

	if (!count || baseline->names.items[count - 1] != interval->names)
		vec_push(&baseline->names, names_ref(interval->names));
	history_append(baseline->history, interval);
	baseline->problem =
		history_bytes(baseline->history) > BASELINE_MAX_BYTES
			? "This window is too big to keep as a baseline. Shorten it with -, "
			  "or save it with s and use samptop diff."
			: NULL;
	return !baseline->problem && !atomic_load(&baseline->job.cancelled);
}

static void run(struct worker_job *job)
{
	struct baseline *baseline = (struct baseline *)job;

	baseline->problem = "This window has no samples to compare with.";
	baseline->source->ops->each(baseline->source, baseline->span, keep, baseline);
}

static void destroy(struct worker_job *job)
{
	struct baseline *baseline = (struct baseline *)job;

	vec_each (names, &baseline->names)
		names_unref(*names);
	vec_deinit(&baseline->names);
	history_free(baseline->history);
	free(baseline->title);
	free(baseline);
}

struct baseline *baseline_new(struct timeline *source, struct span span, const char *title,
			      bool whole)
{
	struct baseline *baseline = mem_new(1, sizeof *baseline);

	/* The history's own limit is out of reach, as it would drop intervals without a word. */
	*baseline =
		(struct baseline){ { run, destroy },
				   source,
				   span,
				   str_dup(title),
				   .whole = whole,
				   history_new(&source->run, UINT64_MAX, 2 * BASELINE_MAX_BYTES) };
	return baseline;
}
