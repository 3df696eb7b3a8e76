/* Fuzzes the reading of unwind tables. Every input is an ELF file. */
#include <assert.h>

#include "../../src/symbols/elf/eh_frame.h"
#include "samptop/base/mem.h"
#include "samptop/unwind/cfi.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_rule(const struct fde *fde)
{
	struct cfi_rule rule;
	struct cfi_extent extent;

	if (cfi_find_rule(fde, &rule, &extent) != FDE_FOUND)
		return;
	assert(extent.back <= fde->address - fde->start && extent.ahead > 0 &&
	       extent.ahead <= fde->end - fde->address);
	for (enum reg reg = 0; reg < REG_COUNT; reg++)
		assert(rule.regs[reg].kind <= REG_RULE_LOAD && rule.regs[reg].base < REG_PC);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(elf_file_cleanup) struct elf_file *file = elf_file_from_memory(data, size);
	struct address_ranges ranges = { 0 };
	struct eh_frame frames;
	struct fde fde;

	if (!file)
		return 0;
	eh_frame_init(&frames, file, &ranges);
	address_ranges_sort(&ranges);
	vec_each (range, &ranges.list) {
		if (!eh_frame_read_fde(&frames, range, &fde))
			continue;
		assert(fde.start == range_start(&ranges, range));
		for (uint64_t step = 0; step <= 2; step++) {
			fde.address = fde.start + step * (range->size - 1) / 2;
			check_rule(&fde);
		}
	}
	eh_frame_deinit(&frames);
	address_ranges_deinit(&ranges);
	return 0;
}
