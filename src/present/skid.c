#include "samptop/present/skid.h"

#include "samptop/query/details.h"

static void add_once(struct strlist *names, const char *name)
{
	if (strlist_find(names, name) < 0)
		strlist_add(names, name);
}

void skid_doubts_add(struct skid_doubts *doubts, const struct report *report,
		     const struct column *column)
{
	const struct report_summary *summary = report_summary(report);

	doubts->of_instructions = report_column(report, "Address", &(struct column){ 0 }, NULL);
	if (!column->kind ||
	    !(doubts->of_instructions ||
	      report_column(report, "Line", &(struct column){ 0 }, NULL)) ||
	    (column->ratio >= 0 && !report_has_ratio(report, column->ratio)))
		return;
	AUTO_FREE bool *used = report_column_events(report, column);
	size_t count = 0, skidding = 0;

	for (size_t i = 0; i < summary->event_count; i++) {
		count += used[i];
		if (used[i] && summary->events[i].flags & EVENT_SKIDS) {
			add_once(&doubts->events, summary->events[i].name);
			skidding++;
		}
	}
	/* How far an event skids depends on the event, so no two can be taken to skid alike. */
	if (column->ratio >= 0 && skidding && count > 1)
		add_once(&doubts->ratios, summary->ratios->items[column->ratio].name);
}

char *skid_doubts_finish(struct skid_doubts *doubts)
{
	AUTO_FREE char *events = strlist_join(&doubts->events, ", ");
	AUTO_FREE char *ratios = strlist_join(&doubts->ratios, ", ");
	char *text = NULL;

	if (doubts->of_instructions && doubts->events.count)
		text = str_format(
			"Skid: samples of %s may land some instructions after their cause", events);
	else if (doubts->ratios.count)
		text = str_format("Unequal skid makes a line's %s doubtful: samples of %s may land "
				  "on a later line than their cause",
				  ratios, events);
	else if (doubts->events.count)
		text = str_format("Skid: samples of %s may land on a later line than their cause",
				  events);
	strlist_deinit(&doubts->events);
	strlist_deinit(&doubts->ratios);
	return text;
}
