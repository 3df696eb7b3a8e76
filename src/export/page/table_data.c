/* A page's tables. A cell is a text, or a number with its bounds and marks. */
#include <string.h>

#include "../json_values.h"
#include "page_data.h"
#include "samptop/base/ellipsize.h"
#include "samptop/present/row_text.h"
#include "samptop/present/source_file.h"
#include "samptop/query/report.h"

enum { SOURCE_WIDTH = 160 };

static const struct page_table {
	const char *id;
	unsigned keys;
	enum thread_time time;
	size_t most_rows;
	/* `COLUMN` or `COLUMN=TITLE`. One that has nothing to show is left out. */
	const char *columns;
	bool with_events;
} tables[] = {
	{ "functions", BY_PROCESS | BY_FUNCTION, TIME_RUNNING, 300,
	  "Function, Estimate=Self, Total=With callees, %CPU, Process=Program, Module, Samples",
	  true },
	{ "waits", BY_PROCESS | BY_FUNCTION | BY_REASON, TIME_WAITING, 150,
	  "Function, Reason, Estimate=Waited, %Wait, Holder, Process=Program" },
	{ "threads", BY_THREAD, TIME_BOTH, 150,
	  "Thread, %CPU, %Blocked, %Queued, Process, PID, TID" },
	{ "lines", BY_FUNCTION | BY_LINE | BY_INLINED, TIME_RUNNING, 40, "Estimate=Self, %CPU" },
};

/* The values by row, with a title and a style; or NULL if none is known and other than 0. */
static json_t *read_column(const struct report *report, const uint32_t *rows, size_t count,
			   const char *spelling, const char *title)
{
	const struct report_summary *summary = report_summary(report);
	json_auto_t *cells = json_array();
	struct column column;
	bool tells = false;

	if (!report_column(report, spelling, &column, NULL))
		return NULL;
	for (size_t i = 0; i < count; i++) {
		struct value value = report_value(report, rows[i], &column);
		AUTO_FREE char *text =
			value.text ? ellipsize_function(value.text, PAGE_NAME_WIDTH) : NULL;

		if (column_is_id(&column) && !isnan(value.number))
			text = str_format("%.0f", value.number);
		tells |= text || fabs(value.number) > 0;
		json_array_append_new(
			cells, text ? json_string(text)
			       : isnan(value.number)
				       ? json_null()
				       : json_pack("[o, o, o, i]", json_known(value.number),
						   json_known(value.low), json_known(value.high),
						   (int)value.marks));
	}
	int event = column.event < 0 ? summary->reference : column.event;
	const char *style =
		column_is_text(&column) || column_is_id(&column) ? "text"
		: column_style(&column) == STYLE_PERCENT         ? "percent"
		: column.ratio >= 0                              ? "ratio"
		: column_has(&column, COLUMN_BOUNDED) &&
				summary->events[event].flags & (EVENT_TIMER | EVENT_WAIT)
			? "time"
			: "count";

	return tells ? json_pack("{s:s, s:s, s:O}", "title", title, "style", style, "cells", cells)
		     : NULL;
}

static void list_columns(const struct page_table *table, const struct report_summary *summary,
			 struct strlist *out)
{
	for (size_t i = 0; table->with_events && i < summary->event_count; i++)
		if ((int)i != summary->reference && summary->events[i].selected &&
		    !(summary->events[i].flags & EVENT_WAIT))
			strlist_format(out, "Estimate[%zu]=%s", i, summary->events[i].name);
	for (size_t i = 0; table->with_events && i < summary->ratios->count; i++)
		strlist_add(out, summary->ratios->items[i].name);
}

/* Code that has changed since is no evidence. */
static json_t *source_text(const struct diagnosis *diagnosis, const struct row_info *row)
{
	AUTO(source_file_deinit) struct source_file file = { 0 };
	struct timeline *timeline = diagnosis->timeline;

	source_file_init(&file, row->file,
			 &(struct source_origin){
				 row->module_path,
				 run_unix_ns(&timeline->run, timeline->ops->extent(timeline).to_ns),
				 diagnosis->source_dirs });
	if (!file.path || file.newer_than)
		return json_null();
	AUTO_FREE char *line = source_file_line(&file, (size_t)row->line);
	AUTO_FREE char *text = ellipsize_middle(text_trim(line), SOURCE_WIDTH);

	return json_string(text);
}

static void add_line_columns(json_t *columns, const struct diagnosis *diagnosis,
			     const struct report *report, const uint32_t *rows, size_t count)
{
	json_t *places = json_array(), *functions = json_array(), *sources = json_array();

	for (size_t i = 0; i < count; i++) {
		struct row_info row = report_row(report, rows[i]);
		AUTO_FREE char *place = row_line_text(&row, PAGE_NAME_WIDTH);
		AUTO_FREE char *function = row_frame_text(&row, PAGE_NAME_WIDTH);

		json_array_append_new(places, json_string(place));
		json_array_append_new(functions, json_string(function));
		json_array_append_new(sources, source_text(diagnosis, &row));
	}
	json_array_append_new(columns, json_pack("{s:s, s:s, s:o}", "title", "Line", "style",
						 "text", "cells", places));
	json_array_append_new(columns, json_pack("{s:s, s:s, s:o}", "title", "Function", "style",
						 "text", "cells", functions));
	json_array_append_new(columns, json_pack("{s:s, s:s, s:o}", "title", "Source", "style",
						 "code", "cells", sources));
}

static bool is_hot_line(const struct report *report, size_t row)
{
	struct column time = column_estimate(report_summary(report)->reference);

	return report_row(report, row).line > 0 && report_value(report, row, &time).number > 0;
}

static json_t *read_table(const struct diagnosis *diagnosis, const struct page_table *table,
			  struct error *err)
{
	const struct strlist holder = { (char *[]){ (char *)"Holder" }, 1 };
	AUTO(strlist_deinit) struct strlist spellings = { 0 };
	struct query query = *diagnosis->query;
	bool has_waits = !isnan(diagnosis->waiting.total);

	if (table->time == TIME_WAITING && !has_waits)
		return json_null();
	query.keys = table->keys;
	query.time = has_waits ? table->time : TIME_RUNNING;
	query.kernel = KERNEL_CALLER;
	query.by_name = !(table->keys & BY_THREAD);
	query.totals = table->with_events;
	query.fold_idle = query.time != TIME_RUNNING;
	query.columns = query.time == TIME_WAITING ? &holder : NULL;
	struct report *report = report_new(diagnosis->timeline, &query, err);
	struct column cpu;

	if (!report)
		return NULL;
	if (table->time == TIME_BOTH && report_column(report, "%CPU", &cpu, NULL))
		report_sort(report, &cpu, false);
	AUTO_FREE uint32_t *rows = mem_new(table->most_rows, sizeof *rows);
	json_t *columns = json_array();
	size_t count = 0, all = 0;

	for (uint32_t row = 0; row < report_row_count(report); row++) {
		if (report_row(report, row).idle ||
		    (table->keys & BY_LINE && !is_hot_line(report, row)))
			continue;
		if (all++ < table->most_rows)
			rows[count++] = row;
	}
	strlist_split(&spellings, table->columns, ',');
	list_columns(table, report_summary(report), &spellings);
	vec_each (spelling, &spellings) {
		char *title = *spelling;
		const char *name = strsep(&title, "=");
		json_t *column = read_column(report, rows, count, name, title ? title : name);

		if (column)
			json_array_append_new(columns, column);
	}
	if (table->keys & BY_LINE && count)
		add_line_columns(columns, diagnosis, report, rows, count);
	report_free(report);
	return json_pack("{s:o, s:I}", "columns", columns, "rows_in_all", (json_int_t)all);
}

json_t *page_tables(const struct diagnosis *diagnosis, struct error *err)
{
	json_auto_t *all = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (json_object_set_new(all, tables[i].id, read_table(diagnosis, &tables[i], err)))
			return NULL;
	return json_incref(all);
}
