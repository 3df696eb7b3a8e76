#include "print.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "log.h"
#include "samptop/base/wrap.h"
#include "samptop/present/grid_text.h"

enum { LINE_WIDTH = 80, PAGE_HEIGHT = 24, LEAST_BRIEF_ROWS = 5 };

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

void log_code_problems(struct code_library *code, const char *opening)
{
	AUTO(strlist_deinit) struct strlist problems = { 0 };

	code_library_take_problems(code, &problems);
	vec_each (problem, &problems)
		log_message("%s: %s", opening, *problem);
}

static void log_remarks(const struct options *options, bool is_empty, const char *note)
{
	if (is_empty && options->where.count && options->mode != MODE_BATCH)
		log_message(
			"no samples match --where; without it, the table shows the names that there are");
	if (note && options->mode != MODE_BATCH)
		log_message("%s", note);
}

bool wants_assembly(const struct options *options)
{
	const struct table_layout *layout = &options->layout;

	return (options->keys & ~(unsigned)(BY_FUNCTION | BY_MODULE)) ==
		       (BY_INSTRUCTION | BY_LINE) &&
	       options->table_format->for_people && !layout->columns && !layout->sort &&
	       !layout->limit && !layout->reverse && !layout->callers && !layout->callees;
}

bool print_assembly(const struct options *options, struct timeline *timeline,
		    const struct query *query, struct error *err)
{
	struct assembly_outcome outcome = { 0 };
	AUTO_FREE char *text = NULL;
	size_t size = 0;
	/* Progress is shown until it is all known. */
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return error_set(err, "cannot make the listing: %s", strerror(errno));
	export_assembly(out, timeline, query, &options->source_dirs, &outcome, err);
	fclose(out);
	log_progress_end();
	fwrite(text, 1, size, stdout);
	log_remarks(options, outcome.is_empty, outcome.note);
	free(outcome.note);
	return !err->kind;
}

bool print_table(const struct options *options, struct table *table)
{
	if (!table)
		return false;
	log_progress_end();
	options->table_format->write(stdout, table);
	log_remarks(options, !table->row_count, table->note);
	log_code_problems(options->code, "some instructions are unknown");
	table_free(table);
	return true;
}

struct winsize page_size(void)
{
	struct winsize size = { 0 };

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col || !size.ws_row)
		return (struct winsize){ PAGE_HEIGHT, LINE_WIDTH };
	return size;
}

void print_grid(const struct options *options, struct grid *grid, int other_lines)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	struct winsize size = page_size();

	if (!grid)
		return;
	/* The headings, the line on the rest, and the shell's prompt. */
	size_t room = (size_t)MAX(size.ws_row - other_lines - 3, LEAST_BRIEF_ROWS);
	size_t limit = options->layout.limit ? options->layout.limit : room;

	log_progress_end();
	grid_lines(grid, size.ws_col, limit, &lines);
	vec_each (line, &lines)
		puts(*line);
	if (!options->layout.limit && grid_row_count(grid) > limit)
		printf("(%zu more rows: --limit N shows more, and --format table all)\n",
		       grid_row_count(grid) - limit);
	grid_free(grid);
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
