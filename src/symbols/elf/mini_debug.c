#include "mini_debug.h"

#include "samptop/base/mem.h"

#define SECTION ".gnu_debugdata"

#ifdef HAVE_LZMA
#include <lzma.h>

#include "samptop/base/strings.h"

enum { MAX_PACKED_BYTES = 16 << 20, MAX_UNPACKED_BYTES = 64 << 20, MAX_DECODER_BYTES = 128 << 20 };

bool mini_debug_needs_lzma(const struct elf_file *file)
{
	(void)file;
	return false;
}

struct elf_file *mini_debug_open(const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, SECTION);
	AUTO_FREE uint8_t *packed = elf_file_contents(file, section, MAX_PACKED_BYTES);

	if (!packed)
		return NULL;
	AUTO(lzma_end) lzma_stream stream = { .next_in = packed, .avail_in = section->size };
	AUTO(strbuf_deinit) struct strbuf unpacked = { 0 };
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);

	while (status == LZMA_OK && unpacked.length <= MAX_UNPACKED_BYTES) {
		uint8_t chunk[32768];

		stream.next_out = chunk;
		stream.avail_out = sizeof chunk;
		status = lzma_code(&stream, LZMA_FINISH);
		strbuf_append(&unpacked, chunk, sizeof chunk - stream.avail_out);
	}
	if (status != LZMA_STREAM_END)
		return NULL;
	return elf_file_from_memory(unpacked.data, unpacked.length);
}
#else
bool mini_debug_needs_lzma(const struct elf_file *file)
{
	return elf_file_section(file, SECTION);
}

struct elf_file *mini_debug_open(const struct elf_file *file)
{
	(void)file;
	return NULL;
}
#endif
