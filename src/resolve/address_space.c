/* Keeps mappings free of overlap, and copies them on the first change after a fork. */
#include "address_space.h"

#include <string.h>

#include "jit_formats.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"

struct address_space {
	unsigned refs;
	/* Each has a reference to its binary. */
	struct range_tree mappings;
	bool may_have_jit;
	char *jitdump;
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

static void mapping_free(void *item)
{
	struct mapping *mapping = item;

	binary_unref(mapping->binary);
	free(mapping);
}

static struct address_space *address_space_new(void)
{
	return mem_dup(&(struct address_space){ .refs = 1 }, 1, sizeof(struct address_space));
}

struct address_space *address_space_ref(struct address_space *space)
{
	if (space)
		space->refs++;
	return space;
}

void address_space_unref(struct address_space *space)
{
	if (!space || --space->refs)
		return;
	range_tree_clear(&space->mappings, mapping_free);
	free(space->jitdump);
	free(space);
}

/* Puts a part of a mapping, which may be empty, where nothing is. */
static void put_part(struct address_space *space, struct mapping mapping, uint64_t start,
		     uint64_t end)
{
	mapping.range = (struct address_range){ start, end };
	if (range_tree_put(&space->mappings, &mapping, sizeof mapping) && mapping.binary)
		binary_ref(mapping.binary);
}

/* Returns what address_space_map() does. */
static bool insert(struct address_space *space, struct mapping added)
{
	struct address_range range = added.range;
	bool covers_used = false;

	for (struct mapping *old; (old = range_tree_take(&space->mappings, range));) {
		covers_used |= old->was_read && old->used && (old->binary || added.binary);
		added.replaces |= old->binary && old->binary != added.binary && !old->was_read;
		put_part(space, *old, old->range.start, range.start);
		put_part(space, *old, range.end, old->range.end);
		mapping_free(old);
	}
	space->may_have_jit |= added.may_be_jit;
	put_part(space, added, range.start, range.end);
	return covers_used;
}

static void set_jitdump(struct address_space *space, const char *path)
{
	free(space->jitdump);
	space->jitdump = str_dup(path);
}

static bool insert_record(struct address_space *space, struct binary_cache *binaries,
			  const struct record_map *map, const char *path, bool was_read)
{
	bool anonymous = is_anonymous(path);
	bool has_binary = !anonymous && binary_cache_knows_path(binaries, path);
	struct mapping mapping = {
		.range = { map->start, map->start + map->length },
		.bias = map->start - map->file_offset,
		.binary = has_binary ? binary_cache_get(binaries, map, path) : NULL,
		.may_be_jit = anonymous || text_starts_with(path, "/memfd:") ||
			      (text_ends_with(path, " (deleted)") && !map->build_id_size),
		.was_read = was_read,
	};
	const struct mapping *old = was_read ? NULL : address_space_find(space, map->start);

	mapping.may_be_moved = mapping.may_be_jit && old &&
			       ((old->binary && !old->may_be_jit) || old->may_be_moved);
	bool covers_used = insert(space, mapping);

	if (jitdump_pid(path))
		set_jitdump(space, path);
	binary_unref(mapping.binary);
	return covers_used;
}

/* The task source shows moved code as the file's. */
static void insert_copy(void *space, const void *item)
{
	struct mapping mapping = *(const struct mapping *)item;
	const struct mapping *read =
		mapping.may_be_moved ? address_space_find(space, mapping.range.start) : NULL;

	if (read && read->binary && !read->may_be_jit)
		return;
	mapping.may_be_moved &= !read;
	insert(space, mapping);
}

/* Lays the mappings of `*space` over `fresh`, which then takes its place. */
static void move_to(struct address_space **space, struct address_space *fresh)
{
	if (*space) {
		range_tree_each(&(*space)->mappings, insert_copy, fresh);
		if ((*space)->jitdump)
			set_jitdump(fresh, (*space)->jitdump);
	}
	address_space_unref(*space);
	*space = fresh;
}

bool address_space_map(struct address_space **space, struct binary_cache *binaries,
		       const struct record_map *map)
{
	if (map->start + map->length <= map->start)
		return false;
	if (!*space || (*space)->refs > 1)
		move_to(space, address_space_new());
	return insert_record(*space, binaries, map, map->path, false);
}

struct space_filler {
	struct address_space *space;
	struct binary_cache *binaries;
};

static void insert_read(void *context, const struct record_map *map, const char *path)
{
	const struct space_filler *filler = context;

	insert_record(filler->space, filler->binaries, map, path, true);
}

void address_space_fill(struct address_space **space, struct binary_cache *binaries,
			struct task_source *source, struct task_id task)
{
	struct space_filler filler = { address_space_new(), binaries };

	source->ops->each_map(source, task, insert_read, &filler);
	if (filler.space->mappings.count)
		move_to(space, filler.space);
	else
		address_space_unref(filler.space);
}

/* Without randomization, x86-64 puts a program at 0x555555554000 and its libraries just below 2^47.
 * Other machines draw from too few places to tell one program from the next. */
#define RANDOM_PLACES_START UINT64_C(0x555556000000)
#define RANDOM_PLACES_END UINT64_C(0x7fff00000000)

bool address_space_identifies(struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = address_space_find(space, address);

	return mapping && mapping->binary && mapping->bias >= RANDOM_PLACES_START &&
	       mapping->bias < RANDOM_PLACES_END;
}

static void insert_lasting(void *space, const void *item)
{
	const struct mapping *mapping = item;

	if (!mapping->replaces)
		insert(space, *mapping);
}

void address_space_restore(struct address_space **space, const struct address_space *earlier)
{
	struct address_space *fresh = address_space_new();

	range_tree_each(&earlier->mappings, insert_lasting, fresh);
	move_to(space, fresh);
}

void address_space_each(const struct address_space *space, range_visitor *visit, void *context)
{
	if (space)
		range_tree_each(&space->mappings, visit, context);
}

bool address_space_may_have_jit(const struct address_space *space)
{
	return space && space->may_have_jit;
}

const char *address_space_jitdump(const struct address_space *space)
{
	return space ? space->jitdump : NULL;
}

struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
	return space ? range_tree_find(&space->mappings, address) : NULL;
}
