#include "samptop/query/details.h"

#include "column_kinds.h"
#include "report.h"

static struct count_details describe(struct row_total total)
{
	return (struct count_details){
		.known = total.known,
		.watched = total.watched,
		.samples = total.tally.samples,
		.events = total.tally.events,
		.estimate = row_total_estimate(&total, true),
		.guessed = total.tally.guessed,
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
	return rows_read(&report->data.rows, report->order.items[row], (size_t)event,
			 with_callees ? BUCKETS_ALL : BUCKETS_OWN)
		       .samples > 0;
}
