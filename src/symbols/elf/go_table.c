#include "go_table.h"

#include <sys/param.h>

#include "plt.h"
#include "samptop/base/cursor.h"
#include "samptop/base/mem.h"

#define GO_1_18_MAGIC 0xfffffff0U
#define GO_1_20_MAGIC 0xfffffff1U

enum { MAX_PROGRAM_BYTES = 1 << 20, USUAL_PROGRAM_BYTES = 512 };

struct go_header {
	uint32_t magic;
	uint16_t zero;
	uint8_t instruction_bytes, word_bytes;
};

/* The words that follow the header. */
enum { FUNCTION_COUNT, FILE_COUNT, TEXT, NAMES, UNITS, FILES, PROGRAMS, FUNCTIONS, WORD_COUNT };

struct go_index_entry {
	uint32_t start, function;
};

struct go_function {
	uint32_t start, name, arguments, defer_return;
	uint32_t stack_program, file_program, line_program;
	uint32_t program_count, unit;
};

static bool is_header(const struct elf_file *file, const struct go_header *header)
{
	return (header->magic == GO_1_18_MAGIC || header->magic == GO_1_20_MAGIC) &&
	       !header->zero && header->instruction_bytes &&
	       header->word_bytes == (file->wide ? 8 : 4);
}

/* A position-independent program that the system's linker made has it among other data. */
static bool search_data(const struct elf_file *file, struct elf_section *found)
{
	const struct elf_section *data = elf_file_section(file, ".data.rel.ro");
	struct elf_window window = { file, data };
	struct go_header header;

	if (!data || data->size > ELF_MAX_TABLE_BYTES)
		return false;
	for (uint64_t at = 0; elf_window_read(&window, at, &header, sizeof header); at += 8)
		if (is_header(file, &header))
			return elf_file_loaded_from(file, data->address + at, found);
	return false;
}

static bool find_section(const struct elf_file *file, struct elf_section *found)
{
	const struct elf_section *section = elf_file_section(file, ".gopclntab");

	if (!section)
		section = elf_file_section(file, ".data.rel.ro.gopclntab");
	if (section)
		*found = *section;
	return section || (elf_file_section(file, ".go.buildinfo") && search_data(file, found));
}

/* Some linkers leave a pointer 0 in the file, and have its value only in a relocation. */
static uint64_t read_pointer(const struct elf_file *file, const struct elf_section *section,
			     uint64_t at)
{
	uint64_t wide = 0;
	uint32_t narrow = 0;

	if (!elf_file_read(file, section, at, file->wide ? (void *)&wide : &narrow,
			   file->wide ? sizeof wide : sizeof narrow))
		return 0;
	if (file->wide && !wide)
		free(plt_target(file, section->address + at, &wide));
	return file->wide ? wide : narrow;
}

/* The start of Go's code, or 0. From Go 1.26 on only the runtime's `moduledata` has it. */
static uint64_t find_text(const struct elf_file *file, const struct elf_section *table,
			  size_t word_bytes)
{
	enum { MODULE_TABLE = 0, MODULE_TEXT = 22 };
	const struct elf_section *module = elf_file_section(file, ".go.module");

	if (module && read_pointer(file, module, MODULE_TABLE) == table->address)
		return read_pointer(file, module, MODULE_TEXT * word_bytes);
	return read_pointer(file, table, sizeof(struct go_header) + TEXT * word_bytes);
}

bool go_table_init(struct go_table *table, const struct elf_file *file)
{
	const struct elf_section *text = elf_file_section(file, ".text");
	struct elf_section section;
	struct go_header header;
	uint64_t words[WORD_COUNT];

	if (!text || !find_section(file, &section) ||
	    !elf_file_read(file, &section, 0, &header, sizeof header) || !is_header(file, &header))
		return false;
	for (size_t i = 0; i < WORD_COUNT; i++) {
		uint32_t narrow = 0;

		if (!elf_file_read(file, &section, sizeof header + i * header.word_bytes,
				   file->wide ? (void *)&words[i] : &narrow, header.word_bytes))
			return false;
		if (!file->wide)
			words[i] = narrow;
	}
	words[TEXT] = find_text(file, &section, header.word_bytes);
	/* Where the start of Go's code is not stated, it is that of all code only if Go's own
	 * linker made the file. Any other puts the C start-up code first. */
	if (!words[TEXT] && elf_file_section(file, ".init"))
		return false;
	*table = (struct go_table){
		.file = file,
		.section = section,
		.text_address = words[TEXT] ? words[TEXT] : text->address,
		.function_count = words[FUNCTION_COUNT],
		.instruction_bytes = header.instruction_bytes,
		/* After the function's kind, and since 1.20 its first line. */
		.flags_offset =
			sizeof(struct go_function) + (header.magic == GO_1_18_MAGIC ? 1 : 5),
		.names = words[NAMES],
		.units = words[UNITS],
		.files = words[FILES],
		.programs = words[PROGRAMS],
		.functions = words[FUNCTIONS],
	};
	return table->function_count <= ELF_MAX_TABLE_BYTES / sizeof(struct go_function);
}

void go_table_read_functions(const struct go_table *table, struct address_ranges *ranges)
{
	struct elf_window window = { table->file, &table->section };
	/* A function ends where the next begins; a last start follows the index. */
	struct {
		struct go_index_entry entry;
		uint32_t end;
	} item;

	for (uint64_t i = 0; i < table->function_count; i++) {
		if (!elf_window_read(&window, table->functions + i * sizeof item.entry, &item,
				     sizeof item))
			return;
		address_ranges_add(ranges, table->text_address + item.entry.start,
				   item.end - item.entry.start, RANGE_PLAIN, item.entry.function);
	}
}

static bool read_function(const struct go_table *table, uint32_t function, struct go_function *out)
{
	return elf_file_read(table->file, &table->section, table->functions + function, out,
			     sizeof *out);
}

char *go_table_name(const struct go_table *table, uint32_t function)
{
	struct go_function entry;

	if (!read_function(table, function, &entry))
		return NULL;
	return elf_file_string(table->file, &table->section, table->names + entry.name);
}

/* A program is a list of steps: a change of the value, and the range of code that has it. */
static bool run_steps(const struct go_table *table, struct cursor *steps, uint64_t code_offset,
		      uint32_t *value)
{
	*value = UINT32_MAX;
	for (uint64_t covered = 0; covered <= code_offset;) {
		uint32_t zigzag = (uint32_t)cursor_unsigned(steps);

		if (steps->failed || (!zigzag && covered))
			return false;
		*value += zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
		covered += cursor_unsigned(steps) * table->instruction_bytes;
	}
	return !steps->failed && *value <= INT32_MAX;
}

/* Nothing states a program's size, so more of it is read whenever its steps run out. */
static bool run_program(const struct go_table *table, uint32_t program, uint64_t code_offset,
			uint32_t *value)
{
	uint64_t at = table->programs + program;

	for (size_t limit = USUAL_PROGRAM_BYTES;
	     program && at < table->section.size && limit <= MAX_PROGRAM_BYTES; limit *= 2) {
		size_t size = MIN(limit, table->section.size - at);
		AUTO_FREE uint8_t *bytes = mem_resize(NULL, size, 1);

		if (!elf_file_read(table->file, &table->section, at, bytes, size))
			return false;
		struct cursor steps = cursor_over(bytes, size);
		bool found = run_steps(table, &steps, code_offset, value);

		if (!steps.failed)
			return found;
	}
	return false;
}

bool go_table_frame(const struct go_table *table, uint32_t function, uint64_t address,
		    struct go_frame *frame)
{
	enum { WRITES_SP = 1 << 1, MAX_FRAME_BYTES = 1 << 30 };
	struct go_function entry;
	uint8_t flags;

	if (!read_function(table, function, &entry) ||
	    !elf_file_read(table->file, &table->section,
			   table->functions + function + table->flags_offset, &flags, sizeof flags))
		return false;
	frame->switches_stack = flags & WRITES_SP;
	return run_program(table, entry.stack_program, address - table->text_address - entry.start,
			   &frame->size) &&
	       frame->size <= MAX_FRAME_BYTES;
}

char *go_table_line(const struct go_table *table, uint32_t function, uint64_t address,
		    uint32_t *line)
{
	struct go_function entry;
	uint32_t file, name;

	if (!read_function(table, function, &entry))
		return NULL;
	uint64_t code_offset = address - table->text_address - entry.start;

	if (!run_program(table, entry.line_program, code_offset, line) ||
	    !run_program(table, entry.file_program, code_offset, &file) ||
	    !elf_file_read(table->file, &table->section,
			   table->units + ((uint64_t)entry.unit + file) * sizeof name, &name,
			   sizeof name))
		return NULL;
	return elf_file_string(table->file, &table->section, table->files + name);
}
