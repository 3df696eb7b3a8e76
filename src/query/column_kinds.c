#include "column_kinds.h"

#include <math.h>

#include "samptop/base/clock.h"

/* One value being read. `bounded` says whether its bounds are wanted. */
struct column_reading {
	const struct row_data *data;
	uint32_t row;
	const struct column *column;
	bool bounded;
};

static size_t event_of(const struct row_data *data, const struct column *column)
{
	return (size_t)(column->event < 0 ? data->scan.summary.reference : column->event);
}

static struct value read_key(const struct column_reading *at)
{
	const struct rows *rows = &at->data->rows;
	unsigned dimension = (unsigned)at->column->key;
	uint32_t key = at->row == ROW_NONE ? KEY_UNKNOWN : rows_key(rows, at->row, dimension);

	if (dimensions[dimension].text)
		return value_of_text(string_pool_text(&rows->strings, key));
	return value_of(key == KEY_UNKNOWN ? NAN : (double)key_number(key));
}

static struct value read_event(const struct column_reading *at)
{
	const struct report_summary *summary = &at->data->scan.summary;

	return value_of_text(
		summary->event_count ? summary->events[event_of(at->data, at->column)].name : NULL);
}

static struct value read_event_id(const struct column_reading *at)
{
	return value_of((double)event_of(at->data, at->column));
}

static struct value read_samples(const struct column_reading *at)
{
	struct row_total total = column_total(at->data, at->row, at->column);

	return value_of(total.known ? total.tally.samples : NAN);
}

static struct value read_sav(const struct column_reading *at)
{
	struct row_total total = column_total(at->data, at->row, at->column);

	if (!total.known)
		return value_of(NAN);
	return value_of(
		total.tally.samples > 0
			? total.tally.events / total.tally.samples
			: at->data->scan.summary.events[event_of(at->data, at->column)].sav);
}

static struct value read_events(const struct column_reading *at)
{
	struct row_total total = column_total(at->data, at->row, at->column);

	return value_of(total.known ? total.tally.events : NAN);
}

static struct value read_coverage(const struct column_reading *at)
{
	struct row_total total = column_total(at->data, at->row, at->column);

	if (!total.known ||
	    at->data->scan.schema.events.items[event_of(at->data, at->column)].flags &
		    EVENT_MAY_ROTATE)
		return value_of(NAN);
	return value_of(100 * (total.tally.estimate > 0 ? total.tally.events / total.tally.estimate
							: total.coverage));
}

static struct value read_estimate(const struct column_reading *at)
{
	struct row_total total = row_total_read(
		at->data, at->row,
		schema_estimate_channel(&at->data->scan.schema, event_of(at->data, at->column)),
		row_buckets(at->data, at->column->total, at->column->mode));
	struct value value = row_total_estimate(&total, at->bounded);

	value.number = rint(value.number);
	value.low = floor(value.low);
	value.high = ceil(value.high);
	return value;
}

static struct value read_share(const struct column_reading *at, double (*wholes)[BUCKET_COUNT])
{
	struct row_total total = column_total(at->data, at->row, at->column);
	unsigned buckets = row_buckets(at->data, at->column->total, at->column->mode);
	double whole = 0;

	for (unsigned bucket = 0; total.known && bucket < BUCKET_COUNT; bucket++)
		if (buckets >> bucket & 1)
			whole += wholes[event_of(at->data, at->column)][bucket];
	return value_of(whole > 0 ? 100 * total.tally.events / whole : NAN);
}

static struct value read_share_of_selection(const struct column_reading *at)
{
	return read_share(at, at->data->scan.selected_events);
}

static struct value read_share_of_all(const struct column_reading *at)
{
	return read_share(at, at->data->scan.all_events);
}

static struct value read_percent_of_time(const struct column_reading *at, size_t channel)
{
	struct value value =
		row_rate(at->data, at->row, channel,
			 row_buckets(at->data, at->column->total, MODE_ANY), at->bounded);

	/* A row that hardly ran has few samples, and that it hardly ran is sure enough. */
	value.marks = 0;
	return value_scale(value, 100.0 / NS_PER_S);
}

static struct value read_cpu(const struct column_reading *at)
{
	return read_percent_of_time(at, at->data->scan.schema.time_channel);
}

static struct value read_kernel_share(const struct column_reading *at)
{
	const struct row_data *data = at->data;
	size_t time = data->scan.schema.time_channel;
	struct row_total user =
		row_total_read(data, at->row, time, row_buckets(data, false, MODE_USER));
	struct row_total kernel =
		row_total_read(data, at->row, time, row_buckets(data, false, MODE_KERNEL));
	double whole = user.tally.estimate + kernel.tally.estimate;

	return value_of(kernel.known && whole > 0 ? 100 * kernel.tally.estimate / whole : NAN);
}

static struct value read_wait(const struct column_reading *at)
{
	return read_percent_of_time(at, at->data->scan.schema.waits.wait);
}

static struct value read_wall(const struct column_reading *at)
{
	return read_percent_of_time(at, at->data->scan.schema.waits.wall);
}

static struct value read_blocked(const struct column_reading *at)
{
	return read_percent_of_time(at, at->data->scan.schema.waits.blocked);
}

static struct value read_queued(const struct column_reading *at)
{
	return read_percent_of_time(at, at->data->scan.schema.waits.queued);
}

static struct value read_ratio(const struct column_reading *at)
{
	return row_ratio(at->data, at->row, at->column->ratio, at->column->total, at->bounded);
}

#define MEASURE (COLUMN_MEASURE | COLUMN_PER_EVENT | COLUMN_QUANTITY)

const struct column_kind column_kinds[] = {
	{ "Event", "The event's name", COLUMN_TEXT | COLUMN_PER_EVENT, STYLE_INTEGER, read_event },
	{ "EventId", "The event's number, which serves wherever its name does", COLUMN_PER_EVENT,
	  STYLE_INTEGER, read_event_id },
	{ "Samples", "Samples taken, never scaled", MEASURE | COLUMN_CUMULATIVE, STYLE_INTEGER,
	  read_samples },
	{ "SAV", "Events per sample; the mean, if it changed", MEASURE, STYLE_INTEGER, read_sav },
	{ "Events", "Samples x SAV: what was seen while the event had a counter",
	  MEASURE | COLUMN_CUMULATIVE, STYLE_INTEGER, read_events },
	{ "Coverage", "Events / Estimate, in percent: how much of the row's time was watched",
	  MEASURE, STYLE_PERCENT, read_coverage },
	[KIND_ESTIMATE] = { "Estimate", "Events in the whole window; :low and :high bound it (95%)",
			    MEASURE | COLUMN_CUMULATIVE | COLUMN_BOUNDED, STYLE_INTEGER,
			    read_estimate },
	{ "Total", "With call stacks: Estimate, callees included",
	  MEASURE | COLUMN_CUMULATIVE | COLUMN_BOUNDED | COLUMN_TOTAL, STYLE_INTEGER,
	  read_estimate },
	{ "%Selection", "Share of the event's samples among the rows selected",
	  MEASURE | COLUMN_SHARE, STYLE_PERCENT, read_share_of_selection },
	{ "%Total", "Share of the event's samples in the whole result, or live window",
	  MEASURE | COLUMN_SHARE, STYLE_PERCENT, read_share_of_all },
	{ "%CPU", "Running time in percent of one CPU", COLUMN_QUANTITY | COLUMN_BOUNDED,
	  STYLE_PERCENT, read_cpu },
	{ "%Blocked", "Time spent blocked, in percent of one thread's",
	  COLUMN_QUANTITY | COLUMN_BOUNDED | COLUMN_WAITS, STYLE_PERCENT, read_blocked },
	{ "%Queued", "Time spent runnable without a CPU, in percent of one thread's",
	  COLUMN_QUANTITY | COLUMN_BOUNDED | COLUMN_WAITS, STYLE_PERCENT, read_queued },
	{ "%Wait", "%Blocked and %Queued together", COLUMN_QUANTITY | COLUMN_BOUNDED | COLUMN_WAITS,
	  STYLE_PERCENT, read_wait },
	{ "%Wall", "%CPU and %Wait together",
	  COLUMN_QUANTITY | COLUMN_BOUNDED | COLUMN_WAITS | COLUMN_WALL, STYLE_PERCENT, read_wall },
	{ "%All", "With call stacks: %CPU, callees included",
	  COLUMN_QUANTITY | COLUMN_BOUNDED | COLUMN_TOTAL, STYLE_PERCENT, read_cpu },
	{ "%Kern", "The kernel's part of the row's running time", 0, STYLE_PERCENT,
	  read_kernel_share },
};

const size_t column_kind_count = ARRAY_SIZE(column_kinds);

const struct column_kind text_key_kind = { .flags = COLUMN_TEXT, .read = read_key };
const struct column_kind number_key_kind = { .style = STYLE_INTEGER, .read = read_key };
const struct column_kind ratio_kind = { .flags = COLUMN_QUANTITY | COLUMN_BOUNDED,
					.style = STYLE_RATIO,
					.read = read_ratio };

struct row_total column_total(const struct row_data *data, uint32_t row,
			      const struct column *column)
{
	return row_total_read(data, row, event_of(data, column),
			      row_buckets(data, column->total, column->mode));
}

static struct value read_column(const struct column_reading *at)
{
	struct value value = at->column->kind->read(at);

	if (at->column->bound == BOUND_NONE)
		return value;
	struct value bound = value_of(at->column->bound == BOUND_LOW ? value.low : value.high);

	bound.marks = value.marks & (VALUE_THIN | VALUE_APART);
	return bound;
}

struct value column_read(const struct row_data *data, uint32_t row, const struct column *column)
{
	return read_column(&(struct column_reading){ data, row, column, true });
}

struct value column_rank(const struct row_data *data, uint32_t row, const struct column *column)
{
	struct value value = read_column(
		&(struct column_reading){ data, row, column, column->bound != BOUND_NONE });

	/* A thin count is a small one. Only a ratio can be large by chance. */
	if (column->ratio < 0)
		value.marks = 0;
	return dimension_rank(column->key, value);
}
