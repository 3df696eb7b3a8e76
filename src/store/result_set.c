#include "samptop/store/result_set.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "members.h"
#include "reader.h"

/* Beside those being read, so many stay open: enough for a window across a boundary. */
enum { MOST_IDLE = 2 };
enum { MOST_WARNINGS = 5 };

struct open_member {
	struct member *member;
	struct result *result;
	unsigned readers;
};

struct result_set {
	struct timeline timeline;
	struct members members;
	struct span limit;
	VEC(int) fds;
	/* Why the last one that was left out could not be read. */
	struct error refusal;

	/* Of `open`, and of the members' warnings. */
	pthread_mutex_t lock;
	/* The most recently used last. */
	VEC(struct open_member) open;
};

/* Among many, it is no news that the last one is still being written. */
static void note_warning(const struct result_set *set, const struct open_member *entry)
{
	char *warning = set->members.count > 1 && result_is_growing(entry->result)
				? NULL
				: result_warning(entry->result);

	if (!warning)
		return;
	free(entry->member->warning);
	entry->member->warning = warning;
}

static struct open_member take_entry(struct result_set *set, struct open_member *entry)
{
	struct open_member taken = *entry, *last = &set->open.items[--set->open.count];

	memmove(entry, entry + 1, (size_t)(last - entry) * sizeof *entry);
	return taken;
}

static void close_idle(struct result_set *set, size_t most_left)
{
	size_t idle = 0;

	for (size_t i = set->open.count; i--;) {
		if (set->open.items[i].readers || ++idle <= most_left)
			continue;
		struct open_member entry = take_entry(set, &set->open.items[i]);

		note_warning(set, &entry);
		result_free(entry.result);
	}
}

/* A header's plan must outlast the file, and a query must know it beforehand. */
static void share_plans(const struct result_set *set, struct result *result)
{
	vec_each (plan, result_plans(result)) {
		struct plan *shared = *plan ? plan_pool_find(&set->members.plans, *plan) : NULL;

		plan_unref(*plan);
		*plan = shared ? plan_ref(shared) : NULL;
	}
}

/* NULL if it has gone since it was added, as the oldest of a rotating recorder's do. */
static struct result *open_member(const struct result_set *set, struct member *member)
{
	struct error err;
	struct result *result = result_open_unchecked(member->path, &err);

	if (result && member->run.start_unix_ns &&
	    result_timeline(result)->run.start_unix_ns != member->run.start_unix_ns) {
		error_set(&err, "%s was replaced after it had been opened", member->name);
		result_free(TAKE(result));
	}
	if (result)
		share_plans(set, result);
	else if (!member->warning)
		member->warning = str_format("%s. It is left out", err.text);
	return result;
}

static struct open_member *find_entry(struct result_set *set, const struct member *member)
{
	vec_each (entry, &set->open)
		if (entry->member == member)
			return entry;
	return NULL;
}

/* Unless it gives NULL, it needs release(). */
static struct timeline *acquire(struct result_set *set, struct member *member)
{
	pthread_mutex_lock(&set->lock);
	struct open_member *found = find_entry(set, member);

	if (!found)
		close_idle(set, MOST_IDLE - 1);
	struct open_member entry = found ? take_entry(set, found)
					 : (struct open_member){ member, open_member(set, member) };

	entry.readers++;
	if (entry.result)
		vec_push(&set->open, entry);
	pthread_mutex_unlock(&set->lock);
	return entry.result ? result_timeline(entry.result) : NULL;
}

static void release(struct result_set *set, const struct member *member)
{
	pthread_mutex_lock(&set->lock);
	find_entry(set, member)->readers--;
	pthread_mutex_unlock(&set->lock);
}

/* A member's part of a span; it may be empty. */
static struct span part_of(const struct result_set *set, const struct member *member,
			   struct span span)
{
	return member_is_repeated(member)
		       ? (struct span){ 0 }
		       : span_common(span_common(span, set->limit), member->span);
}

static struct span in_own_time(const struct member *member, struct span part)
{
	return (struct span){ part.from_ns - member->offset_ns, part.to_ns - member->offset_ns };
}

struct set_walk {
	interval_visitor *visit;
	void *context;
	const struct member *member;
	bool ended;
};

/* The reader has only just made the interval, so nobody else has seen it. */
static bool place_interval(void *context, struct interval *interval)
{
	struct set_walk *walk = context;
	const struct member *member = walk->member;

	interval->start_ns += member->offset_ns;
	interval->end_ns += member->offset_ns;
	interval->run = member->run_number;
	interval->host = member->host_number;
	walk->ended = member_counts(member, interval->start_ns, interval->end_ns) &&
		      !walk->visit(walk->context, interval);
	return !walk->ended;
}

static void each(struct timeline *timeline, struct span span, interval_visitor *visit,
		 void *context)
{
	struct result_set *set = (struct result_set *)timeline;
	struct set_walk walk = { visit, context };

	vec_each (member, &set->members) {
		struct span part = part_of(set, member, span);
		struct timeline *own =
			span_length(part) && !walk.ended ? acquire(set, member) : NULL;

		if (!own)
			continue;
		walk.member = member;
		own->ops->each(own, in_own_time(member, part), place_interval, &walk);
		release(set, member);
	}
}

static void place_headers(const struct member *member, struct interval_header_list *list,
			  size_t first)
{
	size_t end = list->count;

	list->count = first;
	for (size_t i = first; i < end; i++) {
		struct interval_header header = list->items[i];

		header.start_ns += member->offset_ns;
		header.end_ns += member->offset_ns;
		if (member_counts(member, header.start_ns, header.end_ns))
			list->items[list->count++] = header;
	}
}

static int compare_middles(const void *left, const void *right)
{
	const struct interval_header *a = left, *b = right;
	uint64_t a_ns = a->start_ns + a->end_ns, b_ns = b->start_ns + b->end_ns;

	return (a_ns > b_ns) - (a_ns < b_ns);
}

static void headers(struct timeline *timeline, struct span span, struct interval_header_list *out)
{
	struct result_set *set = (struct result_set *)timeline;
	size_t before = out->count;

	vec_each (member, &set->members) {
		struct span part = part_of(set, member, span);
		struct timeline *own = span_length(part) ? acquire(set, member) : NULL;
		size_t first = out->count;

		if (!own)
			continue;
		own->ops->headers(own, in_own_time(member, part), out);
		release(set, member);
		place_headers(member, out, first);
	}
	if (set->members.count > 1 && out->count > before)
		qsort(out->items + before, out->count - before, sizeof *out->items,
		      compare_middles);
}

static struct span extent(struct timeline *timeline)
{
	const struct result_set *set = (struct result_set *)timeline;

	return span_common(set->members.extent, set->limit);
}

static void plans(struct timeline *timeline, struct plan_list *out)
{
	vec_each (plan, &((struct result_set *)timeline)->members.plans.plans)
		vec_push(out, plan_ref(*plan));
}

struct result_set *result_set_new(void)
{
	struct result_set *set = mem_new(1, sizeof *set);

	set->limit = SPAN_ALL;
	pthread_mutex_init(&set->lock, NULL);
	return set;
}

void result_set_free(struct result_set *set)
{
	if (!set)
		return;
	close_idle(set, 0);
	vec_deinit(&set->open);
	members_deinit(&set->members);
	vec_each (fd, &set->fds)
		close(*fd);
	vec_deinit(&set->fds);
	pthread_mutex_destroy(&set->lock);
	free(set);
}

void result_set_add(struct result_set *set, const char *name, const char *path, int fd)
{
	struct error err;

	if (fd >= 0)
		vec_push(&set->fds, fd);
	if (!members_add(&set->members, name, path, &err))
		set->refusal = err;
}

/* One alone must have a sound interval, and stays open whatever becomes of its name. */
static bool open_only_member(struct result_set *set, struct error *err)
{
	struct member *member = set->members.items;
	struct result *result = result_open(member->path, err);

	if (!result)
		return false;
	struct timeline *own = result_timeline(result);

	member->span = span_common(member->span, own->ops->extent(own));
	share_plans(set, result);
	vec_push(&set->open, (struct open_member){ member, result });
	return true;
}

bool result_set_finish(struct result_set *set, struct error *err)
{
	static const struct timeline_ops ops = { extent, each, headers, plans };
	struct members *members = &set->members;

	if (!members->count)
		return error_set(err, "%s", set->refusal.text);
	if (members->count == 1 && !open_only_member(set, err))
		return false;
	members_arrange(members);
	set->timeline =
		(struct timeline){ &ops, members->run, members->runs.items, members->runs.count };
	return true;
}

struct timeline *result_set_timeline(struct result_set *set)
{
	return &set->timeline;
}

size_t result_set_count(const struct result_set *set)
{
	return set->members.count;
}

void result_set_limit(struct result_set *set, struct span span)
{
	set->limit = span;
}

uint64_t result_set_length(const struct result_set *set, struct span span)
{
	uint64_t length_ns = 0;

	vec_each (member, &set->members)
		length_ns += span_length(part_of(set, member, span));
	return length_ns;
}

const char *result_set_neighbour(const struct result_set *set, uint64_t time_ns, int step,
				 struct span *span)
{
	const char *name = NULL;

	vec_each (member, &set->members) {
		struct span part = part_of(set, member, SPAN_ALL);
		bool beyond = step > 0 ? part.from_ns > time_ns : part.to_ns <= time_ns;

		if (!span_length(part) || !beyond ||
		    (name &&
		     (step > 0 ? part.from_ns >= span->from_ns : part.to_ns <= span->to_ns)))
			continue;
		name = member->name;
		*span = part;
	}
	return name;
}

void result_set_warnings(struct result_set *set, struct strlist *out)
{
	AUTO(strlist_deinit) struct strlist all = { 0 };

	pthread_mutex_lock(&set->lock);
	vec_each (entry, &set->open)
		note_warning(set, entry);
	vec_each (member, &set->members)
		if (member->warning)
			strlist_add(&all, member->warning);
	pthread_mutex_unlock(&set->lock);
	strlist_extend(&all, &set->members.warnings);
	for (size_t i = 0; i < MIN(all.count, MOST_WARNINGS); i++)
		strlist_add(out, all.items[i]);
	if (all.count > MOST_WARNINGS)
		strlist_format(out, "and %zu more like these", all.count - MOST_WARNINGS);
	unlike_events_tell(&set->members.unlike, out);
}
