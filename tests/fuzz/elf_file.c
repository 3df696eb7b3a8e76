/* Fuzzes the reading of an ELF file's headers, and of what leads to its debug files. */
#include <assert.h>
#include <string.h>

#include "../../src/symbols/elf/mini_debug.h"
#include "../../src/symbols/elf/plt.h"
#include "../../src/symbols/find/debug_files.h"
#include "../../src/symbols/lines/dwarf_lines.h"
#include "samptop/base/mem.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MAX_VISITED = 64 };

static void check_section(const struct elf_file *file, const struct elf_section *section,
			  const uint8_t *data, size_t size)
{
	AUTO_FREE char *contents = elf_file_contents(file, section, size);
	struct plt_stub stub;
	uint64_t ifunc;

	assert(!contents || (section->offset + section->size <= size &&
			     memcmp(contents, data + section->offset, section->size) == 0));
	free(elf_file_string(file, elf_file_linked(file, section), 1));
	if (plt_find_stub(file, section->address + section->size / 2, &stub))
		free(plt_target(file, stub.slot, &ifunc));
}

static void check_segment(const struct elf_file *file, const struct elf_segment *segment)
{
	struct elf_section rest;
	uint64_t address;

	if (elf_file_address(file, segment->offset, &address))
		assert(elf_file_loaded_from(file, address, &rest) && rest.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(elf_file_cleanup) struct elf_file *file = elf_file_from_memory(data, size);
	AUTO(debug_files_deinit) struct debug_files files = { 0 };
	AUTO_FREE char *wrong_debug_file = NULL;

	if (!file)
		return 0;
	assert(strlen(file->build_id) < ELF_BUILD_ID_SIZE);
	for (size_t i = 0; i < file->sections.count && i < MAX_VISITED; i++)
		check_section(file, &file->sections.items[i], data, size);
	vec_each (segment, &file->segments)
		check_segment(file, segment);
	/* Without roots, no path that the input names is opened. */
	debug_files_init(&files, file, "/a/b", &(struct roots){ { -1, -1 } }, &wrong_debug_file);
	elf_file_unref(mini_debug_open(file));
	dwarf_lines_cost(file);
	return 0;
}
