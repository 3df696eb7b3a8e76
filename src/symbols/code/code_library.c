#include "samptop/symbols/code_library.h"

#include <pthread.h>
#include <string.h>

#include "../find/find_mapped.h"
#include "code_file.h"

enum { MAX_OPEN_MODULES = 64, MAX_PROBLEMS = 16 };
/* Disassemblies stay, so that the lines that were asked for are there at the next refresh. Each
 * takes as much memory as some instructions more. */
enum { MAX_CACHED_INSTRUCTIONS = 400000, DISASSEMBLY_OVERHEAD = 200 };

struct open_module {
	char *path, *build_id;
	uint32_t binary;
	/* NULL if it was not found, and then `problem` says why. */
	struct symbol_file *file;
	char *problem;
	/* Stands for the file in the line worker. */
	uint32_t handle;
};

struct cached_function {
	uint32_t handle;
	uint64_t start, size;
	struct disassembly *disassembly;
};

struct code_library {
	struct disassembler disassembler;
	struct code_library_options options;
	struct line_worker *own_lines;
	pthread_mutex_t lock;
	struct decoder *decoder;
	/* Both with the oldest first. */
	VEC(struct open_module) modules;
	VEC(struct cached_function) functions;
	uint32_t last_handle;
	struct strlist problems;
	size_t problems_taken;
};

struct code_place {
	struct names *names;
	uint32_t module;
	uint64_t address;
};

static struct code_place place_of(struct names *names, uint32_t id)
{
	const struct location *location = names_location(names, id);

	return (struct code_place){ names, names_function(names, location->function)->module,
				    location->offset };
}

static const struct machine_code *find_saved(struct code_place place)
{
	return code_set_find(names_code(place.names), place.module, place.address);
}

static void note_problem(struct code_library *library, const char *text)
{
	if (library->problems.count < MAX_PROBLEMS && strlist_find(&library->problems, text) < 0)
		strlist_add(&library->problems, text);
}

static bool check_has_file(struct code_place place, struct error *err)
{
	const struct module *module = names_module(place.names, place.module);

	if (module->flags & MODULE_KERNEL)
		return error_set(err, "the kernel's code is not read, so it has only offsets");
	if (module->flags & MODULE_SCRIPT)
		return error_set(err, "a script's function has lines, but no machine code");
	if (module->flags & MODULE_JIT)
		return error_set(err, "JIT code is in no file, so it has only offsets");
	return module->path || error_set(err, "no file is known for some of the rows");
}

static void open_module_deinit(struct open_module *open)
{
	symbol_file_unref(open->file);
	free(open->path);
	free(open->build_id);
	free(open->problem);
}

static void open_file(struct code_library *library, struct open_module *open)
{
	AUTO(debug_files_deinit) struct debug_files files = { 0 };
	struct error err;

	if (binary_cache_copy_files(library->options.binaries, open->binary, &files) &&
	    !elf_file_changed(files.code)) {
		open->file = symbol_file_of(&files, open->path);
		open->handle = open->binary;
		return;
	}
	open->file = code_file_find(open->path, open->build_id, library->options.folders, &err);
	open->problem = open->file ? NULL : str_dup(err.text);
	/* From the top, which the binary cache's handles never reach. */
	open->handle = --library->last_handle;
}

/* Valid until the next call. */
static const struct open_module *find_module(struct code_library *library, struct code_place place,
					     struct error *err)
{
	const struct module *module = names_module(place.names, place.module);
	const char *path = names_string(place.names, module->path);
	const char *build_id = names_string(place.names, module->build_id);
	struct open_module *open = NULL;

	if (!check_has_file(place, err))
		return NULL;
	vec_each (known, &library->modules)
		if (known->binary == module->binary && strcmp(known->path, path) == 0 &&
		    strcmp(known->build_id, build_id) == 0)
			open = known;
	if (!open) {
		struct open_module fresh = { str_dup(path), str_dup(build_id), module->binary };
		struct open_module *items = library->modules.items;

		if (library->modules.count == MAX_OPEN_MODULES) {
			open_module_deinit(items);
			memmove(items, items + 1, --library->modules.count * sizeof *items);
		}
		open_file(library, &fresh);
		vec_push(&library->modules, fresh);
		open = &library->modules.items[library->modules.count - 1];
	}
	if (open->file && elf_file_changed(open->file->files.code)) {
		symbol_file_unref(TAKE(open->file));
		open_file(library, open);
	}
	return open->file || error_set(err, "%s", open->problem) ? open : NULL;
}

/* The text, to be freed, of the instruction at an address in `code`, whose machine is selected. */
static char *decode(struct decoder *decoder, const struct machine_code *code, uint64_t address,
		    struct decoded_instruction *decoded)
{
	size_t at = address - code->start;

	decoder_decode(decoder, code->bytes + at, code->size - at, address, decoded);
	const struct code_label *label = code_labels_before(&code->targets, decoded->target);
	bool jumps_within =
		decoded->use == TARGET_JUMP && decoded->target - code->start < code->size;

	if (!decoded->use || jumps_within || !label || label->address != decoded->target)
		return str_dup(decoded->text);
	return str_format("%s <%s>", decoded->text, label->text);
}

static char *find_instruction(struct disassembler *disassembler, struct names *names,
			      uint32_t location)
{
	struct code_library *library = (struct code_library *)disassembler;
	struct code_place place = place_of(names, location);
	const struct machine_code *code = find_saved(place);
	AUTO(machine_code_cleanup) struct machine_code *read = NULL;
	struct decoded_instruction decoded;
	struct error err;
	char *text = NULL;

	pthread_mutex_lock(&library->lock);
	const struct open_module *open = code ? NULL : find_module(library, place, &err);

	if (open)
		code = read = code_file_read(open->file, library->decoder, place.address,
					     ONE_INSTRUCTION, &err);
	if (code && decoder_select(library->decoder, code->machine, &err))
		text = decode(library->decoder, code, place.address, &decoded);
	else
		note_problem(library, err.text);
	pthread_mutex_unlock(&library->lock);
	return text;
}

/* `open` is NULL for saved code, which has its lines with it. */
static void add_locations(struct disassembly *disassembly, const struct machine_code *code,
			  const struct open_module *open)
{
	struct names *names = disassembly->lines;
	struct module module = { 0 };

	if (open) {
		module.path = names_add_string(names, open->file->path);
		module.build_id = names_add_string(names, open->build_id);
		module.binary = open->handle;
	}
	uint32_t function =
		names_add_function(names, &(struct function){ names_add_module(names, &module) });

	vec_each (instruction, &disassembly->instructions) {
		uint32_t id = names_add_location(
			names, &(struct location){ instruction->address, function });
		const struct code_label *line =
			code_labels_before(&code->lines, instruction->address);

		if (!open)
			names_set_line(names, id, line ? line->text : NULL, line ? line->line : 0);
	}
}

static struct disassembly *disassemble(struct code_library *library,
				       const struct machine_code *code,
				       const struct open_module *open, struct error *err)
{
	struct decoded_instruction decoded;

	if (!decoder_select(library->decoder, code->machine, err))
		return NULL;
	struct disassembly *disassembly = disassembly_new();

	for (size_t at = 0; at < code->size; at += decoded.size) {
		AUTO_FREE char *text = decode(library->decoder, code, code->start + at, &decoded);

		vec_push(&disassembly->instructions,
			 (struct instruction){
				 code->start + at,
				 arena_copy(&disassembly->texts, text, strlen(text)),
				 decoded.use == TARGET_JUMP &&
					 decoded.target - code->start < code->size,
				 decoded.target,
			 });
	}
	add_locations(disassembly, code, open);
	return disassembly;
}

static struct line_worker *lines_of(struct code_library *library)
{
	const struct code_library_options *options = &library->options;

	if (!options->lines && !library->own_lines)
		library->own_lines = line_worker_new(NULL, options->lines_added, options->context);
	return options->lines ? options->lines : library->own_lines;
}

static void cache_function(struct code_library *library, struct cached_function added)
{
	struct cached_function *items = library->functions.items;
	size_t weight = 0, dropped = library->functions.count;

	while (dropped && weight < MAX_CACHED_INSTRUCTIONS)
		weight += items[--dropped].disassembly->instructions.count + DISASSEMBLY_OVERHEAD;
	for (size_t i = 0; i < dropped; i++)
		disassembly_unref(items[i].disassembly);
	library->functions.count -= dropped;
	if (dropped)
		memmove(items, items + dropped, library->functions.count * sizeof *items);
	vec_push(&library->functions, added);
}

static struct disassembly *read_function(struct code_library *library, struct code_place place,
					 struct error *err)
{
	const struct open_module *open = find_module(library, place, err);

	if (!open)
		return NULL;
	vec_each (known, &library->functions)
		if (known->handle == open->handle && place.address - known->start < known->size)
			return disassembly_ref(known->disassembly);
	AUTO(machine_code_cleanup)
	struct machine_code *code =
		code_file_read(open->file, library->decoder, place.address, WHOLE_FUNCTION, err);
	struct disassembly *disassembly = code ? disassemble(library, code, open, err) : NULL;

	if (!disassembly)
		return NULL;
	line_worker_ask(lines_of(library), disassembly->lines);
	cache_function(library, (struct cached_function){ open->handle, code->start, code->size,
							  disassembly });
	return disassembly_ref(disassembly);
}

static struct disassembly *find_function(struct disassembler *disassembler, struct names *names,
					 uint32_t location, bool wait, struct error *err)
{
	struct code_library *library = (struct code_library *)disassembler;
	struct code_place place = place_of(names, location);
	const struct machine_code *saved = find_saved(place);

	pthread_mutex_lock(&library->lock);
	struct disassembly *disassembly =
		saved ? disassemble(library, saved, NULL, err) : read_function(library, place, err);
	struct line_worker *lines = disassembly && wait && !saved ? lines_of(library) : NULL;

	pthread_mutex_unlock(&library->lock);
	if (lines)
		line_worker_wait(lines);
	return disassembly;
}

static void copy_lines(struct machine_code *code, const struct disassembly *disassembly)
{
	struct source_line last = { 0 };

	for (size_t i = 0; i < disassembly->instructions.count; i++) {
		struct source_line line = disassembly_line(disassembly, i);

		if (line.file != last.file || line.line != last.line)
			vec_push(&code->lines,
				 (struct code_label){ disassembly->instructions.items[i].address,
						      str_dup(line.file ? line.file : ""),
						      line.line });
		last = line;
	}
}

static void keep_function(struct code_library *library, struct code_place place, bool with_lines)
{
	struct disassembly *disassembly = NULL;
	struct machine_code *code = NULL;
	struct error err;

	if (find_saved(place) || !check_has_file(place, NULL))
		return;
	pthread_mutex_lock(&library->lock);
	const struct open_module *open = find_module(library, place, &err);

	if (code_set_is_full(names_code(place.names)))
		error_set(&err, "a minute's code is past the limit of %d MiB",
			  CODE_SET_MAX_BYTES >> 20);
	else if (open)
		code = code_file_read(open->file, library->decoder, place.address, WHOLE_FUNCTION,
				      &err);
	if (!code)
		note_problem(library, err.text);
	else if (with_lines)
		disassembly = disassemble(library, code, open, NULL);
	struct line_worker *lines = lines_of(library);

	pthread_mutex_unlock(&library->lock);
	if (!code)
		return;
	if (disassembly) {
		line_worker_ask(lines, disassembly->lines);
		line_worker_wait(lines);
		copy_lines(code, disassembly);
		disassembly_unref(disassembly);
	}
	code->module = place.module;
	code_set_add(names_code(place.names), code);
}

void code_library_keep(struct code_library *library, const struct interval *interval,
		       bool with_lines)
{
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];

		keep_function(library, place_of(interval->names, cell->location), with_lines);
		keep_function(library, place_of(interval->names, cell->caller), with_lines);
	}
}

void code_library_take_problems(struct code_library *library, struct strlist *problems)
{
	pthread_mutex_lock(&library->lock);
	while (library->problems_taken < library->problems.count)
		strlist_add(problems, library->problems.items[library->problems_taken++]);
	pthread_mutex_unlock(&library->lock);
}

struct code_library *code_library_new(const struct code_library_options *options)
{
	struct code_library *library = mem_new(1, sizeof *library);

	library->disassembler = (struct disassembler){ find_instruction, find_function };
	library->options = *options;
	library->decoder = decoder_new();
	pthread_mutex_init(&library->lock, NULL);
	return library;
}

void code_library_free(struct code_library *library)
{
	if (!library)
		return;
	line_worker_free(library->own_lines);
	vec_each (open, &library->modules)
		open_module_deinit(open);
	vec_deinit(&library->modules);
	vec_each (function, &library->functions)
		disassembly_unref(function->disassembly);
	vec_deinit(&library->functions);
	strlist_deinit(&library->problems);
	decoder_free(library->decoder);
	pthread_mutex_destroy(&library->lock);
	free(library);
}

void code_library_cleanup(struct code_library **library)
{
	code_library_free(*library);
}

struct disassembler *code_library_disassembler(struct code_library *library)
{
	return (struct disassembler *)library;
}

bool code_library_check(struct error *err)
{
	AUTO(elf_file_cleanup) struct elf_file *own = find_mapped_vdso();
	struct decoder *decoder = decoder_new();
	bool works = !own || decoder_select(decoder, own->machine, err);

	decoder_free(decoder);
	return works;
}
