/* The functions of one ELF file, from every table that tells of them. A table is read when an
 * address first needs it, and names stay in the file until they are in demand. */
#pragma once

#include "elf/elf_file.h"
#include "samptop/symbols/binary.h"

struct functions;

/* `symbols` holds the full symbol table: `file` itself, a debug file, or NULL. `module` begins
 * the names of unnamed functions. All are borrowed. */
struct functions *functions_new(const struct elf_file *file, const struct elf_file *symbols,
				const char *module);
void functions_free(struct functions *functions);

/* Starts to fetch what the next two will read for this address. */
void functions_prefetch(const struct functions *functions, uint64_t address);
/* Sets the name and note of the function that contains the symbol's offset, which last until the
 * next call. Sets nothing if not even its bounds are known. */
void functions_find(struct functions *functions, struct symbol *symbol);
/* The entry lasts as long as `functions`. */
enum fde_answer functions_frame_entry(struct functions *functions, uint64_t address,
				      struct fde *entry);
/* Whether a file turned out to be rewritten, so that no further names can be read from it. */
bool functions_outdated(const struct functions *functions);
/* Heap memory held, roughly. */
size_t functions_bytes(const struct functions *functions);
