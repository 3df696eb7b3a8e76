/* `samptop list results`: the saved results, as a table. */
#include <math.h>
#include <string.h>

#include "lists.h"
#include "log.h"
#include "samptop/base/units.h"
#include "samptop/store/folder.h"
#include "samptop/store/result.h"

enum { NAME, TIME, SECONDS, BYTES, HOST, EVENTS, WATCHED, STATE, COLUMN_COUNT };

static const struct {
	const char *name;
	bool is_text;
	enum number_style style;
} columns[COLUMN_COUNT] = {
	[NAME] = { "Result", true },
	[TIME] = { "Time", true },
	[SECONDS] = { "Seconds", false, STYLE_PERCENT },
	[BYTES] = { "Bytes", false, STYLE_SI },
	[HOST] = { "Host", true },
	[EVENTS] = { "Events", true },
	[WATCHED] = { "Watched", true },
	[STATE] = { "State", true },
};

struct result_row {
	char *texts[COLUMN_COUNT];
	double numbers[COLUMN_COUNT];
};

struct result_table {
	struct table table;
	struct table_column columns[COLUMN_COUNT];
	VEC(struct result_row) rows;
};

static struct result_row describe(const struct result_place *place)
{
	struct result_row row = { .texts[NAME] = text_safe(place->name) };
	struct result_info info;

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		row.numbers[i] = NAN;
	if (!result_describe(place->path, &info, NULL)) {
		row.texts[STATE] = str_dup("unreadable");
		return row;
	}
	if (info.run.start_unix_ns)
		row.texts[TIME] = units_format_date(info.run.start_unix_ns + info.extent.from_ns);
	row.numbers[SECONDS] = round((double)(info.extent.to_ns - info.extent.from_ns) / 1e6) / 1e3;
	row.numbers[BYTES] = (double)info.bytes;
	row.texts[HOST] = str_dup(info.run.host);
	row.texts[EVENTS] = strlist_join(&info.events, ",");
	row.texts[WATCHED] = str_dup(*info.run.scope ? info.run.scope : "all");
	row.texts[STATE] = str_dup(info.finished        ? "whole"
				   : info.being_written ? "recording"
							: "cut short");
	result_info_deinit(&info);
	return row;
}

static struct value row_value(const struct table *table, size_t row, size_t column)
{
	const struct result_row *listed = &((const struct result_table *)table)->rows.items[row];

	return (struct value){ listed->texts[column], listed->numbers[column], NAN, NAN };
}

static void print_results(const struct options *options, const struct result_places *places,
			  const char *pattern)
{
	struct result_table listing = { .table = { .columns = listing.columns,
						   .column_count = COLUMN_COUNT,
						   .value = row_value } };

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		listing.columns[i] = (struct table_column){ .spelling = (char *)columns[i].name,
							    .header = (char *)columns[i].name,
							    .is_text = columns[i].is_text,
							    .style = columns[i].style };
	vec_each (place, places) {
		if (pattern && !strcasestr(place->name, pattern))
			continue;
		if (options->names_only)
			puts(place->name);
		else
			vec_push(&listing.rows, describe(place));
	}
	listing.table.row_count = listing.rows.count;
	if (!options->names_only)
		options->table_format->write(stdout, &listing.table);
	vec_each (row, &listing.rows)
		for (size_t i = 0; i < COLUMN_COUNT; i++)
			free(row->texts[i]);
	vec_deinit(&listing.rows);
}

void list_results(const struct options *options, const char *pattern, struct error *err)
{
	AUTO(result_places_deinit) struct result_places places = { 0 };
	AUTO_FREE char *folder = folder_default(err);

	if (!folder || !folder_list(folder, options->activity, &places, err))
		return;
	if (!places.count && !options->names_only && options->table_format->for_people)
		log_message(
			"there are no results in %s; press s in samptop, or run 'samptop record'",
			folder);
	else
		print_results(options, &places, pattern);
}
