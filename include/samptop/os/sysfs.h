/* What /sys says about PMUs. `sys` is "/sys", or a test's tree. Texts are the caller's to free. */
#pragma once

#include "samptop/base/strings.h"
#include "samptop/os/cpuset.h"

/* The folder that has a folder for each PMU. */
char *sysfs_pmus_folder(const char *sys);
/* Appends the paths below `folder` that match a glob pattern, sorted and without the folder. */
void sysfs_glob(const char *folder, const char *pattern, struct strlist *paths);
/* One of a PMU's files, such as `format/event`, trimmed; NULL if there is none. */
char *sysfs_pmu_read(const char *sys, const char *pmu, const char *file);
/* The number that stands for a PMU in perf_event_attr. */
bool sysfs_pmu_type(const char *sys, const char *pmu, uint32_t *type);
/* Appends the names of the cores' own PMUs: none, one, or one for each kind of core. */
void sysfs_core_pmus(const char *sys, struct strlist *names);
/* Whether threads share a core. */
bool sysfs_smt_is_active(const char *sys);
/* False if the PMU lists no CPUs, as the one of a machine whose cores are alike need not. */
bool sysfs_pmu_cpus(const char *sys, const char *pmu, struct cpuset *cpus);
