/* Sets of sites: choosing them, splitting them, and what they add up to. */
#pragma once

#include "sites.h"

/* Zeroed, it is empty. */
struct site_set {
	const struct time_site **items;
	size_t count, capacity;
	struct tally time;
};

struct site_sets {
	struct site_set *items;
	size_t count, capacity;
};

void site_set_add(struct site_set *set, const struct time_site *site);
void site_set_extend(struct site_set *set, const struct site_set *more);
void site_set_deinit(struct site_set *set);
void site_sets_deinit(struct site_sets *sets);

struct site_set site_set_all(const struct sites *sites);
/* Those with one of these activities, for which `test` holds unless it is NULL. */
struct site_set site_set_select(const struct site_set *set, unsigned activities,
				bool (*test)(const struct time_site *site));

/* Those that have this text, which is one of the sites' own pointers. */
struct site_set site_set_with(const struct site_set *set, enum site_text which, const char *text);

/* Several texts are a mask. */
#define SITE_BIT(text) (1U << (text))
#define SITE_OWN_FUNCTION (SITE_BIT(SITE_FUNCTION) | SITE_BIT(SITE_MODULE))
/* Stands in a mask for the thread itself, not its name. */
#define SITE_EACH_THREAD SITE_BIT(SITE_TEXT_COUNT)

/* Into sets that agree in these texts, the one with most time first. */
struct site_sets site_set_split(const struct site_set *set, unsigned texts);

/* Of a set that is not empty, and agrees in that text. */
static inline const char *site_set_text(const struct site_set *set, enum site_text text)
{
	return set->items[0]->texts[text];
}

struct top_text {
	const char *text;
	double share; /* of the set's time */
};

/* The known text with most time; NULL if there is none. */
struct top_text site_set_top(const struct site_set *set, enum site_text text);
/* The same, if it has over half of the time. */
const char *site_set_mostly(const struct site_set *set, enum site_text text);
/* With its bounds. */
struct value site_set_time(const struct site_set *set);

/* The threads that have a site in a set, with all of their time. */
struct thread_sums {
	unsigned threads, processes;
	double running_ns, queued_ns, wall_ns;
};

struct thread_sums site_set_threads(const struct site_set *set, const struct sites *sites);
