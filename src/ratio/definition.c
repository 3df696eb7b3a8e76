/* A ratio's name, and its definition on a command line: NAME=FORMULA. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "samptop/base/text.h"
#include "samptop/ratio/formula.h"

/* The columns of the first release, which no ratio may hide. Never add to them: that would break
 * a config that has a ratio of the new name. Such a ratio wins over the later column instead. */
static const char *const column_names[] = {
	"Process",  "PID",      "Thread",     "TID",    "Module",  "Function", "File", "Line",
	"CPU",      "Cgroup",   "Container",  "Event",  "EventId", "Samples",  "SAV",  "Events",
	"Coverage", "Estimate", "%Selection", "%Total", "%CPU",    "Total",
};

bool formula_name_is_reserved(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(column_names); i++)
		if (strcasecmp(name, column_names[i]) == 0)
			return true;
	return false;
}

bool formula_check_name(const char *name, struct error *err)
{
	size_t length = strlen(name);

	if (length == 0 || length > FORMULA_MAX_NAME)
		return error_usage(err, "a ratio needs a name of 1 to %d characters",
				   FORMULA_MAX_NAME);
	/* What is left out means something in a column layout or a condition. */
	for (size_t i = 0; i < length; i++)
		if (!isalnum((unsigned char)name[i]) && !strchr(i ? "%_-./" : "%_", name[i]))
			return error_usage(
				err,
				"'%s' cannot name a ratio: use letters, digits, %% and _, "
				"and after the first also - . /",
				name);
	return !formula_name_is_reserved(name) ||
	       error_usage(err, "%s is a column already: give the ratio another name", name);
}

bool formula_split_definition(const char *text, char **name, char **formula, struct error *err)
{
	AUTO_FREE char *copy = str_dup(text);
	char *body = copy;
	const char *head = text_trim(strsep(&body, "="));

	*name = *formula = NULL;
	if (strchr(head, '['))
		return error_usage(err, "a formula needs a name: write NAME=FORMULA");
	if (!formula_check_name(head, err))
		return false;
	if (body) {
		AUTO(formula_cleanup) struct formula *parsed = formula_parse(text_trim(body), err);

		if (!parsed)
			return error_wrap(err, "ratio %s", head);
		*formula = str_dup(text_trim(body));
	}
	*name = str_dup(head);
	return true;
}
