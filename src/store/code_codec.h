/* The section that holds machine code. */
#pragma once

#include "samptop/model/machine_code.h"
#include "wire.h"

/* `module` is the saved number of the code's. */
void put_code(struct strbuf *out, const struct machine_code *code, uint32_t module);
/* Adds all the code of a section, whose modules must be below `module_count`. */
void get_code(struct cursor *section, uint32_t module_count, struct code_set *set);
