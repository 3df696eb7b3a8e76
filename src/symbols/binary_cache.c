#include "samptop/symbols/binary_cache.h"

#include <search.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "binary_lifetime.h"
#include "samptop/base/clock.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"

#define DELETED " (deleted)"

struct cached_binary {
	struct file_identity identity; /* first, as the key of the index */
	struct binary *binary;
	bool indexed;
	char path[];
};

struct binary_cache {
	struct kernel *kernel;
	struct debuginfod *debuginfod;
	struct recorded_files *recorded; /* NULL for this machine */
	struct file_pool *pool;
	struct kernel_symbolizer *kernel_symbolizer;
	/* A tsearch() tree of the binaries that new mappings may share. */
	void *index;
	VEC(struct cached_binary *) all;
};

static int compare_identities(const void *left, const void *right)
{
	const struct file_identity *a = left, *b = right;

	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	int order = strcmp(a->build_id, b->build_id);

	return order ? order : strcmp(a->path, b->path);
}

static void unindex(struct binary_cache *cache, struct cached_binary *cached)
{
	if (cached->indexed)
		tdelete(cached, &cache->index, compare_identities);
	cached->indexed = false;
}

static void drop(struct binary_cache *cache, struct cached_binary *cached)
{
	unindex(cache, cached);
	binary_free(cached->binary);
	free(cached);
}

static struct binary *add(struct binary_cache *cache, const struct file_identity *identity)
{
	size_t path_size = strlen(identity->path) + 1;
	struct cached_binary *cached = mem_new(1, sizeof *cached + path_size);

	cached->identity = *identity;
	cached->identity.path = memcpy(cached->path, identity->path, path_size);
	cached->binary =
		binary_new(&cached->identity, cache->kernel->proc, cache->pool, cache->recorded);
	cached->indexed = tsearch(cached, &cache->index, compare_identities);
	vec_push(&cache->all, cached);
	return cached->binary;
}

/* An inode may have been rewritten, or used again, since an earlier process mapped it. Only
 * holding it open shows that it was not. */
static bool serves_new_mapping(const struct cached_binary *cached)
{
	const struct elf_file *code = binary_code(cached->binary);

	return !cached->identity.inode || (code && !elf_file_changed(code));
}

bool binary_cache_knows_path(const struct binary_cache *cache, const char *path)
{
	return cache->recorded || *path == '/' || strcmp(path, VDSO_PATH) == 0;
}

struct binary *binary_cache_get(struct binary_cache *cache, const struct record_map *map,
				const char *path)
{
	AUTO_FREE char *former_path = text_ends_with(path, DELETED)
					      ? str_ndup(path, strlen(path) - strlen(DELETED))
					      : NULL;
	struct file_identity identity = { .path = former_path ? former_path : path };

	if (strcmp(path, VDSO_PATH) == 0 && !cache->recorded) {
		/* That of a 32-bit process is another file, which we lack. */
		identity.device = sizeof(void *) > 4 && map->start <= UINT32_MAX;
	} else if (map->build_id_size) {
		elf_format_build_id(identity.build_id, map->build_id,
				    MIN(map->build_id_size, BUILD_ID_MAX));
	} else {
		uint64_t age_ns =
			map->time_ns ? cache->kernel->ops->now(cache->kernel) - map->time_ns : 0;

		identity.device = makedev(map->major, map->minor);
		identity.inode = map->inode;
		identity.mapped_ns = clock_ns(CLOCK_REALTIME) - age_ns;
	}
	struct cached_binary **known = tfind(&identity, &cache->index, compare_identities);

	if (known && (!map->time_ns || serves_new_mapping(*known)))
		return binary_ref((*known)->binary);
	if (known)
		unindex(cache, *known);
	return binary_ref(add(cache, &identity));
}

struct kernel_symbolizer *binary_cache_kernel(const struct binary_cache *cache)
{
	return cache->kernel_symbolizer;
}

void binary_cache_tidy(struct binary_cache *cache)
{
	uint64_t now_ns = cache->kernel->ops->now(cache->kernel);
	size_t kept = 0;

	file_pool_tidy(cache->pool, now_ns);
	kernel_symbolizer_tidy(cache->kernel_symbolizer, now_ns);
	vec_each (slot, &cache->all) {
		struct cached_binary *cached = *slot;

		if (binary_tidy(cached->binary) || (cached->indexed && binary_code(cached->binary)))
			cache->all.items[kept++] = cached;
		else
			drop(cache, cached);
	}
	cache->all.count = kept;
}

struct binary_cache *binary_cache_new(const struct binary_cache_options *options)
{
	struct binary_cache *cache = mem_new(1, sizeof *cache);

	cache->kernel = (struct kernel *)options->kernel;
	cache->debuginfod = options->debuginfod ? debuginfod_new() : NULL;
	if (options->recorded)
		cache->recorded = recorded_files_new(options->recorded, cache->debuginfod);
	cache->kernel_symbolizer =
		cache->recorded ? kernel_symbolizer_new_recorded(options->kernel, cache->recorded)
				: kernel_symbolizer_new(options->kernel);
	cache->pool = file_pool_new(cache->recorded ? NULL : cache->debuginfod);
	return cache;
}

void binary_cache_free(struct binary_cache *cache)
{
	if (!cache)
		return;
	vec_each (cached, &cache->all)
		drop(cache, *cached);
	vec_deinit(&cache->all);
	file_pool_free(cache->pool);
	debuginfod_free(cache->debuginfod);
	kernel_symbolizer_free(cache->kernel_symbolizer);
	recorded_files_free(cache->recorded);
	free(cache);
}

bool binary_cache_can_fetch(void)
{
	return debuginfod_available();
}

char *binary_cache_progress(struct binary_cache *cache)
{
	return cache->debuginfod ? debuginfod_progress(cache->debuginfod) : NULL;
}

bool binary_cache_copy_files(struct binary_cache *cache, uint32_t handle, struct debug_files *files)
{
	*files = (struct debug_files){ 0 };
	return cache && file_pool_copy_files(cache->pool, handle, files);
}
