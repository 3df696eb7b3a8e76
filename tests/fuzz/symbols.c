/* Fuzzes the naming of functions, and the reading of their code. Every input is an ELF file. */
#include <assert.h>

#include "../../src/symbols/code/code_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MAX_FUNCTIONS = 48, GAP_BYTES = 8, MAX_DECODED_BYTES = 4096 };

/* Returns the address at which to go on. */
static uint64_t check_function(struct symbol_file *file, struct decoder *decoder, uint64_t address)
{
	struct symbolizer *symbolizer = symbol_file_symbolizer(file);
	struct symbol symbol = { .offset = address };
	uint64_t start, size;

	symbolizer_find(symbolizer, &symbol);
	if (!symbolizer_find_bounds(symbolizer, address, &start, &size))
		return address + GAP_BYTES;
	assert(symbol.name && address - start < size);
	AUTO(machine_code_cleanup)
	struct machine_code *code =
		code_file_read(file, decoder, address,
			       size > MAX_DECODED_BYTES ? ONE_INSTRUCTION : WHOLE_FUNCTION, NULL);

	assert(!code || address - code->start < code->size);
	return start + size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct decoder *decoder;
	AUTO(elf_file_cleanup) struct elf_file *code = elf_file_from_memory(data, size);
	unsigned budget = MAX_FUNCTIONS;

	if (!code)
		return 0;
	if (!decoder)
		decoder = decoder_new();
	struct symbol_file *file = symbol_file_of(&(struct debug_files){ code, code }, "/a/b");

	vec_each (segment, &code->segments)
		for (uint64_t at = segment->address;
		     budget && segment->flags & PF_X && at - segment->address < segment->size;
		     budget--)
			at = check_function(file, decoder, at);
	symbol_file_unref(file);
	return 0;
}
