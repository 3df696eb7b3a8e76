#include "elf_file.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "samptop/base/file.h"

enum { MAX_SECTION_NAMES_BYTES = 1 << 20, MAX_NOTES_BYTES = 4096 };
enum { MAX_SEGMENTS = 256, MAX_SECTIONS = 4096 };

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB)

/* A header in either width. FIELD reads a member of the one that the file uses. */
#define EITHER(type)                                                                               \
	union {                                                                                    \
		Elf32_##type narrow;                                                               \
		Elf64_##type wide;                                                                 \
	}
#define FIELD(file, either, member) ((file)->wide ? (either).wide.member : (either).narrow.member)
#define SIZE_OF(file, either) ((file)->wide ? sizeof(either).wide : sizeof(either).narrow)

static bool within(uint64_t at, uint64_t size, uint64_t total)
{
	return at <= total && size <= total - at;
}

static bool has_contents(const struct elf_section *section)
{
	return section->type != SHT_NULL && section->type != SHT_NOBITS && section->size;
}

bool elf_file_read_at(const struct elf_file *file, uint64_t offset, void *out, size_t size)
{
	return within(offset, size, (uint64_t)file->info.st_size) &&
	       pread(file->fd, out, size, (off_t)offset) == (ssize_t)size;
}

bool elf_file_read(const struct elf_file *file, const struct elf_section *section, uint64_t at,
		   void *out, size_t size)
{
	return within(at, size, section->size) &&
	       within(section->offset, section->size, (uint64_t)file->info.st_size) &&
	       elf_file_read_at(file, section->offset + at, out, size);
}

void *elf_file_contents(const struct elf_file *file, const struct elf_section *section,
			size_t limit)
{
	if (!section || section->size > limit)
		return NULL;
	AUTO_FREE char *bytes = mem_new(section->size + 1, 1);

	return elf_file_read(file, section, 0, bytes, section->size) ? TAKE(bytes) : NULL;
}

char *elf_file_string(const struct elf_file *file, const struct elf_section *section, uint64_t at)
{
	char text[ELF_MAX_STRING_BYTES];

	if (!section || at >= section->size)
		return NULL;
	size_t size = MIN(sizeof text, section->size - at);

	if (!elf_file_read(file, section, at, text, size) || !*text)
		return NULL;
	return str_ndup(text, strnlen(text, size));
}

bool elf_window_read(struct elf_window *window, uint64_t at, void *out, size_t size)
{
	if (at < window->start || !within(at - window->start, size, window->size)) {
		if (!within(at, size, window->section->size))
			return false;
		window->start = at;
		window->size = MIN(sizeof window->bytes, window->section->size - at);
		if (!elf_file_read(window->file, window->section, at, window->bytes, window->size))
			window->size = 0;
		if (size > window->size)
			return false;
	}
	memcpy(out, window->bytes + (at - window->start), size);
	return true;
}

bool elf_window_symbol(struct elf_window *window, uint64_t index, Elf64_Sym *symbol)
{
	Elf32_Sym narrow;

	if (window->file->wide)
		return elf_window_read(window, index * sizeof *symbol, symbol, sizeof *symbol);
	if (!elf_window_read(window, index * sizeof narrow, &narrow, sizeof narrow))
		return false;
	*symbol = (Elf64_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
			       narrow.st_shndx, narrow.st_value, narrow.st_size };
	return true;
}

static void read_segments(struct elf_file *file, uint64_t offset, size_t count)
{
	EITHER(Phdr) header;
	size_t size = SIZE_OF(file, header);
	struct elf_section table = { .offset = offset, .size = count * size };
	AUTO_FREE char *bytes = elf_file_contents(file, &table, MAX_SEGMENTS * size);

	for (size_t i = 0; bytes && i < count; i++) {
		memcpy(&header, bytes + i * size, size);
		vec_push(&file->segments, (struct elf_segment){
						  .type = FIELD(file, header, p_type),
						  .flags = FIELD(file, header, p_flags),
						  .address = FIELD(file, header, p_vaddr),
						  .offset = FIELD(file, header, p_offset),
						  .size = FIELD(file, header, p_filesz),
					  });
	}
}

static void read_sections(struct elf_file *file, uint64_t offset, size_t count, size_t names_index)
{
	EITHER(Shdr) header;
	size_t size = SIZE_OF(file, header);
	struct elf_section table = { .offset = offset, .size = count * size };
	AUTO_FREE char *bytes = elf_file_contents(file, &table, MAX_SECTIONS * size);

	if (!bytes || names_index >= count)
		return;
	memcpy(&header, bytes + names_index * size, size);
	struct elf_section names = { .offset = FIELD(file, header, sh_offset),
				     .size = FIELD(file, header, sh_size) };

	file->section_names = elf_file_contents(file, &names, MAX_SECTION_NAMES_BYTES);
	for (size_t i = 0; file->section_names && i < count; i++) {
		memcpy(&header, bytes + i * size, size);
		uint64_t name = FIELD(file, header, sh_name);

		vec_push(&file->sections,
			 (struct elf_section){
				 .name = file->section_names + MIN(name, names.size),
				 .type = FIELD(file, header, sh_type),
				 .link = FIELD(file, header, sh_link),
				 .flags = FIELD(file, header, sh_flags),
				 .address = FIELD(file, header, sh_addr),
				 .offset = FIELD(file, header, sh_offset),
				 .size = FIELD(file, header, sh_size),
			 });
	}
}

void elf_format_build_id(char *out, const uint8_t *bytes, size_t size)
{
	*out = '\0';
	for (size_t i = 0; i < size && i < ELF_BUILD_ID_SIZE / 2; i++)
		snprintf(out + 2 * i, 3, "%02x", bytes[i]);
}

static void find_build_id_in(struct elf_file *file, uint64_t offset, uint64_t size)
{
	uint8_t notes[MAX_NOTES_BYTES];
	Elf64_Nhdr note; /* the same in both widths */

	size = MIN(size, sizeof notes);
	if (*file->build_id || !elf_file_read_at(file, offset, notes, size))
		return;
	for (uint64_t at = 0; within(at, sizeof note, size);) {
		memcpy(&note, notes + at, sizeof note);
		uint64_t name = at + sizeof note;
		uint64_t value = name + roundup((uint64_t)note.n_namesz, 4);

		if (!within(value, note.n_descsz, size))
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
		    memcmp(notes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
			elf_format_build_id(file->build_id, notes + value, note.n_descsz);
		at = value + roundup((uint64_t)note.n_descsz, 4);
	}
}

/* Sections first: in a debug file the segments may describe the stripped file. */
static void find_build_id(struct elf_file *file)
{
	vec_each (section, &file->sections)
		if (section->type == SHT_NOTE)
			find_build_id_in(file, section->offset, section->size);
	vec_each (segment, &file->segments)
		if (segment->type == PT_NOTE)
			find_build_id_in(file, segment->offset, segment->size);
}

static bool read_headers(struct elf_file *file)
{
	EITHER(Ehdr) header;
	const unsigned char *ident = header.wide.e_ident;

	if (fstat(file->fd, &file->info) < 0 ||
	    !elf_file_read_at(file, 0, &header, sizeof header) ||
	    memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_DATA] != NATIVE_ORDER)
		return false;
	file->wide = ident[EI_CLASS] == ELFCLASS64;
	file->machine = FIELD(file, header, e_machine);
	read_segments(file, FIELD(file, header, e_phoff), FIELD(file, header, e_phnum));
	read_sections(file, FIELD(file, header, e_shoff), FIELD(file, header, e_shnum),
		      FIELD(file, header, e_shstrndx));
	find_build_id(file);
	return true;
}

struct elf_file *elf_file_new(int fd)
{
	if (fd < 0)
		return NULL;
	struct elf_file *file = mem_new(1, sizeof *file);

	atomic_init(&file->refs, 1);
	file->fd = fd;
	if (read_headers(file))
		return file;
	elf_file_unref(file);
	errno = ENOEXEC;
	return NULL;
}

struct elf_file *elf_file_from_memory(const void *bytes, size_t size)
{
	int fd = memfd_create("samptop-elf", MFD_CLOEXEC);

	if (fd >= 0 && !file_write_all(fd, bytes, size)) {
		close(fd);
		return NULL;
	}
	return elf_file_new(fd);
}

struct elf_file *elf_file_ref(struct elf_file *file)
{
	if (file)
		atomic_fetch_add(&file->refs, 1);
	return file;
}

void elf_file_unref(struct elf_file *file)
{
	if (!file || atomic_fetch_sub(&file->refs, 1) > 1)
		return;
	close(file->fd);
	vec_deinit(&file->sections);
	vec_deinit(&file->segments);
	free(file->section_names);
	free(file);
}

void elf_file_cleanup(struct elf_file **file)
{
	elf_file_unref(*file);
}

/* Not ctime, which also moves when the file is renamed or deleted. */
static bool same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool elf_file_changed(const struct elf_file *file)
{
	struct stat now;

	return fstat(file->fd, &now) < 0 || !same_version(&now, &file->info);
}

bool elf_file_same(const struct elf_file *a, const struct elf_file *b)
{
	return same_version(&a->info, &b->info) && strcmp(a->build_id, b->build_id) == 0;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	vec_each (section, &file->sections)
		if (has_contents(section) && strcmp(section->name, name) == 0)
			return section;
	return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	vec_each (section, &file->sections)
		if (has_contents(section) && section->type == type)
			return section;
	return NULL;
}

const struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t address)
{
	vec_each (section, &file->sections)
		if (address - section->address < section->size && section->flags & SHF_ALLOC &&
		    has_contents(section))
			return section;
	return NULL;
}

const struct elf_section *elf_file_linked(const struct elf_file *file,
					  const struct elf_section *section)
{
	if (section->link >= file->sections.count)
		return NULL;
	const struct elf_section *linked = &file->sections.items[section->link];

	return has_contents(linked) ? linked : NULL;
}

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	vec_each (segment, &file->segments)
		if (segment->type == type)
			return segment;
	return NULL;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	vec_each (segment, &file->segments) {
		if (segment->type == PT_LOAD && offset - segment->offset < segment->size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

bool elf_file_loaded_from(const struct elf_file *file, uint64_t address, struct elf_section *rest)
{
	vec_each (segment, &file->segments) {
		uint64_t skipped = address - segment->address;

		if (segment->type == PT_LOAD && skipped < segment->size) {
			*rest = (struct elf_section){ .name = "",
						      .address = address,
						      .offset = segment->offset + skipped,
						      .size = segment->size - skipped };
			return true;
		}
	}
	return false;
}
