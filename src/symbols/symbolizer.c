#include "symbolizer.h"

#include <inttypes.h>
#include <string.h>

#include "aliases.h"
#include "elf/eh_frame.h"
#include "elf/go_table.h"
#include "elf/plt.h"
#include "elf/symbol_table.h"
#include "lines/dwarf_lines.h"
#include "samptop/base/arena.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"
#include "symbol_name.h"

/* Samples wait in their queue while DWARF is read for a name. */
enum { MAX_NAMING_DWARF_BYTES = 64 << 20 };
enum { MAX_KNOWN_NAME_BYTES = 4 << 20, MAX_STUB_BYTES = 32 };

/* Stubs and DWARF have no table. */
enum function_source {
	SOURCE_SYMTAB,
	SOURCE_DYNSYM,
	SOURCE_GO,
	SOURCE_EH_FRAME,
	SOURCE_DEBUG_FRAME,
	SOURCE_PLT,
	SOURCE_DWARF,
};

struct range_table {
	bool read;
	struct address_ranges ranges;
	struct symbol_table symbols;
};

/* A function, found but not yet named. */
struct found_function {
	enum function_source source;
	uint64_t start;
	/* NULL for a stub, which has its `slot` instead. */
	const struct code_range *range;
	uint64_t slot;
};

/* Saves reading and demangling a name for each address in its function, and outlasts a rewriting
 * of the file. */
struct known_name {
	uint64_t start;
	uint32_t size, source;
	/* The key ends here. */
	const char *name;
	bool unnamed;
};

struct symbolizer {
	const struct elf_file *file, *symbols;
	const char *module;
	bool outdated, demangler_hung;
	struct range_table tables[SOURCE_PLT];
	/* From the fuller symbol table, and only for instructions. */
	struct range_table variables;
	struct go_table go;
	struct eh_frame eh_frame, debug_frame;
	struct keyset known;
	struct arena names;
	struct namesakes namesakes;
	/* Opened only for a function that has no symbol. */
	const struct elf_file *dwarf_file, *shared_dwarf_file;
	struct dwarf_lines *dwarf;
	size_t dwarf_bytes;
	/* What it last found. */
	struct code_range dwarf_range;
	const char *dwarf_name;
};

static uint64_t start_of_code(const struct elf_file *file)
{
	vec_each (segment, &file->segments)
		if (segment->type == PT_LOAD && segment->flags & PF_X)
			return segment->address;
	return 0;
}

/* Call after reading: whether what was read can be believed. */
static bool check_unchanged(struct symbolizer *symbolizer)
{
	const struct elf_file *symbols = symbolizer->symbols;

	if (elf_file_changed(symbolizer->file) ||
	    (symbols && symbols != symbolizer->file && elf_file_changed(symbols)))
		symbolizer->outdated = true;
	return !symbolizer->outdated;
}

static const struct elf_file *debug_frame_file(const struct symbolizer *symbolizer)
{
	return symbolizer->symbols && elf_file_section(symbolizer->symbols, ".debug_frame")
		       ? symbolizer->symbols
		       : symbolizer->file;
}

static const struct address_ranges *ranges_of(struct symbolizer *symbolizer,
					      enum function_source source)
{
	struct range_table *table = &symbolizer->tables[source];

	if (table->read)
		return &table->ranges;
	table->read = true;
	table->ranges.base = start_of_code(symbolizer->file);
	if (source == SOURCE_SYMTAB)
		symbol_table_read(&table->symbols, symbolizer->symbols, SHT_SYMTAB, &table->ranges);
	else if (source == SOURCE_DYNSYM)
		symbol_table_read(&table->symbols, symbolizer->file, SHT_DYNSYM, &table->ranges);
	else if (source == SOURCE_EH_FRAME)
		eh_frame_init(&symbolizer->eh_frame, symbolizer->file, &table->ranges);
	else if (source == SOURCE_DEBUG_FRAME)
		eh_frame_init_debug(&symbolizer->debug_frame, debug_frame_file(symbolizer),
				    &table->ranges);
	else if (go_table_init(&symbolizer->go, symbolizer->file))
		go_table_read_functions(&symbolizer->go, &table->ranges);
	if (!check_unchanged(symbolizer))
		address_ranges_deinit(&table->ranges);
	address_ranges_sort(&table->ranges);
	return &table->ranges;
}

/* Whether a symbol without a size, at `start`, goes as far as `address`. The FDEs know best.
 * Without them, only a full symbol table shows that no other function comes in between. */
static bool reaches(struct symbolizer *symbolizer, enum function_source source, uint64_t start,
		    uint64_t address)
{
	for (enum function_source table = SOURCE_EH_FRAME; table <= SOURCE_DEBUG_FRAME; table++) {
		const struct address_ranges *fdes = ranges_of(symbolizer, table);
		const struct code_range *fde = address_ranges_before(fdes, address);

		if (fde && range_start(fdes, fde) >= start)
			return range_start(fdes, fde) == start &&
			       range_contains(fdes, fde, address);
	}
	return source == SOURCE_SYMTAB;
}

static bool find_in(struct symbolizer *symbolizer, enum function_source source, uint64_t address,
		    struct found_function *function)
{
	const struct address_ranges *ranges = ranges_of(symbolizer, source);
	const struct code_range *range = address_ranges_find(ranges, address);

	if (!range)
		return false;
	*function = (struct found_function){ source, range_start(ranges, range), range };
	return range->kind != RANGE_OPEN_ENDED ||
	       reaches(symbolizer, source, function->start, address);
}

static bool find_symbol(struct symbolizer *symbolizer, uint64_t address,
			struct found_function *function)
{
	return find_in(symbolizer, SOURCE_SYMTAB, address, function) ||
	       find_in(symbolizer, SOURCE_DYNSYM, address, function);
}

static bool find_fde(struct symbolizer *symbolizer, uint64_t address,
		     struct found_function *function)
{
	return find_in(symbolizer, SOURCE_EH_FRAME, address, function) ||
	       find_in(symbolizer, SOURCE_DEBUG_FRAME, address, function);
}

static bool find_stub(const struct symbolizer *symbolizer, uint64_t address,
		      struct found_function *function)
{
	struct plt_stub stub;

	if (!plt_find_stub(symbolizer->file, address, &stub))
		return false;
	*function = (struct found_function){ SOURCE_PLT, stub.address, .slot = stub.slot };
	return true;
}

static char *read_symbol_name(struct symbolizer *symbolizer, const struct found_function *function,
			      bool as_target)
{
	const struct range_table *table = &symbolizer->tables[function->source];
	struct alias_source source = { &table->symbols, &table->ranges,
				       function->source == SOURCE_SYMTAB ? &symbolizer->namesakes
									 : NULL,
				       &symbolizer->demangler_hung };

	return aliases_name(&source, function->range, as_target);
}

char *symbolizer_name_slot(struct symbolizer *symbolizer, uint64_t slot)
{
	uint64_t ifunc = 0;
	AUTO_FREE char *symbol = plt_target(symbolizer->file, slot, &ifunc);
	AUTO_FREE char *target =
		symbol ? symbol_name_readable(symbol, &symbolizer->demangler_hung) : NULL;
	struct found_function function;

	if (ifunc && find_symbol(symbolizer, ifunc, &function))
		target = read_symbol_name(symbolizer, &function, true);
	return TAKE(target);
}

char *symbolizer_name_variable(struct symbolizer *symbolizer, uint64_t address, uint64_t *start)
{
	struct range_table *table = &symbolizer->variables;
	unsigned binding;

	if (!table->read) {
		enum function_source source = ranges_of(symbolizer, SOURCE_SYMTAB)->list.count
						      ? SOURCE_SYMTAB
						      : SOURCE_DYNSYM;

		ranges_of(symbolizer, source);
		*table =
			(struct range_table){ true, .symbols = symbolizer->tables[source].symbols };
		symbol_table_read_variables(&table->symbols, &table->ranges);
		address_ranges_sort(&table->ranges);
	}
	const struct code_range *range = address_ranges_find(&table->ranges, address);
	AUTO_FREE char *symbol =
		range ? symbol_table_name(&table->symbols, range->value, &binding) : NULL;

	if (!symbol || !check_unchanged(symbolizer))
		return NULL;
	*start = range_start(&table->ranges, range);
	return symbol_name_readable(symbol, &symbolizer->demangler_hung);
}

static char *read_stub_name(struct symbolizer *symbolizer, uint64_t slot)
{
	AUTO_FREE char *target = symbolizer_name_slot(symbolizer, slot);

	return target ? str_format("%s@plt", target) : NULL;
}

static char *read_name(struct symbolizer *symbolizer, const struct found_function *function)
{
	switch (function->source) {
	case SOURCE_SYMTAB:
	case SOURCE_DYNSYM:
		return read_symbol_name(symbolizer, function, false);
	case SOURCE_GO:
		return go_table_name(&symbolizer->go, function->range->value);
	case SOURCE_DWARF:
		return str_dup(symbolizer->dwarf_name);
	case SOURCE_PLT:
		return read_stub_name(symbolizer, function->slot);
	default:
		return NULL;
	}
}

static const struct known_name *name_of(struct symbolizer *symbolizer,
					const struct found_function *function)
{
	struct known_name key = { function->start, function->range ? function->range->size : 0,
				  function->source };
	bool added;

	if (symbolizer->names.bytes > MAX_KNOWN_NAME_BYTES) {
		arena_deinit(&symbolizer->names);
		keyset_deinit(&symbolizer->known);
	}
	uint32_t index = keyset_add(&symbolizer->known, &key, &added);
	struct known_name *known = keyset_item(&symbolizer->known, index);

	if (added) {
		AUTO_FREE char *name = read_name(symbolizer, function);

		/* A name that was read counts only if the file is still the same. */
		known->unnamed =
			(function->source != SOURCE_EH_FRAME && !check_unchanged(symbolizer)) ||
			!name;
		if (known->unnamed) {
			free(name);
			name = str_format("%s+0x%" PRIx64, symbolizer->module, function->start);
		}
		known->name = arena_copy(&symbolizer->names, name, strlen(name));
	}
	return known;
}

/* DWARF is not worth opening for padding, the head of the PLT, or a byte before a symbol. */
static bool may_lack_symbol(struct symbolizer *symbolizer, uint64_t address)
{
	const struct elf_section *section = elf_file_section_at(symbolizer->file, address);
	struct found_function fde, last;

	if (!section || !(section->flags & SHF_EXECINSTR) ||
	    text_starts_with(section->name, ".plt"))
		return false;
	if (find_fde(symbolizer, address, &fde))
		return !find_symbol(symbolizer, fde.start + fde.range->size - 1, &last);
	return !symbolizer->symbols ||
	       !symbolizer->tables[SOURCE_SYMTAB].symbols.has_local_functions;
}

static bool find_in_dwarf(struct symbolizer *symbolizer, uint64_t address,
			  struct found_function *function)
{
	uint64_t start, size;

	if (symbolizer->dwarf_file && may_lack_symbol(symbolizer, address)) {
		const struct elf_file *file = TAKE(symbolizer->dwarf_file);
		const struct elf_file *shared = symbolizer->shared_dwarf_file;
		uint64_t bytes = dwarf_lines_cost(file) + (shared ? dwarf_lines_cost(shared) : 0);

		if (bytes <= MAX_NAMING_DWARF_BYTES)
			symbolizer->dwarf = dwarf_lines_new(file, shared);
		symbolizer->dwarf_bytes = symbolizer->dwarf ? bytes : 0;
	}
	symbolizer->dwarf_name =
		symbolizer->dwarf ? dwarf_lines_function(symbolizer->dwarf, address, &start, &size)
				  : NULL;
	if (!symbolizer->dwarf_name)
		return false;
	symbolizer->dwarf_range.size = (uint32_t)size;
	*function = (struct found_function){ SOURCE_DWARF, start, &symbolizer->dwarf_range };
	return address - start < symbolizer->dwarf_range.size;
}

/* In the order in which they are believed. */
static bool find_function(struct symbolizer *symbolizer, uint64_t address,
			  struct found_function *function)
{
	return find_symbol(symbolizer, address, function) ||
	       find_stub(symbolizer, address, function) ||
	       find_in(symbolizer, SOURCE_GO, address, function) ||
	       find_in_dwarf(symbolizer, address, function) ||
	       find_fde(symbolizer, address, function);
}

bool symbolizer_find_bounds(struct symbolizer *symbolizer, uint64_t address, uint64_t *start,
			    uint64_t *size)
{
	struct found_function function, next;

	if (!find_function(symbolizer, address, &function))
		return false;
	*start = function.start;
	*size = function.range ? function.range->size : 0;
	while (!function.range && *size < MAX_STUB_BYTES &&
	       find_stub(symbolizer, *start + *size, &next) && next.start == *start)
		*size += 4;
	return address - *start < *size;
}

void symbolizer_find(struct symbolizer *symbolizer, struct symbol *symbol)
{
	struct found_function function;

	if (!find_function(symbolizer, symbol->offset, &function))
		return;
	const struct known_name *known = name_of(symbolizer, &function);

	symbol->name = known->name;
	symbol->unnamed = known->unnamed;
}

bool symbolizer_function_start(struct symbolizer *symbolizer, uint64_t address, uint64_t *start)
{
	struct found_function function;

	if (!find_in(symbolizer, SOURCE_EH_FRAME, address, &function) &&
	    !find_symbol(symbolizer, address, &function))
		return false;
	*start = function.start;
	return true;
}

bool symbolizer_go_frame(struct symbolizer *symbolizer, uint64_t address, struct go_frame *frame)
{
	struct found_function function;

	return find_in(symbolizer, SOURCE_GO, address, &function) &&
	       go_table_frame(&symbolizer->go, function.range->value, address, frame) &&
	       check_unchanged(symbolizer);
}

enum fde_answer symbolizer_find_fde(struct symbolizer *symbolizer, uint64_t address,
				    struct fde *fde)
{
	const struct code_range *range =
		address_ranges_find(ranges_of(symbolizer, SOURCE_EH_FRAME), address);

	struct eh_frame *frames = &symbolizer->eh_frame;

	/* Go's `.debug_frame` leaves out the frame pointer. */
	if (!range && !address_ranges_find(ranges_of(symbolizer, SOURCE_GO), address)) {
		range = address_ranges_find(ranges_of(symbolizer, SOURCE_DEBUG_FRAME), address);
		frames = &symbolizer->debug_frame;
	}
	fde->address = address;
	if (!range)
		return symbolizer->outdated ? FDE_UNREADABLE : FDE_NOT_COVERED;
	if (eh_frame_read_fde(frames, range, fde))
		return FDE_FOUND;
	check_unchanged(symbolizer);
	return FDE_UNREADABLE;
}

struct symbolizer *symbolizer_new(const struct elf_file *file, const struct elf_file *symbols,
				  const char *module)
{
	struct symbolizer *symbolizer = mem_new(1, sizeof *symbolizer);

	symbolizer->file = file;
	symbolizer->symbols = symbols;
	symbolizer->module = module;
	keyset_init(&symbolizer->known, offsetof(struct known_name, name),
		    sizeof(struct known_name));
	return symbolizer;
}

void symbolizer_use_dwarf(struct symbolizer *symbolizer, const struct elf_file *dwarf,
			  const struct elf_file *shared)
{
	symbolizer->dwarf_file = dwarf;
	symbolizer->shared_dwarf_file = shared;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(symbolizer->tables); i++)
		address_ranges_deinit(&symbolizer->tables[i].ranges);
	address_ranges_deinit(&symbolizer->variables.ranges);
	eh_frame_deinit(&symbolizer->eh_frame);
	eh_frame_deinit(&symbolizer->debug_frame);
	keyset_deinit(&symbolizer->known);
	arena_deinit(&symbolizer->names);
	namesakes_deinit(&symbolizer->namesakes);
	dwarf_lines_free(symbolizer->dwarf);
	free(symbolizer);
}

bool symbolizer_outdated(const struct symbolizer *symbolizer)
{
	return symbolizer->outdated;
}

size_t symbolizer_bytes(const struct symbolizer *symbolizer)
{
	size_t bytes = symbolizer->names.bytes + symbolizer->dwarf_bytes +
		       symbolizer->known.count * sizeof(struct known_name) +
		       symbolizer->eh_frame.bytes_read + symbolizer->debug_frame.bytes_read;

	for (size_t i = 0; i < ARRAY_SIZE(symbolizer->tables); i++)
		bytes += symbolizer->tables[i].ranges.list.capacity * sizeof(struct code_range);
	return bytes;
}
