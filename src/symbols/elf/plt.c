#include "plt.h"

#include <string.h>

#include "samptop/base/mem.h"
#include "samptop/base/text.h"

enum { X86_STUB_BYTES = 16, X86_SHORT_STUB_BYTES = 8, X86_JUMP_BYTES = 6 };
enum { X86_INDIRECT = 0xff, X86_JUMP_THROUGH_ADDRESS = 0x25, X86_JUMP_THROUGH_EBX = 0xa3 };

enum { ARM64_MAX_STUB_INSTRUCTIONS = 6 };
#define ARM64_BTI_C 0xd503245fU
#define ARM64_IS_ADRP_X16(code) (((code)&0x9f00001fU) == 0x90000010U)
#define ARM64_IS_LDR_X17_X16(code) (((code)&0xffc003ffU) == 0xf9400211U)

/* Stubs that never bind lazily are a jump and a two-byte nop. Not every linker states the size. */
static size_t x86_stub_size(const struct elf_file *file, const struct elf_section *plt)
{
	uint8_t code[X86_SHORT_STUB_BYTES];

	if (elf_file_read(file, plt, 0, code, sizeof code) && code[0] == X86_INDIRECT &&
	    code[6] == 0x66 && code[7] == 0x90)
		return X86_SHORT_STUB_BYTES;
	return X86_STUB_BYTES;
}

/* Position-independent i386 code keeps the address of the slots in %ebx. */
static uint64_t i386_slots(const struct elf_file *file)
{
	const struct elf_section *got = elf_file_section(file, ".got.plt");

	if (!got)
		got = elf_file_section(file, ".got");
	return got ? got->address : 0;
}

static bool find_x86_stub(const struct elf_file *file, const struct elf_section *plt, uint64_t at,
			  struct plt_stub *stub)
{
	uint8_t code[X86_STUB_BYTES];
	size_t size = x86_stub_size(file, plt);

	at -= at % size;
	if (!elf_file_read(file, plt, at, code, size))
		return false;
	stub->address = plt->address + at;
	for (size_t i = 0; i + X86_JUMP_BYTES <= size; i++) {
		int32_t operand;

		if (code[i] != X86_INDIRECT)
			continue;
		memcpy(&operand, code + i + 2, sizeof operand);
		if (code[i + 1] == X86_JUMP_THROUGH_EBX)
			stub->slot = i386_slots(file) + operand;
		else if (code[i + 1] != X86_JUMP_THROUGH_ADDRESS)
			continue;
		else if (file->machine == EM_386)
			stub->slot = (uint32_t)operand;
		else
			stub->slot = stub->address + i + X86_JUMP_BYTES + operand;
		return true;
	}
	return false;
}

static uint32_t arm64_instruction(const struct elf_file *file, const struct elf_section *plt,
				  uint64_t at)
{
	uint32_t code;

	return elf_file_read(file, plt, at, &code, sizeof code) ? code : 0;
}

/* A stub is `[bti c;] adrp x16, page; ldr x17, [x16, offset]`, and up to three more. */
static bool find_arm64_stub(const struct elf_file *file, const struct elf_section *plt, uint64_t at,
			    struct plt_stub *stub)
{
	at -= at % 4;
	if (arm64_instruction(file, plt, at) == ARM64_BTI_C)
		at += 4;
	for (int i = 0; i < ARM64_MAX_STUB_INSTRUCTIONS; i++, at -= 4) {
		uint32_t adrp = arm64_instruction(file, plt, at);

		if (!ARM64_IS_ADRP_X16(adrp))
			continue;
		uint32_t load = arm64_instruction(file, plt, at + 4);
		int64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

		if (pages & 1 << 20)
			pages -= 1 << 21;
		stub->address = plt->address + at;
		stub->slot = (stub->address / 4096 + pages) * 4096 + (load >> 10 & 0xfff) * 8;
		return ARM64_IS_LDR_X17_X16(load);
	}
	return false;
}

bool plt_find_stub(const struct elf_file *file, uint64_t address, struct plt_stub *stub)
{
	const struct elf_section *plt = elf_file_section_at(file, address);

	if (!plt || !(text_starts_with(plt->name, ".plt") || strcmp(plt->name, ".iplt") == 0))
		return false;
	if (file->machine == EM_X86_64 || file->machine == EM_386)
		return find_x86_stub(file, plt, address - plt->address, stub);
	return file->machine == EM_AARCH64 &&
	       find_arm64_stub(file, plt, address - plt->address, stub);
}

/* 64-bit files use relocations with addends; i386 keeps the addend in the slot. */
static bool read_relocation(struct elf_window *window, uint64_t index, Elf64_Rela *out)
{
	Elf32_Rel narrow;

	if (window->file->wide)
		return elf_window_read(window, index * sizeof *out, out, sizeof *out);
	if (!elf_window_read(window, index * sizeof narrow, &narrow, sizeof narrow))
		return false;
	*out = (Elf64_Rela){ narrow.r_offset, ELF64_R_INFO(ELF32_R_SYM(narrow.r_info), 0) };
	return true;
}

static uint64_t addend_in_slot(const struct elf_file *file, uint64_t slot)
{
	struct elf_section part;
	uint32_t addend;

	if (elf_file_loaded_from(file, slot, &part) &&
	    elf_file_read(file, &part, 0, &addend, sizeof addend))
		return addend;
	return 0;
}

static char *symbol_name(const struct elf_file *file, const struct elf_section *symbols,
			 uint64_t index)
{
	struct elf_window window = { file, symbols };
	Elf64_Sym symbol;

	if (!symbols || !elf_window_symbol(&window, index, &symbol))
		return NULL;
	return elf_file_string(file, elf_file_linked(file, symbols), symbol.st_name);
}

char *plt_target(const struct elf_file *file, uint64_t slot, uint64_t *ifunc)
{
	uint64_t budget = ELF_MAX_TABLE_BYTES;

	/* Backwards: the stubs' own small table comes after the large one for data. */
	for (size_t i = file->sections.count; i--;) {
		const struct elf_section *table = &file->sections.items[i];
		Elf64_Rela entry;

		if (table->type != (file->wide ? SHT_RELA : SHT_REL) ||
		    !(table->flags & SHF_ALLOC) || table->size > budget)
			continue;
		struct elf_window window = { file, table };

		budget -= table->size;
		for (uint64_t index = 0; read_relocation(&window, index, &entry); index++) {
			if (entry.r_offset != slot)
				continue;
			if (ELF64_R_SYM(entry.r_info))
				return symbol_name(file, elf_file_linked(file, table),
						   ELF64_R_SYM(entry.r_info));
			*ifunc = file->wide ? (uint64_t)entry.r_addend : addend_in_slot(file, slot);
			return NULL;
		}
	}
	return NULL;
}
