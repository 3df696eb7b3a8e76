/* `samptop list events|groups|ratios`: what there is, and what of it works on this machine. */
#include <math.h>
#include <string.h>

#include "lists.h"
#include "log.h"
#include "print.h"

enum { EVENT_INDENT = 4, DEFINITION_INDENT = 12 };

struct local_registry {
	struct kernel kernel;
	struct rights rights;
	struct registry *registry;
};

static void local_registry_deinit(struct local_registry *local)
{
	registry_free(local->registry);
}

static bool local_registry_init(struct local_registry *local, const char *config, bool quiet,
				struct error *err)
{
	struct error denied;

	kernel_init_real(&local->kernel);
	if (!rights_probe(&local->rights, &local->kernel, &denied) && !quiet)
		log_message("%s", denied.text);
	local->registry = registry_new(&local->kernel, config, err);
	return local->registry;
}

static void print_event(const struct catalog_entry *entry)
{
	printf("%-44s [%s]", entry->name, entry->source);
	if (entry->problem)
		printf(" not here: %s", entry->problem);
	putchar('\n');
	if (*entry->description)
		print_definition("", EVENT_INDENT, entry->description);
}

static bool nothing_matches(const char *what, const char *pattern, struct error *err)
{
	return error_set(err, "no %s matches '%s'; 'samptop list %ss' shows them all", what,
			 pattern, what);
}

bool list_events(const char *config, const char *pattern, bool names_only, struct error *err)
{
	AUTO(local_registry_deinit) struct local_registry local = { 0 };
	AUTO(catalog_deinit) struct catalog catalog = { 0 };
	AUTO(machine_info_deinit) struct machine_info machine = { 0 };

	if (!local_registry_init(&local, config, names_only, err))
		return false;
	registry_catalog(local.registry, &local.rights, pattern, &catalog);
	if (names_only) {
		vec_each (entry, &catalog)
			if (!entry->problem)
				puts(entry->name);
		return true;
	}
	registry_machine_info(local.registry, &local.rights, &machine);
	if (!pattern)
		printf("Events of %s (%s)\n\n", *machine.model ? machine.model : "this CPU",
		       machine.id);
	/* Those that work first: without a PMU they are a few among hundreds. */
	vec_each (entry, &catalog)
		if (!entry->problem)
			print_event(entry);
	vec_each (entry, &catalog)
		if (entry->problem)
			print_event(entry);
	fflush(stdout);
	if (!machine.tracefs)
		log_message("no tracepoints: %s", machine.tracefs_problem.text);
	return catalog.count || nothing_matches("event", pattern, err);
}

static void print_detail(const char *label, const char *text)
{
	if (!text || !*text)
		return;
	AUTO_FREE char *whole = str_format("%s%s", label, text);

	print_definition("", DEFINITION_INDENT, whole);
}

static void print_group(const struct listed_definition *group)
{
	print_definition(group->name, DEFINITION_INDENT, group->help);
	if (group->usable) {
		print_detail("events: ", group->contents);
		print_detail("ratios: ", group->ratios);
	}
	print_detail(group->usable ? "left out: " : "not here: ", group->problem);
}

static void print_ratio(const struct listed_definition *ratio)
{
	AUTO_FREE char *formula = str_format("= %s", ratio->contents);

	print_definition(ratio->name, DEFINITION_INDENT, formula);
	print_detail("", ratio->help);
	if (!isnan(ratio->warn_above))
		printf("%*swarns above %g\n", DEFINITION_INDENT, "", ratio->warn_above);
	print_detail("not here: ", ratio->problem);
}

struct definition_kind {
	const char *name;
	void (*describe)(struct registry *registry, const struct rights *rights,
			 struct definition_list *out);
	void (*print)(const struct listed_definition *definition);
};

static bool list_definitions(struct definition_kind kind, const char *config, const char *pattern,
			     bool names_only, struct error *err)
{
	AUTO(local_registry_deinit) struct local_registry local = { 0 };
	AUTO(definition_list_deinit) struct definition_list all = { 0 };
	AUTO(strlist_deinit) struct strlist mistakes = { 0 };
	size_t shown = 0;

	if (!local_registry_init(&local, config, names_only, err))
		return false;
	kind.describe(local.registry, &local.rights, &all);
	vec_each (definition, &all) {
		if (pattern && !strcasestr(definition->name, pattern) &&
		    !strcasestr(definition->help, pattern) &&
		    !strcasestr(definition->contents, pattern))
			continue;
		shown++;
		if (definition->mistaken)
			strlist_add(&mistakes, definition->problem);
		if (!names_only)
			kind.print(definition);
		else if (definition->usable)
			puts(definition->name);
	}
	AUTO_FREE char *report = strlist_join(&mistakes, "\n");

	if (names_only)
		return true;
	if (!shown)
		return nothing_matches(kind.name, pattern, err);
	return !*report || error_usage(err, "%s", report);
}

bool list_groups(const char *config, const char *pattern, bool names_only, struct error *err)
{
	return list_definitions(
		(struct definition_kind){ "group", registry_describe_groups, print_group }, config,
		pattern, names_only, err);
}

bool list_ratios(const char *config, const char *pattern, bool names_only, struct error *err)
{
	return list_definitions(
		(struct definition_kind){ "ratio", registry_describe_ratios, print_ratio }, config,
		pattern, names_only, err);
}
