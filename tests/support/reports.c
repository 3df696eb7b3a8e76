#include "reports.h"

#include "samptop/query/value_format.h"
#include "unit.h"

struct report *synthetic_report(struct synthetic_run *run, struct query query, const char *where)
{
	AUTO(strlist_deinit) struct strlist conditions = { 0 };
	struct error err = { 0 };

	strlist_split(&conditions, where ? where : "", ';');
	query.where = &conditions;
	if (!query.span.to_ns)
		query.span = SPAN_ALL;
	struct report *report = report_new(synthetic_timeline(run), &query, &err);

	if (!report)
		fail_msg("%s", err.text);
	return report;
}

size_t row_named(const struct report *report, const char *name)
{
	for (size_t row = 0; row < report_row_count(report); row++) {
		struct row_info info = report_row(report, row);
		const char *own = info.function ? info.function : info.thread;

		if (own && strcmp(own, name) == 0)
			return row;
	}
	fail_msg("no row %s", name);
	return 0;
}

struct value cell(const struct report *report, const char *name, const char *column)
{
	struct column parsed;
	struct error err = { 0 };

	if (!report_column(report, column, &parsed, &err))
		fail_msg("%s", err.text);
	return report_value(report, row_named(report, name), &parsed);
}

char *table_text(struct table *table)
{
	struct strbuf text = { 0 };
	char number[TEXT_NUMBER_SIZE];

	assert_non_null(table);
	for (size_t i = 0; i < table->column_count; i++)
		strbuf_format(&text, "%s%s", i ? "," : "", table->columns[i].header);
	for (size_t row = 0; row < table->row_count; row++) {
		for (size_t i = 0; i < table->column_count; i++) {
			struct value value = table->value(table, row, i);

			strbuf_format(&text, "%c%s", i ? ',' : '\n',
				      value_format(number, &value, table->columns[i].style));
		}
	}
	table_free(table);
	return strbuf_take(&text);
}
