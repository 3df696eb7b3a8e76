#include "samptop/model/unlike_events.h"

#include <string.h>

static bool is_generic(const char *name, const char *generic)
{
	return event_same_name(name, generic) || event_stands_in_for(name, generic);
}

static bool means_the_same(const char *name, const struct run_info *a, const struct run_info *b)
{
	if (is_generic(name, "cycles"))
		return true;
	if (strcmp(a->arch, b->arch) != 0)
		return false;
	if (is_generic(name, "instructions") || is_generic(name, "branches") ||
	    is_generic(name, "branch-misses"))
		return true;
	return strcmp(a->cpu_model, b->cpu_model) == 0 &&
	       (*a->cpu_model || strcmp(a->host, b->host) == 0);
}

static struct seen_event *find_event(const struct unlike_events *events, const char *name)
{
	vec_each (seen, events)
		if (event_same_name(seen->name, name))
			return seen;
	return NULL;
}

void unlike_events_add(struct unlike_events *events, const struct plan *plan,
		       const struct run_info *run)
{
	vec_each (lane, &plan->lanes) {
		const struct event *event = &plan->events.items[lane->event];

		if (!(event->flags & EVENT_HARDWARE))
			continue;
		struct seen_event *seen = find_event(events, event->name);

		if (!seen && events->count < PLAN_MAX_LANES)
			vec_push(events, (struct seen_event){ event->name, *run });
		else if (seen && !seen->unlike && !means_the_same(seen->name, &seen->first, run))
			*seen = (struct seen_event){ seen->name, seen->first, *run, true };
	}
}

bool unlike_events_have(const struct unlike_events *events, const char *name)
{
	const struct seen_event *seen = find_event(events, name);

	return seen && seen->unlike;
}

static char *describe_cpu(const struct run_info *run)
{
	return str_format("%s (%s)", run->host, *run->cpu_model ? run->cpu_model : run->arch);
}

void unlike_events_tell(const struct unlike_events *events, struct strlist *out)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };
	const struct seen_event *example = NULL;

	vec_each (seen, events) {
		if (!seen->unlike)
			continue;
		strlist_add(&names, seen->name);
		example = seen;
	}
	if (!example)
		return;
	AUTO_FREE char *list = strlist_join(&names, ", ");
	AUTO_FREE char *first = describe_cpu(&example->first);
	AUTO_FREE char *other = describe_cpu(&example->other);

	strlist_format(
		out,
		"not added up, as the CPUs of %s and %s count them differently: %s. -hosts or --where Host=NAME shows each machine's",
		first, other, list);
}

void unlike_events_deinit(struct unlike_events *events)
{
	vec_deinit(events);
}
