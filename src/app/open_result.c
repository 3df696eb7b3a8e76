#include "open_result.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "imported_result.h"
#include "log.h"
#include "samptop/base/clock.h"
#include "samptop/base/job_queue.h"
#include "samptop/import/import.h"
#include "samptop/store/folder.h"

#define PROGRESS_PERIOD_NS (250 * NS_PER_MS)
/* Intervals that are unpacked, and wait for the visitor. */
enum { MAX_READ_AHEAD = 24 };

/* Unpacking a result takes about as long as adding it up, so the visitor has its own thread. */
struct read_ahead {
	struct open_result *opened;
	interval_visitor *visit;
	void *context;
	struct job_queue *visitor;
	atomic_bool ended;
	uint64_t read_ns, length_ns;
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

	walk->read_ns += interval->end_ns - interval->start_ns;
	if (now_ns >= opened->next_progress_ns) {
		opened->next_progress_ns = now_ns + PROGRESS_PERIOD_NS;
		log_progress("reading %s: %.0f%%", opened->name,
			     100.0 * (double)MIN(walk->read_ns, walk->length_ns) /
				     (double)walk->length_ns);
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
	walk.length_ns = result_set_length(walk.opened->set, span);
	walk.visitor = job_queue_new("samptop-query", MAX_READ_AHEAD, &walk);
	proxy->inner->ops->each(proxy->inner, span, visit_with_progress, &walk);
	job_queue_free(walk.visitor);
}

static bool add_imported(struct open_result *opened, const struct options *options,
			 const char *argument, struct error *err)
{
	struct imported_result imported;

	if (!imported_result_make(&imported, options, argument, err))
		return false;
	AUTO_FREE char *path = str_format("/proc/self/fd/%d", imported.fd);

	opened->name = text_safe(argument);
	result_set_add(opened->set, opened->name, path, imported.fd);
	return check_not_the_input(options->output, argument, err);
}

static bool add_saved(struct open_result *opened, const struct options *options,
		      const char *argument, struct error *err)
{
	/* A file needs no results folder, so the lack of one must not stand in its way. */
	AUTO_FREE char *folder = folder_default(argument ? NULL : err);
	AUTO(result_places_deinit) struct result_places places = { 0 };

	if ((!folder && !argument) ||
	    !folder_find_all(folder ? folder : ".", options->activity, argument, &places, err))
		return false;
	opened->name = text_safe(places.count > 1 ? argument : places.items[0].name);
	vec_each (place, &places) {
		if (!check_not_the_input(options->output, place->path, err))
			return false;
		result_set_add(opened->set, place->name, place->path, -1);
	}
	return true;
}

static bool open_all(struct open_result *opened, const struct options *options,
		     const char *const *arguments, size_t count, struct error *err)
{
	*opened = (struct open_result){ .set = result_set_new(), .asked = SPAN_ALL };
	for (size_t i = 0; i < count; i++) {
		const char *argument = arguments[i];
		bool is_recording =
			argument && (strcmp(argument, "-") == 0 || import_recognizes(argument));

		free(TAKE(opened->name));
		if (!(is_recording ? add_imported : add_saved)(opened, options, argument, err))
			return false;
	}
	if (!result_set_finish(opened->set, err))
		return false;
	if (count > 1) {
		free(opened->name);
		opened->name = str_format("the sum of %zu results", result_set_count(opened->set));
	}
	opened->next_progress_ns = clock_ns(CLOCK_MONOTONIC) + PROGRESS_PERIOD_NS;
	timeline_proxy_init(&opened->proxy, result_set_timeline(opened->set), each);
	return true;
}

bool open_result_init(struct open_result *opened, const struct options *options,
		      const char *argument, struct error *err)
{
	return open_all(opened, options, &argument, 1, err);
}

bool open_result_init_all(struct open_result *opened, const struct options *options,
			  struct error *err)
{
	const struct strlist *arguments = &options->arguments;

	return arguments->count ? open_all(opened, options, (const char *const *)arguments->items,
					   arguments->count, err)
				: open_result_init(opened, options, NULL, err);
}

void open_result_close(struct open_result *opened)
{
	result_set_free(TAKE(opened->set));
	free(TAKE(opened->name));
}

void open_result_deinit(struct open_result *opened)
{
	AUTO(strlist_deinit) struct strlist warnings = { 0 };

	if (opened->proxy.inner)
		result_set_warnings(opened->set, &warnings);
	log_progress_end();
	vec_each (warning, &warnings)
		log_message("warning: %s", *warning);
	if (opened->lost)
		log_message(
			"warning: %llu samples were lost in %s. Estimates allow for that; Samples and Events do not",
			(unsigned long long)opened->lost, opened->name);
	open_result_close(opened);
}

bool check_not_the_input(const char *output, const char *input, struct error *err)
{
	struct stat a, b;

	return !output || stat(output, &a) < 0 ||
	       stat(strcmp(input, "-") == 0 ? "/dev/stdin" : input, &b) < 0 ||
	       !S_ISREG(a.st_mode) || a.st_dev != b.st_dev || a.st_ino != b.st_ino ||
	       error_usage(err, "%s is the result itself; give -o another name", output);
}

bool open_result_span(struct open_result *opened, const struct options *options, struct span *span,
		      struct error *err)
{
	if (!time_range_span(&options->range, opened->proxy.inner, opened->name, span, err))
		return false;
	opened->asked = *span;
	return true;
}
