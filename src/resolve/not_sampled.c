#include "not_sampled.h"

#include <string.h>

#include "samptop/base/mem.h"

#define NOT_SAMPLED "[not sampled]"

uint32_t interval_add_account(struct interval *interval, const struct account *account)
{
	vec_push(&interval->accounts, *account);
	return (uint32_t)interval->accounts.count;
}

static void add_names(struct not_sampled *added)
{
	struct names *names = added->interval->names;
	uint32_t name = names_add_string(names, NOT_SAMPLED);
	uint32_t module = names_add_module(names, &(struct module){ .name = name });
	uint32_t function = names_add_function(
		names, &(struct function){
			       .module = module, .name = name, .flags = FUNCTION_NOT_SAMPLED });

	added->location = names_add_location(names, &(struct location){ .function = function });
	if (added->interval->plan->stacks != STACKS_NONE)
		added->stack =
			stack_table_add(added->stacks, &(struct chain_frame){ function }, 1, true);
}

void not_sampled_add(struct not_sampled *added, struct cell cell)
{
	if (!added->location)
		add_names(added);
	cell.location = added->location;
	cell.stack = added->stack;
	vec_push(&added->cells, cell);
}

void not_sampled_add_losses(struct not_sampled *added, bool selected, const bool *accounted)
{
	struct interval *interval = added->interval;

	vec_each (loss, &interval->losses) {
		const struct lane_stats *lane = &interval->lanes[loss->lane];
		double samples =
			(double)loss->missed - (MOST_LOSS_FACTOR - 1) * (double)loss->taken;
		double coverage = interval_coverage(interval, loss->cpu, loss->lane);

		if (samples <= 0 || coverage <= 0)
			continue;
		uint64_t events = (uint64_t)(samples * (double)lane->sav / coverage);
		struct account account = { .scope = ACCOUNT_OPEN };

		*(selected && !accounted[loss->lane] ? &account.not_sampled : &account.doubt) =
			events;
		not_sampled_add(added, (struct cell){ .cpu = loss->cpu,
						      .lane = loss->lane,
						      .account = interval_add_account(interval,
										      &account) });
	}
}

void not_sampled_finish(struct not_sampled *added)
{
	struct interval *interval = added->interval;
	size_t count = interval->cell_count;

	if (added->cells.count) {
		interval->cell_count += added->cells.count;
		interval->cells =
			mem_resize(interval->cells, interval->cell_count, sizeof(struct cell));
		memcpy(interval->cells + count, added->cells.items,
		       added->cells.count * sizeof(struct cell));
	}
	vec_deinit(&added->cells);
}
