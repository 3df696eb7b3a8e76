/* The machine code at locations, from wherever it can be had: saved with their names, in a file
 * that is still open from sampling, or in one with the same build id. Safe from any thread. */
#pragma once

#include "samptop/base/strings.h"
#include "samptop/model/disassembly.h"
#include "samptop/model/interval.h"
#include "samptop/symbols/line_worker.h"

/* All is borrowed, and each may be NULL. */
struct code_library_options {
	/* Those of a running collection: both or neither. */
	struct binary_cache *binaries;
	struct line_worker *lines;
	/* Where else binaries may be. */
	const struct strlist *folders;
	/* Without `lines`: called on another thread when source lines have been added. */
	void (*lines_added)(void *context);
	void *context;
};

struct code_library;

/* Cheap: nothing is loaded or opened until code is asked for. */
struct code_library *code_library_new(const struct code_library_options *options);
void code_library_free(struct code_library *library);
void code_library_cleanup(struct code_library **library);

struct disassembler *code_library_disassembler(struct code_library *library);
/* Adds the functions that an interval has samples in to names_code(), so that they are saved. */
void code_library_keep(struct code_library *library, const struct interval *interval,
		       bool with_lines);
/* Appends the reasons, new since the last call, for which single instructions were unknown or
 * functions were not kept. */
void code_library_take_problems(struct code_library *library, struct strlist *problems);
/* Whether the instructions of this machine can be decoded. */
bool code_library_check(struct error *err);
