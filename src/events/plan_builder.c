#include "plan_builder.h"

#include <string.h>

#include "samptop/ratio/formula.h"

void availability_deinit(struct availability *availability)
{
	strlist_deinit(&availability->events);
	strlist_deinit(&availability->ratios);
	strlist_deinit(&availability->missing);
	availability->problem = availability->fallback = NULL;
}

void builder_deinit(struct plan_builder *builder)
{
	plan_unref(builder->plan);
	availability_deinit(&builder->availability);
	strlist_deinit(&builder->hidden);
}

static void add_once(struct strlist *list, const char *text)
{
	if (strlist_find(list, text) < 0)
		strlist_add(list, text);
}

enum add_outcome builder_note_lookup(struct plan_builder *builder, const struct lookup *found)
{
	if (found->status != STATUS_OK)
		add_once(&builder->availability.missing, found->event.name);
	if (!builder->availability.problem)
		builder->availability.problem = found->problem;
	if (found->status == STATUS_HIDDEN || found->status == STATUS_FORBIDDEN)
		add_once(&builder->hidden, found->event.name);
	if (found->status == STATUS_OK || found->status == STATUS_HIDDEN)
		return ADDED;
	return found->status == STATUS_UNKNOWN || found->status == STATUS_MALFORMED ? FAILED
										    : SKIPPED;
}

bool builder_add_event(struct plan_builder *builder, const struct lookup *found)
{
	struct plan *plan = builder->plan;
	int index = plan_find_event(plan, found->event.name);

	if (index < 0 && plan->events.count == PLAN_MAX_EVENTS)
		return error_usage(builder->err, "at most %d events can be collected at once",
				   PLAN_MAX_EVENTS);
	if (index < 0)
		plan_add_event(plan, &found->event);
	else if (!plan->events.items[index].fixed_sav)
		plan->events.items[index].fixed_sav = found->event.fixed_sav;
	if (found->status == STATUS_OK)
		add_once(&builder->availability.events, found->event.name);
	if (found->note)
		add_once(&plan->notes, found->note);
	return true;
}

/* The reference's and the timer's samples tell kernel from user mode, so `cycles:k` and the like
 * need no event of their own. Returns the plain event's index, or -1. */
static int find_by_mode(const struct plan_builder *builder, const char *name)
{
	size_t length = strlen(name);

	if (length < 2 || name[length - 2] != ':' || !strchr("kuKU", name[length - 1]) ||
	    !builder->rights->kernel_mode || plan_find_event(builder->plan, name) >= 0)
		return -1;
	AUTO_FREE char *plain = str_ndup(name, length - 2);
	int index = plan_find_event(builder->plan, plain);

	return index == PLAN_REFERENCE || index == (int)builder->plan->timer ? index : -1;
}

bool builder_show_ratio(struct plan_builder *builder, const struct ratio *ratio)
{
	struct ratio_list *ratios = &builder->plan->ratios;

	if (ratios->count == PLAN_MAX_RATIOS && !ratio_list_find(ratios, ratio->name))
		return error_usage(builder->err, "at most %d ratios can be shown at once",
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

static enum add_outcome find_operand(struct plan_builder *builder, const char *name,
				     struct lookups *found, struct error *err)
{
	int plain = find_by_mode(builder, name);
	struct lookup lookup = lookup_event(
		builder->context, plain < 0 ? name : builder->plan->events.items[plain].name,
		builder->rights, err);

	vec_push(found, lookup);
	if (!lookup.event.fixed_sav)
		return builder_note_lookup(builder, &lookup);
	error_usage(err, "sa= belongs after an event in -e or in a group, not in a formula");
	return FAILED;
}

enum add_outcome builder_add_ratio(struct plan_builder *builder, const struct ratio *ratio,
				   size_t *position, struct error *err)
{
	AUTO(formula_cleanup) struct formula *formula = formula_parse(ratio->formula, NULL);
	AUTO(lookups_deinit) struct lookups found = { 0 };
	enum add_outcome worst = ADDED;
	bool hidden = false;

	for (size_t i = 0; i < formula_operand_count(formula) && worst != FAILED; i++) {
		const struct operand *operand = formula_operand(formula, i);
		struct error reason;

		if (operand->kind != OPERAND_EVENT)
			continue;
		enum add_outcome outcome =
			find_operand(builder, operand->name, &found, err ? &reason : NULL);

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
		hidden |= lookup->status == STATUS_HIDDEN;
	vec_each (lookup, &found)
		if (!builder_add_event(builder, lookup))
			return FAILED;
	if (!hidden)
		add_once(&builder->availability.ratios, ratio->name);
	return builder_show_ratio(builder, ratio) ? ADDED : FAILED;
}

enum add_outcome builder_add_defined_ratio(struct plan_builder *builder,
					   const struct definition *definition, struct error *err)
{
	struct ratio ratio = definition_ratio(definition);
	size_t position = 0;

	if (!definition->applies) {
		AUTO_FREE char *cpus = definition_cpus(definition);

		error_set(err, "the ratio %s is for other CPUs, such as %s", ratio.name, cpus);
		return SKIPPED;
	}
	enum add_outcome outcome = builder_add_ratio(builder, &ratio, &position, err);

	if (position)
		definition_error_at(definition, KEY_FORMULA, position - 1, err);
	/* A built-in ratio is never misspelt, but may name a tracepoint that this kernel lacks. */
	return outcome == FAILED && position && !definition->file ? SKIPPED : outcome;
}

/* Adds whatever works here. Fails only for a mistake, or past a limit. */
static bool add_members(struct plan_builder *builder, const struct definition *group)
{
	const struct definitions *all = builder->context->definitions;
	AUTO(strlist_deinit) struct strlist events = { 0 }, ratios = { 0 };

	definition_items(group, KEY_EVENTS, &events);
	definition_items(group, KEY_RATIOS, &ratios);
	vec_each (name, &events) {
		AUTO(lookup_deinit)
		struct lookup found =
			lookup_event(builder->context, *name, builder->rights, builder->err);
		enum add_outcome outcome = builder_note_lookup(builder, &found);

		if (outcome == FAILED)
			return definition_error_at_item(group, KEY_EVENTS, *name, builder->err);
		if (outcome == ADDED && !builder_add_event(builder, &found))
			return false;
	}
	vec_each (name, &ratios) {
		const struct definition *ratio = definitions_find(all, KIND_RATIO, *name);

		if (builder_add_defined_ratio(builder, ratio, ratio->file ? builder->err : NULL) ==
		    FAILED)
			return false;
	}
	return true;
}

static bool has_something(const struct availability *availability, const struct definition *group)
{
	/* A ratio of hidden events may have brought its divisor along, which is no use alone. */
	return availability->ratios.count ||
	       (group->values[KEY_EVENTS].text && availability->events.count);
}

enum add_outcome builder_add_group(struct plan_builder *builder, const struct definition *group)
{
	const char *fallback = group->values[KEY_FALLBACK].text;

	availability_deinit(&builder->availability);
	if (group->applies && !add_members(builder, group))
		return FAILED;
	if (group->applies && fallback && !has_something(&builder->availability, group)) {
		availability_deinit(&builder->availability);
		builder->availability.fallback = fallback;
		group = definitions_find(builder->context->definitions, KIND_GROUP, fallback);
		if (group->applies && !add_members(builder, group))
			return FAILED;
	}
	return has_something(&builder->availability, group) ? ADDED : SKIPPED;
}

const struct lookup *lookups_find(const struct lookups *lookups, const char *name)
{
	vec_each (lookup, lookups)
		if (event_same_name(lookup->event.name, name))
			return lookup;
	return NULL;
}

/* Adds `cycles` or `cpu-clock`, as the user spelled it if it is among the `named`. */
static void add_clock(struct plan_builder *builder, const char *name, const struct lookups *named,
		      unsigned flags_unless_named)
{
	const struct lookup *own = lookups_find(named, name);
	AUTO(lookup_deinit)
	struct lookup plain = lookup_event(builder->context, name, builder->rights, NULL);

	vec_each (lookup, named)
		if (!own && event_stands_in_for(lookup->event.name, name))
			own = lookup;
	plain.event.flags |= flags_unless_named;
	builder->plan->timer = plan_add_event(builder->plan, own ? &own->event : &plain.event);
}

void builder_init(struct plan_builder *builder, const struct lookups *named, bool by_timer)
{
	static const char *const notes[] = {
		[PMU_MISSING] = ("no PMU: " NOTE_BY_TIMER ", without CPI or cache events"),
		[PMU_DEAD] = ("the PMU counts nothing: " NOTE_BY_TIMER ", without CPI"),
	};
	enum pmu_state pmu =
		by_timer ? PMU_UNTRIED : probe_pmu(builder->context->probe, builder->rights);

	builder->plan = plan_new();
	if (pmu == PMU_WORKS)
		add_clock(builder, "cycles", named, 0);
	else if (!by_timer)
		strlist_add(&builder->plan->notes, notes[pmu]);
	add_clock(builder, "cpu-clock", named, pmu == PMU_WORKS ? EVENT_AUXILIARY : 0);
}
