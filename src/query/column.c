#include "column.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "samptop/base/clock.h"

static size_t event_of(const struct column *column)
{
	return column->event < 0 ? REFERENCE : (size_t)column->event;
}

static struct value read_key(const struct reading *at)
{
	const struct rows *rows = &at->report->rows;
	uint32_t value =
		at->row == ROW_NONE ? 0 : rows_get(rows, at->row)->keys.values[at->column->key];

	if (key_kinds[at->column->key].is_text)
		return value_of_text(rows_string(rows, value));
	return value_of(value ? (double)(value - 1) : NAN);
}

static struct value read_event(const struct reading *at)
{
	const struct report_summary *summary = &at->report->summary;

	return value_of_text(summary->event_count ? summary->events[event_of(at->column)].name
						  : NULL);
}

static struct value read_event_id(const struct reading *at)
{
	return value_of((double)event_of(at->column));
}

static struct value read_samples(const struct reading *at)
{
	struct amount amount = column_amount(at->report, at->row, at->column);

	return value_of(amount.known ? amount.tally.samples : NAN);
}

static struct value read_sav(const struct reading *at)
{
	struct amount amount = column_amount(at->report, at->row, at->column);

	if (!amount.known)
		return value_of(NAN);
	return value_of(amount.tally.samples > 0
				? amount.tally.events / amount.tally.samples
				: at->report->summary.events[event_of(at->column)].sav);
}

static struct value read_events(const struct reading *at)
{
	struct amount amount = column_amount(at->report, at->row, at->column);

	return value_of(amount.known ? amount.tally.events : NAN);
}

static struct value read_coverage(const struct reading *at)
{
	struct amount amount = column_amount(at->report, at->row, at->column);

	if (!amount.known)
		return value_of(NAN);
	return value_of(100 * (amount.tally.estimate > 0
				       ? amount.tally.events / amount.tally.estimate
				       : amount.coverage));
}

static struct value read_estimate(const struct reading *at)
{
	struct amount amount = column_amount(at->report, at->row, at->column);
	struct value value = measure_estimate(&amount, at->bounded);

	value.number = rint(value.number);
	value.low = floor(value.low);
	value.high = ceil(value.high);
	return value;
}

static struct value read_share(const struct reading *at, double (*wholes)[PART_COUNT])
{
	struct amount amount = column_amount(at->report, at->row, at->column);
	unsigned parts = measure_parts(at->report, at->column->total, at->column->mode);
	double whole = 0;

	for (unsigned part = 0; amount.known && part < PART_COUNT; part++)
		if (parts >> part & 1)
			whole += wholes[event_of(at->column)][part];
	return value_of(whole > 0 ? 100 * amount.tally.events / whole : NAN);
}

static struct value read_share_of_selection(const struct reading *at)
{
	return read_share(at, at->report->selection_events);
}

static struct value read_share_of_all(const struct reading *at)
{
	return read_share(at, at->report->all_events);
}

static struct value read_cpu(const struct reading *at)
{
	struct amount amount =
		measure_amount(at->report, at->row, at->report->schema.time_channel,
			       measure_parts(at->report, at->column->total, MODE_ANY));
	struct value value = measure_estimate(&amount, at->bounded);

	/* A row that hardly ran has few samples, and that it hardly ran is sure enough. */
	value.marks = 0;
	return amount.known ? value_scale(value, 100 / (amount.seconds * NS_PER_S)) : value;
}

static struct value read_ratio(const struct reading *at)
{
	return measure_ratio(at->report, at->row, at->column->ratio, at->column->total,
			     at->bounded);
}

#define MEASURE (COLUMN_MEASURE | COLUMN_PER_EVENT | COLUMN_QUANTITY)

enum { KIND_ESTIMATE = 6 };

static const struct column_kind kinds[] = {
	{ "Event", "The event's name", COLUMN_TEXT | COLUMN_PER_EVENT, STYLE_INTEGER, read_event },
	{ "EventId", "The event's number, which serves wherever its name does", COLUMN_PER_EVENT,
	  STYLE_INTEGER, read_event_id },
	{ "Samples", "Samples taken, never scaled", MEASURE | COLUMN_COUNT, STYLE_INTEGER,
	  read_samples },
	{ "SAV", "Events per sample; the mean, if it changed", MEASURE, STYLE_INTEGER, read_sav },
	{ "Events", "Samples x SAV: what was seen while the event had a counter",
	  MEASURE | COLUMN_COUNT, STYLE_INTEGER, read_events },
	{ "Coverage", "Events / Estimate, in percent: how much of the row's time was watched",
	  MEASURE, STYLE_PERCENT, read_coverage },
	[KIND_ESTIMATE] = { "Estimate", "Events in the whole window; :low and :high bound it (95%)",
			    MEASURE | COLUMN_COUNT | COLUMN_BOUNDED, STYLE_INTEGER, read_estimate },
	{ "Total", "With call stacks: Estimate, callees included",
	  MEASURE | COLUMN_COUNT | COLUMN_BOUNDED | COLUMN_TOTAL, STYLE_INTEGER, read_estimate },
	{ "%Selection", "Share of the event's samples among the rows selected",
	  MEASURE | COLUMN_SHARE, STYLE_PERCENT, read_share_of_selection },
	{ "%Total", "Share of the event's samples in the whole result, or live window",
	  MEASURE | COLUMN_SHARE, STYLE_PERCENT, read_share_of_all },
	{ "%CPU", "Running time in percent of one CPU", COLUMN_QUANTITY | COLUMN_BOUNDED,
	  STYLE_PERCENT, read_cpu },
};

static const struct column_kind text_key_kind = { .flags = COLUMN_TEXT, .read = read_key };
static const struct column_kind number_key_kind = { .style = STYLE_INTEGER, .read = read_key };
static const struct column_kind ratio_kind = { .flags = COLUMN_QUANTITY | COLUMN_BOUNDED,
					       .style = STYLE_RATIO,
					       .read = read_ratio };

const struct column_kind *column_kind_at(size_t index)
{
	return index < ARRAY_SIZE(kinds) ? &kinds[index] : NULL;
}

struct column column_estimate(int event)
{
	return (struct column){
		.kind = &kinds[KIND_ESTIMATE], .key = -1, .event = event, .ratio = -1
	};
}

bool column_has(const struct column *column, enum column_flag flag)
{
	return column->kind->flags & flag;
}

bool column_is_text(const struct column *column)
{
	return column_has(column, COLUMN_TEXT);
}

bool column_is_id(const struct column *column)
{
	return column->key >= 0 && key_kinds[column->key].is_id;
}

bool column_is_per_event(const struct column *column)
{
	return column_has(column, COLUMN_PER_EVENT) && column->event < 0;
}

enum number_style column_style(const struct column *column)
{
	if (column->format == FORMAT_HEX)
		return STYLE_HEX;
	return column->format == FORMAT_SI ? STYLE_SI : column->kind->style;
}

struct amount column_amount(const struct report *report, uint32_t row, const struct column *column)
{
	return measure_amount(report, row, event_of(column),
			      measure_parts(report, column->total, column->mode));
}

static struct value read_column(const struct reading *at)
{
	struct value value = at->column->kind->read(at);

	if (at->column->bound == BOUND_NONE)
		return value;
	struct value bound = value_of(at->column->bound == BOUND_LOW ? value.low : value.high);

	bound.marks = value.marks & (VALUE_THIN | VALUE_APART);
	return bound;
}

struct value column_read(const struct report *report, uint32_t row, const struct column *column)
{
	return read_column(&(struct reading){ report, row, column, true });
}

struct value column_rank(const struct report *report, uint32_t row, const struct column *column)
{
	struct value value =
		read_column(&(struct reading){ report, row, column, column->bound != BOUND_NONE });

	/* A thin count is a small one. Only a ratio can be large by chance. */
	if (column->ratio < 0)
		value.marks = 0;
	return value;
}

static const char *const format_words[] = {
	[FORMAT_DEC] = "dec",
	[FORMAT_HEX] = "hex",
	[FORMAT_SI] = "si",
};
static const char *const bound_words[] = { [BOUND_LOW] = "low", [BOUND_HIGH] = "high" };
static const char *const total_words[] = { "total" };

/* Where the suffixes begin: a colon in brackets belongs to the event. */
static char *find_suffixes(char *spelling)
{
	char *bracket = strrchr(spelling, ']');

	return strchrnul(bracket ? bracket : spelling, ':');
}

int spelling_take_suffix(char *spelling, const char *const *words, size_t count)
{
	for (char *colon = find_suffixes(spelling), *end; *colon; colon = end) {
		end = strchrnul(colon + 1, ':');
		AUTO_FREE char *copy = str_ndup(colon + 1, (size_t)(end - colon - 1));
		const char *word = text_trim(copy);

		for (size_t i = 0; i < count; i++) {
			if (words[i] && strcasecmp(word, words[i]) == 0) {
				memmove(colon, end, strlen(end) + 1);
				return (int)i;
			}
		}
	}
	return -1;
}

char *spelling_header(const char *spelling)
{
	char *header = text_safe(spelling);

	spelling_take_suffix(header, format_words, ARRAY_SIZE(format_words));
	return header;
}

static bool refuse_name(const struct report *report, const char *name, struct error *err)
{
	struct nearest nearest = { .wanted = name };

	if (report_find_event(&report->summary, name, NULL) >= 0)
		return error_usage(err, "%s is an event; name a measure of it, as in Estimate[%s]",
				   name, name);
	for (enum key key = 0; key < KEY_COUNT; key++)
		nearest_offer(&nearest, key_kinds[key].name);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		nearest_offer(&nearest, kinds[i].name);
	vec_each (ratio, &report->schema.ratios)
		nearest_offer(&nearest, ratio->name);
	if (nearest.best)
		return error_usage(err, "no such column; did you mean %s?", nearest.best);
	return error_usage(err, "no such column, nor a ratio whose events were collected; "
				"-sc lists this view's columns");
}

static bool find_key(const struct report *report, enum key key, struct column *column,
		     struct error *err)
{
	if (!(report->keys & KEY_BIT(key)))
		return error_usage(err, "the rows of this view have no %s; add %s",
				   key_kinds[key].name, key_kinds[key].option);
	column->key = (int)key;
	column->kind = key_kinds[key].is_text ? &text_key_kind : &number_key_kind;
	return true;
}

static bool find_kind(const struct report *report, const char *name, struct column *column,
		      struct error *err)
{
	for (enum key key = 0; key < KEY_COUNT; key++)
		if (strcasecmp(name, key_kinds[key].name) == 0)
			return find_key(report, key, column, err);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strcasecmp(name, kinds[i].name) == 0) {
			column->kind = &kinds[i];
			return true;
		}
	}
	const struct ratio *ratio = ratio_list_find(&report->schema.ratios, name);

	if (!ratio)
		return schema_check_ratio(&report->schema, name, err) &&
		       refuse_name(report, name, err);
	column->kind = &ratio_kind;
	column->ratio = (int)(ratio - report->schema.ratios.items);
	return true;
}

/* `text` is what follows the opening bracket. */
static bool find_event(const struct report *report, char *text, struct column *column,
		       struct error *err)
{
	if (!column_has(column, COLUMN_MEASURE))
		return error_usage(err, "this column takes no event");
	if (!text_ends_with(text, "]"))
		return error_usage(err, "expected ] after the event, as in Samples[page-faults]");
	text[strlen(text) - 1] = '\0';
	column->event = schema_find_event(&report->schema, text_trim(text), &column->mode, err);
	return column->event >= 0;
}

static bool check_suffixes(const struct column *column, struct error *err)
{
	if (column->format && column_is_text(column))
		return error_usage(err, "a name takes no format");
	if (column->format == FORMAT_HEX && column->kind->style != STYLE_INTEGER)
		return error_usage(err, "only whole numbers can be hex");
	if (column->bound && !column_has(column, COLUMN_BOUNDED))
		return error_usage(err,
				   "only Estimate, Total, %%CPU and ratios have :low and :high");
	if (column->total && !column_has(column, COLUMN_QUANTITY))
		return error_usage(err, "only measures and ratios have a :total");
	return true;
}

static bool parse_column(const struct report *report, char *text, struct column *column,
			 struct error *err)
{
	int format = spelling_take_suffix(text, format_words, ARRAY_SIZE(format_words));
	int bound = spelling_take_suffix(text, bound_words, ARRAY_SIZE(bound_words));
	bool total = spelling_take_suffix(text, total_words, ARRAY_SIZE(total_words)) == 0;
	char *event = strchr(text, '[');

	*column = (struct column){ .key = -1, .event = -1, .ratio = -1, .total = total };
	column->format = format < 0 ? FORMAT_DEFAULT : (enum column_format)format;
	column->bound = bound < 0 ? BOUND_NONE : (enum column_bound)bound;
	if (*find_suffixes(text) && (!event || strchr(event, ']')))
		return error_usage(
			err,
			"'%s' is no format here; there are :dec, :hex, :si, :low, :high and "
			":total, and in diff :old, :new, :delta, :change and :noise",
			find_suffixes(text));
	if (event)
		*event++ = '\0';
	if (!find_kind(report, text_trim(text), column, err) ||
	    (event && !find_event(report, text_trim(event), column, err)))
		return false;
	column->total |= column_has(column, COLUMN_TOTAL);
	return check_suffixes(column, err);
}

bool report_column(const struct report *report, const char *spelling, struct column *column,
		   struct error *err)
{
	AUTO_FREE char *text = str_dup(spelling);

	return parse_column(report, text, column, err) || error_wrap(err, "column '%s'", spelling);
}
