#include "record_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

enum { BUFFER_BYTES = 256 << 10 };
/* What perf prints ends up among its records, where a user sent both to one file. */
#define PERF_MESSAGE "[ perf record: "

/* Holds the bytes from `at` up to `end`. */
struct byte_window {
	uint8_t *bytes;
	size_t at, end;
};

struct record_stream {
	record_visitor *visit;
	void *context;
	struct error *err;
	enum stream_end end;

	/* What is left of the range, from the first byte of `plain` on. */
	struct file_range rest;
	struct byte_window plain;
	bool after_gap;

	/* All compressed records are one unfinished zstd stream, and its records straddle them. */
	ZSTD_DStream *zstd;
	struct byte_window unpacked;
	uint64_t packed_bytes, unpacked_bytes;
};

static size_t held(const struct byte_window *window)
{
	return window->end - window->at;
}

static void compact(struct byte_window *window)
{
	memmove(window->bytes, window->bytes + window->at, held(window));
	*window = (struct byte_window){ window->bytes, 0, held(window) };
}

static bool end_with(struct record_stream *stream, enum stream_end end)
{
	if (stream->end == STREAM_WHOLE)
		stream->end = end;
	return false;
}

/* Makes `plain` hold so many bytes. */
static bool need(struct record_stream *stream, size_t size)
{
	struct byte_window *plain = &stream->plain;

	while (held(plain) < size) {
		compact(plain);
		ssize_t got = pread(stream->rest.fd, plain->bytes + plain->end,
				    MIN(BUFFER_BYTES, stream->rest.size) - plain->end,
				    (off_t)(stream->rest.offset + plain->end));

		if (got < 0)
			error_set(stream->err, "%s", strerror(errno));
		if (got <= 0)
			return end_with(stream, got ? STREAM_STOPPED : STREAM_CUT_SHORT);
		plain->end += (size_t)got;
	}
	return true;
}

static bool skip(struct record_stream *stream, uint64_t size)
{
	if (size > stream->rest.size)
		return end_with(stream, STREAM_CUT_SHORT);
	stream->plain.at += MIN(size, held(&stream->plain));
	stream->rest.offset += size;
	stream->rest.size -= size;
	return true;
}

static bool is_plausible(const uint8_t *header)
{
	uint32_t type = file_record_at(header, RECORD_HEADER_BYTES).type;

	return type && type < FILE_RECORD_LIMIT && file_record_size(header) >= RECORD_HEADER_BYTES;
}

static bool deliver(struct record_stream *stream, const uint8_t *bytes, size_t size, int fd)
{
	struct streamed_record record = {
		file_record_at(bytes, size), bytes, size, fd, stream->rest.offset, stream->after_gap
	};

	stream->after_gap = false;
	return stream->visit(stream->context, &record) || end_with(stream, STREAM_STOPPED);
}

static bool deliver_unpacked(struct record_stream *stream)
{
	struct byte_window *unpacked = &stream->unpacked;

	while (held(unpacked) >= RECORD_HEADER_BYTES) {
		const uint8_t *bytes = unpacked->bytes + unpacked->at;
		size_t size = file_record_size(bytes);

		if (!is_plausible(bytes) || size > RECORD_MAX_BYTES)
			return end_with(stream, STREAM_DAMAGED);
		if (size > held(unpacked))
			break;
		unpacked->at += size;
		if (!deliver(stream, bytes, size, -1))
			return false;
	}
	compact(unpacked);
	return true;
}

static bool unpack(struct record_stream *stream, struct file_record record)
{
	struct byte_window *unpacked = &stream->unpacked;

	/* The second kind has a length, and is padded. */
	if (record.type == FILE_RECORD_COMPRESSED2)
		record.body = cursor_take(&record.body, cursor_next(&record.body, uint64_t));
	if (!stream->zstd) {
		stream->zstd = ZSTD_createDStream();
		unpacked->bytes = mem_resize(NULL, BUFFER_BYTES, 1);
	}
	if (record.body.failed || !stream->zstd)
		return end_with(stream, STREAM_DAMAGED);
	ZSTD_inBuffer in = { record.body.at, cursor_left(&record.body) };

	stream->packed_bytes += in.size;
	for (bool full = false; in.pos < in.size || full;) {
		ZSTD_outBuffer out = { unpacked->bytes, BUFFER_BYTES, unpacked->end };

		if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &in)))
			return end_with(stream, STREAM_DAMAGED);
		stream->unpacked_bytes += out.pos - unpacked->end;
		if (stream->unpacked_bytes >
		    stream->packed_bytes * MAX_EXPANSION + EXPANSION_ALLOWANCE) {
			error_set(
				stream->err,
				"its compressed records expand more than %d times; unpack it with 'perf inject'",
				MAX_EXPANSION);
			return end_with(stream, STREAM_STOPPED);
		}
		unpacked->end = out.pos;
		full = out.pos == out.size;
		if (!deliver_unpacked(stream))
			return false;
	}
	return true;
}

static bool skip_message(struct record_stream *stream)
{
	if (!need(stream, MIN(stream->rest.size, RECORD_MAX_BYTES)))
		return false;
	const uint8_t *bytes = stream->plain.bytes + stream->plain.at;
	const uint8_t *newline = memchr(bytes, '\n', held(&stream->plain));

	if (!newline || strncmp((const char *)bytes, PERF_MESSAGE, strlen(PERF_MESSAGE)) != 0)
		return end_with(stream, STREAM_DAMAGED);
	stream->after_gap = true;
	return skip(stream, (uint64_t)(newline + 1 - bytes));
}

/* The bytes that follow a record, and that its size leaves out. */
static uint64_t payload_size(struct file_record record)
{
	if (record.type == FILE_RECORD_TRACING_DATA)
		return cursor_next(&record.body, uint32_t);
	return record.type == FILE_RECORD_AUXTRACE ? cursor_next(&record.body, uint64_t) : 0;
}

static bool read_record(struct record_stream *stream)
{
	struct byte_window *plain = &stream->plain;

	if (!need(stream, RECORD_HEADER_BYTES))
		return false;
	if (!is_plausible(plain->bytes + plain->at))
		return skip_message(stream);
	size_t size = file_record_size(plain->bytes + plain->at);

	/* Only simpleperf's copies of symbols and the like are so large. */
	if (size > RECORD_MAX_BYTES) {
		stream->after_gap = true;
		return skip(stream, size);
	}
	if (!need(stream, size))
		return false;
	const uint8_t *bytes = plain->bytes + plain->at;
	struct file_record record = file_record_at(bytes, size);
	uint64_t payload = payload_size(record);
	bool packed =
		record.type == FILE_RECORD_COMPRESSED || record.type == FILE_RECORD_COMPRESSED2;

	if (packed ? !unpack(stream, record) : !deliver(stream, bytes, size, stream->rest.fd))
		return false;
	stream->after_gap |= payload > 0;
	return skip(stream, size) && skip(stream, payload);
}

enum stream_end record_stream_read(struct file_range range, record_visitor *visit, void *context,
				   uint64_t *end_offset, struct error *err)
{
	AUTO_FREE uint8_t *bytes = mem_resize(NULL, BUFFER_BYTES, 1);
	struct record_stream stream = { visit, context, err, .rest = range, .plain = { bytes } };

	while (stream.rest.size && read_record(&stream))
		continue;
	if (held(&stream.unpacked))
		end_with(&stream, STREAM_CUT_SHORT);
	ZSTD_freeDStream(stream.zstd);
	free(stream.unpacked.bytes);
	*end_offset = stream.rest.offset;
	return stream.end;
}
