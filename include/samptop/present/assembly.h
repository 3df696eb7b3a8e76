/* An assembly listing: the whole functions round some sampled instructions, with their source lines
 * in between, and their jumps drawn. */
#pragma once

#include "samptop/model/disassembly.h"
#include "samptop/present/source_file.h"
#include "samptop/query/report.h"

/* Stands in for a query's disassembler, to learn where the instructions of its rows are. */
struct instruction_places;

struct instruction_places *instruction_places_new(struct disassembler *disassembler);
void instruction_places_free(struct instruction_places *places);
struct disassembler *instruction_places_disassembler(struct instruction_places *places);

/* Jumps that would need more columns than these have only an arrow. */
enum { JUMP_LANES = 6 };

struct assembly_line {
	/* A gap parts the pieces of a function. */
	enum { ASSEMBLY_INSTRUCTION, ASSEMBLY_SOURCE, ASSEMBLY_GAP } kind;
	/* A source line has that of the instruction below it. */
	uint64_t address;
	/* NULL for an instruction that is unknown. A source line's is empty without its file. */
	const char *text;
	/* NULL and 0 if unknown. */
	const char *file;
	uint32_t number;
	size_t row;    /* or SIZE_MAX */
	size_t target; /* the line that it jumps to, or SIZE_MAX */
	/* For assembly_jumps(). */
	uint8_t lanes[JUMP_LANES];
	bool is_target;
};

/* Zeroed, it is empty. It borrows from the rows and places that it was made of. */
struct assembly {
	VEC(struct assembly_line) lines;
	VEC(struct disassembly *) functions;
	VEC(struct source_file) files;
	struct arena texts;
	int lane_count, address_width;
	/* Why instructions are unknown, or NULL. */
	char *problem;
	bool lines_pending;
};

struct assembly_row {
	size_t number; /* for a line's `row` */
	struct row_info info;
};

struct assembly_input {
	/* Of one function, split by instruction and not by line; the hottest first. */
	const struct assembly_row *rows;
	size_t row_count;
	const struct instruction_places *places;
	/* Its binary is not used. */
	struct source_origin origin;
	/* Gets the names in which source lines are yet to come. NULL waits for them. */
	struct lacking_lines *lacking_lines;
};

void assembly_init(struct assembly *assembly, const struct assembly_input *input);
void assembly_deinit(struct assembly *assembly);
/* What of the jumps crosses a line, in `lane_count` + 1 columns, for the caller to free. */
char *assembly_jumps(const struct assembly *assembly, size_t index, bool unicode);
