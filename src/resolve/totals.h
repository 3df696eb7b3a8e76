/* Holds an interval's samples to the kernel's totals: gives its cells their accounts, and adds the
 * cells of what no sample can place. */
#pragma once

#include "ledgers.h"
#include "samptop/resolve/resolver.h"
#include "stack_table.h"

/* Returns whether a thread is selected, and if so sets its number in the interval's names. */
typedef bool task_namer(void *context, struct task_id id, uint32_t *task);

struct totals {
	struct totals_options options;
	task_namer *name_task;
	void *context;
	struct ledgers ledgers;
	/* Of late, as the samples tell. */
	double timer_ns, cycles;
	bool search_due;
};

void totals_init(struct totals *totals, const struct totals_options *options,
		 struct task_table *tasks, task_namer *namer, void *context);
void totals_deinit(struct totals *totals);
/* For every record but samples, after the task table has had it. */
void totals_take(struct totals *totals, const struct record *record);
/* For an interval that has its names and cells. */
void totals_settle(struct totals *totals, const struct record_interval *end,
		   struct stack_table *stacks);
