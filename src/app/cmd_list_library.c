/* `samptop list events|groups|ratios`: what there is, and what of it works on this machine. */
#include <math.h>
#include <string.h>

#include "cmd_library.h"
#include "samptop/base/text.h"
#include "samptop/events/registry.h"

enum { LINE_WIDTH = 80, EVENT_INDENT = 4, SUMMARY_INDENT = 12 };

struct listing {
	struct kernel kernel;
	struct rights rights;
	struct registry *registry;
};

static void listing_deinit(struct listing *listing)
{
	registry_free(listing->registry);
}

static bool listing_init(struct listing *listing, const char *config, bool quiet, struct error *err)
{
	struct error denied;

	kernel_init_real(&listing->kernel);
	if (!rights_probe(&listing->rights, &listing->kernel, &denied) && !quiet)
		fprintf(stderr, "samptop: %s\n", denied.text);
	listing->registry = registry_new(&listing->kernel, config, err);
	return listing->registry;
}

/* Prints a paragraph that goes on from column `column`, and breaks it at spaces. */
static void print_wrapped(size_t column, size_t indent, const char *label, const char *text)
{
	AUTO_FREE char *whole = str_format("%s%s", label, text);

	for (char *rest = whole; rest;) {
		const char *word = strsep(&rest, " \n");
		size_t width = text_width(word);

		if (column > indent && column + 1 + width > LINE_WIDTH) {
			putchar('\n');
			column = 0;
		}
		size_t gap = column < indent ? indent - column : 1;

		printf("%*s%s", (int)gap, "", word);
		column += gap + width;
	}
	putchar('\n');
}

static void print_event(const struct catalog_entry *entry)
{
	printf("%-44s [%s]", entry->name, entry->source);
	if (entry->problem)
		printf(" not here: %s", entry->problem);
	putchar('\n');
	if (*entry->description)
		print_wrapped(0, EVENT_INDENT, "", entry->description);
}

static bool nothing_matches(const char *what, const char *pattern, struct error *err)
{
	return error_set(err, "no %s matches '%s'; 'samptop list %ss' shows them all", what,
			 pattern, what);
}

bool list_events(const char *config, const char *pattern, bool names_only, struct error *err)
{
	AUTO(listing_deinit) struct listing listing = { 0 };
	AUTO(catalog_deinit) struct catalog catalog = { 0 };
	AUTO(machine_info_deinit) struct machine_info survey = { 0 };

	if (!listing_init(&listing, config, names_only, err))
		return false;
	registry_catalog(listing.registry, &listing.rights, pattern, &catalog);
	if (names_only) {
		vec_each (entry, &catalog)
			if (!entry->problem)
				puts(entry->name);
		return true;
	}
	registry_machine_info(listing.registry, &listing.rights, &survey);
	if (!pattern)
		printf("Events of %s (%s)\n\n", *survey.model ? survey.model : "this CPU",
		       survey.id);
	/* Those that work first: without a PMU they are a few among hundreds. */
	vec_each (entry, &catalog)
		if (!entry->problem)
			print_event(entry);
	vec_each (entry, &catalog)
		if (entry->problem)
			print_event(entry);
	fflush(stdout);
	if (!survey.tracefs)
		fprintf(stderr, "samptop: no tracepoints: %s\n", survey.tracefs_problem.text);
	return catalog.count || nothing_matches("event", pattern, err);
}

static void print_detail(const char *label, const char *text)
{
	if (text && *text)
		print_wrapped(0, SUMMARY_INDENT, label, text);
}

static void print_group(const struct listed_definition *group)
{
	print_wrapped((size_t)printf("%s", group->name), SUMMARY_INDENT, "", group->help);
	if (group->usable) {
		print_detail("events: ", group->contents);
		print_detail("ratios: ", group->ratios);
	}
	print_detail(group->usable ? "left out: " : "not here: ", group->problem);
}

static void print_ratio(const struct listed_definition *ratio)
{
	print_wrapped((size_t)printf("%s", ratio->name), SUMMARY_INDENT, "= ", ratio->contents);
	print_detail("", ratio->help);
	if (!isnan(ratio->warn_above))
		printf("%*swarns above %g\n", SUMMARY_INDENT, "", ratio->warn_above);
	print_detail("not here: ", ratio->problem);
}

struct subject {
	const char *name;
	void (*describe)(struct registry *registry, const struct rights *rights,
			 struct definition_list *out);
	void (*print)(const struct listed_definition *summary);
};

static bool list_summaries(struct subject subject, const char *config, const char *pattern,
			   bool names_only, struct error *err)
{
	AUTO(listing_deinit) struct listing listing = { 0 };
	AUTO(definition_list_deinit) struct definition_list all = { 0 };
	AUTO(strlist_deinit) struct strlist mistakes = { 0 };
	size_t shown = 0;

	if (!listing_init(&listing, config, names_only, err))
		return false;
	subject.describe(listing.registry, &listing.rights, &all);
	vec_each (summary, &all) {
		if (pattern && !strcasestr(summary->name, pattern) &&
		    !strcasestr(summary->help, pattern) && !strcasestr(summary->contents, pattern))
			continue;
		shown++;
		if (summary->mistaken)
			strlist_add(&mistakes, summary->problem);
		if (!names_only)
			subject.print(summary);
		else if (summary->usable)
			puts(summary->name);
	}
	AUTO_FREE char *report = strlist_join(&mistakes, "\n");

	if (names_only)
		return true;
	if (!shown)
		return nothing_matches(subject.name, pattern, err);
	return !*report || error_usage(err, "%s", report);
}

bool list_groups(const char *config, const char *pattern, bool names_only, struct error *err)
{
	return list_summaries((struct subject){ "group", registry_describe_groups, print_group },
			      config, pattern, names_only, err);
}

bool list_ratios(const char *config, const char *pattern, bool names_only, struct error *err)
{
	return list_summaries((struct subject){ "ratio", registry_describe_ratios, print_ratio },
			      config, pattern, names_only, err);
}
