/* Cgroups, known by their paths within a hierarchy, such as /system.slice/cron.service. */
#pragma once

#include "samptop/os/procfs.h"

/* Whether `path` is `ancestor` or lies below it. */
bool cgroup_contains(const char *ancestor, const char *path);
/* A task's cgroup for the caller to free: "" if it has none, and NULL if the task is gone. With
 * cgroup v1 a task has one in each hierarchy; one within `wanted`, which may be NULL, comes first.
 */
char *cgroup_of_task(struct proc_task task, const char *wanted);
/* The path of a cgroup that is given as its folder or as its path, for the caller to free. NULL
 * if no mounted hierarchy has it. */
char *cgroup_find(const char *proc, const char *given);
