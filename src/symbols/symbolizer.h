/* Names the functions of one ELF file, from every table that tells of them. A table is read when an
 * address first needs it, and a name when its function is first asked for. */
#pragma once

#include "elf/elf_file.h"
#include "samptop/symbols/binary.h"

struct symbolizer;

/* `symbols` holds the full symbol table: `file` itself, a debug file, or NULL. `module` begins
 * the names of unnamed functions. All are borrowed. */
struct symbolizer *symbolizer_new(const struct elf_file *file, const struct elf_file *symbols,
				  const char *module);
/* Has functions without a symbol named from DWARF. Both are borrowed, and may be NULL. */
void symbolizer_use_dwarf(struct symbolizer *symbolizer, const struct elf_file *dwarf,
			  const struct elf_file *shared);
void symbolizer_free(struct symbolizer *symbolizer);

/* Sets the name of the function that contains the symbol's offset, which lasts until the next call.
 * Sets nothing if not even its bounds are known. */
void symbolizer_find(struct symbolizer *symbolizer, struct symbol *symbol);
/* Those of the function, or the stub, that contains an address. */
bool symbolizer_find_bounds(struct symbolizer *symbolizer, uint64_t address, uint64_t *start,
			    uint64_t *size);
/* The name of what a slot of the global offset table leads to, to be freed; or NULL. */
char *symbolizer_name_slot(struct symbolizer *symbolizer, uint64_t slot);
/* The name of the variable that contains an address, to be freed, and its start; or NULL. */
char *symbolizer_name_variable(struct symbolizer *symbolizer, uint64_t address, uint64_t *start);
bool symbolizer_function_start(struct symbolizer *symbolizer, uint64_t address, uint64_t *start);
bool symbolizer_go_frame(struct symbolizer *symbolizer, uint64_t address, struct go_frame *frame);
/* The FDE lasts as long as `symbolizer`. */
enum fde_answer symbolizer_find_fde(struct symbolizer *symbolizer, uint64_t address,
				    struct fde *fde);
/* Whether a file turned out to be rewritten, so that no further names can be read from it. */
bool symbolizer_outdated(const struct symbolizer *symbolizer);
/* Heap memory held, roughly. */
size_t symbolizer_bytes(const struct symbolizer *symbolizer);
