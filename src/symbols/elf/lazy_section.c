#include "lazy_section.h"

#include <sys/param.h>

#include "samptop/base/mem.h"

enum { PAGE_BYTES = 4096 };

void lazy_section_deinit(struct lazy_section *lazy)
{
	free(lazy->bytes);
	free(lazy->pages_read);
}

static bool read_page(struct lazy_section *lazy, uint64_t page)
{
	uint64_t at = page * PAGE_BYTES, size = MIN(PAGE_BYTES, lazy->section.size - at);

	if (!elf_file_read(lazy->file, &lazy->section, at, lazy->bytes + at, size) ||
	    elf_file_changed(lazy->file))
		return false;
	lazy->pages_read[page] = true;
	lazy->bytes_read += size;
	return true;
}

const uint8_t *lazy_section_get(struct lazy_section *lazy, uint64_t at, uint64_t size)
{
	if (at > lazy->section.size || size > lazy->section.size - at)
		return NULL;
	if (!lazy->bytes) {
		lazy->bytes = mem_resize(NULL, lazy->section.size, 1);
		lazy->pages_read = mem_new(lazy->section.size / PAGE_BYTES + 1, sizeof(bool));
	}
	for (uint64_t page = at / PAGE_BYTES; page * PAGE_BYTES < at + size; page++)
		if (!lazy->pages_read[page] && !read_page(lazy, page))
			return NULL;
	return lazy->bytes + at;
}
