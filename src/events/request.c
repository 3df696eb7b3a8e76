/* Adds events, ratios and groups to a plan, as far as they work on this machine. */
#include <string.h>

#include "request.h"
#include "samptop/ratio/formula.h"

void offer_deinit(struct offer *offer)
{
	strlist_deinit(&offer->events);
	strlist_deinit(&offer->ratios);
	strlist_deinit(&offer->missing);
	offer->problem = NULL;
}

void request_deinit(struct request *request)
{
	plan_unref(request->plan);
	offer_deinit(&request->offer);
	strlist_deinit(&request->hidden);
}

static void add_once(struct strlist *list, const char *text)
{
	if (strlist_find(list, text) < 0)
		strlist_add(list, text);
}

enum outcome request_judge(struct request *request, const struct lookup *found)
{
	if (found->verdict != VERDICT_OK)
		add_once(&request->offer.missing, found->event.name);
	if (!request->offer.problem)
		request->offer.problem = found->problem;
	if (found->verdict == VERDICT_HIDDEN || found->verdict == VERDICT_FORBIDDEN)
		add_once(&request->hidden, found->event.name);
	if (found->verdict == VERDICT_OK || found->verdict == VERDICT_HIDDEN)
		return ADDED;
	return found->verdict == VERDICT_UNKNOWN || found->verdict == VERDICT_MALFORMED ? FAILED
											: SKIPPED;
}

bool request_add_event(struct request *request, const struct lookup *found)
{
	struct plan *plan = request->plan;
	int index = plan_find_event(plan, found->event.name);

	if (index < 0 && plan->events.count == PLAN_MAX_EVENTS)
		return error_usage(request->err, "at most %d events can be collected at once",
				   PLAN_MAX_EVENTS);
	if (index < 0)
		plan_add_event(plan, &found->event);
	else if (!plan->events.items[index].fixed_sav)
		plan->events.items[index].fixed_sav = found->event.fixed_sav;
	if (found->verdict == VERDICT_OK)
		add_once(&request->offer.events, found->event.name);
	if (found->note)
		add_once(&plan->notes, found->note);
	return true;
}

/* The reference's and the timer's samples tell kernel from user mode, so `cycles:k` and the like
 * need no event of their own. Returns the plain event's index, or -1. */
static int find_by_mode(const struct request *request, const char *name)
{
	size_t length = strlen(name);

	if (length < 2 || name[length - 2] != ':' || !strchr("kuKU", name[length - 1]) ||
	    !request->rights->kernel_mode || plan_find_event(request->plan, name) >= 0)
		return -1;
	AUTO_FREE char *plain = str_ndup(name, length - 2);
	int index = plan_find_event(request->plan, plain);

	return index == PLAN_REFERENCE || index == (int)request->plan->timer ? index : -1;
}

bool request_show_ratio(struct request *request, const struct ratio *ratio)
{
	struct ratio_list *ratios = &request->plan->ratios;

	if (ratios->count == PLAN_MAX_RATIOS && !ratio_list_find(ratios, ratio->name))
		return error_usage(request->err, "at most %d ratios can be shown at once",
				   PLAN_MAX_RATIOS);
	ratio_list_add(ratios, ratio);
	return true;
}

void lookups_deinit(struct lookups *lookups)
{
	vec_each (lookup, lookups)
		lookup_deinit(lookup);
	vec_deinit(lookups);
}

static enum outcome find_operand(struct request *request, const char *name, struct lookups *found,
				 struct error *err)
{
	int plain = find_by_mode(request, name);
	struct lookup lookup = lookup_event(
		request->registry, plain < 0 ? name : request->plan->events.items[plain].name,
		request->rights, err);

	vec_push(found, lookup);
	if (!lookup.event.fixed_sav)
		return request_judge(request, &lookup);
	error_usage(err, "sa= belongs after an event in -e or in a group, not in a formula");
	return FAILED;
}

enum outcome request_add_ratio(struct request *request, const struct ratio *ratio, size_t *position,
			       struct error *err)
{
	AUTO(formula_cleanup) struct formula *formula = formula_parse(ratio->formula, NULL);
	AUTO(lookups_deinit) struct lookups found = { 0 };
	enum outcome worst = ADDED;
	bool hidden = false;

	for (size_t i = 0; i < formula_operand_count(formula) && worst != FAILED; i++) {
		const struct operand *operand = formula_operand(formula, i);
		struct error reason;

		if (operand->kind != OPERAND_EVENT)
			continue;
		enum outcome outcome =
			find_operand(request, operand->name, &found, err ? &reason : NULL);

		if (outcome > worst) {
			worst = outcome;
			*position = operand->position;
			if (err)
				*err = reason;
		}
	}
	if (worst != ADDED)
		return worst;
	vec_each (lookup, &found)
		hidden |= lookup->verdict == VERDICT_HIDDEN;
	vec_each (lookup, &found)
		if (!request_add_event(request, lookup))
			return FAILED;
	if (!hidden)
		add_once(&request->offer.ratios, ratio->name);
	return request_show_ratio(request, ratio) ? ADDED : FAILED;
}

enum outcome request_add_defined_ratio(struct request *request, const struct definition *definition,
				       struct error *err)
{
	struct ratio ratio = definition_ratio(definition);
	size_t position = 0;

	if (!definition->applies) {
		error_set(err, "the ratio %s is for other CPUs (%s)", ratio.name,
			  definition->values[KEY_CPU].text);
		return SKIPPED;
	}
	enum outcome outcome = request_add_ratio(request, &ratio, &position, err);

	if (position)
		definition_blame(definition, KEY_FORMULA, position - 1, err);
	/* A built-in ratio is never misspelt, but may name a tracepoint that this kernel lacks. */
	return outcome == FAILED && position && !definition->file ? SKIPPED : outcome;
}

/* Adds whatever works here. Fails only for a mistake, or past a limit. */
static bool add_members(struct request *request, const struct definition *group)
{
	const struct definitions *all = &request->registry->definitions;
	AUTO(strlist_deinit) struct strlist events = { 0 }, ratios = { 0 };

	definition_items(group, KEY_EVENTS, &events);
	definition_items(group, KEY_RATIOS, &ratios);
	vec_each (name, &events) {
		AUTO(lookup_deinit)
		struct lookup found =
			lookup_event(request->registry, *name, request->rights, request->err);
		enum outcome outcome = request_judge(request, &found);

		if (outcome == FAILED)
			return definition_blame_item(group, KEY_EVENTS, *name, request->err);
		if (outcome == ADDED && !request_add_event(request, &found))
			return false;
	}
	vec_each (name, &ratios) {
		const struct definition *ratio = definitions_find(all, KIND_RATIO, *name);

		if (request_add_defined_ratio(request, ratio, ratio->file ? request->err : NULL) ==
		    FAILED)
			return false;
	}
	return true;
}

static bool has_something(const struct offer *offer, const struct definition *group)
{
	/* A ratio of hidden events may have brought its divisor along, which is no use alone. */
	return offer->ratios.count || (group->values[KEY_EVENTS].text && offer->events.count);
}

enum outcome request_add_group(struct request *request, const struct definition *group)
{
	const char *fallback = group->values[KEY_FALLBACK].text;

	offer_deinit(&request->offer);
	if (group->applies && !add_members(request, group))
		return FAILED;
	if (group->applies && fallback && !has_something(&request->offer, group)) {
		offer_deinit(&request->offer);
		group = definitions_find(&request->registry->definitions, KIND_GROUP, fallback);
		if (group->applies && !add_members(request, group))
			return FAILED;
	}
	return has_something(&request->offer, group) ? ADDED : SKIPPED;
}

const struct lookup *lookups_find(const struct lookups *lookups, const char *name)
{
	vec_each (lookup, lookups)
		if (event_same_name(lookup->event.name, name))
			return lookup;
	return NULL;
}

/* Adds `cycles` or `cpu-clock`, as the user spelled it if it is among the `wished`. */
static void add_clock(struct request *request, const char *name, const struct lookups *wished,
		      unsigned flags_unless_wished)
{
	const struct lookup *own = lookups_find(wished, name);
	AUTO(lookup_deinit)
	struct lookup plain = lookup_event(request->registry, name, request->rights, NULL);

	plain.event.flags |= flags_unless_wished;
	request->plan->timer = plan_add_event(request->plan, own ? &own->event : &plain.event);
}

void request_init(struct request *request, const struct lookups *wished, bool by_timer)
{
	static const char *const notes[] = {
		[PMU_MISSING] =
			"no PMU: sampling by timer (cpu-clock), without CPI or cache events",
		[PMU_DEAD] = "the PMU counts nothing: sampling by timer (cpu-clock), without CPI",
	};
	enum pmu_state pmu = by_timer ? PMU_UNTRIED : probe_pmu(request->registry, request->rights);

	request->plan = plan_new();
	if (pmu == PMU_WORKS)
		add_clock(request, "cycles", wished, 0);
	else if (!by_timer)
		strlist_add(&request->plan->notes, notes[pmu]);
	add_clock(request, "cpu-clock", wished, pmu == PMU_WORKS ? EVENT_AUXILIARY : 0);
}

bool offer_try(struct registry *registry, const struct definition *definition,
	       const struct rights *rights, struct offer *offer, struct error *err)
{
	AUTO(request_deinit) struct request request = { registry, rights, .err = err };

	request_init(&request, &(struct lookups){ 0 }, false);
	enum outcome outcome = definition->kind == KIND_GROUP
				       ? request_add_group(&request, definition)
				       : request_add_defined_ratio(&request, definition, err);

	*offer = request.offer;
	offer->mistaken = outcome == FAILED;
	request.offer = (struct offer){ 0 };
	return outcome == ADDED && (definition->kind == KIND_GROUP || offer->ratios.count);
}
