#include "open_result.h"

#include <string.h>
#include <sys/stat.h>

#include "imported_result.h"
#include "log.h"
#include "samptop/base/clock.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/units.h"
#include "samptop/import/import.h"

#define PROGRESS_PERIOD_NS (250 * NS_PER_MS)
/* Intervals that are unpacked, and wait for the visitor. */
enum { MAX_READ_AHEAD = 24 };

static struct span extent(const struct open_result *opened)
{
	return opened->proxy.inner->ops->extent(opened->proxy.inner);
}

/* Unpacking a result takes about as long as adding it up, so the visitor has its own thread. */
struct read_ahead {
	struct open_result *opened;
	interval_visitor *visit;
	void *context;
	struct job_queue *visitor;
	atomic_bool ended;
};

static void visit_job(void *context, void *interval)
{
	struct read_ahead *walk = context;

	if (!walk->ended && !walk->visit(walk->context, interval))
		walk->ended = true;
	interval_unref(interval);
}

static bool visit_with_progress(void *context, struct interval *interval)
{
	struct read_ahead *walk = context;
	struct open_result *opened = walk->opened;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns >= opened->next_progress_ns) {
		struct span whole = extent(opened);

		opened->next_progress_ns = now_ns + PROGRESS_PERIOD_NS;
		log_progress("reading %s: %.0f%%", opened->place.name,
			     100.0 * (double)(interval->end_ns - whole.from_ns) /
				     (double)(whole.to_ns - whole.from_ns));
	}
	if (span_holds(opened->asked, interval->start_ns, interval->end_ns))
		opened->lost += interval_lost(interval);
	job_queue_add(walk->visitor, visit_job, interval_ref(interval));
	return !walk->ended;
}

static void each(struct timeline_proxy *proxy, struct span span, interval_visitor *visit,
		 void *context)
{
	struct read_ahead walk = { (struct open_result *)proxy, visit, context };

	walk.opened->lost = 0;
	walk.visitor = job_queue_new("samptop-query", MAX_READ_AHEAD, &walk);
	proxy->inner->ops->each(proxy->inner, span, visit_with_progress, &walk);
	job_queue_free(walk.visitor);
}

static struct result *open_imported(struct result_place *place, const struct options *options,
				    const char *argument, struct error *err)
{
	struct imported_result imported;

	*place = (struct result_place){ text_safe(argument), str_dup(argument) };
	if (!imported_result_make(&imported, options, argument, err))
		return NULL;
	AUTO_CLOSE int fd = imported.fd;
	AUTO_FREE char *path = str_format("/proc/self/fd/%d", fd);

	return result_open(path, err);
}

static struct result *open_saved(struct result_place *place, const struct options *options,
				 const char *argument, struct error *err)
{
	/* A file needs no results folder, so the lack of one must not stand in its way. */
	AUTO_FREE char *folder = folder_default(argument ? NULL : err);

	if ((!folder && !argument) ||
	    !folder_find(folder ? folder : ".", options->activity, argument, place, err))
		return NULL;
	return result_open(place->path, err);
}

bool open_result_init(struct open_result *opened, const struct options *options,
		      const char *argument, struct error *err)
{
	bool is_recording = argument && (strcmp(argument, "-") == 0 || import_recognizes(argument));

	*opened = (struct open_result){ .asked = SPAN_ALL };
	opened->result =
		(is_recording ? open_imported : open_saved)(&opened->place, options, argument, err);
	opened->next_progress_ns = clock_ns(CLOCK_MONOTONIC) + PROGRESS_PERIOD_NS;
	if (opened->result)
		timeline_proxy_init(&opened->proxy, result_timeline(opened->result), each);
	return opened->result;
}

void open_result_close(struct open_result *opened)
{
	result_free(TAKE(opened->result));
	result_place_deinit(&opened->place);
}

void open_result_deinit(struct open_result *opened)
{
	AUTO_FREE char *warning = opened->result ? result_warning(opened->result) : NULL;

	log_progress_end();
	if (warning)
		log_message("warning: %s", warning);
	if (opened->lost)
		log_message(
			"warning: %llu samples were lost in %s. Estimates allow for that; Samples and Events do not",
			(unsigned long long)opened->lost, opened->place.name);
	open_result_close(opened);
}

bool check_not_the_input(const char *output, const char *input, struct error *err)
{
	struct stat a, b;

	return stat(output, &a) < 0 ||
	       stat(strcmp(input, "-") == 0 ? "/dev/stdin" : input, &b) < 0 ||
	       !S_ISREG(a.st_mode) || a.st_dev != b.st_dev || a.st_ino != b.st_ino ||
	       error_usage(err, "%s is the result itself; give -o another name", output);
}

static bool has_intervals(struct open_result *opened, struct span span)
{
	struct interval_header_list found = { 0 };

	opened->proxy.inner->ops->headers(opened->proxy.inner, span, &found);
	free(found.items);
	return found.count;
}

bool open_result_span(struct open_result *opened, const struct options *options, struct span *span,
		      struct error *err)
{
	struct span whole = extent(opened), asked = options->span;
	uint64_t length_ns = whole.to_ns - whole.from_ns;
	AUTO_FREE char *length = units_format_time(length_ns);

	if (asked.from_ns >= length_ns)
		return error_usage(err, "--from is past the end: %s is %s long", opened->place.name,
				   length);
	span->from_ns = whole.from_ns + asked.from_ns;
	span->to_ns = asked.to_ns < length_ns ? whole.from_ns + asked.to_ns : UINT64_MAX;
	opened->asked = *span;
	return (!asked.from_ns && asked.to_ns >= length_ns) || has_intervals(opened, *span) ||
	       error_usage(
		       err,
		       "--from and --to take whole intervals, of up to a second each, and %s has none there; widen the span",
		       opened->place.name);
}
