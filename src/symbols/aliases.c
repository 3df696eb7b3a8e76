#include "aliases.h"

#include <string.h>

#include "samptop/base/strings.h"
#include "samptop/base/text.h"
#include "samptop/model/function_name.h"
#include "symbol_name.h"

/* A linker that folds identical code can give thousands of names to one function. */
enum { MAX_ALIASES = 16, MAX_SHOWN = 3 };

struct alias {
	char *name;
	uint32_t index;
	unsigned binding;
	bool is_ifunc;
};

static int compare_aliases(const void *left, const void *right, void *as_target)
{
	const struct alias *a = left, *b = right;

	if (*(bool *)as_target && a->is_ifunc != b->is_ifunc)
		return a->is_ifunc ? -1 : 1;
	if (strcmp(a->name, b->name) == 0)
		return (a->index > b->index) - (a->index < b->index);
	return symbol_name_is_better(a->name, b->name) ? -1 : 1;
}

static size_t read_aliases(const struct alias_source *source, const struct code_range *range,
			   struct alias *aliases)
{
	size_t count = 0, before = (size_t)(range - source->ranges->list.items);

	for (size_t i = 0; i < MAX_ALIASES && i <= before && (range - i)->start == range->start;
	     i++) {
		const struct code_range *other = range - i;
		struct alias alias = { .index = other->value,
				       .is_ifunc = other->kind == RANGE_IFUNC };

		if (other->size >= range->size)
			alias.name = symbol_table_name(source->table, alias.index, &alias.binding);
		if (alias.name)
			aliases[count++] = alias;
	}
	return count;
}

static bool is_mangled(const struct alias *alias)
{
	return text_starts_with(alias->name, "_Z") || text_starts_with(alias->name, "_R");
}

/* Nothing marks a function that was folded into another. But the aliases that people write are
 * weak, reserved or versioned names, or ones that contain the other. */
static bool is_own_function(const struct alias *alias)
{
	return is_mangled(alias) || (*alias->name != '_' && alias->binding != STB_WEAK &&
				     !alias->is_ifunc && !strchr(alias->name, '@'));
}

static bool is_variant(const struct strlist *names, const struct alias *alias, const char *name)
{
	vec_each (known, names)
		if (is_mangled(alias) ? strcmp(*known, name) == 0
				      : strstr(name, *known) || strstr(*known, name))
			return true;
	return false;
}

static char *join_names(const struct alias_source *source, const struct alias *aliases,
			size_t count)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	for (const struct alias *alias = aliases;
	     alias < aliases + count && names.count <= MAX_SHOWN; alias++) {
		if (alias != aliases && !(is_own_function(aliases) && is_own_function(alias)))
			continue;
		AUTO_FREE char *name = symbol_name_readable(alias->name, source->demangler_hung);

		if (!is_variant(&names, alias, name))
			strlist_add(&names, names.count < MAX_SHOWN ? name : "...");
	}
	AUTO_FREE char *joined = strlist_join(&names, FOLDED_NAMES_SEPARATOR);
	AUTO_FREE char *label = source->namesakes && aliases->binding == STB_LOCAL
					? namesakes_label(source->namesakes, source->table,
							  aliases->index, aliases->name)
					: NULL;

	return label ? str_format("%s [%s]", joined, label) : TAKE(joined);
}

char *aliases_name(const struct alias_source *source, const struct code_range *range,
		   bool as_target)
{
	struct alias aliases[MAX_ALIASES];
	size_t count = read_aliases(source, range, aliases);

	qsort_r(aliases, count, sizeof *aliases, compare_aliases, &as_target);
	char *name = count ? join_names(source, aliases, count) : NULL;

	while (count)
		free(aliases[--count].name);
	return name;
}
