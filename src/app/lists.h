/* The lists that `samptop list` prints on stdout. `pattern` may be NULL. */
#pragma once

#include "options.h"

/* `config` may be NULL. `names_only` prints bare names, for shell completion. */
bool list_events(const char *config, const char *pattern, bool names_only, struct error *err);
bool list_groups(const char *config, const char *pattern, bool names_only, struct error *err);
bool list_ratios(const char *config, const char *pattern, bool names_only, struct error *err);

void list_results(const struct options *options, const char *pattern, struct error *err);
