#include "compressed.h"

#include <zlib.h>
#include <zstd.h>

#include "samptop/base/cursor.h"
#include "samptop/base/mem.h"

/* Older C libraries have no name for it. */
enum { COMPRESSED_BY_ZSTD = 2 };

static bool unpack(uint32_t method, struct cursor packed, void *out, size_t size)
{
	size_t packed_size = (size_t)(packed.end - packed.at);
	uLongf done = size;

	if (method == COMPRESSED_BY_ZSTD)
		return ZSTD_decompress(out, size, packed.at, packed_size) == size;
	return method == ELFCOMPRESS_ZLIB &&
	       uncompress(out, &done, packed.at, packed_size) == Z_OK && done == size;
}

void *elf_section_unpack(const struct elf_file *file, const struct elf_section *section,
			 size_t limit, size_t *size)
{
	AUTO_FREE void *contents = elf_file_contents(file, section, limit);

	*size = 0;
	if (!contents)
		return NULL;
	struct cursor packed = cursor_over(contents, section->size);
	struct cursor header =
		cursor_take(&packed, file->wide ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr));
	uint32_t method = cursor_next(&header, uint32_t);

	cursor_take(&header, file->wide ? sizeof(uint32_t) : 0);
	uint64_t length =
		file->wide ? cursor_next(&header, uint64_t) : cursor_next(&header, uint32_t);

	if (!length || length > limit)
		return NULL;
	AUTO_FREE void *bytes = mem_resize(NULL, length, 1);

	if (!unpack(method, packed, bytes, length))
		return NULL;
	*size = length;
	return TAKE(bytes);
}
