/* The ratios to show beside those that a result was saved with. */
#pragma once

#include "options.h"

struct extra_ratios {
	/* Named with --ratio: a result that lacks their events is wrong usage. */
	struct ratio_list wanted;
	struct registry *registry;
	struct kernel kernel;
};

bool extra_ratios_init(struct extra_ratios *ratios, const struct options *options,
		       struct error *err);
void extra_ratios_deinit(struct extra_ratios *ratios);
/* `NAME=FORMULA`, or the name of a ratio in the registry. */
bool extra_ratios_add(struct extra_ratios *ratios, const char *definition, struct error *err);
/* The query of the VIEW options, with these ratios. */
struct query extra_ratios_query(struct extra_ratios *ratios, const struct options *options,
				struct span span);
