#include "samptop/present/listing.h"

#include <string.h>
#include <sys/param.h>

#include "samptop/base/keyset.h"

/* Lines shown around a sampled one: in the hottest file, and in those that were inlined. */
enum { MAIN_CONTEXT = 40, INLINED_CONTEXT = 3 };

void listing_deinit(struct listing *listing)
{
	vec_each (file, &listing->files)
		source_file_deinit(file);
	vec_deinit(&listing->files);
	vec_deinit(&listing->lines);
	report_free(TAKE(listing->calls));
}

uint64_t listing_line_identity(const char *file, size_t number)
{
	return (uint64_t)hash_bytes(file, strlen(file)) << 32 | (uint32_t)number;
}

uint64_t listing_identity(const struct listing *listing, size_t index)
{
	const struct listing_line *line = &listing->lines.items[index];

	if (line->kind == LISTING_UNKNOWN)
		return 0;
	if (line->kind == LISTING_CALL)
		return report_row_identity(listing->calls, line->call);
	return listing_line_identity(listing->files.items[line->file].name, line->number);
}

static size_t find_file(struct listing *listing, const struct row_info *row,
			struct source_origin origin)
{
	struct source_file file;

	for (size_t i = 0; i < listing->files.count; i++)
		if (strcmp(listing->files.items[i].name, row->file) == 0)
			return i;
	origin.binary = row->module_path;
	source_file_init(&file, row->file, &origin);
	vec_push(&listing->files, file);
	return listing->files.count - 1;
}

static int compare_lines(const void *left, const void *right)
{
	const struct listing_line *a = left, *b = right;

	if (a->file != b->file)
		return a->file < b->file ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static void add_text(struct listing *listing, size_t file, size_t from, size_t to)
{
	for (size_t number = MAX(from, 1); number < to; number++)
		if (number <= listing->files.items[file].lines.count)
			vec_push(&listing->lines,
				 (struct listing_line){ LISTING_TEXT, file, number, SIZE_MAX });
}

/* Adds a sampled line, with the text around it that its neighbours do not add. */
static void add_sampled(struct listing *listing, const struct listing_line *line,
			const struct listing_line *next)
{
	size_t context = line->file ? INLINED_CONTEXT : MAIN_CONTEXT, number = line->number;
	size_t from = number - MIN(number, context), to = number + context + 1;
	const struct listing_line *last =
		listing->lines.count ? &listing->lines.items[listing->lines.count - 1] : NULL;

	if (!last || last->file != line->file)
		vec_push(&listing->lines,
			 (struct listing_line){ LISTING_FILE, line->file, 0, SIZE_MAX });
	else if (from <= last->number + 2)
		from = last->number + 1;
	else if (listing->files.items[line->file].path)
		vec_push(&listing->lines,
			 (struct listing_line){ LISTING_GAP, line->file, from - 1, SIZE_MAX });
	add_text(listing, line->file, from, number);
	vec_push(&listing->lines, *line);
	add_text(listing, line->file, number + 1,
		 next && next->file == line->file ? MIN(to, next->number) : to);
}

static uint64_t call_site_identity(const struct listing *listing, size_t call)
{
	struct row_info row = report_row(listing->calls, call);

	return row.file ? listing_line_identity(row.file, MAX(row.line, 0)) : 0;
}

static bool find_total(const struct report *report, const struct grid *grid, struct column *total)
{
	AUTO_FREE char *spelling = str_format("Total[%s]", grid->event->name);

	return report_column(report, spelling, total, NULL);
}

size_t listing_opening_row(const struct grid *grid)
{
	const struct report *report = grid->report;
	AUTO_FREE char *spelling = str_format("Estimate[%s]", grid->event->name);
	struct column own, total;
	size_t best = 0;

	if (!grid_row_count(grid) || grid->sorted != grid->usual || grid->reverse ||
	    !report_column(report, spelling, &own, NULL) || !find_total(report, grid, &total) ||
	    !(report_value(report, 0, &own).marks & VALUE_THIN))
		return 0;
	for (size_t row = 1; row < grid_row_count(grid); row++)
		if (report_value(report, row, &total).number >
		    report_value(report, best, &total).number)
			best = row;
	return best;
}

struct call_site {
	uint64_t identity;
	size_t count, costliest;
};

static void count_calls(struct listing *listing, const struct grid *grid)
{
	AUTO(keyset_deinit) struct keyset sites;
	struct column total;

	keyset_init(&sites, sizeof(uint64_t), sizeof(struct call_site));
	if (find_total(listing->calls, grid, &total))
		report_sort(listing->calls, &total, false);
	for (size_t call = report_row_count(listing->calls); call--;) {
		uint64_t identity = call_site_identity(listing, call);
		struct call_site *site = keyset_item(&sites, keyset_add(&sites, &identity, NULL));

		site->count++;
		site->costliest = call;
	}
	for (size_t i = 0; i < listing->lines.count; i++) {
		struct listing_line *line = &listing->lines.items[i];
		uint32_t found = keyset_find(&sites, &(uint64_t){ listing_identity(listing, i) });

		if (found == KEYSET_NONE || line->row == SIZE_MAX)
			continue;
		const struct call_site *site = keyset_item(&sites, found);

		line->call_count = site->count;
		line->call = site->costliest;
	}
}

void listing_unfold(struct listing *listing, uint64_t identity)
{
	struct listing old = *listing;

	memset(&listing->lines, 0, sizeof listing->lines);
	for (size_t i = 0; i < old.lines.count; i++) {
		struct listing_line line = old.lines.items[i];

		if (line.kind == LISTING_CALL)
			continue;
		vec_push(&listing->lines, line);
		if (!line.call_count || listing_identity(&old, i) != identity)
			continue;
		line.kind = LISTING_CALL;
		line.call_count = 1;
		for (; line.call < report_row_count(old.calls); line.call++)
			if (call_site_identity(&old, line.call) == identity)
				vec_push(&listing->lines, line);
	}
	vec_deinit(&old.lines);
}

double listing_call_percent(const struct listing *listing, const struct grid *grid, size_t index)
{
	const struct listing_line *line = &listing->lines.items[index];
	struct column part, whole;

	if (!find_total(listing->calls, grid, &part) || !find_total(grid->report, grid, &whole))
		return NAN;
	return 100 * report_value(listing->calls, line->call, &part).number /
	       report_value(grid->report, line->row, &whole).number;
}

void listing_update(struct listing *listing, const struct grid *grid, struct source_origin origin,
		    const struct strlist *earlier)
{
	size_t count = grid_row_count(grid);
	AUTO_FREE struct listing_line *sampled = mem_new(count, sizeof *sampled);

	for (size_t i = 0; earlier && i < earlier->count; i++)
		for (size_t row = 0; row < count; row++) {
			struct row_info info = grid_row(grid, row);

			if (info.file && strcmp(info.file, earlier->items[i]) == 0)
				find_file(listing, &info, origin);
		}
	for (size_t row = 0; row < count; row++) {
		struct row_info info = grid_row(grid, row);

		sampled[row] = (struct listing_line){ LISTING_UNKNOWN, SIZE_MAX, 0, row };
		if (info.file)
			sampled[row] = (struct listing_line){ LISTING_TEXT,
							      find_file(listing, &info, origin),
							      MAX(info.line, 0), row };
	}
	qsort(sampled, count, sizeof *sampled, compare_lines);
	listing->lines.count = 0;
	for (size_t i = 0; i < count; i++)
		if (sampled[i].kind == LISTING_UNKNOWN)
			vec_push(&listing->lines, sampled[i]);
		else
			add_sampled(listing, &sampled[i], i + 1 < count ? &sampled[i + 1] : NULL);
	if (listing->calls)
		count_calls(listing, grid);
}
