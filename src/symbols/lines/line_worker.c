#include "samptop/symbols/line_worker.h"

#include <libelf.h>
#include <malloc.h>
#include <string.h>

#include "../registry.h"
#include "line_source.h"
#include "samptop/base/clock.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/base/thread.h"

enum { CHEAP_BYTES = 2 << 20 };
/* What may stay open for the next request, besides the source in use, and for how long. */
enum { MAX_IDLE_BYTES = 256 << 20, MAX_IDLE_SOURCES = 32 };
#define CLOSE_AFTER_NS (10 * NS_PER_S)
enum { REMEMBERED_REQUESTS = 64 };

/* The locations [from, to) of some names: all of them, or those of one module if that is cheap. */
struct request {
	struct names *names;
	uint32_t from, to;
	char *module;
};

/* How far some names were asked for. Forgetting it costs only a second look at each location. */
struct progress {
	uint64_t serial;
	uint32_t module_hash, asked;
};

struct open_source {
	uint32_t binary;
	uint64_t used_ns;
	struct line_source *source;
};

struct wanted {
	uint32_t module, location;
	uint64_t address;
};

struct line_worker {
	struct images *images;
	void (*done)(void *context);
	void *context;
	pthread_t thread;
	atomic_bool stopping;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct request) requests;
	uint64_t asked, answered;
	struct progress progress[REMEMBERED_REQUESTS];
	size_t next_progress;

	/* The worker's own, the one unused for longest first. */
	VEC(struct open_source) sources;
};

static struct open_source take_source(struct line_worker *lines, size_t index)
{
	struct open_source *items = lines->sources.items, taken = items[index];

	memmove(items + index, items + index + 1, (--lines->sources.count - index) * sizeof *items);
	return taken;
}

static bool too_much_open(const struct line_worker *lines)
{
	uint64_t bytes = 0;

	vec_each (open, &lines->sources)
		bytes += line_source_cost(open->source);
	return bytes > MAX_IDLE_BYTES || lines->sources.count > MAX_IDLE_SOURCES;
}

static struct line_source *source_for(struct line_worker *lines, const struct names *names,
				      const struct module *module)
{
	struct open_source open = { module->binary };

	for (size_t i = 0; i < lines->sources.count && !open.source; i++)
		if (lines->sources.items[i].binary == module->binary)
			open = take_source(lines, i);
	if (!open.source) {
		while (too_much_open(lines))
			line_source_free(take_source(lines, 0).source);
		open.source = line_source_new(lines->images, names, module);
	}
	open.used_ns = clock_ns(CLOCK_MONOTONIC);
	vec_push(&lines->sources, open);
	return open.source;
}

static void close_idle_sources(struct line_worker *lines)
{
	size_t before = lines->sources.count;

	while (lines->sources.count &&
	       lines->sources.items[0].used_ns + CLOSE_AFTER_NS <= clock_ns(CLOCK_MONOTONIC))
		line_source_free(take_source(lines, 0).source);
#ifdef __GLIBC__
	/* libdw's many small blocks would otherwise stay with us. */
	if (lines->sources.count < before)
		malloc_trim(0);
#endif
}

static void answer_module(struct line_worker *lines, const struct request *request,
			  const struct wanted *wanted, size_t count)
{
	struct names *names = request->names;
	const struct module *module = names_module(names, wanted->module);
	struct line_source *source = module->binary ? source_for(lines, names, module) : NULL;

	if (source && request->module && line_source_cost(source) > CHEAP_BYTES)
		return;
	for (size_t i = 0; i < count && !lines->stopping; i++) {
		uint32_t line = 0;
		AUTO_FREE char *path =
			source ? line_source_find(source, wanted[i].address, &line) : NULL;

		names_set_line(names, wanted[i].location, path, path ? line : 0);
	}
}

static int compare_wanted(const void *left, const void *right)
{
	const struct wanted *a = left, *b = right;

	if (a->module != b->module)
		return a->module < b->module ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

/* By module and address, so that each file's DWARF, and each unit in it, is read once. */
static void answer(struct line_worker *lines, const struct request *request)
{
	const struct names *names = request->names;
	VEC(struct wanted) wanted = { 0 };

	for (uint32_t id = request->from; id < request->to; id++) {
		const struct location *location = names_location(names, id);
		uint32_t module = names_function(names, location->function)->module;
		const char *name = names_string(names, names_module(names, module)->name);

		if (names_line(names, id).state == LINE_NOT_ASKED &&
		    (!request->module || strcmp(name, request->module) == 0))
			vec_push(&wanted, (struct wanted){ module, id, location->offset });
	}
	if (wanted.count)
		qsort(wanted.items, wanted.count, sizeof *wanted.items, compare_wanted);
	for (size_t first = 0, next = 0; first < wanted.count && !lines->stopping; first = next) {
		while (next < wanted.count &&
		       wanted.items[next].module == wanted.items[first].module)
			next++;
		answer_module(lines, request, wanted.items + first, next - first);
	}
	vec_deinit(&wanted);
}

static void request_deinit(struct request *request)
{
	names_unref(request->names);
	free(request->module);
}

/* False when it is time to close a source, or to stop. */
static bool next_request(struct line_worker *lines, struct request *request)
{
	pthread_mutex_lock(&lines->lock);
	if (!lines->requests.count && !lines->stopping) {
		if (lines->sources.count) {
			uint64_t due_ns = lines->sources.items[0].used_ns + CLOSE_AFTER_NS;
			struct timespec due = { (time_t)(due_ns / NS_PER_S),
						(long)(due_ns % NS_PER_S) };

			pthread_cond_timedwait(&lines->changed, &lines->lock, &due);
		} else {
			pthread_cond_wait(&lines->changed, &lines->lock);
		}
	}
	bool any = lines->requests.count;

	if (any) {
		*request = lines->requests.items[0];
		memmove(lines->requests.items, lines->requests.items + 1,
			--lines->requests.count * sizeof *request);
	}
	pthread_mutex_unlock(&lines->lock);
	return any;
}

static void serve(struct line_worker *lines, struct request *request)
{
	uint64_t changes = names_line_changes(request->names);

	answer(lines, request);
	if (lines->done && names_line_changes(request->names) != changes)
		lines->done(lines->context);
	request_deinit(request);
	pthread_mutex_lock(&lines->lock);
	lines->answered++;
	pthread_cond_broadcast(&lines->changed);
	pthread_mutex_unlock(&lines->lock);
}

static void *work(void *argument)
{
	struct line_worker *lines = argument;
	struct request request;

	while (!lines->stopping) {
		if (next_request(lines, &request))
			serve(lines, &request);
		close_idle_sources(lines);
	}
	return NULL;
}

struct line_worker *line_worker_new(struct binary_cache *binaries, void (*done)(void *context),
				    void *context)
{
	struct line_worker *lines = mem_new(1, sizeof *lines);

	elf_version(EV_CURRENT);
	lines->images = binary_cache_images(binaries);
	lines->done = done;
	lines->context = context;
	pthread_mutex_init(&lines->lock, NULL);
	thread_cond_init(&lines->changed);
	lines->thread = thread_start("samptop-lines", work, lines);
	return lines;
}

void line_worker_free(struct line_worker *lines)
{
	if (!lines)
		return;
	pthread_mutex_lock(&lines->lock);
	lines->stopping = true;
	pthread_cond_broadcast(&lines->changed);
	pthread_mutex_unlock(&lines->lock);
	pthread_join(lines->thread, NULL);
	vec_each (request, &lines->requests)
		request_deinit(request);
	vec_each (open, &lines->sources)
		line_source_free(open->source);
	vec_deinit(&lines->requests);
	vec_deinit(&lines->sources);
	pthread_cond_destroy(&lines->changed);
	pthread_mutex_destroy(&lines->lock);
	free(lines);
}

static struct progress *progress_of(struct line_worker *lines, const struct names *names,
				    const char *module)
{
	struct progress fresh = { names_serial(names),
				  module ? hash_bytes(module, strlen(module)) | 1 : 0, .asked = 1 };

	for (size_t i = 0; i < REMEMBERED_REQUESTS; i++)
		if (lines->progress[i].serial == fresh.serial &&
		    lines->progress[i].module_hash == fresh.module_hash)
			return &lines->progress[i];
	struct progress *slot = &lines->progress[lines->next_progress++ % REMEMBERED_REQUESTS];

	*slot = fresh;
	return slot;
}

static void ask(struct line_worker *lines, struct names *names, const char *module)
{
	pthread_mutex_lock(&lines->lock);
	struct progress *progress = progress_of(lines, names, module);
	uint32_t count = names_count(names, NAMES_LOCATIONS);

	if (progress->asked < count) {
		vec_push(&lines->requests, (struct request){ names_ref(names), progress->asked,
							     count, str_dup(module) });
		progress->asked = count;
		lines->asked++;
		pthread_cond_broadcast(&lines->changed);
	}
	pthread_mutex_unlock(&lines->lock);
}

void line_worker_ask(struct line_worker *lines, struct names *names)
{
	ask(lines, names, NULL);
}

void line_worker_ask_if_cheap(struct line_worker *lines, struct names *names, const char *module)
{
	ask(lines, names, module);
}

void line_worker_wait(struct line_worker *lines)
{
	pthread_mutex_lock(&lines->lock);
	for (uint64_t asked = lines->asked; lines->answered < asked;)
		pthread_cond_wait(&lines->changed, &lines->lock);
	pthread_mutex_unlock(&lines->lock);
}
