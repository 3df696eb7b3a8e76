/* Findings on locks: who waits where, and who holds it, doing what. */
#include <string.h>

#include "rules.h"
#include "samptop/base/clock.h"

/* A deadlock never ends, so it matters however late in the span it began. */
#define LEAST_DEADLOCK_NS (50 * NS_PER_MS)

enum { MOST_LINKS_TOLD = 3 };

static bool is_lock_wait(const struct time_site *site)
{
	return site_waits_for(site, WAIT_LOCK);
}

static bool is_deadlocked(const struct time_site *site)
{
	return site->detail_flags & DETAIL_DEADLOCK;
}

static bool has_holder_state(const struct time_site *site)
{
	return site->texts[SITE_HOLDER_STATE];
}

/* Returns the holder's state, if it has mostly one. */
static const char *say_holder(struct draft *draft)
{
	AUTO(site_set_deinit)
	struct site_set known = site_set_select(draft->sites, SITE_BLOCKED, has_holder_state);
	AUTO(site_sets_deinit)
	struct site_sets states = site_set_split(&known, SITE_BIT(SITE_HOLDER_STATE));
	const char *holder = site_set_mostly(draft->sites, SITE_HOLDER);
	double time = draft->sites->time.estimate;

	if (holder && holder != site_set_top(draft->sites, SITE_THREAD).text)
		draft_say(draft, " held by %s", holder);
	else
		holder = NULL;
	if (!states.count || known.time.estimate < time / 4 ||
	    states.items[0].time.estimate <= known.time.estimate / 2)
		return NULL;
	const char *state = site_set_text(&states.items[0], SITE_HOLDER_STATE);
	const char *function = site_set_mostly(&states.items[0], SITE_HOLDER_FUNCTION);

	draft_say(draft, holder ? ", which " : ", whose holder ");
	draft_say(draft,
		  states.items[0].time.estimate < 0.9 * known.time.estimate ? "mostly " : "");
	if (strcmp(state, HOLDER_RUNNING) == 0)
		draft_say(draft, "runs");
	else if (strcmp(state, wait_reason_name(WAIT_SLEEP)) == 0)
		draft_say(draft, "sleeps");
	else
		draft_say(draft, "waits (%s)", state);
	draft_say_function(draft, " in ", function);
	return state;
}

static void tell_of_lock(struct inquiry *inquiry, const struct site_set *sites, struct whole whole)
{
	struct draft draft = draft_begin(inquiry, FINDING_LOCK, sites, whole);
	bool gil = text_matches(site_set_mostly(sites, SITE_CALLEE), "the GIL");
	bool file = text_matches(site_set_mostly(sites, SITE_CALL), "@(flock|fcntl)");

	draft_say_waiters(&draft);
	draft_say_place(&draft);
	draft_say(&draft, " for %s", gil ? "the GIL" : file ? "a file lock" : "a lock");
	const char *state = say_holder(&draft);

	draft_say_details(&draft);
	if (gil)
		draft_finish(&draft, "only one thread runs Python at a time, so use processes");
	else if (state && strcmp(state, HOLDER_RUNNING) != 0)
		draft_finish(&draft, "let go of the lock before that wait");
	else
		draft_finish(&draft, "hold it for less time, or split it into several");
}

static const struct time_site *find_link(const struct inquiry *inquiry,
					 const struct site_set *cycle, uint32_t tid)
{
	vec_each (site, cycle)
		if (site_thread(&inquiry->sites, *site)->tid == tid)
			return *site;
	return NULL;
}

static void say_link(struct draft *draft, const struct time_site *link)
{
	draft_say(draft, " waits");
	draft_say_function(draft, " in ", link->texts[SITE_FUNCTION]);
	draft_say_function(draft, " from ", link->texts[SITE_CALLER]);
	if (link->texts[SITE_LINE])
		draft_say(draft, " (%s)", link->texts[SITE_LINE]);
	draft_say(draft, " for a lock held by ");
}

static void say_thread(struct draft *draft, const char *name, uint32_t tid)
{
	if (name && name != draft->finding.process)
		draft_say(draft, "%s", name);
	else
		draft_say(draft, "thread %u", tid);
}

/* `cycle` has the deadlocked waits of all processes, since a cycle may pass through several. */
static void tell_of_deadlock(struct inquiry *inquiry, const struct site_set *stuck,
			     const struct site_set *cycle, const struct time_site *link)
{
	struct draft draft =
		draft_begin(inquiry, FINDING_DEADLOCK, stuck, whole_of_threads(inquiry, stuck));
	uint32_t first_tid = site_thread(&inquiry->sites, link)->tid;
	bool holds_it = link->holder_tid == first_tid;

	draft.finding.function = link->texts[SITE_FUNCTION];
	draft.finding.line = link->texts[SITE_LINE];
	draft.finding.evidence.row = link->texts[SITE_SYMBOL];
	draft_say(&draft, "deadlock: ");
	say_thread(&draft, link->texts[SITE_THREAD], first_tid);
	for (unsigned links = 0; link && links < MOST_LINKS_TOLD; links++) {
		draft_say(&draft, links ? ", which" : "");
		say_link(&draft, link);
		say_thread(&draft, link->texts[SITE_HOLDER], link->holder_tid);
		link = link->holder_tid == first_tid ? NULL
						     : find_link(inquiry, cycle, link->holder_tid);
	}
	draft_say(&draft, link ? " and so on, so " : ", so ");
	draft_say_waiters(&draft);
	draft_finish(&draft, holds_it ? "don't take a lock that the thread already has"
				      : "take these locks in one order everywhere");
}

/* The wait is that of a deadlock, or came just before it was found, or is for one of its locks. */
static bool is_stuck(const struct inquiry *inquiry, const struct site_set *cycle,
		     const struct time_site *site)
{
	const struct time_site *own =
		find_link(inquiry, cycle, site_thread(&inquiry->sites, site)->tid);

	if (own)
		return own->texts[SITE_FUNCTION] == site->texts[SITE_FUNCTION];
	const char *state = site->texts[SITE_HOLDER_STATE];

	return find_link(inquiry, cycle, site->holder_tid) &&
	       (!state || state == site->texts[SITE_REASON]);
}

void find_locks(struct inquiry *inquiry, const struct site_set *process)
{
	AUTO(site_set_deinit)
	struct site_set waits = site_set_select(process, SITE_BLOCKED, is_lock_wait);
	AUTO(site_set_deinit)
	struct site_set own = site_set_select(&waits, SITE_BLOCKED, is_deadlocked);
	AUTO(site_set_deinit) struct site_set cycle = { 0 }, stuck = { 0 }, others = { 0 };

	if (site_set_time(&own).low >= LEAST_DEADLOCK_NS)
		cycle = site_set_select(&inquiry->all, SITE_BLOCKED, is_deadlocked);
	vec_each (site, &waits)
		site_set_add(is_stuck(inquiry, &cycle, *site) ? &stuck : &others, *site);
	if (stuck.count)
		tell_of_deadlock(inquiry, &stuck, &cycle, own.items[0]);
	inquiry_each_function(inquiry, &others, NULL, tell_of_lock);
}
