#include "packer.h"

#include <string.h>
#include <sys/param.h>
#include <zstd.h>

#include "samptop/base/vec.h"

enum { BLOCK_BYTES = 8192, BLOCK_HEADER_BYTES = 3 };

void packer_deinit(struct packer *packer)
{
	ZSTD_freeCCtx(packer->compressor);
	ZSTD_freeDCtx(packer->expander);
	free(packer->bytes);
	*packer = (struct packer){ 0 };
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
static size_t compress_in_blocks(struct packer *packer, const struct strbuf *body)
{
	ZSTD_outBuffer out = { packer->bytes, packer->capacity };
	ZSTD_inBuffer in = { body->data };

	ZSTD_CCtx_setPledgedSrcSize(packer->compressor, body->length);
	do {
		in.size = MIN(in.size + BLOCK_BYTES, body->length);
		require_memory(ZSTD_compressStream2(packer->compressor, &out, &in,
						    in.size < body->length ? ZSTD_e_flush
									   : ZSTD_e_end) == 0);
	} while (in.size < body->length);
	return out.pos;
}

size_t packer_pack(struct packer *packer, const struct strbuf *body)
{
	if (!packer->compressor) {
		packer->compressor = ZSTD_createCCtx();
		require_memory(packer->compressor);
		ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_checksumFlag, 1);
		ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, packer->level);
	}
	packer->bytes = vec_grow(packer->bytes, &packer->capacity,
				 ZSTD_compressBound(body->length) +
					 body->length / BLOCK_BYTES * BLOCK_HEADER_BYTES,
				 1);
	size_t size = compress_in_blocks(packer, body), least = body->length / PACKER_MAX_RATIO + 1;

	if (size >= least)
		return size;
	memset(packer->bytes + size, 0, least - size);
	return least;
}

struct cursor packer_unpack(struct packer *packer, const void *packed, size_t size)
{
	/* Only today's zstd: the library would also take its old, less tested formats. */
	static const uint8_t magic[] = { 0x28, 0xb5, 0x2f, 0xfd };
	struct cursor failed = { magic, magic, .failed = true };

	if (size < sizeof magic || memcmp(packed, magic, sizeof magic) != 0)
		return failed;
	unsigned long long length = ZSTD_getFrameContentSize(packed, size);
	size_t unpadded = ZSTD_findFrameCompressedSize(packed, size);

	if (ZSTD_isError(unpadded) || length > PACKER_MAX_BODY ||
	    length > (uint64_t)size * PACKER_MAX_RATIO)
		return failed;
	if (!packer->expander) {
		packer->expander = ZSTD_createDCtx();
		require_memory(packer->expander);
	}
	packer->bytes = vec_grow(packer->bytes, &packer->capacity, length, 1);
	if (ZSTD_decompressDCtx(packer->expander, packer->bytes, length, packed, unpadded) !=
	    length)
		return failed;
	return cursor_over(packer->bytes, length);
}
