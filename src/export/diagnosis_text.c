/* A diagnosis as about a page of text, 80 columns wide. */
#include <string.h>
#include <sys/param.h>

#include "formats.h"
#include "samptop/base/clock.h"
#include "samptop/base/ellipsize.h"
#include "samptop/base/units.h"
#include "samptop/base/wrap.h"

enum { PAGE_WIDTH = 80, MOST_FINDINGS = 5, GAP = 2 };
/* The numbers of a row are its time, its share and the bounds; then its threads. */
enum { TIME_WIDTH = 8, NUMBERS_WIDTH = TIME_WIDTH + 15, THREADS_WIDTH = 5 };

/* Its lines after the first are indented as far as `lead` is wide. */
static void print_paragraph(FILE *out, const char *lead, const char *text)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	int indent = (int)strlen(lead);

	text_wrap(text, PAGE_WIDTH - indent, &lines);
	for (size_t i = 0; i < lines.count; i++)
		fprintf(out, "%-*s%s\n", indent, i ? "" : lead, lines.items[i]);
}

static void print_title(FILE *out, const struct diagnosis *diagnosis)
{
	const struct run_info *run = &diagnosis->timeline->run;
	const char *watched = run->partial && !run->imported ? "Your processes" : "All processes";
	AUTO_FREE char *scope = ellipsize_middle(*run->scope ? run->scope : watched, PAGE_WIDTH);
	AUTO_FREE char *length = finding_format_time(NULL, diagnosis->seconds * NS_PER_S);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	strbuf_format(&text, "%s\n%s, %u thread%s", scope, length, diagnosis->thread_count,
		      diagnosis->thread_count == 1 ? "" : "s");
	if (diagnosis->process_count > 1)
		strbuf_format(&text, " in %u processes", diagnosis->process_count);
	if (*diagnosis->host)
		strbuf_format(&text, ", on %s", diagnosis->host);
	if (diagnosis->cpu_count)
		strbuf_format(&text, " with %u CPU%s", diagnosis->cpu_count,
			      diagnosis->cpu_count == 1 ? "" : "s");
	if (run->start_unix_ns) {
		AUTO_FREE char *date = units_format_date(diagnosis->start_unix_ns);

		strbuf_format(&text, ", %s", date);
	}
	print_paragraph(out, "", text.data);
}

static void print_findings(FILE *out, const struct diagnosis *diagnosis)
{
	const struct findings *findings = &diagnosis->findings;

	fputs("\nFindings\n", out);
	if (!findings->count)
		print_paragraph(
			out, "  ",
			diagnosis->seconds < 0.2
				? "None: that was too short to tell. Give it a second's work or more."
				: "None: no code, lock, disk or reply surely takes a tenth of the time. Sleeping and waiting for work or input do not count.");
	for (size_t i = 0; i < findings->count && i < MOST_FINDINGS; i++) {
		AUTO_FREE char *number = str_format("  %zu. ", i + 1);

		print_paragraph(out, number, findings->items[i].text);
	}
	if (findings->count > MOST_FINDINGS)
		fprintf(out, "  --format json has %zu more.\n", findings->count - MOST_FINDINGS);
}

enum text_column { TEXT_PROCESS, TEXT_PLACE, TEXT_WHAT, TEXT_COLUMNS };

/* Within `width`, which is kept for the function before its line. */
static char *column_text(const struct time_row *row, enum text_column column, int width)
{
	if (column == TEXT_PROCESS)
		return ellipsize_middle(row->process ? row->process : "-", width);
	if (column == TEXT_WHAT)
		return ellipsize_function(row->what ? row->what : "", width);
	AUTO_FREE char *function = ellipsize_function(row->function ? row->function : "-", width);

	if (!row->line || (int)(text_width(function) + 1 + text_width(row->line)) > width)
		return TAKE(function);
	return str_format("%s %s", function, row->line);
}

/* Takes from the widest column until they fit. */
static void fit_columns(const struct time_table *table, bool with_process, int room, int *widths)
{
	vec_each (row, &table->rows) {
		for (int column = !with_process; column < TEXT_COLUMNS; column++) {
			AUTO_FREE char *text = column_text(row, column, room);

			widths[column] = MAX(widths[column], (int)text_width(text));
		}
	}
	for (int column = 0; column < TEXT_COLUMNS; column++)
		room -= widths[column] ? widths[column] + GAP : 0;
	for (; room < 0; room++) {
		int widest = widths[TEXT_PLACE] > widths[TEXT_WHAT] ? TEXT_PLACE : TEXT_WHAT;

		widths[widths[TEXT_PROCESS] > widths[widest] ? TEXT_PROCESS : widest]--;
	}
}

static char *format_amount(const struct diagnosis *diagnosis, double time)
{
	char count[TEXT_NUMBER_SIZE];

	return diagnosis->untimed_event ? str_dup(text_si(count, time))
					: finding_format_time(NULL, time);
}

static void print_row(FILE *out, const struct diagnosis *diagnosis, const struct time_row *row,
		      bool with_threads, const int *widths)
{
	AUTO_FREE char *time = format_amount(diagnosis, row->time.number);
	AUTO_FREE char *bounds =
		str_format("(%.0f-%.0f)", 100 * row->share.low, 100 * row->share.high);
	int padding = 0;

	fprintf(out, "%*s %3.0f%% %-9s", TIME_WIDTH, time, 100 * row->share.number, bounds);
	if (with_threads)
		fprintf(out, "%*ux", THREADS_WIDTH - 1, row->thread_count);
	for (int column = 0; column < TEXT_COLUMNS; column++) {
		AUTO_FREE char *text =
			widths[column] ? column_text(row, column, widths[column]) : NULL;

		if (!text || !*text)
			continue;
		fprintf(out, "%*s%s", padding + GAP, "", text);
		padding = widths[column] - (int)text_width(text);
	}
	fputc('\n', out);
}

static void print_table(FILE *out, const struct diagnosis *diagnosis,
			const struct time_table *table, const char *heading)
{
	bool waits = table == &diagnosis->waiting;
	AUTO_FREE char *rest = format_amount(diagnosis, table->rest);
	int widths[TEXT_COLUMNS] = { 0 };

	fit_columns(table, diagnosis->process_count > 1,
		    PAGE_WIDTH - NUMBERS_WIDTH - (waits ? THREADS_WIDTH : 0), widths);
	fputc('\n', out);
	print_paragraph(out, "", heading);
	vec_each (row, &table->rows)
		print_row(out, diagnosis, row, waits, widths);
	if (table->rows.count && table->rest > table->total / 100)
		fprintf(out, "%*s %s\n", TIME_WIDTH, rest,
			waits ? "in other places, and of idle threads" : "in other functions");
}

static void print_running(FILE *out, const struct diagnosis *diagnosis)
{
	double total = diagnosis->running.total;
	AUTO_FREE char *time = finding_format_time(diagnosis->untimed_event, total);
	AUTO(strbuf_deinit) struct strbuf heading = { 0 };

	strbuf_format(&heading, "Running: %s", time);
	if (!diagnosis->untimed_event && diagnosis->seconds > 0)
		strbuf_format(&heading, ", or %.2f CPUs", diagnosis->busy_cpus);
	if (diagnosis->kernel_ns > 0)
		strbuf_format(&heading, ", %.0f%% in the kernel",
			      100 * diagnosis->kernel_ns / total);
	if (diagnosis->running.rows.count)
		strbuf_add(&heading, " (shares with 95% bounds)");
	print_table(out, diagnosis, &diagnosis->running, heading.data);
}

static void print_waiting(FILE *out, const struct diagnosis *diagnosis)
{
	AUTO_FREE char *time = finding_format_time(NULL, diagnosis->waiting.total);
	AUTO_FREE char *queued = finding_format_time(NULL, diagnosis->queued_ns);
	AUTO_FREE char *heading = str_format(
		"Waiting: %s, %s of it for a CPU%s", time, queued,
		diagnosis->waiting.rows.count ? " (shares of so many threads' time)" : "");

	print_table(out, diagnosis, &diagnosis->waiting, heading);
}

bool write_diagnosis_text(FILE *out, const struct diagnosis *diagnosis, struct error *err)
{
	(void)err;
	print_title(out, diagnosis);
	print_findings(out, diagnosis);
	print_running(out, diagnosis);
	if (!isnan(diagnosis->waiting.total))
		print_waiting(out, diagnosis);
	if (diagnosis->unseen.count)
		fputs("\nNot seen\n", out);
	vec_each (text, &diagnosis->unseen)
		print_paragraph(out, "  - ", *text);
	if (diagnosis->result_name)
		fprintf(out, "\nFor the evidence, run 'samptop -r %s' and press !\n",
			diagnosis->result_name);
	return true;
}
