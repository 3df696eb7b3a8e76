#include "fetcher.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "debug_files.h"
#include "samptop/base/strings.h"
#include "samptop/base/text.h"
#include "samptop/base/thread.h"

enum { MAX_WAITING = 1024 };
#define MAX_DOWNLOAD_BYTES (INT64_C(4) << 30)

/* The library brings curl and TLS with it, 7 MB in all, so it is loaded only on request. That
 * also spares the build its header: these few functions have been stable since it began. */
#define LIBRARY "libdebuginfod.so.1"

struct client;

struct library {
	struct client *(*begin)(void);
	void (*end)(struct client *client);
	int (*find_debuginfo)(struct client *client, const unsigned char *build_id, int size,
			      char **path);
	void (*set_progressfn)(struct client *client, int (*report)(struct client *, long, long));
};

struct fetcher {
	struct library library;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	pthread_t thread;
	/* The first of `waiting` stays there while it is being fetched. */
	VEC(struct download) waiting, ended;
	int64_t done_bytes, total_bytes;
	bool stopping, in_library;
};

/* The fetcher that this thread works for: the library's callback takes no context. */
static _Thread_local struct fetcher *own_fetcher;

void download_deinit(struct download *download)
{
	free(download->name);
	elf_file_unref(download->debug);
	elf_file_unref(download->shared_dwarf);
}

static bool load_library(struct library *library)
{
	void *handle = dlopen(LIBRARY, RTLD_LAZY);

	return handle && (library->begin = dlsym(handle, "debuginfod_begin")) &&
	       (library->end = dlsym(handle, "debuginfod_end")) &&
	       (library->find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo")) &&
	       (library->set_progressfn = dlsym(handle, "debuginfod_set_progressfn"));
}

bool fetcher_available(void)
{
	return load_library(&(struct library){ 0 });
}

/* Anything but 0 ends the download. */
static int report(struct client *client, long done_bytes, long total_bytes)
{
	struct fetcher *fetcher = own_fetcher;

	(void)client;
	pthread_mutex_lock(&fetcher->lock);
	fetcher->done_bytes = done_bytes;
	fetcher->total_bytes = total_bytes;
	bool give_up = fetcher->stopping || fetcher->done_bytes > MAX_DOWNLOAD_BYTES ||
		       fetcher->total_bytes > MAX_DOWNLOAD_BYTES;

	pthread_mutex_unlock(&fetcher->lock);
	return give_up;
}

static struct elf_file *fetch_file(const struct library *library, struct client *client,
				   const char *build_id)
{
	/* A size of 0 says that the id is in hex. */
	int fd = library->find_debuginfo(client, (const unsigned char *)build_id, 0, NULL);
	AUTO(elf_file_cleanup) struct elf_file *file = elf_file_new(fd);

	return file && strcmp(file->build_id, build_id) == 0 ? TAKE(file) : NULL;
}

static void fetch(const struct library *library, struct download *download)
{
	struct client *client = library->begin();
	char shared_id[ELF_BUILD_ID_SIZE];

	if (!client)
		return;
	library->set_progressfn(client, report);
	download->debug = fetch_file(library, client, download->build_id);
	AUTO_FREE char *link =
		download->debug ? debug_shared_link(download->debug, shared_id) : NULL;

	if (link && *shared_id)
		download->shared_dwarf = fetch_file(library, client, shared_id);
	library->end(client);
}

static void destroy(struct fetcher *fetcher)
{
	vec_each (download, &fetcher->waiting)
		download_deinit(download);
	vec_each (download, &fetcher->ended)
		download_deinit(download);
	vec_deinit(&fetcher->waiting);
	vec_deinit(&fetcher->ended);
	pthread_cond_destroy(&fetcher->wake);
	pthread_mutex_destroy(&fetcher->lock);
	free(fetcher);
}

/* The lock is held before and after, but not meanwhile. */
static void fetch_next(struct fetcher *fetcher)
{
	struct download download = fetcher->waiting.items[0];

	fetcher->done_bytes = fetcher->total_bytes = 0;
	fetcher->in_library = true;
	pthread_mutex_unlock(&fetcher->lock);
	fetch(&fetcher->library, &download);
	pthread_mutex_lock(&fetcher->lock);
	fetcher->in_library = false;
	memmove(fetcher->waiting.items, fetcher->waiting.items + 1,
		--fetcher->waiting.count * sizeof download);
	vec_push(&fetcher->ended, download);
}

static void *work(void *argument)
{
	struct fetcher *fetcher = own_fetcher = argument;

	pthread_mutex_lock(&fetcher->lock);
	while (!fetcher->stopping) {
		if (fetcher->waiting.count)
			fetch_next(fetcher);
		else
			pthread_cond_wait(&fetcher->wake, &fetcher->lock);
	}
	pthread_mutex_unlock(&fetcher->lock);
	destroy(fetcher);
	return NULL;
}

struct fetcher *fetcher_new(void)
{
	struct library library;

	if (!load_library(&library))
		return NULL;
	struct fetcher *fetcher = mem_new(1, sizeof *fetcher);

	fetcher->library = library;
	pthread_mutex_init(&fetcher->lock, NULL);
	pthread_cond_init(&fetcher->wake, NULL);
	fetcher->thread = thread_start("samptop-fetch", work, fetcher);
	return fetcher;
}

/* The thread frees the fetcher. In the library it may not notice for seconds, so it is left. */
void fetcher_free(struct fetcher *fetcher)
{
	if (!fetcher)
		return;
	pthread_mutex_lock(&fetcher->lock);
	pthread_t thread = fetcher->thread;
	bool busy = fetcher->in_library;

	fetcher->stopping = true;
	pthread_cond_signal(&fetcher->wake);
	pthread_mutex_unlock(&fetcher->lock);
	if (busy)
		pthread_detach(thread);
	else
		pthread_join(thread, NULL);
}

void fetcher_ask(struct fetcher *fetcher, const char *build_id, const char *name)
{
	struct download download = { .name = text_safe(name) };

	snprintf(download.build_id, sizeof download.build_id, "%s", build_id);
	pthread_mutex_lock(&fetcher->lock);
	if (fetcher->waiting.count < MAX_WAITING)
		vec_push(&fetcher->waiting, download);
	else
		vec_push(&fetcher->ended, download);
	pthread_cond_signal(&fetcher->wake);
	pthread_mutex_unlock(&fetcher->lock);
}

bool fetcher_take(struct fetcher *fetcher, struct download *download)
{
	pthread_mutex_lock(&fetcher->lock);
	bool any = fetcher->ended.count;

	if (any)
		*download = fetcher->ended.items[--fetcher->ended.count];
	pthread_mutex_unlock(&fetcher->lock);
	return any;
}

static char *describe(const struct fetcher *fetcher)
{
	struct strbuf text = { 0 };
	char number[TEXT_NUMBER_SIZE];

	strbuf_format(&text, "debuginfod: fetching %s", fetcher->waiting.items[0].name);
	if (fetcher->done_bytes > 0 && fetcher->total_bytes > 0)
		strbuf_format(&text, ", %.0f%% of %sB",
			      100.0 * (double)fetcher->done_bytes / (double)fetcher->total_bytes,
			      text_si(number, (double)fetcher->total_bytes));
	if (fetcher->waiting.count > 1)
		strbuf_format(&text, " (%zu more to go)", fetcher->waiting.count - 1);
	return strbuf_take(&text);
}

char *fetcher_progress(struct fetcher *fetcher)
{
	pthread_mutex_lock(&fetcher->lock);
	char *text = fetcher->waiting.count ? describe(fetcher) : NULL;

	pthread_mutex_unlock(&fetcher->lock);
	return text;
}
