#include "samptop/store/history.h"

#include <pthread.h>
#include <string.h>

#include "bodies.h"
#include "packer.h"
#include "samptop/base/clock.h"

/* The screen reads its window at every refresh, so the newest intervals stay as they are, in at
 * most a quarter of the memory. Older ones are packed, to about an eighth. */
#define UNPACKED_NS (10 * NS_PER_S)

/* Immutable. A walk holds references, so neither packing nor eviction disturbs it. */
struct entry {
	atomic_uint refs;
	struct interval_header header;
	struct plan *plan;
	struct names *names;
	struct interval *interval; /* NULL once packed */
	size_t size;
	uint8_t packed[];
};

struct entry_list {
	struct entry **items;
	size_t count, capacity;
};

struct history {
	struct timeline timeline;
	uint64_t keep_ns;
	size_t limit_bytes;
	/* Taken to change `entries`, and by all but the appending thread to read them. */
	pthread_mutex_t lock;
	/* Oldest first, and so the packed ones first. */
	struct entry_list entries;

	size_t packed_count, packed_bytes, unpacked_bytes;
	/* The names of the entries, each once, oldest first. Borrowed from them. */
	VEC(struct names *) generations;
	/* Every plan so far, which headers point to. */
	struct plan_list plans;
	struct packer packer;
};

static struct entry *entry_new(const struct interval *interval, size_t packed_size)
{
	struct entry *entry = mem_new(1, sizeof *entry + packed_size);

	atomic_init(&entry->refs, 1);
	entry->header = interval_header_of(interval);
	entry->plan = plan_ref(interval->plan);
	entry->names = names_ref(interval->names);
	entry->size = packed_size;
	return entry;
}

static void entry_unref(struct entry *entry)
{
	if (atomic_fetch_sub(&entry->refs, 1) > 1)
		return;
	interval_unref(entry->interval);
	plan_unref(entry->plan);
	names_unref(entry->names);
	free(entry);
}

static void entry_list_deinit(struct entry_list *list)
{
	vec_each (entry, list)
		entry_unref(*entry);
	vec_deinit(list);
}

static size_t entry_bytes(const struct entry *entry)
{
	const struct interval *interval = entry->interval;

	if (!interval)
		return sizeof *entry + entry->size;
	return sizeof *entry + sizeof *interval +
	       interval->cell_count * (sizeof(struct cell) + sizeof(struct origin)) +
	       entry->plan->lanes.count * sizeof(struct lane_stats) +
	       (size_t)interval->cpu_count * (entry->plan->set_count + 1) * sizeof(uint64_t);
}

static struct entry *entry_pack(const struct interval *interval, struct packer *packer)
{
	AUTO(strbuf_deinit) struct strbuf body = { 0 };

	put_interval(&body, interval, interval->cells);
	struct entry *entry = entry_new(interval, packer_pack(packer, &body));

	memcpy(entry->packed, packer->bytes, entry->size);
	return entry;
}

static struct interval *entry_unpack(const struct entry *entry, struct packer *packer)
{
	if (entry->interval)
		return interval_ref(entry->interval);
	struct cursor body = packer_unpack(packer, entry->packed, entry->size);

	return get_interval(&body, &entry->header, entry->plan, entry->names);
}

static struct entry_list hold(struct timeline *timeline, struct span span)
{
	struct history *history = (struct history *)timeline;
	struct entry_list held = { 0 };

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
	const struct entry_list *entries = &history->entries;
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
	AUTO(entry_list_deinit) struct entry_list held = hold(timeline, span);
	AUTO(packer_deinit) struct packer packer = { 0 };
	bool more = true;

	for (size_t i = 0; more && i < held.count; i++) {
		struct interval *interval = entry_unpack(held.items[i], &packer);

		more = !interval || visit(context, interval);
		interval_unref(interval);
	}
}

static void headers(struct timeline *timeline, struct span span, struct interval_header_list *out)
{
	AUTO(entry_list_deinit) struct entry_list held = hold(timeline, span);

	vec_each (entry, &held)
		vec_push(out, (*entry)->header);
}

static void plans(struct timeline *timeline, struct plan_list *out)
{
	AUTO(entry_list_deinit) struct entry_list held = hold(timeline, SPAN_ALL);

	for (size_t i = 0; i < held.count; i++)
		if (!i || held.items[i]->plan != held.items[i - 1]->plan)
			vec_push(out, plan_ref(held.items[i]->plan));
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
	entry_list_deinit(&history->entries);
	vec_deinit(&history->generations);
	plan_list_deinit(&history->plans);
	packer_deinit(&history->packer);
	run_info_deinit(&history->timeline.run);
	pthread_mutex_destroy(&history->lock);
	free(history);
}

size_t history_bytes(const struct history *history)
{
	size_t bytes = history->packed_bytes + history->unpacked_bytes;

	vec_each (names, &history->generations)
		bytes += names_bytes(*names);
	return bytes;
}

static void pack_next(struct history *history)
{
	struct entry **slot = &history->entries.items[history->packed_count++];
	struct entry *plain = *slot, *packed = entry_pack(plain->interval, &history->packer);

	pthread_mutex_lock(&history->lock);
	*slot = packed;
	pthread_mutex_unlock(&history->lock);
	history->unpacked_bytes -= entry_bytes(plain);
	history->packed_bytes += entry_bytes(packed);
	entry_unref(plain);
}

static void evict_oldest(struct history *history)
{
	struct entry **entries = history->entries.items, *oldest = entries[0];
	struct names **generations = history->generations.items;

	pthread_mutex_lock(&history->lock);
	memmove(entries, entries + 1, --history->entries.count * sizeof(void *));
	pthread_mutex_unlock(&history->lock);
	if (oldest->names != entries[0]->names)
		memmove(generations, generations + 1,
			--history->generations.count * sizeof(void *));
	if (oldest->interval) {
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
	const struct entry_list *entries = &history->entries;

	return entries->items[entries->count - 1]->header.end_ns -
	       entries->items[index]->header.end_ns;
}

void history_append(struct history *history, struct interval *interval)
{
	struct entry_list *entries = &history->entries;
	struct entry *entry = entry_new(interval, 0);

	entry->interval = interval_ref(interval);
	if (!entries->count || entries->items[entries->count - 1]->names != entry->names)
		vec_push(&history->generations, entry->names);
	if (!entries->count || entries->items[entries->count - 1]->plan != entry->plan)
		vec_push(&history->plans, plan_ref(entry->plan));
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
