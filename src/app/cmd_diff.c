/* `samptop diff`: compares results. */
#include "commands.h"
#include "open_result.h"
#include "print.h"
#include "ratios.h"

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

int cmd_diff(struct options *options, struct error *err)
{
	AUTO(extra_ratios_deinit) struct extra_ratios ratios = { 0 };
	AUTO(compared_results_deinit) struct compared_results comparison = { 0 };

	if (!extra_ratios_init(&ratios, options, err) || !open_all(&comparison, options, err))
		return err->kind;
	struct query query = extra_ratios_query(&ratios, options, SPAN_ALL);
	struct table_layout layout = options_layout(options);

	query.by_name = true;
	if (options->supported_columns)
		print_supported_columns(options, comparison.runs[0].timeline, &query, err);
	else
		print_table(options,
			    layout_diff(comparison.runs, comparison.count, &query, &layout, err));
	return err->kind;
}
