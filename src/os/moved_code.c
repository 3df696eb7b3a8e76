#include "moved_code.h"

#include <string.h>

#include "samptop/base/text.h"

static bool may_hold_moved_code(const struct listed_map *map, const char *path)
{
	return (!map->inode && !text_starts_with(path, "[v")) ||
	       text_starts_with(path, "/anon_hugepage") || text_starts_with(path, "/memfd:") ||
	       strstr(path, "/libhugetlbfs.tmp");
}

static bool same_file(const struct listed_map *a, const struct listed_map *b)
{
	return a->inode && a->inode == b->inode && a->major == b->major && a->minor == b->minor;
}

static void pass_on(const struct moved_code_filter *filter, const struct listed_map *place,
		    const struct listed_map *file, const char *path)
{
	struct record_map map = { .pid = filter->task.pid,
				  .tid = filter->task.tid,
				  .start = place->start,
				  .length = place->end - place->start,
				  .file_offset = place->start - file->bias,
				  .major = file->major,
				  .minor = file->minor,
				  .inode = file->inode };

	filter->visit(filter->context, &map, path);
}

/* The mapping that tells where in its file the memory from `start` to `end` came from, or NULL.
 * Segments may differ in their bias, so that must be the rest of the code, or both must agree. */
static const struct listed_map *find_origin(const struct listed_map *before, uint64_t start,
					    uint64_t end, const struct listed_map *after)
{
	bool joins_before = before->end == start, joins_after = after->start == end;

	if (joins_after && after->executable && start >= after->bias)
		return after;
	if (!same_file(before, after) || after->start - after->bias < before->start - before->bias)
		return NULL;
	if (joins_before && before->executable)
		return before;
	/* Segments that are aligned for huge pages have gaps between them. */
	return !before->executable && !after->executable && before->bias == after->bias ? before
											: NULL;
}

static void release(struct moved_code_filter *filter, const struct listed_map *after,
		    const char *path)
{
	const struct listed_map *held = filter->held.items;

	for (size_t first = 0, next = 0; first < filter->held.count; first = next) {
		for (next++; next < filter->held.count && held[next].start == held[next - 1].end;)
			next++;
		const struct listed_map *origin =
			after->inode ? find_origin(&filter->before, held[first].start,
						   held[next - 1].end, after)
				     : NULL;

		for (size_t i = first; i < next; i++)
			pass_on(filter, &held[i], origin ? origin : &held[i],
				origin ? path : filter->held_paths.items[i]);
	}
	vec_deinit(&filter->held);
	strlist_deinit(&filter->held_paths);
}

void moved_code_filter_add(struct moved_code_filter *filter, const struct record_map *map,
			   bool executable, const char *path)
{
	struct listed_map listed = { map->start,
				     map->start + map->length,
				     map->start - map->file_offset,
				     map->major,
				     map->minor,
				     map->inode,
				     executable };

	if (!may_hold_moved_code(&listed, path)) {
		release(filter, &listed, path);
		filter->before = listed;
		if (executable)
			pass_on(filter, &listed, &listed, path);
	} else if (executable) {
		vec_push(&filter->held, listed);
		strlist_add(&filter->held_paths, path);
	}
}

void moved_code_filter_finish(struct moved_code_filter *filter)
{
	release(filter, &(struct listed_map){ 0 }, NULL);
}
