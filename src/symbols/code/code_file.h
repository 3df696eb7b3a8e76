/* Reads machine code from the file of a module, and names what it refers to. For one thread at a
 * time. */
#pragma once

#include "../symbol_file.h"
#include "decoder.h"
#include "samptop/base/strings.h"
#include "samptop/model/machine_code.h"

/* The file that is, or was, at `path`, if it has this build id. It may have moved into one of
 * `folders`, which may be NULL, or into the current one. NULL, and `err` says what is missing. */
struct symbol_file *code_file_find(const char *path, const char *build_id,
				   const struct strlist *folders, struct error *err);

enum code_extent { ONE_INSTRUCTION, WHOLE_FUNCTION };

/* The code round an address, without its lines. Where the bounds of a function are unknown or past
 * the limit, that is one instruction. Selects the file's machine in `decoder`. */
struct machine_code *code_file_read(struct symbol_file *file, struct decoder *decoder,
				    uint64_t address, enum code_extent extent, struct error *err);
