/* Findings that a hot function is over a ratio's threshold. */
#include <string.h>

#include "rules.h"

static bool has_thresholds(const struct report *report)
{
	const struct ratio_list *ratios = report_summary(report)->ratios;

	vec_each (ratio, ratios)
		if (!isnan(ratio->warn_above))
			return true;
	return false;
}

/* The ratio whose lower bound is furthest over its threshold, or -1. */
static int worst_ratio(const struct report *report, size_t row)
{
	const struct ratio_list *ratios = report_summary(report)->ratios;
	double most = 0;
	int worst = -1;

	for (int i = 0; i < (int)ratios->count; i++) {
		struct column column = column_ratio(i);
		struct value value = report_value(report, row, &column);
		double threshold = ratios->items[i].warn_above;
		double excess = (value.low - threshold) / fabs(threshold);

		if (value.marks & VALUE_OVER && excess > most) {
			most = excess;
			worst = i;
		}
	}
	return worst;
}

/* A ratio's help ends in what to do: "If high, sort the data." */
static char *advice_in_help(const char *help)
{
	static const char lead[] = "If high, ";
	const char *advice = help ? strstr(help, lead) : NULL;

	if (!advice)
		return str_dup("see its lines for where the events fall");
	advice += strlen(lead);
	return str_ndup(advice, strlen(advice) - text_ends_with(advice, "."));
}

static void tell_of_ratio(struct inquiry *inquiry, const struct report *report, size_t row,
			  int index)
{
	struct intern *texts = &inquiry->findings->texts;
	struct row_info info = report_row(report, row);
	const char *leaf = keep_text(texts, info.function);
	AUTO(site_set_deinit)
	struct site_set process =
		site_set_with(&inquiry->all, SITE_PROCESS, keep_text(texts, info.process));
	AUTO(site_set_deinit) struct site_set in_leaf = site_set_with(&process, SITE_LEAF, leaf);
	AUTO(site_set_deinit)
	struct site_set sites = site_set_select(&in_leaf, SITE_IN_USER | SITE_IN_KERNEL, NULL);
	struct whole whole = whole_of_running(&process);

	if (!leaf || !inquiry_clears(inquiry, site_set_time(&sites), whole))
		return;
	const struct ratio *ratio = &report_summary(report)->ratios->items[index];
	struct column column = column_ratio(index);
	struct value value = report_value(report, row, &column);
	struct draft draft = draft_begin(inquiry, FINDING_RATIO, &sites, whole);
	AUTO_FREE char *advice = advice_in_help(ratio->help);

	draft_say_function(&draft, "", leaf);
	if (draft.finding.evidence.row != leaf)
		draft_say_function(&draft, " under ", site_set_mostly(&sites, SITE_FUNCTION));
	draft_say(&draft, " has a %s of %.4g, over the threshold of %g, and takes ", ratio->name,
		  value.number, ratio->warn_above);
	draft_say_running_share(&draft);
	draft_say_details(&draft);
	draft.finding.evidence.row = leaf;
	draft_finish(&draft, advice);
}

void find_ratios(struct inquiry *inquiry)
{
	enum { MOST_ROWS = 20 };
	struct query query = { .keys = BY_PROCESS | BY_FUNCTION,
			       .span = inquiry->query->span,
			       .kernel = KERNEL_CALLER,
			       .interpreter = inquiry->query->interpreter,
			       .where = inquiry->query->where,
			       .ratios = inquiry->query->ratios,
			       .optional_ratios = inquiry->query->optional_ratios,
			       .by_name = true,
			       .cancelled = inquiry->query->cancelled };

	if (!inquiry->findings->count || !has_thresholds(inquiry->sites.report))
		return;
	struct report *report = report_new(inquiry->timeline, &query, NULL);

	for (size_t row = 0; report && row < report_row_count(report) && row < MOST_ROWS; row++) {
		int ratio = worst_ratio(report, row);

		if (ratio >= 0)
			tell_of_ratio(inquiry, report, row, ratio);
	}
	report_free(report);
}
