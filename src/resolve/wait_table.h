/* The resolver's part in waits: it tells the poller which threads to watch, names what its looks
 * have found, and adds that to intervals. Times are on the clock of the records. */
#pragma once

#include "samptop/wait/poller.h"
#include "stack_table.h"
#include "tasks.h"

/* What only the resolver can do. */
struct wait_namer {
	/* Brings the thread's `selected` and `task` up to date. */
	void (*name_thread)(void *context, struct sampled_thread *thread);
	/* Fills an empty chain with the frames of a thread that was blocked at that time. */
	void (*unwind)(void *context, struct sampled_thread *thread, const struct user_state *state,
		       uint64_t time_ns, struct call_chain *chain);
	void *context;
};

struct wait_table;

/* Begins to poll. What it is given must outlive it. */
struct wait_table *wait_table_new(const struct poller_options *options, struct task_table *tasks,
				  struct stack_table *stacks, struct wait_namer namer,
				  uint64_t start_ns);
/* Accepts NULL. */
void wait_table_free(struct wait_table *table);

/* Takes the looks up to that time. Due before a record that changes what they would be named. */
void wait_table_catch_up(struct wait_table *table, uint64_t time_ns);
void wait_table_exit(struct wait_table *table, const struct record_task *record);
/* For an interval that has all its other cells. Gives it a plan with waits. */
void wait_table_end_interval(struct wait_table *table, struct interval *interval, uint64_t end_ns);
/* The table of stacks has begun again, with fresh names. */
void wait_table_renew_names(struct wait_table *table);
