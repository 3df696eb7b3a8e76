#include <math.h>
#include <strings.h>

#include "formats.h"

const struct table_format *export_table_format(const char *name, struct error *err)
{
	static const struct table_format formats[] = {
		{ "table", true, write_text_table },
		{ "csv", false, write_csv },
		{ "json", false, write_json },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
	error_usage(err, "there is no table format '%s': use table, csv or json", name);
	return NULL;
}

const struct profile_format *export_profile_format(const char *name, struct error *err)
{
	static const struct profile_format formats[] = {
		{ "folded", false, write_folded },
		{ "pprof", true, write_pprof },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
	error_usage(err, "there is no export format '%s': use folded or pprof", name);
	return NULL;
}

static bool find_event(const struct report_summary *summary, const char *name, size_t *index,
		       struct error *err)
{
	if (!summary->interval_count)
		return error_set(err, "the result has no samples in that time");
	int found = name ? report_find_event(summary, name, err) : PLAN_REFERENCE;

	if (found < 0)
		return false;
	*index = (size_t)found;
	return summary->events[found].collected ||
	       error_usage(err, "%s was not collected in that time: name another event with -e",
			   summary->events[found].name);
}

struct traces *traces_for_event(struct timeline *timeline, const struct query *query,
				const char *event, size_t *index, struct error *err)
{
	struct traces *traces = traces_new(timeline, query, err);

	if (!traces || find_event(traces_summary(traces), event, index, err))
		return traces;
	traces_free(traces);
	return NULL;
}

uint64_t round_with_carry(double estimate, double *carry)
{
	if (!(estimate > 0))
		return 0;
	double exact = fmin(estimate, 0x1p62) + *carry, whole = floor(exact + 0.5);

	*carry = exact - whole;
	return (uint64_t)whole;
}
