#include "samptop/query/column.h"

#include <string.h>
#include <strings.h>

#include "column_kinds.h"

struct column column_estimate(int event)
{
	return (struct column){
		.kind = &column_kinds[KIND_ESTIMATE], .key = -1, .event = event, .ratio = -1
	};
}

struct column column_ratio(int ratio)
{
	return (struct column){ .kind = &ratio_kind, .key = -1, .event = -1, .ratio = ratio };
}

bool column_has(const struct column *column, enum column_flag flag)
{
	return column->kind->flags & flag;
}

bool column_is_text(const struct column *column)
{
	return column_has(column, COLUMN_TEXT);
}

bool column_is_id(const struct column *column)
{
	return column->key >= 0 && dimensions[column->key].is_id;
}

bool column_is_per_event(const struct column *column)
{
	return column_has(column, COLUMN_PER_EVENT) && column->event < 0;
}

enum number_style column_style(const struct column *column)
{
	if (column->format == FORMAT_HEX)
		return STYLE_HEX;
	return column->format == FORMAT_SI ? STYLE_SI : column->kind->style;
}

bool column_help_at(size_t index, struct column_help *out)
{
	size_t kind = index - dimension_count;

	if (index < dimension_count)
		*out = (struct column_help){ dimensions[index].name, dimensions[index].help };
	else if (kind < column_kind_count)
		*out = (struct column_help){ column_kinds[kind].name, column_kinds[kind].help };
	return index < dimension_count + column_kind_count;
}

char *spelling_find_suffixes(char *spelling)
{
	char *bracket = strrchr(spelling, ']');

	return strchrnul(bracket ? bracket : spelling, ':');
}

int spelling_take_suffix(char *spelling, const char *const *words, size_t count)
{
	for (char *colon = spelling_find_suffixes(spelling), *end; *colon; colon = end) {
		end = strchrnul(colon + 1, ':');
		AUTO_FREE char *copy = str_ndup(colon + 1, (size_t)(end - colon - 1));
		const char *word = text_trim(copy);

		for (size_t i = 0; i < count; i++) {
			if (words[i] && strcasecmp(word, words[i]) == 0) {
				memmove(colon, end, strlen(end) + 1);
				return (int)i;
			}
		}
	}
	return -1;
}

enum column_format spelling_take_format(char *spelling)
{
	static const char *const words[] = {
		[FORMAT_DEC] = "dec",
		[FORMAT_HEX] = "hex",
		[FORMAT_SI] = "si",
	};
	int format = spelling_take_suffix(spelling, words, ARRAY_SIZE(words));

	return format < 0 ? FORMAT_DEFAULT : (enum column_format)format;
}
