/* Compresses bodies with zstd, and expands them within limits. */
#pragma once

#include "wire.h"

enum {
	PACKER_MAX_BODY = 64 << 20,
	/* No body is more than this many times its packed size, so a small file cannot cost much
	 * time or memory. A body that compresses better is padded. */
	PACKER_MAX_RATIO = 100,
};

/* Zeroed, it is ready. For one thread at a time. */
struct packer {
	/* zstd's level, if not its default. Set it before the first call. */
	int level;
	struct ZSTD_CCtx_s *compressor;
	struct ZSTD_DCtx_s *expander;
	/* What the last call yielded. */
	uint8_t *bytes;
	size_t capacity;
};

void packer_deinit(struct packer *packer);
/* Leaves the packed body in `bytes`, and returns its size. */
size_t packer_pack(struct packer *packer, const struct strbuf *body);
/* A cursor over the body, valid until the next call; a failed one if the bytes are not sound. */
struct cursor packer_unpack(struct packer *packer, const void *packed, size_t size);
