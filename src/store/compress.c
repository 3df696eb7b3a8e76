#include "compress.h"

#include <string.h>
#include <sys/param.h>
#include <zstd.h>

#include "samptop/base/vec.h"

enum { BLOCK_BYTES = 8192, BLOCK_HEADER_BYTES = 3 };

void compressor_deinit(struct compressor *compressor)
{
	ZSTD_freeCCtx(compressor->cctx);
	ZSTD_freeDCtx(compressor->dctx);
	free(compressor->bytes);
	*compressor = (struct compressor){ 0 };
}

/* With room for the worst case, zstd fails only for want of memory. */
static void require_memory(bool enough)
{
	if (!enough) {
		fputs("samptop: out of memory\n", stderr);
		abort();
	}
}

/* A body is columns of unlike numbers. Short blocks let each have its own code. */
static size_t compress_in_blocks(struct compressor *compressor, const struct strbuf *body)
{
	ZSTD_outBuffer out = { compressor->bytes, compressor->capacity };
	ZSTD_inBuffer in = { body->data };

	ZSTD_CCtx_setPledgedSrcSize(compressor->cctx, body->length);
	do {
		in.size = MIN(in.size + BLOCK_BYTES, body->length);
		require_memory(ZSTD_compressStream2(compressor->cctx, &out, &in,
						    in.size < body->length ? ZSTD_e_flush
									   : ZSTD_e_end) == 0);
	} while (in.size < body->length);
	return out.pos;
}

size_t compress_body(struct compressor *compressor, const struct strbuf *body)
{
	if (!compressor->cctx) {
		compressor->cctx = ZSTD_createCCtx();
		require_memory(compressor->cctx);
		ZSTD_CCtx_setParameter(compressor->cctx, ZSTD_c_checksumFlag, 1);
		ZSTD_CCtx_setParameter(compressor->cctx, ZSTD_c_compressionLevel,
				       compressor->level);
	}
	compressor->bytes = vec_grow(compressor->bytes, &compressor->capacity,
				     ZSTD_compressBound(body->length) +
					     body->length / BLOCK_BYTES * BLOCK_HEADER_BYTES,
				     1);
	size_t size = compress_in_blocks(compressor, body),
	       least = body->length / MAX_COMPRESSION_RATIO + 1;

	if (size >= least)
		return size;
	memset(compressor->bytes + size, 0, least - size);
	return least;
}

struct cursor decompress_body(struct compressor *compressor, const void *bytes, size_t size)
{
	/* Only today's zstd: the library would also take its old, less tested formats. */
	static const uint8_t magic[] = { 0x28, 0xb5, 0x2f, 0xfd };
	struct cursor failed = { magic, magic, .failed = true };

	if (size < sizeof magic || memcmp(bytes, magic, sizeof magic) != 0)
		return failed;
	unsigned long long length = ZSTD_getFrameContentSize(bytes, size);
	size_t frame_size = ZSTD_findFrameCompressedSize(bytes, size);

	if (ZSTD_isError(frame_size) || length > MAX_BODY_BYTES ||
	    length > (uint64_t)size * MAX_COMPRESSION_RATIO)
		return failed;
	if (!compressor->dctx) {
		compressor->dctx = ZSTD_createDCtx();
		require_memory(compressor->dctx);
	}
	compressor->bytes = vec_grow(compressor->bytes, &compressor->capacity, length, 1);
	if (ZSTD_decompressDCtx(compressor->dctx, compressor->bytes, length, bytes, frame_size) !=
	    length)
		return failed;
	return cursor_over(compressor->bytes, length);
}
