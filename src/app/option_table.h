/* Every option: its names, where it applies, its help, and how its value is read. One entry serves
 * parsing, --help, completion and the manual's test. */
#pragma once

#include "options.h"

enum option_section { SECTION_GENERAL, SECTION_COLLECT, SECTION_RECORD, SECTION_VIEW };

struct option_spec {
	/* With their usual dashes; either may be NULL. `short_name` must be typed whole, `name` may
	 * be cut short. */
	const char *short_name, *name;
	const char *argument; /* NULL for a flag */
	enum option_section section;
	unsigned modes;
	bool (*set)(struct options *options, const struct option_spec *option, const char *value,
		    struct error *err);
	/* For setters that serve several options: where the value goes, or what it is. */
	size_t detail;
	const char *help;
};

/* Ends with an entry that has no `set`. */
extern const struct option_spec option_table[];

static inline const char *option_spelling(const struct option_spec *option)
{
	return option->short_name ? option->short_name : option->name;
}
