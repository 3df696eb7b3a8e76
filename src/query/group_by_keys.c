#include "group_by_keys.h"

#include <string.h>

#include "frame_walk.h"

/* Which of 32 neighbouring threads a row has. Short-lived threads get their ids in turn, so a
 * row of thousands takes few of these. */
struct thread_bits {
	uint32_t row, first_tid;
	uint32_t bits;
};

enum { RECENT_ROWS = 1024 };

struct key_grouping {
	/* The second goes by pids, and so counts processes in place of threads. */
	bool counts_threads, counts_processes;
	/* The buckets of the cells that count for their callers too. */
	unsigned totals;
	const struct focus *focus;
	/* For the rows that have more than one thread. */
	struct keyset threads;
	/* By a function's number, modulo: its last row, which the next stack mostly has too. */
	uint32_t recent_rows[RECENT_ROWS];
};

/* Returns whether the thread is new to the row. */
static bool mark_thread(struct keyset *threads, struct grouped_row *row, uint32_t id, uint32_t tid,
			bool near_last)
{
	if (!near_last)
		row->last_bits =
			keyset_add(threads, &(struct thread_bits){ id, tid - tid % 32 }, NULL);
	struct thread_bits *found = keyset_item(threads, row->last_bits);
	uint32_t before = found->bits;

	found->bits |= 1U << tid % 32;
	return found->bits != before;
}

static void count_thread(struct keyset *threads, struct grouped_row *row, uint32_t id, uint32_t tid)
{
	if (!row->thread_count) {
		row->thread_count = 1;
	} else if (tid != row->last_tid) {
		if (row->thread_count == 1)
			mark_thread(threads, row, id, row->last_tid, false);
		row->thread_count +=
			mark_thread(threads, row, id, tid, tid / 32 == row->last_tid / 32);
	}
	row->last_tid = tid;
}

static void add_to_row(struct key_grouping *grouping, struct key_cache *keys,
		       const struct scanned_cell *cell, uint32_t function, unsigned bucket)
{
	uint32_t *recent = &grouping->recent_rows[function % RECENT_ROWS];

	if (*recent >= rows_count(keys->rows) ||
	    memcmp(rows_key_words(keys->rows, *recent), &cell->keys, keys->rows->set.key_size) != 0)
		*recent = key_cache_row(keys, &cell->keys, function);
	uint32_t counted = grouping->counts_threads     ? cell->tid
			   : grouping->counts_processes ? cell->pid
							: 0;

	if (scanned_cell_add_once(cell, keys->rows, *recent, bucket) && cell->wanted && counted &&
	    bucket != BUCKET_ENTERED)
		count_thread(&grouping->threads, rows_get(keys->rows, *recent), *recent, counted);
}

static void add_to_idle_row(struct key_grouping *grouping, struct key_cache *keys,
			    struct scanned_cell cell)
{
	struct rows *rows = keys->rows;
	unsigned named = DIM_BIT(DIM_THREAD) | DIM_BIT(DIM_PROCESS) | DIM_BIT(DIM_CGROUP) |
			 DIM_BIT(DIM_FUNCTION) | DIM_BIT(DIM_MODULE);

	cell.keys = (struct row_keys){ ROW_PATH_IDLE };
	each_dimension (dimension, rows->dimensions & named)
		cell.keys.slots[rows->slot_of[dimension]] =
			string_pool_add(&rows->strings, "[idle]");
	uint32_t id = rows_find(rows, &cell.keys, NULL);

	rows_add_cell(rows, id, cell.estimate, cell.bucket);
	count_thread(&grouping->threads, rows_get(rows, id), id, cell.tid);
}

static bool add_cell(void *context, struct key_cache *keys, struct scanned_cell *cell)
{
	struct key_grouping *grouping = context;

	if (cell->folded) {
		if (cell->allowed)
			add_to_idle_row(context, keys, *cell);
		return cell->allowed;
	}
	if (cell->allowed)
		add_to_row(grouping, keys, cell, cell->function, cell->bucket);
	if (!(grouping->totals >> cell->bucket & 1))
		return cell->allowed;
	struct frame_walk walk = frame_walk_start(keys, cell, keys->needs_places);

	while (frame_walk_next(&walk))
		if (key_cache_frame(keys, walk.frame.function, &cell->keys) &&
		    (!keys->needs_places || key_cache_place(keys, &walk.frame, &cell->keys)))
			add_to_row(grouping, keys, cell, walk.frame.function,
				   bucket_for_callers(cell->bucket));
	return cell->allowed;
}

/* The innermost frame in focus owns the cell, if that frame is in the sampled function. */
static bool add_cell_in_focus(void *context, struct key_cache *keys, struct scanned_cell *cell)
{
	struct key_grouping *grouping = context;
	struct frame_walk walk = frame_walk_start(keys, cell, true);
	bool for_callers = grouping->totals >> cell->bucket & 1, owned = false;

	do {
		bool owns = walk.sampled && !owned;

		if (!owns && !for_callers)
			break;
		if (!frame_walk_select(&walk, grouping->focus, &cell->keys))
			continue;
		add_to_row(grouping, keys, cell, walk.frame.function,
			   owns ? cell->bucket : bucket_for_callers(cell->bucket));
		owned |= owns;
	} while (frame_walk_next(&walk));
	return owned;
}

static bool has_ratio_for_callers(const struct schema *schema)
{
	vec_each (parsed, &schema->parsed)
		if (parsed->charges_caller)
			return true;
	return false;
}

void group_by_keys(struct scan *scan, struct timeline *timeline, const struct query *query,
		   struct rows *rows, unsigned totals)
{
	struct key_grouping grouping = {
		!query->bare && query->keys & (BY_PROCESS | BY_THREAD | BY_THREAD_NAME),
		!query->bare && query->keys & BY_PROGRAM,
		totals,
		query->focus,
	};

	keyset_init(&grouping.threads, offsetof(struct thread_bits, bits),
		    sizeof(struct thread_bits));
	scan_run(scan, timeline, query, rows,
		 &(struct grouping){ query->focus ? add_cell_in_focus : add_cell, &grouping,
				     .wants_callers = totals || query->focus,
				     .takes_unwanted = true, .takes_folded = !query->focus,
				     .takes_entered = has_ratio_for_callers(&scan->schema),
				     .takes_all = totals || query->focus });
	keyset_deinit(&grouping.threads);
}
