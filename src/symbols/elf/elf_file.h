/* An open ELF file of this machine's byte order, and what its headers say. Its owner may cut or
 * rewrite it at any time, so it is read piece by piece and never mapped. Safe from any thread. */
#pragma once

#include <elf.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "samptop/base/vec.h"

/* The limit for any one table of symbols, relocations or frames. */
enum { ELF_MAX_TABLE_BYTES = 128 << 20 };
/* Longer strings are cut. */
enum { ELF_MAX_STRING_BYTES = 4096 };
/* Room for a build id in hex. */
enum { ELF_BUILD_ID_SIZE = 2 * 64 + 1 };

struct elf_section {
	const char *name;
	uint32_t type, link;
	uint64_t flags, address, offset, size;
};

struct elf_segment {
	uint32_t type, flags;
	uint64_t address, offset, size;
};

struct elf_file {
	atomic_uint refs;
	int fd;
	/* As it was when opened. */
	struct stat info;
	bool wide; /* 64-bit */
	uint16_t machine;
	/* "" if there is none. */
	char build_id[ELF_BUILD_ID_SIZE];
	VEC(struct elf_section) sections;
	VEC(struct elf_segment) segments;
	char *section_names;
};

/* Takes over `fd`. NULL with errno set to ENOEXEC if it is no ELF file, or unchanged if `fd` is
 * negative. */
struct elf_file *elf_file_new(int fd);
struct elf_file *elf_file_from_memory(const void *bytes, size_t size);
/* Both accept NULL. */
struct elf_file *elf_file_ref(struct elf_file *file);
void elf_file_unref(struct elf_file *file);
void elf_file_cleanup(struct elf_file **file);

/* Whether it was written to since it was opened. Ask after reading, before believing. */
bool elf_file_changed(const struct elf_file *file);
/* Whether both are one file, with the same contents. */
bool elf_file_same(const struct elf_file *a, const struct elf_file *b);

/* These find only sections that have contents. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
const struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t address);
const struct elf_section *elf_file_linked(const struct elf_file *file,
					  const struct elf_section *section);

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint32_t type);
/* From a file offset to the address at which it is loaded. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* Describes, as a section, what is loaded from `address` to the end of its segment. */
bool elf_file_loaded_from(const struct elf_file *file, uint64_t address, struct elf_section *rest);

/* Both read exactly `size` bytes: from an offset in the file, or from `at` within a section. */
bool elf_file_read_at(const struct elf_file *file, uint64_t offset, void *out, size_t size);
bool elf_file_read(const struct elf_file *file, const struct elf_section *section, uint64_t at,
		   void *out, size_t size);
/* A whole section and a NUL, to be freed. NULL if `section` is, or if it is past the limit. */
void *elf_file_contents(const struct elf_file *file, const struct elf_section *section,
			size_t limit);
/* The string at `at` within a section, to be freed; or NULL. */
char *elf_file_string(const struct elf_file *file, const struct elf_section *section, uint64_t at);

/* Writes two digits a byte and a NUL, and no more than ELF_BUILD_ID_SIZE in all. */
void elf_format_build_id(char *out, const uint8_t *bytes, size_t size);

/* Walks through a large section in little memory. Set the first two members and zero the rest. */
struct elf_window {
	const struct elf_file *file;
	const struct elf_section *section;
	uint64_t start;
	size_t size;
	uint8_t bytes[32768];
};

/* Like elf_file_read(), for a few bytes. */
bool elf_window_read(struct elf_window *window, uint64_t at, void *out, size_t size);
/* Entry `index` of a symbol table. */
bool elf_window_symbol(struct elf_window *window, uint64_t index, Elf64_Sym *symbol);
