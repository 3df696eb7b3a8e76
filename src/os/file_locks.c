#include "samptop/os/file_locks.h"

#include <string.h>

#include "samptop/base/mem.h"

/* A line is `1: POSIX ADVISORY WRITE pid major:minor:inode start end`. Those of the requests that
 * it blocks follow, with `->` after the number. */
void file_locks_read(struct file_lock_waits *waits, const char *proc)
{
	AUTO_FREE char *path = str_format("%s/locks", proc), *line = NULL;
	AUTO_FCLOSE FILE *stream = fopen(path, "re");
	size_t capacity = 0;
	uint32_t holder = 0;

	waits->count = 0;
	while (stream && getline(&line, &capacity, stream) > 0) {
		char *arrow = strstr(line, "->"), *rest = arrow ? arrow : line, *word = NULL;

		for (int i = 0; i < 5; i++)
			word = strtok_r(i ? NULL : rest, " ", &rest);
		const char *file = strtok_r(NULL, " ", &rest);
		const char *inode = file ? strrchr(file, ':') : NULL;
		uint32_t pid = inode && *word != '-' ? (uint32_t)strtoul(word, NULL, 10) : 0;

		if (!arrow)
			holder = pid;
		else if (inode)
			vec_push(waits, (struct file_lock_wait){ strtoull(inode + 1, NULL, 10), pid,
								 holder });
	}
}

uint32_t file_locks_holder(const struct file_lock_waits *waits, uint32_t waiter, uint64_t inode)
{
	uint32_t holder = 0;

	vec_each (wait, waits) {
		bool matches = wait->waiter
				       ? wait->waiter == waiter && (!inode || wait->inode == inode)
				       : wait->inode == inode;

		if (!matches)
			continue;
		if (!wait->holder || (holder && holder != wait->holder))
			return 0;
		holder = wait->holder;
	}
	return holder;
}
