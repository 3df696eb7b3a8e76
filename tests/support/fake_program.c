#include "fake_program.h"

#include <elf.h>
#include <utime.h>

#include "samptop/base/strings.h"
#include "unit.h"

enum { FUNCTION_BYTES = 64, CODE_OFFSET = 4096, LOAD_ADDRESS = 0x10000000 };

void fake_program_write(const char *path, unsigned functions)
{
	AUTO(strbuf_deinit) struct strbuf names = { 0 };
	AUTO_FREE Elf64_Sym *symbols = mem_new(functions + 1, sizeof *symbols);
	AUTO_FCLOSE FILE *file = fopen(path, "w");
	size_t code_bytes = (size_t)functions * FUNCTION_BYTES, end = CODE_OFFSET + code_bytes;
	size_t table_bytes = (functions + 1) * sizeof *symbols;

	strbuf_append(&names, "", 1);
	for (unsigned i = 0; i < functions; i++) {
		symbols[i + 1] = (Elf64_Sym){ (uint32_t)names.length,
					      ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
					      0,
					      1,
					      CODE_OFFSET + i * FUNCTION_BYTES,
					      FUNCTION_BYTES };
		strbuf_format(&names, "handle_request_of_kind_%u", i);
		strbuf_append(&names, "", 1);
	}
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
		Elf64_Shdr sections[5];
	} head = {
		{ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		  ET_DYN,
		  EM_X86_64,
		  EV_CURRENT,
		  .e_phoff = sizeof head.file,
		  .e_shoff = sizeof head.file + sizeof head.segment,
		  .e_ehsize = sizeof head.file,
		  sizeof head.segment,
		  1,
		  sizeof *head.sections,
		  5,
		  4 },
		{ PT_LOAD, PF_R | PF_X, .p_filesz = end, end, CODE_OFFSET },
		{ { 0 },
		  { 0, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, CODE_OFFSET, CODE_OFFSET,
		    code_bytes },
		  { 0, SHT_SYMTAB, 0, 0, end, table_bytes, 3, 1, 8, sizeof *symbols },
		  { 0, SHT_STRTAB, 0, 0, end + table_bytes, names.length },
		  { 0, SHT_STRTAB, 0, 0, end + table_bytes, 1 } },
	};

	assert_non_null(file);
	fwrite(&head, sizeof head, 1, file);
	fseek(file, (long)end, SEEK_SET);
	fwrite(symbols, table_bytes, 1, file);
	fwrite(names.data, names.length, 1, file);
	fflush(file);
	/* The fake's clock runs fast, so that a new file would seem newer than its mappings. */
	utime(path, &(struct utimbuf){ 0 });
}

void fake_program_map(struct fake *fake, int cpu, uint32_t pid, const char *path,
		      unsigned functions)
{
	fake_map(fake, cpu, pid, LOAD_ADDRESS, fake_program_address(functions) - LOAD_ADDRESS,
		 path);
}

uint64_t fake_program_address(unsigned function)
{
	return LOAD_ADDRESS + CODE_OFFSET + (uint64_t)function * FUNCTION_BYTES;
}
