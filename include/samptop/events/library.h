/* The library of events, groups and ratios that this machine and this user know. For one thread. */
#pragma once

#include "samptop/base/error.h"
#include "samptop/model/plan.h"
#include "samptop/os/kernel.h"
#include "samptop/os/rights.h"

struct library;

/* Reads the built-in definitions, then `config` or, if that is NULL, the user's own file if there
 * is one. Opens no event yet, so that it also serves replay. */
struct library *library_new(struct kernel *kernel, const char *config, struct error *err);
void library_free(struct library *library);

/* What the user asked for, an item each: `cycles:u:sa=100003`, `cache`, `NAME[=FORMULA]`. */
struct wishes {
	struct strlist events, groups, ratios;
};

/* What to collect: the reference, the timer, the events wished for or else the group `general`,
 * and the ratios that they allow. An unknown name is wrong usage. */
struct plan *library_plan(struct library *library, const struct wishes *wishes,
			  const struct rights *rights, struct error *err);

/* The groups that have something to offer here, in the order of the Tab key. */
void library_usable_groups(struct library *library, const struct rights *rights,
			   struct strlist *names);
/* Every ratio defined for any machine that does not depend on this one's CPU: for results that
 * were saved before the user defined it. */
const struct ratio_list *library_ratios(struct library *library);
/* The events whose name or description holds `pattern` in any letter case; NULL for all. */
void library_catalog(struct library *library, const struct rights *rights, const char *pattern,
		     struct catalog *out);
