#include "recorded_source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct recorded_source {
	struct task_source source;
	const struct recording *recording;
};

static const struct recording *recording_of(const struct task_source *source)
{
	return ((const struct recorded_source *)source)->recording;
}

/* All is read after the recording's end. */
static uint64_t now_ns(struct task_source *source)
{
	return recording_of(source)->last_ns;
}

static bool may_exist(struct task_source *source, struct task_id task)
{
	(void)source, (void)task;
	return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is the table's */
static bool read_name(struct task_source *source, struct task_id task, char name[TASK_NAME_SIZE])
{
	(void)source, (void)task, (void)name;
	return false;
}

static bool update_cgroup(struct task_source *source, struct task_id task, const char *wanted,
			  char **path)
{
	(void)source, (void)task, (void)wanted, (void)path;
	return false;
}

static bool is_same_folder(const char *path, const char *other)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* Our own /tmp has the maps of this machine's processes, whatever their pids. */
static bool find_jit_folder(struct task_source *source, const struct task_origin *origin,
			    bool infer, struct jit_folder *folder)
{
	const struct recording *recording = recording_of(source);
	const struct perf_event_attr *attr = &recording->events.list.items[0].attr;
	const char *symfs = recording->machine.symfs;
	const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
	AUTO_FREE char *tmp = symfs ? str_format("%s/tmp", symfs) : NULL;
	struct stat info;

	(void)infer;
	if (!tmp || is_same_folder(tmp, "/tmp") || stat(symfs, &info) < 0)
		return false;
	/* A jitdump's times are those of samples only on this clock. */
	bool same_clock = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;

	*folder = (struct jit_folder){
		.root = same_clock ? open(symfs, flags) : -1,
		.tmp = open(tmp, flags),
		.failure = ENOENT,
		.real_uid = info.st_uid,
		.effective_uid = geteuid(),
		.inner_pid = origin->task.pid,
	};
	return true;
}

struct task_source *recorded_source_new(const struct recording *recording)
{
	static const struct task_source_ops ops = {
		.now_ns = now_ns,
		.may_exist = may_exist,
		.read_name = read_name,
		.update_cgroup = update_cgroup,
		.find_jit_folder = find_jit_folder,
	};

	return mem_dup(&(struct recorded_source){ { &ops }, recording }, 1,
		       sizeof(struct recorded_source));
}
