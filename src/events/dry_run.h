/* Tells what a group or a ratio comes to here, by building a plan for it and throwing that away. */
#pragma once

#include "plan_builder.h"
#include "samptop/events/definition_list.h"

/* False if nothing of it works. `err` is set for a mistake. */
bool dry_run(const struct lookup_context *context, const struct definition *definition,
	     const struct rights *rights, struct availability *availability, struct error *err);
/* The groups of which something works, in the order of their definitions. */
void dry_run_usable_groups(const struct lookup_context *context, const struct rights *rights,
			   struct strlist *names);
/* Appends every group, or every ratio. */
void dry_run_describe(const struct lookup_context *context, const struct rights *rights,
		      enum section_kind kind, struct definition_list *out);
