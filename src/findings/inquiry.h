/* An inquiry: what the rules share while they look for findings. A rule chooses some sites, asks
 * whether they weigh enough, and writes its sentence. */
#pragma once

#include "site_set.h"

struct inquiry {
	struct timeline *timeline;
	const struct query *query;
	struct code_owners *owners;
	struct findings *findings;
	struct sites sites;
	struct site_set all;
	/* The time that one thread has. Without a timer, that of all threads stands in. */
	double span;
	/* How often the totals of calls were asked for. */
	unsigned call_passes;
};

/* Deinit it even after a failure. */
bool inquiry_init(struct inquiry *inquiry, struct findings *findings, struct timeline *timeline,
		  const struct query *query, struct code_owners *owners, struct error *err);
void inquiry_deinit(struct inquiry *inquiry);

/* What a finding's share is a share of. */
struct whole {
	double time;
	/* The same without, and with, the time for which its threads lacked a CPU. */
	double unqueued, elapsed;
};

/* All running time of some sites. */
struct whole whole_of_running(const struct site_set *sites);
/* All the time of the threads that have some sites. */
struct whole whole_of_threads(const struct inquiry *inquiry, const struct site_set *sites);
/* Whether the lower bound of a time clears the thresholds for a finding. */
bool inquiry_clears(const struct inquiry *inquiry, struct value time, struct whole whole);

/* From 0 to 1, its bounds too. */
struct value share_of(struct value time, double whole);

/* A finding whose sentence is being written. */
struct draft {
	struct inquiry *inquiry;
	const struct site_set *sites;
	struct finding finding;
	struct strbuf text;
	/* The symbol that the sentence has said its function is inlined in, or NULL. */
	const char *host;
};

/* Begins with the name of the sites' chief process. The function is that with most of their time,
 * and the evidence its row. */
struct draft draft_begin(struct inquiry *inquiry, enum finding_kind kind,
			 const struct site_set *sites, struct whole whole);
void draft_say(struct draft *draft, const char *format, ...) PRINTF_LIKE(2, 3);
/* `lead`, then a function's name, shortened if it is long. Nothing if that is NULL. */
void draft_say_function(struct draft *draft, const char *lead, const char *function);
/* "83%". */
void draft_say_share(struct draft *draft);
/* "83% of its running time". */
void draft_say_running_share(struct draft *draft);
/* "6 threads wait 83% of their time". */
void draft_say_waiters(struct draft *draft);
/* " in add_row". */
void draft_say_place(struct draft *draft);
/* " (4.9 s)". */
void draft_say_time(struct draft *draft);
/* " (4.9 s, at ingest.c:88, called from work)", as far as the sites agree. */
void draft_say_details(struct draft *draft);
/* Ends the sentence with what to try, and adds the finding. */
void draft_finish(struct draft *draft, const char *advice);

/* Gives `tell` each function's sites that clear the thresholds, and then the rest if together they
 * do. A NULL `whole` is that of each part's own threads. Returns the time that it gave. */
double inquiry_each_function(struct inquiry *inquiry, const struct site_set *sites,
			     const struct whole *whole,
			     void (*tell)(struct inquiry *, const struct site_set *, struct whole));
