/* Adds up samples that agree in everything. Stale reads are undone in one pass at the interval's
 * end, however many there were. */
#include "cell_table.h"

#include <math.h>

#include "samptop/base/mem.h"
#include "samptop/base/radix.h"

/* The key ends before the cell's `samples`. */
struct open_cell {
	uint64_t epoch;
	struct cell cell;
	uint32_t read_pid;
	/* The sum of the squares of its samples' weights. */
	double squares;
};

struct stale_entry {
	struct stale_read read;
	/* The first one that it does not bear on. */
	uint64_t epoch;
};

void cell_table_init(struct cell_table *table)
{
	table->epoch = 0;
	keyset_init(&table->cells, offsetof(struct open_cell, cell.samples),
		    sizeof(struct open_cell));
	keyset_init(&table->stale_reads, sizeof(struct stale_read), sizeof(struct stale_entry));
}

void cell_table_deinit(struct cell_table *table)
{
	keyset_deinit(&table->cells);
	keyset_deinit(&table->stale_reads);
}

static double sum_of_squares(const struct cell *cell)
{
	double weight = (double)cell->weight, deviation = (double)cell->deviation;

	return cell->samples
		       ? weight * weight / cell->samples + deviation * deviation * cell->samples
		       : 0;
}

/* A thousandth of the mean makes no difference to bounds, and may be rounding. */
static struct cell closed_cell(const struct open_cell *open)
{
	struct cell cell = open->cell;

	if (!cell.weight || cell.samples < 2)
		return cell;
	double mean = (double)cell.weight / cell.samples;
	double variance = open->squares / cell.samples - mean * mean;

	if (variance > 1e-6 * mean * mean)
		cell.deviation = (uint32_t)llrint(fmin(sqrt(variance), UINT32_MAX));
	return cell;
}

void cell_table_add(struct cell_table *table, const struct cell *cell, uint32_t read_pid)
{
	uint32_t index =
		keyset_add(&table->cells, &(struct open_cell){ table->epoch, *cell }, NULL);
	struct open_cell *open = keyset_item(&table->cells, index);

	open->cell.samples += cell->samples;
	open->cell.weight += cell->weight;
	open->read_pid = read_pid;
	if (cell->weight)
		open->squares += sum_of_squares(cell);
}

void cell_table_undo(struct cell_table *table, struct stale_read read)
{
	if (read.kind == STALE_NOTHING)
		return;
	uint32_t index = keyset_add(&table->stale_reads, &read, NULL);
	struct stale_entry *entry = keyset_item(&table->stale_reads, index);

	entry->epoch = ++table->epoch;
}

static bool is_stale(const struct cell_table *table, const struct open_cell *open,
		     enum stale_kind kind, uint32_t id)
{
	uint32_t index = keyset_find(&table->stale_reads, &(struct stale_read){ kind, id });

	return index != KEYSET_NONE &&
	       open->epoch < ((struct stale_entry *)keyset_item(&table->stale_reads, index))->epoch;
}

static void forget_user_code(struct cell *cell, const struct names *names,
			     struct stack_table *stacks)
{
	uint32_t function = names_location(names, cell->location)->function;

	if (!names_in_kernel(names, function))
		cell->location = function = 0;
	cell->caller = 0;
	if (cell->stack)
		cell->stack = stack_table_add(stacks, &(struct chain_frame){ function }, 1, false);
}

static struct cell without_stale_names(const struct cell_table *table, const struct open_cell *open,
				       struct names *names, struct stack_table *stacks)
{
	struct cell cell = closed_cell(open);
	struct task task = *names_task(names, cell.task);
	bool program = is_stale(table, open, STALE_PROGRAM, open->read_pid);

	if (program || is_stale(table, open, STALE_CODE, open->read_pid))
		forget_user_code(&cell, names, stacks);
	if (program || is_stale(table, open, STALE_NAME, task.pid))
		task.process = 0;
	if (program || is_stale(table, open, STALE_NAME, task.tid))
		task.thread = 0;
	cell.task = names_add_task(names, &task);
	return cell;
}

static void undo_stale_reads(struct cell_table *table, struct names *names,
			     struct stack_table *stacks)
{
	AUTO(cell_table_deinit) struct cell_table old = *table;

	cell_table_init(table);
	for (uint32_t i = 0; i < old.cells.count; i++) {
		struct cell cell =
			without_stale_names(&old, keyset_item(&old.cells, i), names, stacks);

		cell_table_add(table, &cell, 0);
	}
}

void cell_table_finish(struct cell_table *table, struct interval *interval,
		       struct stack_table *stacks)
{
	if (table->epoch)
		undo_stale_reads(table, interval->names, stacks);
	uint32_t count = table->cells.count;
	const struct open_cell *open = table->cells.items;
	AUTO_FREE struct ranked *ranks = mem_resize(NULL, 2 * (size_t)count, sizeof *ranks);

	/* In this order a query goes through the names and its rows from end to end, instead of
	 * waiting for memory at every cell. */
	for (uint32_t i = 0; i < count; i++)
		ranks[i] =
			(struct ranked){ (uint64_t)open[i].cell.task << 32 | open[i].cell.location,
					 i };
	const struct ranked *order = radix_sort(ranks, ranks + count, count);

	interval->cell_count = count;
	interval->cells = mem_resize(NULL, count, sizeof *interval->cells);
	for (uint32_t i = 0; i < count; i++)
		interval->cells[i] = closed_cell(&open[order[i].id]);
	keyset_clear(&table->cells);
}
