#include "code_file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "../elf/plt.h"
#include "../find/find_build.h"
#include "../find/find_mapped.h"
#include "samptop/base/text.h"

#define SAVE_ADVICE "or record with --save code"

struct symbol_file *code_file_find(const char *path, const char *build_id,
				   const struct strlist *folders, struct error *err)
{
	AUTO(roots_deinit) struct roots roots;
	AUTO_FREE char *place = NULL;
	AUTO(elf_file_cleanup) struct elf_file *code = find_build(path, build_id, folders, &place);
	bool is_vdso = strcmp(path, VDSO_PATH) == 0, is_other_build = errno == ESTALE;

	roots_init(&roots, NULL, NULL);
	if (code) {
		AUTO_FREE char *whole = is_vdso ? NULL : realpath(place, NULL);

		return symbol_file_new(code, whole ? whole : path, &roots);
	}
	if (!*build_id)
		error_set(err,
			  "%s has no build id to know it by: link it with --build-id, " SAVE_ADVICE,
			  path);
	else if (is_vdso)
		error_set(err, "the vdso is another kernel's: look on that machine, " SAVE_ADVICE);
	else
		error_set(err,
			  "%s %s: give --source-dir a folder that has build %s of it, " SAVE_ADVICE,
			  path,
			  is_other_build ? "is another build now" : "is missing or unreadable",
			  build_id);
	return NULL;
}

static char *with_offset(const char *name, uint64_t offset)
{
	return offset ? str_format("%s+0x%" PRIx64, name, offset) : str_dup(name);
}

/* `name` or `name+0x1c`, to be freed; or NULL. */
static char *name_code(struct symbolizer *symbolizer, uint64_t address)
{
	struct symbol symbol = { .offset = address };
	uint64_t start, size;

	if (!symbolizer_find_bounds(symbolizer, address, &start, &size))
		return NULL;
	symbolizer_find(symbolizer, &symbol);
	return symbol.unnamed && address != start ? NULL
						  : with_offset(symbol.name, address - start);
}

static char *name_variable(struct symbolizer *symbolizer, uint64_t address)
{
	uint64_t start;
	AUTO_FREE char *name = symbolizer_name_variable(symbolizer, address, &start);

	return name ? with_offset(name, address - start) : NULL;
}

/* Code, a variable, or a slot of the global offset table, through which Rust and -fno-plt call. */
static char *name_target(struct symbol_file *file, uint64_t address)
{
	const struct elf_file *code = file->files.code;
	const struct elf_section *section = elf_file_section_at(code, address);
	struct symbolizer *symbolizer = symbol_file_symbolizer(file);

	if (section && text_starts_with(section->name, ".got")) {
		AUTO_FREE char *name = symbolizer_name_slot(symbolizer, address);

		return name ? str_format("%s@got", name) : NULL;
	}
	char *name = name_code(symbolizer, address);

	return name ? name : name_variable(symbolizer, address);
}

static int compare_labels(const void *left, const void *right)
{
	const struct code_label *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

/* `own_start` and `own_size` are the bounds of the function, in which a jump needs no name. */
static void name_targets(struct symbol_file *file, struct decoder *decoder,
			 struct machine_code *code, uint64_t own_start, uint64_t own_size)
{
	struct code_labels wanted = { 0 };
	struct decoded_instruction decoded;

	for (size_t at = 0; at < code->size; at += decoded.size) {
		decoder_decode(decoder, code->bytes + at, code->size - at, code->start + at,
			       &decoded);
		if (decoded.use &&
		    (decoded.use != TARGET_JUMP || decoded.target - own_start >= own_size))
			vec_push(&wanted, (struct code_label){ decoded.target });
	}
	if (wanted.count)
		qsort(wanted.items, wanted.count, sizeof *wanted.items, compare_labels);
	vec_each (label, &wanted) {
		if (label != wanted.items && label[-1].address == label->address)
			continue;
		AUTO_FREE char *name = name_target(file, label->address);

		if (name)
			vec_push(&code->targets,
				 (struct code_label){ label->address, text_safe(name) });
	}
	vec_deinit(&wanted);
}

static bool read_bytes(const struct elf_file *file, struct machine_code *code)
{
	struct elf_section rest;

	if (!elf_file_loaded_from(file, code->start, &rest))
		return false;
	code->size = MIN(code->size, rest.size);
	code->bytes = mem_new(code->size, 1);
	return elf_file_read(file, &rest, 0, code->bytes, code->size);
}

struct machine_code *code_file_read(struct symbol_file *file, struct decoder *decoder,
				    uint64_t address, enum code_extent extent, struct error *err)
{
	const struct elf_file *elf = file->files.code;
	AUTO(machine_code_cleanup) struct machine_code *code = mem_new(1, sizeof *code);
	struct decoded_instruction decoded;
	uint64_t start = 0, size = 0;

	if (!decoder_select(decoder, elf->machine, err))
		return NULL;
	bool whole = symbolizer_find_bounds(symbol_file_symbolizer(file), address, &start, &size) &&
		     extent == WHOLE_FUNCTION && size <= MACHINE_CODE_MAX_BYTES;

	code->machine = elf->machine;
	code->start = whole ? start : address;
	code->size = whole ? size : MAX_INSTRUCTION_BYTES;
	if (!read_bytes(elf, code) || address - code->start >= code->size) {
		error_set(err, "%s has no code at 0x%" PRIx64, file->path, address);
		return NULL;
	}
	if (!whole) {
		decoder_decode(decoder, code->bytes, code->size, address, &decoded);
		code->size = decoded.size;
	}
	name_targets(file, decoder, code, start, size);
	if (!elf_file_changed(elf))
		return TAKE(code);
	error_set(err, "%s was rewritten while it was read", file->path);
	return NULL;
}
