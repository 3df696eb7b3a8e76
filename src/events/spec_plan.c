#include "spec_plan.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "dry_run.h"
#include "samptop/ratio/formula.h"

#define DEFAULT_GROUP "general"
#define DEFAULT_RATIO "CPI"

static void note_missing(struct plan_builder *builder, const char *group)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	vec_each (name, &builder->availability.missing)
		if (strlist_find(&builder->hidden, *name) < 0)
			strlist_add(&names, *name);
	AUTO_FREE char *list = strlist_join(&names, ", ");

	if (names.count)
		strlist_format(&builder->plan->notes, "%s lacks %s: %s", group, list,
			       builder->availability.problem);
}

static bool refuse_group(struct plan_builder *builder, const char *name)
{
	const struct availability *availability = &builder->availability;
	AUTO(strlist_deinit) struct strlist usable = { 0 };
	struct error cause = { .text = "it is for other CPUs" };

	if (availability->missing.count) {
		AUTO(lookup_deinit)
		struct lookup first = lookup_event(builder->context, availability->missing.items[0],
						   builder->rights, &cause);
	}
	dry_run_usable_groups(builder->context, builder->rights, &usable);
	AUTO_FREE char *list = strlist_join(&usable, ", ");

	return error_set(builder->err, "cannot collect the group %s: %s\nGroups that work here: %s",
			 name, cause.text, list);
}

static bool add_groups(struct plan_builder *builder, const struct strlist *names)
{
	AUTO(strlist_deinit) struct strlist added = { 0 };

	vec_each (name, names) {
		const struct definition *group = definitions_need(builder->context->definitions,
								  KIND_GROUP, *name, builder->err);

		if (group && strlist_find(&added, group->name) >= 0)
			continue;
		enum add_outcome outcome = group ? builder_add_group(builder, group) : FAILED;

		if (outcome != ADDED)
			return outcome == SKIPPED && refuse_group(builder, group->name);
		note_missing(builder, group->name);
		strlist_add(&added, group->name);
	}
	builder->plan->group = added.count ? strlist_join(&added, ",") : NULL;
	return true;
}

static bool add_ratio(struct plan_builder *builder, const char *text)
{
	AUTO_FREE char *name = NULL, *formula = NULL;
	size_t position = 0;

	if (!formula_split_definition(text, &name, &formula, builder->err))
		return false;
	if (!formula) {
		const struct definition *definition = definitions_need(
			builder->context->definitions, KIND_RATIO, name, builder->err);

		return definition &&
		       builder_add_defined_ratio(builder, definition, builder->err) == ADDED;
	}
	struct ratio ratio = { name, formula, .warn_above = NAN };

	if (builder_add_ratio(builder, &ratio, &position, builder->err) == ADDED)
		return true;
	return position && error_wrap(builder->err, "ratio %s: position %zu", name, position);
}

static bool look_up_events(struct plan_builder *builder, const struct strlist *named,
			   struct lookups *found)
{
	/* Whoever split the list may have cut `pmu/a,b/` in two. */
	AUTO_FREE char *whole = strlist_join(named, ",");
	AUTO(strlist_deinit) struct strlist names = { 0 };

	split_events(whole, &names);
	vec_each (name, &names) {
		struct lookup lookup =
			lookup_event(builder->context, *name, builder->rights, builder->err);

		vec_push(found, lookup);
		if (builder_note_lookup(builder, &lookup) != ADDED)
			return false;
	}
	return true;
}

/* Whoever names the timer, and nothing that may need a counter, gets it as the reference. */
static bool wants_timer(const struct event_spec *spec, const struct lookups *named)
{
	vec_each (lookup, named)
		if (lookup->event.flags & EVENT_HARDWARE)
			return false;
	return !spec->groups.count && !spec->ratios.count && lookups_find(named, "cpu-clock");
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
static void consider_ratio(struct plan_builder *builder, const struct definition *definition)
{
	struct ratio ratio = definition_ratio(definition);
	AUTO(availability_deinit) struct availability availability = { 0 };
	struct error mistake;
	uint64_t events;

	/* One CPU's LLCMPKI may be its CacheMPKI too. */
	vec_each (shown, &builder->plan->ratios)
		if (!definition->file && strcmp(shown->formula, ratio.formula) == 0 &&
		    definition->values[KEY_CPU].text)
			return;
	if (find_events(builder->plan, ratio.formula, &events))
		builder_show_ratio(builder, &ratio);
	else if (definition->file &&
		 !dry_run(builder->context, definition, builder->rights, &availability, &mistake) &&
		 availability.mistaken)
		strlist_format(&builder->plan->notes, "%.*s", (int)strcspn(mistake.text, "\n"),
			       mistake.text);
}

/* The last standby formula of a ratio whose events are all in the plan, or else the usual one. */
static const struct definition *choose_formula(const struct plan_builder *builder,
					       const struct definition *usual)
{
	const struct definition *chosen = usual;
	uint64_t events;

	if (find_events(builder->plan, usual->values[KEY_FORMULA].text, &events))
		return usual;
	vec_each (other, builder->context->definitions)
		if (other->applies && other->file == usual->file &&
		    definition_says(other, KEY_STANDBY, "on") &&
		    strcasecmp(other->name, usual->name) == 0 &&
		    find_events(builder->plan, other->values[KEY_FORMULA].text, &events))
			chosen = other;
	return chosen;
}

static void add_automatic_ratios(struct plan_builder *builder)
{
	const struct definitions *all = builder->context->definitions;

	if (builder->plan->timer != PLAN_REFERENCE &&
	    !ratio_list_find(&builder->plan->ratios, DEFAULT_RATIO))
		builder_add_defined_ratio(builder, definitions_find(all, KIND_RATIO, DEFAULT_RATIO),
					  NULL);
	vec_each (definition, all)
		if (definition->kind == KIND_RATIO && definition->applies &&
		    !ratio_list_find(&builder->plan->ratios, definition->name) &&
		    definitions_find(all, KIND_RATIO, definition->name) == definition)
			consider_ratio(builder, choose_formula(builder, definition));
}

/* Every set has the reference, and the timer never rotates, so neither binds a ratio. */
static void add_ratio_groups(struct plan *plan)
{
	for (size_t i = 0; i < plan->ratios.count; i++) {
		struct ratio_group group = { .ratio = i };

		find_events(plan, plan->ratios.items[i].formula, &group.events);
		group.events &= ~(UINT64_C(1) << PLAN_REFERENCE | UINT64_C(1) << plan->timer);
		if (__builtin_popcountll(group.events) > 1)
			vec_push(&plan->ratio_groups, group);
	}
}

struct plan *spec_plan(const struct lookup_context *context, const struct event_spec *spec,
		       const struct rights *rights, struct error *err)
{
	AUTO(builder_deinit) struct plan_builder builder = { context, rights, .err = err };
	AUTO(lookups_deinit) struct lookups named = { 0 };
	AUTO(strlist_deinit) struct strlist groups = { 0 };

	if (!look_up_events(&builder, &spec->events, &named))
		return NULL;
	builder_init(&builder, &named, wants_timer(spec, &named));
	vec_each (lookup, &named)
		if (!builder_add_event(&builder, lookup))
			return NULL;

	strlist_extend(&groups, &spec->groups);
	if (!named.count && !groups.count && !spec->ratios.count)
		strlist_add(&groups, DEFAULT_GROUP);
	if (!add_groups(&builder, &groups))
		return NULL;
	vec_each (text, &spec->ratios)
		if (!add_ratio(&builder, *text))
			return NULL;

	add_automatic_ratios(&builder);
	add_ratio_groups(builder.plan);
	AUTO_FREE char *hidden = strlist_join(&builder.hidden, ", ");

	if (*hidden)
		strlist_format(&builder.plan->notes, "only root can count %s", hidden);
	return TAKE(builder.plan);
}
