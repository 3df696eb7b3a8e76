/* The registry of events, groups and ratios that this machine and this user know. For one thread.
 */
#pragma once

#include "samptop/base/error.h"
#include "samptop/events/definition_list.h"
#include "samptop/events/event_spec.h"
#include "samptop/events/pmu_state.h"
#include "samptop/model/plan.h"
#include "samptop/os/kernel.h"
#include "samptop/os/rights.h"

struct registry;

/* As `config`: the built-in definitions alone. */
#define REGISTRY_NO_CONFIG ""

/* Reads the built-in definitions, then `config` or, if that is NULL, the user's own file if there
 * is one. Opens no event yet, so that it also serves replay. */
struct registry *registry_new(struct kernel *kernel, const char *config, struct error *err);
void registry_free(struct registry *registry);
/* For AUTO. */
void registry_cleanup(struct registry **registry);
/* The path of the user's own file, which need not exist; NULL if the user has no home. */
char *registry_default_config(void);

/* What to collect: the reference, the timer, the events named or else the group `general`,
 * and the ratios that they allow. An unknown name is wrong usage. */
struct plan *registry_plan(struct registry *registry, const struct event_spec *spec,
			   const struct rights *rights, struct error *err);

/* The groups of which something works here, in the order of the Tab key. */
void registry_usable_groups(struct registry *registry, const struct rights *rights,
			    struct strlist *names);
/* The ratios that suit a result from any machine: for those that were saved before the user
 * defined one. */
const struct ratio_list *registry_ratios(struct registry *registry);
/* Appends those that hold for another machine's CPU, whose id is as `[cpu]` sections match it. A
 * name may come twice: the better formula last. */
void registry_cpu_ratios(struct registry *registry, const char *cpu_id, struct ratio_list *out);
/* The name of an event that the kernel defines for every CPU, or NULL. */
const char *registry_generic_name(uint32_t type, uint64_t config);
/* The events whose name or description holds `pattern` in any letter case; NULL for all. */
void registry_catalog(struct registry *registry, const struct rights *rights, const char *pattern,
		      struct catalog *out);

void registry_describe_groups(struct registry *registry, const struct rights *rights,
			      struct definition_list *out);
void registry_describe_ratios(struct registry *registry, const struct rights *rights,
			      struct definition_list *out);
void definition_list_deinit(struct definition_list *summaries);

/* What the registry has found out about this machine. */
struct machine_info {
	/* The CPU's own name, which may be empty; its id; the `[cpu]` sections that match it. */
	char *model, *id, *families;
	enum pmu_state pmu;
	/* The core PMUs in sysfs, comma separated. */
	char *pmu_names;
	/* What libpfm4 calls the CPU: empty if it does not know it, NULL if it cannot be loaded. */
	char *pfm_name;
	/* Where tracefs can be read; or NULL, and why not, with the remedy. */
	char *tracefs;
	struct error tracefs_problem;
};

void registry_machine_info(struct registry *registry, const struct rights *rights,
			   struct machine_info *out);
void machine_info_deinit(struct machine_info *info);
