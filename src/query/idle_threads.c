#include "idle_threads.h"

#include <string.h>

#include "samptop/model/waits.h"

struct idle_search {
	struct idle_threads *idle;
	const atomic_bool *cancelled;
};

static bool shows_work(const struct interval *interval, const struct cell *cell)
{
	const struct detail *detail = names_detail(interval->names, cell->detail);
	const char *reason = names_string(interval->names, detail->reason);

	return (detail->flags & (DETAIL_EXACT | DETAIL_QUEUED)) != DETAIL_EXACT ||
	       strcmp(reason, wait_reason_name(WAIT_LOCK)) == 0 ||
	       strcmp(reason, wait_reason_name(WAIT_DISK)) == 0;
}

static bool note_busy_threads(void *context, struct interval *interval)
{
	const struct idle_search *search = context;

	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];

		if (shows_work(interval, cell))
			keyset_add(&search->idle->busy,
				   (uint32_t[]){ interval->host,
						 names_task(interval->names, cell->task)->tid },
				   NULL);
	}
	return !search->cancelled || !*search->cancelled;
}

void idle_threads_init(struct idle_threads *idle, struct timeline *timeline, struct span span,
		       const atomic_bool *cancelled)
{
	keyset_init(&idle->busy, 2 * sizeof(uint32_t), 2 * sizeof(uint32_t));
	timeline->ops->each(timeline, span, note_busy_threads,
			    &(struct idle_search){ idle, cancelled });
}

void idle_threads_deinit(struct idle_threads *idle)
{
	keyset_deinit(&idle->busy);
}
