/* Keeps mappings sorted and free of overlap, and copies them on the first change after a fork. */
#include "space.h"

#include <string.h>

#include "samptop/base/mem.h"
#include "samptop/base/text.h"

struct space {
	unsigned refs;
	VEC(struct mapping) mappings;
};

/* The paths that the kernel gives to memory with no file behind it. */
static const char *const anonymous_prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
						  "[anon",  "[heap]",    "[stack" };

static bool is_anonymous(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(anonymous_prefixes); i++) {
		if (text_starts_with(path, anonymous_prefixes[i]))
			return true;
	}
	return !*path;
}

static struct mapping mapping_make(struct binary_cache *binaries, const struct record_map *map,
				   const char *path)
{
	bool anonymous = is_anonymous(path);
	bool has_binary = !anonymous && (*path == '/' || strcmp(path, "[vdso]") == 0);

	return (struct mapping){
		.start = map->start,
		.end = map->start + map->length,
		.file_offset = map->file_offset,
		.binary = has_binary ? binary_cache_get(binaries, map, path) : NULL,
		/* Some compilers map a memory file twice, to write and to run. */
		.may_be_jit = anonymous || text_starts_with(path, "/memfd:"),
	};
}

static struct mapping mapping_copy(const struct mapping *mapping)
{
	if (mapping->binary)
		binary_ref(mapping->binary);
	return *mapping;
}

static void mapping_deinit(struct mapping *mapping)
{
	if (mapping->binary)
		binary_unref(mapping->binary);
}

static struct space *space_new(void)
{
	struct space *space = mem_new(1, sizeof *space);

	space->refs = 1;
	return space;
}

struct space *space_ref(struct space *space)
{
	if (space)
		space->refs++;
	return space;
}

void space_unref(struct space *space)
{
	if (!space || --space->refs)
		return;
	vec_each (mapping, &space->mappings)
		mapping_deinit(mapping);
	vec_deinit(&space->mappings);
	free(space);
}

static void make_private(struct space **space)
{
	struct space *shared = *space;

	if (shared && shared->refs == 1)
		return;
	*space = space_new();
	if (!shared)
		return;
	vec_each (mapping, &shared->mappings)
		vec_push(&(*space)->mappings, mapping_copy(mapping));
	space_unref(shared);
}

/* The index of the first mapping that ends above `address`. */
static size_t first_above(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->mappings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->mappings.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Takes over `added`, and returns what space_map() does. */
static bool insert(struct space *space, struct mapping added)
{
	size_t count = space->mappings.count, first = first_above(space, added.start), last = first;
	struct mapping *items = vec_reserve(&space->mappings, count + 2);
	struct mapping pieces[3];
	size_t piece_count = 0;
	bool covers_used = false;

	while (last < count && items[last].start < added.end)
		last++;
	if (first < last && items[first].start < added.start) {
		pieces[piece_count] = mapping_copy(&items[first]);
		pieces[piece_count++].end = added.start;
	}
	pieces[piece_count++] = added;
	if (first < last && items[last - 1].end > added.end) {
		struct mapping rest = mapping_copy(&items[last - 1]);

		rest.file_offset += added.end - rest.start;
		rest.start = added.end;
		pieces[piece_count++] = rest;
	}
	for (struct mapping *old = items + first; old < items + last; old++) {
		covers_used |= old->from_proc && old->used && (old->binary || added.binary);
		mapping_deinit(old);
	}
	memmove(items + first + piece_count, items + last, (count - last) * sizeof *items);
	memcpy(items + first, pieces, piece_count * sizeof *items);
	space->mappings.count = count - (last - first) + piece_count;
	return covers_used;
}

bool space_map(struct space **space, struct binary_cache *binaries, const struct record_map *map)
{
	if (map->start + map->length <= map->start)
		return false;
	make_private(space);
	return insert(*space, mapping_make(binaries, map, map->path));
}

struct filling {
	struct space *space;
	struct binary_cache *binaries;
};

static void add_from_proc(void *context, const struct record_map *map, const char *path)
{
	const struct filling *filling = context;
	struct mapping mapping = mapping_make(filling->binaries, map, path);

	mapping.from_proc = true;
	insert(filling->space, mapping);
}

void space_fill(struct space **space, struct binary_cache *binaries, struct proc_task task)
{
	struct filling filling = { space_new(), binaries };

	procfs_each_map(task, add_from_proc, &filling);
	if (*space) {
		vec_each (known, &(*space)->mappings)
			insert(filling.space, mapping_copy(known));
	}
	space_unref(*space);
	*space = filling.space;
}

struct mapping *space_find(struct space *space, uint64_t address)
{
	if (!space)
		return NULL;
	size_t index = first_above(space, address);

	if (index == space->mappings.count || space->mappings.items[index].start > address)
		return NULL;
	return &space->mappings.items[index];
}
