#include "group_by_keys.h"

struct key_grouping {
	bool counts_threads;
	/* Pairs of a row and a thread, for the rows that have more than one. */
	struct keyset threads;
};

static void count_thread(struct key_grouping *grouping, struct grouped_row *row, uint32_t id,
			 uint32_t tid)
{
	bool added = !row->thread_count;

	if (!added && tid != row->last_tid) {
		if (row->thread_count == 1)
			keyset_add(&grouping->threads, (uint32_t[]){ id, row->last_tid }, NULL);
		keyset_add(&grouping->threads, (uint32_t[]){ id, tid }, &added);
	}
	row->thread_count += added;
	row->last_tid = tid;
}

static void add_to_row(struct key_grouping *grouping, struct key_cache *keys,
		       const struct scanned_cell *cell, uint32_t function, unsigned bucket)
{
	uint32_t id = key_cache_row(keys, &cell->keys, function);
	struct grouped_row *row = rows_get(keys->rows, id);

	if (row->last_cell == cell->serial)
		return;
	row->last_cell = cell->serial;
	rows_add_cell(keys->rows, id, cell->estimate, bucket);
	if (grouping->counts_threads)
		count_thread(grouping, row, id, cell->tid);
}

static bool add_cell(void *context, struct key_cache *keys, struct scanned_cell *cell)
{
	if (cell->allowed)
		add_to_row(context, keys, cell, cell->function, cell->bucket);
	for (uint32_t at = cell->callers; at;) {
		const struct stack *frame = names_stack(cell->names, at);

		if (key_cache_frame(keys, frame->function, &cell->keys))
			add_to_row(context, keys, cell, frame->function,
				   bucket_for_callers(cell->bucket));
		at = frame->caller;
	}
	return cell->allowed;
}

void group_by_keys(struct scan *scan, struct timeline *timeline, const struct query *query,
		   struct rows *rows, bool totals)
{
	struct key_grouping grouping = {
		!query->bare && query->keys & (BY_PROCESS | BY_THREAD | BY_THREAD_NAME),
	};

	keyset_init(&grouping.threads, sizeof(uint32_t[2]), sizeof(uint32_t[2]));
	scan_run(scan, timeline, query, rows,
		 &(struct grouping){ add_cell, &grouping, .wants_callers = totals,
				     .takes_all = totals });
	keyset_deinit(&grouping.threads);
}
