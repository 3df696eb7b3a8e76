#include "jit_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "samptop/base/hash_index.h"
#include "samptop/base/mem.h"

enum { CHUNK_SIZE = 64 * 1024, FINGERPRINT_SIZE = 512 };

/* What is left of a record's code after later ones have covered parts of it. */
struct code_part {
	struct address_range range;
	uint64_t start, replaced_ns;
	/* Of the record that has the name. */
	uint32_t offset;
	bool moved, hit;
};

static void put_part(struct jit_file *file, struct code_part part, uint64_t start, uint64_t end)
{
	part.range = (struct address_range){ start, end };
	part.hit = false;
	range_tree_put(&file->entries, &part, sizeof part);
}

static void add_code(struct jit_file *file, const struct jit_record *record, uint32_t offset)
{
	struct address_range range = record->range;
	struct code_part added = { .start = range.start, .offset = offset, .moved = !record->name };

	if (added.moved) {
		const struct code_part *from = range_tree_find(&file->entries, record->moved_from);

		/* Offset 0 has no name in a file that tells of moves. */
		added.offset = from ? from->offset : 0;
	}
	for (struct code_part *old; (old = range_tree_take(&file->entries, range)); free(old)) {
		file->version += old->hit;
		added.replaced_ns = record->time_ns;
		put_part(file, *old, old->range.start, range.start);
		put_part(file, *old, range.end, old->range.end);
	}
	put_part(file, added, range.start, range.end);
}

static void clear(struct jit_file *file)
{
	range_tree_clear(&file->entries, free);
	file->edition += file->consumed > 0;
	file->consumed = 0;
	file->in_record = false;
	file->next_ns = UINT64_MAX;
	file->version++;
}

/* Takes the whole records of a chunk that begins at `consumed`. False if there was none. */
static bool consume(struct jit_file *file, char *chunk, size_t size, uint64_t until_ns,
		    uint64_t now_ns)
{
	size_t done = 0;

	while (done < size) {
		struct jit_record record;
		size_t length = file->parse(chunk + done, size - done, !file->consumed, &record);

		if (!length || (off_t)length > file->info.st_size - file->consumed)
			break;
		/* A time in the future is of another clock. */
		if (until_ns < record.time_ns && record.time_ns <= now_ns) {
			file->next_ns = record.time_ns;
			return false;
		}
		if (!file->in_record && record.range.start < record.range.end)
			add_code(file, &record, (uint32_t)file->consumed);
		file->in_record = record.continues;
		file->consumed += (off_t)length;
		done += length;
	}
	return done;
}

static uint32_t take_fingerprint(const struct jit_file *file)
{
	char bytes[FINGERPRINT_SIZE];
	off_t size = MIN(file->consumed, FINGERPRINT_SIZE);
	ssize_t got = pread(file->fd, bytes, (size_t)size, file->consumed - size);

	return hash_bytes(bytes, got > 0 ? (size_t)got : 0);
}

static void read_on(struct jit_file *file, uint64_t until_ns, uint64_t now_ns)
{
	AUTO_FREE char *chunk = mem_resize(NULL, CHUNK_SIZE, 1);
	ssize_t size;

	file->next_ns = UINT64_MAX;
	do
		size = pread(file->fd, chunk, CHUNK_SIZE, file->consumed);
	while (size > 0 && consume(file, chunk, (size_t)size, until_ns, now_ns) &&
	       file->entries.count <= JIT_FILE_MAX_ENTRIES);
	file->fingerprint = take_fingerprint(file);
	file->version += file->missed;
	file->missed = false;
}

void jit_file_follow(struct jit_file *file, uint64_t until_ns, uint64_t now_ns)
{
	struct stat old = file->info;

	if (file->fd < 0 || fstat(file->fd, &file->info) < 0)
		return;
	bool changed = file->info.st_size != old.st_size ||
		       memcmp(&file->info.st_mtim, &old.st_mtim, sizeof old.st_mtim) != 0;

	if ((!changed && until_ns < file->next_ns) ||
	    (file->too_large && file->info.st_size >= old.st_size))
		return;
	if (changed &&
	    (file->info.st_size <= old.st_size || take_fingerprint(file) != file->fingerprint))
		clear(file);
	file->too_large = file->info.st_size > (off_t)JIT_FILE_MAX_MIB << 20;
	if (!file->too_large)
		read_on(file, until_ns, now_ns);
	file->too_large |= file->entries.count > JIT_FILE_MAX_ENTRIES;
	if (file->too_large)
		clear(file);
}

void jit_file_use(struct jit_file *file, int fd, char *path)
{
	struct stat info;

	if (file->fd >= 0 && fstat(fd, &info) == 0 && info.st_dev == file->info.st_dev &&
	    info.st_ino == file->info.st_ino) {
		close(fd);
		free(path);
		return;
	}
	jit_file_deinit(file);
	file->fd = fd;
	file->path = path;
	file->info = (struct stat){ 0 };
	file->too_large = false;
}

bool jit_file_find(struct jit_file *file, uint64_t address, char buffer[JIT_RECORD_HEAD],
		   struct jit_entry *out)
{
	struct code_part *part = range_tree_find(&file->entries, address);
	ssize_t size = part ? pread(file->fd, buffer, JIT_RECORD_HEAD, part->offset) : 0;
	struct jit_record record;

	/* The file may have been rewritten since it was last followed. */
	if (size <= 0 || !file->parse(buffer, (size_t)size, !part->offset, &record) ||
	    record.range.start >= record.range.end || !record.name ||
	    (!part->moved && record.range.start != part->start)) {
		file->missed = true;
		return false;
	}
	part->hit = true;
	*out = (struct jit_entry){ record.name, part->start, part->offset, part->replaced_ns };
	return true;
}

void jit_file_init(struct jit_file *file, jit_parser *parse)
{
	*file = (struct jit_file){ .parse = parse, .fd = -1, .next_ns = UINT64_MAX };
}

void jit_file_deinit(struct jit_file *file)
{
	fd_cleanup(&file->fd);
	free(TAKE(file->path));
	clear(file);
}
