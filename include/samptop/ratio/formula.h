/* Formulas over events: parse one, list its operands, evaluate it. */
#pragma once

#include <stddef.h>

#include "samptop/base/error.h"

enum {
	FORMULA_MAX_LENGTH = 1024,
	FORMULA_MAX_DEPTH = 32,
	FORMULA_MAX_OPERANDS = 32,
	FORMULA_MAX_NAME = 32,
};

enum operand_kind {
	OPERAND_EVENT,
	OPERAND_SELF,    /* [callgraph:Self] */
	OPERAND_TOTAL,   /* [callgraph:Total] */
	OPERAND_SECONDS, /* [window:seconds] */
};

struct operand {
	enum operand_kind kind;
	/* An event's name less `cpu:` or `os:`. A tracepoint keeps its subsystem. */
	char *name;
	/* Where it first stands in the text, counted from 1. */
	size_t position;
};

struct formula;

/* NULL for wrong usage, with a message that gives the position. */
struct formula *formula_parse(const char *text, struct error *err);
/* The same, but the position of a fault is handed back and left out of the message. */
struct formula *formula_parse_locating(const char *text, size_t *position, struct error *err);
void formula_free(struct formula *formula);
/* For AUTO. */
void formula_cleanup(struct formula **formula);

/* Whether it takes a difference, which can be far less sure than its terms. */
bool formula_subtracts(const struct formula *formula);
/* The distinct operands, in order of appearance. */
size_t formula_operand_count(const struct formula *formula);
const struct operand *formula_operand(const struct formula *formula, size_t index);

/* `values` has one per operand. NAN if one is NAN or a divisor is 0; never infinite. */
double formula_evaluate(const struct formula *formula, const double *values);
/* The formula with `texts`, one per operand, in the operands' places. */
char *formula_fill(const struct formula *formula, const char *const *texts);

/* Whether it is a column of the first release. */
bool formula_name_is_reserved(const char *name);
/* Whether a ratio may have this name: one that works wherever a column's does. */
bool formula_check_name(const char *name, struct error *err);
/* Splits `NAME=FORMULA`, checks the name, and parses the formula to check it too. For a bare
 * NAME, `*formula` becomes NULL. The caller frees both. */
bool formula_split_definition(const char *text, char **name, char **formula, struct error *err);
