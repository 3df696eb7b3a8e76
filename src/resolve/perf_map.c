/* Reads a perf map, and follows it as it grows.
 *
 * Only the addresses are kept in memory. Names are read from the file for the few that are hit. */
#include "perf_map.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "range_tree.h"
#include "samptop/base/clock.h"
#include "samptop/base/hash_index.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"
#include "samptop/model/names.h"

enum {
	MAX_FILE_MIB = 256,
	MAX_ENTRIES = 500000,
	/* The rest of a longer line is ignored. */
	MAX_LINE = 4096,
	CHUNK_SIZE = 64 * 1024,
	FINGERPRINT_SIZE = 512,
};

#define CHECK_GROWTH_NS (10 * NS_PER_MS)
#define CHECK_PATH_NS (250 * NS_PER_MS)
#define IDLE_NS (120 * NS_PER_S)

/* What is left of an entry after later ones have covered parts of it. */
struct perf_map_entry {
	struct address_range range;
	uint32_t line_offset;
	bool hit;
};

struct perf_map {
	struct task_source *source;
	int fd;
	/* NULL unless the file is in use; and else why there are no names, and how to get some. */
	char *path, *advice;
	struct stat info;
	struct range_tree entries;
	bool too_large;

	/* How far the file is read, whether that is inside a line that is too long, and a hash of
	 * the bytes before that place, by which a rewritten file is told from one that grew. */
	off_t consumed;
	bool in_long_line;
	uint32_t fingerprint;

	/* Growth changes the version only if it covers an entry that was hit, or follows a miss. */
	uint32_t version;
	bool missed;
	uint64_t growth_check_due_ns, path_check_due_ns;
	/* Holds the name of the latest answer. */
	char line[MAX_LINE + 1];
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

static void put_entry(struct perf_map *map, struct address_range range, uint32_t line_offset)
{
	range_tree_put(&map->entries, &(struct perf_map_entry){ range, line_offset },
		       sizeof(struct perf_map_entry));
}

static void add_entry(struct perf_map *map, struct address_range range, uint32_t line_offset)
{
	for (struct perf_map_entry *old; (old = range_tree_take(&map->entries, range)); free(old)) {
		map->version += old->hit;
		put_entry(map, (struct address_range){ old->range.start, range.start },
			  old->line_offset);
		put_entry(map, (struct address_range){ range.end, old->range.end },
			  old->line_offset);
	}
	put_entry(map, range, line_offset);
}

static void clear(struct perf_map *map)
{
	range_tree_clear(&map->entries, free);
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
static char *parse_line(char *line, struct address_range *range)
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
		uint32_t line_offset = (uint32_t)((size_t)map->consumed + done);
		struct address_range range;

		if (!newline && size - done < MAX_LINE)
			return done;
		done = newline ? (size_t)(newline - chunk) + 1 : size;
		chunk[done - 1] = '\0';
		if (!map->in_long_line && parse_line(line, &range))
			add_entry(map, range, line_offset);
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

	while (map->consumed < map->info.st_size && map->entries.count <= MAX_ENTRIES) {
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
	map->too_large |= map->entries.count > MAX_ENTRIES;
	if (map->too_large)
		clear(map);
	set_advice(map, !map->too_large ? NULL
					: str_format("%s is over the limit of %d MiB or %d entries",
						     map->path, MAX_FILE_MIB, MAX_ENTRIES));
}

/* Takes `fd` and `path`. */
static void use_file(struct perf_map *map, int fd, char *path)
{
	fd_cleanup(&map->fd);
	free(map->path);
	clear(map);
	map->fd = fd;
	map->path = path;
	map->info = (struct stat){ 0 };
	map->too_large = false;
}

static bool is_in_use(const struct perf_map *map, int fd)
{
	struct stat info;

	return map->fd >= 0 && fstat(fd, &info) == 0 && info.st_dev == map->info.st_dev &&
	       info.st_ino == map->info.st_ino;
}

/* Turns to the file that is at the path now. One that was deleted, or whose process is gone, still
 * holds. */
static void look_for_file(struct perf_map *map, struct task_id task, const char *program)
{
	struct perf_map_file file = map->source->ops->open_perf_map(map->source, task);

	if (file.fd >= 0 && !is_in_use(map, file.fd))
		use_file(map, file.fd, TAKE(file.path));
	else
		fd_cleanup(&file.fd);
	if (map->fd < 0)
		set_advice(map, file.refusal ? TAKE(file.refusal)
					     : advise_making_one(program, task.pid));
	free(file.path);
	free(file.refusal);
}

static uint64_t now(const struct perf_map *map)
{
	return map->source->ops->now_ns(map->source);
}

uint32_t perf_map_update(struct perf_map *map, struct task_id task, const char *program)
{
	uint64_t now_ns = now(map);

	if (now_ns < map->growth_check_due_ns)
		return map->version;
	if (now_ns >= map->path_check_due_ns) {
		look_for_file(map, task, program);
		map->path_check_due_ns = now_ns + CHECK_PATH_NS;
	}
	if (map->fd >= 0)
		follow(map);
	map->growth_check_due_ns = now(map) + CHECK_GROWTH_NS;
	return map->version;
}

bool perf_map_is_idle(const struct perf_map *map)
{
	return now(map) > map->growth_check_due_ns + IDLE_NS;
}

void perf_map_symbol(struct perf_map *map, uint64_t address, struct symbol *out)
{
	struct perf_map_entry *found = range_tree_find(&map->entries, address);
	ssize_t size = found ? pread(map->fd, map->line, MAX_LINE, found->line_offset) : 0;
	struct address_range range;

	map->line[size > 0 ? size : 0] = '\0';
	map->line[strcspn(map->line, "\n")] = '\0';
	const char *name = parse_line(map->line, &range);

	*out = (struct symbol){ { "[jit]", map->path, .advice = map->advice,
				  .flags = MODULE_JIT } };
	/* The file may have been rewritten since it was last checked. */
	if (found && name && address >= range.start && address < range.end) {
		found->hit = true;
		out->name = name;
		out->offset = address - range.start;
	} else {
		map->missed = out->unnamed = true;
		out->name = "[jit]";
	}
}

struct perf_map *perf_map_new(struct task_source *source)
{
	struct perf_map *map = mem_new(1, sizeof *map);

	map->source = source;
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
