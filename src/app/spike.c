#include "spike.h"

#include <string.h>

#include "samptop/base/clock.h"
#include "samptop/query/report.h"

#define DEFAULT_GAP_NS (60 * NS_PER_S)

struct spike {
	const struct options *options;
	char *column;
	double limit;

	bool saved_this_one;
	uint64_t quiet_until_ns;
	/* The snapshot that waits for its aftermath, if `reason` is set. */
	struct span pending;
	char *reason;
};

static bool parse_condition(struct spike *spike, const char *text, struct error *err)
{
	AUTO_FREE char *copy = str_dup(text);
	char *number = copy;

	spike->column = str_dup(text_trim(strsep(&number, ">")));
	return (number && text_to_double(text_trim(number), &spike->limit)) ||
	       error_usage(err, "'%s' is not COL>VALUE; type it in quotes, like '%%CPU>80'", text);
}

static const char *row_name(const struct row_info *row)
{
	const char *const names[] = { row->function, row->module, row->thread, row->process,
				      row->cgroup };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i])
			return names[i];
	return "a row";
}

/* Sets `*reason` if a row of the span is past the limit, on enough samples to be trusted. */
static bool examine(const struct spike *spike, struct timeline *timeline, struct span span,
		    char **reason, struct error *err)
{
	struct query query = options_query(spike->options, span);
	struct report *report = report_new(timeline, &query, err);
	struct column column;
	bool ok = report && report_column(report, spike->column, &column, err);

	if (ok && column_is_text(&column))
		ok = error_usage(err, "%s holds names, not numbers; try %%CPU", spike->column);
	if (ok)
		report_sort(report, &column, false);
	if (ok && report_row_count(report)) {
		struct value top = report_value(report, 0, &column);
		struct row_info row = report_row(report, 0);
		char text[TEXT_NUMBER_SIZE];

		if (top.number > spike->limit && !(top.marks & VALUE_THIN))
			*reason = str_format("%s %s in %.60s", spike->column,
					     value_format(text, &top, column_style(&column)),
					     row_name(&row));
	}
	report_free(report);
	return ok;
}

struct spike *spike_new(const struct options *options, struct timeline *preview, struct error *err)
{
	struct spike *spike = mem_new(1, sizeof *spike);

	spike->options = options;
	if (parse_condition(spike, options->snapshot_when, err) &&
	    examine(spike, preview, SPAN_ALL, &spike->reason, err))
		return spike;
	error_wrap(err, "--snapshot-when");
	spike_free(spike);
	return NULL;
}

void spike_free(struct spike *spike)
{
	if (!spike)
		return;
	free(spike->column);
	free(spike->reason);
	free(spike);
}

void spike_finish(struct spike *spike, struct saver *saver)
{
	AUTO_FREE char *reason = TAKE(spike->reason);

	if (reason)
		saver_save(saver, spike->pending, reason);
}

void spike_watch(struct spike *spike, struct timeline *timeline, struct saver *saver)
{
	struct span window = options_window(spike->options, timeline);
	uint64_t gap_ns = spike->options->snapshot_gap_ns;
	AUTO_FREE char *reason = NULL;

	if (window.to_ns >= spike->pending.to_ns)
		spike_finish(spike, saver);
	/* After a switch of group the column may be missing, which is no spike. */
	examine(spike, timeline, window, &reason, NULL);
	if (!reason)
		spike->saved_this_one = false;
	if (!reason || spike->reason || spike->saved_this_one ||
	    window.to_ns < spike->quiet_until_ns)
		return;
	spike->saved_this_one = true;
	spike->quiet_until_ns = window.to_ns + (gap_ns ? gap_ns : DEFAULT_GAP_NS);
	spike->pending = (struct span){ window.from_ns, window.to_ns + SPIKE_AFTERMATH_NS };
	spike->reason = TAKE(reason);
}
