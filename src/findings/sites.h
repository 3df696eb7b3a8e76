/* Sites: a span's time, added up by thread, by the user's own function, and by what the thread did
 * there. Findings are drawn from these. */
#pragma once

#include "code_owners.h"
#include "samptop/base/keyset.h"
#include "samptop/model/waits.h"

enum site_text {
	SITE_PROCESS,
	SITE_THREAD,
	/* The innermost frame with the best owner; the symbol that it is, or was inlined into; its
	 * module; `file:line` in it; and the next function of that owner further out. */
	SITE_FUNCTION,
	SITE_SYMBOL,
	SITE_MODULE,
	SITE_LINE,
	SITE_CALLER,
	/* What the function called there, and the innermost symbol outside the kernel. */
	SITE_CALLEE,
	SITE_LEAF,
	/* Why that symbol has no name. */
	SITE_ADVICE,
	/* The system call, or else what entered the kernel. */
	SITE_CALL,
	SITE_REASON,
	SITE_HOLDER,
	SITE_HOLDER_STATE,
	SITE_HOLDER_FUNCTION,
	SITE_TEXT_COUNT,
};

/* A bit each. */
enum site_activity {
	SITE_IN_USER = 1 << 0,
	SITE_IN_KERNEL = 1 << 1,
	SITE_NOT_SAMPLED = 1 << 2,
	SITE_BLOCKED = 1 << 3,
	SITE_QUEUED = 1 << 4,

	SITE_RUNNING = SITE_IN_USER | SITE_IN_KERNEL | SITE_NOT_SAMPLED,
	SITE_WAITING = SITE_BLOCKED | SITE_QUEUED,
};

struct time_site {
	/* NULL if unknown. Equal texts are the same pointer. */
	const char *texts[SITE_TEXT_COUNT];
	uint32_t thread; /* an index */
	uint32_t holder_tid;
	uint32_t detail_flags; /* less DETAIL_EXACT */
	uint8_t activity, owner;
	bool unnamed; /* the function is */
	bool in_main_thread;

	struct tally time;
	/* Polls that found that the thread had run since the one before. */
	double wakeups;
	double page_faults;
};

struct site_thread {
	/* The first two tell processes apart. */
	uint32_t pid, host, tid;
	uint32_t zero; /* in place of padding, since the key ends below */
	/* The last two as far as waits were collected. */
	double running_ns, queued_ns, wall_ns;
};

struct sites {
	struct keyset sites, threads;
	/* For its summary. */
	struct report *report;
	/* How long the intervals are together; of several hosts, the mean. */
	double span_ns;
	/* Where no timer was sampled, the event that stands for time; else NULL. */
	const char *untimed_event;
	/* The kernel could not be sampled. */
	bool user_only;
};

/* Their texts go into `texts`. Deinit them even after a failure. */
bool sites_init(struct sites *sites, struct timeline *timeline, const struct query *query,
		struct code_owners *owners, struct intern *texts, struct error *err);
void sites_deinit(struct sites *sites);

static inline const struct site_thread *site_thread(const struct sites *sites,
						    const struct time_site *site)
{
	return keyset_item(&sites->threads, site->thread);
}

bool site_waits_for(const struct time_site *site, enum wait_reason reason);
/* The table's copy; NULL for NULL or "". */
const char *keep_text(struct intern *texts, const char *text);
