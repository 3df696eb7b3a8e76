#include "symbol_file.h"

#include <string.h>

#include "elf/go_table.h"
#include "elf/mini_debug.h"
#include "samptop/base/mem.h"

const char *module_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

struct symbol_file *symbol_file_of(const struct debug_files *files, const char *path)
{
	struct symbol_file *file = mem_new(1, sizeof *file);

	file->refs = 1;
	file->used_ns = UINT64_MAX;
	file->path = str_dup(path);
	debug_files_copy(&file->files, files);
	return file;
}

struct symbol_file *symbol_file_new(struct elf_file *code, const char *path,
				    const struct roots *roots)
{
	struct symbol_file *file = symbol_file_of(&(struct debug_files){ 0 }, path);

	debug_files_init(&file->files, code, path, roots, &file->wrong_debug_file);
	return file;
}

struct symbol_file *symbol_file_ref(struct symbol_file *file)
{
	file->refs++;
	return file;
}

void symbol_file_drop_tables(struct symbol_file *file)
{
	symbolizer_free(TAKE(file->symbolizer));
	elf_file_unref(TAKE(file->mini_debug));
	free(TAKE(file->advice));
}

void symbol_file_close(struct symbol_file *file)
{
	symbol_file_drop_tables(file);
	debug_files_deinit(&file->files);
}

void symbol_file_unref(struct symbol_file *file)
{
	if (!file || --file->refs)
		return;
	symbol_file_close(file);
	free(file->path);
	free(file->wrong_debug_file);
	free(file);
}

static const char *remedy(const struct symbol_file *file)
{
	if (mini_debug_needs_lzma(file->files.code))
		return "it has MiniDebugInfo, so build samptop with liblzma";
	if (*file->path != '/')
		return "install the kernel's debug package";
	if (file->fetch == FETCH_UNDER_WAY)
		return "its symbols are being fetched from debuginfod";
	if (file->fetch != FETCH_NOT_ASKED)
		return "debuginfod gave no symbols, so install its -dbgsym or -debuginfo package";
	if (!*file->files.code->build_id)
		return "install its -dbgsym or -debuginfo package, or rebuild it with -g";
	return "install its -dbgsym or -debuginfo package, or use --debuginfod";
}

static char *write_advice(const struct symbol_file *file)
{
	const char *name = module_name(file->path);
	struct go_table go;

	if (file->files.symbols || file->files.dwarf || file->mini_debug ||
	    go_table_init(&go, file->files.code))
		return NULL;
	if (file->wrong_debug_file)
		return str_format(
			"%s is stripped, and %s is from another build: install the right one", name,
			file->wrong_debug_file);
	return str_format("%s is stripped: %s", name, remedy(file));
}

struct symbolizer *symbol_file_symbolizer(struct symbol_file *file)
{
	const struct debug_files *files = &file->files;

	if (!file->symbolizer) {
		if (!files->symbols)
			file->mini_debug = mini_debug_open(files->code);
		file->symbolizer = symbolizer_new(
			files->code, files->symbols ? files->symbols : file->mini_debug,
			module_name(file->path));
		symbolizer_use_dwarf(file->symbolizer, files->dwarf, files->shared_dwarf);
		file->advice = write_advice(file);
	}
	file->used_ns = UINT64_MAX;
	return file->symbolizer;
}

bool symbol_file_outdated(const struct symbol_file *file)
{
	return file->symbolizer && symbolizer_outdated(file->symbolizer);
}

size_t symbol_file_bytes(const struct symbol_file *file)
{
	return (file->symbolizer ? symbolizer_bytes(file->symbolizer) : 0) +
	       (file->mini_debug ? (size_t)file->mini_debug->info.st_size : 0);
}
