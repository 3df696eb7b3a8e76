/* The threads that are polled, in queues by how often they deserve a look. For one thread at a
 * time. */
#pragma once

#include <sys/queue.h>

#include "thread_watch.h"

enum roster_rank {
	/* Not looked at yet. */
	ROSTER_NEW,
	/* It has run lately, and is in every round. */
	ROSTER_ACTIVE,
	/* These take turns. */
	ROSTER_DORMANT,
	ROSTER_RANKS,
};

struct roster_entry {
	uint32_t tid, pid;
	enum roster_rank rank;
	TAILQ_ENTRY(roster_entry) link;
	/* NULL before the first look, and after one that hung. */
	struct thread_watch *watch;
	/* Its birth, if we saw that; and the last look that found that it had run. */
	uint64_t born_ns, ran_ns;
	/* The descriptors that it may keep. */
	unsigned files;
};

TAILQ_HEAD(roster_queue, roster_entry);

/* A process that has lately started a thread. */
struct thread_starter {
	uint32_t pid;
	uint64_t started_ns;
};

enum { ROSTER_STARTERS = 8 };

struct roster {
	const char *proc;
	void *by_tid;
	struct roster_queue queues[ROSTER_RANKS];
	size_t counts[ROSTER_RANKS];
	uint64_t files_left;

	/* For finding new tasks. */
	int loadavg_fd;
	uint32_t last_id;
	uint64_t searched_ns;
	double misses_left;
	struct thread_starter starters[ROSTER_STARTERS];
};

void roster_init(struct roster *roster, const char *proc, uint64_t max_files, uint64_t now_ns);
void roster_deinit(struct roster *roster);

/* NULL if it has no such thread. */
struct roster_entry *roster_find(const struct roster *roster, uint32_t tid);
struct roster_entry *roster_add(struct roster *roster, uint32_t pid, uint32_t tid);
void roster_remove(struct roster *roster, struct roster_entry *entry);
/* Puts it last in a queue, and settles how many descriptors it may keep. */
void roster_move(struct roster *roster, struct roster_entry *entry, enum roster_rank rank);
/* Adds the threads and children that its processes have got since the last search. Where the
 * machine makes too many tasks to ask about each, it finds only the threads of starters. */
void roster_search(struct roster *roster, uint64_t now_ns);
