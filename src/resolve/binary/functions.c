#include "functions.h"

#include <inttypes.h>
#include <string.h>

#include "eh_frame.h"
#include "go_table.h"
#include "plt.h"
#include "samptop/base/arena.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "spans.h"
#include "symbol_name.h"

/* A linker that folds identical code can give thousands of names to one function. */
enum { MAX_ALIASES = 16 };
enum { MAX_KNOWN_NAME_BYTES = 4 << 20 };

/* In the order in which they are believed. Stubs have no table. */
enum source { SOURCE_SYMTAB, SOURCE_DYNSYM, SOURCE_GO, SOURCE_FRAMES, SOURCE_STUBS };

struct table {
	bool read;
	struct spans spans;
	/* Of a symbol table: where its names are. */
	const struct elf_file *file;
	const struct elf_section *strings;
};

/* A function, found but not yet named. */
struct place {
	enum source source;
	uint64_t start;
	const struct span *span;
	struct plt_stub stub;
};

struct known_name {
	uint64_t start;
	uint32_t size, source;
	/* The key ends here. */
	const char *name;
	bool unnamed;
};

struct functions {
	const struct elf_file *file, *symbols;
	const char *module;
	bool outdated;
	struct table tables[SOURCE_STUBS];
	struct go_table go;
	struct keyset known;
	struct arena names;
};

static bool is_function(const struct elf_file *file, const Elf64_Sym *symbol)
{
	int type = ELF64_ST_TYPE(symbol->st_info);

	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC;
	if (symbol->st_size || ELF64_ST_BIND(symbol->st_info) != STB_LOCAL)
		return true;
	/* Assembly code often has plain labels. Tools leave marks that look like them: annobin's
	 * are hidden, and on machines other than x86 `$x` and `$d` tell code from data. */
	return ELF64_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT &&
	       (file->machine == EM_X86_64 || file->machine == EM_386);
}

static void add_symbol(struct table *table, const Elf64_Sym *symbol)
{
	const struct elf_file *file = table->file;

	if (!symbol->st_name || symbol->st_shndx >= file->sections.count ||
	    !is_function(file, symbol))
		return;
	const struct elf_section *section = &file->sections.items[symbol->st_shndx];
	/* On 32-bit Arm the lowest bit stands for Thumb code. */
	uint64_t address = symbol->st_value - (file->machine == EM_ARM ? symbol->st_value % 2 : 0);
	uint64_t at = address - section->address;

	if (section->flags & SHF_EXECINSTR && at < section->size)
		spans_add(&table->spans, address,
			  symbol->st_size ? symbol->st_size : section->size - at, !symbol->st_size,
			  symbol->st_name);
}

static void read_symbols(struct table *table, const struct elf_file *file, uint32_t type)
{
	const struct elf_section *section = file ? elf_file_section_of_type(file, type) : NULL;

	if (!section || section->size > ELF_MAX_TABLE_BYTES)
		return;
	struct elf_window window = { file, section };
	Elf64_Sym symbol;

	table->file = file;
	table->strings = elf_file_linked(file, section);
	for (uint64_t i = 0; table->strings && elf_window_symbol(&window, i, &symbol); i++)
		add_symbol(table, &symbol);
}

static uint64_t start_of_code(const struct elf_file *file)
{
	vec_each (segment, &file->segments)
		if (segment->type == PT_LOAD && segment->flags & PF_X)
			return segment->address;
	return 0;
}

/* Call after reading: whether what was read can be believed. */
static bool still_sound(struct functions *functions)
{
	const struct elf_file *symbols = functions->symbols;

	if (elf_file_changed(functions->file) ||
	    (symbols && symbols != functions->file && elf_file_changed(symbols)))
		functions->outdated = true;
	return !functions->outdated;
}

static const struct spans *spans_of(struct functions *functions, enum source source)
{
	struct table *table = &functions->tables[source];

	if (table->read)
		return &table->spans;
	table->read = true;
	table->spans.base = start_of_code(functions->file);
	if (source == SOURCE_SYMTAB)
		read_symbols(table, functions->symbols, SHT_SYMTAB);
	else if (source == SOURCE_DYNSYM)
		read_symbols(table, functions->file, SHT_DYNSYM);
	else if (source == SOURCE_FRAMES)
		eh_frame_read(functions->file, &table->spans);
	else if (go_table_init(&functions->go, functions->file))
		go_table_read_functions(&functions->go, &table->spans);
	if (!still_sound(functions))
		spans_deinit(&table->spans);
	spans_sort(&table->spans);
	return &table->spans;
}

/* Whether a symbol without a size, at `start`, goes as far as `address`. The frames know best.
 * Without them, only a full symbol table shows that no other function comes in between. */
static bool reaches(struct functions *functions, enum source source, uint64_t start,
		    uint64_t address)
{
	const struct spans *frames = spans_of(functions, SOURCE_FRAMES);
	const struct span *frame = spans_before(frames, address);

	if (frame && span_address(frames, frame) >= start)
		return span_address(frames, frame) == start &&
		       span_contains(frames, frame, address);
	return source == SOURCE_SYMTAB;
}

static bool find_in(struct functions *functions, enum source source, uint64_t address,
		    struct place *place)
{
	const struct spans *spans = spans_of(functions, source);
	const struct span *span = spans_find(spans, address);

	if (!span)
		return false;
	*place = (struct place){ source, span_address(spans, span), span };
	return !span->open_ended || reaches(functions, source, place->start, address);
}

static bool find_symbol(struct functions *functions, uint64_t address, struct place *place)
{
	return find_in(functions, SOURCE_SYMTAB, address, place) ||
	       find_in(functions, SOURCE_DYNSYM, address, place);
}

static bool find_stub(const struct functions *functions, uint64_t address, struct place *place)
{
	struct plt_stub stub;

	if (!plt_find_stub(functions->file, address, &stub))
		return false;
	*place = (struct place){ SOURCE_STUBS, stub.address, .stub = stub };
	return true;
}

static char *read_symbol_name(const struct functions *functions, const struct place *place)
{
	const struct table *table = &functions->tables[place->source];
	const struct span *alias = place->span;
	AUTO_FREE char *best = NULL;

	for (int i = 0; i < MAX_ALIASES && alias->start == place->span->start; i++, alias--) {
		AUTO_FREE char *name = elf_file_string(table->file, table->strings, alias->name);

		if (name && alias->size >= place->span->size &&
		    (!best || symbol_name_is_better(name, best))) {
			free(best);
			best = TAKE(name);
		}
		if (alias == table->spans.list.items)
			break;
	}
	return best ? symbol_name_readable(best) : NULL;
}

static char *read_stub_name(struct functions *functions, const struct plt_stub *stub)
{
	uint64_t chooser = 0;
	AUTO_FREE char *symbol = plt_target(functions->file, stub, &chooser);
	AUTO_FREE char *target = symbol ? symbol_name_readable(symbol) : NULL;
	struct place place;

	if (chooser && find_symbol(functions, chooser, &place))
		target = read_symbol_name(functions, &place);
	return target ? str_format("%s@plt", target) : NULL;
}

static char *read_name(struct functions *functions, const struct place *place)
{
	switch (place->source) {
	case SOURCE_SYMTAB:
	case SOURCE_DYNSYM:
		return read_symbol_name(functions, place);
	case SOURCE_GO:
		return go_table_name(&functions->go, place->span->name);
	case SOURCE_STUBS:
		return read_stub_name(functions, &place->stub);
	default:
		return NULL;
	}
}

static const struct known_name *name_of(struct functions *functions, const struct place *place)
{
	struct known_name key = { place->start, place->span ? place->span->size : 0,
				  place->source };
	bool added;

	if (functions->names.bytes > MAX_KNOWN_NAME_BYTES) {
		arena_deinit(&functions->names);
		keyset_deinit(&functions->known);
	}
	uint32_t index = keyset_add(&functions->known, &key, &added);
	struct known_name *known = keyset_item(&functions->known, index);

	if (added) {
		AUTO_FREE char *name = read_name(functions, place);

		known->unnamed =
			(place->source != SOURCE_FRAMES && !still_sound(functions)) || !name;
		if (known->unnamed) {
			free(name);
			name = str_format("%s+0x%" PRIx64, functions->module, place->start);
		}
		known->name = arena_copy(&functions->names, name, strlen(name));
	}
	return known;
}

const char *functions_find(struct functions *functions, uint64_t address, bool *unnamed)
{
	struct place place;

	if (!find_symbol(functions, address, &place) && !find_stub(functions, address, &place) &&
	    !find_in(functions, SOURCE_GO, address, &place) &&
	    !find_in(functions, SOURCE_FRAMES, address, &place))
		return NULL;
	const struct known_name *known = name_of(functions, &place);

	*unnamed = known->unnamed;
	return known->name;
}

struct functions *functions_new(const struct elf_file *file, const struct elf_file *symbols,
				const char *module)
{
	struct functions *functions = mem_new(1, sizeof *functions);

	functions->file = file;
	functions->symbols = symbols;
	functions->module = module;
	keyset_init(&functions->known, offsetof(struct known_name, name),
		    sizeof(struct known_name));
	return functions;
}

void functions_free(struct functions *functions)
{
	if (!functions)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(functions->tables); i++)
		spans_deinit(&functions->tables[i].spans);
	keyset_deinit(&functions->known);
	arena_deinit(&functions->names);
	free(functions);
}

bool functions_outdated(const struct functions *functions)
{
	return functions->outdated;
}

size_t functions_bytes(const struct functions *functions)
{
	size_t bytes = functions->names.bytes + functions->known.count * sizeof(struct known_name);

	for (size_t i = 0; i < ARRAY_SIZE(functions->tables); i++)
		bytes += functions->tables[i].spans.list.capacity * sizeof(struct span);
	return bytes;
}
