/* The results of a set: what their ends tell, and where each lies on the common timeline. */
#pragma once

#include "plan_pool.h"
#include "samptop/base/intern.h"
#include "samptop/model/unlike_events.h"

struct member {
	const char *name, *path;
	/* Its strings are the list's. */
	struct run_info run;
	/* As in struct interval. */
	uint32_t run_number, host_number;
	/* On the common timeline: its run's time 0, and its extent. */
	uint64_t offset_ns;
	struct span span;
	/* Where other members have watched the same tasks. */
	VEC(struct span) repeated;
	/* The last one on its damage, or NULL. */
	char *warning;
};

/* Zeroed, it is empty. */
struct members {
	struct member *items;
	size_t count, capacity;
	struct intern strings;
	struct plan_pool plans;
	struct unlike_events unlike;
	/* On what does not count. */
	struct strlist warnings;

	/* The rest is made by members_arrange(). */
	VEC(struct run_info) runs;
	/* Stands for all of them. Its strings are the list's. */
	struct run_info run;
	struct span extent;
};

/* Passes over a result whose recording has only just begun, with false but no warning. */
bool members_add(struct members *members, const char *name, const char *path, struct error *err);
/* Sorts them by host and then by time. There must be at least one. */
void members_arrange(struct members *members);
void members_deinit(struct members *members);

/* Whether the member's interval with these times counts. */
bool member_counts(const struct member *member, uint64_t start_ns, uint64_t end_ns);
/* Whether none of its intervals does. */
bool member_is_repeated(const struct member *member);
