#include "samptop/model/interval.h"

#include <math.h>
#include <string.h>

struct interval *interval_new(struct plan *plan, unsigned cpu_count)
{
	struct interval *interval = mem_new(1, sizeof *interval);

	atomic_init(&interval->refs, 1);
	interval->plan = plan_ref(plan);
	interval->lanes = mem_new(plan->lanes.count, sizeof *interval->lanes);
	interval->cpu_count = cpu_count;
	interval->cpus = mem_new(cpu_count, sizeof *interval->cpus);
	interval->running_ns = mem_new((size_t)cpu_count * plan->set_count, sizeof(uint64_t));
	return interval;
}

struct interval *interval_copy_without_cells(const struct interval *interval)
{
	const size_t skipped = sizeof interval->refs;
	const struct plan *plan = interval->plan;
	struct interval *copy = mem_new(1, sizeof *copy);

	/* All members at once, so that a new one needs a line here only if it owns memory. */
	memcpy((char *)copy + skipped, (const char *)interval + skipped, sizeof *copy - skipped);
	atomic_init(&copy->refs, 1);
	plan_ref(copy->plan);
	names_ref(copy->names);
	copy->lanes = mem_dup(copy->lanes, plan->lanes.count, sizeof *copy->lanes);
	copy->cpus = mem_dup(copy->cpus, copy->cpu_count, sizeof *copy->cpus);
	copy->running_ns = mem_dup(copy->running_ns, (size_t)copy->cpu_count * plan->set_count,
				   sizeof(uint64_t));
	copy->accounts.items =
		mem_dup(copy->accounts.items, copy->accounts.count, sizeof(struct account));
	copy->accounts.capacity = copy->accounts.count;
	copy->losses.items =
		mem_dup(copy->losses.items, copy->losses.count, sizeof(struct cpu_loss));
	copy->losses.capacity = copy->losses.count;
	memset(&copy->ended_tids, 0, sizeof copy->ended_tids);
	copy->late_names = (struct late_names){ 0 };
	copy->cells = NULL;
	copy->cell_count = 0;
	return copy;
}

struct interval *interval_ref(struct interval *interval)
{
	atomic_fetch_add(&interval->refs, 1);
	return interval;
}

void interval_unref(struct interval *interval)
{
	if (!interval || atomic_fetch_sub(&interval->refs, 1) > 1)
		return;
	plan_unref(interval->plan);
	names_unref(interval->names);
	free(interval->lanes);
	free(interval->cpus);
	free(interval->running_ns);
	vec_deinit(&interval->ended_tids);
	vec_deinit(&interval->accounts);
	vec_deinit(&interval->losses);
	late_names_deinit(&interval->late_names);
	free(interval->cells);
	free(interval);
}

static int compare_cpus(const void *left, const void *right)
{
	return *(const uint16_t *)left - *(const uint16_t *)right;
}

double interval_coverage(const struct interval *interval, uint16_t cpu, unsigned lane)
{
	const uint16_t *found =
		bsearch(&cpu, interval->cpus, interval->cpu_count, sizeof cpu, compare_cpus);
	double running_ns = 0;

	vec_each (other, &interval->plan->lanes) {
		if (!found || other->event != interval->plan->lanes.items[lane].event)
			continue;
		if (other->set == SET_ALWAYS)
			return 1;
		running_ns += (double)*interval_running(
			interval, (unsigned)(found - interval->cpus), other->set);
	}
	return running_ns / (double)(interval->end_ns - interval->start_ns);
}

static int compare_losses(const void *left, const void *right)
{
	const struct cpu_loss *a = left, *b = right;

	return a->cpu != b->cpu ? a->cpu - b->cpu : a->lane - b->lane;
}

double interval_loss_factor(const struct interval *interval, const struct cell *cell)
{
	if (!interval->losses.count)
		return 1;
	const struct cpu_loss *loss =
		bsearch(&(struct cpu_loss){ cell->cpu, cell->lane }, interval->losses.items,
			interval->losses.count, sizeof *loss, compare_losses);

	return loss && loss->taken
		       ? fmin(1 + (double)loss->missed / (double)loss->taken, MOST_LOSS_FACTOR)
		       : 1;
}

static uint64_t accounted_events(const struct interval *interval, const struct cell *cell)
{
	uint64_t events = cell_events(interval, cell);

	if (!cell->account)
		return events;
	const struct account *account = cell_account(interval, cell);

	if (!cell->samples)
		return account->not_sampled;
	if (account->scope == ACCOUNT_OPEN)
		return events;
	return (uint64_t)fmin((double)events * interval_loss_factor(interval, cell) *
				      (double)account->placed / (double)account->sampled,
			      (double)account->placed);
}

uint64_t interval_selected_ns(const struct interval *interval)
{
	const struct plan *plan = interval->plan;
	bool with_idle =
		plan->events.count && plan->events.items[plan->timer].flags & EVENT_WITH_IDLE;
	uint64_t total_ns = 0;

	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		bool idle =
			with_idle && cell->task && !names_task(interval->names, cell->task)->pid;

		if (plan->lanes.items[cell->lane].event == plan->timer && !idle)
			total_ns += accounted_events(interval, cell);
	}
	return total_ns;
}

uint64_t interval_lost(const struct interval *interval)
{
	uint64_t lost = 0;

	for (size_t i = 0; i < interval->plan->lanes.count; i++)
		lost += interval->lanes[i].lost;
	return lost;
}
