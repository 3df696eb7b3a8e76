#include "task_filter.h"

#include <sys/param.h>

#include "samptop/base/mem.h"
#include "samptop/os/cgroup.h"

/* Where the cgroup only labels a task, it is read this often, and only for so many tasks in an
 * interval, so that a storm of short-lived children costs no read each. */
enum { LABEL_INTERVALS = 5, LABEL_READS_PER_INTERVAL = 32 };
/* Finding a task gone costs so many more, as the next ones are likely to be gone too. */
enum { MISS_READS = 3 };

void task_filter_begin_interval(struct task_filter *filter, uint32_t interval)
{
	filter->interval = interval;
	filter->reads_left = LABEL_READS_PER_INTERVAL;
}

static bool claim_read(struct task_filter *filter, const struct membership *membership)
{
	if (membership->read_at == filter->interval)
		return false;
	if (!membership->known || filter->target->by_user || filter->target->cgroup)
		return true;
	if (membership->read_at && filter->interval - membership->read_at < LABEL_INTERVALS)
		return false;
	if (!filter->reads_left)
		return false;
	filter->reads_left--;
	return true;
}

void task_filter_update(struct task_filter *filter, struct membership *membership,
			struct task_id task)
{
	const struct target *target = filter->target;
	struct task_source *source = filter->source;
	uid_t uid;

	if (!claim_read(filter, membership))
		return;
	membership->known = true;
	membership->read_at = filter->interval;
	if (target->by_user && source->ops->read_user(source, task, &uid))
		membership->user_matches = uid == target->uid;
	if (!source->ops->update_cgroup(source, task, target->cgroup, &membership->cgroup))
		filter->reads_left -= MIN(filter->reads_left, MISS_READS);
}

bool task_filter_accepts(const struct task_filter *filter, const struct membership *membership)
{
	const struct target *target = filter->target;

	return (!target->by_user || membership->user_matches) &&
	       (!target->cgroup ||
		(membership->cgroup && cgroup_contains(target->cgroup, membership->cgroup)));
}

struct membership membership_inherit(const struct membership *parent)
{
	struct membership child = *parent;

	child.cgroup = str_dup(parent->cgroup);
	child.read_at = 0;
	return child;
}
