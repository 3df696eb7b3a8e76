#include "eh_frame.h"

#include <dwarf.h>

#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"

enum { FORMAT_MASK = 0x0f, RELATIVE_MASK = 0x70, MAX_AUGMENTATION = 8, MAX_LEB128_BYTES = 10 };

/* Reading past the end gives zeros, and sets `failed`. */
struct cursor {
	struct elf_window *window;
	uint64_t at;
	bool failed;
};

/* A common information entry: how the entries that refer to it write their addresses. */
struct cie {
	uint32_t offset;
	uint8_t encoding;
};

#define NEXT(cursor, type)                                                                         \
	__extension__({                                                                            \
		type value_ = 0;                                                                   \
		if (!elf_window_read((cursor)->window, (cursor)->at, &value_, sizeof value_))      \
			(cursor)->failed = true;                                                   \
		(cursor)->at += sizeof value_;                                                     \
		value_;                                                                            \
	})

static void skip_leb128(struct cursor *cursor)
{
	for (int i = 0; i < MAX_LEB128_BYTES && NEXT(cursor, uint8_t) & 0x80; i++)
		continue;
}

static uint64_t next_number(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return cursor->window->file->wide ? NEXT(cursor, uint64_t) : NEXT(cursor, uint32_t);
	case DW_EH_PE_udata4:
		return NEXT(cursor, uint32_t);
	case DW_EH_PE_sdata4:
		return (uint64_t)NEXT(cursor, int32_t);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return NEXT(cursor, uint64_t);
	default:
		cursor->failed = true;
		return 0;
	}
}

static uint64_t next_address(struct cursor *cursor, uint8_t encoding)
{
	uint64_t here = cursor->window->section->address + cursor->at;
	uint64_t value = next_number(cursor, encoding);

	if ((encoding & RELATIVE_MASK) == DW_EH_PE_pcrel)
		return here + value;
	if (encoding & RELATIVE_MASK)
		cursor->failed = true;
	return value;
}

/* The cursor stands at a CIE's version. */
static uint8_t read_encoding(struct cursor *cursor)
{
	char augmentation[MAX_AUGMENTATION + 1] = "";
	uint8_t version = NEXT(cursor, uint8_t);

	for (size_t i = 0; i < MAX_AUGMENTATION && (augmentation[i] = NEXT(cursor, char)); i++)
		continue;
	if (augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	skip_leb128(cursor); /* code alignment */
	skip_leb128(cursor); /* data alignment */
	if (version == 1)    /* return register */
		cursor->at++;
	else
		skip_leb128(cursor);
	skip_leb128(cursor); /* size of the augmentation data */
	for (const char *letter = augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			return NEXT(cursor, uint8_t);
		if (*letter == 'L')
			cursor->at++;
		if (*letter == 'P')
			next_number(cursor, NEXT(cursor, uint8_t));
	}
	return DW_EH_PE_absptr;
}

/* The cursor stands after an entry's length. */
static void read_entry(struct cursor *cursor, struct keyset *cies, struct spans *spans)
{
	uint32_t offset = (uint32_t)(cursor->at - sizeof(uint32_t));
	uint32_t back_to_cie = NEXT(cursor, uint32_t);

	if (!back_to_cie) {
		uint8_t encoding = read_encoding(cursor);
		uint32_t index = keyset_add(cies, &offset, NULL);
		struct cie *cie = keyset_item(cies, index);

		cie->encoding = cursor->failed ? DW_EH_PE_omit : encoding;
		return;
	}
	uint32_t cie_offset = offset + (uint32_t)sizeof(uint32_t) - back_to_cie;
	uint32_t index = keyset_find(cies, &cie_offset);

	if (index == KEYSET_NONE)
		return;
	const struct cie *cie = keyset_item(cies, index);
	uint64_t start = next_address(cursor, cie->encoding);
	uint64_t size = next_number(cursor, cie->encoding);

	if (!cursor->failed)
		spans_add(spans, start, size, SPAN_PLAIN, 0);
}

/* Without section headers, the frames run from where their index says to the segment's end. */
static bool find_by_segments(const struct elf_file *file, struct elf_section *frames)
{
	const struct elf_segment *index = elf_file_segment(file, PT_GNU_EH_FRAME);

	if (!index)
		return false;
	struct elf_section header = { .address = index->address,
				      .offset = index->offset,
				      .size = index->size };
	struct elf_window window = { file, &header };
	struct cursor cursor = { &window, .at = 1 };
	uint8_t encoding = NEXT(&cursor, uint8_t);

	cursor.at = 4;
	return elf_file_loaded_from(file, next_address(&cursor, encoding), frames) &&
	       !cursor.failed;
}

void eh_frame_read(const struct elf_file *file, struct spans *spans)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");
	struct elf_section found;

	if (!section && find_by_segments(file, &found))
		section = &found;
	if (!section || section->size > ELF_MAX_TABLE_BYTES)
		return;
	struct elf_window window = { file, section };
	AUTO(keyset_deinit) struct keyset cies;
	uint32_t length;

	keyset_init(&cies, sizeof(uint32_t), sizeof(struct cie));
	for (uint64_t at = 0; elf_window_read(&window, at, &length, sizeof length) && length;
	     at += sizeof length + length)
		read_entry(&(struct cursor){ &window, at + sizeof length }, &cies, spans);
}
