/* Fuzzes the reading of unwind tables. Every input is an ELF file. */
#include <assert.h>

#include "../../src/symbols/elf/eh_frame.h"
#include "samptop/base/mem.h"
#include "samptop/unwind/cfi.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_rule(const struct fde *entry)
{
	struct cfi_rule rule;
	struct cfi_reach reach;

	if (cfi_find_rule(entry, &rule, &reach) != FDE_FOUND)
		return;
	assert(reach.back <= entry->address - entry->start && reach.ahead > 0 &&
	       reach.ahead <= entry->end - entry->address);
	for (enum reg reg = 0; reg < REG_COUNT; reg++)
		assert(rule.recipes[reg].kind <= RECIPE_LOAD && rule.recipes[reg].base < REG_PC);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(elf_file_cleanup) struct elf_file *file = elf_file_from_memory(data, size);
	struct spans spans = { 0 };
	struct eh_frame frames;
	struct fde entry;

	if (!file)
		return 0;
	eh_frame_init(&frames, file, &spans);
	vec_each (span, &spans.list) {
		if (!eh_frame_entry(&frames, span, &entry))
			continue;
		assert(entry.start == span_address(&spans, span));
		for (uint64_t step = 0; step <= 2; step++) {
			entry.address = entry.start + step * (span->size - 1) / 2;
			check_rule(&entry);
		}
	}
	eh_frame_deinit(&frames);
	spans_deinit(&spans);
	return 0;
}
