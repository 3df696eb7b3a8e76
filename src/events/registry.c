#include "samptop/events/registry.h"

#include <string.h>
#include <unistd.h>

#include "config_parser.h"
#include "dry_run.h"
#include "generic.h"
#include "samptop/base/file.h"
#include "samptop/base/text.h"
#include "spec_plan.h"
#include "tracefs.h"

/* The text of builtin.ini. */
extern const char builtin_definitions[];

struct registry {
	struct processor processor;
	/* The user's file, which need not exist; NULL if there is no home to look in. */
	char *config;
	/* The built-in ones, and the user's on top of them. */
	struct definitions definitions;
	struct ratio_list portable_ratios;
	struct lookup_context context;
};

char *registry_default_config(void)
{
	const char *folder = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	/* A relative path would let the current folder choose the file. */
	if (folder && *folder == '/')
		return str_format("%s/samptop/config.ini", folder);
	return home && *home == '/' ? str_format("%s/.config/samptop/config.ini", home) : NULL;
}

static bool read_config(struct registry *registry, bool optional, struct error *err)
{
	struct error failure;
	size_t size;
	AUTO_FREE char *text = file_read(registry->config, CONFIG_MAX_BYTES, &size, &failure);

	/* After su or setpriv, HOME may be a folder that is closed to us. */
	if (!text && optional && access(registry->config, F_OK) != 0)
		return true;
	if (!text)
		return error_set(err, "%s", failure.text);
	if (strlen(text) != size)
		return error_usage(err, "%s holds NUL bytes: save it as UTF-8 text",
				   registry->config);
	return config_parse(&registry->definitions, text, registry->config, err);
}

static bool suits_any_result(const struct definition *ratio)
{
	/* Every result has the timer, so the kernel's share of it would be in every table. */
	if (!ratio->file && strstr(ratio->values[KEY_FORMULA].text, "[cpu-clock:k]"))
		return false;
	return !ratio->values[KEY_CPU].text && !ratio->values[KEY_SMT].text;
}

struct registry *registry_new(struct kernel *kernel, const char *config, struct error *err)
{
	struct registry *registry = mem_new(1, sizeof *registry);

	processor_init(&registry->processor, kernel);
	registry->context = (struct lookup_context){ &registry->processor, &registry->definitions,
						     pfm_new(), probe_new(&registry->processor) };
	registry->config = config ? str_dup(config) : registry_default_config();
	if (!config_parse(&registry->definitions, builtin_definitions, NULL, err) ||
	    (registry->config && *registry->config && !read_config(registry, !config, err)) ||
	    !definitions_link(&registry->definitions, &registry->processor, err)) {
		registry_free(registry);
		return NULL;
	}
	vec_each (definition, &registry->definitions) {
		if (definition->kind == KIND_RATIO && suits_any_result(definition)) {
			struct ratio ratio = definition_ratio(definition);

			ratio_list_add(&registry->portable_ratios, &ratio);
		}
	}
	return registry;
}

void registry_free(struct registry *registry)
{
	if (!registry)
		return;
	probe_free(registry->context.probe);
	pfm_free(registry->context.pfm);
	ratio_list_deinit(&registry->portable_ratios);
	definitions_deinit(&registry->definitions);
	free(registry->config);
	processor_deinit(&registry->processor);
	free(registry);
}

void registry_cleanup(struct registry **registry)
{
	registry_free(*registry);
}

const struct ratio_list *registry_ratios(struct registry *registry)
{
	return &registry->portable_ratios;
}

static void link_afresh(struct definitions *all, const struct processor *processor)
{
	vec_each (definition, all) {
		definition->applies = false;
		definition->only_on = NULL;
	}
	definitions_link(all, processor, NULL);
}

void registry_cpu_ratios(struct registry *registry, const char *cpu_id, struct ratio_list *out)
{
	struct definitions *all = &registry->definitions;

	link_afresh(all, &(struct processor){ .id = (char *)cpu_id });
	vec_each (definition, all) {
		struct ratio_list one = { 0 };

		/* Nothing says whether its threads shared cores. */
		if (definition->kind != KIND_RATIO || !definition->applies ||
		    definition->values[KEY_SMT].text ||
		    (definition != definitions_find(all, KIND_RATIO, definition->name) &&
		     !definition_says(definition, KEY_STANDBY, "on")))
			continue;
		struct ratio ratio = definition_ratio(definition);

		ratio_list_add(&one, &ratio);
		vec_push(out, one.items[0]);
		vec_deinit(&one);
	}
	link_afresh(all, &registry->processor);
}

const char *registry_generic_name(uint32_t type, uint64_t config)
{
	return generic_name(type, config);
}

struct plan *registry_plan(struct registry *registry, const struct event_spec *spec,
			   const struct rights *rights, struct error *err)
{
	return spec_plan(&registry->context, spec, rights, err);
}

void registry_usable_groups(struct registry *registry, const struct rights *rights,
			    struct strlist *names)
{
	dry_run_usable_groups(&registry->context, rights, names);
}

static char *find_problem(struct registry *registry, const struct rights *rights,
			  const struct catalog_entry *entry)
{
	/* It is there, and looking up thousands of them would read their folders over and over. */
	if (strcmp(entry->source, "tracepoint") == 0 && rights->kernel_mode)
		return NULL;
	AUTO(lookup_deinit)
	struct lookup found = lookup_event(&registry->context, entry->name, rights, NULL);

	/* libpfm4 lists some unit masks that it encodes only together with others. */
	return str_dup(found.status == STATUS_UNKNOWN ? "needs more unit masks" : found.problem);
}

void registry_catalog(struct registry *registry, const struct rights *rights, const char *pattern,
		      struct catalog *out)
{
	AUTO(catalog_deinit) struct catalog all = { 0 };

	lookup_list_events(&registry->context, &all);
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

void registry_describe_groups(struct registry *registry, const struct rights *rights,
			      struct definition_list *out)
{
	dry_run_describe(&registry->context, rights, KIND_GROUP, out);
}

void registry_describe_ratios(struct registry *registry, const struct rights *rights,
			      struct definition_list *out)
{
	dry_run_describe(&registry->context, rights, KIND_RATIO, out);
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
	const struct processor *processor = &registry->processor;
	AUTO(strlist_deinit) struct strlist families = { 0 }, pmus = { 0 };
	enum event_status status;

	vec_each (definition, &registry->definitions)
		if (definition->kind == KIND_CPU && definition->applies)
			strlist_add(&families, definition->name);
	vec_each (core, &processor->cores)
		strlist_add(&pmus, core->name);
	*out = (struct machine_info){
		.model = str_dup(processor->model),
		.id = str_dup(processor->id),
		.families = strlist_join(&families, ", "),
		.pmu = probe_pmu(registry->context.probe, rights),
		.pmu_names = strlist_join(&pmus, ", "),
		.pfm_name = str_dup(pfm_cpu_name(registry->context.pfm)),
	};
	out->tracefs = tracefs_find(processor, &status, &out->tracefs_problem);
}

void machine_info_deinit(struct machine_info *info)
{
	free(info->model);
	free(info->id);
	free(info->families);
	free(info->pmu_names);
	free(info->pfm_name);
	free(info->tracefs);
}
