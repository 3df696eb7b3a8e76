/* Adds up samples that agree in everything, and takes back names that turn out to be in doubt. */
#include "tally.h"

struct entry {
	struct cell cell;
	uint32_t source;
};

static struct entry *entry_at(const struct keyset *entries, uint32_t index)
{
	return keyset_item(entries, index);
}

void tally_init(struct tally *tally)
{
	keyset_init(&tally->entries, offsetof(struct cell, samples), sizeof(struct entry));
}

void tally_deinit(struct tally *tally)
{
	keyset_deinit(&tally->entries);
}

void tally_add(struct tally *tally, const struct cell *cell, uint32_t source)
{
	struct entry *entry = entry_at(&tally->entries, keyset_add(&tally->entries, cell, NULL));

	entry->cell.samples += cell->samples;
	entry->source = source;
}

static void retract_name(struct cell *cell, struct names *names, bool of_process, bool of_thread)
{
	struct task task = *names_task(names, cell->task);

	if (!of_process && !of_thread)
		return;
	task.process = of_process ? 0 : task.process;
	task.thread = of_thread ? 0 : task.thread;
	cell->task = names_add_task(names, &task);
}

static void retract_code(struct cell *cell, struct names *names, uint32_t cut_stack)
{
	uint32_t function = names_location(names, cell->location)->function;
	uint32_t module = names_function(names, function)->module;

	if (!(names_module(names, module)->flags & MODULE_KERNEL))
		cell->location = function = 0;
	cell->caller = 0;
	if (cell->stack)
		cell->stack = names_add_stack(names, &(struct stack){ cut_stack, function });
}

void tally_retract(struct tally *tally, struct doubt doubt, struct names *names, uint32_t cut_stack)
{
	AUTO(keyset_deinit) struct keyset old = tally->entries;

	tally_init(tally);
	for (uint32_t i = 0; i < old.count; i++) {
		struct entry *entry = entry_at(&old, i);
		const struct task *task = names_task(names, entry->cell.task);

		if (doubt.kind == DOUBT_NAME) {
			retract_name(&entry->cell, names, task->pid == doubt.id,
				     task->tid == doubt.id);
		} else if (entry->source == doubt.id) {
			retract_code(&entry->cell, names, cut_stack);
			if (doubt.kind == DOUBT_PROGRAM)
				retract_name(&entry->cell, names, true, true);
		}
		tally_add(tally, &entry->cell, entry->source);
	}
}

void tally_finish(struct tally *tally, struct interval *interval)
{
	interval->cell_count = tally->entries.count;
	interval->cells = mem_resize(NULL, interval->cell_count, sizeof *interval->cells);
	for (uint32_t i = 0; i < tally->entries.count; i++)
		interval->cells[i] = entry_at(&tally->entries, i)->cell;
	keyset_clear(&tally->entries);
}
