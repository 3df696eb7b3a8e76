#include "definitions.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "samptop/base/text.h"

/* In a `cpu` list: every CPU that no [cpu] section matches. */
#define OTHER_CPUS "other"

const char *definition_kind_name(enum section_kind kind)
{
	static const char *const names[KIND_COUNT] = {
		[KIND_CPU] = "cpu",
		[KIND_EVENT] = "event",
		[KIND_GROUP] = "group",
		[KIND_RATIO] = "ratio",
	};

	return names[kind];
}

void definitions_deinit(struct definitions *all)
{
	vec_each (definition, all) {
		free(definition->name);
		for (size_t key = 0; key < KEY_COUNT; key++)
			free(definition->values[key].text);
	}
	vec_deinit(all);
}

const struct definition *definitions_find(const struct definitions *all, enum section_kind kind,
					  const char *name)
{
	const struct definition *found = NULL;

	vec_each (definition, all) {
		if (definition->kind != kind || (found && found->applies && !definition->applies))
			continue;
		if (kind == KIND_EVENT ? event_same_name(definition->name, name)
				       : strcasecmp(definition->name, name) == 0)
			found = definition;
	}
	return found;
}

void definitions_names(const struct definitions *all, enum section_kind kind, struct strlist *names)
{
	vec_each (definition, all)
		if (definition->kind == kind && strlist_find(names, definition->name) < 0)
			strlist_add(names, definition->name);
}

const struct definition *definitions_need(const struct definitions *all, enum section_kind kind,
					  const char *name, struct error *err)
{
	const struct definition *found = definitions_find(all, kind, name);
	AUTO(strlist_deinit) struct strlist names = { 0 };
	struct nearest nearest = { .wanted = name };

	if (found)
		return found;
	definitions_names(all, kind, &names);
	vec_each (known, &names)
		nearest_offer(&nearest, *known);
	AUTO_FREE char *list = strlist_join(&names, ", ");

	if (nearest.best)
		error_usage(err, "unknown %s '%s'; did you mean '%s'?", definition_kind_name(kind),
			    name, nearest.best);
	else
		error_usage(err, "unknown %s '%s'; there are %s", definition_kind_name(kind), name,
			    list);
	return NULL;
}

void split_events(const char *text, struct strlist *events)
{
	while (*text) {
		size_t length = 0;

		for (bool in_terms = false; text[length] && (in_terms || text[length] != ',');
		     length++)
			in_terms ^= text[length] == '/';
		AUTO_FREE char *item = str_ndup(text, length);

		if (*text_trim(item))
			strlist_add(events, text_trim(item));
		text += length + (text[length] == ',');
	}
}

struct ratio definition_ratio(const struct definition *definition)
{
	const struct definition_value *values = definition->values;
	struct ratio ratio = { definition->name, values[KEY_FORMULA].text, values[KEY_HELP].text,
			       NAN };

	if (values[KEY_WARN_ABOVE].text)
		text_to_double(values[KEY_WARN_ABOVE].text, &ratio.warn_above);
	return ratio;
}

bool definition_says(const struct definition *definition, enum definition_key key, const char *word)
{
	return definition->values[key].text && strcasecmp(definition->values[key].text, word) == 0;
}

char *definition_cpus(const struct definition *definition)
{
	const char *cpu = definition->values[KEY_CPU].text, *smt = definition->values[KEY_SMT].text;

	return smt ? str_format("%s with SMT %s", cpu ? cpu : "any", smt) : str_dup(cpu);
}

void definition_items(const struct definition *definition, enum definition_key key,
		      struct strlist *items)
{
	const char *text = definition->values[key].text;

	if (text && key == KEY_EVENTS)
		split_events(text, items);
	else if (text && key == KEY_FALLBACK)
		strlist_add(items, text);
	else if (text)
		strlist_split(items, text, ',');
}

bool definition_error_at(const struct definition *definition, enum definition_key key,
			 size_t offset, struct error *err)
{
	const struct definition_value *value = &definition->values[key];

	if (!definition->file)
		return error_wrap(err, "%s %s", definition_kind_name(definition->kind),
				  definition->name);
	return error_wrap(err, "%s:%u:%zu", definition->file, value->line, value->column + offset);
}

bool definition_error_at_item(const struct definition *definition, enum definition_key key,
			      const char *item, struct error *err)
{
	const char *text = definition->values[key].text, *place = text;

	/* A misspelt name is often part of a right one beside it. */
	while ((place = strstr(place, item)) &&
	       !((place == text || strchr(", ", place[-1])) && strchr(", ", place[strlen(item)])))
		place++;
	return definition_error_at(definition, key, place ? (size_t)(place - text) : 0, err);
}

/* An id is a shell pattern, with `/PMU` after it if it means one kind of this CPU's cores. */
static void match_ids(struct definition *cpu, const struct processor *processor)
{
	AUTO(strlist_deinit) struct strlist ids = { 0 };

	definition_items(cpu, KEY_IDS, &ids);
	vec_each (id, &ids) {
		char *pmu = *id;

		if (fnmatch(strsep(&pmu, "/"), processor->id, FNM_CASEFOLD) != 0)
			continue;
		vec_each (core, &processor->cores)
			if (pmu && strcasecmp(pmu, core->name) == 0)
				cpu->only_on = core;
		cpu->applies |= !pmu || cpu->only_on;
	}
}

static bool match_cpus(const struct definitions *all, struct definition *definition, bool known_cpu,
		       struct error *err)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	definition_items(definition, KEY_CPU, &names);
	definition->applies = names.count == 0;
	vec_each (name, &names) {
		if (strcasecmp(*name, OTHER_CPUS) == 0) {
			definition->applies |= !known_cpu;
			continue;
		}
		const struct definition *cpu = definitions_need(all, KIND_CPU, *name, err);

		if (!cpu)
			return definition_error_at_item(definition, KEY_CPU, *name, err);
		if (cpu->applies) {
			/* What holds for two kinds of core holds for the whole CPU. */
			bool second = definition->applies && definition->only_on != cpu->only_on;

			definition->only_on = second ? NULL : cpu->only_on;
			definition->applies = true;
		}
	}
	return true;
}

static bool check_names(const struct definitions *all, const struct definition *definition,
			enum definition_key key, enum section_kind kind, struct error *err)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	definition_items(definition, key, &names);
	vec_each (name, &names)
		if (!definitions_need(all, kind, *name, err))
			return definition_error_at_item(definition, key, *name, err);
	return true;
}

/* Variants for several CPUs need state only once what they have in common. */
static void inherit(const struct definitions *all, struct definition *variant)
{
	static const enum definition_key inherited[] = { KEY_HELP, KEY_WARN_ABOVE, KEY_COMMON };
	const struct definition *first = all->items;

	while (first->kind != variant->kind || first->file != variant->file ||
	       strcasecmp(first->name, variant->name) != 0)
		first++;
	for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
		if (!variant->values[inherited[i]].text)
			variant->values[inherited[i]].text =
				str_dup(first->values[inherited[i]].text);
}

bool definitions_link(struct definitions *all, const struct processor *processor, struct error *err)
{
	bool known_cpu = false;

	vec_each (definition, all) {
		inherit(all, definition);
		if (definition->kind == KIND_CPU) {
			match_ids(definition, processor);
			known_cpu |= definition->applies && !definition->file;
		}
	}
	vec_each (definition, all) {
		if (definition->kind != KIND_CPU &&
		    !(match_cpus(all, definition, known_cpu, err) &&
		      check_names(all, definition, KEY_RATIOS, KIND_RATIO, err) &&
		      check_names(all, definition, KEY_FALLBACK, KIND_GROUP, err)))
			return false;
		if (definition_says(definition, KEY_SMT, processor->smt ? "off" : "on"))
			definition->applies = false;
	}
	return true;
}
