/* Assembly listings as plain text: the hot functions of a query, with each event's samples. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/export/export.h"
#include "samptop/present/assembly.h"
#include "samptop/present/skid.h"
#include "samptop/query/value_format.h"

/* Unless conditions select it, a function with less of the samples is left out. */
#define LEAST_PERCENT 2.0
/* So are, in a listing as long as this, the lines that are far from any sample. */
enum { LONG_LISTING_LINES = 500, NEAR_LINES = 8 };
enum { COUNT_WIDTH = 7, SHARE_WIDTH = 6 };

struct event_column {
	const char *name;
	struct column samples;
	int width;
};

struct listing_printer {
	FILE *out;
	const struct report *report;
	VEC(struct event_column) events;
	/* Of the event that orders the rows. */
	struct column share;
	const char *first_event;
	struct assembly_input input;
	bool prints_all, left_lines_out;
};

struct listed_function {
	const struct assembly_row *rows;
	size_t row_count;
	double percent;
};

static void choose_events(struct listing_printer *printer)
{
	const struct report_summary *summary = report_summary(printer->report);

	for (size_t i = 0; i < summary->event_count; i++) {
		const struct report_event *event = &summary->events[i];
		struct event_column column = {
			event->name, .width = MAX((int)text_width(event->name), COUNT_WIDTH)
		};
		AUTO_FREE char *samples = str_format("Samples[%zu]", i);
		AUTO_FREE char *share = str_format("%%Selection[%zu]", i);

		if (!event->selected ||
		    !report_column(printer->report, samples, &column.samples, NULL))
			continue;
		vec_push(&printer->events, column);
		if (!printer->first_event || (int)i == summary->reference) {
			printer->first_event = event->name;
			report_column(printer->report, share, &printer->share, NULL);
		}
	}
}

static double share_of(const struct listing_printer *printer, size_t row)
{
	double percent = report_value(printer->report, row, &printer->share).number;

	return isnan(percent) ? 0 : percent;
}

static void print_numbers(const struct listing_printer *printer, size_t row, double whole)
{
	char digits[TEXT_NUMBER_SIZE];

	if (row != SIZE_MAX && whole > 0)
		fprintf(printer->out, "%*.1f", SHARE_WIDTH, 100 * share_of(printer, row) / whole);
	else
		fprintf(printer->out, "%*s", SHARE_WIDTH, "");
	vec_each (event, &printer->events) {
		struct value value = row == SIZE_MAX
					     ? value_of_text("")
					     : report_value(printer->report, row, &event->samples);

		fprintf(printer->out, "  %*s", event->width,
			value_format(digits, &value, STYLE_INTEGER));
	}
}

static void print_line(const struct listing_printer *printer, const struct assembly *assembly,
		       size_t index, double whole)
{
	const struct assembly_line *line = &assembly->lines.items[index];
	AUTO_FREE char *jumps = assembly_jumps(assembly, index, false);
	int width = MAX(assembly->address_width, (int)strlen("Address"));

	print_numbers(printer, line->row, whole);
	if (line->kind == ASSEMBLY_INSTRUCTION)
		fprintf(printer->out, "  %*" PRIx64 " %s   %s\n", width, line->address, jumps,
			line->text ? line->text : "-");
	else if (line->kind == ASSEMBLY_SOURCE)
		fprintf(printer->out, "  %*s %s %s:%" PRIu32 "%s%s\n", width, "", jumps,
			basename(line->file), line->number, *line->text ? "  " : "", line->text);
	else
		fprintf(printer->out, "  %*s\n", width, "...");
}

static bool is_near_sample(const struct assembly *assembly, size_t index)
{
	size_t end = MIN(index + NEAR_LINES + 1, assembly->lines.count);

	for (size_t i = index - MIN(index, (size_t)NEAR_LINES); i < end; i++)
		if (assembly->lines.items[i].row != SIZE_MAX)
			return true;
	return false;
}

static void print_lines(struct listing_printer *printer, const struct assembly *assembly,
			double whole)
{
	bool prints_all = printer->prints_all || assembly->lines.count < LONG_LISTING_LINES;
	bool printed_last = true;

	for (size_t i = 0; i < assembly->lines.count && !ferror(printer->out); i++) {
		bool prints = prints_all || is_near_sample(assembly, i);

		if (prints)
			print_line(printer, assembly, i, whole);
		else if (printed_last)
			fprintf(printer->out, "%*s\n", SHARE_WIDTH, "...");
		printer->left_lines_out |= !prints;
		printed_last = prints;
	}
}

static void print_function(struct listing_printer *printer, const struct listed_function *function)
{
	const struct row_info *info = &function->rows->info;
	AUTO(assembly_deinit) struct assembly assembly = { 0 };

	printer->input.rows = function->rows;
	printer->input.row_count = function->row_count;
	assembly_init(&assembly, &printer->input);
	fprintf(printer->out, "%s in %s: %.1f%% of the %s samples selected\n",
		info->function ? info->function : "[unknown]",
		info->module ? info->module : "[unknown]", function->percent, printer->first_event);
	if (assembly.problem)
		fprintf(printer->out, "No instructions: %s.\n", assembly.problem);
	if (!info->address)
		return;
	vec_each (file, &assembly.files)
		if (file->newer_than)
			fprintf(printer->out, "%s is newer than the %s: lines may have moved.\n",
				file->path, file->newer_than);
	fprintf(printer->out, "%*s", SHARE_WIDTH, "%");
	vec_each (event, &printer->events)
		fprintf(printer->out, "  %*s", event->width, event->name);
	fprintf(printer->out, "  %*s %*s   Instruction\n", assembly.address_width, "Address",
		assembly.lane_count + 1, "");
	print_lines(printer, &assembly, function->percent);
}

static int compare_functions_of(const struct assembly_row *a, const struct assembly_row *b)
{
	/* Equal strings of one report are the same pointer. */
	uintptr_t left[] = { (uintptr_t)a->info.module, (uintptr_t)a->info.function };
	uintptr_t right[] = { (uintptr_t)b->info.module, (uintptr_t)b->info.function };

	return memcmp(left, right, sizeof left);
}

static int compare_rows(const void *left, const void *right)
{
	const struct assembly_row *a = left, *b = right;
	int order = compare_functions_of(a, b);

	return order ? order : (a->number > b->number) - (a->number < b->number);
}

static int compare_hottest_first(const void *left, const void *right)
{
	const struct listed_function *a = left, *b = right;

	if (a->percent != b->percent)
		return a->percent > b->percent ? -1 : 1;
	return a->rows->number < b->rows->number ? -1 : 1;
}

static void print_functions(struct listing_printer *printer)
{
	size_t count = report_row_count(printer->report), function_count = 0, printed = 0;
	AUTO_FREE struct assembly_row *rows = mem_new(count, sizeof *rows);
	AUTO_FREE struct listed_function *functions = mem_new(count, sizeof *functions);

	for (size_t i = 0; i < count; i++)
		rows[i] = (struct assembly_row){ i, report_row(printer->report, i) };
	qsort(rows, count, sizeof *rows, compare_rows);
	for (size_t i = 0; i < count; i++) {
		if (!i || compare_functions_of(&rows[i - 1], &rows[i]))
			functions[function_count++].rows = &rows[i];
		functions[function_count - 1].row_count++;
		functions[function_count - 1].percent += share_of(printer, rows[i].number);
	}
	qsort(functions, function_count, sizeof *functions, compare_hottest_first);
	for (; printed < function_count && !ferror(printer->out); printed++) {
		if (printed && !printer->prints_all && functions[printed].percent < LEAST_PERCENT)
			break;
		fputs(printed ? "\n" : "", printer->out);
		print_function(printer, &functions[printed]);
	}
	if (printed < function_count)
		fprintf(printer->out, "\n%zu more with under %.0f%% each.",
			function_count - printed, LEAST_PERCENT);
	if (printed < function_count || printer->left_lines_out)
		fputs("\n--where Function=NAME lists any function, and all of it.\n", printer->out);
}

static bool selects_functions(const struct query *query)
{
	for (size_t i = 0; query->where && i < query->where->count; i++)
		if (strncasecmp(query->where->items[i], "Function", strlen("Function")) == 0)
			return true;
	return false;
}

bool export_assembly(FILE *out, struct timeline *timeline, const struct query *query,
		     const struct strlist *source_dirs, struct assembly_outcome *outcome,
		     struct error *err)
{
	struct instruction_places *places = instruction_places_new(query->disassembler);
	struct query by_instruction = *query;

	by_instruction.keys = BY_INSTRUCTION | BY_FUNCTION;
	by_instruction.disassembler = instruction_places_disassembler(places);
	struct report *report = report_new(timeline, &by_instruction, err);
	struct listing_printer printer = { out, report, .input.places = places };
	struct skid_doubts doubts = { 0 };

	if (report) {
		printer.input.origin = (struct source_origin){
			.recorded_unix_ns =
				run_unix_ns(&timeline->run, report_summary(report)->span.to_ns),
			.folders = source_dirs,
		};
		choose_events(&printer);
		outcome->is_empty = !printer.first_event || !report_row_count(report);
		printer.prints_all = selects_functions(query);
		if (!outcome->is_empty)
			print_functions(&printer);
		vec_each (event, &printer.events)
			skid_doubts_add(&doubts, report, &event->samples);
		outcome->note = skid_doubts_finish(&doubts);
	}
	vec_deinit(&printer.events);
	report_free(report);
	instruction_places_free(places);
	return !err->kind;
}
