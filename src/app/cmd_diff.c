/* `samptop diff`: compares results, in a table or in brief, and judges the change. */
#include <sys/param.h>

#include "commands.h"
#include "log.h"
#include "open_result.h"
#include "print.h"
#include "ratios.h"
#include "samptop/present/changes.h"
#include "samptop/store/folder.h"
#include "samptop/store/result.h"

/* The brief form has about so many lines besides its rows. */
enum { STATUS_REGRESSION = 3, OTHER_LINES = 10, LEAST_ROWS = 5 };

struct compared_results {
	struct open_result *results;
	struct compared_run *runs;
	size_t count;
};

static void compared_results_deinit(struct compared_results *comparison)
{
	for (size_t i = 0; i < comparison->count; i++)
		open_result_deinit(&comparison->results[i]);
	free(comparison->results);
	free(comparison->runs);
}

static bool open_all(struct compared_results *comparison, const struct options *options,
		     struct error *err)
{
	comparison->count = options->arguments.count;
	comparison->results = mem_new(comparison->count, sizeof *comparison->results);
	comparison->runs = mem_new(comparison->count, sizeof *comparison->runs);
	for (size_t i = 0; i < comparison->count; i++) {
		struct open_result *opened = &comparison->results[i];
		struct compared_run *run = &comparison->runs[i];

		if (!open_result_init(opened, options, options->arguments.items[i], err) ||
		    !open_result_span(opened, options, &run->span, err))
			return false;
		run->timeline = &opened->proxy.timeline;
		run->label = opened->name;
	}
	return true;
}

static bool print_full_table(const struct options *options, struct error *err)
{
	AUTO(extra_ratios_deinit) struct extra_ratios ratios = { 0 };
	AUTO(compared_results_deinit) struct compared_results comparison = { 0 };

	if (!extra_ratios_init(&ratios, options, err) || !open_all(&comparison, options, err))
		return false;
	struct query query = extra_ratios_query(&ratios, options, SPAN_ALL);
	struct table_layout layout = options_layout(options);

	query.by_name = true;
	if (options->supported_columns)
		print_supported_columns(options, comparison.runs[0].timeline, &query, err);
	else
		print_table(options,
			    layout_diff(comparison.runs, comparison.count, &query, &layout, err));
	return !err->kind;
}

static bool add_run(struct repeats *repeats, enum repeats_side side, const struct options *options,
		    const char *argument, struct error *err)
{
	AUTO(open_result_deinit) struct open_result opened = { 0 };
	struct span span;

	return open_result_init(&opened, options, argument, err) &&
	       open_result_span(&opened, options, &span, err) &&
	       repeats_add(repeats, side, &opened.proxy.timeline, span, err);
}

/* Each result of an activity is a run. A series that was rotated is one, with all its parts. */
static bool add_side(struct repeats *repeats, enum repeats_side side, const struct options *options,
		     struct error *err)
{
	const char *argument = options->arguments.items[side];
	AUTO(result_places_deinit) struct result_places places = { 0 };
	AUTO(result_info_deinit) struct result_info first = { 0 };
	AUTO_FREE char *folder = folder_default(NULL);

	if (!folder || !folder_find_all(folder, NULL, argument, &places, NULL) ||
	    places.count == 1 ||
	    (result_describe(places.items[0].path, &first, NULL) && first.marks & RESULT_ROTATING))
		return add_run(repeats, side, options, argument, err);
	vec_each (place, &places)
		if (!add_run(repeats, side, options, place->name, err))
			return false;
	return true;
}

static void print_changes(const struct repeats *repeats, const struct options *options)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	struct winsize size = page_size();
	size_t room = (size_t)MAX(size.ws_row - OTHER_LINES, LEAST_ROWS);

	changes_describe(repeats, options->layout.limit ? options->layout.limit : room, size.ws_col,
			 &lines);
	vec_each (line, &lines)
		puts(*line);
}

int cmd_diff(struct options *options, struct error *err)
{
	bool brief = options_is_brief(options);

	if (!brief && (!print_full_table(options, err) || !options->judges))
		return err->kind;
	struct query query = options_query(options, SPAN_ALL);
	AUTO(repeats_cleanup)
	struct repeats *repeats = repeats_new(&query, options->layout.per_second);
	AUTO_FREE char *text = NULL;

	if (!add_side(repeats, SIDE_OLD, options, err) ||
	    !add_side(repeats, SIDE_NEW, options, err))
		return err->kind;
	repeats_finish(repeats);
	if (brief)
		print_changes(repeats, options);
	if (!options->judges)
		return 0;
	enum change_verdict verdict = changes_judge(repeats, options->fail_above, &text);

	if (brief)
		printf("\n%s\n", text);
	else
		log_message("%s", text);
	return verdict == CHANGE_REGRESSION ? STATUS_REGRESSION : 0;
}
