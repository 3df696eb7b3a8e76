#include "print.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "log.h"
#include "samptop/base/wrap.h"

enum { LINE_WIDTH = 80 };

bool print_supported_columns(const struct options *options, struct timeline *timeline,
			     const struct query *query, struct error *err)
{
	struct table_layout layout = options_layout(options);
	AUTO_FREE char *columns = layout_supported_columns(timeline, query, &layout, err);

	log_progress_end();
	if (columns)
		puts(columns);
	return columns;
}

bool print_table(const struct options *options, struct table *table)
{
	if (!table)
		return false;
	log_progress_end();
	options->table_format->write(stdout, table);
	if (!table->row_count && options->where.count && options->mode != MODE_BATCH)
		log_message(
			"no samples match --where; without it, the table shows the names that there are");
	if (table->note && options->mode != MODE_BATCH)
		log_message("%s", table->note);
	table_free(table);
	return true;
}

void print_definition(const char *term, int indent, const char *text)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	int column = printf("%s", term);

	if (column + 2 > indent) {
		putchar('\n');
		column = 0;
	}
	text_wrap(text, LINE_WIDTH - indent, &lines);
	vec_each (line, &lines) {
		printf("%*s%s\n", indent - column, "", *line);
		column = 0;
	}
}

bool stdout_flush(struct error *err)
{
	errno = 0;
	if (fflush(stdout) == 0 && !ferror(stdout))
		return true;
	int cause = errno ? errno : EIO;
	struct pollfd state = { .fd = STDOUT_FILENO, .events = POLLOUT };

	poll(&state, 1, 0);
	if (cause != EPIPE && !(state.revents & (POLLERR | POLLHUP)))
		error_set(err, "cannot write the output: %s", strerror(cause));
	return false;
}
