/* `samptop view`: prints a result as a table. */
#include "commands.h"
#include "log.h"
#include "open_result.h"
#include "print.h"
#include "ratios.h"

/* A table has no room to say why an event's numbers are missing or wrong. */
static void log_event_problems(struct timeline *timeline, struct span span)
{
	AUTO(strlist_deinit) struct strlist logged = { 0 };
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };

	timeline_plans_in(timeline, span, &plans);
	vec_each (plan, &plans) {
		vec_each (event, &(*plan)->events) {
			const char *problem =
				event->flags & EVENT_MISSAMPLED
					? "has samples that do not add up to its count"
					: event->problem;
			AUTO_FREE char *text =
				problem ? str_format("%s %s", event->name, problem) : NULL;

			if (!text || strlist_find(&logged, text) >= 0)
				continue;
			strlist_add(&logged, text);
			log_message("%s", text);
		}
	}
}

int cmd_view(struct options *options, struct error *err)
{
	AUTO(extra_ratios_deinit) struct extra_ratios ratios = { 0 };
	AUTO(open_result_deinit) struct open_result opened = { 0 };
	struct span span;

	if (!extra_ratios_init(&ratios, options, err) ||
	    !open_result_init_all(&opened, options, err) ||
	    !open_result_span(&opened, options, &span, err))
		return err->kind;
	struct query query = extra_ratios_query(&ratios, options, span);
	struct table_layout layout = options_layout(options);

	/* A minute of an activity must not cost the reading of a week. */
	query.share_of_run = result_set_count(opened.set) == 1;
	log_event_problems(&opened.proxy.timeline, span);
	if (options->supported_columns)
		print_supported_columns(options, &opened.proxy.timeline, &query, err);
	else if (wants_assembly(options))
		print_assembly(options, &opened.proxy.timeline, &query, err);
	else
		print_table(options, layout_view(&opened.proxy.timeline, &query, &layout, err));
	return err->kind;
}
