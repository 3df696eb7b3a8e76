#include "file_pool.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "samptop/base/clock.h"
#include "samptop/base/mem.h"

/* A symbol file takes up to four descriptors, and together they get half of what is allowed. */
enum { MAX_OPEN = 512, MIN_OPEN = 2, LIMIT_PER_FILE = 8 };
enum { MAX_TABLE_BYTES = 32 << 20 };
#define DROP_TABLES_AFTER_NS (180 * NS_PER_S)
/* Longer than the live screen's history, whose lines may yet be asked for. */
#define CLOSE_AFTER_NS (900 * NS_PER_S)

struct file_pool {
	struct debuginfod *debuginfod;
	uint32_t last_id;
	/* Held to change `open` or an open one's `files`, and by other threads to read them. */
	pthread_mutex_t lock;
	VEC(struct symbol_file *) open;
};

struct file_pool *file_pool_new(struct debuginfod *debuginfod)
{
	struct file_pool *pool = mem_new(1, sizeof *pool);

	pool->debuginfod = debuginfod;
	pthread_mutex_init(&pool->lock, NULL);
	return pool;
}

static void close_at(struct file_pool *pool, size_t index)
{
	struct symbol_file *file = pool->open.items[index];

	pthread_mutex_lock(&pool->lock);
	pool->open.items[index] = pool->open.items[--pool->open.count];
	pthread_mutex_unlock(&pool->lock);
	symbol_file_close(file);
	symbol_file_unref(file);
}

void file_pool_free(struct file_pool *pool)
{
	while (pool->open.count)
		close_at(pool, 0);
	vec_deinit(&pool->open);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

static size_t open_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return MAX(MIN_OPEN, MIN(MAX_OPEN, limit.rlim_cur / LIMIT_PER_FILE));
}

static void close_least_used(struct file_pool *pool)
{
	size_t oldest = 0;

	for (size_t i = 1; i < pool->open.count; i++)
		if (pool->open.items[i]->used_ns < pool->open.items[oldest]->used_ns)
			oldest = i;
	close_at(pool, oldest);
}

struct symbol_file *file_pool_get(struct file_pool *pool, struct elf_file *code, const char *path,
				  const struct roots *roots)
{
	vec_each (known, &pool->open)
		if (elf_file_same((*known)->files.code, code) && !symbol_file_outdated(*known) &&
		    strcmp((*known)->path, path) == 0)
			return symbol_file_ref(*known);
	while (pool->open.count >= open_limit())
		close_least_used(pool);
	struct symbol_file *file = symbol_file_new(code, path, roots);

	file->id = ++pool->last_id;
	if (pool->debuginfod && !file->files.dwarf && *code->build_id) {
		file->fetch = FETCH_UNDER_WAY;
		debuginfod_ask(pool->debuginfod, code->build_id, module_name(path));
	}
	pthread_mutex_lock(&pool->lock);
	vec_push(&pool->open, file);
	pthread_mutex_unlock(&pool->lock);
	return symbol_file_ref(file);
}

static void take_download(struct file_pool *pool, const struct debuginfod_download *download)
{
	vec_each (slot, &pool->open) {
		struct symbol_file *file = *slot;

		if (file->fetch != FETCH_UNDER_WAY ||
		    strcmp(file->files.code->build_id, download->build_id) != 0)
			continue;
		symbol_file_drop_tables(file);
		file->fetch = download->debug ? FETCH_DONE : FETCH_FAILED;
		pthread_mutex_lock(&pool->lock);
		if (download->debug)
			debug_files_add(&file->files, download->debug, download->shared_dwarf);
		pthread_mutex_unlock(&pool->lock);
	}
}

/* Tables in use stay, whatever their size: they would only be read again at once. */
static void limit_tables(struct file_pool *pool, uint64_t now_ns)
{
	for (;;) {
		struct symbol_file *oldest = NULL;
		size_t bytes = 0;

		vec_each (file, &pool->open) {
			bytes += symbol_file_bytes(*file);
			if ((*file)->symbolizer && (!oldest || (*file)->used_ns < oldest->used_ns))
				oldest = *file;
		}
		if (!oldest || now_ns - oldest->used_ns <=
				       (bytes > MAX_TABLE_BYTES ? 0 : DROP_TABLES_AFTER_NS))
			return;
		symbol_file_drop_tables(oldest);
	}
}

void file_pool_tidy(struct file_pool *pool, uint64_t now_ns)
{
	struct debuginfod_download download;

	while (pool->debuginfod && debuginfod_take(pool->debuginfod, &download)) {
		take_download(pool, &download);
		debuginfod_download_deinit(&download);
	}
	for (size_t i = pool->open.count; i--;) {
		struct symbol_file *file = pool->open.items[i];

		file->used_ns = MIN(file->used_ns, now_ns);
		if (now_ns - file->used_ns > CLOSE_AFTER_NS)
			close_at(pool, i);
	}
	limit_tables(pool, now_ns);
}

uint32_t file_pool_handle(const struct symbol_file *file)
{
	return file->id << 1 | (file->fetch == FETCH_DONE);
}

bool file_pool_copy_files(struct file_pool *pool, uint32_t handle, struct debug_files *files)
{
	*files = (struct debug_files){ 0 };
	pthread_mutex_lock(&pool->lock);
	vec_each (file, &pool->open)
		if ((*file)->id == handle >> 1)
			debug_files_copy(files, &(*file)->files);
	pthread_mutex_unlock(&pool->lock);
	return files->code;
}
