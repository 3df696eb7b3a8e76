#include "jit_formats.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "samptop/base/cursor.h"
#include "samptop/base/text.h"

enum { JITDUMP_MAGIC = 0x4a695444, JITDUMP_HEADER_SIZE = 40, JITDUMP_RECORD_HEADER_SIZE = 16 };
enum { JITDUMP_CODE_LOAD = 0, JITDUMP_CODE_MOVE = 1 };

static bool take_hex(char **at, uint64_t *value)
{
	*at += strspn(*at, " \t");
	if (!isxdigit((unsigned char)**at))
		return false;
	*value = strtoull(*at, at, 16);
	return **at == ' ' || **at == '\t';
}

size_t perf_map_parse(char *bytes, size_t size, bool starts_file, struct jit_record *out)
{
	char *newline = memchr(bytes, '\n', size), *at = bytes;
	size_t length = newline ? (size_t)(newline - bytes) + 1 : size;
	uint64_t start, code_size;

	*out = (struct jit_record){ .continues = !newline };
	if (!newline && size < JIT_RECORD_HEAD)
		return 0;
	bytes[length - 1] = '\0';
	if (starts_file && text_starts_with(at, "\xef\xbb\xbf"))
		at += 3;
	if (take_hex(&at, &start) && take_hex(&at, &code_size) && *(out->name = text_trim(at)))
		out->range = (struct address_range){ start, start + code_size };
	return length;
}

static size_t parse_jitdump_header(struct cursor header)
{
	bool known = cursor_next(&header, uint32_t) == JITDUMP_MAGIC;

	cursor_next(&header, uint32_t); /* the version */
	uint32_t length = cursor_next(&header, uint32_t);

	return known && length >= JITDUMP_HEADER_SIZE ? length : 0;
}

size_t jitdump_parse(char *bytes, size_t size, bool starts_file, struct jit_record *out)
{
	struct cursor record = cursor_over(bytes, size);

	*out = (struct jit_record){ 0 };
	if (starts_file)
		return parse_jitdump_header(record);
	uint32_t type = cursor_next(&record, uint32_t), length = cursor_next(&record, uint32_t);
	size_t head = MIN(length, JIT_RECORD_HEAD);

	out->time_ns = cursor_next(&record, uint64_t);
	if (length < JITDUMP_RECORD_HEADER_SIZE || size < head)
		return 0;
	if (type != JITDUMP_CODE_LOAD && type != JITDUMP_CODE_MOVE)
		return length;
	record.end = (const uint8_t *)bytes + head;
	cursor_take(&record, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* pid, tid and vma */
	if (type == JITDUMP_CODE_MOVE)
		out->moved_from = cursor_next(&record, uint64_t);
	uint64_t start = cursor_next(&record, uint64_t), code_size = cursor_next(&record, uint64_t);

	cursor_next(&record, uint64_t); /* the code's index */
	if (type == JITDUMP_CODE_LOAD && cursor_require(&record, record.at < record.end)) {
		bytes[head - 1] = '\0';
		out->name = (const char *)record.at;
		cursor_require(&record, *out->name);
	}
	if (!record.failed)
		out->range = (struct address_range){ start, start + code_size };
	return length;
}

uint32_t jitdump_pid(const char *path)
{
	const char *name = strrchr(path, '/');
	char *rest;

	if (!name || !text_starts_with(name, "/jit-"))
		return 0;
	uint32_t pid = (uint32_t)strtoul(name + strlen("/jit-"), &rest, 10);

	return strcmp(rest, ".dump") == 0 ? pid : 0;
}
