#include "dry_run.h"

bool dry_run(const struct lookup_context *context, const struct definition *definition,
	     const struct rights *rights, struct availability *availability, struct error *err)
{
	AUTO(builder_deinit) struct plan_builder builder = { context, rights, .err = err };

	builder_init(&builder, &(struct lookups){ 0 }, false);
	enum add_outcome outcome = definition->kind == KIND_GROUP
					   ? builder_add_group(&builder, definition)
					   : builder_add_defined_ratio(&builder, definition, err);

	*availability = builder.availability;
	availability->mistaken = outcome == FAILED;
	builder.availability = (struct availability){ 0 };
	return outcome == ADDED && (definition->kind == KIND_GROUP || availability->ratios.count);
}

void dry_run_usable_groups(const struct lookup_context *context, const struct rights *rights,
			   struct strlist *names)
{
	AUTO(strlist_deinit) struct strlist all = { 0 }, met = { 0 };

	definitions_names(context->definitions, KIND_GROUP, &all);
	vec_each (name, &all) {
		const struct definition *group =
			definitions_find(context->definitions, KIND_GROUP, *name);
		AUTO(availability_deinit) struct availability availability = { 0 };

		if (!dry_run(context, group, rights, &availability, NULL))
			continue;
		/* A group that has fallen back on another is the same as that, so one is enough. */
		const char *same = availability.fallback ? availability.fallback : *name;

		if (strlist_find(&met, same) < 0)
			strlist_add(names, group->name);
		strlist_add(&met, same);
	}
}

static struct listed_definition summarize(const struct lookup_context *context,
					  const struct rights *rights,
					  const struct definition *definition)
{
	struct ratio ratio = definition_ratio(definition);
	AUTO(availability_deinit) struct availability availability = { 0 };
	struct error mistake;
	bool usable = dry_run(context, definition, rights, &availability,
			      definition->file ? &mistake : NULL);
	AUTO_FREE char *missing = strlist_join(&availability.missing, ", ");
	struct listed_definition summary = {
		.name = str_dup(ratio.name),
		.contents = ratio.formula ? str_dup(ratio.formula)
					  : strlist_join(&availability.events, ", "),
		.ratios = strlist_join(&availability.ratios, ", "),
		.help = str_dup(ratio.help ? ratio.help : ""),
		.warn_above = ratio.warn_above,
		.usable = usable,
		.mistaken = availability.mistaken && definition->file,
	};

	if (summary.mistaken)
		summary.problem = str_dup(mistake.text);
	else if (*missing)
		summary.problem = str_format("%s (%s)", availability.problem, missing);
	else if (!usable)
		summary.problem = str_dup("for other CPUs");
	return summary;
}

void dry_run_describe(const struct lookup_context *context, const struct rights *rights,
		      enum section_kind kind, struct definition_list *out)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	definitions_names(context->definitions, kind, &names);
	vec_each (name, &names)
		vec_push(out, summarize(context, rights,
					definitions_find(context->definitions, kind, *name)));
}
