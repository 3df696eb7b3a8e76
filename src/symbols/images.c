#include "images.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "find/fetcher.h"
#include "samptop/base/clock.h"
#include "samptop/base/mem.h"

/* An image takes up to four descriptors, and all of them get at most half of what is allowed. */
enum { MAX_OPEN = 512, MIN_OPEN = 2, LIMIT_PER_IMAGE = 8 };
enum { MAX_TABLE_BYTES = 32 << 20 };
#define FORGET_AFTER_NS (180 * NS_PER_S)
/* Longer than the live screen's history, whose lines may yet be asked for. */
#define CLOSE_AFTER_NS (900 * NS_PER_S)

struct images {
	struct fetcher *fetcher;
	uint32_t last_id;
	/* Held to change `open` or an image's files, and by other threads to read them. */
	pthread_mutex_t lock;
	VEC(struct image *) open;
};

struct images *images_new(struct fetcher *fetcher)
{
	struct images *images = mem_new(1, sizeof *images);

	images->fetcher = fetcher;
	pthread_mutex_init(&images->lock, NULL);
	return images;
}

static void close_at(struct images *images, size_t index)
{
	struct image *image = images->open.items[index];

	pthread_mutex_lock(&images->lock);
	images->open.items[index] = images->open.items[--images->open.count];
	pthread_mutex_unlock(&images->lock);
	image_close(image);
	image_unref(image);
}

void images_free(struct images *images)
{
	if (!images)
		return;
	while (images->open.count)
		close_at(images, 0);
	vec_deinit(&images->open);
	pthread_mutex_destroy(&images->lock);
	free(images);
}

static uint64_t last_use(const struct image *image)
{
	return image->used ? UINT64_MAX : image->used_ns;
}

static size_t open_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return MAX(MIN_OPEN, MIN(MAX_OPEN, limit.rlim_cur / LIMIT_PER_IMAGE));
}

static void close_least_used(struct images *images)
{
	size_t oldest = 0;

	for (size_t i = 1; i < images->open.count; i++)
		if (last_use(images->open.items[i]) < last_use(images->open.items[oldest]))
			oldest = i;
	close_at(images, oldest);
}

struct image *images_get(struct images *images, struct elf_file *code, const char *path,
			 const struct roots *roots)
{
	vec_each (known, &images->open)
		if (elf_file_same((*known)->files.code, code) && !image_outdated(*known) &&
		    strcmp((*known)->path, path) == 0)
			return image_ref(*known);
	while (images->open.count >= open_limit())
		close_least_used(images);
	struct image *image = image_new(code, path, roots);

	image->id = ++images->last_id;
	if (images->fetcher && !image->files.dwarf && *code->build_id) {
		image->fetch = FETCH_UNDER_WAY;
		fetcher_ask(images->fetcher, code->build_id, module_name(path));
	}
	pthread_mutex_lock(&images->lock);
	vec_push(&images->open, image);
	pthread_mutex_unlock(&images->lock);
	return image_ref(image);
}

static void take_download(struct images *images, const struct download *download)
{
	vec_each (slot, &images->open) {
		struct image *image = *slot;

		if (image->fetch != FETCH_UNDER_WAY ||
		    strcmp(image->files.code->build_id, download->build_id) != 0)
			continue;
		image_forget(image);
		image->fetch = download->debug ? FETCH_DONE : FETCH_FAILED;
		image->version++;
		pthread_mutex_lock(&images->lock);
		if (download->debug)
			image_files_add_debug(&image->files, download->debug,
					      download->shared_dwarf);
		pthread_mutex_unlock(&images->lock);
	}
}

/* Tables in use stay, whatever their size: they would only be read again at once. */
static void limit_tables(struct images *images, uint64_t now_ns)
{
	for (;;) {
		struct image *oldest = NULL;
		size_t bytes = 0;

		vec_each (image, &images->open) {
			bytes += image_bytes(*image);
			if ((*image)->functions && (!oldest || (*image)->used_ns < oldest->used_ns))
				oldest = *image;
		}
		if (!oldest ||
		    now_ns - oldest->used_ns <= (bytes > MAX_TABLE_BYTES ? 0 : FORGET_AFTER_NS))
			return;
		image_forget(oldest);
	}
}

void images_tidy(struct images *images, uint64_t now_ns)
{
	struct download download;

	while (images->fetcher && fetcher_take(images->fetcher, &download)) {
		take_download(images, &download);
		download_deinit(&download);
	}
	for (size_t i = images->open.count; i--;) {
		struct image *image = images->open.items[i];

		if (image->used)
			image->used_ns = now_ns;
		image->used = false;
		if (now_ns - image->used_ns > CLOSE_AFTER_NS)
			close_at(images, i);
	}
	limit_tables(images, now_ns);
}

uint32_t images_handle(const struct image *image)
{
	return image->id << 1 | (image->fetch == FETCH_DONE);
}

bool images_files(struct images *images, uint32_t handle, struct image_files *files)
{
	*files = (struct image_files){ 0 };
	pthread_mutex_lock(&images->lock);
	vec_each (image, &images->open)
		if ((*image)->id == handle >> 1)
			image_files_copy(files, &(*image)->files);
	pthread_mutex_unlock(&images->lock);
	return files->code;
}
