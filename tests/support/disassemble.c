/* `disassemble FILE` prints the function round each hex address on stdin: a line for each
 * instruction, with its address, its text and the target of a jump within the function. With it,
 * tests reach code that is never sampled, and files that cannot run here. */
#include <fcntl.h>
#include <inttypes.h>

#include "../../src/symbols/elf/elf_file.h"
#include "samptop/base/file.h"
#include "samptop/symbols/code_library.h"

static bool print_function(struct disassembler *disassembler, struct names *names,
			   uint32_t location)
{
	struct error err;
	struct disassembly *function =
		disassembler->function(disassembler, names, location, false, &err);

	if (!function) {
		fprintf(stderr, "%s\n", err.text);
		return false;
	}
	vec_each (instruction, &function->instructions)
		printf("%" PRIx64 "\t%s\t%" PRIx64 "\n", instruction->address, instruction->text,
		       instruction->jumps ? instruction->target : 0);
	disassembly_unref(function);
	return true;
}

int main(int argc, char **argv)
{
	AUTO(elf_file_cleanup)
	struct elf_file *file =
		argc == 2 ? elf_file_new(file_open_regular(AT_FDCWD, argv[1], NULL)) : NULL;

	if (!file) {
		fputs("usage: disassemble FILE <ADDRESSES\n", stderr);
		return 2;
	}
	AUTO(code_library_cleanup)
	struct code_library *library = code_library_new(&(struct code_library_options){ 0 });
	struct names *names = names_new();
	struct module module = { .path = names_add_string(names, argv[1]),
				 .build_id = names_add_string(names, file->build_id) };
	struct location location = { .function = names_add_function(
					     names, &(struct function){
							    names_add_module(names, &module) }) };
	bool printed = true;

	for (char text[32]; printed && fgets(text, sizeof text, stdin);) {
		location.offset = strtoull(text, NULL, 16);
		printed = print_function(code_library_disassembler(library), names,
					 names_add_location(names, &location));
	}
	names_unref(names);
	return !printed;
}
