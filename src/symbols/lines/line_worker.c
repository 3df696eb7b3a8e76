#include "samptop/symbols/line_worker.h"

#include <pthread.h>
#include <string.h>

#include "line_source.h"
#include "samptop/base/clock.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/base/vec.h"

enum { CHEAP_BYTES = 2 << 20 };
/* What may stay open for the next request, besides the source in use, and for how long. */
enum { MAX_IDLE_BYTES = 256 << 20, MAX_IDLE_SOURCES = 32 };
#define CLOSE_AFTER_NS (10 * NS_PER_S)
enum { REMEMBERED_REQUESTS = 64 };

/* The locations of some names from one on: all of them, or those of one module if that is cheap. */
struct line_job {
	struct names *names;
	uint32_t from;
	char *module;
};

/* How far some names were asked for. Forgetting it costs only a second look at each location. */
struct asked_range {
	uint64_t serial;
	uint32_t module_hash, end;
};

struct open_source {
	uint32_t binary;
	uint64_t used_ns;
	struct line_source *source;
};

struct wanted_line {
	uint32_t module, location;
	uint64_t address;
};

struct line_worker {
	struct binary_cache *cache;
	void (*done)(void *context);
	void *context;
	struct job_queue *queue;

	pthread_mutex_t asked_lock;
	struct asked_range asked[REMEMBERED_REQUESTS];
	size_t next_asked;

	/* The rest is the worker's own. The source unused for longest comes first. */
	VEC(struct open_source) sources;
	bool closing_queued;
};

static struct open_source take_source(struct line_worker *worker, size_t index)
{
	struct open_source *items = worker->sources.items, taken = items[index];

	memmove(items + index, items + index + 1,
		(--worker->sources.count - index) * sizeof *items);
	return taken;
}

/* Past the limit on their number the cheapest goes, not the oldest: each request visits the same
 * modules in turn, and the many that have no DWARF would push out the few that are slow to open. */
static void make_room(struct line_worker *worker)
{
	for (;;) {
		const struct open_source *items = worker->sources.items;
		uint64_t bytes = 0;
		size_t cheapest = 0;

		for (size_t i = 0; i < worker->sources.count; i++) {
			uint64_t cost = line_source_cost(items[i].source);

			bytes += cost;
			if (cost < line_source_cost(items[cheapest].source))
				cheapest = i;
		}
		if (bytes <= MAX_IDLE_BYTES && worker->sources.count <= MAX_IDLE_SOURCES)
			return;
		line_source_free(take_source(worker, bytes > MAX_IDLE_BYTES ? 0 : cheapest).source);
	}
}

static struct line_source *source_for(struct line_worker *worker, const struct names *names,
				      const struct module *module)
{
	struct open_source open = { module->binary };

	for (size_t i = 0; i < worker->sources.count && !open.source; i++)
		if (worker->sources.items[i].binary == module->binary)
			open = take_source(worker, i);
	if (!open.source) {
		make_room(worker);
		open.source = line_source_new(worker->cache, names, module);
	}
	open.used_ns = clock_ns(CLOCK_MONOTONIC);
	vec_push(&worker->sources, open);
	return open.source;
}

/* A job that sleeps until each source is due, and goes to the back of the queue for any other. */
static void close_idle_sources(void *context, void *unused)
{
	struct line_worker *worker = context;

	while (worker->sources.count && !job_queue_is_closing(worker->queue)) {
		uint64_t due_ns = worker->sources.items[0].used_ns + CLOSE_AFTER_NS;

		if (clock_ns(CLOCK_MONOTONIC) < due_ns &&
		    !job_queue_sleep(worker->queue, due_ns, true)) {
			job_queue_add(worker->queue, close_idle_sources, unused);
			return;
		}
		line_source_free(take_source(worker, 0).source);
		/* libdw's many small blocks would otherwise stay with us. */
		mem_release_freed();
	}
	worker->closing_queued = false;
}

static void answer_module(struct line_worker *worker, const struct line_job *request,
			  const struct wanted_line *wanted, size_t count)
{
	struct names *names = request->names;
	const struct module *module = names_module(names, wanted->module);
	struct line_source *source = module->binary ? source_for(worker, names, module) : NULL;

	if (source && request->module && line_source_cost(source) > CHEAP_BYTES)
		return;
	for (size_t i = 0; i < count && !job_queue_is_closing(worker->queue); i++) {
		if (source)
			line_source_answer(source, names, wanted[i].location);
		else
			names_set_line(names, wanted[i].location, NULL, 0);
	}
}

static int compare_wanted(const void *left, const void *right)
{
	const struct wanted_line *a = left, *b = right;

	if (a->module != b->module)
		return a->module < b->module ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

/* By module and address, so that each file's DWARF, and each unit in it, is read once. Takes the
 * locations that came since the request too, so that a backlog of requests is one pass. */
static void answer(struct line_worker *worker, const struct line_job *request)
{
	const struct names *names = request->names;
	VEC(struct wanted_line) wanted = { 0 };

	for (uint32_t id = request->from, end = names_count(names, NAMES_LOCATIONS); id < end;
	     id++) {
		const struct location *location = names_location(names, id);
		uint32_t module = names_function(names, location->function)->module;
		const char *name = names_string(names, names_module(names, module)->name);

		if (names_line(names, id).state == LINE_NOT_ASKED &&
		    (!request->module || strcmp(name, request->module) == 0))
			vec_push(&wanted, (struct wanted_line){ module, id, location->offset });
	}
	if (wanted.count)
		qsort(wanted.items, wanted.count, sizeof *wanted.items, compare_wanted);
	for (size_t first = 0, next = 0;
	     first < wanted.count && !job_queue_is_closing(worker->queue); first = next) {
		while (next < wanted.count &&
		       wanted.items[next].module == wanted.items[first].module)
			next++;
		answer_module(worker, request, wanted.items + first, next - first);
	}
	vec_deinit(&wanted);
}

static void serve(void *context, void *item)
{
	struct line_worker *worker = context;
	AUTO_FREE struct line_job *request = item;
	uint64_t changes = names_line_changes(request->names);

	if (!job_queue_is_closing(worker->queue))
		answer(worker, request);
	if (worker->done && names_line_changes(request->names) != changes)
		worker->done(worker->context);
	names_unref(request->names);
	free(request->module);
	if (!worker->closing_queued)
		job_queue_add(worker->queue, close_idle_sources, NULL);
	worker->closing_queued = true;
}

struct line_worker *line_worker_new(struct binary_cache *cache, void (*done)(void *context),
				    void *context)
{
	struct line_worker *worker = mem_new(1, sizeof *worker);

	worker->cache = cache;
	worker->done = done;
	worker->context = context;
	worker->queue = job_queue_new("samptop-lines", 0, worker);
	pthread_mutex_init(&worker->asked_lock, NULL);
	return worker;
}

void line_worker_free(struct line_worker *worker)
{
	if (!worker)
		return;
	job_queue_free(worker->queue);
	vec_each (open, &worker->sources)
		line_source_free(open->source);
	vec_deinit(&worker->sources);
	pthread_mutex_destroy(&worker->asked_lock);
	free(worker);
}

static struct asked_range *asked_range_of(struct line_worker *worker, const struct names *names,
					  const char *module)
{
	struct asked_range fresh = { names_serial(names),
				     module ? hash_bytes(module, strlen(module)) | 1 : 0,
				     .end = 1 };

	for (size_t i = 0; i < REMEMBERED_REQUESTS; i++)
		if (worker->asked[i].serial == fresh.serial &&
		    worker->asked[i].module_hash == fresh.module_hash)
			return &worker->asked[i];
	struct asked_range *slot = &worker->asked[worker->next_asked++ % REMEMBERED_REQUESTS];

	*slot = fresh;
	return slot;
}

void line_worker_ask_if_cheap(struct line_worker *worker, struct names *names, const char *module)
{
	pthread_mutex_lock(&worker->asked_lock);
	struct asked_range *asked = asked_range_of(worker, names, module);
	uint32_t count = names_count(names, NAMES_LOCATIONS);

	if (asked->end < count) {
		struct line_job request = { names_ref(names), asked->end, str_dup(module) };

		job_queue_add(worker->queue, serve, mem_dup(&request, 1, sizeof request));
		asked->end = count;
	}
	pthread_mutex_unlock(&worker->asked_lock);
}

void line_worker_ask(struct line_worker *worker, struct names *names)
{
	line_worker_ask_if_cheap(worker, names, NULL);
}

void line_worker_wait(struct line_worker *worker)
{
	job_queue_wait(worker->queue);
}
