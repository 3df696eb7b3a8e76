#include "row_totals.h"

unsigned row_buckets(const struct row_data *data, bool total, enum event_mode mode)
{
	static const unsigned by_mode[] = {
		[MODE_ANY] = BUCKETS_ALL,
		[MODE_USER] = BUCKETS_USER,
		[MODE_KERNEL] = BUCKETS_KERNEL,
	};

	if (!total && !data->inclusive)
		return BUCKETS_OWN & by_mode[mode];
	if (!data->has_totals)
		return 0;
	return (data->totals_without_stacks ? BUCKETS_ALL : BUCKETS_TOTAL) & by_mode[mode];
}

static enum watched_time time_of(unsigned buckets)
{
	return buckets & ~BUCKETS_TOTAL ? WATCHED_ALL : WATCHED_WITH_STACKS;
}

/* Zeroed unless there are several runs, and the row has something. */
static struct tally read_host_rates(const struct row_data *data, uint32_t row, size_t channel,
				    unsigned buckets)
{
	return data->scan.times && row != ROW_NONE
		       ? rows_read_rate(&data->rows, row, channel, buckets, time_of(buckets))
		       : (struct tally){ 0 };
}

struct row_total row_total_read(const struct row_data *data, uint32_t row, size_t channel,
				unsigned buckets)
{
	const struct row_total unknown = { 0 };
	const struct rows *rows = &data->rows;
	bool needs_stacks = time_of(buckets) == WATCHED_WITH_STACKS;

	if (channel >= data->scan.schema.channels.count || !buckets ||
	    (data->scan.user_only && !(buckets & BUCKETS_USER)))
		return unknown;
	struct row_total total = row_total_empty(&data->scan.stats.channels[channel], needs_stacks);

	if (total.known && data->scan.times)
		total.seconds = host_times_shortest(data->scan.times, channel, time_of(buckets));
	if (!total.known || row == ROW_NONE)
		return total;
	unsigned bits = watch_bits_of(rows_get(rows, row)->watch_bits, channel);

	total.watched = bits & WATCH_COUNTING;
	if (!bits || (needs_stacks && !rows_get(rows, row)->stacked) ||
	    (!total.watched &&
	     row_total_was_missed(
		     &total,
		     rows_read(rows, row, data->scan.schema.time_channel, BUCKETS_ALL).samples)))
		return unknown;
	total.tally = rows_read(rows, row, channel, buckets);
	double rate = read_host_rates(data, row, channel, buckets).estimate;

	/* The time that gives the right rate, where hosts differ in theirs. */
	if (rate > 0)
		total.seconds = total.tally.estimate / rate;
	if (data->scan.stats.channels[channel].accounted &&
	    !(buckets & BUCKETS_USER && buckets & BUCKETS_KERNEL)) {
		/* What no sample can place is of either mode. */
		total.tally.estimate = total.tally.samples > 0
					       ? total.tally.estimate - total.tally.not_sampled
					       : 0;
		total.tally.not_sampled = 0;
		total.tally.may_lack += rows_read(rows, row, channel, BUCKETS_OWN).not_sampled;
		row_total_doubt_split(&total);
	}
	return total;
}

struct value row_rate(const struct row_data *data, uint32_t row, size_t channel, unsigned buckets,
		      bool bounded)
{
	struct row_total total = row_total_read(data, row, channel, buckets);

	if (!total.known)
		return value_of(NAN);
	struct tally rates = read_host_rates(data, row, channel, buckets);

	/* A host that was watched briefly weighs as much as the others, and so does its doubt. */
	if (rates.estimate > 0) {
		total.tally = rates;
		total.seconds = 1;
	}
	return value_scale(row_total_estimate(&total, bounded), 1 / total.seconds);
}

static unsigned operand_buckets(const struct row_data *data, const struct parsed_ratio *parsed,
				const struct operand_source *source, bool total)
{
	if (source->kind == OPERAND_SELF)
		return BUCKETS_SELF;
	unsigned buckets = row_buckets(data, total || source->kind == OPERAND_TOTAL, source->mode);

	if (parsed->charges_caller && buckets == BUCKETS_OWN)
		buckets |= BUCKETS_ENTERED;
	/* Beside a total, only the time with stacks counts. */
	return parsed->needs_stacks ? buckets & BUCKETS_TOTAL : buckets;
}

void row_operands(const struct row_data *data, uint32_t row, int ratio, bool total,
		  struct ratio_operands *out)
{
	const struct parsed_ratio *parsed = &data->scan.schema.parsed.items[ratio];
	double seconds = data->scan.stats.channels[data->scan.stats.reference].seconds;

	for (size_t i = 0; i < parsed->sources.count; i++) {
		const struct operand_source *source = &parsed->sources.items[i];

		out->buckets[i] = operand_buckets(data, parsed, source, total);
		if (source->kind == OPERAND_SECONDS)
			continue;
		out->totals[i] = row_total_read(data, row, source->channel, out->buckets[i]);
		seconds = out->totals[i].seconds;
		vec_each (other, &parsed->sources)
			if (other->mode != MODE_ANY && other->channel == source->channel)
				row_total_doubt_split(&out->totals[i]);
	}
	for (size_t i = 0; i < parsed->sources.count; i++)
		if (parsed->sources.items[i].kind == OPERAND_SECONDS)
			out->totals[i] = (struct row_total){ .known = seconds > 0,
							     .watched = true,
							     .tally.estimate = seconds };
}

struct value row_ratio(const struct row_data *data, uint32_t row, int ratio, bool total,
		       bool bounded)
{
	struct ratio_operands operands;

	/* Its time and its events need not be of the same code. */
	if (row != ROW_NONE &&
	    rows_get(&data->rows, row)->code.function_flags & FUNCTION_NOT_SAMPLED &&
	    data->rows.dimensions & dimensions_of_frames())
		return value_of(NAN);
	row_operands(data, row, ratio, total, &operands);
	return ratio_estimate(&data->scan.schema, &data->scan.stats, ratio, &operands, bounded);
}
