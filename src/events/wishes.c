/* Turns what the user wished for into a plan: the wishes, the defaults, and what follows from them.
 */
#include <math.h>
#include <string.h>

#include "request.h"
#include "samptop/ratio/formula.h"

#define DEFAULT_GROUP "general"
#define DEFAULT_RATIO "CPI"

static void note_missing(struct request *request, const char *group)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	vec_each (name, &request->offer.missing)
		if (strlist_find(&request->hidden, *name) < 0)
			strlist_add(&names, *name);
	AUTO_FREE char *list = strlist_join(&names, ", ");

	if (names.count)
		strlist_format(&request->plan->notes, "%s lacks %s: %s", group, list,
			       request->offer.problem);
}

static bool refuse_group(struct request *request, const char *name)
{
	const struct offer *offer = &request->offer;
	AUTO(strlist_deinit) struct strlist usable = { 0 };
	struct error cause = { .text = "it is for other CPUs" };

	if (offer->missing.count) {
		AUTO(lookup_deinit)
		struct lookup first = lookup_event(request->registry, offer->missing.items[0],
						   request->rights, &cause);
	}
	registry_usable_groups(request->registry, request->rights, &usable);
	AUTO_FREE char *list = strlist_join(&usable, ", ");

	return error_set(request->err, "cannot collect the group %s: %s\nGroups that work here: %s",
			 name, cause.text, list);
}

static bool wish_groups(struct request *request, const struct strlist *names)
{
	AUTO(strlist_deinit) struct strlist added = { 0 };

	vec_each (name, names) {
		const struct definition *group = definitions_need(&request->registry->definitions,
								  KIND_GROUP, *name, request->err);

		if (group && strlist_find(&added, group->name) >= 0)
			continue;
		enum outcome outcome = group ? request_add_group(request, group) : FAILED;

		if (outcome != ADDED)
			return outcome == SKIPPED && refuse_group(request, group->name);
		note_missing(request, group->name);
		strlist_add(&added, group->name);
	}
	request->plan->group = added.count ? strlist_join(&added, ",") : NULL;
	return true;
}

static bool wish_ratio(struct request *request, const char *text)
{
	AUTO_FREE char *name = NULL, *formula = NULL;
	size_t position = 0;

	if (!formula_split_definition(text, &name, &formula, request->err))
		return false;
	if (!formula) {
		const struct definition *definition = definitions_need(
			&request->registry->definitions, KIND_RATIO, name, request->err);

		return definition &&
		       request_add_defined_ratio(request, definition, request->err) == ADDED;
	}
	struct ratio ratio = { name, formula, .warn_above = NAN };

	if (request_add_ratio(request, &ratio, &position, request->err) == ADDED)
		return true;
	return position && error_wrap(request->err, "ratio %s: position %zu", name, position);
}

static bool look_up_wishes(struct request *request, const struct strlist *wished,
			   struct lookups *found)
{
	/* Whoever split the list may have cut `pmu/a,b/` in two. */
	AUTO_FREE char *whole = strlist_join(wished, ",");
	AUTO(strlist_deinit) struct strlist names = { 0 };

	split_events(whole, &names);
	vec_each (name, &names) {
		struct lookup lookup =
			lookup_event(request->registry, *name, request->rights, request->err);

		vec_push(found, lookup);
		if (request_judge(request, &lookup) != ADDED)
			return false;
	}
	return true;
}

/* Whoever names the timer, and nothing that may need a counter, gets it as the reference. */
static bool wants_timer(const struct event_spec *wishes, const struct lookups *wished)
{
	vec_each (lookup, wished)
		if (lookup->event.flags & EVENT_HARDWARE)
			return false;
	return !wishes->groups.count && !wishes->ratios.count && lookups_find(wished, "cpu-clock");
}

/* A bit for each of the ratio's events in the plan. False if the plan lacks one. */
static bool find_events(const struct plan *plan, const char *text, uint64_t *events)
{
	AUTO(formula_cleanup) struct formula *formula = formula_parse(text, NULL);
	bool complete = true;

	*events = 0;
	for (size_t i = 0; i < formula_operand_count(formula); i++) {
		const struct operand *operand = formula_operand(formula, i);

		if (operand->kind != OPERAND_EVENT)
			continue;
		int index = plan_find_event(plan, operand->name);

		if (index >= 0)
			*events |= UINT64_C(1) << index;
		complete &= index >= 0;
	}
	return complete;
}

/* A ratio that nobody asked for shows if its events are there. If the user's cannot, because it
 * names an event that does not exist, nothing else would tell them. */
static void consider_ratio(struct request *request, const struct definition *definition)
{
	struct ratio ratio = definition_ratio(definition);
	AUTO(offer_deinit) struct offer offer = { 0 };
	struct error mistake;
	uint64_t events;

	if (find_events(request->plan, ratio.formula, &events))
		request_show_ratio(request, &ratio);
	else if (definition->file &&
		 !offer_try(request->registry, definition, request->rights, &offer, &mistake) &&
		 offer.mistaken)
		strlist_format(&request->plan->notes, "%.*s", (int)strcspn(mistake.text, "\n"),
			       mistake.text);
}

static void add_automatic_ratios(struct request *request)
{
	const struct definitions *all = &request->registry->definitions;

	if (request->plan->timer != PLAN_REFERENCE &&
	    !ratio_list_find(&request->plan->ratios, DEFAULT_RATIO))
		request_add_defined_ratio(request, definitions_find(all, KIND_RATIO, DEFAULT_RATIO),
					  NULL);
	vec_each (definition, all)
		if (definition->kind == KIND_RATIO && definition->applies &&
		    !ratio_list_find(&request->plan->ratios, definition->name) &&
		    definitions_find(all, KIND_RATIO, definition->name) == definition)
			consider_ratio(request, definition);
}

/* Every set has the reference, and the timer never rotates, so neither binds a ratio. */
static void add_bundles(struct plan *plan)
{
	for (size_t i = 0; i < plan->ratios.count; i++) {
		struct ratio_group bundle = { .ratio = i };

		find_events(plan, plan->ratios.items[i].formula, &bundle.events);
		bundle.events &= ~(UINT64_C(1) << PLAN_REFERENCE | UINT64_C(1) << plan->timer);
		if (__builtin_popcountll(bundle.events) > 1)
			vec_push(&plan->ratio_groups, bundle);
	}
}

struct plan *registry_plan(struct registry *registry, const struct event_spec *wishes,
			   const struct rights *rights, struct error *err)
{
	AUTO(request_deinit) struct request request = { registry, rights, .err = err };
	AUTO(lookups_deinit) struct lookups wished = { 0 };
	AUTO(strlist_deinit) struct strlist groups = { 0 };

	if (!look_up_wishes(&request, &wishes->events, &wished))
		return NULL;
	request_init(&request, &wished, wants_timer(wishes, &wished));
	vec_each (lookup, &wished)
		if (!request_add_event(&request, lookup))
			return NULL;

	strlist_extend(&groups, &wishes->groups);
	if (!wished.count && !groups.count && !wishes->ratios.count)
		strlist_add(&groups, DEFAULT_GROUP);
	if (!wish_groups(&request, &groups))
		return NULL;
	vec_each (text, &wishes->ratios)
		if (!wish_ratio(&request, *text))
			return NULL;

	add_automatic_ratios(&request);
	add_bundles(request.plan);
	AUTO_FREE char *hidden = strlist_join(&request.hidden, ", ");

	if (*hidden)
		strlist_format(&request.plan->notes, "only root can count %s", hidden);
	return TAKE(request.plan);
}
