/* The numbers of the perf.data format that <linux/perf_event.h> lacks, or may lack: those of perf's
 * own, of simpleperf's, and of recent kernels. */
#pragma once

#include <linux/perf_event.h>

#include "samptop/base/cursor.h"

enum perf_file_record {
	FILE_RECORD_CGROUP = 19,
	FILE_RECORD_DEFERRED_CHAIN = 22,
	FILE_RECORD_LAST_OF_KERNEL = FILE_RECORD_DEFERRED_CHAIN,

	FILE_RECORD_ATTR = 64,
	FILE_RECORD_EVENT_TYPE = 65,
	FILE_RECORD_TRACING_DATA = 66,
	FILE_RECORD_BUILD_ID = 67,
	FILE_RECORD_AUXTRACE = 71,
	FILE_RECORD_THREAD_MAP = 73,
	FILE_RECORD_STAT_CONFIG = 75,
	FILE_RECORD_EVENT_UPDATE = 78,
	FILE_RECORD_FEATURE = 80,
	FILE_RECORD_COMPRESSED = 81,
	FILE_RECORD_COMPRESSED2 = 83,
	FILE_RECORD_LAST_OF_PERF = 86,

	/* Beyond this, `misc` is the upper half of a record's size. */
	FILE_RECORD_SIMPLEPERF = 32768,
	FILE_RECORD_EVENT_IDS = 32774,
	FILE_RECORD_LIMIT = 32768 + 256,
};

enum perf_feature {
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU_MODEL = 8,
	FEATURE_CPU_ID = 9,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_GROUPS = 17,
	FEATURE_STAT = 19,
	FEATURE_FOLDER = 24,
	FEATURE_COMPRESSION = 27,
	FEATURE_CLOCK = 29,
	FEATURE_LIMIT = 256,
};

enum {
	/* In `misc`, each for one type of record. */
	MISC_FORK_SYNTHESIZED = 1 << 13,
	MISC_MAP_HAS_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_HAS_SIZE = 1 << 15,
	MISC_LOST_TO_FILTER = 1 << 15,

	/* In `sample_type`. */
	SAMPLED_CGROUP = 1 << 21,
	SAMPLED_WEIGHT_STRUCT = 1 << 24,
	SAMPLED_FIELD_COUNT = 25,

	/* In `read_format`. */
	READ_FORMAT_LOST = 1 << 4,
	READ_FORMAT_FIELD_COUNT = 5,

	/* In `branch_sample_type`. */
	BRANCHES_HAVE_INDEX = 1 << 17,
	BRANCHES_HAVE_COUNTERS = 1 << 19,
};

/* In a call chain: a cookie follows, and the user frames come in a record of their own. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A record as it lies in a file, at any alignment. */
struct file_record {
	uint32_t type;
	uint16_t misc;
	/* What follows the header. */
	struct cursor body;
};

enum { RECORD_HEADER_BYTES = sizeof(struct perf_event_header), RECORD_MAX_BYTES = UINT16_MAX };

/* The size of the record that begins with this header. */
static inline size_t file_record_size(const uint8_t *bytes)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof header);
	return header.size + (header.type > FILE_RECORD_SIMPLEPERF ? (size_t)header.misc << 16 : 0);
}

/* `size` is at least a header's. */
static inline struct file_record file_record_at(const uint8_t *bytes, size_t size)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof header);
	return (struct file_record){ header.type, header.misc,
				     cursor_over(bytes + sizeof header, size - sizeof header) };
}

static inline unsigned file_record_mode(const struct file_record *record)
{
	return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

/* The next `count` items of `size` bytes, however many that claims to be. */
static inline struct cursor cursor_take_items(struct cursor *cursor, uint64_t count, size_t size)
{
	cursor_require(cursor, count <= UINT32_MAX);
	return cursor_take(cursor, count * size);
}

/* The length of the text with which `cursor` begins. It need not end in a NUL. */
static inline size_t cursor_text_length(const struct cursor *cursor)
{
	return strnlen((const char *)cursor->at, cursor_left(cursor));
}
