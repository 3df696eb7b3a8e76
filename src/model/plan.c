#include "samptop/model/plan.h"

#include <strings.h>

static void ratio_deinit(struct ratio *ratio)
{
	free(ratio->name);
	free(ratio->formula);
	free(ratio->help);
}

const struct ratio *ratio_list_find(const struct ratio_list *list, const char *name)
{
	vec_each (ratio, list)
		if (strcasecmp(ratio->name, name) == 0)
			return ratio;
	return NULL;
}

void ratio_list_add(struct ratio_list *list, const struct ratio *ratio)
{
	struct ratio copy = { str_dup(ratio->name), str_dup(ratio->formula), str_dup(ratio->help),
			      ratio->warn_above };
	struct ratio *old = (struct ratio *)ratio_list_find(list, ratio->name);

	if (old) {
		ratio_deinit(old);
		*old = copy;
	} else {
		vec_push(list, copy);
	}
}

void ratio_list_deinit(struct ratio_list *list)
{
	vec_each (ratio, list)
		ratio_deinit(ratio);
	vec_deinit(list);
}

struct plan *plan_new(void)
{
	struct plan *plan = mem_new(1, sizeof *plan);

	atomic_init(&plan->refs, 1);
	return plan;
}

struct plan *plan_copy_request(const struct plan *plan)
{
	struct plan *copy = plan_new();

	copy->group = str_dup(plan->group);
	copy->timer = plan->timer;
	copy->stacks = plan->stacks;
	copy->stack_bytes = plan->stack_bytes;
	vec_each (event, &plan->events)
		plan_add_event(copy, event);
	vec_each (ratio, &plan->ratios)
		ratio_list_add(&copy->ratios, ratio);
	vec_each (group, &plan->ratio_groups)
		vec_push(&copy->ratio_groups, *group);
	strlist_extend(&copy->notes, &plan->notes);
	return copy;
}

struct plan *plan_ref(struct plan *plan)
{
	atomic_fetch_add(&plan->refs, 1);
	return plan;
}

void plan_unref(struct plan *plan)
{
	if (!plan || atomic_fetch_sub(&plan->refs, 1) > 1)
		return;
	free(plan->group);
	vec_each (event, &plan->events) {
		free(event->name);
		free(event->problem);
	}
	vec_deinit(&plan->events);
	ratio_list_deinit(&plan->ratios);
	vec_deinit(&plan->ratio_groups);
	strlist_deinit(&plan->notes);
	vec_deinit(&plan->lanes);
	free(plan);
}

size_t plan_add_event(struct plan *plan, const struct event *event)
{
	struct event copy = *event;

	copy.name = str_dup(event->name);
	copy.problem = str_dup(event->problem);
	vec_push(&plan->events, copy);
	return plan->events.count - 1;
}

int plan_find_event(const struct plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->events.count; i++)
		if (event_same_name(plan->events.items[i].name, name))
			return (int)i;
	return plan->events.count && event_stands_in_for(plan->events.items[0].name, name)
		       ? PLAN_REFERENCE
		       : -1;
}

void plan_list_deinit(struct plan_list *list)
{
	vec_each (plan, list)
		plan_unref(*plan);
	vec_deinit(list);
}
