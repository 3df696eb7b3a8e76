/* A timeline: a run's intervals in order, from live history or from a result file. */
#pragma once

#include "samptop/base/error.h"
#include "samptop/model/interval.h"

/* Where and when a run was made. Strings are safe text, and never NULL. */
struct run_info {
	uint64_t start_unix_ns; /* the wall clock at time 0; 0 if it is unknown */
	char *host, *kernel, *arch, *cpu_model;
	unsigned cpu_count;
	/* What was watched, in a few words: "" for the whole system, "pid 12", a command line. */
	char *scope;
	char *version; /* of samptop */
	/* Only some tasks could be sampled, so the machine's busy and idle time is unknown. */
	bool partial;
	/* Another program took the samples. Its `cpu_count` may be 0, for unknown. */
	bool imported;
	/* The samples do not say on which CPU they were taken, so cells have any. */
	bool cpus_unknown;
	/* Its tasks' users and command lines must not be saved. Not saved itself. */
	bool withholds_commands;
};

void run_info_copy(struct run_info *to, const struct run_info *from);
void run_info_deinit(struct run_info *run);

/* The wall clock at a time of the run; 0 if it is unknown. */
static inline uint64_t run_unix_ns(const struct run_info *run, uint64_t time_ns)
{
	return run->start_unix_ns ? run->start_unix_ns + time_ns : 0;
}

/* A part of a run, in time since it began. It holds the intervals whose middle is in
 * [from_ns, to_ns). */
struct span {
	uint64_t from_ns, to_ns;
};

#define SPAN_ALL ((struct span){ 0, UINT64_MAX })

static inline bool span_holds(struct span span, uint64_t start_ns, uint64_t end_ns)
{
	uint64_t middle_ns = start_ns + (end_ns - start_ns) / 2;

	return span.from_ns <= middle_ns && middle_ns < span.to_ns;
}

/* What is known of an interval without unpacking it. */
struct interval_header {
	uint64_t start_ns, end_ns;
	uint64_t selected_ns; /* interval_selected_ns() */
	/* Lasts as long as the timeline. NULL if damage has lost it. */
	const struct plan *plan;
};

struct interval_header interval_header_of(const struct interval *interval);

struct interval_header_list {
	struct interval_header *items;
	size_t count, capacity;
};

/* Takes a reference to keep the interval. Returning false ends the walk. */
typedef bool interval_visitor(void *context, struct interval *interval);

struct timeline;

/* All are safe from any thread, also while the timeline grows. Only `each` unpacks anything, and
 * the others never wait for it. */
struct timeline_ops {
	/* From the oldest interval's start to the newest's end; zeros if there is none. */
	struct span (*extent)(struct timeline *timeline);
	/* Visits a span's intervals, oldest first. One that turns out damaged is passed over. */
	void (*each)(struct timeline *timeline, struct span span, interval_visitor *visit,
		     void *context);
	/* Appends the headers of a span's intervals, oldest first. */
	void (*headers)(struct timeline *timeline, struct span span,
			struct interval_header_list *out);
	/* Appends a reference to each plan of the whole timeline, oldest first. */
	void (*plans)(struct timeline *timeline, struct plan_list *out);
};

struct timeline {
	const struct timeline_ops *ops;
	struct run_info run;
};

/* A timeline that stands in for another, to watch or pace the walks over it. Only its `each` is its
 * own, which may cast `proxy` to a struct that begins with it. */
struct timeline_proxy {
	struct timeline timeline;
	struct timeline *inner;
	void (*each)(struct timeline_proxy *proxy, struct span span, interval_visitor *visit,
		     void *context);
};

void timeline_proxy_init(struct timeline_proxy *proxy, struct timeline *inner,
			 void (*each)(struct timeline_proxy *, struct span, interval_visitor *,
				      void *));
