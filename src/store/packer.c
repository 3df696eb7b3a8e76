#include "packer.h"

#include <string.h>
#include <zstd.h>

#include "samptop/base/vec.h"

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

size_t packer_pack(struct packer *packer, const struct strbuf *body)
{
	if (!packer->compressor) {
		packer->compressor = ZSTD_createCCtx();
		require_memory(packer->compressor);
		ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_checksumFlag, 1);
	}
	packer->bytes =
		vec_grow(packer->bytes, &packer->capacity, ZSTD_compressBound(body->length), 1);
	size_t size = ZSTD_compress2(packer->compressor, packer->bytes, packer->capacity,
				     body->data, body->length);
	size_t least = body->length / PACKER_MAX_RATIO + 1;

	require_memory(!ZSTD_isError(size));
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
