/* Splits a part of a file into records, and unpacks those that are compressed. */
#pragma once

#include "perf_format.h"
#include "samptop/base/error.h"

/* Compressed records may expand to this many times their size, and so many bytes more. */
enum { MAX_EXPANSION = 2000, EXPANSION_ALLOWANCE = 16 << 20 };

struct file_range {
	int fd;
	uint64_t offset, size;
};

struct streamed_record {
	struct file_record record;
	/* With its header. */
	const uint8_t *bytes;
	size_t size;
	/* Where it lies, as it is; -1 if it was compressed. */
	int fd;
	/* How far the file has been read: to its start, if it lies there. */
	uint64_t offset;
	/* Bytes that are no records lie between it and the one before. */
	bool after_gap;
};

/* Returning false ends the reading. */
typedef bool record_visitor(void *context, const struct streamed_record *record);

enum stream_end { STREAM_WHOLE, STREAM_CUT_SHORT, STREAM_DAMAGED, STREAM_STOPPED };

/* Visits every sound record. `end_offset` says how far those went. STREAM_STOPPED comes with an
 * error, unless it was the visitor that stopped. */
enum stream_end record_stream_read(struct file_range range, record_visitor *visit, void *context,
				   uint64_t *end_offset, struct error *err);
