/* Any text is refused with a place in it, or is a formula that evaluates and reads back. */
#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "samptop/ratio/formula.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_parsed(const struct formula *formula)
{
	double ones[FORMULA_MAX_OPERANDS];
	const char *texts[FORMULA_MAX_OPERANDS];

	for (size_t i = 0; i < FORMULA_MAX_OPERANDS; i++) {
		ones[i] = 1;
		texts[i] = "1";
	}
	double value = formula_evaluate(formula, ones);
	AUTO_FREE char *filled = formula_fill(formula, texts);
	AUTO(formula_cleanup) struct formula *again = formula_parse(filled, NULL);

	assert(formula_operand_count(formula) <= FORMULA_MAX_OPERANDS && !isinf(value));
	assert(again && formula_operand_count(again) == 0);
	assert(isnan(value) ? isnan(formula_evaluate(again, ones))
			    : formula_evaluate(again, ones) == value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = str_ndup((const char *)data, size);
	AUTO_FREE char *name = NULL, *body = NULL;
	struct error err;
	size_t position = 0;
	AUTO(formula_cleanup)
	struct formula *formula = formula_parse_locating(text, &position, &err);

	if (formula)
		check_parsed(formula);
	else
		assert(err.kind == ERROR_USAGE && position >= 1 && position <= strlen(text) + 1);
	formula_split_definition(text, &name, &body, &err);
	return 0;
}
