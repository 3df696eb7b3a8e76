#include "samptop/model/function_name.h"

#include <string.h>

#include "samptop/base/strings.h"
#include "samptop/base/text.h"

/* How the demangler writes a suffix. */
#define CLONE_OPENING " [clone "

/* Of the suffixes that gcc, clang and BOLT give to copies and parts of one function. Go's names
 * have dots too, so all but the usual `.cold` must have their number. */
static size_t suffixes_length(const char *text)
{
	static const char *const suffixes[] = { ".cold",        ".constprop", ".isra", ".part",
						".specialized", ".org",       ".warm" };
	const char *at = text;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes);) {
		const char *end = text_starts_with(at, suffixes[i]) ? at + strlen(suffixes[i]) : "";
		size_t digits = *end == '.' ? strspn(end + 1, "0123456789") : 0;

		if (digits || (i == 0 && text_starts_with(at, suffixes[i]))) {
			at = digits ? end + 1 + digits : end;
			i = 0;
		} else {
			i++;
		}
	}
	return (size_t)(at - text);
}

static bool ends_name(const char *at)
{
	return !*at || text_starts_with(at, " [") || text_starts_with(at, FOLDED_NAMES_SEPARATOR);
}

static size_t clone_mark_length(const char *at)
{
	size_t opening = text_starts_with(at, CLONE_OPENING) ? strlen(CLONE_OPENING) : 0;
	size_t length = at[opening] == '.' ? suffixes_length(at + opening) : 0;

	if (length && opening)
		return at[opening + length] == ']' ? opening + length + 1 : 0;
	return ends_name(at + length) ? length : 0;
}

char *function_name_of_original(const char *name)
{
	AUTO(strbuf_deinit) struct strbuf original = { 0 };
	const char *copied = name;

	for (const char *at = name; *name && (at = strpbrk(at + 1, ". "));) {
		size_t length = clone_mark_length(at);

		if (length) {
			strbuf_append(&original, copied, (size_t)(at - copied));
			copied = at + length;
			at = copied - 1;
		}
	}
	if (copied == name)
		return NULL;
	strbuf_add(&original, copied);
	return strbuf_take(&original);
}

static bool has_name(const char *names, const char *wanted)
{
	size_t length = strlen(wanted);

	for (const char *at = names;; at += strlen(FOLDED_NAMES_SEPARATOR)) {
		if (text_starts_with(at, wanted) && (at[length] == '(' || ends_name(at + length)))
			return true;
		at = strstr(at, FOLDED_NAMES_SEPARATOR);
		if (!at)
			return false;
	}
}

bool function_is_named(const char *wanted, const char *name)
{
	if (*wanted == '=')
		return strcmp(wanted + 1, name) == 0;
	if (has_name(name, wanted))
		return true;
	AUTO_FREE char *original = function_name_of_original(name);

	return original && has_name(original, wanted);
}
