#include "site_set.h"

#include "samptop/estimate/bounds.h"

struct split_key {
	const char *texts[SITE_TEXT_COUNT];
	uint64_t thread;
};

void site_set_add(struct site_set *set, const struct time_site *site)
{
	vec_push(set, site);
	tally_add(&set->time, &site->time, 1);
}

void site_set_extend(struct site_set *set, const struct site_set *more)
{
	vec_each (site, more)
		site_set_add(set, *site);
}

void site_set_deinit(struct site_set *set)
{
	vec_deinit(set);
}

void site_sets_deinit(struct site_sets *sets)
{
	vec_each (set, sets)
		site_set_deinit(set);
	vec_deinit(sets);
}

struct site_set site_set_all(const struct sites *sites)
{
	struct site_set all = { 0 };

	for (uint32_t i = 0; i < sites->sites.count; i++)
		site_set_add(&all, keyset_item(&sites->sites, i));
	return all;
}

struct site_set site_set_select(const struct site_set *set, unsigned activities,
				bool (*test)(const struct time_site *site))
{
	struct site_set chosen = { 0 };

	vec_each (site, set)
		if ((*site)->activity & activities && (!test || test(*site)))
			site_set_add(&chosen, *site);
	return chosen;
}

struct site_set site_set_with(const struct site_set *set, enum site_text which, const char *text)
{
	struct site_set chosen = { 0 };

	vec_each (site, set)
		if ((*site)->texts[which] == text)
			site_set_add(&chosen, *site);
	return chosen;
}

static int compare_sets(const void *one, const void *other)
{
	const struct site_set *a = one, *b = other;

	if (a->time.estimate != b->time.estimate)
		return a->time.estimate < b->time.estimate ? 1 : -1;
	return (a->items[0] > b->items[0]) - (a->items[0] < b->items[0]);
}

struct site_sets site_set_split(const struct site_set *set, unsigned texts)
{
	struct site_sets parts = { 0 };
	AUTO(keyset_deinit) struct keyset keys;

	keyset_init(&keys, sizeof(struct split_key), sizeof(struct split_key));
	vec_each (site, set) {
		struct split_key key = { .thread = texts & SITE_EACH_THREAD ? (*site)->thread : 0 };

		for (unsigned text = 0; text < SITE_TEXT_COUNT; text++)
			key.texts[text] = texts & SITE_BIT(text) ? (*site)->texts[text] : NULL;
		uint32_t index = keyset_add(&keys, &key, NULL);

		if (index == parts.count)
			vec_push(&parts, (struct site_set){ 0 });
		site_set_add(&parts.items[index], *site);
	}
	if (parts.count)
		qsort(parts.items, parts.count, sizeof *parts.items, compare_sets);
	return parts;
}

struct top_text site_set_top(const struct site_set *set, enum site_text text)
{
	AUTO(site_sets_deinit) struct site_sets parts = site_set_split(set, SITE_BIT(text));

	vec_each (part, &parts)
		if (site_set_text(part, text) && part->time.estimate > 0)
			return (struct top_text){ site_set_text(part, text),
						  part->time.estimate / set->time.estimate };
	return (struct top_text){ 0 };
}

const char *site_set_mostly(const struct site_set *set, enum site_text text)
{
	struct top_text top = site_set_top(set, text);

	return top.share > 0.5 ? top.text : NULL;
}

struct value site_set_time(const struct site_set *set)
{
	return row_total_estimate(
		&(struct row_total){ .known = true, .watched = true, .tally = set->time }, true);
}

struct thread_sums site_set_threads(const struct site_set *set, const struct sites *sites)
{
	AUTO(keyset_deinit) struct keyset threads, pids;
	struct thread_sums sums = { 0 };

	keyset_init(&threads, sizeof(uint32_t), sizeof(uint32_t));
	keyset_init(&pids, offsetof(struct site_thread, tid), offsetof(struct site_thread, tid));
	vec_each (site, set) {
		const struct site_thread *thread = site_thread(sites, *site);
		bool added;

		keyset_add(&threads, &(*site)->thread, &added);
		if (!added)
			continue;
		keyset_add(&pids, thread, NULL);
		sums.running_ns += thread->running_ns;
		sums.queued_ns += thread->queued_ns;
		sums.wall_ns += thread->wall_ns;
	}
	sums.threads = threads.count;
	sums.processes = pids.count;
	return sums;
}
