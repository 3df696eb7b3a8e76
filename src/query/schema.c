#include "schema.h"

#include <string.h>
#include <strings.h>

static int find_name(const struct report_event *events, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(events[i].name, name) == 0)
			return (int)i;
	for (size_t i = 0; i < count; i++)
		if (event_same_name(events[i].name, name))
			return (int)i;
	return -1;
}

static void refuse_event(const struct report_summary *summary, const char *name, struct error *err)
{
	struct nearest nearest = { .wanted = name };
	AUTO(strbuf_deinit) struct strbuf known = { 0 };

	for (size_t i = 0; i < summary->event_count; i++) {
		nearest_offer(&nearest, summary->events[i].name);
		strbuf_format(&known, "%s%s", i ? ", " : "", summary->events[i].name);
	}
	if (nearest.best)
		error_usage(err, "the event '%s' was not collected; did you mean %s?", name,
			    nearest.best);
	else
		error_usage(err,
			    "the event '%s' was not collected; add it with -e, or use one of: %s",
			    name, strbuf_text(&known));
}

int report_find_event(const struct report_summary *summary, const char *name, struct error *err)
{
	int event = find_name(summary->events, summary->event_count, name);
	uint64_t id;

	if (event < 0 && text_to_u64(name, &id) && id < summary->event_count)
		event = (int)id;
	if (event < 0 && err)
		refuse_event(summary, name, err);
	return event;
}

int schema_find_event(const struct schema *schema, const char *name, enum event_mode *mode,
		      struct error *err)
{
	const struct report_summary known = { .events = schema->events.items,
					      .event_count = schema->events.count };
	int event = report_find_event(&known, name, err);
	const char *colon = strrchr(name, ':');

	*mode = MODE_ANY;
	if (event >= 0 || !colon || (strcasecmp(colon, ":k") != 0 && strcasecmp(colon, ":u") != 0))
		return event;
	AUTO_FREE char *plain = str_ndup(name, (size_t)(colon - name));

	*mode = strcasecmp(colon, ":k") == 0 ? MODE_KERNEL : MODE_USER;
	return report_find_event(&known, plain, NULL);
}

void binding_init(struct binding *binding, const struct schema *schema, struct plan *plan)
{
	binding->plan = plan_ref(plan);
	binding->event_schedules = mem_new(schema->events.count, sizeof(struct schedule));
	for (size_t i = 0; i < plan->events.count; i++)
		binding->events[i] = find_name(schema->events.items, schema->events.count,
					       plan->events.items[i].name);
	vec_each (lane, &plan->lanes) {
		if (binding->events[lane->event] < 0)
			continue;
		struct schedule *schedule = &binding->event_schedules[binding->events[lane->event]];

		if (lane->set == SET_ALWAYS)
			schedule->always = true;
		else
			sets_add(&schedule->sets, lane->set);
	}
}

void binding_deinit(struct binding *binding)
{
	plan_unref(TAKE(binding->plan));
	free(TAKE(binding->event_schedules));
}

static struct schedule own_schedule(const struct binding *binding, const struct channel *channel,
				    struct sets running)
{
	struct schedule schedule = binding->event_schedules[channel->event];

	if (schedule.always)
		return (struct schedule){ .always = true };
	schedule.sets = sets_common(schedule.sets, running);
	return schedule;
}

struct schedule binding_schedule(const struct binding *binding, const struct schema *schema,
				 const struct channel *channel, struct sets running, bool *apart)
{
	struct schedule own = own_schedule(binding, channel, running);
	struct sets shared = running;

	if (channel->ratio < 0)
		return own;
	vec_each (source, &schema->bound.items[channel->ratio].sources) {
		if (source->event < 0)
			continue;
		struct schedule other =
			own_schedule(binding, &schema->channels.items[source->channel], running);

		if (other.always)
			continue;
		if (!sets_count(other.sets))
			return (struct schedule){ 0 };
		shared = sets_common(shared, other.sets);
	}
	if (own.always)
		return own;
	if (sets_count(shared))
		own.sets = shared;
	else if (apart)
		*apart = true;
	return own;
}

static void add_events(struct schema *schema)
{
	vec_each (plan, &schema->plans) {
		schema->has_stacks |= (*plan)->stacks != STACKS_NONE;
		vec_each (event, &(*plan)->events) {
			int known =
				find_name(schema->events.items, schema->events.count, event->name);

			if (known >= 0) {
				/* It is auxiliary only if nobody ever asked for it. */
				schema->events.items[known].flags &=
					event->flags | ~EVENT_AUXILIARY;
				continue;
			}
			struct channel own = { .event = (int)schema->events.count, .ratio = -1 };

			vec_push(&schema->channels, own);
			vec_push(&schema->events, (struct report_event){ .name = event->name,
									 .flags = event->flags });
		}
	}
	if (schema->events.count && !(schema->events.items[REFERENCE].flags & EVENT_TIMER)) {
		schema->time_channel = schema->channels.count;
		vec_push(&schema->channels,
			 (struct channel){ .event = REFERENCE, .ratio = -1, .timed = true });
	}
}

static bool find_source(const struct schema *schema, const struct operand *operand,
			struct source *source, struct error *err)
{
	*source = (struct source){ .kind = operand->kind, .event = REFERENCE };
	if (operand->kind == OPERAND_SECONDS) {
		source->event = -1;
		return true;
	}
	if (operand->kind == OPERAND_EVENT)
		source->event = schema_find_event(schema, operand->name, &source->mode, err);
	if (source->event < 0)
		return error_wrap(err, "position %zu", operand->position);
	/* The auxiliary timer has too few samples to time one function; the reference has plenty.
	 */
	source->channel = schema->events.items[source->event].flags & EVENT_AUXILIARY
				  ? schema->time_channel
				  : (size_t)source->event;
	return true;
}

static void bound_ratio_deinit(struct bound_ratio *bound)
{
	formula_free(bound->formula);
	vec_deinit(&bound->sources);
}

static bool bind_ratio(const struct schema *schema, const char *formula, struct bound_ratio *bound,
		       struct error *err)
{
	bound->formula = formula_parse(formula, err);
	if (!bound->formula)
		return false;
	for (size_t i = 0; i < formula_operand_count(bound->formula); i++) {
		struct source source;

		if (!find_source(schema, formula_operand(bound->formula, i), &source, err))
			return false;
		bound->needs_stacks |= source.kind == OPERAND_SELF || source.kind == OPERAND_TOTAL;
		vec_push(&bound->sources, source);
	}
	return true;
}

/* Takes the place of a ratio of the same name. */
static bool add_ratio(struct schema *schema, const struct ratio *ratio, struct error *err)
{
	const struct ratio *old = ratio_list_find(&schema->ratios, ratio->name);
	struct bound_ratio bound = { 0 };

	if (!bind_ratio(schema, ratio->formula, &bound, err)) {
		bound_ratio_deinit(&bound);
		return error_wrap(err, "ratio %s=%s", ratio->name, ratio->formula);
	}
	if (old) {
		bound_ratio_deinit(&schema->bound.items[old - schema->ratios.items]);
		schema->bound.items[old - schema->ratios.items] = bound;
	} else {
		vec_push(&schema->bound, bound);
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
	AUTO(bound_ratio_deinit) struct bound_ratio bound = { 0 };

	return index < 0 ||
	       bind_ratio(schema, schema->lacking_formulas.items[index], &bound, err) ||
	       error_wrap(err, "%s", schema->lacking_formulas.items[index]);
}

static bool add_ratios(struct schema *schema, const struct query *query, struct error *err)
{
	vec_each (plan, &schema->plans) {
		vec_each (ratio, &(*plan)->ratios) {
			const struct ratio *old = ratio_list_find(&schema->ratios, ratio->name);

			if (!old || strcmp(old->formula, ratio->formula) != 0)
				add_ratio(schema, ratio, NULL);
		}
	}
	if (query->optional_ratios)
		vec_each (ratio, query->optional_ratios)
			add_optional_ratio(schema, ratio);
	if (query->ratios)
		vec_each (ratio, query->ratios)
			if (!add_ratio(schema, ratio, err))
				return false;
	return true;
}

/* Whether, under this plan, some operand of a ratio may be off while `channel` counts. */
static bool is_limited(const struct schema *schema, const struct binding *binding,
		       const struct bound_ratio *bound, const struct channel *channel)
{
	struct schedule own = binding->event_schedules[channel->event];

	for (unsigned set = 0; own.always && set < binding->plan->set_count; set++)
		sets_add(&own.sets, set);
	vec_each (source, &bound->sources) {
		if (source->event < 0)
			continue;
		struct schedule other =
			binding->event_schedules[schema->channels.items[source->channel].event];

		if (other.always)
			continue;
		if (sets_count(sets_common(own.sets, other.sets)) < sets_count(own.sets) ||
		    (own.always && !sets_count(other.sets)))
			return true;
	}
	return false;
}

static void add_limited_channels(struct schema *schema, const struct binding *binding, int ratio)
{
	struct bound_ratio *bound = &schema->bound.items[ratio];

	vec_each (source, &bound->sources) {
		size_t wide = source->channel, narrow = schema->channels.count;
		struct channel channel = schema->channels.items[wide];

		if (source->event < 0 || channel.ratio >= 0 ||
		    !is_limited(schema, binding, bound, &channel))
			continue;
		channel.ratio = ratio;
		vec_push(&schema->channels, channel);
		vec_each (other, &bound->sources)
			if (other->channel == wide)
				other->channel = narrow;
	}
}

bool schema_init(struct schema *schema, struct timeline *timeline, const struct query *query,
		 struct error *err)
{
	*schema = (struct schema){ 0 };
	timeline->ops->plans(timeline, &schema->plans);
	add_events(schema);
	if (!schema->events.count)
		return true;
	if (!add_ratios(schema, query, err))
		return false;
	vec_each (plan, &schema->plans) {
		struct binding binding;

		binding_init(&binding, schema, *plan);
		for (size_t ratio = 0; ratio < schema->bound.count; ratio++)
			add_limited_channels(schema, &binding, (int)ratio);
		binding_deinit(&binding);
	}
	return true;
}

void schema_deinit(struct schema *schema)
{
	vec_each (bound, &schema->bound)
		bound_ratio_deinit(bound);
	vec_deinit(&schema->bound);
	vec_deinit(&schema->channels);
	vec_deinit(&schema->events);
	ratio_list_deinit(&schema->ratios);
	strlist_deinit(&schema->lacking_names);
	strlist_deinit(&schema->lacking_formulas);
	plan_list_deinit(&schema->plans);
}
