/* A timeline: intervals in order, from live history, a result file or a set of results. */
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
/* Whether its scope is a command line. Two such runs have different tasks, however alike. */
bool run_info_watches_command(const struct run_info *run);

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

static inline uint64_t span_length(struct span span)
{
	return span.to_ns - span.from_ns;
}

static inline bool span_equal(struct span a, struct span b)
{
	return a.from_ns == b.from_ns && a.to_ns == b.to_ns;
}

/* What both hold, which may be of length 0; and the shortest span that holds both. */
struct span span_common(struct span a, struct span b);
struct span span_around(struct span a, struct span b);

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
	/* Visits a span's intervals, oldest first; those of several results by host, and then a
	 * result at a time. One that turns out damaged is passed over. */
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
	/* Where there are several runs, it stands for them all, and time 0 is the earliest one's.
	 */
	struct run_info run;
	/* Only a set of results lists them, by host. */
	const struct run_info *runs;
	size_t run_count;
};

static inline const struct run_info *timeline_run_of(const struct timeline *timeline,
						     const struct interval *interval)
{
	return interval->run < timeline->run_count ? &timeline->runs[interval->run]
						   : &timeline->run;
}

bool timeline_has_several_hosts(const struct timeline *timeline);

typedef void header_visitor(void *context, const struct interval_header *header);

/* Visits a span's headers, oldest first, without holding those of a long timeline all at once. */
void timeline_each_header(struct timeline *timeline, struct span span, header_visitor *visit,
			  void *context);
/* Appends a reference to each plan that a span's intervals have. */
void timeline_plans_in(struct timeline *timeline, struct span span, struct plan_list *out);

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
