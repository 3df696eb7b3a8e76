/* A made-up machine for the event registry: a cpuinfo, PMUs in sysfs, and a kernel that only
 * says which events open. */
#pragma once

#include "samptop/events/registry.h"

struct fake_sysfs {
	struct kernel kernel;
	char *root, *proc, *sys;
	struct rights rights;
	/* Hardware events open, and count, only if these say so. */
	bool has_pmu, counts;
	/* As Apple's driver, it refuses to count in guests. */
	bool needs_exclude_guest;
	unsigned max_precise;
	/* The low half of a hardware event's config that does not open, or 0. */
	uint32_t refused_config;
	unsigned opened, closed;

	struct registry *registry;
	struct plan *plan;
	struct error err;
};

/* For cmocka: root on a machine with no PMU. */
int fake_sysfs_setup(void **state);
int fake_sysfs_teardown(void **state);
#define fake_sysfs_test(test)                                                                      \
	cmocka_unit_test_setup_teardown(test, fake_sysfs_setup, fake_sysfs_teardown)

/* Each sets a CPU with a working PMU. */
void fake_sysfs_set_intel(struct fake_sysfs *fake, unsigned model);
/* CPUs 0 and 1 are cpu_core, of type 4; CPUs 2 and 3 are cpu_atom, of type 10. */
void fake_sysfs_set_hybrid(struct fake_sysfs *fake, unsigned model);
/* Moves CPU 3 of a hybrid to cpu_lowpower, of type 11. */
void fake_sysfs_add_low_power_core(struct fake_sysfs *fake);
void fake_sysfs_set_amd(struct fake_sysfs *fake, unsigned family, unsigned model);
/* A PMU of type 8 with the comma-separated aliases, numbered from 1. */
void fake_sysfs_set_arm(struct fake_sysfs *fake, unsigned part, unsigned revision,
			const char *aliases);
void fake_sysfs_set_smt(struct fake_sysfs *fake, bool active);
/* Comma-separated `subsystem/name`, numbered from 100. */
void fake_sysfs_mount_tracefs(struct fake_sysfs *fake, const char *tracepoints);

/* Starts a new registry, with this text as the user's config. False with `err` set. */
bool fake_sysfs_configure(struct fake_sysfs *fake, const char *config);
/* Plans comma-separated events and groups, and one ratio; any may be NULL. The plan lasts until
 * the next call. NULL with `err` set. */
const struct plan *fake_sysfs_plan(struct fake_sysfs *fake, const char *events, const char *groups,
				   const char *ratio);
/* Plans one event, which must work. */
const struct event *fake_sysfs_event(struct fake_sysfs *fake, const char *text);

/* These compare the names, joined by spaces. */
void assert_events(const struct plan *plan, const char *expected);
void assert_ratios(const struct plan *plan, const char *expected);
void assert_usable_groups(struct fake_sysfs *fake, const char *expected);
/* That the last call failed in this way. */
void assert_refused(const struct fake_sysfs *fake, enum error_kind kind, const char *message);
