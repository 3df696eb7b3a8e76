#include "not_read.h"

struct read_sums {
	uint32_t pid, event;
	double read, not_read;
};

static struct read_sums key_of(const struct interval *interval, const struct cell *cell)
{
	return (struct read_sums){ names_task(interval->names, cell->task)->pid,
				   interval->plan->lanes.items[cell->lane].event };
}

/* The innermost script function of a cell, or 0. */
static uint32_t find_script(const struct names *names, const struct cell *cell)
{
	uint32_t function = names_location(names, cell->location)->function;

	for (uint32_t stack = cell->stack; !names_in_script(names, function);) {
		if (!stack)
			return 0;
		function = names_stack(names, stack)->function;
		stack = names_stack(names, stack)->caller;
	}
	return function;
}

static bool is_not_read(const struct names *names, uint32_t script)
{
	return names_function(names, script)->flags & FUNCTION_UNNAMED;
}

static bool has_scripts(const struct names *names)
{
	for (uint32_t id = names_count(names, NAMES_MODULES); id--;)
		if (names_module(names, id)->flags & MODULE_SCRIPT)
			return true;
	return false;
}

static void add_interval(struct not_read *not_read, const struct interval *interval)
{
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		uint32_t script = find_script(interval->names, cell);
		struct read_sums key = key_of(interval, cell);

		if (!script)
			continue;
		uint32_t index = keyset_add(&not_read->sums, &key, NULL);
		struct read_sums *sums = keyset_item(&not_read->sums, index);

		*(is_not_read(interval->names, script) ? &sums->not_read : &sums->read) +=
			(double)cell_events(interval, cell);
	}
}

void not_read_init(struct not_read *not_read, const struct block *block)
{
	keyset_init(&not_read->sums, offsetof(struct read_sums, read), sizeof(struct read_sums));
	for (size_t i = 0; i < block->count; i++)
		if (has_scripts(block->intervals[i]->names))
			add_interval(not_read, block->intervals[i]);
}

void not_read_deinit(struct not_read *not_read)
{
	keyset_deinit(&not_read->sums);
}

double not_read_share(const struct not_read *not_read, const struct interval *interval,
		      const struct cell *cell)
{
	if (!not_read->sums.count)
		return 0;
	struct read_sums key = key_of(interval, cell);
	uint32_t index = keyset_find(&not_read->sums, &key);

	if (index == KEYSET_NONE)
		return 0;
	const struct read_sums *sums = keyset_item(&not_read->sums, index);
	uint32_t script = sums->not_read > 0 ? find_script(interval->names, cell) : 0;

	return script && !is_not_read(interval->names, script) && sums->read > 0
		       ? sums->not_read / sums->read
		       : 0;
}
