#include "samptop/run/collection.h"

#include "samptop/base/clock.h"
#include "samptop/base/thread.h"
#include "samptop/model/waits.h"
#include "samptop/resolve/resolver.h"
#include "samptop/sample/instant_sampler.h"
#include "samptop/sample/unfinished.h"
#include "samptop/store/history.h"

/* What may pile up while the resolver loads symbols. */
#define RECORD_QUEUE_BYTES ((size_t)64 << 20)

struct collection {
	struct sampler *sampler;
	struct instant_source *instants;
	struct record_queue *queue;
	struct stack_sizes stack_sizes;
	struct resolver *resolver;
	struct wait_request wait_request;
	pthread_t resolver_thread;
	bool running;
	VEC(struct sink) sinks;

	struct binary_cache *binaries;
	struct line_worker *lines;
	struct code_library *code;
	struct history *history, *preview;
	struct unfinished_carry unfinished;
};

static void deliver(void *context, struct interval *interval)
{
	struct collection *collection = context;

	unfinished_place(&collection->unfinished, interval);
	vec_each (sink, &collection->sinks)
		sink->add(sink->context, interval);
}

static void *resolve(void *argument)
{
	struct collection *collection = argument;

	for (const struct record *record; (record = record_queue_next(collection->queue, true));)
		resolver_take(collection->resolver, record);
	if (collection->instants)
		collection->instants->ops->stop(collection->instants);
	resolver_end_waits(collection->resolver);
	return NULL;
}

static void add_to_history(void *history, struct interval *interval)
{
	history_append(history, interval);
}

static struct history *preview_new(const struct run_info *run, const struct plan *request,
				   bool waits)
{
	struct history *preview = history_new(run, NS_PER_S, SIZE_MAX);
	struct plan *plan = plan_copy_request(request);

	for (size_t event = 0; event < plan->events.count; event++)
		vec_push(&plan->lanes, (struct lane){ (uint16_t)event, SET_ALWAYS });
	struct plan *with_waits = waits ? plan_with_waits(plan) : NULL;
	struct interval *empty = interval_new(with_waits ? with_waits : plan, 1);

	empty->end_ns = NS_PER_S;
	empty->names = names_new();
	history_append(preview, empty);
	interval_unref(empty);
	plan_unref(plan);
	plan_unref(with_waits);
	return preview;
}

static struct totals_options totals_options(const struct collection_options *options)
{
	const struct cpuset *cpus = options->sampler.cpus;

	return (struct totals_options){
		.wanted = options->totals,
		.per_task = !options->sampler.rights.whole_cpus,
		.some_cpus = cpus && cpuset_count(cpus) < options->run->cpu_count,
	};
}

struct collection *collection_new(const struct collection_options *options, struct plan *request,
				  struct error *err)
{
	struct collection *collection = mem_new(1, sizeof *collection);
	struct sampler_options sampler = options->sampler;

	sampler.stack_sizes = &collection->stack_sizes;
	sampler.allow_protected = options->waits;
	collection->stack_sizes.frugal = options->frugal_stacks;
	if (options->runtimes)
		resolver_foresee_runtimes(sampler.kernel, sampler.target, options->program,
					  &collection->stack_sizes);
	/* First, since it begins to read the kernel's names. */
	collection->binaries = binary_cache_new(&(struct binary_cache_options){
		.kernel = options->sampler.kernel, .debuginfod = options->debuginfod });
	collection->preview = preview_new(options->run, request, options->waits);
	collection->history =
		history_new(options->run, options->history_ns, options->history_bytes);
	collection->queue = record_queue_new(RECORD_QUEUE_BYTES);
	collection->sampler = sampler_new(&sampler, request, collection->queue, err);
	if (!collection->sampler) {
		collection_free(collection);
		return NULL;
	}
	collection->instants = options->runtimes ? instant_sampler_new(&sampler) : NULL;
	collection->lines =
		line_worker_new(collection->binaries, options->lines_added, options->context);
	collection->code = code_library_new(
		&(struct code_library_options){ collection->binaries, collection->lines });
	collection->resolver =
		resolver_new(&(struct resolver_options){ .kernel = options->sampler.kernel,
							 .target = options->sampler.target,
							 .binaries = collection->binaries,
							 .stack_sizes = &collection->stack_sizes,
							 .runtimes = options->runtimes,
							 .commands = options->commands,
							 .instants = collection->instants,
							 .totals = totals_options(options),
							 .deliver = deliver,
							 .context = collection });
	collection_add_sink(collection,
			    (struct sink){ .add = add_to_history, .context = collection->history });
	collection->wait_request =
		(struct wait_request){ options->wait_budget, !sampler.rights.whole_cpus };
	if (!options->waits || collection_add_waits(collection, err))
		return collection;
	collection_free(collection);
	return NULL;
}

bool collection_add_waits(struct collection *collection, struct error *err)
{
	return resolver_collect_waits(collection->resolver, collection->wait_request, err);
}

void collection_free(struct collection *collection)
{
	if (!collection)
		return;
	code_library_free(collection->code);
	line_worker_free(collection->lines);
	resolver_free(collection->resolver);
	instant_sampler_free(collection->instants);
	sampler_free(collection->sampler);
	history_free(collection->history);
	history_free(collection->preview);
	binary_cache_free(collection->binaries);
	record_queue_free(collection->queue);
	unfinished_carry_deinit(&collection->unfinished);
	vec_deinit(&collection->sinks);
	free(collection);
}

void collection_add_sink(struct collection *collection, struct sink sink)
{
	vec_push(&collection->sinks, sink);
}

void collection_start(struct collection *collection)
{
	collection_timeline(collection)->run.start_unix_ns = clock_ns(CLOCK_REALTIME);
	sampler_start(collection->sampler);
	collection->resolver_thread = thread_start("samptop-resolve", resolve, collection);
	collection->running = true;
}

bool collection_change(struct collection *collection, struct plan *request, struct error *err)
{
	if (collection->running)
		return sampler_change(collection->sampler, request, err);
	plan_unref(request);
	return error_set(err, "sampling has ended, so nothing more can be collected");
}

void collection_stop(struct collection *collection)
{
	if (!collection->running)
		return;
	collection->running = false;
	sampler_stop(collection->sampler);
	pthread_join(collection->resolver_thread, NULL);
	vec_each (sink, &collection->sinks)
		if (sink->end)
			sink->end(sink->context);
}

struct timeline *collection_timeline(struct collection *collection)
{
	return history_timeline(collection->history);
}

struct timeline *collection_preview(struct collection *collection)
{
	return history_timeline(collection->preview);
}

struct line_worker *collection_lines(struct collection *collection)
{
	return collection->lines;
}

struct code_library *collection_code(struct collection *collection)
{
	return collection->code;
}

char *collection_download_progress(struct collection *collection)
{
	return binary_cache_progress(collection->binaries);
}
