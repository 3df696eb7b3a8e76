#include "members.h"

#include <string.h>
#include <sys/param.h>

#include "codec.h"
#include "reader.h"
#include "samptop/base/keyset.h"
#include "samptop/base/text.h"
#include "samptop/base/units.h"

/* Equal texts get the same pointer. */
static char *share_text(struct members *members, const char *text)
{
	return (char *)intern_text(&members->strings, intern_add(&members->strings, text));
}

static struct run_info share_run(struct members *members, struct run_info run)
{
	char **texts[] = { &run.host,      &run.kernel, &run.arch,
			   &run.cpu_model, &run.scope,  &run.version };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = share_text(members, *texts[i]);
	return run;
}

bool members_add(struct members *members, const char *name, const char *path, struct error *err)
{
	AUTO(frame_file_deinit) struct frame_file file;
	AUTO(index_deinit) struct result_index index = { 0 };

	if (frame_file_open(&file, path, err))
		index_scan_ending(&index, &file);
	if (!index.extent.to_ns || index.unknown_required) {
		/* The reader knows how to say why. */
		error_set(err, "%s had no samples yet; try again", name);
		result_free(result_open(path, err));
		if (!file_is_being_written(file.fd))
			strlist_format(&members->warnings, "%s. It is left out", err->text);
		return false;
	}
	struct member member = { share_text(members, name), share_text(members, path),
				 share_run(members, index.run), .span = index.extent };

	vec_each (plan, &index.plans)
		if (*plan)
			unlike_events_add(&members->unlike, plan_pool_add(&members->plans, *plan),
					  &member.run);
	vec_push(members, member);
	return true;
}

/* A run that does not know the clock, or gives one that cannot be, follows the others. */
static void place_on_clock(struct members *members)
{
	uint64_t origin_ns = 0, end_ns = 0;

	vec_each (member, members) {
		uint64_t *start_ns = &member->run.start_unix_ns;

		if (*start_ns > MAX_TIME_NS - member->span.to_ns)
			*start_ns = 0;
		if (*start_ns && (!origin_ns || *start_ns < origin_ns))
			origin_ns = *start_ns;
	}
	vec_each (member, members) {
		if (!member->run.start_unix_ns)
			continue;
		member->offset_ns = member->run.start_unix_ns - origin_ns;
		end_ns = MAX(end_ns, member->offset_ns + member->span.to_ns);
	}
	vec_each (member, members) {
		if (!member->run.start_unix_ns) {
			member->offset_ns = MIN(end_ns, MAX_TIME_NS - member->span.to_ns);
			end_ns = member->offset_ns + member->span.to_ns;
		}
		member->span.from_ns += member->offset_ns;
		member->span.to_ns += member->offset_ns;
	}
	members->run.start_unix_ns = origin_ns;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int by_host = strcmp(a->run.host, b->run.host);

	if (by_host)
		return by_host;
	if (a->span.from_ns != b->span.from_ns)
		return a->span.from_ns < b->span.from_ns ? -1 : 1;
	if (a->span.to_ns != b->span.to_ns)
		return a->span.to_ns > b->span.to_ns ? -1 : 1;
	return strverscmp(a->name, b->name);
}

/* The results of a run, such as rotated ones or snapshots, agree in their host and time 0. */
static void number_runs(struct members *members)
{
	AUTO(keyset_deinit) struct keyset known;

	keyset_init(&known, 2 * sizeof(uint64_t), 2 * sizeof(uint64_t));
	vec_each (member, members) {
		bool added;

		if (member > members->items)
			member->host_number =
				member[-1].host_number + (member->run.host != member[-1].run.host);
		member->run_number = keyset_add(
			&known, (uint64_t[]){ member->host_number, member->offset_ns }, &added);
		if (added)
			vec_push(&members->runs, member->run);
	}
}

/* Whether all that a member watched was also watched by `other`, while both ran. */
static bool is_covered_by(const struct member *member, const struct member *other)
{
	const struct run_info *run = &member->run;

	return member->run_number == other->run_number ||
	       (!*other->run.scope && !other->run.partial) ||
	       (run->scope == other->run.scope && !run_info_watches_command(run) &&
		run->partial >= other->run.partial);
}

static void settle_overlap(struct members *members, struct member *first, struct member *second)
{
	struct span both = span_common(first->span, second->span);
	struct member *loser = is_covered_by(second, first) ? second : first;

	if (loser == first && !is_covered_by(first, second))
		return;
	AUTO_FREE char *length = units_format_time(span_length(both));

	vec_push(&loser->repeated, both);
	strlist_format(&members->warnings,
		       "%s repeats %s that %s has of the same machine; that time counts once",
		       loser->name, length, (loser == first ? second : first)->name);
}

static void settle_overlaps(struct members *members)
{
	struct member *end = members->items + members->count;

	vec_each (first, members)
		for (struct member *second = first + 1;
		     second < end && second->host_number == first->host_number &&
		     second->span.from_ns < first->span.to_ns && !member_is_repeated(first);
		     second++)
			if (!member_is_repeated(second))
				settle_overlap(members, first, second);
}

static void sum_up(struct members *members)
{
	unsigned hosts = members->items[members->count - 1].host_number + 1;
	AUTO_FREE char *all_hosts = str_format("%u hosts", hosts);
	AUTO_FREE char *all_runs = str_format("%zu runs", members->runs.count);
	struct run_info run = members->items[0].run;

	run.start_unix_ns = members->run.start_unix_ns;
	members->extent = members->items[0].span;
	if (hosts > 1)
		run.host = share_text(members, all_hosts);
	vec_each (member, members) {
		if (member->run.scope != members->items[0].run.scope)
			run.scope = share_text(members, all_runs);
		if (member > members->items && member->host_number != member[-1].host_number)
			run.cpu_count += member->run.cpu_count;
		run.partial |= member->run.partial;
		run.imported |= member->run.imported;
		run.cpus_unknown |= member->run.cpus_unknown;
		members->extent = span_around(members->extent, member->span);
	}
	members->run = run;
}

void members_arrange(struct members *members)
{
	place_on_clock(members);
	qsort(members->items, members->count, sizeof *members->items, compare_members);
	number_runs(members);
	settle_overlaps(members);
	sum_up(members);
}

void members_deinit(struct members *members)
{
	vec_each (member, members) {
		vec_deinit(&member->repeated);
		free(member->warning);
	}
	vec_deinit(members);
	vec_deinit(&members->runs);
	strlist_deinit(&members->warnings);
	unlike_events_deinit(&members->unlike);
	plan_pool_deinit(&members->plans);
	intern_deinit(&members->strings);
}

bool member_counts(const struct member *member, uint64_t start_ns, uint64_t end_ns)
{
	vec_each (span, &member->repeated)
		if (start_ns < span->to_ns && span->from_ns < end_ns)
			return false;
	return true;
}

bool member_is_repeated(const struct member *member)
{
	vec_each (span, &member->repeated)
		if (span_equal(*span, member->span))
			return true;
	return false;
}
