#include "samptop/store/history.h"

#include <pthread.h>
#include <string.h>

#include "packed_cells.h"
#include "samptop/base/clock.h"

/* The screen reads its window at every refresh, so the newest intervals stay as they are, in at
 * most a quarter of the memory. Older ones have their cells packed, to about a tenth. */
#define UNPACKED_NS (10 * NS_PER_S)

/* Immutable. A walk holds references, so neither packing nor eviction disturbs it. */
struct history_entry {
	atomic_uint refs;
	struct interval_header header;
	/* Without its cells, if they are packed. */
	struct interval *interval;
	struct packed_cells packed;
};

struct history_entries {
	struct history_entry **items;
	size_t count, capacity;
};

struct history {
	struct timeline timeline;
	uint64_t keep_ns;
	size_t limit_bytes;
	/* Taken to change `entries`, and by all but the appending thread to read them. */
	pthread_mutex_t lock;
	/* Oldest first, and so the packed ones first. */
	struct history_entries entries;

	size_t packed_count, packed_bytes, unpacked_bytes;
	/* The names of the entries, each once, oldest first. Borrowed from them. */
	VEC(struct names *) names_held;
	/* Every plan so far, which headers point to. */
	struct plan_list plans;
	struct compressor compressor;
};

/* Takes over the reference to the interval. */
static struct history_entry *entry_new(struct interval_header header, struct interval *interval)
{
	struct history_entry *entry = mem_new(1, sizeof *entry);

	atomic_init(&entry->refs, 1);
	entry->header = header;
	entry->interval = interval;
	return entry;
}

static void entry_unref(struct history_entry *entry)
{
	if (atomic_fetch_sub(&entry->refs, 1) > 1)
		return;
	interval_unref(entry->interval);
	free(entry->packed.bytes);
	free(entry);
}

static void entries_deinit(struct history_entries *list)
{
	vec_each (entry, list)
		entry_unref(*entry);
	vec_deinit(list);
}

static size_t entry_bytes(const struct history_entry *entry)
{
	const struct interval *interval = entry->interval;

	return sizeof *entry + sizeof *interval + entry->packed.size +
	       interval->cell_count * sizeof(struct cell) +
	       interval->accounts.count * sizeof(struct account) +
	       interval->losses.count * sizeof(struct cpu_loss) +
	       interval->plan->lanes.count * sizeof(struct lane_stats) +
	       (size_t)interval->cpu_count *
		       (interval->plan->set_count * sizeof(uint64_t) + sizeof(uint16_t));
}

static struct history_entry *entry_pack(const struct history_entry *plain,
					struct compressor *compressor)
{
	const struct interval *interval = plain->interval;
	struct history_entry *entry =
		entry_new(plain->header, interval_copy_without_cells(interval));

	entry->packed = cells_pack(compressor, interval->cells, interval->cell_count);
	return entry;
}

static struct interval *entry_unpack(const struct history_entry *entry,
				     struct compressor *compressor)
{
	if (!entry->packed.bytes)
		return interval_ref(entry->interval);
	struct cell *cells = cells_unpack(compressor, &entry->packed);

	if (!cells)
		return NULL;
	struct interval *interval = interval_copy_without_cells(entry->interval);

	interval->cells = cells;
	interval->cell_count = entry->packed.count;
	return interval;
}

static struct history_entries hold(struct timeline *timeline, struct span span)
{
	struct history *history = (struct history *)timeline;
	struct history_entries held = { 0 };

	pthread_mutex_lock(&history->lock);
	vec_each (entry, &history->entries) {
		if (span_holds(span, (*entry)->header.start_ns, (*entry)->header.end_ns)) {
			atomic_fetch_add(&(*entry)->refs, 1);
			vec_push(&held, *entry);
		}
	}
	pthread_mutex_unlock(&history->lock);
	return held;
}

static struct span extent(struct timeline *timeline)
{
	struct history *history = (struct history *)timeline;
	const struct history_entries *entries = &history->entries;
	struct span span = { 0 };

	pthread_mutex_lock(&history->lock);
	if (entries->count)
		span = (struct span){ entries->items[0]->header.start_ns,
				      entries->items[entries->count - 1]->header.end_ns };
	pthread_mutex_unlock(&history->lock);
	return span;
}

static void each(struct timeline *timeline, struct span span, interval_visitor *visit,
		 void *context)
{
	AUTO(entries_deinit) struct history_entries held = hold(timeline, span);
	AUTO(compressor_deinit) struct compressor compressor = { 0 };
	bool more = true;

	for (size_t i = 0; more && i < held.count; i++) {
		struct interval *interval = entry_unpack(held.items[i], &compressor);

		more = !interval || visit(context, interval);
		interval_unref(interval);
	}
}

static void headers(struct timeline *timeline, struct span span, struct interval_header_list *out)
{
	AUTO(entries_deinit) struct history_entries held = hold(timeline, span);

	vec_each (entry, &held)
		vec_push(out, (*entry)->header);
}

static void plans(struct timeline *timeline, struct plan_list *out)
{
	AUTO(entries_deinit) struct history_entries held = hold(timeline, SPAN_ALL);

	for (size_t i = 0; i < held.count; i++)
		if (!i || held.items[i]->header.plan != held.items[i - 1]->header.plan)
			vec_push(out, plan_ref(held.items[i]->interval->plan));
}

struct history *history_new(const struct run_info *run, uint64_t keep_ns, size_t limit_bytes)
{
	static const struct timeline_ops ops = { extent, each, headers, plans };
	struct history *history = mem_new(1, sizeof *history);

	history->timeline.ops = &ops;
	run_info_copy(&history->timeline.run, run);
	history->keep_ns = keep_ns;
	history->limit_bytes = limit_bytes;
	pthread_mutex_init(&history->lock, NULL);
	return history;
}

void history_free(struct history *history)
{
	if (!history)
		return;
	entries_deinit(&history->entries);
	vec_deinit(&history->names_held);
	plan_list_deinit(&history->plans);
	compressor_deinit(&history->compressor);
	run_info_deinit(&history->timeline.run);
	pthread_mutex_destroy(&history->lock);
	free(history);
}

size_t history_bytes(const struct history *history)
{
	size_t bytes = history->packed_bytes + history->unpacked_bytes;

	vec_each (names, &history->names_held)
		bytes += names_bytes(*names);
	return bytes;
}

static void pack_next(struct history *history)
{
	struct history_entry **slot = &history->entries.items[history->packed_count++];
	struct history_entry *plain = *slot, *packed = entry_pack(plain, &history->compressor);

	pthread_mutex_lock(&history->lock);
	*slot = packed;
	pthread_mutex_unlock(&history->lock);
	history->unpacked_bytes -= entry_bytes(plain);
	history->packed_bytes += entry_bytes(packed);
	entry_unref(plain);
}

static void evict_oldest(struct history *history)
{
	struct history_entry **entries = history->entries.items, *oldest = entries[0];
	struct names **names_held = history->names_held.items;

	pthread_mutex_lock(&history->lock);
	memmove(entries, entries + 1, --history->entries.count * sizeof(void *));
	pthread_mutex_unlock(&history->lock);
	if (oldest->interval->names != entries[0]->interval->names)
		memmove(names_held, names_held + 1, --history->names_held.count * sizeof(void *));
	if (!oldest->packed.bytes) {
		history->unpacked_bytes -= entry_bytes(oldest);
	} else {
		history->packed_bytes -= entry_bytes(oldest);
		history->packed_count--;
	}
	entry_unref(oldest);
}

/* How long ago an entry ended. */
static uint64_t age_ns(const struct history *history, size_t index)
{
	const struct history_entries *entries = &history->entries;

	return entries->items[entries->count - 1]->header.end_ns -
	       entries->items[index]->header.end_ns;
}

void history_append(struct history *history, struct interval *interval)
{
	struct history_entries *entries = &history->entries;
	struct history_entry *entry =
		entry_new(interval_header_of(interval), interval_ref(interval));
	const struct interval *before =
		entries->count ? entries->items[entries->count - 1]->interval : NULL;

	if (!before || before->names != interval->names)
		vec_push(&history->names_held, interval->names);
	if (!before || before->plan != interval->plan)
		vec_push(&history->plans, plan_ref(interval->plan));
	vec_each (names, &history->names_held)
		late_names_apply(&interval->late_names, *names);
	history->unpacked_bytes += entry_bytes(entry);
	pthread_mutex_lock(&history->lock);
	vec_push(entries, entry);
	pthread_mutex_unlock(&history->lock);

	while (history->packed_count + 1 < entries->count &&
	       (age_ns(history, history->packed_count) >= UNPACKED_NS ||
		history->unpacked_bytes > history->limit_bytes / 4))
		pack_next(history);
	while (entries->count > 1 && (age_ns(history, 0) >= history->keep_ns ||
				      history_bytes(history) > history->limit_bytes))
		evict_oldest(history);
}

struct timeline *history_timeline(struct history *history)
{
	return &history->timeline;
}
