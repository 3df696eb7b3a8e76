#include "samptop/base/ellipsize.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "samptop/base/text.h"

/* In less room, a beginning says more than two ends. */
enum { LEAST_ELLIPSIZED_WIDTH = 8 };

static bool fits(const char *text, int width)
{
	return (int)text_width(text) <= width;
}

/* The longest ending that fits. */
static const char *tail(const char *text, int width)
{
	for (int excess = (int)text_width(text) - width; excess > 0 && *text;)
		excess -= text_char_width(text_next(&text));
	return text;
}

static char *ellipsize_after(const char *text, int width, int head_width)
{
	if (fits(text, width))
		return str_dup(text);
	if (width < LEAST_ELLIPSIZED_WIDTH)
		return str_ndup(text, text_head_end(text, width) - text);
	return str_format("%.*s..%s", (int)(text_head_end(text, head_width) - text), text,
			  tail(text, width - 2 - head_width));
}

char *ellipsize_middle(const char *text, int width)
{
	return ellipsize_after(text, width, (width - 1) / 2);
}

char *ellipsize_start(const char *text, int width)
{
	return ellipsize_after(text, width, 0);
}

char *ellipsize_end(const char *text, int width)
{
	return ellipsize_after(text, width, width - 2);
}

/* The length of the next token. Brackets that belong to an operator's name, as in `operator<<` and
 * `operator()`, or to an arrow, are inside a longer token. */
static size_t token_length(const char *at)
{
	static const char word[] = "operator";

	if (text_starts_with(at, "->"))
		return 2;
	if (!text_starts_with(at, word)) {
		size_t length = 0;

		while (isalnum((unsigned char)at[length]) || at[length] == '_')
			length++;
		return length ? length : 1;
	}
	const char *sign = at + strlen(word);

	if (text_starts_with(sign, "()"))
		return strlen(word) + 2;
	return strlen(word) + strspn(sign, "<>=-") + (*sign == ' ');
}

/* Past the token at `at` or, if that opens a bracket, past all that the bracket holds. */
static const char *skip(const char *at)
{
	int depth = 0;

	do {
		depth += !!strchr("<({[", *at) - !!strchr(">)}]", *at);
		at += token_length(at);
	} while (*at && depth > 0);
	return at;
}

/* Empties the outermost brackets of one kind. A Go receiver, `pkg.(*T).Method`, stays. */
static char *empty_brackets(const char *name, const char pair[2])
{
	struct strbuf out = { 0 };

	for (const char *at = name, *end; *at; at = end) {
		end = skip(at);
		if (*at == pair[0] && end - at > 4 && !(at > name && at[-1] == '.'))
			strbuf_format(&out, "%c..%c", pair[0], pair[1]);
		else
			strbuf_append(&out, at, end - at);
	}
	return strbuf_take(&out);
}

static char *without_arguments(const char *name)
{
	return empty_brackets(name, "()");
}

static char *without_template_arguments(const char *name)
{
	return empty_brackets(name, "<>");
}

/* Rust's `<Type as Trait>::method` becomes `Type::method`. */
static char *without_trait(const char *name)
{
	const char *end = *name == '<' ? skip(name) : name, *at = name + 1;

	if (!text_starts_with(end, "::"))
		return str_dup(name);
	while (at < end - 1 && !text_starts_with(at, " as "))
		at = skip(at);
	return str_format("%.*s%s", (int)(at - name - 1), name + 1, end);
}

/* Drops the last argument list and what qualifies it: `(..) const [clone .cold]`. */
static char *without_signature(const char *name)
{
	const char *list = NULL;

	for (const char *at = name; *at; at = skip(at))
		if (*at == '(' && at > name)
			list = at;
		else if (*at == ':' || *at == '.')
			list = NULL;
	return list ? str_ndup(name, list - name) : str_dup(name);
}

/* Past the return type or the outermost scope, or NULL at the function's own name. A closure keeps
 * the function that holds it. */
static const char *next_scope(const char *name, const char *separators)
{
	for (const char *at = name; *at; at = skip(at)) {
		size_t length = text_starts_with(at, "::") ? 2 : !!strchr(separators, *at);

		if (length && at > name && at[length] && !strchr("{<", at[length]))
			return at + length;
		if (length && at[length] == '{')
			break;
	}
	return NULL;
}

/* What divides scopes besides `::`. The dots of `f.isra.0` and `libz.so.1+0x40` do not, nor does
 * anything in the script path that follows a JIT name. */
static const char *separators_of(const char *name)
{
	if (strstr(name, " /") || strstr(name, "://"))
		return "";
	if (strstr(name, "::"))
		return " /";
	return strpbrk(name, "(/") ? " /." : "";
}

/* Past the packages of `java.util.HashMap.get`, whose class begins with a capital. */
static const char *past_packages(const char *name)
{
	const char *at = name;

	while (islower((unsigned char)*at)) {
		at += strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_");
		if (*at++ != '.')
			return name;
	}
	return isupper((unsigned char)*at) ? at : name;
}

char *ellipsize_function(const char *name, int width)
{
	static char *(*const steps[])(const char *) = {
		without_trait,
		without_arguments,
		without_template_arguments,
		without_signature,
	};
	/* Of `py::function:/path`, which Python writes under -X perf, the path goes first. */
	const char *path = text_starts_with(name, "py::") ? strchr(name + 4, ':') : NULL;
	AUTO_FREE char *folded =
		path && !fits(name, width) ? str_ndup(name, path - name) : str_dup(name);

	for (size_t i = 0; i < ARRAY_SIZE(steps) && !fits(folded, width); i++) {
		AUTO_FREE char *longer = folded;

		folded = steps[i](longer);
	}
	const char *rest = folded, *separators = path ? "" : separators_of(name);

	if (!*separators && !fits(rest, width))
		rest = past_packages(rest);
	for (const char *next; !fits(rest, width) && (next = next_scope(rest, separators));)
		rest = next;
	AUTO_FREE char *bare =
		str_ndup(rest, strlen(rest) - (text_ends_with(rest, "<..>") ? 4 : 0));

	return ellipsize_middle(fits(rest, width) ? rest : bare, width);
}
