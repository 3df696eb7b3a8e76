/* The commands that show the library of events, groups and ratios. They print to stdout. */
#pragma once

#include "samptop/base/error.h"

/* `config` and `pattern` may be NULL. `names_only` prints bare names, for shell completion. */
bool list_events(const char *config, const char *pattern, bool names_only, struct error *err);
bool list_groups(const char *config, const char *pattern, bool names_only, struct error *err);
bool list_ratios(const char *config, const char *pattern, bool names_only, struct error *err);
bool doctor_report(const char *config, struct error *err);
