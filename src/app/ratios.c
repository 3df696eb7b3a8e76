#include "ratios.h"

#include <math.h>

#include "samptop/ratio/formula.h"

bool extra_ratios_init(struct extra_ratios *ratios, const struct options *options,
		       struct error *err)
{
	*ratios = (struct extra_ratios){ 0 };
	kernel_init_real(&ratios->kernel);
	ratios->registry = registry_new(&ratios->kernel, options->config, err);
	if (!ratios->registry)
		return false;
	vec_each (definition, &options->event_spec.ratios)
		if (!extra_ratios_add(ratios, *definition, err))
			return error_wrap(err, "--ratio");
	return true;
}

void extra_ratios_deinit(struct extra_ratios *ratios)
{
	ratio_list_deinit(&ratios->wanted);
	registry_free(ratios->registry);
}

bool extra_ratios_add(struct extra_ratios *ratios, const char *definition, struct error *err)
{
	const struct ratio_list *known = registry_ratios(ratios->registry);
	AUTO_FREE char *name = NULL, *formula = NULL;

	if (!formula_split_definition(definition, &name, &formula, err))
		return false;
	const struct ratio typed = { .name = name, .formula = formula, .warn_above = NAN };
	const struct ratio *ratio = formula ? &typed : ratio_list_find(known, name);

	if (ratio) {
		ratio_list_add(&ratios->wanted, ratio);
		return true;
	}
	struct nearest nearest = { .wanted = name };

	vec_each (other, known)
		nearest_offer(&nearest, other->name);
	if (nearest.best)
		return error_usage(err, "there is no ratio '%s'; did you mean %s?", name,
				   nearest.best);
	return error_usage(
		err,
		"there is no ratio '%s'; define it as %s=FORMULA, or see 'samptop list ratios'",
		name, name);
}

struct query extra_ratios_query(struct extra_ratios *ratios, const struct options *options,
				struct span span)
{
	struct query query = options_query(options, span);

	query.ratios = &ratios->wanted;
	query.optional_ratios = registry_ratios(ratios->registry);
	return query;
}
