#include "samptop/present/legend.h"

#include <string.h>

static const struct column_help legend[] = {
	{ "%CPU", "Running time, in percent of one CPU" },
	{ "%All", "The same with all that it calls. Sort by it, and mere callers get rows" },
	{ "Samples", "Samples taken of the time, or of the event that the rows are sorted by" },
	{ "Events", "Samples times the events that each one stands for" },
	{ "%Kern", "The kernel's part of the row's time. Enter shows where it goes" },
	{ "%Total", "Share of that event in the whole window" },
	{ "Total", "That event, with all that the row calls" },
	{ "Coverage", "Where events take turns: how much of the row's time was watched" },
	{ "Estimate", "The events in all of that time" },
	{ "95%", "The estimate's margin, at 95% confidence" },
	{ "Trend", "The row's rate over the last 20 s, or over a longer window" },
	{ "Share", "Of the samples that this view shows" },
	{ "Program", "The processes of one name" },
	{ "Old", "In the baseline" },
	{ "New", "In this window" },
	{ "Delta", "New less Old" },
	{ "Change", "Delta, in percent of Old" },
};

bool legend_at(size_t index, struct column_help *out)
{
	if (index < ARRAY_SIZE(legend))
		*out = legend[index];
	return index < ARRAY_SIZE(legend);
}

char *field_help(const struct grid *grid, const struct grid_field *field)
{
	const struct ratio *ratio =
		ratio_list_find(report_summary(grid->report)->ratios, field->title);
	const char *name = field->name && field->name->spelling ? field->name->spelling : NULL;
	struct column_help known;

	if (ratio)
		return text_safe(ratio->help ? ratio->help : ratio->formula);
	if (field->kind == FIELD_EVENT)
		return str_dup("This event, estimated for the whole window");
	for (size_t i = 0; legend_at(i, &known); i++)
		if (strcmp(known.name, field->title) == 0)
			return str_dup(known.help);
	for (size_t i = 0; column_help_at(i, &known); i++)
		if (strcmp(known.name, name ? name : field->title) == 0)
			return str_dup(known.help);
	return str_dup("");
}
