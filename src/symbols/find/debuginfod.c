#include "debuginfod.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "debug_files.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/strings.h"
#include "samptop/base/text.h"

enum { MAX_WAITING = 1024 };
#define MAX_DOWNLOAD_BYTES (INT64_C(4) << 30)

/* The library brings curl and TLS with it, 7 MB in all, so it is loaded only on request. That
 * also spares the build its header: these few functions have been stable since it began. */
#define LIBRARY "libdebuginfod.so.1"

struct debuginfod_client;

typedef int debuginfod_finder(struct debuginfod_client *client, const unsigned char *build_id,
			      int size, char **path);

struct libdebuginfod {
	struct debuginfod_client *(*begin)(void);
	void (*end)(struct debuginfod_client *client);
	debuginfod_finder *find_debuginfo, *find_executable;
	void (*set_progressfn)(struct debuginfod_client *client,
			       int (*report)(struct debuginfod_client *, long, long));
};

struct debuginfod {
	struct libdebuginfod library;
	struct job_queue *queue;
	/* For the members below. */
	pthread_mutex_t lock;
	/* Downloads that have not ended, and the name and progress of the one under way. */
	size_t pending;
	const char *name;
	int64_t done_bytes, total_bytes;
	VEC(struct debuginfod_download) ended;
	bool stopping;
};

/* Whom this thread works for: the library's callback takes no context. */
static _Thread_local struct debuginfod *own_debuginfod;

void debuginfod_download_deinit(struct debuginfod_download *download)
{
	free(download->name);
	elf_file_unref(download->code);
	elf_file_unref(download->debug);
	elf_file_unref(download->shared_dwarf);
}

static bool load_library(struct libdebuginfod *library)
{
	void *handle = dlopen(LIBRARY, RTLD_LAZY);

	return handle && (library->begin = dlsym(handle, "debuginfod_begin")) &&
	       (library->end = dlsym(handle, "debuginfod_end")) &&
	       (library->find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo")) &&
	       (library->find_executable = dlsym(handle, "debuginfod_find_executable")) &&
	       (library->set_progressfn = dlsym(handle, "debuginfod_set_progressfn"));
}

bool debuginfod_available(void)
{
	return load_library(&(struct libdebuginfod){ 0 });
}

/* Anything but 0 ends the download. */
static int report(struct debuginfod_client *client, long done_bytes, long total_bytes)
{
	struct debuginfod *debuginfod = own_debuginfod;

	(void)client;
	pthread_mutex_lock(&debuginfod->lock);
	debuginfod->done_bytes = done_bytes;
	debuginfod->total_bytes = total_bytes;
	bool give_up = debuginfod->stopping || debuginfod->done_bytes > MAX_DOWNLOAD_BYTES ||
		       debuginfod->total_bytes > MAX_DOWNLOAD_BYTES;

	pthread_mutex_unlock(&debuginfod->lock);
	return give_up;
}

static struct elf_file *fetch_file(debuginfod_finder *find, struct debuginfod_client *client,
				   const char *build_id)
{
	/* A size of 0 says that the id is in hex. */
	int fd = find(client, (const unsigned char *)build_id, 0, NULL);
	AUTO(elf_file_cleanup) struct elf_file *file = elf_file_new(fd);

	return file && strcmp(file->build_id, build_id) == 0 ? TAKE(file) : NULL;
}

static void fetch(const struct libdebuginfod *library, struct debuginfod_download *download)
{
	struct debuginfod_client *client = library->begin();
	char shared_id[ELF_BUILD_ID_SIZE];

	if (!client)
		return;
	library->set_progressfn(client, report);
	if (download->wants_code)
		download->code = fetch_file(library->find_executable, client, download->build_id);
	download->debug = fetch_file(library->find_debuginfo, client, download->build_id);
	AUTO_FREE char *link =
		download->debug ? debug_files_shared_link(download->debug, shared_id) : NULL;

	if (link && *shared_id)
		download->shared_dwarf = fetch_file(library->find_debuginfo, client, shared_id);
	library->end(client);
}

static void run_download(void *context, void *item)
{
	struct debuginfod *debuginfod = own_debuginfod = context;
	AUTO_FREE struct debuginfod_download *download = item;

	pthread_mutex_lock(&debuginfod->lock);
	bool wanted = !debuginfod->stopping;

	debuginfod->name = download->name;
	debuginfod->done_bytes = debuginfod->total_bytes = 0;
	pthread_mutex_unlock(&debuginfod->lock);
	if (wanted)
		fetch(&debuginfod->library, download);
	pthread_mutex_lock(&debuginfod->lock);
	debuginfod->name = NULL;
	debuginfod->pending--;
	vec_push(&debuginfod->ended, *download);
	pthread_mutex_unlock(&debuginfod->lock);
}

struct debuginfod *debuginfod_new(void)
{
	struct libdebuginfod library;

	if (!load_library(&library))
		return NULL;
	struct debuginfod *debuginfod = mem_new(1, sizeof *debuginfod);

	debuginfod->library = library;
	debuginfod->queue = job_queue_new("samptop-fetch", 0, debuginfod);
	pthread_mutex_init(&debuginfod->lock, NULL);
	return debuginfod;
}

void debuginfod_free(struct debuginfod *debuginfod)
{
	if (!debuginfod)
		return;
	pthread_mutex_lock(&debuginfod->lock);
	bool busy = debuginfod->pending;

	debuginfod->stopping = true;
	pthread_mutex_unlock(&debuginfod->lock);
	/* In the library, the thread may not notice for seconds. */
	if (busy)
		return;
	job_queue_free(debuginfod->queue);
	vec_each (download, &debuginfod->ended)
		debuginfod_download_deinit(download);
	vec_deinit(&debuginfod->ended);
	pthread_mutex_destroy(&debuginfod->lock);
	free(debuginfod);
}

void debuginfod_ask(struct debuginfod *debuginfod, const char *build_id, const char *name)
{
	struct debuginfod_download download = { .name = text_safe(name) };

	snprintf(download.build_id, sizeof download.build_id, "%s", build_id);
	pthread_mutex_lock(&debuginfod->lock);
	if (debuginfod->pending < MAX_WAITING) {
		debuginfod->pending++;
		job_queue_add(debuginfod->queue, run_download,
			      mem_dup(&download, 1, sizeof download));
	} else {
		vec_push(&debuginfod->ended, download);
	}
	pthread_mutex_unlock(&debuginfod->lock);
}

struct debuginfod_download debuginfod_fetch(struct debuginfod *debuginfod, const char *build_id,
					    bool with_code)
{
	struct debuginfod_download download = { .wants_code = with_code };

	snprintf(download.build_id, sizeof download.build_id, "%s", build_id);
	own_debuginfod = debuginfod;
	fetch(&debuginfod->library, &download);
	return download;
}

bool debuginfod_take(struct debuginfod *debuginfod, struct debuginfod_download *download)
{
	pthread_mutex_lock(&debuginfod->lock);
	bool any = debuginfod->ended.count;

	if (any)
		*download = debuginfod->ended.items[--debuginfod->ended.count];
	pthread_mutex_unlock(&debuginfod->lock);
	return any;
}

static char *describe(const struct debuginfod *debuginfod)
{
	struct strbuf text = { 0 };
	char number[TEXT_NUMBER_SIZE];

	strbuf_format(&text, "debuginfod: fetching %s", debuginfod->name);
	if (debuginfod->done_bytes > 0 && debuginfod->total_bytes > 0)
		strbuf_format(&text, ", %.0f%% of %sB",
			      100.0 * (double)debuginfod->done_bytes /
				      (double)debuginfod->total_bytes,
			      text_si(number, (double)debuginfod->total_bytes));
	if (debuginfod->pending > 1)
		strbuf_format(&text, " (%zu more to go)", debuginfod->pending - 1);
	return strbuf_take(&text);
}

char *debuginfod_progress(struct debuginfod *debuginfod)
{
	pthread_mutex_lock(&debuginfod->lock);
	char *text = debuginfod->name ? describe(debuginfod) : NULL;

	pthread_mutex_unlock(&debuginfod->lock);
	return text;
}
