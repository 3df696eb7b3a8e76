#include "image.h"

#include <string.h>

#include "elf/go_table.h"
#include "elf/mini_debug.h"
#include "find/debug_files.h"
#include "samptop/base/mem.h"

static void replace(struct elf_file **slot, struct elf_file *file)
{
	elf_file_ref(file);
	elf_file_unref(*slot);
	*slot = file;
}

void image_files_add_debug(struct image_files *files, struct elf_file *debug,
			   struct elf_file *shared_dwarf)
{
	if (elf_file_section_of_type(debug, SHT_SYMTAB))
		replace(&files->symbols, debug);
	if (debug_has_dwarf(debug)) {
		replace(&files->dwarf, debug);
		replace(&files->shared_dwarf, shared_dwarf);
	}
}

void image_files_init(struct image_files *files, struct elf_file *code, const char *path,
		      const struct roots *roots, char **stranger)
{
	*files = (struct image_files){ .code = elf_file_ref(code) };
	image_files_add_debug(files, code, NULL);
	if (!files->symbols || !files->dwarf) {
		AUTO(elf_file_cleanup)
		struct elf_file *debug = debug_find(roots, code, path, stranger);

		if (debug)
			image_files_add_debug(files, debug, NULL);
	}
	if (files->dwarf)
		files->shared_dwarf = debug_find_shared(roots, files->dwarf, path);
}

void image_files_copy(struct image_files *to, const struct image_files *from)
{
	*to = (struct image_files){ elf_file_ref(from->code), elf_file_ref(from->symbols),
				    elf_file_ref(from->dwarf), elf_file_ref(from->shared_dwarf) };
}

void image_files_deinit(struct image_files *files)
{
	elf_file_unref(TAKE(files->code));
	elf_file_unref(TAKE(files->symbols));
	elf_file_unref(TAKE(files->dwarf));
	elf_file_unref(TAKE(files->shared_dwarf));
}

const char *module_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

struct image *image_new(struct elf_file *code, const char *path, const struct roots *roots)
{
	struct image *image = mem_new(1, sizeof *image);

	image->refs = 1;
	image->used = true;
	image->path = str_dup(path);
	image_files_init(&image->files, code, path, roots, &image->stranger);
	return image;
}

struct image *image_ref(struct image *image)
{
	image->refs++;
	return image;
}

void image_forget(struct image *image)
{
	functions_free(TAKE(image->functions));
	elf_file_unref(TAKE(image->mini_debug));
	free(TAKE(image->advice));
}

void image_close(struct image *image)
{
	image_forget(image);
	image_files_deinit(&image->files);
	image->closed = true;
}

void image_unref(struct image *image)
{
	if (!image || --image->refs)
		return;
	image_close(image);
	free(image->path);
	free(image->stranger);
	free(image);
}

struct functions *image_functions(struct image *image)
{
	const struct image_files *files = &image->files;

	if (!image->functions) {
		if (!files->symbols)
			image->mini_debug = mini_debug_open(files->code);
		image->functions = functions_new(
			files->code, files->symbols ? files->symbols : image->mini_debug,
			module_name(image->path));
	}
	image->used = true;
	return image->functions;
}

bool image_outdated(const struct image *image)
{
	return image->functions && functions_outdated(image->functions);
}

static const char *remedy(const struct image *image)
{
	if (!mini_debug_supported() && mini_debug_present(image->files.code))
		return "it has MiniDebugInfo, so build samptop with liblzma";
	if (*image->path != '/')
		return "install the kernel's debug package";
	if (image->fetch == FETCH_UNDER_WAY)
		return "its symbols are being fetched from debuginfod";
	if (image->fetch != FETCH_NOT_ASKED)
		return "debuginfod gave no symbols, so install its -dbgsym or -debuginfo package";
	if (!*image->files.code->build_id)
		return "install its -dbgsym or -debuginfo package, or rebuild it with -g";
	return "install its -dbgsym or -debuginfo package, or use --debuginfod";
}

/* Empty if all is well. */
static char *write_advice(const struct image *image)
{
	const char *name = module_name(image->path);
	struct go_table go;

	if (image->files.symbols || image->mini_debug || go_table_init(&go, image->files.code))
		return str_dup("");
	if (image->stranger)
		return str_format(
			"%s is stripped, and %s is from another build: install the right one", name,
			image->stranger);
	return str_format("%s is stripped: %s", name, remedy(image));
}

const char *image_advice(struct image *image)
{
	if (!image->advice)
		image->advice = write_advice(image);
	return *image->advice ? image->advice : NULL;
}

size_t image_bytes(const struct image *image)
{
	return (image->functions ? functions_bytes(image->functions) : 0) +
	       (image->mini_debug ? (size_t)image->mini_debug->info.st_size : 0);
}
