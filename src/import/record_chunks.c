#include "record_chunks.h"

#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

#include "record_fields.h"
#include "samptop/base/file.h"
#include "samptop/base/radix.h"

enum { CHUNK_BYTES = 64 << 10, SPOOL_LEVEL = -1 };

void record_chunks_deinit(struct record_chunks *chunks)
{
	vec_deinit(&chunks->list);
	if (chunks->has_spool)
		close(chunks->spool.fd);
	strbuf_deinit(&chunks->unspooled);
	ZSTD_freeCCtx(chunks->zstd);
}

static struct record_chunk *last_chunk(const struct record_chunks *chunks)
{
	return &chunks->list.items[chunks->list.count - 1];
}

static bool spool_last(struct record_chunks *chunks, struct error *err)
{
	struct strbuf *plain = &chunks->unspooled;
	struct file_range *spool = &chunks->spool;

	if (!chunks->has_spool) {
		spool->fd = file_open_temporary(err);
		if (spool->fd < 0)
			return false;
		chunks->has_spool = true;
		chunks->zstd = ZSTD_createCCtx();
	}
	AUTO_FREE char *packed = mem_resize(NULL, plain->length, 1);
	size_t size = chunks->zstd ? ZSTD_compressCCtx(chunks->zstd, packed, plain->length - 1,
						       plain->data, plain->length, SPOOL_LEVEL)
				   : SIZE_MAX;
	bool shrank = size < plain->length;

	size = shrank ? size : plain->length;
	if (!file_write_all(spool->fd, shrank ? packed : plain->data, size))
		return file_temporary_failed(err);
	last_chunk(chunks)->range = (struct file_range){ spool->fd, spool->size, size };
	spool->size += size;
	strbuf_truncate(plain, 0);
	return true;
}

bool record_chunks_end_file(struct record_chunks *chunks, struct error *err)
{
	chunks->open = false;
	return !chunks->unspooled.length || spool_last(chunks, err);
}

/* A chunk in a file may have other records between those that are wanted. */
static bool can_join(const struct record_chunk *chunk, const struct streamed_record *record)
{
	if (chunk->range.fd < 0)
		return chunk->size < CHUNK_BYTES;
	return chunk->range.fd == record->fd && record->offset - chunk->range.offset < CHUNK_BYTES;
}

bool record_chunks_add(struct record_chunks *chunks, const struct file_events *events,
		       const struct streamed_record *record, struct error *err)
{
	uint64_t carried_ns = chunks->time_ns;

	if (record->after_gap && !chunks->unspooled.length)
		chunks->open = false;
	if (!record_order(events, &record->record, &chunks->time_ns))
		return true;
	if (!chunks->open || !can_join(last_chunk(chunks), record)) {
		if (!record_chunks_end_file(chunks, err))
			return false;
		struct record_chunk chunk = { { record->fd, record->offset },
					      .earliest_ns = UINT64_MAX,
					      .carried_ns = carried_ns,
					      .number = (uint32_t)chunks->list.count };

		vec_push(&chunks->list, chunk);
		chunks->open = true;
	}
	struct record_chunk *chunk = last_chunk(chunks);

	chunk->earliest_ns = MIN(chunk->earliest_ns, chunks->time_ns);
	if (chunk->range.fd < 0) {
		strbuf_append(&chunks->unspooled, record->bytes, record->size);
		chunk->size = chunks->unspooled.length;
	} else {
		chunk->size = chunk->range.size =
			record->offset + record->size - chunk->range.offset;
	}
	return true;
}

struct loaded_chunk {
	uint8_t *bytes;
	/* The time, offset (as `id`) and size (as `place`) of each record, earliest first. */
	struct ranked *records;
	uint32_t next, count, number;
	size_t memory;
};

struct chunk_merge {
	const struct file_events *events;
	/* A heap, with the chunk of the earliest record first. */
	VEC(struct loaded_chunk) loaded;
	size_t memory;
	VEC(struct ranked) ranks;
	ZSTD_DCtx *zstd;
};

static bool is_before(uint64_t time_ns, uint32_t number, const struct loaded_chunk *other)
{
	uint64_t other_ns = other->records[other->next].key;

	return time_ns != other_ns ? time_ns < other_ns : number < other->number;
}

static bool comes_first(const struct loaded_chunk *chunk, const struct loaded_chunk *other)
{
	return is_before(chunk->records[chunk->next].key, chunk->number, other);
}

static void swap_chunks(struct loaded_chunk *a, struct loaded_chunk *b)
{
	struct loaded_chunk first = *a;

	*a = *b;
	*b = first;
}

static void sift_down(struct chunk_merge *merge)
{
	struct loaded_chunk *heap = merge->loaded.items;

	for (size_t at = 0, child; (child = 2 * at + 1) < merge->loaded.count; at = child) {
		child += child + 1 < merge->loaded.count &&
			 comes_first(&heap[child + 1], &heap[child]);
		if (!comes_first(&heap[child], &heap[at]))
			return;
		swap_chunks(&heap[child], &heap[at]);
	}
}

static void push_loaded(struct chunk_merge *merge, struct loaded_chunk chunk)
{
	vec_push(&merge->loaded, chunk);
	merge->memory += chunk.memory;
	struct loaded_chunk *heap = merge->loaded.items;

	for (size_t at = merge->loaded.count - 1; at && comes_first(&heap[at], &heap[(at - 1) / 2]);
	     at = (at - 1) / 2)
		swap_chunks(&heap[at], &heap[(at - 1) / 2]);
}

static void drop_first(struct chunk_merge *merge)
{
	struct loaded_chunk *first = merge->loaded.items;

	merge->memory -= first->memory;
	free(first->bytes);
	free(first->records);
	*first = merge->loaded.items[--merge->loaded.count];
}

/* NULL if they are no longer there. */
static uint8_t *read_chunk(struct chunk_merge *merge, const struct record_chunk *chunk)
{
	const struct file_range *range = &chunk->range;
	AUTO_FREE uint8_t *stored = mem_resize(NULL, range->size, 1);

	if (pread(range->fd, stored, range->size, (off_t)range->offset) != (ssize_t)range->size)
		return NULL;
	if (range->size == chunk->size)
		return TAKE(stored);
	AUTO_FREE uint8_t *bytes = mem_resize(NULL, chunk->size, 1);

	if (!merge->zstd)
		merge->zstd = ZSTD_createDCtx();
	return merge->zstd && ZSTD_decompressDCtx(merge->zstd, bytes, chunk->size, stored,
						  range->size) == chunk->size
		       ? TAKE(bytes)
		       : NULL;
}

/* Fails if the file has changed since the first reading. */
static bool load_chunk(struct chunk_merge *merge, const struct record_chunk *chunk)
{
	AUTO_FREE uint8_t *bytes = read_chunk(merge, chunk);
	struct ranked *ranks = vec_reserve(&merge->ranks, 2 * (chunk->size / RECORD_HEADER_BYTES));
	uint64_t time_ns = chunk->carried_ns;
	uint32_t count = 0;
	bool sorted = true;

	for (size_t at = 0, size; bytes && at < chunk->size; at += size) {
		size = chunk->size - at < RECORD_HEADER_BYTES ? 0 : file_record_size(bytes + at);
		if (size < RECORD_HEADER_BYTES || size > MIN(chunk->size - at, RECORD_MAX_BYTES))
			return false;
		struct file_record record = file_record_at(bytes + at, size);

		if (!record_order(merge->events, &record, &time_ns))
			continue;
		sorted &= !count || ranks[count - 1].key <= time_ns;
		ranks[count++] = (struct ranked){ time_ns, (uint32_t)at, (uint32_t)size };
	}
	if (!count)
		return false;
	const struct ranked *order = sorted ? ranks : radix_sort(ranks, ranks + count, count);

	push_loaded(merge, (struct loaded_chunk){ TAKE(bytes), mem_dup(order, count, sizeof *order),
						  0, count, chunk->number,
						  chunk->size + count * sizeof *order });
	return true;
}

static int compare_chunks(const void *left, const void *right)
{
	const struct record_chunk *a = left, *b = right;

	if (a->earliest_ns != b->earliest_ns)
		return a->earliest_ns < b->earliest_ns ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

/* Visits the records that come before any of `next`, which may be NULL, or that must make room. */
static void visit_until(struct chunk_merge *merge, const struct record_chunk *next,
			const struct ordered_visitor *visitor, bool *disordered)
{
	while (merge->loaded.count) {
		struct loaded_chunk *first = merge->loaded.items;

		if (next && is_before(next->earliest_ns, next->number, first)) {
			if (merge->memory < MAX_LOADED_CHUNK_BYTES)
				return;
			*disordered = true;
		}
		const struct ranked *rank = &first->records[first->next++];
		struct file_record record = file_record_at(first->bytes + rank->id, rank->place);

		visitor->record(visitor->context, &record, rank->key);
		if (first->next == first->count)
			drop_first(merge);
		sift_down(merge);
	}
}

static void chunk_merge_deinit(struct chunk_merge *merge)
{
	while (merge->loaded.count)
		drop_first(merge);
	vec_deinit(&merge->loaded);
	vec_deinit(&merge->ranks);
	ZSTD_freeDCtx(merge->zstd);
}

bool record_chunks_walk(struct record_chunks *chunks, const struct file_events *events,
			const struct ordered_visitor *visitor, bool *disordered, struct error *err)
{
	AUTO(chunk_merge_deinit) struct chunk_merge merge = { events };
	size_t count = chunks->list.count;

	if (count)
		qsort(chunks->list.items, count, sizeof *chunks->list.items, compare_chunks);
	for (size_t i = 0; i < count; i++) {
		visit_until(&merge, &chunks->list.items[i], visitor, disordered);
		if (!visitor->progress(visitor->context, (double)i / (double)count))
			return false;
		if (!load_chunk(&merge, &chunks->list.items[i]))
			return error_set(err, "it changed while it was being read; try again");
	}
	visit_until(&merge, NULL, visitor, disordered);
	return true;
}
