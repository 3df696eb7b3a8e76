/* Instructions as text, and the interface through which queries and views get them. */
#pragma once

#include <stdatomic.h>

#include "samptop/base/arena.h"
#include "samptop/base/error.h"
#include "samptop/base/vec.h"
#include "samptop/model/names.h"

struct instruction {
	uint64_t address;
	/* Safe text, with the name of what it calls or refers to. */
	const char *text;
	/* It is a jump, perhaps a conditional one, to this address in its own function. */
	bool jumps;
	uint64_t target;
};

/* One function's instructions, by address. Immutable, but for the lines. */
struct disassembly {
	atomic_uint refs;
	VEC(struct instruction) instructions;
	struct arena texts;
	/* Has a location for each instruction, so that lines can arrive as they do for samples. */
	struct names *lines;
};

struct disassembly *disassembly_new(void);
struct disassembly *disassembly_ref(struct disassembly *disassembly);
void disassembly_unref(struct disassembly *disassembly);

static inline struct source_line disassembly_line(const struct disassembly *disassembly,
						  size_t index)
{
	return names_line(disassembly->lines, (uint32_t)index + 1);
}

/* Whether a location's offset is that of an instruction, and not a script's line or nothing. */
bool location_has_address(const struct names *names, uint32_t location);

/* An implementation's own struct begins with this. */
struct disassembler {
	/* The text of a location's instruction, to be freed; or NULL. */
	char *(*instruction)(struct disassembler *disassembler, struct names *names,
			     uint32_t location);
	/* The function round a location, with a reference; or NULL, and `err` says what is missing.
	 * Unless it is to `wait`, some lines may come later. */
	struct disassembly *(*function)(struct disassembler *disassembler, struct names *names,
					uint32_t location, bool wait, struct error *err);
};
