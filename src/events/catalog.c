/* Tells what the library holds, and how much of it works on this machine. */
#include <string.h>

#include "internal.h"
#include "samptop/base/text.h"

void catalog_add(struct catalog *catalog, const char *name, const char *source,
		 const char *description)
{
	vec_push(catalog, (struct catalog_entry){ text_safe(name), text_safe(source),
						  text_safe(description ? description : "") });
}

static bool is_listed(const struct catalog *catalog, const char *name)
{
	vec_each (entry, catalog)
		if (event_same_name(entry->name, name))
			return true;
	return false;
}

void catalog_collect(struct registry *registry, struct catalog *catalog)
{
	const struct definitions *all = &registry->definitions;

	generic_list(catalog);
	pfm_list(registry->pfm, catalog);
	vec_each (event, all)
		if (event->kind == KIND_EVENT && event->applies && !is_listed(catalog, event->name))
			catalog_add(
				catalog, event->name, event->file ? "config" : "built-in",
				event->values[event->values[KEY_HELP].text ? KEY_HELP : KEY_CODE]
					.text);
	sysfs_list(&registry->machine, catalog);
	tracefs_list(&registry->machine, catalog);
}

static char *find_problem(struct registry *registry, const struct rights *rights,
			  const struct catalog_entry *entry)
{
	/* It is there, and looking up thousands of them would read their folders over and over. */
	if (strcmp(entry->source, "tracepoint") == 0 && rights->kernel_mode)
		return NULL;
	AUTO(lookup_deinit) struct lookup found = lookup_event(registry, entry->name, rights, NULL);

	/* libpfm4 lists some unit masks that it encodes only together with others. */
	return str_dup(found.verdict == VERDICT_UNKNOWN ? "needs more unit masks" : found.problem);
}

void registry_catalog(struct registry *registry, const struct rights *rights, const char *pattern,
		      struct catalog *out)
{
	AUTO(catalog_deinit) struct catalog all = { 0 };

	catalog_collect(registry, &all);
	vec_each (entry, &all) {
		if (pattern && !strcasestr(entry->name, pattern) &&
		    !strcasestr(entry->description, pattern) &&
		    strcasecmp(entry->source, pattern) != 0)
			continue;
		entry->problem = find_problem(registry, rights, entry);
		vec_push(out, *entry);
		*entry = (struct catalog_entry){ 0 };
	}
}

void registry_usable_groups(struct registry *registry, const struct rights *rights,
			    struct strlist *names)
{
	AUTO(strlist_deinit) struct strlist all = { 0 };

	definitions_names(&registry->definitions, KIND_GROUP, &all);
	vec_each (name, &all) {
		const struct definition *group =
			definitions_find(&registry->definitions, KIND_GROUP, *name);
		AUTO(offer_deinit) struct offer offer = { 0 };

		if (offer_try(registry, group, rights, &offer, NULL))
			strlist_add(names, group->name);
	}
}

static struct listed_definition summarize(struct registry *registry, const struct rights *rights,
					  const struct definition *definition)
{
	struct ratio ratio = definition_ratio(definition);
	AUTO(offer_deinit) struct offer offer = { 0 };
	struct error mistake;
	bool usable =
		offer_try(registry, definition, rights, &offer, definition->file ? &mistake : NULL);
	AUTO_FREE char *missing = strlist_join(&offer.missing, ", ");
	struct listed_definition summary = {
		.name = str_dup(ratio.name),
		.contents =
			ratio.formula ? str_dup(ratio.formula) : strlist_join(&offer.events, ", "),
		.ratios = strlist_join(&offer.ratios, ", "),
		.help = str_dup(ratio.help ? ratio.help : ""),
		.warn_above = ratio.warn_above,
		.usable = usable,
		.mistaken = offer.mistaken && definition->file,
	};

	if (summary.mistaken)
		summary.problem = str_dup(mistake.text);
	else if (*missing)
		summary.problem = str_format("%s (%s)", offer.problem, missing);
	else if (!usable)
		summary.problem = str_dup("for other CPUs");
	return summary;
}

static void describe(struct registry *registry, const struct rights *rights, enum kind kind,
		     struct definition_list *out)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	definitions_names(&registry->definitions, kind, &names);
	vec_each (name, &names)
		vec_push(out, summarize(registry, rights,
					definitions_find(&registry->definitions, kind, *name)));
}

void registry_describe_groups(struct registry *registry, const struct rights *rights,
			      struct definition_list *out)
{
	describe(registry, rights, KIND_GROUP, out);
}

void registry_describe_ratios(struct registry *registry, const struct rights *rights,
			      struct definition_list *out)
{
	describe(registry, rights, KIND_RATIO, out);
}

void definition_list_deinit(struct definition_list *summaries)
{
	vec_each (summary, summaries) {
		free(summary->name);
		free(summary->contents);
		free(summary->ratios);
		free(summary->help);
		free(summary->problem);
	}
	vec_deinit(summaries);
}

void registry_machine_info(struct registry *registry, const struct rights *rights,
			   struct machine_info *out)
{
	const struct machine *machine = &registry->machine;
	AUTO(strlist_deinit) struct strlist families = { 0 }, pmus = { 0 };
	enum verdict verdict;

	vec_each (definition, &registry->definitions)
		if (definition->kind == KIND_CPU && definition->applies)
			strlist_add(&families, definition->name);
	vec_each (core, &machine->cores)
		strlist_add(&pmus, core->name);
	*out = (struct machine_info){
		.model = str_dup(machine->model),
		.id = str_dup(machine->id),
		.families = strlist_join(&families, ", "),
		.pmu = probe_pmu(registry, rights),
		.pmu_names = strlist_join(&pmus, ", "),
		.pfm_name = str_dup(pfm_cpu_name(registry->pfm)),
	};
	out->tracefs = tracefs_find(machine, &verdict, &out->tracefs_problem);
}

void machine_info_deinit(struct machine_info *survey)
{
	free(survey->model);
	free(survey->id);
	free(survey->families);
	free(survey->pmu_names);
	free(survey->pfm_name);
	free(survey->tracefs);
}
