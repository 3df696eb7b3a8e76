/* Parses a formula by recursive descent into postfix steps, and runs those on a small stack. */
#include "samptop/ratio/formula.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "samptop/base/strings.h"
#include "samptop/base/text.h"
#include "samptop/base/vec.h"

enum formula_opcode {
	CONSTANT,
	OPERAND,
	NEGATE,
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	MINIMUM,
	MAXIMUM
};

struct formula_step {
	enum formula_opcode opcode;
	double constant;
	/* For an operand: its index, and the part of the text that names it. */
	size_t operand, start, end;
};

struct formula {
	char *text;
	VEC(struct formula_step) steps;
	VEC(struct operand) operands;
};

/* Each level of nesting holds at most a function's earlier arguments, a sum and a product. */
enum { STACK_SIZE = 3 * (FORMULA_MAX_DEPTH + 1) };

struct formula_parser {
	struct formula *formula;
	/* After a failure, where the fault is. */
	const char *at;
	unsigned depth;
	struct error *err;
};

static const struct {
	const char *name;
	enum formula_opcode opcode;
} functions[] = { { "min", MINIMUM }, { "max", MAXIMUM } };

/* The operands that are no events. */
static const struct {
	const char *prefix, *name;
	enum operand_kind kind;
} special_operands[] = {
	{ "callgraph", "Self", OPERAND_SELF },
	{ "callgraph", "Total", OPERAND_TOTAL },
	{ "window", "seconds", OPERAND_SECONDS },
};

static size_t offset(const struct formula_parser *parser)
{
	return (size_t)(parser->at - parser->formula->text);
}

static char peek(struct formula_parser *parser)
{
	parser->at += strspn(parser->at, " \t\r\n");
	return *parser->at;
}

static bool accept(struct formula_parser *parser, char symbol)
{
	if (peek(parser) != symbol)
		return false;
	parser->at++;
	return true;
}

static bool expected(struct formula_parser *parser, const char *what)
{
	if (!peek(parser))
		return error_usage(parser->err, "expected %s, but the formula ends", what);
	return error_usage(parser->err, "expected %s before '%.*s'", what,
			   (int)text_clip(parser->at, 12), parser->at);
}

static void emit(struct formula_parser *parser, enum formula_opcode opcode)
{
	vec_push(&parser->formula->steps, (struct formula_step){ .opcode = opcode });
}

static bool parse_constant(struct formula_parser *parser)
{
	const char *end = parser->at;

	while (isalnum((unsigned char)*end) || *end == '.' ||
	       ((*end == '+' || *end == '-') && tolower((unsigned char)end[-1]) == 'e'))
		end++;
	AUTO_FREE char *text = str_ndup(parser->at, (size_t)(end - parser->at));
	struct formula_step step = { .opcode = CONSTANT };

	if (!text_to_double(text, &step.constant))
		return error_usage(parser->err, "'%s' is not a number such as 1000, 0.5 or 1e6",
				   text);
	vec_push(&parser->formula->steps, step);
	parser->at = end;
	return true;
}

/* The name and kind of the operand that has `text` between its brackets, or NULL. */
static char *read_operand(char *text, enum operand_kind *kind, struct error *err)
{
	const char *prefix = strchr(text, ':') ? text_trim(strsep(&text, ":")) : "";
	const char *name = text_trim(text), *example = NULL;
	struct nearest nearest = { .wanted = name };

	for (size_t i = 0; i < ARRAY_SIZE(special_operands); i++) {
		if (strcasecmp(prefix, special_operands[i].prefix) != 0)
			continue;
		if (strcasecmp(name, special_operands[i].name) == 0) {
			*kind = special_operands[i].kind;
			return str_dup(special_operands[i].name);
		}
		example = special_operands[i].name;
		nearest_offer(&nearest, example);
	}
	*kind = OPERAND_EVENT;
	if (example)
		error_usage(err, "%s has no '%s'; did you mean [%s:%s]?", prefix, name, prefix,
			    nearest.best ? nearest.best : example);
	else if (!*name)
		error_usage(err, "expected an event's name, as in [cpu:cycles]");
	else if (!*prefix || strcasecmp(prefix, "cpu") == 0 || strcasecmp(prefix, "os") == 0)
		return str_dup(name);
	else
		return str_format("%s:%s", prefix, name);
	return NULL;
}

/* Takes the operand's name, and gives the index of the first operand like it. */
static size_t add_operand(struct formula *formula, struct operand operand)
{
	vec_each (known, &formula->operands) {
		if (known->kind == operand.kind && strcasecmp(known->name, operand.name) == 0) {
			free(operand.name);
			return (size_t)(known - formula->operands.items);
		}
	}
	vec_push(&formula->operands, operand);
	return formula->operands.count - 1;
}

static bool parse_operand(struct formula_parser *parser)
{
	size_t length = strcspn(parser->at + 1, "[]");

	if (parser->at[1 + length] != ']')
		return error_usage(parser->err, "this '[' has no ']'");
	AUTO_FREE char *text = str_ndup(parser->at + 1, length);
	struct formula_step step = { OPERAND, .start = offset(parser),
				     .end = offset(parser) + length + 2 };
	struct operand operand = { .position = step.start + 1 };

	operand.name = read_operand(text, &operand.kind, parser->err);
	if (!operand.name)
		return false;
	step.operand = add_operand(parser->formula, operand);
	if (step.operand >= FORMULA_MAX_OPERANDS)
		return error_usage(parser->err, "a formula may name at most %d different events",
				   FORMULA_MAX_OPERANDS);
	vec_push(&parser->formula->steps, step);
	parser->at += length + 2;
	return true;
}

static bool parse_sum(struct formula_parser *parser);

static bool parse_arguments(struct formula_parser *parser, enum formula_opcode opcode)
{
	if (!accept(parser, '('))
		return expected(parser, "'('");
	if (!parse_sum(parser))
		return false;
	if (peek(parser) != ',')
		return expected(parser, "',' and a second value");
	while (accept(parser, ',')) {
		if (!parse_sum(parser))
			return false;
		emit(parser, opcode);
	}
	return accept(parser, ')') || expected(parser, "')'");
}

static bool parse_call(struct formula_parser *parser)
{
	const char *end = parser->at;

	while (isalnum((unsigned char)*end) || (*end && strchr("_-.:", *end)))
		end++;
	AUTO_FREE char *word = str_ndup(parser->at, (size_t)(end - parser->at));

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (strcasecmp(word, functions[i].name) == 0) {
			parser->at = end;
			return parse_arguments(parser, functions[i].opcode);
		}
	}
	if (end[strspn(end, " \t")] == '(')
		return error_usage(parser->err, "unknown function '%s'; there are min and max",
				   word);
	return error_usage(parser->err, "an event goes in brackets: write [%s]", word);
}

static bool parse_value(struct formula_parser *parser)
{
	unsigned char next = (unsigned char)peek(parser);

	if (next == '[')
		return parse_operand(parser);
	if (isdigit(next) || next == '.')
		return parse_constant(parser);
	if (isalpha(next))
		return parse_call(parser);
	if (!accept(parser, '('))
		return expected(parser, "a number, an [event] or '('");
	return parse_sum(parser) && (accept(parser, ')') || expected(parser, "')'"));
}

static bool parse_signed(struct formula_parser *parser)
{
	bool negative = !accept(parser, '+') && accept(parser, '-');

	if (!parse_value(parser))
		return false;
	if (negative)
		emit(parser, NEGATE);
	return true;
}

static bool parse_product(struct formula_parser *parser)
{
	if (!parse_signed(parser))
		return false;
	while (peek(parser) == '*' || peek(parser) == '/') {
		enum formula_opcode opcode = *parser->at++ == '*' ? MULTIPLY : DIVIDE;

		if (!parse_signed(parser))
			return false;
		emit(parser, opcode);
	}
	return true;
}

static bool parse_sum(struct formula_parser *parser)
{
	if (parser->depth++ > FORMULA_MAX_DEPTH)
		return error_usage(parser->err, "a formula may nest at most %d levels deep",
				   FORMULA_MAX_DEPTH);
	if (!parse_product(parser))
		return false;
	while (peek(parser) == '+' || peek(parser) == '-') {
		enum formula_opcode opcode = *parser->at++ == '+' ? ADD : SUBTRACT;

		if (!parse_product(parser))
			return false;
		emit(parser, opcode);
	}
	parser->depth--;
	return true;
}

struct formula *formula_parse_locating(const char *text, size_t *position, struct error *err)
{
	if (strnlen(text, FORMULA_MAX_LENGTH + 1) > FORMULA_MAX_LENGTH) {
		*position = FORMULA_MAX_LENGTH + 1;
		error_usage(err, "a formula may be at most %d characters long", FORMULA_MAX_LENGTH);
		return NULL;
	}
	struct formula *formula = mem_new(1, sizeof *formula);
	struct formula_parser parser = { formula, formula->text = str_dup(text), .err = err };

	if (parse_sum(&parser) && (!peek(&parser) || expected(&parser, "one of + - * /")))
		return formula;
	*position = offset(&parser) + 1;
	formula_free(formula);
	return NULL;
}

struct formula *formula_parse(const char *text, struct error *err)
{
	size_t position = 0;
	struct formula *formula = formula_parse_locating(text, &position, err);

	if (!formula)
		error_wrap(err, "position %zu", position);
	return formula;
}

void formula_free(struct formula *formula)
{
	if (!formula)
		return;
	vec_each (operand, &formula->operands)
		free(operand->name);
	vec_deinit(&formula->operands);
	vec_deinit(&formula->steps);
	free(formula->text);
	free(formula);
}

void formula_cleanup(struct formula **formula)
{
	formula_free(*formula);
}

bool formula_subtracts(const struct formula *formula)
{
	vec_each (step, &formula->steps)
		if (step->opcode == SUBTRACT || step->opcode == NEGATE)
			return true;
	return false;
}

size_t formula_operand_count(const struct formula *formula)
{
	return formula->operands.count;
}

const struct operand *formula_operand(const struct formula *formula, size_t index)
{
	return &formula->operands.items[index];
}

static double combine(enum formula_opcode opcode, double left, double right)
{
	switch (opcode) {
	case ADD:
		return left + right;
	case SUBTRACT:
		return left - right;
	case MULTIPLY:
		return left * right;
	case DIVIDE:
		return right == 0 ? NAN : left / right;
	case MINIMUM:
		return fmin(left, right);
	default:
		return fmax(left, right);
	}
}

double formula_evaluate(const struct formula *formula, const double *values)
{
	double below[STACK_SIZE + 1], top = 0;
	size_t depth = 0;

	vec_each (step, &formula->steps) {
		if (step->opcode == CONSTANT || step->opcode == OPERAND) {
			below[depth++] = top;
			top = step->opcode == CONSTANT ? step->constant : values[step->operand];
		} else if (step->opcode == NEGATE) {
			top = -top;
		} else if (depth) {
			top = combine(step->opcode, below[--depth], top);
		}
		/* At once, or min, max or a division could turn unknown into a number. */
		if (!isfinite(top))
			return NAN;
	}
	/* Adding zero turns -0 into 0. */
	return top + 0.0;
}

char *formula_fill(const struct formula *formula, const char *const *texts)
{
	struct strbuf filled = { 0 };
	size_t done = 0;

	vec_each (step, &formula->steps) {
		if (step->opcode != OPERAND)
			continue;
		strbuf_append(&filled, formula->text + done, step->start - done);
		strbuf_add(&filled, texts[step->operand]);
		done = step->end;
	}
	strbuf_add(&filled, formula->text + done);
	return strbuf_take(&filled);
}
