/* `samptop diff`: compares results. */
#include "commands.h"
#include "reading.h"
#include "tables.h"

struct comparison {
	struct reading *readings;
	struct compared_run *runs;
	size_t count;
};

static void comparison_deinit(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->count; i++)
		reading_deinit(&comparison->readings[i]);
	free(comparison->readings);
	free(comparison->runs);
}

static bool open_all(struct comparison *comparison, const struct options *options,
		     struct error *err)
{
	comparison->count = options->arguments.count;
	comparison->readings = mem_new(comparison->count, sizeof *comparison->readings);
	comparison->runs = mem_new(comparison->count, sizeof *comparison->runs);
	for (size_t i = 0; i < comparison->count; i++) {
		struct reading *reading = &comparison->readings[i];
		struct compared_run *run = &comparison->runs[i];

		if (!reading_open(reading, options, options->arguments.items[i], err) ||
		    !reading_span(reading, options, &run->span, err))
			return false;
		run->timeline = &reading->timeline;
		run->label = reading->place.name;
	}
	return true;
}

int cmd_diff(struct options *options, struct error *err)
{
	AUTO(extra_ratios_deinit) struct extra_ratios ratios = { 0 };
	AUTO(comparison_deinit) struct comparison comparison = { 0 };

	if (!extra_ratios_init(&ratios, options, err) || !open_all(&comparison, options, err))
		return err->kind;
	struct query query = extra_ratios_query(&ratios, options, SPAN_ALL);
	struct table_layout layout = tables_layout(options);

	query.by_name = true;
	if (options->supported_columns)
		tables_print_columns(options, comparison.runs[0].timeline, &query, err);
	else
		tables_print(options,
			     layout_diff(comparison.runs, comparison.count, &query, &layout, err));
	return err->kind;
}
