#include "functions.h"

#include <inttypes.h>
#include <string.h>

#include "elf/eh_frame.h"
#include "elf/go_table.h"
#include "elf/plt.h"
#include "elf/symbol_table.h"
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
	struct symbol_table symbols;
};

/* A function, found but not yet named. */
struct place {
	enum source source;
	uint64_t start;
	/* Its note is where its name last was among the known ones. */
	struct span *span;
	struct plt_stub stub;
};

struct known_name {
	uint64_t start;
	uint32_t size, source;
	/* The key ends here. */
	const char *name;
	struct symbol_cache_slot note;
	bool unnamed;
};

struct functions {
	const struct elf_file *file, *symbols;
	const char *module;
	bool outdated, distrusted;
	struct table tables[SOURCE_STUBS];
	struct go_table go;
	struct eh_frame frames;
	struct keyset known;
	struct arena names;
};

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
		symbol_table_read(&table->symbols, functions->symbols, SHT_SYMTAB, &table->spans);
	else if (source == SOURCE_DYNSYM)
		symbol_table_read(&table->symbols, functions->file, SHT_DYNSYM, &table->spans);
	else if (source == SOURCE_FRAMES)
		eh_frame_init(&functions->frames, functions->file, &table->spans);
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
	struct span *span = spans_find(spans, address);

	if (!span)
		return false;
	*place = (struct place){ source, span_address(spans, span), span };
	return span->kind != SPAN_OPEN_ENDED || reaches(functions, source, place->start, address);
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

/* The best of the aliases, or of those among them that are ifuncs. */
static char *read_symbol_name(struct functions *functions, const struct place *place, bool ifuncs)
{
	struct table *table = &functions->tables[place->source];
	const struct span *alias = place->span;
	AUTO_FREE char *best = NULL;

	for (int i = 0; i < MAX_ALIASES && alias->start == place->span->start; i++, alias--) {
		AUTO_FREE char *name = symbol_table_name(&table->symbols, alias);

		if (name && (!ifuncs || alias->kind == SPAN_CHOOSER) &&
		    alias->size >= place->span->size &&
		    (!best || symbol_name_is_better(name, best))) {
			free(best);
			best = TAKE(name);
		}
		if (alias == table->spans.list.items)
			break;
	}
	return best ? symbol_name_readable(best, &functions->distrusted) : NULL;
}

static char *read_stub_name(struct functions *functions, const struct plt_stub *stub)
{
	uint64_t chooser = 0;
	AUTO_FREE char *symbol = plt_target(functions->file, stub, &chooser);
	AUTO_FREE char *target =
		symbol ? symbol_name_readable(symbol, &functions->distrusted) : NULL;
	struct place place;

	if (chooser && find_symbol(functions, chooser, &place))
		target = read_symbol_name(functions, &place, true);
	return target ? str_format("%s@plt", target) : NULL;
}

static char *read_name(struct functions *functions, const struct place *place)
{
	switch (place->source) {
	case SOURCE_SYMTAB:
	case SOURCE_DYNSYM:
		return read_symbol_name(functions, place, false);
	case SOURCE_GO:
		return go_table_name(&functions->go, place->span->name);
	case SOURCE_STUBS:
		return read_stub_name(functions, &place->stub);
	default:
		return NULL;
	}
}

/* Whether naming a place took a read of the file. */
static bool read_file_for(const struct functions *functions, const struct place *place)
{
	return place->source == SOURCE_STUBS ||
	       (place->source != SOURCE_FRAMES && !functions->tables[place->source].symbols.text);
}

static struct known_name *name_of(struct functions *functions, const struct place *place)
{
	struct known_name key = { place->start, place->span ? place->span->size : 0,
				  place->source };
	bool added;

	if (place->span && place->span->note < functions->known.count) {
		struct known_name *last = keyset_item(&functions->known, place->span->note);

		if (last->start == key.start && last->size == key.size &&
		    last->source == key.source)
			return last;
	}
	if (functions->names.bytes > MAX_KNOWN_NAME_BYTES) {
		arena_deinit(&functions->names);
		keyset_deinit(&functions->known);
	}
	uint32_t index = keyset_add(&functions->known, &key, &added);
	struct known_name *known = keyset_item(&functions->known, index);

	if (place->span)
		place->span->note = index;
	if (added) {
		AUTO_FREE char *name = read_name(functions, place);

		known->unnamed =
			(read_file_for(functions, place) && !still_sound(functions)) || !name;
		if (known->unnamed) {
			free(name);
			name = str_format("%s+0x%" PRIx64, functions->module, place->start);
		}
		known->name = arena_copy(&functions->names, name, strlen(name));
	}
	return known;
}

void functions_prefetch(const struct functions *functions, uint64_t address)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions->tables); i++)
		spans_prefetch(&functions->tables[i].spans, address);
}

void functions_find(struct functions *functions, struct symbol *symbol)
{
	uint64_t address = symbol->offset;
	struct place place;

	if (!find_symbol(functions, address, &place) && !find_stub(functions, address, &place) &&
	    !find_in(functions, SOURCE_GO, address, &place) &&
	    !find_in(functions, SOURCE_FRAMES, address, &place))
		return;
	struct known_name *known = name_of(functions, &place);

	symbol->name = known->name;
	symbol->unnamed = known->unnamed;
	symbol->note = &known->note;
}

enum fde_answer functions_frame_entry(struct functions *functions, uint64_t address,
				      struct fde *entry)
{
	const struct span *span = spans_find(spans_of(functions, SOURCE_FRAMES), address);

	entry->address = address;
	if (!span)
		return functions->outdated ? FDE_UNREADABLE : FDE_NOT_COVERED;
	if (eh_frame_entry(&functions->frames, span, entry))
		return FDE_FOUND;
	still_sound(functions);
	return FDE_UNREADABLE;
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
	for (size_t i = 0; i < ARRAY_SIZE(functions->tables); i++) {
		spans_deinit(&functions->tables[i].spans);
		symbol_table_deinit(&functions->tables[i].symbols);
	}
	eh_frame_deinit(&functions->frames);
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
	size_t bytes = functions->names.bytes + functions->known.count * sizeof(struct known_name) +
		       functions->frames.contents.bytes_read;

	for (size_t i = 0; i < ARRAY_SIZE(functions->tables); i++) {
		const struct table *table = &functions->tables[i];

		bytes += table->spans.list.capacity * sizeof(struct span) +
			 (table->symbols.text ? table->symbols.strings.size : 0);
	}
	return bytes;
}
