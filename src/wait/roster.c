#include "roster.h"

#include <fcntl.h>
#include <search.h>
#include <sys/param.h>

#include "samptop/base/clock.h"

enum { MAX_SEARCHED_IDS = 256 };
/* How many tasks that turn out to be other people's are asked about. */
enum { MISSES_PER_SECOND = 50, MAX_MISSES = 100 };
/* One that is gone costs less. */
#define GONE_MISS 0.1
/* For so long after a process has started a thread, it is expected to start more. */
#define STARTER_NS (2 * NS_PER_S)

static int compare_tids(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

void roster_init(struct roster *roster, const char *proc, uint64_t max_files, uint64_t now_ns)
{
	AUTO_FREE char *path = str_format("%s/loadavg", proc);

	*roster = (struct roster){ proc, .files_left = max_files, .searched_ns = now_ns,
				   .misses_left = MAX_MISSES };
	for (size_t i = 0; i < ROSTER_RANKS; i++)
		TAILQ_INIT(&roster->queues[i]);
	roster->loadavg_fd = open(path, O_RDONLY | O_CLOEXEC);
	roster->last_id = thread_state_last_id(roster->loadavg_fd);
}

static void entry_free(void *entry)
{
	thread_watch_free(((struct roster_entry *)entry)->watch);
	free(entry);
}

void roster_deinit(struct roster *roster)
{
	tdestroy(roster->by_tid, entry_free);
	fd_cleanup(&roster->loadavg_fd);
}

struct roster_entry *roster_find(const struct roster *roster, uint32_t tid)
{
	void *const *node = tfind(&tid, &roster->by_tid, compare_tids);

	return node ? *node : NULL;
}

static void enqueue(struct roster *roster, struct roster_entry *entry, enum roster_rank rank)
{
	static const unsigned wanted_files[] = { [ROSTER_ACTIVE] = 2, [ROSTER_DORMANT] = 1 };

	entry->rank = rank;
	entry->files = (unsigned)MIN(wanted_files[rank], roster->files_left);
	roster->files_left -= entry->files;
	roster->counts[rank]++;
	TAILQ_INSERT_TAIL(&roster->queues[rank], entry, link);
}

static void dequeue(struct roster *roster, struct roster_entry *entry)
{
	roster->files_left += entry->files;
	roster->counts[entry->rank]--;
	TAILQ_REMOVE(&roster->queues[entry->rank], entry, link);
}

struct roster_entry *roster_add(struct roster *roster, uint32_t pid, uint32_t tid)
{
	struct roster_entry *entry = mem_dup(&(struct roster_entry){ tid, pid }, 1, sizeof *entry);

	if (!tsearch(entry, &roster->by_tid, compare_tids))
		abort();
	enqueue(roster, entry, ROSTER_NEW);
	return entry;
}

void roster_remove(struct roster *roster, struct roster_entry *entry)
{
	dequeue(roster, entry);
	tdelete(entry, &roster->by_tid, compare_tids);
	entry_free(entry);
}

void roster_move(struct roster *roster, struct roster_entry *entry, enum roster_rank rank)
{
	dequeue(roster, entry);
	enqueue(roster, entry, rank);
}

/* It takes the place of the one that has been quiet for longest. */
static void note_starter(struct roster *roster, uint32_t pid, uint64_t now_ns)
{
	struct thread_starter *place = roster->starters;

	for (size_t i = 1; i < ROSTER_STARTERS && place->pid != pid; i++)
		if (roster->starters[i].pid == pid ||
		    roster->starters[i].started_ns < place->started_ns)
			place = &roster->starters[i];
	*place = (struct thread_starter){ pid, now_ns };
}

/* Counting from the middle of the time since the last search is right on average, also for tasks
 * so brief that most are never seen. */
static void add_newborn(struct roster *roster, uint32_t pid, uint32_t tid, uint64_t now_ns)
{
	roster_add(roster, pid, tid)->born_ns = now_ns - (now_ns - roster->searched_ns) / 2;
	if (pid != tid)
		note_starter(roster, pid, now_ns);
}

static void ask_about(struct roster *roster, uint32_t id, uint64_t now_ns)
{
	struct proc_status status;

	if (!procfs_status(proc_process(roster->proc, (pid_t)id), &status))
		roster->misses_left -= GONE_MISS;
	else if (!roster_find(roster, status.pid == id ? status.parent_pid : status.pid))
		roster->misses_left--;
	else
		add_newborn(roster, status.pid, id, now_ns);
}

/* Adds their threads with ids from the last search's up to `last`, which may have wrapped round. */
static void list_starters(struct roster *roster, uint32_t last, uint64_t now_ns)
{
	struct id_list tids = { 0 };

	for (size_t i = 0; i < ROSTER_STARTERS; i++) {
		struct thread_starter starter = roster->starters[i];

		if (!starter.pid || now_ns - starter.started_ns > STARTER_NS ||
		    !roster_find(roster, starter.pid))
			continue;
		tids.count = 0;
		procfs_list_threads(roster->proc, starter.pid, &tids);
		vec_each (tid, &tids)
			if (*tid - roster->last_id - 1 < last - roster->last_id &&
			    !roster_find(roster, *tid))
				add_newborn(roster, starter.pid, *tid, now_ns);
	}
	vec_deinit(&tids);
}

/* The kernel gives out ids in turn. */
void roster_search(struct roster *roster, uint64_t now_ns)
{
	uint32_t last = thread_state_last_id(roster->loadavg_fd);
	uint32_t count = MIN(last - roster->last_id, MIN(last, MAX_SEARCHED_IDS));
	double seconds = (double)(now_ns - roster->searched_ns) / NS_PER_S;

	roster->misses_left = MIN(roster->misses_left + MISSES_PER_SECOND * seconds, MAX_MISSES);
	for (uint32_t id = last - count + 1; id <= last && roster->misses_left > 0; id++)
		if (!roster_find(roster, id))
			ask_about(roster, id, now_ns);
	if (count < last - roster->last_id || roster->misses_left <= 0)
		list_starters(roster, last, now_ns);
	roster->last_id = last;
	roster->searched_ns = now_ns;
}
