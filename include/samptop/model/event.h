/* An event: its names, what its samples mean, and how to ask the kernel for it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These values are saved in results. */
enum event_flag {
	/* Takes a PMU counter, so it goes into a set. */
	EVENT_HARDWARE = 1 << 0,
	/* Counts nanoseconds: cpu-clock, task-clock. */
	EVENT_TIMER = 1 << 1,
	/* Counts nothing without the right to sample the kernel. */
	EVENT_KERNEL_ONLY = 1 << 2,
	/* Its kernel address says nothing, so samples always go to the user function: context
	 * switches, migrations, tracepoints. */
	EVENT_CHARGES_CALLER = 1 << 3,
	/* Collected only to tell time beside `cycles`; views leave it out unless it is named. */
	EVENT_AUXILIARY = 1 << 4,
	/* A hardware event whose samples name the very instruction that caused them. Those of any
	 * other land some way after it: they skid. */
	EVENT_PRECISE = 1 << 5,
	/* Its samples do not add up to what its counters counted. */
	EVENT_MISSAMPLED = 1 << 6,
	/* It is known to skid. A result may say neither this nor EVENT_PRECISE. */
	EVENT_SKIDS = 1 << 7,
	/* It was found to count nothing or to take no samples, on some CPUs or all. */
	EVENT_DEAD = 1 << 8,
	/* `wait` or `wall`, which count nanoseconds and come from polls: see model/waits.h. */
	EVENT_WAIT = 1 << 9,
	/* Nothing tells for how long it had a counter, so its coverage is unknown. */
	EVENT_MAY_ROTATE = 1 << 12,
	/* Some of its samples are of the idle task. */
	EVENT_WITH_IDLE = 1 << 13,
};

enum { EVENT_MAX_ENCODINGS = 4, PMU_NAME_SIZE = 32 };

/* The fields of perf_event_attr that select an event. */
struct event_encoding {
	/* Empty for every CPU. Where cores differ, the PMU's folder under
	 * /sys/bus/event_source/devices, whose `cpus` file says where this encoding holds. */
	char pmu[PMU_NAME_SIZE];
	uint32_t type;
	uint64_t config, config1, config2;
};

struct event {
	/* As the user or the group spelled it, less `:sa=`. Safe text. */
	char *name;
	unsigned flags;
	/* Why its numbers are unknown, on some CPUs or all; or NULL. Safe text that reads
	 * on from the name: "opens, but never counts". */
	char *problem;

	/* The rest serves the sampler, and is not saved. */
	uint64_t fixed_sav; /* 0: calibrate */
	bool exclude_user, exclude_kernel;
	/* Also counts while a virtual machine runs. */
	bool with_guests;
	/* perf_event_attr's precise_ip; and whether 2 or more make it EVENT_PRECISE. */
	uint8_t precise;
	bool can_be_precise;
	/* Any load with branches and cache misses causes it, so a count of 0 is a fault. */
	bool common;
	/* 0: it does not open here, so its numbers are unknown. */
	unsigned encoding_count;
	struct event_encoding encodings[EVENT_MAX_ENCODINGS];
};

/* The generic name behind an alias in any letter case (`Clockticks`, `faults`), else `name`. */
const char *event_unalias(const char *name);
/* Whether two names mean one event: aliases, letter case, and `.` for `:` make no difference. */
bool event_same_name(const char *a, const char *b);
/* Whether `name` is `cycles:p` or the like and `wanted` is `cycles`, for which it then serves. */
bool event_stands_in_for(const char *name, const char *wanted);

/* One line of `list events` and of the event picker. */
struct catalog_entry {
	char *name;
	char *source; /* generic, software, tracepoint, or a PMU's name */
	char *description;
	/* NULL if it opens here; else why not, in a few words. */
	char *problem;
};

struct catalog {
	struct catalog_entry *items;
	size_t count, capacity;
};

void catalog_deinit(struct catalog *catalog);
