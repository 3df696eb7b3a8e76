/* Puts a recording's records in the order of time, in little memory.
 *
 * perf writes each CPU's records a stretch at a time, and old files do not say when all CPUs have
 * caught up. So a first reading notes the earliest time in each chunk of records. The second loads
 * a chunk only when that time has come, and so holds about two for each CPU. */
#pragma once

#include "file_events.h"
#include "record_stream.h"
#include "samptop/base/strings.h"

/* Beyond this, records come somewhat out of order. */
enum { MAX_LOADED_CHUNK_BYTES = 128 << 20 };

struct record_chunk {
	struct file_range range;
	/* If that is more than the range's, it is compressed. */
	size_t size;
	uint64_t earliest_ns;
	/* The time of the record before it, which those without a time take. */
	uint64_t carried_ns;
	uint32_t number;
};

/* Zeroed, it is empty. */
struct record_chunks {
	VEC(struct record_chunk) list;
	/* The last one can grow. */
	bool open;
	uint64_t time_ns;

	/* Records that were compressed go to a temporary file, in chunks that unpack alone. */
	bool has_spool;
	struct file_range spool;
	struct strbuf unspooled;
	struct ZSTD_CCtx_s *zstd;
};

void record_chunks_deinit(struct record_chunks *chunks);
/* Takes every record of a file, in the file's order. Files must stay open. */
bool record_chunks_add(struct record_chunks *chunks, const struct file_events *events,
		       const struct streamed_record *record, struct error *err);
/* After the last record of each file. */
bool record_chunks_end_file(struct record_chunks *chunks, struct error *err);

struct ordered_visitor {
	void (*record)(void *context, const struct file_record *record, uint64_t time_ns);
	/* Gets the share of the chunks that have been loaded. Returning false ends the walk. */
	bool (*progress)(void *context, double share);
	void *context;
};

/* Visits the records that record_order() takes. Equal times keep the file's order. Sets
 * `disordered` if the limit of memory was in the way. */
bool record_chunks_walk(struct record_chunks *chunks, const struct file_events *events,
			const struct ordered_visitor *visitor, bool *disordered, struct error *err);
