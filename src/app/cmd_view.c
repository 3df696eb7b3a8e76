/* `samptop view`: prints a result as a table. */
#include "commands.h"
#include "reading.h"
#include "tables.h"

int cmd_view(struct options *options, struct error *err)
{
	AUTO(extra_ratios_deinit) struct extra_ratios ratios = { 0 };
	AUTO(reading_deinit) struct reading reading = { 0 };
	struct span span;

	if (!extra_ratios_init(&ratios, options, err) ||
	    !reading_open(&reading, options, result_argument(options), err) ||
	    !reading_span(&reading, options, &span, err))
		return err->kind;
	struct query query = extra_ratios_query(&ratios, options, span);
	struct table_layout layout = tables_layout(options);

	query.share_of_run = true;
	if (options->supported_columns)
		tables_print_columns(options, &reading.timeline, &query, err);
	else
		tables_print(options, layout_view(&reading.timeline, &query, &layout, err));
	return err->kind;
}
