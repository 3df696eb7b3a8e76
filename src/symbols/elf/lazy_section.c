#include "lazy_section.h"

#include <string.h>
#include <sys/param.h>

#include "samptop/base/mem.h"

enum { PAGE_BYTES = 4096, RUN_PAGES = 8, IN_DEMAND_BYTES = 128 << 10 };

void lazy_section_deinit(struct lazy_section *lazy)
{
	free(lazy->bytes);
	free(lazy->pages_read);
}

static bool read_pages(struct lazy_section *lazy, uint64_t first, uint64_t count)
{
	uint64_t at = first * PAGE_BYTES, size = MIN(count * PAGE_BYTES, lazy->section.size - at);

	if (!elf_file_read(lazy->file, &lazy->section, at, lazy->bytes + at, size) ||
	    elf_file_changed(lazy->file))
		return false;
	memset(lazy->pages_read + first, true, count);
	lazy->bytes_read += size;
	return true;
}

/* Reads the missing pages around one that is wanted. A section that is in demand will mostly be
 * needed whole, and larger reads cost less. */
static bool read_around(struct lazy_section *lazy, uint64_t page)
{
	uint64_t run = lazy->bytes_read < IN_DEMAND_BYTES ? 1 : RUN_PAGES;
	uint64_t first = page, end = page + 1;

	while (first % run && !lazy->pages_read[first - 1])
		first--;
	while (end % run && end * PAGE_BYTES < lazy->section.size && !lazy->pages_read[end])
		end++;
	return read_pages(lazy, first, end - first);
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
		if (!lazy->pages_read[page] && !read_around(lazy, page))
			return NULL;
	return lazy->bytes + at;
}
