#include "samptop/estimate/schema.h"

#include <string.h>
#include <strings.h>

#include "samptop/base/text.h"
#include "samptop/model/waits.h"
#include "schedule.h"

static int find_name(const struct schema *schema, const char *name)
{
	for (size_t i = 0; i < schema->events.count; i++)
		if (strcmp(schema->events.items[i].name, name) == 0)
			return (int)i;
	for (size_t i = 0; i < schema->events.count; i++)
		if (event_same_name(schema->events.items[i].name, name))
			return (int)i;
	return -1;
}

static int find_name_or_id(const struct schema *schema, const char *name)
{
	int event = find_name(schema, name);
	uint64_t id;

	if (event < 0 && schema->merges_cycles && event_stands_in_for(name, "cycles"))
		return find_name(schema, "cycles");
	for (size_t i = 0; event < 0 && i < schema->events.count; i++)
		if (event_stands_in_for(schema->events.items[i].name, name))
			event = (int)i;
	return event < 0 && text_to_u64(name, &id) && id < schema->events.count ? (int)id : event;
}

static void refuse_event(const struct schema *schema, const char *name, struct error *err)
{
	struct nearest nearest = { .wanted = name };
	AUTO(strbuf_deinit) struct strbuf known = { 0 };

	vec_each (event, &schema->events) {
		nearest_offer(&nearest, event->name);
		strbuf_format(&known, "%s%s", known.length ? ", " : "", event->name);
	}
	if (event_same_name(name, WAIT_EVENT) || event_same_name(name, WALL_EVENT))
		error_usage(err, "the event '%s' was not collected; add --waits when sampling",
			    name);
	else if (nearest.best)
		error_usage(err, "the event '%s' was not collected; did you mean %s?", name,
			    nearest.best);
	else
		error_usage(err,
			    "the event '%s' was not collected; add it with -e, or use one of: %s",
			    name, strbuf_text(&known));
}

int schema_find_event(const struct schema *schema, const char *name, enum event_mode *mode,
		      struct error *err)
{
	int event = find_name_or_id(schema, name);
	const char *colon = strrchr(name, ':');

	if (mode)
		*mode = MODE_ANY;
	if (event < 0 && mode && colon &&
	    (strcasecmp(colon, ":k") == 0 || strcasecmp(colon, ":u") == 0)) {
		AUTO_FREE char *plain = str_ndup(name, (size_t)(colon - name));

		*mode = strcasecmp(colon, ":k") == 0 ? MODE_KERNEL : MODE_USER;
		event = find_name_or_id(schema, plain);
	}
	if (event < 0 && err)
		refuse_event(schema, name, err);
	return event;
}

static bool has_cycles_as_reference(const struct plan *plan)
{
	return plan_find_event(plan, "cycles") == PLAN_REFERENCE;
}

static const char *name_in_schema(const struct schema *schema, const struct plan *plan,
				  size_t index)
{
	return index == PLAN_REFERENCE && schema->merges_cycles && has_cycles_as_reference(plan)
		       ? "cycles"
		       : plan->events.items[index].name;
}

void schema_map_events(const struct schema *schema, const struct plan *plan,
		       int events[PLAN_MAX_EVENTS])
{
	for (size_t i = 0; i < plan->events.count; i++)
		events[i] = find_name(schema, name_in_schema(schema, plan, i));
}

static bool cycles_change_precision(const struct plan_list *plans)
{
	const char *first = NULL;

	vec_each (plan, plans) {
		if (!has_cycles_as_reference(*plan))
			continue;
		const char *name = (*plan)->events.items[PLAN_REFERENCE].name;

		first = first ? first : name;
		if (!event_same_name(first, name))
			return true;
	}
	return false;
}

static void add_events(struct schema *schema, const struct plan *plan)
{
	schema->has_stacks |= plan->stacks != STACKS_NONE;
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct event *event = &plan->events.items[i];
		const char *name = name_in_schema(schema, plan, i);
		int index = find_name(schema, name);

		if (index < 0) {
			index = (int)schema->events.count;
			vec_push(&schema->channels, (struct channel){ index, .ratio = -1 });
			vec_push(&schema->events, (struct schema_event){ name, event->flags });
		}
		/* It is auxiliary only if nobody ever asked for it. */
		schema->events.items[index].flags &= event->flags | ~EVENT_AUXILIARY;
		if (event->flags & EVENT_DEAD)
			schema->events.items[index].why_dead = event->problem;
		schema->reference_changes |= i == PLAN_REFERENCE && index > 0;
	}
}

/* A timer that is every plan's reference needs none but its own. */
static void add_time_channel(struct schema *schema)
{
	if (!schema->reference_changes && schema->events.items[0].flags & EVENT_TIMER)
		return;
	schema->time_channel = schema->channels.count;
	vec_push(&schema->channels, (struct channel){ .ratio = -1, .timed = true });
}

/* All four are collected whenever `wait` is. */
static void add_wait_channels(struct schema *schema)
{
	int wait = find_name(schema, WAIT_EVENT), wall = find_name(schema, WALL_EVENT);
	uint32_t count = (uint32_t)schema->channels.count;
	const struct channel part = { wait, .ratio = -1 };

	if (wait < 0 || wall < 0 || wall == (int)schema->time_channel ||
	    !(schema->events.items[wait].flags & EVENT_WAIT))
		return;
	schema->has_waits = true;
	schema->waits = (struct wait_channels){ (uint32_t)wait, (uint32_t)wall, count, count + 1 };
	schema->channels.items[wall] = part;
	vec_push(&schema->channels, part);
	vec_push(&schema->channels, part);
}

static bool find_source(const struct schema *schema, const struct operand *operand,
			struct operand_source *source, struct error *err)
{
	*source = (struct operand_source){ .kind = operand->kind };
	if (operand->kind == OPERAND_SECONDS) {
		source->event = -1;
		return true;
	}
	if (operand->kind == OPERAND_EVENT)
		source->event = schema_find_event(schema, operand->name, &source->mode, err);
	if (source->event < 0)
		return error_wrap(err, "position %zu", operand->position);
	/* [callgraph:Self] and Total are of the reference, or where that changes, of the timer. */
	if (operand->kind != OPERAND_EVENT && schema->reference_changes) {
		const struct plan *plan = schema->plans.items[0];

		source->event = find_name(schema, name_in_schema(schema, plan, plan->timer));
	}
	/* The auxiliary timer has too few samples to time a function; the reference has plenty. */
	source->channel = schema->events.items[source->event].flags & EVENT_AUXILIARY
				  ? schema->time_channel
				  : schema_estimate_channel(schema, (size_t)source->event);
	return true;
}

static void parsed_ratio_deinit(struct parsed_ratio *parsed)
{
	formula_free(parsed->formula);
	vec_deinit(&parsed->sources);
}

static bool parse_ratio(const struct schema *schema, const char *formula,
			struct parsed_ratio *parsed, struct error *err)
{
	parsed->formula = formula_parse(formula, err);
	if (!parsed->formula)
		return false;
	for (size_t i = 0; i < formula_operand_count(parsed->formula); i++) {
		struct operand_source source;

		if (!find_source(schema, formula_operand(parsed->formula, i), &source, err))
			return false;
		parsed->needs_stacks |= source.kind == OPERAND_SELF || source.kind == OPERAND_TOTAL;
		parsed->charges_caller |=
			source.event >= 0 &&
			schema->events.items[source.event].flags & EVENT_CHARGES_CALLER;
		vec_push(&parsed->sources, source);
	}
	return true;
}

/* Takes the place of a ratio of the same name. */
static bool add_ratio(struct schema *schema, const struct ratio *ratio, struct error *err)
{
	const struct ratio *old = ratio_list_find(&schema->ratios, ratio->name);
	struct parsed_ratio parsed = { 0 };

	if (!parse_ratio(schema, ratio->formula, &parsed, err)) {
		parsed_ratio_deinit(&parsed);
		return error_wrap(err, "ratio %s=%s", ratio->name, ratio->formula);
	}
	if (old) {
		parsed_ratio_deinit(&schema->parsed.items[old - schema->ratios.items]);
		schema->parsed.items[old - schema->ratios.items] = parsed;
	} else {
		vec_push(&schema->parsed, parsed);
	}
	ratio_list_add(&schema->ratios, ratio);
	return true;
}

static void add_optional_ratio(struct schema *schema, const struct ratio *ratio)
{
	if (ratio_list_find(&schema->ratios, ratio->name) || add_ratio(schema, ratio, NULL))
		return;
	strlist_add(&schema->lacking_names, ratio->name);
	strlist_add(&schema->lacking_formulas, ratio->formula);
}

bool schema_check_ratio(const struct schema *schema, const char *name, struct error *err)
{
	int index = strlist_find(&schema->lacking_names, name);
	AUTO(parsed_ratio_deinit) struct parsed_ratio parsed = { 0 };

	return index < 0 ||
	       parse_ratio(schema, schema->lacking_formulas.items[index], &parsed, err) ||
	       error_wrap(err, "%s", schema->lacking_formulas.items[index]);
}

static bool add_ratios(struct schema *schema, const struct ratio_list *ratios,
		       const struct ratio_list *optional_ratios, struct error *err)
{
	vec_each (plan, &schema->plans) {
		vec_each (ratio, &(*plan)->ratios) {
			const struct ratio *old = ratio_list_find(&schema->ratios, ratio->name);

			/* A result may hold any name, even that of a column. */
			if ((!old || strcmp(old->formula, ratio->formula) != 0) &&
			    formula_check_name(ratio->name, NULL))
				add_ratio(schema, ratio, NULL);
		}
	}
	if (optional_ratios)
		vec_each (ratio, optional_ratios)
			add_optional_ratio(schema, ratio);
	if (ratios)
		vec_each (ratio, ratios)
			if (!add_ratio(schema, ratio, err))
				return false;
	return true;
}

/* Whether, under this plan, some operand of a ratio may be off while `channel` counts. */
static bool is_limited(const struct schema *schema, const struct plan *plan, const int *events,
		       const struct parsed_ratio *parsed, size_t channel)
{
	int reference = events[PLAN_REFERENCE];
	struct schedule own =
		schedule_of_event(plan, events, schema_channel_event(schema, channel, reference));

	for (unsigned set = 0; own.always && set < plan->set_count; set++)
		sets_add(&own.sets, set);
	vec_each (source, &parsed->sources) {
		if (source->event < 0)
			continue;
		struct schedule other = schedule_of_event(
			plan, events, schema_channel_event(schema, source->channel, reference));

		if (other.always)
			continue;
		if (sets_count(sets_common(own.sets, other.sets)) < sets_count(own.sets) ||
		    (own.always && !sets_count(other.sets)))
			return true;
	}
	return false;
}

static void add_limited_channels(struct schema *schema, const struct plan *plan, const int *events,
				 int ratio)
{
	struct parsed_ratio *parsed = &schema->parsed.items[ratio];

	vec_each (source, &parsed->sources) {
		size_t wide = source->channel, narrow = schema->channels.count;
		struct channel channel = schema->channels.items[wide];

		/* Waits belong to no set. */
		if (source->event < 0 || channel.ratio >= 0 ||
		    schema->events.items[source->event].flags & EVENT_WAIT ||
		    !is_limited(schema, plan, events, parsed, wide))
			continue;
		channel.ratio = ratio;
		vec_push(&schema->channels, channel);
		vec_each (other, &parsed->sources)
			if (other->channel == wide)
				other->channel = narrow;
	}
}

bool schema_init(struct schema *schema, struct timeline *timeline, const struct ratio_list *ratios,
		 const struct ratio_list *optional_ratios, struct error *err)
{
	*schema = (struct schema){ 0 };
	timeline->ops->plans(timeline, &schema->plans);
	schema->merges_cycles = cycles_change_precision(&schema->plans);
	vec_each (plan, &schema->plans)
		add_events(schema, *plan);
	if (!schema->events.count)
		return true;
	add_time_channel(schema);
	add_wait_channels(schema);
	if (!add_ratios(schema, ratios, optional_ratios, err))
		return false;
	vec_each (plan, &schema->plans) {
		int events[PLAN_MAX_EVENTS] = { 0 };

		schema_map_events(schema, *plan, events);
		for (size_t ratio = 0; ratio < schema->parsed.count; ratio++)
			add_limited_channels(schema, *plan, events, (int)ratio);
	}
	return true;
}

void schema_deinit(struct schema *schema)
{
	vec_each (parsed, &schema->parsed)
		parsed_ratio_deinit(parsed);
	vec_deinit(&schema->parsed);
	vec_deinit(&schema->channels);
	vec_deinit(&schema->events);
	ratio_list_deinit(&schema->ratios);
	strlist_deinit(&schema->lacking_names);
	strlist_deinit(&schema->lacking_formulas);
	plan_list_deinit(&schema->plans);
}
