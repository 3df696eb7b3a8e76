/* Finds a perf map, checks whose it is, and follows it as it grows.
 *
 * Only the addresses are kept in memory. Names are read from the file for the few that are hit. */
#include "perfmap.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/base/keyset.h"
#include "samptop/base/text.h"

enum {
	MAX_FILE_MIB = 256,
	MAX_RANGES = 500000,
	/* The rest of a longer line is ignored. */
	MAX_LINE = 4096,
	CHUNK_SIZE = 64 * 1024,
	FINGERPRINT_SIZE = 512,
};

#define CHECK_GROWTH_NS (10 * NS_PER_MS)
#define CHECK_PATH_NS (250 * NS_PER_MS)
#define IDLE_NS (120 * NS_PER_S)
/* For the coarse clocks of file times and start times. */
#define AGE_SLACK_NS NS_PER_S

/* What is left of an entry after later ones have covered parts of it. */
struct range {
	uint64_t start, end;
	uint32_t line_offset;
	bool hit;
};

struct perf_map {
	int fd;
	uint32_t inner_pid; /* 0 until it is read */
	char *path, *advice;
	struct stat info;
	void *ranges; /* a tsearch tree */
	size_t range_count;
	bool too_large;

	/* How far the file is read, whether that is inside a line that is too long, and a hash of
	 * the bytes before that place, by which a rewritten file is told from one that grew. */
	off_t consumed;
	bool in_long_line;
	uint32_t fingerprint;

	/* Growth changes the version only if it covers a range that was hit, or follows a miss. */
	uint32_t version;
	bool missed;
	uint64_t growth_checked_ns, path_checked_ns;
};

static const struct {
	const char *program, *remedy;
} remedies[] = {
	{ "node", "start node with --perf-basic-prof" },
	{ "python", "start Python 3.12 or later with -X perf" },
	{ "dotnet", "start it with DOTNET_PerfMapEnabled=1" },
	{ "beam", "start Erlang with +JPperf map" },
};

static char *advise_making_one(const char *program, uint32_t pid)
{
	if (strcmp(program, "java") == 0)
		return str_format("JIT code has no names: run jcmd %u Compiler.perfmap", pid);
	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++) {
		if (text_starts_with(program, remedies[i].program))
			return str_format("JIT code has no names: %s", remedies[i].remedy);
	}
	return str_dup("JIT code has no names without /tmp/perf-PID.map: start node with "
		       "--perf-basic-prof; for Java, run jcmd PID Compiler.perfmap");
}

/* Takes `advice`. */
static void set_advice(struct perf_map *map, char *advice)
{
	if (strcmp(advice ? advice : "", map->advice ? map->advice : "") != 0)
		map->version++;
	free(map->advice);
	map->advice = advice;
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static void put_range(struct perf_map *map, struct range range)
{
	if (range.start >= range.end)
		return;
	tsearch(mem_dup(&range, 1, sizeof range), &map->ranges, compare_ranges);
	map->range_count++;
}

static void add_range(struct perf_map *map, struct range added)
{
	for (struct range **found; (found = tfind(&added, &map->ranges, compare_ranges));) {
		AUTO_FREE struct range *old = *found;

		tdelete(old, &map->ranges, compare_ranges);
		map->range_count--;
		map->version += old->hit;
		put_range(map, (struct range){ old->start, added.start, old->line_offset });
		put_range(map, (struct range){ added.end, old->end, old->line_offset });
	}
	put_range(map, added);
}

static void clear(struct perf_map *map)
{
	tdestroy(TAKE(map->ranges), free);
	map->range_count = 0;
	map->consumed = 0;
	map->in_long_line = false;
	map->version++;
}

static bool take_hex(char **at, uint64_t *value)
{
	*at += strspn(*at, " \t");
	if (!isxdigit((unsigned char)**at))
		return false;
	*value = strtoull(*at, at, 16);
	return **at == ' ' || **at == '\t';
}

/* Returns the name, or NULL if the line is not an entry. */
static char *parse_line(char *line, struct range *range)
{
	uint64_t size;

	if (text_starts_with(line, "\xef\xbb\xbf"))
		line += 3;
	if (!take_hex(&line, &range->start) || !take_hex(&line, &size))
		return NULL;
	range->end = range->start + size;
	line = text_trim(line);
	return range->end > range->start && *line ? line : NULL;
}

/* Takes the whole lines of a chunk that begins at `consumed`, and returns their length. */
static size_t consume(struct perf_map *map, char *chunk, size_t size)
{
	size_t done = 0;

	for (;;) {
		char *line = chunk + done, *newline = memchr(line, '\n', size - done);
		struct range range = { .line_offset = (uint32_t)((size_t)map->consumed + done) };

		if (!newline && size - done < MAX_LINE)
			return done;
		done = newline ? (size_t)(newline - chunk) + 1 : size;
		chunk[done - 1] = '\0';
		if (!map->in_long_line && parse_line(line, &range))
			add_range(map, range);
		map->in_long_line = !newline;
	}
}

static uint32_t take_fingerprint(const struct perf_map *map)
{
	char bytes[FINGERPRINT_SIZE];
	off_t size = map->consumed < FINGERPRINT_SIZE ? map->consumed : FINGERPRINT_SIZE;
	ssize_t got = pread(map->fd, bytes, (size_t)size, map->consumed - size);

	return hash_bytes(bytes, got > 0 ? (size_t)got : 0);
}

static void read_new_lines(struct perf_map *map)
{
	AUTO_FREE char *chunk = mem_resize(NULL, CHUNK_SIZE, 1);

	while (map->consumed < map->info.st_size && map->range_count <= MAX_RANGES) {
		ssize_t size = pread(map->fd, chunk, CHUNK_SIZE, map->consumed);
		size_t used = size > 0 ? consume(map, chunk, (size_t)size) : 0;

		if (!used)
			break;
		map->consumed += (off_t)used;
	}
	map->fingerprint = take_fingerprint(map);
	map->version += map->missed;
	map->missed = false;
}

static void follow(struct perf_map *map)
{
	struct stat old = map->info;

	if (fstat(map->fd, &map->info) < 0 ||
	    (map->info.st_size == old.st_size &&
	     memcmp(&map->info.st_mtim, &old.st_mtim, sizeof old.st_mtim) == 0))
		return;
	if (map->too_large && map->info.st_size >= old.st_size)
		return;
	if (map->info.st_size <= old.st_size || take_fingerprint(map) != map->fingerprint)
		clear(map);
	map->too_large = map->info.st_size > (off_t)MAX_FILE_MIB << 20;
	if (!map->too_large)
		read_new_lines(map);
	map->too_large |= map->range_count > MAX_RANGES;
	if (map->too_large)
		clear(map);
	set_advice(map, !map->too_large ? NULL
					: str_format("%s is over the limit of %d MiB or %d entries",
						     map->path, MAX_FILE_MIB, MAX_RANGES));
}

/* Anyone can put a file in /tmp, and the process's owner can make it a link to a secret. Returns
 * NULL if the file is fit to be read. */
static const char *find_fault(const struct stat *info, const struct proc_status *owner,
			      uint64_t process_age_ns)
{
	uint64_t written_ns = (uint64_t)info->st_mtim.tv_sec * NS_PER_S + info->st_mtim.tv_nsec;
	bool own = info->st_uid == owner->effective_uid || info->st_uid == owner->real_uid;

	if (!S_ISREG(info->st_mode) || info->st_nlink > 1)
		return "it is a link, or not a regular file";
	if (!own && info->st_uid != 0)
		return "it belongs to neither the process's owner nor root";
	if (!own && !(info->st_mode & S_IROTH))
		return "the process's owner may not read it";
	if (written_ns + process_age_ns + AGE_SLACK_NS < clock_ns(CLOCK_REALTIME))
		return "it is older than the process";
	return NULL;
}

/* Pins the file without opening it or following a link. -1 with errno set. */
static int pin(struct proc_task task, const char *path)
{
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
	AUTO_CLOSE int root = procfs_open_root(task);
	AUTO_CLOSE int folder = root < 0 ? -1 : openat(root, "tmp", flags | O_DIRECTORY);

	return folder < 0 ? -1 : openat(folder, strrchr(path, '/') + 1, flags);
}

static void use_file(struct perf_map *map, int fd, const char *path)
{
	fd_cleanup(&map->fd);
	free(map->path);
	clear(map);
	map->fd = fd;
	map->path = str_dup(path);
	map->info = (struct stat){ 0 };
	map->too_large = false;
}

/* Opens the file that is at the path now, if that is another. Returns advice if there is none. */
static char *look_for_file(struct perf_map *map, struct proc_task task, const char *program)
{
	struct proc_status owner;
	struct proc_stat stat;
	struct stat info;

	if (!map->inner_pid && procfs_status(task, &owner))
		map->inner_pid = owner.inner_pid;
	if (!map->inner_pid)
		return advise_making_one(program, task.pid);
	AUTO_FREE char *path = str_format("/tmp/perf-%u.map", map->inner_pid);
	AUTO_CLOSE int pinned = pin(task, path);

	if (pinned < 0 && errno == ENOENT)
		return advise_making_one(program, task.pid);
	if (pinned < 0 || fstat(pinned, &info) < 0)
		return str_format("cannot look for %s: %s", path, strerror(errno));
	if (map->fd >= 0 && info.st_dev == map->info.st_dev && info.st_ino == map->info.st_ino)
		return NULL;
	if (!procfs_status(task, &owner) || !procfs_stat(task, &stat))
		return advise_making_one(program, task.pid);
	const char *fault = find_fault(&info, &owner, stat.age_ns);

	if (fault)
		return str_format("%s is ignored: %s", path, fault);
	AUTO_FREE char *link = str_format("/proc/self/fd/%d", pinned);
	int fd = file_open_regular(AT_FDCWD, link, NULL);

	if (fd < 0)
		return str_format("cannot read %s: %s", path, strerror(errno));
	use_file(map, fd, path);
	return NULL;
}

uint32_t perf_map_update(struct perf_map *map, struct proc_task task, const char *program)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);

	if (now_ns - map->growth_checked_ns < CHECK_GROWTH_NS)
		return map->version;
	if (now_ns - map->path_checked_ns >= CHECK_PATH_NS) {
		AUTO_FREE char *advice = look_for_file(map, task, program);

		/* A file that was deleted, or whose process is gone, still holds. */
		if (map->fd < 0)
			set_advice(map, TAKE(advice));
		map->path_checked_ns = now_ns;
	}
	if (map->fd >= 0)
		follow(map);
	map->growth_checked_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
	return map->version;
}

bool perf_map_is_idle(const struct perf_map *map)
{
	return clock_ns(CLOCK_MONOTONIC_COARSE) - map->growth_checked_ns > IDLE_NS;
}

static char *read_name(const struct perf_map *map, const struct range *range, uint64_t address,
		       uint64_t *start)
{
	struct range entry;
	char line[MAX_LINE + 1];
	ssize_t size = pread(map->fd, line, MAX_LINE, range->line_offset);

	if (size <= 0)
		return NULL;
	line[size] = '\0';
	line[strcspn(line, "\n")] = '\0';
	const char *name = parse_line(line, &entry);

	/* The file may have been rewritten since it was last checked. */
	if (!name || address < entry.start || address >= entry.end)
		return NULL;
	*start = entry.start;
	return str_dup(name);
}

char *perf_map_find(struct perf_map *map, uint64_t address, uint64_t *start)
{
	struct range **found =
		tfind(&(struct range){ address, address + 1 }, &map->ranges, compare_ranges);
	char *name = found ? read_name(map, *found, address, start) : NULL;

	if (name)
		(*found)->hit = true;
	else
		map->missed = true;
	return name;
}

const char *perf_map_path(const struct perf_map *map)
{
	return map->path;
}

const char *perf_map_advice(const struct perf_map *map)
{
	return map->advice;
}

struct perf_map *perf_map_new(void)
{
	struct perf_map *map = mem_new(1, sizeof *map);

	map->fd = -1;
	return map;
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	use_file(map, -1, NULL);
	free(map->advice);
	free(map);
}
