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
}
