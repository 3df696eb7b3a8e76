/* A diagnosis as about a page of text, 80 columns wide. */
#include <string.h>

#include "formats.h"
#include "samptop/base/clock.h"
#include "samptop/base/ellipsize.h"
#include "samptop/base/units.h"
#include "samptop/base/wrap.h"

enum { PAGE_WIDTH = 80, MOST_FINDINGS = 5, PROCESS_WIDTH = 15, WHAT_WIDTH = 24 };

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
	if (*run->host)
		strbuf_format(&text, ", on %s", run->host);
	if (run->cpu_count)
		strbuf_format(&text, " with %u CPU%s", run->cpu_count,
			      run->cpu_count == 1 ? "" : "s");
	if (run->start_unix_ns) {
		AUTO_FREE char *date = units_format_date(run->start_unix_ns);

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
		fprintf(out, "  %zu smaller ones are in --format json.\n",
			findings->count - MOST_FINDINGS);
}

static void add_padded(struct strbuf *line, const char *text, int width)
{
	strbuf_format(line, "  %s%*s", text, width - (int)text_width(text), "");
}

/* The width that a column of rows needs, up to `most`. */
static int widest(const struct time_table *table, bool of_process, int most)
{
	int width = 0;

	vec_each (row, &table->rows) {
		const char *text = of_process ? row->process : row->what;

		if (text && (int)text_width(text) > width)
			width = (int)text_width(text);
	}
	return width < most ? width : most;
}

static void print_row(FILE *out, const struct diagnosis *diagnosis, const struct time_table *table,
		      const struct time_row *row)
{
	int process_width = diagnosis->process_count > 1 ? widest(table, true, PROCESS_WIDTH) : 0;
	int what_width = widest(table, false, WHAT_WIDTH);
	AUTO_FREE char *time =
		finding_format_time(diagnosis->untimed_event ? "" : NULL, row->time.number);
	AUTO_FREE char *bounds =
		str_format("(%.0f-%.0f)", 100 * row->share.low, 100 * row->share.high);
	AUTO_FREE char *process =
		ellipsize_middle(row->process ? row->process : "-", PROCESS_WIDTH);
	AUTO_FREE char *what = ellipsize_function(row->what ? row->what : "", WHAT_WIDTH);
	AUTO(strbuf_deinit) struct strbuf line = { 0 };

	strbuf_format(&line, "%8s %3.0f%% %-9s", time, 100 * row->share.number, bounds);
	if (table == &diagnosis->waiting)
		strbuf_format(&line, "%3ux", row->thread_count);
	if (process_width)
		add_padded(&line, process, process_width);
	if (what_width)
		add_padded(&line, what, what_width);
	int room = PAGE_WIDTH - 2 - (int)text_width(line.data);
	AUTO_FREE char *function = ellipsize_function(row->function ? row->function : "-", room);

	strbuf_format(&line, "  %s", function);
	if (row->line && (int)(text_width(function) + 1 + text_width(row->line)) <= room)
		strbuf_format(&line, " %s", row->line);
	fprintf(out, "%s\n", line.data);
}

static void print_table(FILE *out, const struct diagnosis *diagnosis,
			const struct time_table *table, const char *heading)
{
	AUTO_FREE char *rest =
		finding_format_time(diagnosis->untimed_event ? "" : NULL, table->rest);

	fputc('\n', out);
	print_paragraph(out, "", heading);
	vec_each (row, &table->rows)
		print_row(out, diagnosis, table, row);
	if (table->rows.count && table->rest > table->total / 100)
		fprintf(out, "%8s %s\n", rest,
			table == &diagnosis->waiting ? " in other places, and of idle threads"
						     : " in other functions");
}

static void print_running(FILE *out, const struct diagnosis *diagnosis)
{
	double total = diagnosis->running.total;
	AUTO_FREE char *time = finding_format_time(diagnosis->untimed_event, total);
	AUTO(strbuf_deinit) struct strbuf heading = { 0 };

	strbuf_format(&heading, "Running: %s", time);
	if (!diagnosis->untimed_event && diagnosis->seconds > 0)
		strbuf_format(&heading, ", or %.2f CPUs", total / NS_PER_S / diagnosis->seconds);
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
