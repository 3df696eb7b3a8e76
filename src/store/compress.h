/* Compresses bodies with zstd, and decompresses them within limits. */
#pragma once

#include "samptop/base/cursor.h"
#include "samptop/base/strings.h"

enum {
	MAX_BODY_BYTES = 64 << 20,
	/* No body is more than this many times its compressed size, so a small file cannot cost
	 * much time or memory. A body that compresses better is padded. */
	MAX_COMPRESSION_RATIO = 100,
};

/* Zeroed, it is ready. For one thread at a time. */
struct compressor {
	/* zstd's level, if not its default. Set it before the first call. */
	int level;
	struct ZSTD_CCtx_s *cctx;
	struct ZSTD_DCtx_s *dctx;
	/* What the last call yielded. */
	uint8_t *bytes;
	size_t capacity;
};

void compressor_deinit(struct compressor *compressor);
/* Leaves the compressed body in `bytes`, and returns its size. */
size_t compress_body(struct compressor *compressor, const struct strbuf *body);
/* A cursor over the body, valid until the next call; a failed one if the bytes are not sound. */
struct cursor decompress_body(struct compressor *compressor, const void *bytes, size_t size);
