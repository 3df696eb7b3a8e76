/* A query: what a row is, which samples count, and over what time. */
#pragma once

#include "samptop/model/timeline.h"
#include "samptop/query/focus.h"

/* They combine. */
enum row_key {
	BY_PROCESS = 1 << 0,
	BY_THREAD = 1 << 1,
	/* Threads of one name are one row, as in the overview. */
	BY_THREAD_NAME = 1 << 2,
	BY_MODULE = 1 << 3,
	BY_FUNCTION = 1 << 4,
	BY_LINE = 1 << 5,
	BY_CPU = 1 << 6,
	BY_CGROUP = 1 << 7,
	/* Functions, split by the innermost function that was inlined there. */
	BY_INLINED = 1 << 8,
	BY_INSTRUCTION = 1 << 12,
	BY_REASON = 1 << 15,
	BY_HOST = 1 << 16,
	/* Processes of one name are one row. */
	BY_PROGRAM = 1 << 20,
};

/* Which part of the threads' time has rows, and stands for the reference: the plans' own, `wait` or
 * `wall`. Columns can read the other part too. */
enum thread_time { TIME_RUNNING, TIME_WAITING, TIME_BOTH };

enum kernel_mode { KERNEL_SHOW, KERNEL_CALLER, KERNEL_HIDE };
enum interpreter_mode { INTERPRETER_SHOW, INTERPRETER_CALLER };

/* The names in which queries met lines that had not been looked up. Each has a reference. */
struct lacking_lines {
	struct names **items;
	size_t count, capacity;
	/* The sum of their names_line_changes() before they were read. */
	uint64_t changes;
};

/* Borrows all that it points to. Zeroed but for `keys` and `span`, it selects everything. */
struct query {
	unsigned keys;
	struct span span;
	enum kernel_mode kernel;
	enum interpreter_mode interpreter;
	enum thread_time time;
	/* Threads that did not run in the span, and waited for neither a lock nor a disk, make one
	 * last row, and are left out of call graphs; unless a condition is on Idle. */
	bool fold_idle;
	/* `COL=VALUE` each, for any key column, in the view or not. Conditions on one column are
	 * alternatives; those on different columns must all hold. May be NULL. */
	const struct strlist *where;
	/* For rows of lines: they are those of the frames in focus, and what was inlined at a line
	 * counts as that line's own. May be NULL. */
	const struct focus *focus;
	/* Keeps the rows in one of whose names this occurs, in any letter case. May be NULL. */
	const char *search;
	/* More columns, beside the plans' ratios. One that lacks an event is wrong usage. */
	const struct ratio_list *ratios;
	/* The same, but one that lacks an event is left out. Either may be NULL. */
	const struct ratio_list *optional_ratios;
	/* Also count `Total`, and give rows to functions and lines that only call others. */
	bool totals;
	/* Rows match by name alone, across pids and tids: for comparing runs. */
	bool by_name;
	/* A compiler's clones and parts of a function go by its name, as builds differ in them. */
	bool merge_clones;
	/* For the text of instructions. May be NULL. */
	struct disassembler *disassembler;
	/* As a caller or callee, an inlined function is one row for all the symbols that it lies
	 * in. Function then has its name too. */
	bool across_symbols;
	/* %Total is a share of the whole timeline, as in `view`, rather than of the span. */
	bool share_of_run;
	/* Only the rows' numbers matter: they come in no order, and neither threads nor cut-off
	 * stacks are counted. */
	bool bare;
	/* Names of the columns that will be read. A key column that belongs to no view splits the
	 * rows once it is named here. May be NULL. */
	const struct strlist *columns;
	/* The query adds to it. May be NULL. */
	struct lacking_lines *lacking_lines;
	/* Once another thread sets this, the query soon fails. May be NULL. */
	const atomic_bool *cancelled;
};

/* Fails, as a query would, if one of them is no `COL=VALUE` of a key column. */
bool query_check_conditions(const struct strlist *where, struct error *err);
/* Whether one of them is on a line, an inlined function or an instruction. */
bool query_conditions_need_lines(const struct strlist *where);
