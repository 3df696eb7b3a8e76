/* A result file as a timeline. Only a walk reads the file: all else comes from the index. */
#include "reader.h"

#include <pthread.h>
#include <string.h>

#include "codec.h"
#include "names_loader.h"
#include "samptop/base/text.h"

/* The names of the segments last visited stay loaded: two for a window across a boundary, and more
 * while they are small. */
enum { CACHE_LEAST = 2, CACHE_MOST = 16, CACHE_BYTES = 8 << 20 };

struct cached_names {
	const struct result_segment *segment;
	struct loaded_names loaded;
};

struct result {
	struct timeline timeline;
	char *path;
	struct result_index index;
	bool being_written;
	struct frame_file file;
	/* Held while names load, so only walks may take it. */
	pthread_mutex_t cache_lock;
	/* The most recent last. */
	VEC(struct cached_names) cache;
};

static struct loaded_names uncache(struct result *result, struct cached_names *entry)
{
	struct loaded_names loaded = entry->loaded;
	struct cached_names *last = &result->cache.items[--result->cache.count];

	memmove(entry, entry + 1, (size_t)(last - entry) * sizeof *entry);
	return loaded;
}

/* Drops the names that one more segment's would push out. */
static void make_room_in_cache(struct result *result)
{
	size_t bytes = 0;

	vec_each (entry, &result->cache)
		bytes += names_bytes(entry->loaded.names);
	while (result->cache.count >= CACHE_MOST ||
	       (result->cache.count >= CACHE_LEAST && bytes > CACHE_BYTES)) {
		struct loaded_names oldest = uncache(result, result->cache.items);

		bytes -= names_bytes(oldest.names);
		loaded_names_deinit(&oldest);
	}
}

static void attach_names(struct result *result, struct frame_reader *reader,
			 const struct result_segment *segment, struct interval *interval)
{
	struct loaded_names loaded = { 0 };

	pthread_mutex_lock(&result->cache_lock);
	vec_each (entry, &result->cache)
		if (entry->segment == segment)
			loaded = uncache(result, entry);
	if (!loaded.names) {
		make_room_in_cache(result);
		loaded = names_load(reader, segment);
		late_names_apply(&result->index.late_names, loaded.names);
	}
	vec_push(&result->cache, (struct cached_names){ segment, loaded });
	if (!loaded_names_attach(&loaded, interval))
		note_damage(&result->file, DAMAGE_NAMES, segment->begin);
	pthread_mutex_unlock(&result->cache_lock);
}

static struct interval_header header_of(const struct result *result,
					const struct indexed_interval *indexed)
{
	return (struct interval_header){ indexed->start_ns, indexed->end_ns, indexed->selected_ns,
					 index_plan(&result->index, indexed->plan) };
}

/* NULL if it is damaged. */
static struct interval *load_interval(struct result *result, struct frame_reader *reader,
				      const struct result_segment *segment,
				      const struct indexed_interval *indexed)
{
	struct interval_header header = header_of(result, indexed);
	struct interval *interval = NULL;
	struct file_frame frame;

	if (header.plan && frame_at(&result->file, indexed->offset, &frame)) {
		struct body_reader body = frame_body(reader, &frame);

		interval = get_interval(&body, &header, index_plan(&result->index, indexed->plan));
	}
	if (interval)
		attach_names(result, reader, segment, interval);
	else
		note_damage(&result->file, DAMAGE_INTERVAL, indexed->offset);
	return interval;
}

static void each(struct timeline *timeline, struct span span, interval_visitor *visit,
		 void *context)
{
	struct result *result = (struct result *)timeline;
	AUTO(frame_reader_deinit) struct frame_reader reader = { &result->file };

	vec_each (segment, &result->index.segments) {
		vec_each (indexed, &segment->intervals) {
			if (!span_holds(span, indexed->start_ns, indexed->end_ns))
				continue;
			struct interval *interval =
				load_interval(result, &reader, segment, indexed);
			bool more = !interval || visit(context, interval);

			interval_unref(interval);
			if (!more)
				return;
		}
	}
}

static void headers(struct timeline *timeline, struct span span, struct interval_header_list *out)
{
	const struct result *result = (struct result *)timeline;

	vec_each (segment, &result->index.segments)
		vec_each (indexed, &segment->intervals)
			if (span_holds(span, indexed->start_ns, indexed->end_ns))
				vec_push(out, header_of(result, indexed));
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

static bool check_understood(const struct result *result, struct error *err)
{
	const struct result_index *index = &result->index;

	return !index->unknown_required ||
	       error_set(
		       err,
		       "%s has a section '%s' that this samptop does not know, and without which it would be misread: open it with a newer samptop",
		       result->path, index->unknown_required);
}

static bool check_not_empty(struct result *result, struct error *err)
{
	const char *reason = "it was cut short before its first interval";
	bool found = false;

	each(&result->timeline, SPAN_ALL, stop_at_first, &found);
	if (result->being_written)
		reason = "its recording has only just begun, so try again in a second";
	else if (frame_file_is_damaged(&result->file))
		reason = "it is damaged, and none of its intervals is sound";
	else if (result->index.finished)
		reason = "its recording ended before the first interval";
	return found || error_set(err, "%s holds no samples: %s", result->path, reason);
}

struct result *result_open_unchecked(const char *path, struct error *err)
{
	static const struct timeline_ops ops = { extent, each, headers, plans };
	struct result *result = mem_new(1, sizeof *result);

	result->timeline.ops = &ops;
	result->path = text_safe(path);
	pthread_mutex_init(&result->cache_lock, NULL);
	if (frame_file_open(&result->file, path, err)) {
		result->being_written = file_is_being_written(result->file.fd);
		index_scan(&result->index, &result->file);
		run_info_copy(&result->timeline.run, &result->index.run);
		if (check_understood(result, err))
			return result;
	}
	result_free(result);
	return NULL;
}

struct result *result_open(const char *path, struct error *err)
{
	struct result *result = result_open_unchecked(path, err);

	if (!result || check_not_empty(result, err))
		return result;
	result_free(result);
	return NULL;
}

struct plan_list *result_plans(struct result *result)
{
	return &result->index.plans;
}

bool result_is_growing(const struct result *result)
{
	return !result->index.finished && result->being_written &&
	       !frame_file_is_damaged(&result->file);
}

void result_free(struct result *result)
{
	if (!result)
		return;
	vec_each (entry, &result->cache)
		loaded_names_deinit(&entry->loaded);
	vec_deinit(&result->cache);
	index_deinit(&result->index);
	frame_file_deinit(&result->file);
	run_info_deinit(&result->timeline.run);
	pthread_mutex_destroy(&result->cache_lock);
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
		[DAMAGE_REPAIRED] = { "changed byte was put right",
				      "changed bytes were put right" },
		[DAMAGE_SKIPPED] = { "unreadable part was skipped",
				     "unreadable parts were skipped" },
		[DAMAGE_INTERVAL] = { "interval is lost", "intervals are lost" },
		[DAMAGE_NAMES] = { "segment lost names or lines, which show as unknown",
				   "segments lost names or lines, which show as unknown" },
	};

	for (size_t kind = 0; kind < DAMAGE_KIND_COUNT; kind++) {
		size_t count = result->file.damage[kind];

		if (count)
			strlist_format(findings, "%zu %s", count,
				       count == 1 ? phrases[kind].one : phrases[kind].many);
	}
}

char *result_warning(struct result *result)
{
	AUTO(strlist_deinit) struct strlist findings = { 0 };
	const struct result_index *index = &result->index;
	double seconds = (double)(index->extent.to_ns - index->extent.from_ns) / 1e9;

	list_damage(result, &findings);
	if (result_is_growing(result))
		return str_format("%s is still being recorded: this is its first %.1f s",
				  result->path, seconds);
	if (!index->finished && !result->being_written)
		strlist_format(&findings, "it was cut short after %.1f s", seconds);
	if (!findings.count)
		return NULL;
	AUTO_FREE char *text = strlist_join(&findings, "; ");

	return str_format("%s is damaged: %s. All that is sound is shown", result->path, text);
}
