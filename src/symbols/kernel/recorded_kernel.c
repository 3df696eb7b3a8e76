#include "recorded_kernel.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/vfs.h>

#include "../find/find_build.h"
#include "../symbol_name.h"
#include "../symbolizer.h"
#include "kallsyms.h"
#include "samptop/base/cursor.h"
#include "samptop/base/file.h"
#include "samptop/base/strings.h"
#include "samptop/base/text.h"
#include "samptop/model/names.h"

#define KERNEL "[kernel]"

enum { MAX_NOTES_BYTES = 65536, SMALLEST_PAGE = 4096 };

struct recorded_kernel {
	const struct recorded_files *files;
	const struct kernel *running;
	char build_id[ELF_BUILD_ID_SIZE];

	/* At most one of the two is found. */
	bool searched;
	/* The table is perf's copy of the running kernel's, which is read in a third of the time.
	 * But it may be from another boot, with other modules. */
	bool is_copy_of_running;
	struct kallsyms table;
	struct elf_file *image;
	struct symbolizer *symbolizer;
	/* An address of the recording plus this is one of theirs. */
	uint64_t shift;
	char *advice;

	bool demangler_hung;
	char *name;
};

/* That of the kernel whose /sys this is; empty if it does not say. */
static void read_build_id(const char *sys, char build_id[ELF_BUILD_ID_SIZE])
{
	AUTO_FREE char *path = str_format("%s/kernel/notes", sys);
	size_t size = 0;
	AUTO_FREE char *bytes = file_read(path, MAX_NOTES_BYTES, &size, NULL);

	*build_id = '\0';
	if (!bytes)
		return;
	for (struct cursor notes = cursor_over(bytes, size); !notes.failed;) {
		uint64_t name_size = cursor_next(&notes, uint32_t);
		uint64_t id_size = cursor_next(&notes, uint32_t);
		uint32_t type = cursor_next(&notes, uint32_t);
		const uint8_t *name = cursor_take(&notes, roundup(name_size, 4)).at;
		const uint8_t *id = cursor_take(&notes, roundup(id_size, 4)).at;

		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof "GNU" &&
		    memcmp(name, "GNU", name_size) == 0)
			elf_format_build_id(build_id, id, id_size);
	}
}

/* 0 if it is not there, or addresses are hidden. */
static uint64_t find_in_kallsyms(const char *folder, const char *name)
{
	AUTO_FREE char *path = str_format("%s/kallsyms", folder), *line = NULL;
	int fd = file_open_regular(AT_FDCWD, path, NULL);
	AUTO_FCLOSE FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	size_t capacity = 0;

	while (stream && getline(&line, &capacity, stream) > 0) {
		const char *last = strrchr(text_trim(line), ' ');

		if (last && strcmp(last + 1, name) == 0)
			return strtoull(line, NULL, 16);
	}
	return 0;
}

/* `folder` may be NULL. */
static bool take_kallsyms(struct recorded_kernel *kernel, const char *folder)
{
	static const atomic_bool never;
	const struct recorded_machine *machine = kernel->files->machine;
	uint64_t anchor = folder ? find_in_kallsyms(folder, machine->anchor) : 0;
	struct proc_modules modules = { 0 };

	if (!anchor)
		return false;
	proc_modules_read(&modules, folder);
	/* A copy comes without that list, which only tells where modules end. */
	for (size_t i = 0, listed = modules.count; !listed && i < machine->kernel_mappings.count;
	     i++) {
		const struct kernel_mapping *mapping = &machine->kernel_mappings.items[i];

		if (mapping->module)
			vec_push(&modules,
				 (struct proc_module){ .address = mapping->start,
						       .size = mapping->end - mapping->start });
	}
	kallsyms_deinit(&kernel->table);
	kernel->table = (struct kallsyms){ 0 };
	kallsyms_read(&kernel->table, folder, &modules, &never);
	vec_deinit(&modules);
	kernel->shift = anchor - machine->anchor_address;
	return true;
}

/* The folder of a kallsyms that was copied there, to be freed. NULL for this machine's own /proc,
 * and if something there shows the kernel to be another. */
static char *vouched_folder(const struct recorded_kernel *kernel)
{
	const char *symfs = kernel->files->machine->symfs;
	char build_id[ELF_BUILD_ID_SIZE];
	struct statfs system;

	if (!symfs)
		return NULL;
	AUTO_FREE char *proc = str_format("%s/proc", symfs), *sys = str_format("%s/sys", symfs);

	read_build_id(sys, build_id);
	if (statfs(proc, &system) < 0 || system.f_type == PROC_SUPER_MAGIC ||
	    (*build_id && *kernel->build_id && !build_id_matches(build_id, kernel->build_id)))
		return NULL;
	return TAKE(proc);
}

static uint64_t find_in_image(const struct elf_file *image, const char *name)
{
	const struct elf_section *symbols = elf_file_section_of_type(image, SHT_SYMTAB);
	const struct elf_section *section = symbols ? elf_file_linked(image, symbols) : NULL;

	if (!section)
		return 0;
	AUTO_FREE char *strings = elf_file_contents(image, section, ELF_MAX_TABLE_BYTES);
	struct elf_window window = { image, symbols };
	Elf64_Sym symbol;

	for (uint64_t i = 0; strings && elf_window_symbol(&window, i, &symbol); i++)
		if (symbol.st_name < section->size && strcmp(strings + symbol.st_name, name) == 0)
			return symbol.st_value;
	return 0;
}

/* Takes `image`, which may be NULL. */
static bool take_image(struct recorded_kernel *kernel, struct elf_file *image)
{
	const struct recorded_machine *machine = kernel->files->machine;
	uint64_t anchor = image ? find_in_image(image, machine->anchor) : 0;

	if (!anchor) {
		elf_file_unref(image);
		return false;
	}
	kernel->image = image;
	kernel->symbolizer = symbolizer_new(image, image, KERNEL);
	kernel->shift = anchor - machine->anchor_address;
	return true;
}

static bool find_image(struct recorded_kernel *kernel)
{
	static const struct {
		const char *before, *after;
	} places[] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	const struct recorded_files *files = kernel->files;
	const char *release = files->machine->kernel_release;

	for (size_t i = 0; release && i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *path =
			str_format("%s%s%s", places[i].before, release, places[i].after);

		if (take_image(kernel, find_recorded_copy(files, path, kernel->build_id)))
			return true;
	}
	if (take_image(kernel, find_recorded_copy(files, "/vmlinux", kernel->build_id)))
		return true;
	if (!files->debuginfod || !*kernel->build_id)
		return false;
	AUTO(debuginfod_download_deinit)
	struct debuginfod_download download =
		debuginfod_fetch(files->debuginfod, kernel->build_id, false);

	return take_image(kernel, TAKE(download.debug));
}

/* Returns why there are no names, or NULL. */
static char *search(struct recorded_kernel *kernel)
{
	const struct recorded_machine *machine = kernel->files->machine;
	char running[ELF_BUILD_ID_SIZE];

	if (!machine->anchor || !machine->anchor_address)
		return str_dup("the recording does not say where the kernel was: record as root");
	AUTO_FREE char *cached = build_cache_entry(kernel->build_id);
	AUTO_FREE char *vouched = vouched_folder(kernel);

	read_build_id(kernel->running->sys, running);
	bool is_running = build_id_matches(running, kernel->build_id);

	if (take_kallsyms(kernel, cached)) {
		kernel->is_copy_of_running = is_running;
		return NULL;
	}
	if ((is_running && take_kallsyms(kernel, kernel->running->proc)) || find_image(kernel) ||
	    take_kallsyms(kernel, vouched))
		return NULL;
	if (is_running)
		return str_dup("/proc/kallsyms hides its addresses: run samptop as root");
	if (!*kernel->build_id)
		return str_dup(
			"the kernel has no build id in the recording: copy its /proc/kallsyms to DIR/proc, for --symfs DIR");
	return explain_recorded_failure(kernel->files, "the kernel's vmlinux or proc/kallsyms",
					kernel->build_id, 0);
}

static const struct kernel_mapping *find_mapping(const struct recorded_machine *machine,
						 uint64_t address)
{
	const struct kernel_mapping *found = NULL;

	vec_each (mapping, &machine->kernel_mappings)
		if (mapping->start <= address && address < mapping->end &&
		    (!found || mapping->module))
			found = mapping;
	return found;
}

/* A module may be of any build and anywhere, so only one that has not moved is the same. */
static const struct packed_symbols *find_table(const struct recorded_kernel *kernel,
					       const struct kernel_mapping *mapping)
{
	if (!mapping->module)
		return &kernel->table.core;
	vec_each (module, &kernel->table.modules)
		if (!kernel->shift && strcmp(module->name, mapping->module) == 0 &&
		    module->symbols.blocks.items[0].address - mapping->start < SMALLEST_PAGE)
			return &module->symbols;
	return NULL;
}

static void keep_name(struct recorded_kernel *kernel, char *name, struct symbol *out)
{
	free(kernel->name);
	out->name = kernel->name = name;
}

static void find_name(struct recorded_kernel *kernel, const struct kernel_mapping *mapping,
		      uint64_t address, struct symbol *out)
{
	const struct packed_symbols *table = find_table(kernel, mapping);
	struct packed_symbol symbol;

	address += kernel->shift;
	if (kernel->symbolizer && !mapping->module) {
		out->offset = address;
		symbolizer_find(kernel->symbolizer, out);
	} else if (table && packed_symbols_find(table, address, &symbol)) {
		out->offset = address - symbol.address;
		keep_name(kernel, symbol_name_readable(symbol.name, &kernel->demangler_hung), out);
	}
}

void recorded_kernel_find(struct recorded_kernel *kernel, uint64_t address, struct symbol *out)
{
	const struct recorded_machine *machine = kernel->files->machine;
	const struct kernel_mapping *mapping = find_mapping(machine, address);

	*out = (struct symbol){ .module.flags = MODULE_KERNEL };
	if (mapping && !kernel->searched) {
		kernel->searched = true;
		kernel->advice = search(kernel);
	}
	if (mapping && mapping->module && kernel->is_copy_of_running) {
		kernel->is_copy_of_running = false;
		take_kallsyms(kernel, kernel->running->proc);
	}
	if (mapping) {
		out->module.name = mapping->module ? mapping->module : KERNEL;
		out->module.advice = kernel->advice;
		if (!kernel->advice && !find_table(kernel, mapping))
			out->module.advice =
				"kernel modules have names only from a kallsyms of the same boot";
		find_name(kernel, mapping, address, out);
	}
	if (out->name)
		return;
	uint64_t start = !mapping ? 0 : mapping->module ? mapping->start : machine->anchor_address;

	/* No kernel address is saved. */
	out->unnamed = true;
	out->offset = start && address >= start ? address - start : 0;
	out->name = KERNEL;
	if (start && address >= start)
		keep_name(kernel, str_format("%s+0x%" PRIx64, out->module.name, out->offset), out);
}

struct recorded_kernel *recorded_kernel_new(const struct recorded_files *files,
					    const struct kernel *running)
{
	struct recorded_kernel *kernel = mem_new(1, sizeof *kernel);

	kernel->files = files;
	kernel->running = running;
	elf_format_build_id(kernel->build_id, files->machine->kernel_build_id,
			    files->machine->kernel_build_id_size);
	return kernel;
}

void recorded_kernel_free(struct recorded_kernel *kernel)
{
	if (!kernel)
		return;
	kallsyms_deinit(&kernel->table);
	symbolizer_free(kernel->symbolizer);
	elf_file_unref(kernel->image);
	free(kernel->advice);
	free(kernel->name);
	free(kernel);
}
