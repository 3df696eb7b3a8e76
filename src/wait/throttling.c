#include "samptop/wait/throttling.h"

#include <string.h>

#include "samptop/base/mem.h"

enum { UNUSED_INTERVALS = 30 };
/* Each takes a read of /proc. */
enum { MAX_PROCESSES = 256 };

struct throttled_process {
	uint32_t pid;
	uint64_t throttled_ns;
};

void throttling_init(struct throttling *throttling, const char *proc)
{
	*throttling = (struct throttling){ proc };
	keyset_init(&throttling->processes, sizeof(uint32_t), sizeof(struct throttled_process));
}

static void watched_limit_deinit(struct watched_limit *watched)
{
	free(watched->cgroup);
	cpu_limit_deinit(&watched->limit);
}

void throttling_deinit(struct throttling *throttling)
{
	vec_each (watched, &throttling->limits)
		watched_limit_deinit(watched);
	vec_deinit(&throttling->limits);
	keyset_deinit(&throttling->processes);
}

void throttling_end_interval(struct throttling *throttling)
{
	size_t kept = 0;

	throttling->interval++;
	keyset_clear(&throttling->processes);
	vec_each (watched, &throttling->limits) {
		if (throttling->interval - watched->used_at > UNUSED_INTERVALS) {
			watched_limit_deinit(watched);
			continue;
		}
		watched->throttled_ns = cpu_limit_read(&watched->limit);
		throttling->limits.items[kept++] = *watched;
	}
	throttling->limits.count = kept;
}

static uint64_t ask_cgroup(struct throttling *throttling, struct proc_task task)
{
	AUTO_FREE char *cgroup = cpu_limit_cgroup(task);

	if (!cgroup)
		return 0;
	vec_each (watched, &throttling->limits) {
		if (strcmp(watched->cgroup, cgroup) == 0) {
			watched->used_at = throttling->interval;
			return watched->throttled_ns;
		}
	}
	struct watched_limit added = { TAKE(cgroup), .used_at = throttling->interval };

	cpu_limit_init(&added.limit, task);
	vec_push(&throttling->limits, added);
	return 0;
}

uint64_t throttling_of(struct throttling *throttling, uint32_t pid, uint32_t tid)
{
	bool added;
	uint32_t index = keyset_add(&throttling->processes, &pid, &added);
	struct throttled_process *process = keyset_item(&throttling->processes, index);

	if (added && index < MAX_PROCESSES)
		process->throttled_ns =
			ask_cgroup(throttling, (struct proc_task){ throttling->proc, pid, tid });
	return process->throttled_ns;
}
