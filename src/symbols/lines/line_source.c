#include "line_source.h"

#include "../elf/go_table.h"
#include "../find/debug_files.h"
#include "dwarf_lines.h"
#include "samptop/base/mem.h"

struct line_source {
	struct debug_files files;
	uint64_t cost;
	bool opened;
	struct dwarf_lines *dwarf;
	struct go_table go;
	struct address_ranges go_functions;
};

/* For a file that was closed or rewritten since: the same build may still be at its path. */
static void reopen(struct debug_files *files, const char *path, const char *build_id)
{
	AUTO(roots_deinit) struct roots roots;
	AUTO_FREE char *wrong_debug_file = NULL;

	roots_init(&roots, NULL, NULL);
	AUTO(elf_file_cleanup) struct elf_file *code = roots_open_build(&roots, path, build_id);

	if (code) {
		debug_files_deinit(files);
		debug_files_init(files, code, path, &roots, &wrong_debug_file);
	}
}

struct line_source *line_source_new(struct binary_cache *cache, const struct names *names,
				    const struct module *module)
{
	struct line_source *source = mem_new(1, sizeof *source);
	struct debug_files *files = &source->files;

	if (!binary_cache_copy_files(cache, module->binary, files) ||
	    elf_file_changed(files->dwarf ? files->dwarf : files->code))
		reopen(files, names_string(names, module->path),
		       names_string(names, module->build_id));
	if (files->dwarf)
		source->cost = dwarf_lines_cost(files->dwarf);
	if (files->shared_dwarf)
		source->cost += dwarf_lines_cost(files->shared_dwarf);
	return source;
}

void line_source_free(struct line_source *source)
{
	dwarf_lines_free(source->dwarf);
	address_ranges_deinit(&source->go_functions);
	debug_files_deinit(&source->files);
	free(source);
}

uint64_t line_source_cost(const struct line_source *source)
{
	return source->cost;
}

static void open_tables(struct line_source *source)
{
	const struct debug_files *files = &source->files;

	source->opened = true;
	if (files->dwarf)
		source->dwarf = dwarf_lines_new(files->dwarf, files->shared_dwarf);
	if (!source->dwarf && files->code && go_table_init(&source->go, files->code)) {
		source->go_functions.base = source->go.text_address;
		go_table_read_functions(&source->go, &source->go_functions);
		address_ranges_sort(&source->go_functions);
	}
}

/* The path of the source file, to be freed; or NULL. */
static char *find_line(struct line_source *source, uint64_t address, uint32_t *line)
{
	if (source->dwarf && dwarf_lines_full(source->dwarf)) {
		dwarf_lines_free(TAKE(source->dwarf));
		source->opened = false;
	}
	if (!source->opened)
		open_tables(source);
	if (source->dwarf)
		return dwarf_lines_find(source->dwarf, address, line);
	const struct code_range *function = address_ranges_find(&source->go_functions, address);
	AUTO_FREE char *path =
		function ? go_table_line(&source->go, function->value, address, line) : NULL;

	return path && !elf_file_changed(source->files.code) ? TAKE(path) : NULL;
}

void line_source_answer(struct line_source *source, struct names *names, uint32_t location)
{
	uint64_t address = names_location(names, location)->offset;
	uint32_t line = 0;
	AUTO_FREE char *path = find_line(source, address, &line);
	uint32_t inlined =
		source->dwarf ? dwarf_lines_add_inlined(source->dwarf, address, names) : 0;

	names_set_file_line(names, location, path ? names_add_file(names, path) : 0,
			    path ? line : 0, inlined);
}
