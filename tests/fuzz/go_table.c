/* Fuzzes the reading of Go's table of functions, lines and frames. Every input is an ELF file. */
#include <assert.h>

#include "../../src/symbols/elf/go_table.h"
#include "samptop/base/mem.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MAX_FUNCTIONS = 32 };

static void check_address(const struct go_table *table, uint32_t function, uint64_t address)
{
	uint32_t line = 0;
	AUTO_FREE char *file = go_table_line(table, function, address, &line);

	assert(!file || (*file && line <= INT32_MAX));
	go_table_frame(table, function, address, &(struct go_frame){ 0 });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(elf_file_cleanup) struct elf_file *file = elf_file_from_memory(data, size);
	struct go_table table;

	if (!file || !go_table_init(&table, file))
		return 0;
	struct address_ranges ranges = { table.text_address };

	go_table_read_functions(&table, &ranges);
	address_ranges_sort(&ranges);
	for (size_t i = 0; i < ranges.list.count && i < MAX_FUNCTIONS; i++) {
		const struct code_range *range = &ranges.list.items[i];

		free(go_table_name(&table, range->value));
		check_address(&table, range->value, range_start(&ranges, range));
		check_address(&table, range->value, range_start(&ranges, range) + range->size - 1);
	}
	address_ranges_deinit(&ranges);
	return 0;
}
