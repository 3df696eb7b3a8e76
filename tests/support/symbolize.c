/* `symbolize FILE` prints the function and the source line of each hex address on stdin, as if
 * samples had fallen there. With it, tests reach every address of a file, and files that cannot
 * run here. With -i it prints those of every frame, inlined ones too, innermost first. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "../../src/symbols/elf/elf_file.h"
#include "samptop/base/file.h"
#include "samptop/base/mem.h"
#include "samptop/symbols/binary.h"
#include "samptop/symbols/line_worker.h"

static uint32_t add_location(struct names *names, const struct symbol *symbol)
{
	struct module module = { .binary = symbol->module.binary };
	struct function function = { names_add_module(names, &module),
				     names_add_string(names, symbol->name) };

	return names_add_location(
		names, &(struct location){ symbol->offset, names_add_function(names, &function) });
}

static void print_location(const struct names *names, uint32_t id, bool with_inlined)
{
	const struct function *function =
		names_function(names, names_location(names, id)->function);
	struct source_line line = names_line(names, id);

	while (with_inlined && line.inlined) {
		const struct inlined_call *call = names_inlined_call(names, line.inlined);

		printf("%s\t%s\t%" PRIu32 "\t", names_inlined_name(names, call->name),
		       line.file ? line.file : "", line.line);
		line = (struct source_line){ LINE_KNOWN, names_file(names, call->file), call->line,
					     call->caller };
	}
	printf("%s\t%s\t%" PRIu32 "\n", names_string(names, function->name),
	       line.file ? line.file : "", line.line);
}

static void symbolize(struct binary_cache *cache, struct binary *binary,
		      const struct elf_file *file, bool with_inlined)
{
	struct names *names = names_new();
	struct line_worker *lines = line_worker_new(cache, NULL, NULL);
	VEC(uint32_t) locations = { 0 };
	char text[32];

	while (fgets(text, sizeof text, stdin)) {
		struct elf_section part = { 0 };
		struct symbol symbol;

		if (file)
			elf_file_loaded_from(file, strtoull(text, NULL, 16), &part);
		binary_symbol(binary, part.offset, &symbol);
		vec_push(&locations, add_location(names, &symbol));
	}
	line_worker_ask(lines, names);
	line_worker_wait(lines);
	vec_each (id, &locations)
		print_location(names, *id, with_inlined);
	vec_deinit(&locations);
	line_worker_free(lines);
	names_unref(names);
}

int main(int argc, char **argv)
{
	struct kernel kernel;
	struct stat info;

	bool with_inlined = argc > 1 && strcmp(argv[1], "-i") == 0;

	argc -= with_inlined;
	argv += with_inlined;
	if (argc != 2 || stat(argv[1], &info) < 0) {
		fputs("usage: symbolize [-i] FILE <ADDRESSES\n", stderr);
		return 2;
	}
	kernel_init_real(&kernel);
	kernel.proc = "/nonexistent";
	struct binary_cache *cache = binary_cache_new(&(struct binary_cache_options){ &kernel });
	struct record_map map = { .major = major(info.st_dev),
				  .minor = minor(info.st_dev),
				  .inode = info.st_ino };
	struct binary *binary = binary_cache_get(cache, &map, argv[1]);

	binary_load(binary, &(struct binary_user){ 0 });
	AUTO(elf_file_cleanup)
	struct elf_file *file = elf_file_new(file_open_regular(AT_FDCWD, argv[1], NULL));

	symbolize(cache, binary, file, with_inlined);
	binary_unref(binary);
	binary_cache_free(cache);
	return 0;
}
