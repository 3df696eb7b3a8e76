#include "rows.h"

#include <sys/param.h>

#define TALLY_NONE UINT32_MAX
enum { MAX_LISTS = 16 };

void rows_init(struct rows *rows, unsigned dimension_mask, const struct schema *schema,
	       const struct host_times *times)
{
	uint8_t slot_count = 0;

	*rows = (struct rows){ dimension_mask, .watch_words = watch_word_count(schema),
			       .times = times };
	rows->list_count = MIN(schema->channels.count, MAX_LISTS);
	each_dimension (dimension, dimension_mask)
		rows->slot_of[dimension] = slot_count++;
	size_t key_size = offsetof(struct row_keys, slots) + slot_count * sizeof(uint32_t);

	string_pool_init(&rows->strings);
	keyset_init(&rows->set, key_size,
		    key_size + sizeof(struct grouped_row) +
			    (rows->watch_words + rows->list_count) * sizeof(uint32_t));
}

void rows_deinit(struct rows *rows)
{
	string_pool_deinit(&rows->strings);
	keyset_deinit(&rows->set);
	vec_deinit(&rows->tallies);
	vec_deinit(&rows->rates);
}

static uint32_t *list_of(const struct rows *rows, struct grouped_row *row, size_t channel)
{
	return &row->watch_bits[rows->watch_words + channel % MAX_LISTS];
}

uint32_t rows_find(struct rows *rows, const struct row_keys *keys, bool *added)
{
	bool is_new;
	uint32_t id = keyset_add(&rows->set, keys, &is_new);

	for (size_t i = 0; is_new && i < rows->list_count; i++)
		*list_of(rows, rows_get(rows, id), i) = TALLY_NONE;
	if (added)
		*added = is_new;
	return id;
}

/* Returns the index of the sum. */
static uint32_t add_tally(struct rows *rows, struct grouped_row *row, uint32_t channel,
			  unsigned bucket, const struct tally *tally)
{
	uint32_t *first = list_of(rows, row, channel);

	for (uint32_t at = *first; at != TALLY_NONE; at = rows->tallies.items[at].next) {
		struct row_tally *entry = &rows->tallies.items[at];

		if (entry->channel == channel && entry->bucket == bucket) {
			tally_add(&entry->tally, tally, 1);
			return at;
		}
	}
	vec_push(&rows->tallies, (struct row_tally){ *first, channel, bucket, *tally });
	if (rows->times)
		vec_push(&rows->rates, (struct rate){ 0 });
	return *first = (uint32_t)rows->tallies.count - 1;
}

static void add_watch_bits(const struct rows *rows, struct grouped_row *row, const uint32_t *bits,
			   bool stacked)
{
	for (size_t i = 0; i < rows->watch_words; i++)
		row->watch_bits[i] |= bits[i];
	row->stacked |= stacked;
}

void rows_add_cell(struct rows *rows, uint32_t id, const struct cell_estimate *cell,
		   unsigned bucket)
{
	struct grouped_row *row = rows_get(rows, id);

	row->buckets |= 1U << bucket;
	for (size_t i = 0; i < cell->share_count; i++) {
		const struct channel_share *share = &cell->shares[i];
		uint32_t sum = add_tally(rows, row, share->channel, bucket, &share->tally);

		if (rows->times)
			rate_add(&rows->rates.items[sum], rows->times, share->channel,
				 &share->tally);
	}
	add_watch_bits(rows, row, cell->watch_bits, BUCKETS_TOTAL >> bucket & 1);
}

void rows_add_row(struct rows *rows, uint32_t id, const struct rows *from, uint32_t from_id,
		  bool as_callee)
{
	struct grouped_row *source = rows_get(from, from_id);
	struct grouped_row *row = rows_get(rows, id);

	for (size_t list = 0; list < from->list_count; list++) {
		for (uint32_t at = *list_of(from, source, list); at != TALLY_NONE;) {
			/* A copy, since adding may move the original. */
			struct row_tally entry = from->tallies.items[at];
			uint32_t sum = add_tally(rows, row, entry.channel,
						 as_callee ? bucket_for_callers(entry.bucket)
							   : entry.bucket,
						 &entry.tally);

			if (rows->times)
				rate_merge(&rows->rates.items[sum], rows->times, entry.channel,
					   &from->rates.items[at]);
			at = entry.next;
		}
	}
	add_watch_bits(rows, row, source->watch_bits, source->stacked);
}

struct tally rows_read(const struct rows *rows, uint32_t id, size_t channel, unsigned buckets)
{
	struct tally sum = { 0 };

	if (!rows->list_count)
		return sum;
	for (uint32_t at = *list_of(rows, rows_get(rows, id), channel); at != TALLY_NONE;) {
		const struct row_tally *entry = &rows->tallies.items[at];

		if (entry->channel == channel && buckets >> entry->bucket & 1)
			tally_add(&sum, &entry->tally, 1);
		at = entry->next;
	}
	return sum;
}

struct tally rows_read_rate(const struct rows *rows, uint32_t id, size_t channel, unsigned buckets,
			    enum watched_time which)
{
	struct tally sum = { 0 };

	for (uint32_t at = *list_of(rows, rows_get(rows, id), channel); at != TALLY_NONE;
	     at = rows->tallies.items[at].next) {
		const struct row_tally *entry = &rows->tallies.items[at];

		if (entry->channel != channel || !(buckets >> entry->bucket & 1))
			continue;
		struct tally rate = rate_read(&rows->rates.items[at], rows->times, channel, which);

		tally_add(&sum, &rate, 1);
	}
	return sum;
}
