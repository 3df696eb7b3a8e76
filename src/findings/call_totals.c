#include "call_totals.h"

#include <string.h>

struct call_total {
	const char *function, *module;
	const char *symbol;
	struct tally time;
	/* So that a recursion gets each cell once. */
	uint64_t last_cell;
};

struct call_totals {
	struct inquiry *inquiry;
	const char *process;
	struct keyset totals;
	uint64_t cell_count;
};

static bool add_cell(void *context, const struct timed_cell *cell)
{
	struct call_totals *totals = context;
	struct intern *texts = &totals->inquiry->findings->texts;
	const struct names *names = cell->names;
	struct cell_frame frame;

	if (cell->waits || cell->time.estimate <= 0 ||
	    strcmp(names_string(names, names_task(names, cell->cell->task)->process),
		   totals->process) != 0)
		return false;
	totals->cell_count++;
	while (timed_cell_next_frame(cell, &frame)) {
		if (code_owners_judge(totals->inquiry->owners, names, &frame).owner > OWNER_LIBRARY)
			continue;
		const struct function *function = names_function(names, frame.function);
		const struct module *module = names_module(names, function->module);
		struct call_total key = { keep_text(texts, frame.name),
					  keep_text(texts, names_string(names, module->name)) };
		bool added;
		uint32_t index = keyset_add(&totals->totals, &key, &added);
		struct call_total *total = keyset_item(&totals->totals, index);

		if (added)
			total->symbol = keep_text(texts, names_string(names, function->name));
		if (total->last_cell != totals->cell_count)
			tally_add(&total->time, &cell->time, 1);
		total->last_cell = totals->cell_count;
	}
	return true;
}

struct time_site find_innermost_chief_caller(struct inquiry *inquiry, const char *process,
					     double least)
{
	struct call_totals totals = { inquiry, process ? process : "" };
	struct time_site found = { .texts[SITE_PROCESS] = process, .activity = SITE_IN_USER };

	keyset_init(&totals.totals, offsetof(struct call_total, symbol), sizeof(struct call_total));
	report_free(timed_cells_visit(inquiry->timeline, inquiry->query, add_cell, &totals, NULL));
	/* Of those with the same time, the innermost was met first. */
	for (uint32_t i = 0; i < totals.totals.count; i++) {
		const struct call_total *total = keyset_item(&totals.totals, i);

		if (total->time.estimate <= least ||
		    (found.texts[SITE_FUNCTION] && total->time.estimate >= found.time.estimate))
			continue;
		found.texts[SITE_FUNCTION] = total->function;
		found.texts[SITE_SYMBOL] = total->symbol;
		found.time = total->time;
	}
	keyset_deinit(&totals.totals);
	return found;
}
