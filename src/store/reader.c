/* A result file as a timeline. Stretches are read when a walk reaches them. */
#include <pthread.h>
#include <string.h>

#include "bodies.h"
#include "index.h"
#include "names_loader.h"
#include "samptop/base/text.h"
#include "samptop/store/result.h"

/* The names of the stretches last visited stay loaded: two for a window across a boundary, and more
 * while they are small. */
enum { CACHE_LEAST = 2, CACHE_MOST = 16, CACHE_BYTES = 8 << 20 };

struct cached_names {
	const struct stretch *stretch;
	struct names *names;
};

struct result {
	struct timeline timeline;
	char *path;
	struct index index;
	bool being_written;
	/* Guards all that follows. It is not held while visiting. */
	pthread_mutex_t lock;
	struct frame_file file;
	/* The most recent last. */
	VEC(struct cached_names) cache;
	/* By stretch. Only the screen asks for them, but then at every key. */
	struct interval_header_list *headers;
};

/* A place among a stretch's frames. */
struct walk {
	const struct stretch *stretch;
	uint64_t offset, now_ns;
};

static struct walk walk_begin(const struct stretch *stretch)
{
	return (struct walk){ stretch, stretch->begin, stretch->extent.from_ns };
}

static bool next_frame(struct result *result, struct walk *walk, struct frame *frame)
{
	while (frame_next(&result->file, &walk->offset, walk->stretch->end, frame))
		if (frame->stretch == walk->stretch->number)
			return true;
	return false;
}

/* Passes over the intervals that the index did, and any that the file has gained since. */
static bool next_interval(struct result *result, struct walk *walk, struct frame *frame)
{
	while (next_frame(result, walk, frame)) {
		if (frame->type == FRAME_INTERVAL &&
		    outline_fits(&frame->header, walk->now_ns, walk->stretch->extent.to_ns)) {
			walk->now_ns = frame->header.end_ns;
			return true;
		}
	}
	return false;
}

static struct names *load_names(struct result *result, const struct stretch *stretch)
{
	struct walk walk = walk_begin(stretch);
	struct names_loader loader;
	struct frame frame;

	names_loader_init(&loader, stretch->end - stretch->begin);
	while (next_frame(result, &walk, &frame)) {
		if (frame.type != FRAME_NAMES && frame.type != FRAME_LINES)
			continue;
		struct cursor body = frame_body(&result->file, &frame);

		if (!(frame.type == FRAME_NAMES ? names_loader_add_names(&loader, &body)
						: names_loader_add_lines(&loader, &body)))
			frame_file_note(&result->file, DAMAGE_NAMES, stretch->begin);
	}
	return names_loader_finish(&loader);
}

static struct names *uncache(struct result *result, struct cached_names *entry)
{
	struct names *names = entry->names;
	struct cached_names *last = &result->cache.items[--result->cache.count];

	memmove(entry, entry + 1, (size_t)(last - entry) * sizeof *entry);
	return names;
}

static bool cache_is_overfull(const struct result *result)
{
	size_t bytes = 0;

	if (result->cache.count <= CACHE_LEAST)
		return false;
	vec_each (entry, &result->cache)
		bytes += names_bytes(entry->names);
	return result->cache.count > CACHE_MOST || bytes > CACHE_BYTES;
}

/* Borrowed from the cache. */
static struct names *names_of(struct result *result, const struct stretch *stretch)
{
	struct names *names = NULL;

	vec_each (entry, &result->cache)
		if (entry->stretch == stretch)
			names = uncache(result, entry);
	if (!names)
		names = load_names(result, stretch);
	vec_push(&result->cache, (struct cached_names){ stretch, names });
	while (cache_is_overfull(result))
		names_unref(uncache(result, result->cache.items));
	return names;
}

static struct interval *load_interval(struct result *result, const struct stretch *stretch,
				      const struct frame *frame)
{
	const struct plan_list *plans = &result->index.plans;
	struct interval *interval = NULL;

	if (frame->plan < plans->count && plans->items[frame->plan]) {
		struct names *names = names_of(result, stretch);
		struct cursor body = frame_body(&result->file, frame);

		interval = get_interval(&body, &frame->header, plans->items[frame->plan], names);
	}
	if (!interval)
		frame_file_note(&result->file, DAMAGE_INTERVAL, frame->offset);
	else if (!rows_clear_strays(interval->names, &cell_shape, interval->cells,
				    interval->cell_count))
		frame_file_note(&result->file, DAMAGE_NAMES, stretch->begin);
	return interval;
}

/* The walk's next sound interval in the span, or NULL. */
static struct interval *step(struct result *result, struct walk *walk, struct span span)
{
	struct interval *interval = NULL;
	struct frame frame;

	pthread_mutex_lock(&result->lock);
	while (!interval && walk->now_ns < span.to_ns && next_interval(result, walk, &frame))
		if (span_holds(span, frame.header.start_ns, frame.header.end_ns))
			interval = load_interval(result, walk->stretch, &frame);
	pthread_mutex_unlock(&result->lock);
	return interval;
}

static bool overlaps(const struct stretch *stretch, struct span span)
{
	return stretch->extent.from_ns < span.to_ns && span.from_ns < stretch->extent.to_ns;
}

static void each(struct timeline *timeline, struct span span, interval_visitor *visit,
		 void *context)
{
	struct result *result = (struct result *)timeline;

	vec_each (stretch, &result->index.stretches) {
		struct walk walk = walk_begin(stretch);
		struct interval *interval;

		while (overlaps(stretch, span) && (interval = step(result, &walk, span))) {
			bool more = visit(context, interval);

			interval_unref(interval);
			if (!more)
				return;
		}
	}
}

static const struct interval_header_list *outlines_of(struct result *result,
						      const struct stretch *stretch)
{
	struct interval_header_list *list =
		&result->headers[stretch - result->index.stretches.items];
	struct walk walk = walk_begin(stretch);
	struct frame frame;

	const struct plan_list *plans = &result->index.plans;

	if (list->count)
		return list;
	while (next_interval(result, &walk, &frame)) {
		frame.header.plan = frame.plan < plans->count ? plans->items[frame.plan] : NULL;
		vec_push(list, frame.header);
	}
	return list;
}

static void headers(struct timeline *timeline, struct span span, struct interval_header_list *out)
{
	struct result *result = (struct result *)timeline;

	pthread_mutex_lock(&result->lock);
	vec_each (stretch, &result->index.stretches) {
		if (!overlaps(stretch, span))
			continue;
		const struct interval_header_list *list = outlines_of(result, stretch);

		vec_each (header, list)
			if (span_holds(span, header->start_ns, header->end_ns))
				vec_push(out, *header);
	}
	pthread_mutex_unlock(&result->lock);
}

static struct span extent(struct timeline *timeline)
{
	return ((struct result *)timeline)->index.extent;
}

static void plans(struct timeline *timeline, struct plan_list *out)
{
	vec_each (plan, &((struct result *)timeline)->index.plans)
		if (*plan)
			vec_push(out, plan_ref(*plan));
}

static bool stop_at_first(void *found, struct interval *interval)
{
	(void)interval;
	*(bool *)found = true;
	return false;
}

static bool check_not_empty(struct result *result, struct error *err)
{
	const char *reason = "it was cut short before its first interval";
	bool found = false;

	each(&result->timeline, SPAN_ALL, stop_at_first, &found);
	if (result->being_written)
		reason = "its recording has only just begun, so try again in a second";
	else if (result->file.damaged_places.count)
		reason = "it is damaged, and none of its intervals is sound";
	else if (result->index.finished)
		reason = "its recording ended before the first interval";
	return found || error_set(err, "%s holds no samples: %s", result->path, reason);
}

struct result *result_open(const char *path, struct error *err)
{
	static const struct timeline_ops ops = { extent, each, headers, plans };
	struct result *result = mem_new(1, sizeof *result);

	result->timeline.ops = &ops;
	result->path = text_safe(path);
	pthread_mutex_init(&result->lock, NULL);
	if (frame_file_open(&result->file, path, err)) {
		result->being_written = file_is_being_written(result->file.fd);
		index_scan(&result->index, &result->file);
		run_info_copy(&result->timeline.run, &result->index.run);
		result->headers = mem_new(result->index.stretches.count, sizeof *result->headers);
		if (check_not_empty(result, err))
			return result;
	}
	result_free(result);
	return NULL;
}

void result_free(struct result *result)
{
	if (!result)
		return;
	vec_each (entry, &result->cache)
		names_unref(entry->names);
	vec_deinit(&result->cache);
	for (size_t i = 0; i < result->index.stretches.count; i++)
		vec_deinit(&result->headers[i]);
	free(result->headers);
	index_deinit(&result->index);
	frame_file_deinit(&result->file);
	run_info_deinit(&result->timeline.run);
	pthread_mutex_destroy(&result->lock);
	free(result->path);
	free(result);
}

struct timeline *result_timeline(struct result *result)
{
	return &result->timeline;
}

static void list_damage(struct result *result, struct strlist *findings)
{
	static const struct {
		const char *one, *many;
	} phrases[DAMAGE_KIND_COUNT] = {
		[DAMAGE_MENDED] = { "changed byte was put right", "changed bytes were put right" },
		[DAMAGE_SKIPPED] = { "unreadable part was skipped",
				     "unreadable parts were skipped" },
		[DAMAGE_INTERVAL] = { "interval is lost", "intervals are lost" },
		[DAMAGE_NAMES] = { "stretch lost names or lines, which show as unknown",
				   "stretches lost names or lines, which show as unknown" },
	};

	pthread_mutex_lock(&result->lock);
	for (size_t kind = 0; kind < DAMAGE_KIND_COUNT; kind++) {
		size_t count = result->file.damage[kind];

		if (count)
			strlist_format(findings, "%zu %s", count,
				       count == 1 ? phrases[kind].one : phrases[kind].many);
	}
	pthread_mutex_unlock(&result->lock);
}

char *result_warning(struct result *result)
{
	AUTO(strlist_deinit) struct strlist findings = { 0 };
	const struct index *index = &result->index;
	double seconds = (double)(index->extent.to_ns - index->extent.from_ns) / 1e9;

	list_damage(result, &findings);
	if (!index->finished && result->being_written && !findings.count)
		return str_format("%s is still being recorded: this is its first %.1f s",
				  result->path, seconds);
	if (!index->finished && !result->being_written)
		strlist_format(&findings, "it was cut short after %.1f s", seconds);
	if (!findings.count)
		return NULL;
	AUTO_FREE char *text = strlist_join(&findings, "; ");

	return str_format("%s is damaged: %s. All that is sound is shown", result->path, text);
}
