/* The frames of a result file: a plain header, then a compressed body. Writes them, finds them
 * again, and keeps count of the damage met on the way. */
#pragma once

#include <pthread.h>

#include "compress.h"
#include "samptop/base/keyset.h"
#include "samptop/model/timeline.h"
#include "sections.h"

enum { FORMAT_VERSION = 2, PREAMBLE_SIZE = 12, FRAME_HEADER_SIZE = 48 };

enum frame_type {
	FRAME_RUN = 1,
	FRAME_PLAN,
	FRAME_NAMES,
	FRAME_LINES,
	FRAME_INTERVAL,
	/* No body. Its times are the result's extent, and `selected_ns` holds the offset of the
	 * closing copies of the run and the plans. */
	FRAME_END,
	FRAME_LATE_NAMES,
};

struct file_frame {
	uint16_t type;
	uint16_t plan;    /* of a plan or an interval */
	uint32_t segment; /* of names, lines or an interval */
	struct interval_header header;
	uint8_t version; /* of the format */
	/* Set by reading. */
	uint64_t offset;
	uint32_t body_size, body_crc;
};

void frame_put_preamble(struct strbuf *out);
/* `body` is what body_join() gave, or NULL. */
void frame_put(struct strbuf *out, struct compressor *compressor, const struct file_frame *frame,
	       const struct strbuf *body);

enum damage { DAMAGE_REPAIRED, DAMAGE_SKIPPED, DAMAGE_INTERVAL, DAMAGE_NAMES, DAMAGE_KIND_COUNT };

/* A result file being read. Safe from any thread. */
struct frame_file {
	int fd;
	uint64_t size; /* when it was opened */
	/* Damaged places by kind, each counted once however often it is read. */
	atomic_size_t damage[DAMAGE_KIND_COUNT];
	pthread_mutex_t lock; /* of `damaged_places` */
	struct keyset damaged_places;
};

/* Fails unless the file begins like a result of a version that we know. Deinit it either way. */
bool frame_file_open(struct frame_file *file, const char *path, struct error *err);
void frame_file_deinit(struct frame_file *file);
void note_damage(struct frame_file *file, enum damage kind, uint64_t offset);
bool frame_file_is_damaged(const struct frame_file *file);

/* Reads the header at `offset`, if a sound one is there. */
bool frame_at(struct frame_file *file, uint64_t offset, struct file_frame *frame);
/* Finds the next whole frame that begins in [*offset, end), and steps past it. */
bool frame_next(struct frame_file *file, uint64_t *offset, uint64_t end, struct file_frame *frame);

/* What one thread needs to read bodies. Set `file`, and zero the rest. */
struct frame_reader {
	struct frame_file *file;
	struct compressor compressor;
	VEC(uint8_t) compressed;
};

void frame_reader_deinit(struct frame_reader *reader);
/* A cursor over the body, valid until the next call; a failed one if it is beyond repair. */
struct cursor frame_bytes(struct frame_reader *reader, const struct file_frame *frame);

static inline struct body_reader frame_body(struct frame_reader *reader,
					    const struct file_frame *frame)
{
	return body_split(frame_bytes(reader, frame), frame->version);
}
