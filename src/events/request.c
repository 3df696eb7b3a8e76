/* Turns wishes for events, groups and ratios into a plan of what to collect. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "internal.h"
#include "samptop/base/text.h"
#include "samptop/ratio/formula.h"

#define DEFAULT_GROUP "general"
#define DEFAULT_RATIO "CPI"

struct request {
	struct library *library;
	const struct rights *rights;
	struct plan *plan;
	/* What the current group or ratio has come to so far. */
	struct offer offer;
	/* Events in the plan that this user may not count. */
	struct strlist hidden;
	struct error *err;
};

/* Of an attempt to add something. What is SKIPPED is sound, but does not work here. */
enum outcome { ADDED, SKIPPED, FAILED };

void offer_deinit(struct offer *offer)
{
	strlist_deinit(&offer->events);
	strlist_deinit(&offer->ratios);
	strlist_deinit(&offer->missing);
	offer->problem = NULL;
}

static void request_deinit(struct request *request)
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

static void miss(struct request *request, const char *name, const char *problem)
{
	add_once(&request->offer.missing, name);
	if (!request->offer.problem)
		request->offer.problem = problem;
}

/* Whether the event can be part of the plan. A hidden one can, so that it shows as unknown. */
static enum outcome judge(struct request *request, const struct lookup *found)
{
	if (found->verdict != VERDICT_OK)
		miss(request, found->event.name, found->problem);
	if (found->verdict == VERDICT_OK || found->verdict == VERDICT_HIDDEN)
		return ADDED;
	return found->verdict == VERDICT_UNKNOWN || found->verdict == VERDICT_MALFORMED ? FAILED
											: SKIPPED;
}

static bool add_event(struct request *request, const struct lookup *found)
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
	add_once(found->verdict == VERDICT_OK ? &request->offer.events : &request->hidden,
		 found->event.name);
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

static bool show_ratio(struct request *request, const struct ratio *ratio)
{
	struct ratio_list *ratios = &request->plan->ratios;

	if (ratios->count == PLAN_MAX_RATIOS && !ratio_list_find(ratios, ratio->name))
		return error_usage(request->err, "at most %d ratios can be shown at once",
				   PLAN_MAX_RATIOS);
	ratio_list_add(ratios, ratio);
	return true;
}

struct lookups {
	struct lookup *items;
	size_t count, capacity;
};

static void lookups_deinit(struct lookups *lookups)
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
		request->library, plain < 0 ? name : request->plan->events.items[plain].name,
		request->rights, err);

	vec_push(found, lookup);
	if (!lookup.event.fixed_sav)
		return judge(request, &lookup);
	error_usage(err, "sa= belongs after an event in -e or in a group, not in a formula");
	return FAILED;
}

/* Adds a ratio with all its events, or nothing. Otherwise `position` is that of the event which
 * `err` is about. */
static enum outcome add_ratio(struct request *request, const struct ratio *ratio, size_t *position,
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
		if (!add_event(request, lookup))
			return FAILED;
	if (!hidden)
		add_once(&request->offer.ratios, ratio->name);
	return show_ratio(request, ratio) ? ADDED : FAILED;
}

static enum outcome add_defined_ratio(struct request *request, const struct definition *definition,
				      struct error *err)
{
	struct ratio ratio = definition_ratio(definition);
	size_t position = 0;

	if (!definition->applies) {
		error_set(err, "the ratio %s is for other CPUs (%s)", ratio.name,
			  definition->values[KEY_CPU].text);
		return SKIPPED;
	}
	enum outcome outcome = add_ratio(request, &ratio, &position, err);

	if (position)
		definition_blame(definition, KEY_FORMULA, position - 1, err);
	/* A built-in ratio is never misspelt, but may name a tracepoint that this kernel lacks. */
	return outcome == FAILED && position && !definition->file ? SKIPPED : outcome;
}

/* Adds whatever works here. Fails only for a mistake, or past a limit. */
static bool add_members(struct request *request, const struct definition *group)
{
	const struct definitions *all = &request->library->definitions;
	AUTO(strlist_deinit) struct strlist events = { 0 }, ratios = { 0 };

	definition_items(group, KEY_EVENTS, &events);
	definition_items(group, KEY_RATIOS, &ratios);
	vec_each (name, &events) {
		AUTO(lookup_deinit)
		struct lookup found =
			lookup_event(request->library, *name, request->rights, request->err);
		enum outcome outcome = judge(request, &found);

		if (outcome == FAILED)
			return definition_blame_item(group, KEY_EVENTS, *name, request->err);
		if (outcome == ADDED && !add_event(request, &found))
			return false;
	}
	vec_each (name, &ratios) {
		const struct definition *ratio = definitions_find(all, KIND_RATIO, *name);

		if (add_defined_ratio(request, ratio, ratio->file ? request->err : NULL) == FAILED)
			return false;
	}
	return true;
}

static bool has_something(const struct offer *offer, const struct definition *group)
{
	/* A ratio of hidden events may have brought its divisor along, which is no use alone. */
	return offer->ratios.count || (group->values[KEY_EVENTS].text && offer->events.count);
}

static enum outcome add_group(struct request *request, const struct definition *group)
{
	const char *fallback = group->values[KEY_FALLBACK].text;

	offer_deinit(&request->offer);
	if (group->applies && !add_members(request, group))
		return FAILED;
	if (group->applies && fallback && !has_something(&request->offer, group)) {
		offer_deinit(&request->offer);
		group = definitions_find(&request->library->definitions, KIND_GROUP, fallback);
		if (group->applies && !add_members(request, group))
			return FAILED;
	}
	return has_something(&request->offer, group) ? ADDED : SKIPPED;
}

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
		struct lookup first = lookup_event(request->library, offer->missing.items[0],
						   request->rights, &cause);
	}
	library_usable_groups(request->library, request->rights, &usable);
	AUTO_FREE char *list = strlist_join(&usable, ", ");

	return error_set(request->err, "cannot collect the group %s: %s\nGroups that work here: %s",
			 name, cause.text, list);
}

static bool wish_groups(struct request *request, const struct strlist *names)
{
	AUTO(strlist_deinit) struct strlist added = { 0 };

	vec_each (name, names) {
		const struct definition *group = definitions_need(&request->library->definitions,
								  KIND_GROUP, *name, request->err);

		if (group && strlist_find(&added, group->name) >= 0)
			continue;
		enum outcome outcome = group ? add_group(request, group) : FAILED;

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
			&request->library->definitions, KIND_RATIO, name, request->err);

		return definition && add_defined_ratio(request, definition, request->err) == ADDED;
	}
	struct ratio ratio = { name, formula, .warn_above = NAN };

	if (add_ratio(request, &ratio, &position, request->err) == ADDED)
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
			lookup_event(request->library, *name, request->rights, request->err);

		vec_push(found, lookup);
		if (judge(request, &lookup) != ADDED)
			return false;
	}
	return true;
}

static const struct lookup *find_lookup(const struct lookups *lookups, const char *name)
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
	const struct lookup *own = find_lookup(wished, name);
	AUTO(lookup_deinit)
	struct lookup plain = lookup_event(request->library, name, request->rights, NULL);

	plain.event.flags |= flags_unless_wished;
	request->plan->timer = plan_add_event(request->plan, own ? &own->event : &plain.event);
}

static void request_init(struct request *request, const struct lookups *wished, bool by_timer)
{
	static const char *const notes[] = {
		[PMU_MISSING] =
			"no PMU: sampling by timer (cpu-clock), without CPI or cache events",
		[PMU_DEAD] = "the PMU counts nothing: sampling by timer (cpu-clock), without CPI",
	};
	enum pmu_state pmu = by_timer ? PMU_UNTRIED : probe_pmu(request->library, request->rights);

	request->plan = plan_new();
	if (pmu == PMU_WORKS)
		add_clock(request, "cycles", wished, 0);
	else if (!by_timer)
		strlist_add(&request->plan->notes, notes[pmu]);
	add_clock(request, "cpu-clock", wished, pmu == PMU_WORKS ? EVENT_AUXILIARY : 0);
}

/* Whoever names the timer, and nothing that may need a counter, gets it as the reference. */
static bool wants_timer(const struct wishes *wishes, const struct lookups *wished)
{
	vec_each (lookup, wished)
		if (lookup->event.flags & EVENT_HARDWARE)
			return false;
	return !wishes->groups.count && !wishes->ratios.count && find_lookup(wished, "cpu-clock");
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
		show_ratio(request, &ratio);
	else if (definition->file &&
		 !offer_try(request->library, definition, request->rights, &offer, &mistake) &&
		 offer.mistaken)
		strlist_format(&request->plan->notes, "%.*s", (int)strcspn(mistake.text, "\n"),
			       mistake.text);
}

static void add_automatic_ratios(struct request *request)
{
	const struct definitions *all = &request->library->definitions;

	if (request->plan->timer != PLAN_REFERENCE &&
	    !ratio_list_find(&request->plan->ratios, DEFAULT_RATIO))
		add_defined_ratio(request, definitions_find(all, KIND_RATIO, DEFAULT_RATIO), NULL);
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
		struct bundle bundle = { .ratio = i };

		find_events(plan, plan->ratios.items[i].formula, &bundle.events);
		bundle.events &= ~(UINT64_C(1) << PLAN_REFERENCE | UINT64_C(1) << plan->timer);
		if (__builtin_popcountll(bundle.events) > 1)
			vec_push(&plan->bundles, bundle);
	}
}

struct plan *library_plan(struct library *library, const struct wishes *wishes,
			  const struct rights *rights, struct error *err)
{
	AUTO(request_deinit) struct request request = { library, rights, .err = err };
	AUTO(lookups_deinit) struct lookups wished = { 0 };
	AUTO(strlist_deinit) struct strlist groups = { 0 };

	if (!look_up_wishes(&request, &wishes->events, &wished))
		return NULL;
	request_init(&request, &wished, wants_timer(wishes, &wished));
	vec_each (lookup, &wished)
		if (!add_event(&request, lookup))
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

bool offer_try(struct library *library, const struct definition *definition,
	       const struct rights *rights, struct offer *offer, struct error *err)
{
	AUTO(request_deinit) struct request request = { library, rights, .err = err };

	request_init(&request, &(struct lookups){ 0 }, false);
	enum outcome outcome = definition->kind == KIND_GROUP
				       ? add_group(&request, definition)
				       : add_defined_ratio(&request, definition, err);

	*offer = request.offer;
	offer->mistaken = outcome == FAILED;
	request.offer = (struct offer){ 0 };
	return outcome == ADDED && (definition->kind == KIND_GROUP || offer->ratios.count);
}
