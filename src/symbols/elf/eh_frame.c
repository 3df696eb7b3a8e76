#include "eh_frame.h"

#include <dwarf.h>
#include <sys/param.h>

#include "compressed.h"
#include "samptop/base/mem.h"

enum { FORMAT_MASK = 0x0f, RELATIVE_MASK = 0x70, MAX_AUGMENTATION = 8 };
/* What comes before an entry's instructions is no longer than this. */
enum { MAX_HEAD_BYTES = 96 };
/* Each new address in a function takes a run through its FDE. */
enum { MAX_ENTRY_BYTES = 256 << 10 };
enum { PAGE_BYTES = 4096 };

/* A CIE, and what it takes to read the FDEs that refer to it. */
struct parsed_cie {
	uint32_t offset;
	/* How they write their addresses. */
	uint8_t encoding;
	/* They have data of a stated size before their instructions. */
	bool augmented;
	struct cie cie;
	uint64_t instructions_offset, instructions_size;
};

/* A cursor that knows at what address its bytes are loaded. */
struct eh_reader {
	struct cursor cursor;
	const uint8_t *start;
	uint64_t start_address;
	bool wide;
};

static struct eh_reader reader_of(const struct elf_file *file, const uint8_t *bytes, size_t size,
				  uint64_t address)
{
	return (struct eh_reader){ cursor_over(bytes, size), bytes, address, file->wide };
}

static uint64_t next_number(struct eh_reader *reader, uint8_t encoding)
{
	struct cursor *cursor = &reader->cursor;

	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return reader->wide ? cursor_next(cursor, uint64_t) : cursor_next(cursor, uint32_t);
	case DW_EH_PE_udata4:
		return cursor_next(cursor, uint32_t);
	case DW_EH_PE_sdata4:
		return (uint64_t)cursor_next(cursor, int32_t);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_next(cursor, uint64_t);
	default:
		cursor->failed = true;
		return 0;
	}
}

static uint64_t next_address(struct eh_reader *reader, uint8_t encoding)
{
	uint64_t here = reader->start_address + (uint64_t)(reader->cursor.at - reader->start);
	uint64_t value = next_number(reader, encoding);

	if ((encoding & RELATIVE_MASK) == DW_EH_PE_pcrel)
		return here + value;
	if (encoding & RELATIVE_MASK)
		reader->cursor.failed = true;
	return value;
}

static bool read_augmentation(struct eh_reader data, const char *letters, struct parsed_cie *parsed)
{
	for (const char *letter = letters; *letter; letter++) {
		if (*letter == 'R')
			parsed->encoding = cursor_next(&data.cursor, uint8_t);
		if (*letter == 'L')
			cursor_take(&data.cursor, 1);
		if (*letter == 'P')
			next_number(&data, cursor_next(&data.cursor, uint8_t));
		parsed->cie.signal_frame |= *letter == 'S';
	}
	return !data.cursor.failed;
}

/* The reader stands at the version. */
static bool read_cie(struct eh_reader *reader, struct parsed_cie *parsed)
{
	struct cursor *cursor = &reader->cursor;
	char letters[MAX_AUGMENTATION + 1] = "";
	uint8_t version = cursor_next(cursor, uint8_t);

	for (size_t i = 0; i < MAX_AUGMENTATION && (letters[i] = cursor_next(cursor, char)); i++)
		continue;
	/* The sizes of an address and of a segment selector. */
	if (version >= 4)
		cursor_take(cursor, 2);
	parsed->cie.code_alignment = cursor_unsigned(cursor);
	parsed->cie.data_alignment = cursor_signed(cursor);
	parsed->cie.return_register =
		version == 1 ? cursor_next(cursor, uint8_t) : cursor_unsigned(cursor);
	parsed->augmented = *letters == 'z';
	if (!parsed->augmented)
		return !*letters && !cursor->failed;
	struct eh_reader data = *reader;

	data.cursor = cursor_take(cursor, cursor_unsigned(cursor));
	return read_augmentation(data, letters + 1, parsed);
}

static void add_cie(struct eh_frame *frames, struct eh_reader *reader, uint32_t offset,
		    uint64_t size)
{
	struct parsed_cie parsed = { offset, DW_EH_PE_absptr };

	if (!read_cie(reader, &parsed))
		return;
	uint64_t head_size = (uint64_t)(reader->cursor.at - reader->start);
	uint32_t index = keyset_add(&frames->cies, &offset, NULL);

	parsed.instructions_offset = offset + head_size;
	parsed.instructions_size = size - head_size;
	*(struct parsed_cie *)keyset_item(&frames->cies, index) = parsed;
}

/* The reader has just read `cie_pointer`: the distance back to the CIE, or in `.debug_frame` its
 * offset. NULL if there is none. */
static const struct parsed_cie *read_bounds(const struct eh_frame *frames, struct eh_reader *reader,
					    uint32_t offset, uint32_t cie_pointer,
					    uint64_t bounds[2])
{
	uint32_t cie_offset =
		frames->debug ? cie_pointer : offset + sizeof cie_pointer - cie_pointer;
	uint32_t index = keyset_find(&frames->cies, &cie_offset);

	if (index == KEYSET_NONE)
		return NULL;
	const struct parsed_cie *parsed = keyset_item(&frames->cies, index);

	bounds[0] = next_address(reader, parsed->encoding);
	bounds[1] = next_number(reader, parsed->encoding);
	return reader->cursor.failed ? NULL : parsed;
}

static bool scan_bytes(const struct eh_frame *frames, struct elf_window *window, uint64_t at,
		       void *out, size_t size)
{
	if (!frames->unpacked)
		return elf_window_read(window, at, out, size);
	if (at + size > frames->section.size)
		return false;
	memcpy(out, frames->bytes + at, size);
	return true;
}

/* `size` includes the length that the entry begins with. */
static void scan_entry(struct eh_frame *frames, struct elf_window *window, uint32_t offset,
		       uint64_t size, struct address_ranges *ranges)
{
	uint8_t head[MAX_HEAD_BYTES];
	uint64_t bounds[2];

	if (!scan_bytes(frames, window, offset, head, MIN(size, sizeof head)))
		return;
	struct eh_reader reader = reader_of(window->file, head, MIN(size, sizeof head),
					    window->section->address + offset);

	cursor_take(&reader.cursor, sizeof(uint32_t));
	uint32_t cie_pointer = cursor_next(&reader.cursor, uint32_t);

	/* A linker leaves the debugging entries of code that it dropped, with the address 0. */
	if (cie_pointer == (frames->debug ? UINT32_MAX : 0))
		add_cie(frames, &reader, offset, size);
	else if (read_bounds(frames, &reader, offset, cie_pointer, bounds) && bounds[0])
		address_ranges_add(ranges, bounds[0], bounds[1], RANGE_PLAIN, offset);
}

/* An empty entry is meant to end the table, but tools that rewrite a file add more behind it. So
 * it counts only where the table's size is not known. */
static void scan(struct eh_frame *frames, bool size_known, struct address_ranges *ranges)
{
	struct elf_window window = { frames->file, &frames->section };
	uint32_t length;

	for (uint64_t at = 0;
	     scan_bytes(frames, &window, at, &length, sizeof length) && (length || size_known);
	     at += sizeof length + length)
		if (length)
			scan_entry(frames, &window, (uint32_t)at, sizeof length + length, ranges);
}

/* Without section headers, the frames run from where their index says to the segment's end. */
static bool find_by_segments(const struct elf_file *file, struct elf_section *frames)
{
	const struct elf_segment *index = elf_file_segment(file, PT_GNU_EH_FRAME);
	enum { ENCODING_AT = 1, ADDRESS_AT = 4 };
	uint8_t bytes[ADDRESS_AT + sizeof(uint64_t)] = { 0 };

	if (!index)
		return false;
	size_t size = MIN(index->size, sizeof bytes);
	struct eh_reader reader = reader_of(file, bytes, size, index->address);

	if (!elf_file_read_at(file, index->offset, bytes, size))
		return false;
	cursor_take(&reader.cursor, ADDRESS_AT);
	return elf_file_loaded_from(file, next_address(&reader, bytes[ENCODING_AT]), frames) &&
	       !reader.cursor.failed;
}

void eh_frame_init(struct eh_frame *frames, const struct elf_file *file,
		   struct address_ranges *ranges)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");
	struct elf_section found;

	*frames = (struct eh_frame){ file };
	keyset_init(&frames->cies, sizeof(uint32_t), sizeof(struct parsed_cie));
	if (!section && find_by_segments(file, &found))
		section = &found;
	if (!section || section->size > ELF_MAX_TABLE_BYTES)
		return;
	frames->section = *section;
	scan(frames, section != &found, ranges);
}

void eh_frame_init_debug(struct eh_frame *frames, const struct elf_file *file,
			 struct address_ranges *ranges)
{
	const struct elf_section *section = elf_file_section(file, ".debug_frame");

	*frames = (struct eh_frame){ file, .debug = true };
	keyset_init(&frames->cies, sizeof(uint32_t), sizeof(struct parsed_cie));
	if (!section || section->size > ELF_MAX_TABLE_BYTES)
		return;
	frames->section = *section;
	if (section->flags & SHF_COMPRESSED) {
		frames->bytes =
			elf_section_unpack(file, section, ELF_MAX_TABLE_BYTES, &frames->bytes_read);
		frames->section.size = frames->bytes_read;
		frames->unpacked = true;
	}
	scan(frames, true, ranges);
}

void eh_frame_deinit(struct eh_frame *frames)
{
	free(frames->bytes);
	free(frames->pages_read);
	keyset_deinit(&frames->cies);
}

static bool read_page(struct eh_frame *frames, uint64_t page)
{
	uint64_t at = page * PAGE_BYTES, size = MIN(PAGE_BYTES, frames->section.size - at);

	if (!elf_file_read(frames->file, &frames->section, at, frames->bytes + at, size) ||
	    elf_file_changed(frames->file))
		return false;
	frames->pages_read[page] = true;
	frames->bytes_read += size;
	return true;
}

/* Fails if the bytes are not in the section, or had to be read from a file that has changed. */
static struct cursor get(struct eh_frame *frames, uint64_t at, uint64_t size)
{
	if (size > MAX_ENTRY_BYTES || at + size > frames->section.size)
		return (struct cursor){ .failed = true };
	if (frames->unpacked)
		return cursor_over(frames->bytes + at, size);
	if (!frames->bytes) {
		frames->bytes = mem_resize(NULL, frames->section.size, 1);
		frames->pages_read = mem_new(frames->section.size / PAGE_BYTES + 1, sizeof(bool));
	}
	for (uint64_t page = at / PAGE_BYTES; page * PAGE_BYTES < at + size; page++)
		if (!frames->pages_read[page] && !read_page(frames, page))
			return (struct cursor){ .failed = true };
	return cursor_over(frames->bytes + at, size);
}

bool eh_frame_read_fde(struct eh_frame *frames, const struct code_range *range, struct fde *fde)
{
	struct cursor length = get(frames, range->value, sizeof(uint32_t));
	uint64_t start = range->value + sizeof(uint32_t), bounds[2];
	struct cursor body = get(frames, start, cursor_next(&length, uint32_t));

	if (body.failed)
		return false;
	struct eh_reader reader = { body, body.at, frames->section.address + start,
				    frames->file->wide };
	uint32_t cie_pointer = cursor_next(&reader.cursor, uint32_t);
	const struct parsed_cie *parsed =
		read_bounds(frames, &reader, range->value, cie_pointer, bounds);

	if (!parsed)
		return false;
	if (parsed->augmented)
		cursor_take(&reader.cursor, cursor_unsigned(&reader.cursor));
	fde->machine = frames->file->machine;
	fde->start = bounds[0];
	fde->end = bounds[0] + bounds[1];
	fde->cie = parsed->cie;
	fde->cie.instructions = get(frames, parsed->instructions_offset, parsed->instructions_size);
	fde->instructions = reader.cursor;
	return !fde->cie.instructions.failed && !fde->instructions.failed;
}
