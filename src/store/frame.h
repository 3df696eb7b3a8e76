/* The frames of a result file: a plain header, then a packed body. Writes them, finds them again,
 * and keeps count of the damage met on the way. */
#pragma once

#include "packer.h"
#include "samptop/base/keyset.h"
#include "samptop/model/timeline.h"

enum { FORMAT_VERSION = 1, PREAMBLE_SIZE = 12, FRAME_HEADER_SIZE = 48 };

enum frame_type {
	FRAME_RUN = 1,
	FRAME_PLAN,
	FRAME_NAMES,
	FRAME_LINES,
	FRAME_INTERVAL,
	/* No body. Its times are the result's extent, and `selected_ns` holds the offset of the
	 * closing copies of the run and the plans. */
	FRAME_END,
};

struct frame {
	uint16_t type;
	uint16_t plan;    /* of a plan or an interval */
	uint32_t stretch; /* of names, lines or an interval */
	struct interval_header header;
	/* Set by reading. */
	uint64_t offset;
	uint32_t body_size, body_crc;
};

void frame_put_preamble(struct strbuf *out);
/* `body` may be NULL. */
void frame_put(struct strbuf *out, struct packer *packer, const struct frame *frame,
	       const struct strbuf *body);

enum damage { DAMAGE_MENDED, DAMAGE_SKIPPED, DAMAGE_INTERVAL, DAMAGE_NAMES, DAMAGE_KIND_COUNT };

/* A result file being read. For one thread at a time. */
struct frame_file {
	int fd;
	uint64_t size; /* when it was opened */
	struct packer packer;
	VEC(uint8_t) packed;
	/* Places by kind, each counted once however often it is read. */
	size_t damage[DAMAGE_KIND_COUNT];
	struct keyset damaged_places;
};

/* Fails unless the file begins like a result of this version. Deinit it either way. */
bool frame_file_open(struct frame_file *file, const char *path, struct error *err);
void frame_file_deinit(struct frame_file *file);
void frame_file_note(struct frame_file *file, enum damage kind, uint64_t offset);

/* Reads the header at `offset`, if a sound one is there. */
bool frame_at(struct frame_file *file, uint64_t offset, struct frame *frame);
/* Finds the next whole frame that begins in [*offset, end), and steps past it. */
bool frame_next(struct frame_file *file, uint64_t *offset, uint64_t end, struct frame *frame);
/* A cursor over the body, valid until the next call; a failed one if it is beyond repair. */
struct cursor frame_body(struct frame_file *file, const struct frame *frame);
