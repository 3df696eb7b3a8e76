/* `samptop view`: prints a result as a table. */
#include "commands.h"
#include "open_result.h"
#include "print.h"
#include "ratios.h"

int cmd_view(struct options *options, struct error *err)
{
	AUTO(extra_ratios_deinit) struct extra_ratios ratios = { 0 };
	AUTO(open_result_deinit) struct open_result opened = { 0 };
	struct span span;

	if (!extra_ratios_init(&ratios, options, err) ||
	    !open_result_init(&opened, options, result_argument(options), err) ||
	    !open_result_span(&opened, options, &span, err))
		return err->kind;
	struct query query = extra_ratios_query(&ratios, options, span);
	struct table_layout layout = options_layout(options);

	query.share_of_run = true;
	if (options->supported_columns)
		print_supported_columns(options, &opened.timeline, &query, err);
	else
		print_table(options, layout_view(&opened.timeline, &query, &layout, err));
	return err->kind;
}
