#include "samptop/query/details.h"

#include "column_kinds.h"
#include "report_data.h"

static struct count_details describe(struct row_total total)
{
	return (struct count_details){
		.known = total.known,
		.watched = total.watched,
		.samples = total.tally.samples,
		.events = total.tally.events,
		.estimate = row_total_estimate(&total, true),
		.guessed = total.tally.guessed,
		.not_sampled = total.tally.not_sampled,
		.may_lack = total.tally.may_lack,
		.per_sample = total.per_sample,
		.seconds = total.seconds,
		.coverage = total.coverage,
	};
}

struct count_details details_of_count(const struct report *report, size_t row,
				      const struct column *column)
{
	return describe(column_total(&report->data, report->order.items[row], column));
}

struct count_details details_of_time(const struct report *report, size_t row, bool total)
{
	const struct row_data *data = &report->data;

	return describe(row_total_read(data, report->order.items[row],
				       data->scan.schema.time_channel,
				       row_buckets(data, total, MODE_ANY)));
}

static const struct parsed_ratio *parsed_ratio_of(const struct report *report, int ratio)
{
	return &report->data.scan.schema.parsed.items[ratio];
}

struct ratio_details details_of_ratio(const struct report *report, size_t row, int ratio,
				      bool total)
{
	uint32_t id = report->order.items[row];
	struct ratio_details details = { row_ratio(&report->data, id, ratio, total, true) };
	struct ratio_operands operands;

	row_operands(&report->data, id, ratio, total, &operands);
	vec_each (source, &parsed_ratio_of(report, ratio)->sources) {
		struct operand_details operand = {
			source->event, source->mode, source->kind == OPERAND_TOTAL,
			describe(operands.totals[details.operands.count])
		};

		vec_push(&details.operands, operand);
	}
	return details;
}

void ratio_details_deinit(struct ratio_details *details)
{
	vec_deinit(&details->operands);
}

char *details_fill_formula(const struct report *report, int ratio, const struct strlist *texts)
{
	return formula_fill(parsed_ratio_of(report, ratio)->formula,
			    (const char *const *)texts->items);
}

/* Running time is told by the samples of every event that was a reference. */
static void add_source_events(const struct report *report, size_t channel, bool *events)
{
	const struct scan *scan = &report->data.scan;

	events[schema_channel_event(&scan->schema, channel, scan->stats.reference)] = true;
	if (!scan->schema.channels.items[channel].timed || !scan->stats.mixes_references)
		return;
	vec_each (plan, &scan->schema.plans)
		events[schema_find_event(&scan->schema, (*plan)->events.items[PLAN_REFERENCE].name,
					 NULL, NULL)] = true;
}

bool *report_column_events(const struct report *report, const struct column *column)
{
	const struct scan *scan = &report->data.scan;
	bool *events = mem_new(scan->schema.events.count, sizeof *events);

	if (!scan->schema.events.count || !column_has(column, COLUMN_QUANTITY))
		return events;
	if (column->ratio >= 0) {
		vec_each (source, &parsed_ratio_of(report, column->ratio)->sources)
			if (source->event >= 0)
				add_source_events(report, source->channel, events);
	} else if (column_has(column, COLUMN_MEASURE)) {
		events[column->event < 0 ? scan->summary.reference : column->event] = true;
	} else if (column_has(column, COLUMN_WAITS)) {
		events[column_has(column, COLUMN_WALL) ? scan->schema.waits.wall
						       : scan->schema.waits.wait] = true;
	} else {
		add_source_events(report, scan->schema.time_channel, events);
	}
	return events;
}

bool report_has_ratio(const struct report *report, int ratio)
{
	struct ratio_operands operands;

	row_operands(&report->data, ROW_NONE, ratio, false, &operands);
	for (size_t i = 0; i < parsed_ratio_of(report, ratio)->sources.count; i++)
		if (!operands.totals[i].known)
			return false;
	return true;
}

bool report_column_has_callees(const struct report *report, const struct column *column)
{
	return report->data.inclusive || column->total ||
	       (column->ratio >= 0 && parsed_ratio_of(report, column->ratio)->needs_stacks);
}

bool report_row_has_samples(const struct report *report, size_t row, int event, bool with_callees)
{
	const struct rows *rows = &report->data.rows;
	size_t channel = schema_estimate_channel(&report->data.scan.schema, (size_t)event);
	unsigned buckets = with_callees ? BUCKETS_ALL : BUCKETS_OWN;

	return tally_is_seen(rows_read(rows, report->order.items[row], (size_t)event, buckets)) ||
	       tally_is_seen(rows_read(rows, report->order.items[row], channel, buckets));
}
