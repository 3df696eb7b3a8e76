#include "frame.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "samptop/base/file.h"
#include "samptop/base/gzip.h"
#include "samptop/store/result.h"

static const uint8_t file_magic[8] = { 0x89, 's', 'a', 'm', 'p', 't', 'o', 'p' };
/* Its first byte occurs in no UTF-8 text, so a name cannot pose as a frame. The version follows as
 * a digit, so that a file which has lost its preamble is not read as another version. */
static const uint8_t marker[3] = { 0xf5, 'S', 'T' };

enum {
	CHECKED_SIZE = FRAME_HEADER_SIZE - sizeof(uint32_t),
	/* Room for a body that does not compress. */
	MAX_COMPRESSED_BYTES = MAX_BODY_BYTES + (1 << 20),
	/* How far to look for a frame in a file that lacks the magic. */
	LOST_START_REACH = 1 << 20,
};

static void put_fixed(struct strbuf *out, uint64_t value, size_t size)
{
	uint8_t bytes[sizeof value];

	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(value >> 8 * i);
	strbuf_append(out, bytes, size);
}

static uint64_t get_fixed(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | bytes[size];
	return value;
}

static uint32_t checksum(const void *bytes, size_t size)
{
	return gzip_crc32(0, bytes, size);
}

void frame_put_preamble(struct strbuf *out)
{
	strbuf_append(out, file_magic, sizeof file_magic);
	put_fixed(out, FORMAT_VERSION, 4);
}

void frame_put(struct strbuf *out, struct compressor *compressor, const struct file_frame *frame,
	       const struct strbuf *body)
{
	size_t start = out->length, size = body ? compress_body(compressor, body) : 0;

	strbuf_append(out, marker, sizeof marker);
	put_fixed(out, '0' + frame->version, 1);
	put_fixed(out, frame->type, 2);
	put_fixed(out, frame->plan, 2);
	put_fixed(out, frame->segment, 4);
	put_fixed(out, size, 4);
	put_fixed(out, frame->header.start_ns, 8);
	put_fixed(out, frame->header.end_ns, 8);
	put_fixed(out, frame->header.selected_ns, 8);
	put_fixed(out, checksum(compressor->bytes, size), 4);
	put_fixed(out, checksum(out->data + start, CHECKED_SIZE), 4);
	strbuf_append(out, compressor->bytes, size);
}

static bool parse_header(const uint8_t *bytes, uint64_t offset, struct file_frame *frame)
{
	if (memcmp(bytes, marker, sizeof marker) != 0 ||
	    checksum(bytes, CHECKED_SIZE) != get_fixed(bytes + CHECKED_SIZE, 4))
		return false;
	*frame = (struct file_frame){
		.type = (uint16_t)get_fixed(bytes + 4, 2),
		.plan = (uint16_t)get_fixed(bytes + 6, 2),
		.segment = (uint32_t)get_fixed(bytes + 8, 4),
		.body_size = (uint32_t)get_fixed(bytes + 12, 4),
		.header = { get_fixed(bytes + 16, 8), get_fixed(bytes + 24, 8),
			    get_fixed(bytes + 32, 8) },
		.version = (uint8_t)(bytes[3] - '0'),
		.body_crc = (uint32_t)get_fixed(bytes + 40, 4),
		.offset = offset,
	};
	return frame->version >= 1 && frame->version <= FORMAT_VERSION &&
	       frame->body_size <= MAX_COMPRESSED_BYTES;
}

/* Puts one changed byte right. A CRC is linear: the difference between two of them is the changed
 * bits, carried through the register once for every byte up to the end. Running the register
 * backwards until only its low byte is set finds both the place and the bits. */
static bool repair(uint8_t *bytes, size_t size, uint32_t difference)
{
	const uint32_t polynomial = 0xedb88320;

	while (size--) {
		for (int bit = 0; bit < 8; bit++)
			difference = difference >> 31 ? (difference ^ polynomial) << 1 | 1
						      : difference << 1;
		if (difference <= UINT8_MAX) {
			bytes[size] ^= (uint8_t)difference;
			return true;
		}
	}
	return false;
}

static bool repair_header(uint8_t *bytes)
{
	uint8_t *saved = bytes + CHECKED_SIZE;
	uint32_t difference = checksum(bytes, CHECKED_SIZE) ^ (uint32_t)get_fixed(saved, 4);

	/* The changed byte may be one of the checksum's own. */
	for (size_t i = 0; i < sizeof difference; i++) {
		if (!(difference & ~(UINT32_C(0xff) << 8 * i))) {
			saved[i] ^= (uint8_t)(difference >> 8 * i);
			return true;
		}
	}
	return repair(bytes, CHECKED_SIZE, difference);
}

/* Not mapped, because the file may be cut while we read. Bytes that cannot be read are missing. */
static size_t read_at(const struct frame_file *file, uint64_t offset, void *bytes, size_t size)
{
	ssize_t got = TEMP_FAILURE_RETRY(pread(file->fd, bytes, size, (off_t)offset));

	return got < 0 ? 0 : (size_t)got;
}

void note_damage(struct frame_file *file, enum damage kind, uint64_t offset)
{
	uint64_t place = offset * DAMAGE_KIND_COUNT + kind;
	bool added;

	pthread_mutex_lock(&file->lock);
	keyset_add(&file->damaged_places, &place, &added);
	pthread_mutex_unlock(&file->lock);
	file->damage[kind] += added;
}

bool frame_file_is_damaged(const struct frame_file *file)
{
	for (size_t kind = 0; kind < DAMAGE_KIND_COUNT; kind++)
		if (file->damage[kind])
			return true;
	return false;
}

bool frame_at(struct frame_file *file, uint64_t offset, struct file_frame *frame)
{
	uint8_t bytes[FRAME_HEADER_SIZE];

	if (read_at(file, offset, bytes, sizeof bytes) != sizeof bytes)
		return false;
	if (parse_header(bytes, offset, frame))
		return true;
	if (!repair_header(bytes) || !parse_header(bytes, offset, frame))
		return false;
	note_damage(file, DAMAGE_REPAIRED, offset);
	return true;
}

/* Finds the first sound header that begins in [from, end). */
static bool search(const struct frame_file *file, uint64_t from, uint64_t end,
		   struct file_frame *frame)
{
	enum { STEP = 4096 };
	uint8_t chunk[STEP + FRAME_HEADER_SIZE - 1];

	for (; from < end; from += STEP) {
		size_t size = read_at(file, from, chunk, sizeof chunk);

		for (size_t at = 0; at + FRAME_HEADER_SIZE <= size && from + at < end; at++)
			if (chunk[at] == marker[0] && parse_header(chunk + at, from + at, frame))
				return true;
	}
	return false;
}

bool frame_next(struct frame_file *file, uint64_t *offset, uint64_t end, struct file_frame *frame)
{
	if (*offset + FRAME_HEADER_SIZE > end)
		return false;
	if (!frame_at(file, *offset, frame)) {
		note_damage(file, DAMAGE_SKIPPED, *offset);
		if (!search(file, *offset + 1, end, frame))
			return false;
	}
	*offset = frame->offset + FRAME_HEADER_SIZE + frame->body_size;
	return *offset <= file->size;
}

void frame_reader_deinit(struct frame_reader *reader)
{
	compressor_deinit(&reader->compressor);
	vec_deinit(&reader->compressed);
}

struct cursor frame_bytes(struct frame_reader *reader, const struct file_frame *frame)
{
	struct frame_file *file = reader->file;
	uint8_t *bytes = vec_reserve(&reader->compressed, frame->body_size);
	size_t size = read_at(file, frame->offset + FRAME_HEADER_SIZE, bytes, frame->body_size);
	uint32_t difference = checksum(bytes, size) ^ frame->body_crc;

	if (difference && !repair(bytes, size, difference))
		size = 0;
	/* zstd's own checksum tells a true repair from a chance one. */
	struct cursor body = decompress_body(&reader->compressor, bytes, size);

	if (difference && !body.failed)
		note_damage(file, DAMAGE_REPAIRED, frame->offset + FRAME_HEADER_SIZE);
	return body;
}

static bool refuse(const char *path, const uint8_t *start, size_t size, struct error *err)
{
	static const struct {
		const char *magic, *explanation;
	} others[] = {
		{ "PERFILE2", "it was made by `perf record`, so convert it with `samptop import`" },
		{ "\x1f\x8b", "it is compressed with gzip; if it holds a result, unpack it first" },
		{ "\x28\xb5\x2f\xfd",
		  "it is compressed with zstd; if it holds a result, unpack it first" },
		{ "\177ELF", "it is a program; to sample it, run `samptop record -- PROGRAM`" },
	};
	const char *explanation =
		size ? "`samptop list results` shows those that were saved" : "the file is empty";

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (memcmp(start, others[i].magic, strlen(others[i].magic)) == 0)
			explanation = others[i].explanation;
	return error_set(err, "%s is not a samptop result: %s", path, explanation);
}

static bool check_preamble(struct frame_file *file, const char *path, struct error *err)
{
	uint8_t start[PREAMBLE_SIZE] = { 0 };
	size_t size = read_at(file, 0, start, sizeof start);
	bool has_magic = memcmp(start, file_magic, sizeof file_magic) == 0;
	uint32_t version = (uint32_t)get_fixed(start + sizeof file_magic, 4);
	struct file_frame first;

	if (has_magic && version > FORMAT_VERSION)
		return error_set(err,
				 "%s has format version %u, and this samptop reads up to version "
				 "%d: open it with a newer samptop",
				 path, version, FORMAT_VERSION);
	if (!has_magic && !search(file, 0, LOST_START_REACH, &first))
		return refuse(path, start, size, err);
	if (!has_magic || !version)
		note_damage(file, DAMAGE_SKIPPED, 0);
	return true;
}

bool frame_file_open(struct frame_file *file, const char *path, struct error *err)
{
	struct stat info;

	*file = (struct frame_file){ .fd = file_open_regular(AT_FDCWD, path, &info) };
	pthread_mutex_init(&file->lock, NULL);
	keyset_init(&file->damaged_places, sizeof(uint64_t), sizeof(uint64_t));
	if (file->fd < 0 && (errno == EINVAL || errno == EISDIR))
		return error_set(err, "%s is not a samptop result: it is not a regular file", path);
	if (file->fd < 0)
		return error_set(err, "cannot read %s: %s%s", path, strerror(errno),
				 errno == EACCES ? RESULT_PRIVATE_ADVICE : "");
	file->size = (uint64_t)info.st_size;
	return check_preamble(file, path, err);
}

void frame_file_deinit(struct frame_file *file)
{
	fd_cleanup(&file->fd);
	pthread_mutex_destroy(&file->lock);
	keyset_deinit(&file->damaged_places);
}
